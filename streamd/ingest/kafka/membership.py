"""Which partitions this replica owns, as a Kafka consumer group decides.

Neither client tells when its last heartbeat succeeded, so ownership is a lease that commits
renew. The broker takes a commit only from a current member and counts it as a heartbeat: for one
session timeout after it was sent, the partitions cannot go to another replica unannounced.
"""

import threading
import time
from collections.abc import Collection, Mapping
from concurrent.futures import wait
from contextlib import closing

from streamd.config.kafka import KafkaSettings
from streamd.errors import UserError
from streamd.ingest.kafka.background import Trouble, in_background
from streamd.ingest.kafka.client import KafkaError, Member, Partition, Topic, library
from streamd.ingest.kafka.survey import Surveyor, partitions_of
from streamd.ingest.source import Position

_NO_LEASE: tuple[frozenset[str], float] = frozenset(), 0.0
_LEASE_SHARE = 0.9
_RENEWALS_A_SESSION = 5
_SURVEY_SECONDS = 5.0
_JOIN_POLL_SECONDS = 1.0
_CLOSE_SECONDS = 3.0


def open_membership(settings: KafkaSettings) -> "Membership":
    """Joins the group in the background, and again after any failure."""
    return Membership(settings)


class Membership:
    """Its methods never block, apart from `close`, and any thread may call them."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._join = library(settings).member
        self._surveyor = Surveyor(settings)
        self._assigned: Collection[Partition] = ()
        self._lease = _NO_LEASE
        self._confirmed_at = 0.0
        self._progress: dict[Partition, int] = {}
        self._closing = threading.Event()
        self._trouble = Trouble("This replica is in its group again")
        self._running = in_background(self._run)

    def owned(self) -> frozenset[str]:
        """The partitions of all topics that have this replica's numbers; none while in doubt."""
        if self._running.done():
            self._running.result()  # A fault in the thread must not pass for owning nothing.
        partitions, until = self._lease
        return partitions if time.monotonic() < until else frozenset()

    @property
    def obstacle(self) -> str:
        """Why the group cannot be joined, or ""."""
        return self._trouble.message

    def commit(self, positions: Mapping[str, Position]) -> None:
        """Publish progress for lag tools, with the next renewal."""
        offsets = {Partition.parse(name): at.offset for name, at in positions.items()}
        self._progress = self._progress | offsets

    def close(self) -> None:
        """Commit and leave, so that the others take over at once."""
        self._closing.set()
        wait([self._running], _CLOSE_SECONDS)
        self._lease = _NO_LEASE

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                if topics := self._surveyor.topics():
                    self._take_part(topics)
                    continue
            except UserError as error:
                self._trouble.report(f"Cannot join the group {self._settings.group}. {error}")
                self._surveyor.close()
            self._closing.wait(1)
        self._surveyor.close()

    def _take_part(self, topics: Mapping[str, Topic]) -> None:
        """Be a member until the topics or their partitions change."""
        interval = self._settings.session_timeout / _RENEWALS_A_SESSION
        renew_at, survey_at = 0.0, time.monotonic() + _SURVEY_SECONDS
        with closing(self._join(self._settings, list(topics), self._on_assignment)) as member:
            try:
                while not self._closing.is_set():
                    # kafka-python starts a join again if it ends between two polls: keep them long.
                    member.poll(min(interval, 0.5) if self._assigned else _JOIN_POLL_SECONDS)
                    if time.monotonic() >= renew_at or self._lease is _NO_LEASE:
                        renew_at = time.monotonic() + interval
                        self._renew(member, topics)
                    if time.monotonic() >= survey_at:
                        survey_at = time.monotonic() + _SURVEY_SECONDS
                        if partitions_of(self._surveyor.topics()) != partitions_of(topics):
                            return
                self._renew(member, topics)
            finally:
                self._on_assignment(())

    def _on_assignment(self, partitions: Collection[Partition]) -> None:
        self._assigned, self._lease, self._progress = partitions, _NO_LEASE, {}
        self._confirmed_at = time.monotonic()

    def _renew(self, member: Member, topics: Mapping[str, Topic]) -> None:
        # The widest topic decides, since ranges of topics with fewer partitions end elsewhere.
        widest = max(sorted(topics), key=lambda name: topics[name].partitions)
        numbers = {partition.number for partition in self._assigned if partition.topic == widest}
        owned = [partition for partition in partitions_of(topics) if partition.number in numbers]
        if not owned:
            return
        assigned, progress = self._assigned, self._progress
        try:
            offsets = {
                partition: progress[partition] for partition in owned if partition in progress
            }
            offsets = offsets or {owned[0]: member.committed(owned[0])}
            sent_at = time.monotonic()
            member.commit(offsets)
        except KafkaError as error:
            # A rebalance refuses commits too, so this is trouble only once it has lasted.
            if time.monotonic() > self._confirmed_at + self._settings.session_timeout:
                self._trouble.report(f"This replica cannot confirm its partitions. {error}")
            return
        if self._assigned is assigned:
            until = sent_at + _LEASE_SHARE * self._settings.session_timeout
            self._lease = frozenset(map(str, owned)), until
            self._confirmed_at = sent_at
            self._trouble.clear()
