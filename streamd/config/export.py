"""Where results go: HTTP, metrics and notifiers."""

from streamd.config.base import Section


class HttpSettings(Section):
    pass


class MetricsSettings(Section):
    pass


class NotifySettings(Section):
    pass
