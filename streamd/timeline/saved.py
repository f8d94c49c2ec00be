"""A timeline at one moment, apart from the timeline that moves on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamd.events import Events, Rejection
from streamd.timeline.partition import Partition
from streamd.timeline.timeline import Timeline
from streamd.timeline.window import Blank


@dataclass(frozen=True)
class SavedPartition:
    """Times are None until there are any."""

    clock: float | None
    latest: float | None
    votes: list[float]


@dataclass(frozen=True)
class Ledger:
    """All of a timeline but its events. `*_heard` is when each name was last seen."""

    accepted: int
    rejected: dict[str, Rejection]
    end_time: float | None
    forgotten: list[tuple[str, float | None, float]]
    partitions: dict[str, SavedPartition]
    streams: list[str]
    streams_heard: list[float]
    entities: list[str]
    entities_heard: list[float]
    texts: list[str]
    texts_brought: dict[int, int]


Tables = Mapping[str, Sequence[Events]]
"""Events by their role, each role in parts. Their indices refer to the ledger's names."""


def capture(timeline: Timeline) -> tuple[Ledger, Tables]:
    """Quick, because events are immutable and are not copied."""
    window, names = timeline.window, timeline.names
    tables = {
        "samples": window.samples.parts,
        "occurrences": window.occurrences.parts,
        "raised": [window.raised],
    }
    for name, partition in timeline.partitions.items():
        tables[f"pending/{name}"], tables[f"held/{name}"] = [*partition.pending], [partition.held]
    ledger = Ledger(
        accepted=timeline.tally.accepted,
        rejected=dict(timeline.tally.rejected),
        end_time=_known(window.end_time),
        forgotten=[(b.streams, _known(b.start), b.stop) for b in timeline.forgotten],
        partitions={
            name: SavedPartition(_known(p.clock), _known(p.latest), p.votes.tolist())
            for name, p in timeline.partitions.items()
        },
        streams=[*names.streams.names],
        streams_heard=names.streams.heard.tolist(),
        entities=[*names.entities.names],
        entities_heard=names.entities.heard.tolist(),
        texts=[*names.texts.names],
        texts_brought=dict(names.texts.brought),
    )
    return ledger, tables


def restore(timeline: Timeline, ledger: Ledger, tables: Tables) -> None:
    """Fill a new timeline with what was captured."""
    names, window = timeline.names, timeline.window
    names.streams.restore([*ledger.streams], np.array(ledger.streams_heard))
    names.entities.restore([*ledger.entities], np.array(ledger.entities_heard))
    names.texts.restore([*ledger.texts], Counter(ledger.texts_brought))
    timeline.tally.accepted, timeline.tally.rejected = ledger.accepted, ledger.rejected
    events = {role: names.named(Events.join(parts)) for role, parts in tables.items()}
    for name, saved in ledger.partitions.items():
        pending, held = events[f"pending/{name}"], events[f"held/{name}"]
        times = _time(saved.clock), _time(saved.latest)
        timeline.partitions[name] = Partition(*times, [pending], held, np.array(saved.votes))
    forgotten = (Blank(streams, _time(start), stop) for streams, start, stop in ledger.forgotten)
    timeline.window = replace(
        names.named(window),
        samples=window.samples.extended(events["samples"]),
        occurrences=window.occurrences.extended(events["occurrences"]),
        raised=events["raised"],
        end_time=_time(ledger.end_time),
        blanks=(*window.blanks, *forgotten),
    )


def _known(time: float) -> float | None:
    return float(time) if np.isfinite(time) else None


def _time(known: float | None) -> float:
    return -np.inf if known is None else known
