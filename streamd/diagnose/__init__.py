"""Alerts, suspects and incidents."""
