"""Numbering the names of streams, entities and text values, within limits."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from streamd.arrays import Bools, Floats, Ids
from streamd.events import OTHER, Events, Form
from streamd.timeline.window import Window

Holder = TypeVar("Holder", Events, Window)

REFUSED = -1


class Roster:
    """Names, of which at most `limit` are active. A name retires after a long silence.

    `names` only ever grows, so that windows on other threads can go on reading it.
    """

    def __init__(self, limit: int, retire_seconds: float) -> None:
        self.limit, self.retire_seconds = limit, retire_seconds
        self.restore([], np.empty(0))

    def restore(self, names: list[str], heard: Floats) -> None:
        self.names, self.heard = names, heard
        self._ids = {name: index for index, name in enumerate(names)}

    def number(self, table: Sequence[str], index: Ids, time: Floats) -> Ids:
        """The id of each event's name, or `REFUSED` for a new name that finds no room."""
        used = np.flatnonzero(np.bincount(index))
        ids = np.full(used[-1] + 1, REFUSED, np.int32)
        ids[used] = [self._ids.get(table[position], REFUSED) for position in used.tolist()]
        latest = np.full(len(ids), -np.inf)
        np.maximum.at(latest, index, time)
        known = used[ids[used] != REFUSED]
        np.maximum.at(self.heard, ids[known], latest[known])
        if len(known) == len(used):
            return ids[index]
        positions, first = np.unique(index[ids[index] == REFUSED], return_index=True)
        places, heard = self._places(len(positions)), []
        for position in positions[np.argsort(first)].tolist():
            name, last = table[position], float(latest[position])
            if name not in self._ids and last >= places[0] + self.retire_seconds:
                heapq.heapreplace(places, last)
                self._ids[name] = len(self.names)
                self.names.append(name)
                heard.append(last)
            ids[position] = self._ids.get(name, REFUSED)
        self.heard = np.append(self.heard, heard)
        return ids[index]

    def _places(self, wanted: int) -> list[float]:
        """The places that come free first, as a heap of when their holders were last heard."""
        free = min(wanted, max(0, self.limit - len(self.names)))
        places = [-np.inf] * free
        if free < wanted:
            places += np.sort(self.heard)[-self.limit :][: wanted - free].tolist()
        return places


class Texts:
    """Text values. A stream may bring `quota` new ones; its further ones all become `OTHER`."""

    def __init__(self, quota: int) -> None:
        self.quota = quota
        self.restore([OTHER], Counter())

    def restore(self, names: list[str], brought: Counter[int]) -> None:
        self.names, self.brought = names, brought
        self._ids = {name: index for index, name in enumerate(names)}

    def number(self, table: Sequence[str], index: Ids, stream: Ids) -> Ids:
        used, first, inverse = np.unique(index, return_index=True, return_inverse=True)
        ids = np.zeros(len(used), np.int32)
        for at in np.argsort(first).tolist():
            text, owner = table[used[at]], int(stream[first[at]])
            if text not in self._ids and self.brought[owner] < self.quota:
                self.brought[owner] += 1
                self._ids[text] = len(self.names)
                self.names.append(text)
            ids[at] = self._ids.get(text, 0)
        return ids[inverse]


class Names:
    """Gives the events of all batches one numbering."""

    def __init__(self, streams: Roster, entities: Roster, texts: Texts) -> None:
        self.streams, self.entities, self.texts = streams, entities, texts

    def named(self, holder: Holder) -> Holder:
        """Events or a window, whose indices are ids, with the names that the ids stand for."""
        streams, entities, texts = self.streams.names, self.entities.names, self.texts.names
        return replace(holder, streams=streams, entities=entities, texts=texts)

    def compact(self, parts: Iterable[Events]) -> Callable[[Events], Events] | None:
        """Forget any names that these events do not use, and return what renumbers the events."""
        tables = self.streams, self.entities, self.texts
        streams, entities, texts = (np.zeros(len(table.names), bool) for table in tables)
        texts[0] = True
        owner = np.full(len(texts), -1)
        for part in parts:
            streams[part.stream] = entities[part.entity] = True
            text = part.form == Form.TEXT
            index = part.value[text].astype(np.int64)
            texts[index], owner[index] = True, part.stream[text]
        if streams.all() and entities.all() and texts.all():
            return None
        stream_id, entity_id, text_id = (
            np.cumsum(used, dtype=np.int32) - 1 for used in (streams, entities, texts)
        )
        for roster, used in ((self.streams, streams), (self.entities, entities)):
            roster.restore(_chosen(roster.names, used), roster.heard[used])
        brought = Counter(stream_id[owner[1:][texts[1:]]].tolist())
        self.texts.restore(_chosen(self.texts.names, texts), brought)

        def renumbered(events: Events) -> Events:
            value, text = events.value, events.form == Form.TEXT
            if text.any():
                value = value.copy()
                value[text] = text_id[value[text].astype(np.int64)]
            stream, entity = stream_id[events.stream], entity_id[events.entity]
            return self.named(replace(events, stream=stream, entity=entity, value=value))

        return renumbered


def _chosen(names: list[str], used: Bools) -> list[str]:
    return [names[index] for index in np.flatnonzero(used).tolist()]
