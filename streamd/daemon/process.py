"""Running a daemon as the whole process."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from streamd.config.settings import Settings
from streamd.daemon.allocator import share_free_memory
from streamd.daemon.service import Daemon
from streamd.ingest.kafka import open_source
from streamd.ingest.kafka.membership import open_membership
from streamd.state.folder import StateFolder


def on_kafka(settings: Settings) -> Daemon:
    """A daemon with its saved state loaded. Raises `UserError` if it cannot start."""
    share_free_memory()
    links = []
    if settings.topology:
        # The reader of tables takes memory that a daemon without a topology can do without.
        from streamd.ingest.files import read_topology

        links = read_topology(settings.topology)
    source = open_source(settings.kafka, settings.limits, keyed=settings.scale.by_key)
    folder = StateFolder(settings)
    membership = open_membership(settings.kafka) if settings.scale.replicas else None
    return Daemon(settings, source, folder, membership, links)


def serve(daemon: Daemon, started: Callable[[], None] = lambda: None) -> NoReturn:
    """Run until SIGTERM or SIGINT, then checkpoint and exit."""
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: daemon.stop.set())
    saved = daemon.run(started)
    logging.shutdown()
    sys.stdout.flush()
    # A normal exit would wait for a refresh in progress, whose result nobody needs.
    os._exit(0 if saved else 1)
