"""The column batch that every source hands to the pipeline."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamd.arrays import Bools, Codes, Floats, Ids, Ints

COLUMNS = ("time", "stream", "entity", "form", "value")
OTHER = "(other)"
"""The text that stands for the values past a limit on their number."""


def matches(name: str, pattern: str) -> bool:
    """Whether a name fits a shell-style pattern. A name with brackets in it also fits itself."""
    return name == pattern or fnmatchcase(name, pattern)


class Form(IntEnum):
    """What an event says. Checkpoints store these numbers."""

    NUMBER = 0
    GAUGE = 1
    COUNTER = 2
    DELTA = 3
    TEXT = 4
    OCCURRENCE = 5
    RAISED = 6
    CLEARED = 7


class Kind(StrEnum):
    """How a stream is read."""

    GAUGE = "gauge"
    COUNTER = "counter"
    STATUS = "status"
    OCCURRENCE = "occurrence"
    SEQUENCE = "sequence"


@dataclass(frozen=True)
class Rejection:
    """How many events or records were refused for one reason, and one case in words."""

    count: int
    example: str


@dataclass(frozen=True)
class Events:
    """Events as columns of equal length, in the order in which they were read.

    `stream` and `entity` index `streams` and `entities`; the entity "" stands for none.
    `value` holds a number (NaN or infinity is a missed sample), an index into `texts` for
    `Form.TEXT`, or the end time of an occurrence (NaN if unknown). Booleans are the texts
    "true" and "false". Times are epoch seconds. Names are valid Unicode.
    """

    time: Floats
    stream: Ids
    entity: Ids
    form: Codes
    value: Floats
    streams: Sequence[str]
    entities: Sequence[str] = ("",)
    texts: Sequence[str] = ()
    rejected: Mapping[str, Rejection] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: slice | Ints | Ids | Bools) -> "Events":
        """These rows alone, without the batch's rejections."""
        return replace(self, rejected={}, **{name: getattr(self, name)[rows] for name in COLUMNS})

    def in_time_order(self) -> "Events":
        """Sorted by time. Events with equal times keep their order."""
        if (self.time[1:] >= self.time[:-1]).all():
            return self
        return self.take(np.argsort(self.time, kind="stable"))

    @classmethod
    def none(cls) -> "Events":
        ids = np.empty(0, np.int32)
        return cls(np.empty(0), ids, ids, np.empty(0, np.uint8), np.empty(0), ())

    @classmethod
    def join(cls, parts: Iterable["Events"]) -> "Events":
        """One batch from several whose indices all refer to the last one's names."""
        filled = [part for part in parts if len(part)]
        if len(filled) < 2:
            return filled[0] if filled else cls.none()
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in filled]) for name in COLUMNS
        }
        return replace(filled[-1], rejected={}, **columns)

    @classmethod
    def from_columns(
        cls, columns: Mapping[str, ArrayLike], tick_seconds: float = 1.0, start: float = 0.0
    ) -> "Events":
        """One sample a tick from each column: numbers with NaN, or texts with None."""
        texts: dict[str, int] = {}
        forms, values = [], []
        for column in map(np.asarray, columns.values()):
            numeric = column.dtype.kind in "fiu"
            forms.append(Form.NUMBER if numeric else Form.TEXT)
            values.append(column if numeric else [_code(x, texts) for x in column.tolist()])
        table = np.array(values, np.float64, ndmin=2).T
        tick, stream = np.nonzero(np.isfinite(table))
        return cls(
            time=start + tick * float(tick_seconds),
            stream=stream.astype(np.int32),
            entity=np.zeros(len(tick), np.int32),
            form=np.array(forms, np.uint8)[stream],
            value=table[tick, stream],
            streams=list(columns),
            texts=list(texts),
        )

    @classmethod
    def from_rows(cls, rows: Iterable[Sequence[Any]]) -> "Events":
        """From rows of (time, stream[, value[, entity]]). No value makes an occurrence."""
        streams: dict[str, int] = {}
        entities: dict[str, int] = {}
        texts: dict[str, int] = {}
        table = []
        for time, stream, value, entity in ((*row, None, None)[:4] for row in rows):
            if value is None:
                form, value = Form.OCCURRENCE, np.nan
            elif isinstance(value, str | bool | np.bool_):
                form, value = Form.TEXT, _code(value, texts)
            else:
                form = Form.NUMBER
            owner = _code("" if entity is None else entity, entities)
            table.append((time, _code(stream, streams), owner, form, value))
        time, stream, entity, forms, value = np.array(table, np.float64).reshape(-1, 5).T.copy()
        ids = stream.astype(np.int32), entity.astype(np.int32)
        names = list(streams), list(entities), list(texts)
        return cls(time, *ids, forms.astype(np.uint8), value, *names)


def _code(value: object, codes: dict[str, int]) -> float:
    if value is None or value != value:
        return np.nan
    text = str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
    return codes.setdefault(text, len(codes))


@dataclass(frozen=True)
class Delivery:
    """Events from one partition, for one network, in offset order.

    `stamp` is each event's Kafka timestamp in seconds, but never later than the wall clock.
    """

    partition: str
    events: Events
    stamp: Floats | None = None
    network: str = ""
