"""Metrics, notifiers, the HTTP API and the page."""
