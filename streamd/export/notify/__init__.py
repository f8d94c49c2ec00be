"""Alerts pushed to Alertmanager, a webhook or a Kafka topic."""

from streamd.export.notify.notifier import Notifier

__all__ = ["Notifier"]
