"""The column batch that every source hands to the pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum

import numpy as np

from streamd.arrays import Bools, Codes, Floats, Ids, Ints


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

    def take(self, rows: slice | Ints | Bools) -> "Events":
        """These rows alone, without the batch's rejections."""
        return replace(
            self,
            time=self.time[rows],
            stream=self.stream[rows],
            entity=self.entity[rows],
            form=self.form[rows],
            value=self.value[rows],
            rejected={},
        )

    @classmethod
    def none(cls) -> "Events":
        ids = np.empty(0, np.int32)
        return cls(np.empty(0), ids, ids, np.empty(0, np.uint8), np.empty(0), ())


@dataclass(frozen=True)
class Delivery:
    """Events from one partition, for one network, in offset order.

    `stamp` is each event's Kafka timestamp in seconds, but never later than the wall clock.
    """

    partition: str
    events: Events
    stamp: Floats | None = None
    network: str = ""
