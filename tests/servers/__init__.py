"""Real servers for tests, on loopback."""

import contextlib
import os
import random
import shutil
import socket
import time

import pytest

_ports = iter(random.SystemRandom().sample(range(20_000, 32_000), 5000))


def require(*programs):
    """Skip the test unless these programs are installed. In CI their absence is a failure."""
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"needs {' and '.join(missing)} on PATH")


def free_port():
    """One below the range of client ports, so that no client takes it while its server is down."""
    for port in _ports:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no port is free")


def wait_for(condition, seconds=60, what="the condition"):
    """The first true value of `condition()`. A refused connection counts as not yet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := condition():
                return value
        except OSError:
            pass
        time.sleep(0.1)
    raise AssertionError(f"{what} did not hold within {seconds} s")
