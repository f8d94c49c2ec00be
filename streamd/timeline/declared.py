"""Applying the kinds that the operator declares, where they change what an event says."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from streamd.events import Events, Form, Kind, matches


def declared_kind(patterns: Mapping[str, Kind], name: str) -> Kind | None:
    """The kind of the first pattern that the name equals or matches."""
    return next((kind for pattern, kind in patterns.items() if matches(name, pattern)), None)


class DeclaredKinds:
    def __init__(self, patterns: Mapping[str, Kind]) -> None:
        self._patterns = patterns
        self._kind_of = lru_cache(1 << 16)(partial(declared_kind, patterns))

    def apply(self, events: Events) -> Events:
        """Values of occurrences are dropped, and texts of gauges and counters become numbers."""
        if not self._patterns:
            return events
        used, inverse = np.unique(events.stream, return_inverse=True)
        kinds = [self._kind_of(events.streams[index]) for index in used.tolist()]
        form, value = events.form.copy(), events.value.copy()
        numeric = np.array([kind in (Kind.GAUGE, Kind.COUNTER) for kind in kinds])[inverse]
        written = np.flatnonzero(numeric & (form == Form.TEXT))
        value[written] = [_number(events.texts[int(index)]) for index in value[written].tolist()]
        form[written] = Form.NUMBER
        occurs = np.array([kind is Kind.OCCURRENCE for kind in kinds])[inverse]
        occurs &= (form < Form.OCCURRENCE) & np.isfinite(value)
        form[occurs], value[occurs] = Form.OCCURRENCE, np.nan
        return replace(events, form=form, value=value)


def _number(text: str) -> float:
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return np.nan
