"""The window's samples, grouped by stream and entity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamd.arrays import Bools, Codes, Floats, Ids, Ints
from streamd.events import Events, Form
from streamd.kernel import kernel
from streamd.symbols.codebook import number_label


@dataclass(frozen=True)
class Series:
    """One stream's samples, entity by entity and in time order. `rows` places them in the log."""

    rows: Ids
    time: Floats
    entity: Ids
    form: Codes
    value: Floats
    texts: Sequence[str]

    @cached_property
    def continues(self) -> Bools:
        """For each sample but the first, whether it follows one of the same entity."""
        same: Bools = self.entity[1:] == self.entity[:-1]
        return same

    @cached_property
    def gaps(self) -> Floats:
        return np.diff(self.time)[self.continues]

    @cached_property
    def is_text(self) -> Bools:
        text: Bools = self.form == Form.TEXT
        return text

    @cached_property
    def numbers(self) -> Floats:
        return np.where(self.is_text | ~np.isfinite(self.value), np.nan, self.value)

    @cached_property
    def labelled(self) -> tuple[list[str], Ints]:
        """The distinct values as text, and each sample's index among them, or -1 if missed."""
        labels: list[str] = []
        index = np.full(len(self.value), -1)
        for text, chosen in ((True, self.is_text), (False, ~np.isnan(self.numbers))):
            if chosen.any():
                distinct, inverse = np.unique(self.value[chosen], return_inverse=True)
                index[chosen] = inverse + len(labels)
                labels += [self.texts[int(x)] if text else number_label(x) for x in distinct]
        return labels, index


class Grouped:
    """Gives the `Series` of each stream in a batch that is in time order."""

    def __init__(self, events: Events, streams: int, entities: int) -> None:
        self.events = events
        order = np.arange(len(events), dtype=np.int32)
        if entities > 1:
            order, _ = _counting_sort(order, events.entity, entities)
        self.order, self.starts = _counting_sort(order, events.stream, streams)

    def __getitem__(self, stream: int) -> Series:
        rows, events = self.order[self.starts[stream] : self.starts[stream + 1]], self.events
        columns = events.time[rows], events.entity[rows], events.form[rows], events.value[rows]
        return Series(rows, *columns, events.texts)


def _counting_sort(order: Ids, key: Ids, size: int) -> tuple[Ids, Ints]:
    starts = np.append(0, np.cumsum(np.bincount(key, minlength=size)))
    result = np.empty_like(order)
    _distribute(order, np.ascontiguousarray(key), starts.copy(), result)
    return result, starts


@kernel
def _distribute(order: Ids, key: Ids, cursor: Ints, result: Ids) -> None:
    for row in order:
        result[cursor[key[row]]] = row
        cursor[key[row]] += 1
