"""Decoded events as plain rows that tests can compare."""

import json
import math

import numpy as np

from streamd.config.formats import FormatSettings
from streamd.config.kafka import RegistrySettings
from streamd.config.limits import Limits
from streamd.events import Form
from streamd.ingest.formats import Decoder

STAMP = 5000.0


def decoder_for(settings, registry=None, **limits):
    address = RegistrySettings(url=registry.url) if registry else None
    return Decoder(FormatSettings.model_validate(settings), Limits(**limits), address)


def decode(decoder, *records):
    """`decoder` may be format settings. Records that are not bytes or None are written as JSON."""
    decoder = decoder if isinstance(decoder, Decoder) else decoder_for(decoder)
    values = [r if isinstance(r, bytes | None) else json.dumps(r).encode() for r in records]
    return decoder.decode(values, np.full(len(values), STAMP)).events


def rows(events):
    """(time, stream, entity, form, value), with None for a missed sample or an unknown end."""
    columns = events.time, events.stream, events.entity, events.form, events.value
    return [
        (time, events.streams[stream], events.entities[entity], Form(form), _value(events, form, x))
        for time, stream, entity, form, x in zip(*(c.tolist() for c in columns), strict=True)
    ]


def _value(events, form, value):
    if form == Form.TEXT:
        return events.texts[int(value)]
    return value if math.isfinite(value) else None


def reasons(events):
    return {reason: case.count for reason, case in events.rejected.items()}
