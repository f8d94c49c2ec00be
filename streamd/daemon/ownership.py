"""Which shards this process runs: all of them, or those that the consumer group gives it."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from streamd.config.settings import Settings
from streamd.daemon.shard import Shard
from streamd.errors import UserError
from streamd.ingest.source import Position, Source
from streamd.pipeline import Pipeline
from streamd.state.folder import WHOLE, StateFolder
from streamd.state.store import Superseded

if TYPE_CHECKING:
    from streamd.ingest.kafka.membership import Membership

log = logging.getLogger(__name__)


class Ownership:
    """Only the polling thread changes it. `shards` is replaced, never edited."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        folder: StateFolder | None,
        membership: "Membership | None",
        new_pipeline: Callable[[], Pipeline],
    ) -> None:
        self.lock = threading.RLock()
        self.incidents: Counter[str] = Counter()
        self.shards: Mapping[str, Shard] = {}
        self.folder, self.membership = folder, membership
        self._by_key, self._source = settings.scale.by_key, source
        self._reading: frozenset[str] = frozenset()
        self._new_shard = partial(
            Shard, settings, new_pipeline=new_pipeline, lock=self.lock, incidents=self.incidents
        )
        if membership:
            source.restrict(())
        else:
            saved = folder.shards() if folder else []
            for name in saved if self._by_key else [WHOLE]:
                self._take(name)

    def name_of(self, partition: str) -> str:
        return partition.rpartition(":")[2] if self._by_key else WHOLE

    def shard_of(self, partition: str) -> Shard:
        name = self.name_of(partition)
        return self.shards[name] if name in self.shards else self._take(name)

    def current(self) -> Mapping[str, Shard]:
        """The shards that are surely still ours. Any thread may ask."""
        if not self.membership:
            return self.shards
        owned = self._names(self.membership.owned())
        return {n: shard for n, shard in self.shards.items() if n in owned and not shard.superseded}

    def update(self) -> None:
        """Follow the group: drop lost shards, and resume gained ones from their checkpoints."""
        if not self.membership:
            if any(shard.superseded for shard in self.shards.values()):
                raise UserError("Another streamd has taken over state_dir. Give each its own.")
            return
        partitions = self.membership.owned()
        owned = self._names(partitions)
        kept = {n: shard for n, shard in self.shards.items() if n in owned and not shard.superseded}
        if partitions == self._reading and len(kept) == len(self.shards) == len(owned):
            return
        for name in self.shards.keys() - kept.keys():
            log.info("Handing over %s", _describe(name))
        self.shards = kept
        self._restrict(partitions)
        for name in sorted(owned - kept.keys()):
            try:
                self._take(name)
                log.info("Taking over %s", _describe(name))
            except UserError:
                raise
            except Exception as error:  # Each of fsspec's back ends raises errors of its own.
                log.warning("Cannot take over %s yet: %r", _describe(name), error)
                self.incidents["takeover_failed"] += 1
        self._restrict(partitions)

    def commit(self, positions: Mapping[str, Position]) -> None:
        (self.membership or self._source).commit(positions)

    def _names(self, partitions: frozenset[str]) -> set[str]:
        if self._by_key:
            return set(map(self.name_of, partitions))
        # The group gives partition 0 of every topic to one member, which then reads everything.
        return {WHOLE for partition in partitions if partition.endswith(":0")}

    def _restrict(self, partitions: frozenset[str]) -> None:
        self._reading = partitions
        ours = [partition for partition in partitions if self.name_of(partition) in self.shards]
        self._source.restrict(None if WHOLE in self.shards else ours)

    def _take(self, name: str) -> Shard:
        try:
            shard = self._new_shard(store=self.folder.store(name) if self.folder else None)
        except (OSError, Superseded) as error:
            if self.membership:
                raise
            raise UserError(f"state_dir cannot be used: {error!r}") from None
        self._source.seek(shard.positions)
        self.shards = {**self.shards, name: shard}
        return shard


def _describe(name: str) -> str:
    return f"the networks of partition {name}" if name else "the network"
