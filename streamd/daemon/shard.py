"""Partitions that are owned and checkpointed together, and the networks that they feed."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping

from streamd.config.settings import Settings
from streamd.daemon.live import LiveNetwork
from streamd.errors import UserError
from streamd.events import Delivery
from streamd.ingest.source import Position
from streamd.pipeline import Pipeline
from streamd.state.checkpoint import Checkpoint
from streamd.state.store import Store

log = logging.getLogger(__name__)


class Shard:
    """`networks` is replaced when it changes, so that other threads can walk through it."""

    def __init__(
        self,
        settings: Settings,
        store: Store | None,
        new_pipeline: Callable[[], Pipeline],
        lock: threading.RLock,
        incidents: Counter[str],
    ) -> None:
        self.store = store
        self.networks: Mapping[str, LiveNetwork] = {}
        self.positions: dict[str, Position] = {}
        self.moved = self.superseded = False
        self._settings, self._new_pipeline = settings, new_pipeline
        self._lock, self._incidents = lock, incidents
        if store:
            store.claim()
            if checkpoint := store.load(incidents):
                self._restore(checkpoint, store.folder)
        if not settings.scale.by_key and not self.networks:
            self._open("")

    @property
    def unsaved(self) -> bool:
        return self.moved or any(network.unsaved for network in self.networks.values())

    def add(self, delivery: Delivery, now: float) -> LiveNetwork | None:
        """Give the events to their network, unless it is new and there is no room for it."""
        network = self.networks.get(delivery.network)
        if network is None:
            if len(self.networks) >= self._settings.limits.networks and not self._retire(delivery):
                self._incidents["too_many_networks"] += len(delivery.events)
                return None
            network = self._open(delivery.network)
        network.add(delivery, now)
        return network

    def capture(self) -> Checkpoint:
        with self._lock:
            self.moved = False
            saved = {name: network.capture() for name, network in self.networks.items()}
            return Checkpoint(self._settings.tick, dict(self.positions), saved)

    def _open(self, name: str) -> LiveNetwork:
        network = LiveNetwork(name, self._new_pipeline(), self._lock)
        self.networks = {**self.networks, name: network}
        return network

    def _retire(self, newcomer: Delivery) -> bool:
        """Drop a network of sampled streams that has been silent for a whole window."""
        if not len(newcomer.events):
            return False
        settings = self._settings
        horizon = newcomer.events.time.min() - settings.window.ticks * settings.tick
        for name, network in self.networks.items():
            timeline = network.timeline
            latest = max((p.latest for p in timeline.partitions.values()), default=horizon - 1)
            if latest < horizon and not len(timeline.window.occurrences):
                log.info("Retiring the silent network %r to make room", name)
                self.networks = {key: kept for key, kept in self.networks.items() if key != name}
                return True
        return False

    def _restore(self, checkpoint: Checkpoint, folder: str) -> None:
        if checkpoint.tick_seconds != self._settings.tick:
            raise UserError(
                f"The state in {folder} was learned with tick: {checkpoint.tick_seconds:g}s, and "
                f"the settings have {self._settings.tick:g}s. Set the tick back, or choose "
                "another state_dir to learn afresh from what Kafka retains."
            )
        self.positions = checkpoint.positions
        for name, saved in checkpoint.networks.items():
            self._open(name).restore(saved)
        log.info("Resuming from the checkpoint in %s", folder)
