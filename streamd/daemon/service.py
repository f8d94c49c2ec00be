"""The daemon: one thread polls, and others infer, monitor, checkpoint and serve."""

import glob
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from streamd.config.settings import Settings
from streamd.daemon.health import Health
from streamd.daemon.live import LiveNetwork
from streamd.daemon.ownership import Ownership
from streamd.daemon.saver import Saver
from streamd.errors import UserError
from streamd.export.notify import Notifier
from streamd.export.server import HttpServer
from streamd.ingest.source import Poll, Source
from streamd.pipeline import Pipeline
from streamd.snapshot import Board
from streamd.state.folder import StateFolder

if TYPE_CHECKING:
    from streamd.ingest.kafka.membership import Membership

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
STALLED_SECONDS = 120.0


class Daemon:
    """`run` blocks until `stop` is set. Without a `folder`, nothing is saved."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        folder: StateFolder | None = None,
        membership: "Membership | None" = None,
        links: Sequence[tuple[str, str]] = (),
    ) -> None:
        self.stop = threading.Event()
        self._settings, self._source = settings, source
        self._ownership = Ownership(
            settings, source, folder, membership, partial(Pipeline, settings, links)
        )
        self._saver, self._health = Saver(self._ownership), Health()
        self._poll = Poll(connected=False)
        self._polled_at = self._tended_at = time.monotonic()
        self._threads: list[threading.Thread] = []
        self._notifier: Notifier | None = None
        self.server = HttpServer(settings.http, settings.metrics, self.board, self.forget)

    def run(self, started: Callable[[], None] = lambda: None) -> bool:
        """Returns whether the last checkpoint could be written."""
        settings = self._settings
        self.server.start()
        self._notifier = Notifier(settings.notify, settings.kafka, self.board, self.server.page_url)
        self._notifier.start()
        self._repeat("inference", self._refresh, 0.1)
        self._repeat("monitor", self._monitor, POLL_SECONDS)
        self._repeat("checkpoint", self._checkpoint, settings.checkpoint)
        self._repeat("health", self._check_health, 0.5)
        log.info("Serving the page and the metrics at %s", self.server.url)
        started()
        try:
            while not self.stop.is_set():
                self._step()
            saved = self._saver.save()
        finally:
            self.stop.set()
            self._close()
        return saved

    def board(self) -> Board:
        faults, poll = self._faults(), self._poll
        snapshots = {name: network.snapshot() for name, network in self._networks().items()}
        if faults:
            # Numbers that nothing updates any more must not pass for current ones.
            for name, snapshot in snapshots.items():
                report = replace(snapshot.report, influence={}, forecasts={})
                snapshots[name] = replace(snapshot, report=report)
        membership = self._ownership.membership
        unread = poll.obstacle or (membership.obstacle if membership else "")
        unread = unread or ("" if poll.connected else "Kafka has not answered yet.")
        return Board(
            networks=snapshots,
            lag={name: records for name, records in poll.lag.items() if records is not None},
            connected=poll.connected,
            checkpointed_at=self._saver.checkpointed_at,
            incidents=dict(self._ownership.incidents),
            deliveries=self._notifier.deliveries if self._notifier else {},
            faults=faults,
            obstacles=(*filter(None, [unread]), *self._health.obstacles),
            blind=self._health.blind,
        )

    def forget(
        self, name: str, stream: str | None, since: float | None, until: float | None
    ) -> None:
        if (network := self._networks().get(name)) is None:
            raise UserError(f"There is no network named {name!r} here.")
        network.forget("*" if stream is None else glob.escape(stream), since, until)
        log.info(
            "Forgetting %r from %s until %s", stream or "*", since or "the start", until or "now"
        )
        if not self._saver.save():
            raise UserError("Forgotten for now, but a restart would undo it: no checkpoint fits.")

    def _step(self) -> None:
        ownership = self._ownership
        ownership.update()
        poll = self._source.poll(POLL_SECONDS)
        now = self._polled_at = time.monotonic()
        with ownership.lock:
            self._absorb(poll, now)
        self._poll = replace(poll, deliveries=())
        self._commit()

    def _absorb(self, poll: Poll, now: float) -> None:
        """Events and their offsets go in together, so that no checkpoint falls between them."""
        ownership = self._ownership
        ownership.incidents.update(poll.incidents)
        fed = {ownership.shard_of(each.partition).add(each, now) for each in poll.deliveries}
        for partition, position in poll.positions.items():
            shard = ownership.shard_of(partition)
            shard.moved |= shard.positions.get(partition) != position
            shard.positions[partition] = position
        lags: defaultdict[str, dict[str, int | None]] = defaultdict(dict)
        for partition, records in poll.lag.items():
            lags[ownership.name_of(partition)][partition] = records
        tending = now - self._tended_at >= POLL_SECONDS
        self._tended_at = now if tending else self._tended_at
        ahead, awaited = set[str](), set[str]()
        for name, shard in ownership.shards.items():
            for network in shard.networks.values():
                if tending or network in fed:
                    network.advance(lags[name], now)
                ahead |= network.ahead
                awaited |= set(network.busy) - network.ahead if network.ahead else set()
        self._source.pause(ahead - awaited)

    def _commit(self) -> None:
        while not self._saver.saved.empty():
            self._ownership.commit(self._saver.saved.get())

    def _networks(self) -> dict[str, LiveNetwork]:
        networks: dict[str, LiveNetwork] = {}
        for number, shard in sorted(self._ownership.current().items()):
            for name, network in shard.networks.items():
                networks[f"{name} (partition {number})" if name in networks else name] = network
        return networks

    def _refresh(self) -> None:
        now = time.monotonic()
        due = [network for network in self._networks().values() if network.refresh_due(now)]
        for network in sorted(due, key=lambda network: network.schedule.started):
            if not self.stop.is_set():
                self._attempt(network, "refresh", network.refresh)

    def _monitor(self) -> None:
        for network in self._networks().values():
            if not network.failure:
                self._attempt(network, "monitor", network.monitor)

    def _attempt(self, network: LiveNetwork, job: str, work: Callable[[], None]) -> None:
        """A fault in one network is shown until its next good refresh, and spares the others."""
        try:
            work()
            if job == "refresh":
                network.failure = ""
        except Exception as error:
            failure = f"The last {job} failed with {type(error).__name__}."
            if failure != network.failure:
                log.exception("The %s of network %r failed", job, network.name)
            network.failure = failure
            self._ownership.incidents[f"{job}_failed"] += 1

    def _checkpoint(self) -> None:
        self._saver.save()
        self._saver.report_split_keys()

    def _check_health(self) -> None:
        self._health.check(list(self._networks().values()), self._poll.connected, self._faults())

    def _faults(self) -> tuple[str, ...]:
        faults = [f"The {t.name} thread has died." for t in self._threads if not t.is_alive()]
        if self._notifier and not self._notifier.alive:
            faults.append("The thread that sends alerts has died.")
        if time.monotonic() - self._polled_at > STALLED_SECONDS:
            faults.append("Polling has stalled.")
        faults += sorted({network.failure for network in self._networks().values()} - {""})
        return () if self.stop.is_set() else tuple(faults)

    def _repeat(self, name: str, work: Callable[[], None], pause_seconds: float) -> None:
        def loop() -> None:
            while not self.stop.wait(pause_seconds):
                work()

        thread = threading.Thread(target=loop, name=name, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _close(self) -> None:
        """Say goodbye to everyone at once, and wait for nobody who is out of reach."""

        def leave_kafka() -> None:
            self._commit()
            if self._ownership.membership:
                self._ownership.membership.close()
            self._source.close()

        jobs = [leave_kafka, self.server.stop, *([self._notifier.stop] if self._notifier else [])]
        threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        deadline = time.monotonic() + 4
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        if self._ownership.folder:
            self._ownership.folder.close()
