"""Writing checkpoints, off the polling thread."""

import logging
import threading
import time
from collections import Counter
from queue import SimpleQueue

from streamd.daemon.ownership import Ownership
from streamd.daemon.shard import Shard
from streamd.ingest.source import Position
from streamd.state.store import Superseded

log = logging.getLogger(__name__)


class Saver:
    """`saved` has the offsets that are safe in a checkpoint, for the polling thread to commit."""

    def __init__(self, ownership: Ownership) -> None:
        self.saved: SimpleQueue[dict[str, Position]] = SimpleQueue()
        self.checkpointed_at: float | None = None
        self._ownership = ownership
        self._one_at_a_time = threading.Lock()
        self._split_keys: set[str] = set()

    def save(self) -> bool:
        """Checkpoint every shard that has changed. Returns whether all is saved."""
        if not self._ownership.folder:
            return True
        with self._one_at_a_time:
            shards = self._ownership.current()
            outcomes = [self._save(name, shard) for name, shard in shards.items() if shard.unsaved]
            if all(outcomes):
                self.checkpointed_at = time.time()
            return all(outcomes)

    def report_split_keys(self) -> None:
        """A key on two partitions makes two networks, each with a part of the evidence."""
        folder = self._ownership.folder
        try:
            keys = folder.announced() if folder and self._ownership.membership else {}
        except Exception as error:  # Each of fsspec's back ends raises errors of its own.
            log.warning("Cannot read the other replicas' keys: %s", error)
            return
        ours = {name: list(shard.networks) for name, shard in self._ownership.current().items()}
        counts = Counter(key for names in (keys | ours).values() for key in names)
        split = {key for names in ours.values() for key in names if counts[key] > 1}
        for key in sorted(split - self._split_keys):
            log.warning("The key %r is on several partitions, so its network is split", key)
            self._ownership.incidents["key_on_two_partitions"] += 1
        self._split_keys |= split

    def _save(self, name: str, shard: Shard) -> bool:
        assert shard.store and self._ownership.folder
        try:
            checkpoint = shard.capture()
            shard.store.save(checkpoint)
            if name:
                self._ownership.folder.announce(name, checkpoint.networks)
        except Superseded:
            shard.superseded = True
            return False
        except Exception as error:  # Each of fsspec's back ends raises errors of its own.
            log.error("Cannot write a checkpoint, so the last one stays: %s", error)
            self._ownership.incidents["checkpoint_failed"] += 1
            shard.moved = True
            return False
        self.saved.put(checkpoint.positions)
        return True
