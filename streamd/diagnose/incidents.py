"""Group storms of alarms into incidents, each a tree that grew from one probable root.

Grouping only describes: every alarm stays in the window and in every count.
"""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamd.arrays import Ints
from streamd.hawkes.attribution import Attribution, attribute, roots
from streamd.hawkes.log import AlarmLog
from streamd.network.result import Network

MIN_ALARMS = 3
MAX_MEMBERS = 50
MAX_INCIDENTS = 1000


@dataclass(frozen=True)
class Member:
    """An alarm. `probability` is that of its `parent`, which indexes the incident's members.

    For the root, it is the probability that no other alarm set it off.
    """

    time: float
    stream: str
    entity: str
    parent: int | None
    probability: float


@dataclass(frozen=True)
class Incident:
    """`members` holds the root and the earliest of the other alarms; the counts cover all.

    `end` is the last onset or clear. `id` depends on the root alone, so it lasts as the incident
    grows and across restarts.
    """

    id: str
    end: float
    size: int
    streams: dict[str, int]
    entities: int
    members: tuple[Member, ...]

    @property
    def root(self) -> Member:
        return self.members[0]

    @property
    def start(self) -> float:
        return self.root.time

    def document(self) -> dict[str, Any]:
        members = [dict(vars(member)) for member in self.members]
        return {
            "id": self.id,
            "start": self.start,
            "end": self.end,
            "size": self.size,
            "root": {key: value for key, value in members[0].items() if key != "parent"},
            "streams": self.streams,
            "entities": self.entities,
            "members": members,
        }


def find_incidents(
    network: Network, since: float | None = None, until: float | None = None
) -> list[Incident]:
    """The incidents with an onset in a period, newest first, and at most `MAX_INCIDENTS`."""
    if network.alarms is None:
        return []
    log = AlarmLog.from_evidence(network.evidence)
    found = attribute(network.alarms, log)
    root = roots(found.parent)
    sizes = np.bincount(root, minlength=len(log))
    inside = log.time >= (-np.inf if since is None else since)
    inside &= log.time <= (np.inf if until is None else until)
    chosen = np.unique(root[inside & (sizes[root] >= MIN_ALARMS)])[::-1][:MAX_INCIDENTS]
    # The log is in time order, so each tree's rows are too; a root leads those it ties with.
    order, ends = np.lexsort((found.parent >= 0, root)), np.cumsum(sizes)
    return [_incident(log, found, order[ends[r] - sizes[r] : ends[r]]) for r in chosen]


def _incident(log: AlarmLog, found: Attribution, rows: Ints) -> Incident:
    shown = rows[:MAX_MEMBERS].tolist()
    place = {row: k for k, row in enumerate(shown)}
    members = tuple(
        Member(
            float(log.time[row]),
            log.names[log.stream[row]],
            log.entities[log.entity[row]],
            place.get(found.parent[row]),
            float(found.probability[row]),
        )
        for row in shown
    )
    identity = repr((members[0].time, members[0].stream, members[0].entity))
    streams, counts = np.unique(log.stream[rows], return_counts=True)
    return Incident(
        id=hashlib.blake2s(identity.encode(), digest_size=8).hexdigest(),
        end=float(np.fmax(log.time[rows], log.end[rows]).max()),
        size=len(rows),
        streams={log.names[s]: int(count) for s, count in zip(streams, counts, strict=True)},
        entities=len(set(log.entity[rows].tolist())),
        members=members,
    )
