"""A daemon on a thread, fed from a list, for faults that a broker cannot cause."""

import contextlib
import threading
import time

from streamd.config.settings import Settings
from streamd.daemon.demo import DemoSource
from streamd.daemon.service import Daemon
from streamd.events import Delivery
from streamd.ingest.source import Poll, Position
from streamd.state.folder import StateFolder
from tests.servers import wait_for

PARTITION = "script:0"


class Script(DemoSource):
    """One batch a poll. The offset counts batches, and more may be appended."""

    def __init__(self, batches):
        self.batches, self.offset = batches, 0

    def seek(self, positions):
        self.offset = positions[PARTITION].offset if PARTITION in positions else 0

    def poll(self, timeout_seconds):
        due = [Delivery(PARTITION, events) for events in self.batches[self.offset :][:1]]
        self.offset += len(due)
        time.sleep(0.01)
        lag = sum(map(len, self.batches[self.offset :]))
        return Poll(due, {PARTITION: Position(self.offset)}, {PARTITION: lag})


def pieces(events, count):
    size = -(-len(events) // count)
    return [events.take(slice(start, start + size)) for start in range(0, len(events), size)]


@contextlib.contextmanager
def running(batches, folder, **settings):
    settings = Settings(state_dir=str(folder), http={"listen": "127.0.0.1:0"}, **settings)
    with contextlib.closing(StateFolder(settings)) as state:
        daemon = Daemon(settings, Script(batches), state)
        thread = threading.Thread(target=daemon.run)
        thread.start()
        try:
            yield daemon
        finally:
            daemon.stop.set()
            thread.join()


def inferred(daemon, accepted):
    """The snapshot, once its network is that of an idle feed of this many events."""

    def settled():
        snapshot = daemon.board().networks[""]
        return snapshot.tally and snapshot.tally.accepted == accepted and snapshot

    return wait_for(settled, 120, "the refresh")
