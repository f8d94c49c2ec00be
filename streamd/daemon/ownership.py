"""Which shards this process runs: all of them, or those that the consumer group gives it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from streamd.config.settings import Settings
from streamd.daemon.live import LiveNetwork
from streamd.daemon.shard import Shard
from streamd.errors import UserError
from streamd.events import Delivery
from streamd.ingest.source import Poll, Position, Source
from streamd.pipeline import Pipeline
from streamd.state.folder import WHOLE, StateFolder
from streamd.state.store import Superseded

if TYPE_CHECKING:
    from streamd.ingest.kafka.membership import Membership

log = logging.getLogger(__name__)

Value = TypeVar("Value")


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
        self.incidents: Counter[str] = Counter()
        self.shards: Mapping[str, Shard] = {}
        self.folder, self.membership = folder, membership
        self._by_key, self._source = settings.scale.by_key, source
        self._reading: frozenset[str] = frozenset()
        self._new_shard = partial(
            Shard, settings, new_pipeline=new_pipeline, incidents=self.incidents
        )
        if membership:
            source.restrict(())
        else:
            saved = folder.shards() if folder else []
            for name in saved if self._by_key else [WHOLE]:
                self._take(name)

    def absorb(self, poll: Poll, now: float) -> None:
        """Give each shard its part of a poll, and pause the partitions that are too far ahead."""
        self.incidents.update(poll.incidents)
        deliveries: defaultdict[str, list[Delivery]] = defaultdict(list)
        for delivery in poll.deliveries:
            deliveries[self._name_of(delivery.partition)].append(delivery)
        positions, lag = self._by_shard(poll.positions), self._by_shard(poll.lag)
        for name in sorted({*deliveries, *positions} - self.shards.keys()):
            self._take(name)
        ahead = set[str]()
        for name, shard in self.shards.items():
            ahead |= shard.absorb(Poll(deliveries[name], positions[name], lag[name]), now)
        self._source.pause(ahead)

    def networks(self) -> dict[str, LiveNetwork]:
        """The networks that are surely still ours, by names that are distinct."""
        networks: dict[str, LiveNetwork] = {}
        for number, shard in sorted(self.current().items()):
            for name, network in shard.networks.items():
                networks[f"{name} (partition {number})" if name in networks else name] = network
        return networks

    def current(self) -> Mapping[str, Shard]:
        """The shards that are surely still ours. Any thread may ask."""
        return self._among(self._names(self.membership.owned())) if self.membership else self.shards

    def update(self) -> None:
        """Follow the group: drop lost shards, and resume gained ones from their checkpoints."""
        if not self.membership:
            if any(shard.superseded for shard in self.shards.values()):
                raise UserError("Another streamd has taken over state_dir. Give each its own.")
            return
        partitions = self.membership.owned()
        owned = self._names(partitions)
        kept = self._among(owned)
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

    def _name_of(self, partition: str) -> str:
        return partition.rpartition(":")[2] if self._by_key else WHOLE

    def _by_shard(self, by_partition: Mapping[str, Value]) -> defaultdict[str, dict[str, Value]]:
        split: defaultdict[str, dict[str, Value]] = defaultdict(dict)
        for partition, value in by_partition.items():
            split[self._name_of(partition)][partition] = value
        return split

    def _names(self, partitions: frozenset[str]) -> set[str]:
        if self._by_key:
            return set(map(self._name_of, partitions))
        # The group gives partition 0 of every topic to one member, which then reads everything.
        return {WHOLE for partition in partitions if partition.endswith(":0")}

    def _among(self, owned: set[str]) -> dict[str, Shard]:
        return {n: shard for n, shard in self.shards.items() if n in owned and not shard.superseded}

    def _restrict(self, partitions: frozenset[str]) -> None:
        self._reading = partitions
        ours = [partition for partition in partitions if self._name_of(partition) in self.shards]
        self._source.restrict(None if WHOLE in self.shards else ours)

    def _take(self, name: str) -> None:
        try:
            shard = self._new_shard(store=self.folder.store(name) if self.folder else None)
        except (OSError, Superseded) as error:
            if self.membership:
                raise
            raise UserError(f"state_dir cannot be used: {error!r}") from None
        self._source.seek(shard.positions)
        self.shards = {**self.shards, name: shard}


def _describe(name: str) -> str:
    return f"the networks of partition {name}" if name else "the network"
