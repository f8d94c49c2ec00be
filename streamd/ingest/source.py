"""What the daemon asks of a live feed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from streamd.events import Delivery


@dataclass(frozen=True)
class Position:
    """The next offset to read, and the identity of the topic that it belongs to."""

    offset: int
    topic_id: str = ""


@dataclass(frozen=True)
class Poll:
    """One poll's events. Partitions are named `topic:number`.

    `positions` covers exactly the records delivered so far, so it can be saved with them.
    `lag` has every assigned partition: the records left to read, or None while unknown.
    `incidents` counts what went wrong around the feed since the last poll, by kind:
    `retention_gap`, `topic_reset`, `commit_failed`, `dead_letter_failed`.
    `obstacle` is a sentence that says why something cannot be read just now, or "".
    """

    deliveries: Sequence[Delivery] = ()
    positions: Mapping[str, Position] = field(default_factory=dict)
    lag: Mapping[str, int | None] = field(default_factory=dict)
    connected: bool = True
    incidents: Mapping[str, int] = field(default_factory=dict)
    obstacle: str = ""


class Source(Protocol):
    """A feed. One thread makes all calls; none blocks for long or raises on an outage."""

    def seek(self, positions: Mapping[str, Position]) -> None:
        """Move these partitions to saved positions. One never sought starts at its earliest."""

    def restrict(self, partitions: Collection[str] | None) -> None:
        """Read only these partitions, or all.

        A partition that is taken up again starts from the position last given to `seek`.
        """

    def poll(self, timeout_seconds: float) -> Poll:
        """Gather records for this long, or less if there are plenty."""

    def pause(self, partitions: Collection[str]) -> None:
        """Hold back exactly these partitions, and resume all others."""

    def commit(self, positions: Mapping[str, Position]) -> None:
        """Publish progress for lag tools. It is never read back."""

    def close(self) -> None: ...
