"""Rows into columns. Loops over rows run inside `map` and numpy, not in Python."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress, count
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np
from msgspec import UnsetType

from streamd.arrays import Codes, Floats, Ids
from streamd.events import Events, Form
from streamd.ingest.formats.rows import Row
from streamd.ingest.times import PER_SECOND, iso_seconds

Key = TypeVar("Key", bound=Hashable)

UNREADABLE = math.inf
"""Stands for a time that is given but cannot be read. NaN stands for none."""

_FORM_OF_TYPE = {str: Form.TEXT, bool: Form.TEXT, UnsetType: Form.OCCURRENCE}
_DECLARED = {"gauge": Form.GAUGE, "counter": Form.COUNTER, "delta": Form.DELTA}
_STATES = {"raised": Form.RAISED, "cleared": Form.CLEARED}


def to_events(rows: Sequence[Row], time_unit: str) -> Events:
    """All rows as they are: names are unchecked, and times may be NaN or `UNREADABLE`."""
    stream, streams = _names([row.stream for row in rows])
    entity, entities = _names([row.entity for row in rows])
    form, value, texts = _values([row.value for row in rows])
    form = _override(form, [row.type for row in rows], _DECLARED, form == Form.NUMBER)
    form = _override(form, [row.state for row in rows], _STATES, True)
    value[form >= Form.RAISED] = math.nan
    if (occurs := form == Form.OCCURRENCE).any():
        value[occurs] = _times(list(map(attrgetter("end"), compress(rows, occurs))), time_unit)
    time = _times([row.time for row in rows], time_unit)
    return Events(time, stream, entity, form, value, streams, entities, texts)


def concatenate(parts: Sequence[Events]) -> Events:
    """One batch from several that each have their own names."""
    if len(parts) == 1:
        return parts[0]
    streams, entities, texts = (defaultdict[str, int](count().__next__) for _ in range(3))
    renamed = []
    for part in parts:
        textual, value = part.form == Form.TEXT, part.value.copy()
        value[textual] = _codes(part.texts, texts)[value[textual].astype(np.int32)]
        stream = _codes(part.streams, streams)[part.stream]
        entity = _codes(part.entities, entities)[part.entity]
        renamed.append(replace(part, stream=stream, entity=entity, value=value))
    joined = Events.join(renamed)
    return replace(joined, streams=list(streams), entities=list(entities), texts=list(texts))


def _codes(keys: Sequence[Key], index: defaultdict[Key, int]) -> Ids:
    return np.fromiter(map(index.__getitem__, keys), np.int32, len(keys))


def _factorize(keys: Sequence[Key]) -> tuple[Ids, list[Key]]:
    """Each key's index among the distinct keys, and those keys."""
    if keys and keys[0] is keys[-1] and keys.count(keys[0]) == len(keys):
        return np.zeros(len(keys), np.int32), [keys[0]]
    index: defaultdict[Key, int] = defaultdict(count().__next__)
    return _codes(keys, index), list(index)


def _names(keys: Sequence[str | int | None]) -> tuple[Ids, list[str]]:
    codes, distinct = _factorize(keys)
    # Different keys, such as 7 and "7", may give the same text.
    merged, names = _factorize([_text(key) for key in distinct])
    return merged[codes], names


def _text(key: str | int | None) -> str:
    if isinstance(key, str):
        return key if key.isascii() else key.encode(errors="backslashreplace").decode()
    return "" if key is None else str(key).lower()


def _values(values: Sequence[Any]) -> tuple[Codes, Floats, list[str]]:
    codes, types = _factorize(list(map(type, values)))
    form = np.array([_FORM_OF_TYPE.get(kind, Form.NUMBER) for kind in types], np.uint8)[codes]
    if not form.any():
        return form, np.array(values, np.float64), []
    value = np.full(len(values), math.nan)
    numeric, textual = form == Form.NUMBER, form == Form.TEXT
    value[numeric] = np.array(list(compress(values, numeric.tolist())), np.float64)
    value[textual], texts = _names(list(compress(values, textual.tolist())))
    return form, value, texts


def _override(form: Codes, words: Sequence[Any], forms: dict[str, Form], where: Any) -> Codes:
    codes, distinct = _factorize(words)
    given = np.array([forms.get(word, 0) for word in distinct], np.uint8)[codes]
    return np.where((given > 0) & where, given, form)


def _times(times: Sequence[Any], unit: str) -> Floats:
    try:
        seconds = np.array(times, np.float64) / PER_SECOND[unit]
    except ValueError:
        codes, distinct = _factorize(times)
        seconds = np.array([_seconds(time, PER_SECOND[unit]) for time in distinct])[codes]
    return seconds


def _seconds(time: float | str | None, per_second: float) -> float:
    if time is None or time == "":
        return math.nan
    with suppress(ValueError):
        return float(time) / per_second
    with suppress(ValueError):
        return iso_seconds(str(time))
    return UNREADABLE
