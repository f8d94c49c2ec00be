"""Predictors, watched pairs and alerts."""

from streamd.config.base import Section


class InfluenceSettings(Section):
    pass


class AlertSettings(Section):
    pass
