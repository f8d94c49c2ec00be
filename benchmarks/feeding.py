"""A broker, a fast producer and a probe of the daemon's process, for the daemon's benchmarks."""

import contextlib
import tempfile
from pathlib import Path

import psutil
from confluent_kafka import Producer

from streamd.ingest.formats.native import encode_native
from tests.servers.kafka import Broker

MIB = 2**20


@contextlib.contextmanager
def kafka():
    """A running broker and a scratch folder."""
    with tempfile.TemporaryDirectory() as folder:
        (data := Path(folder) / "kafka").mkdir()
        with Broker(data).running() as broker:
            yield broker, Path(folder)


def produce(broker, topic, events, key=None, partition=0):
    producer = Producer({"bootstrap.servers": broker.address, "linger.ms": 50})
    for start in range(0, len(events), 90_000):
        for record in encode_native(events.take(slice(start, start + 90_000))):
            producer.produce(topic, record, key, partition=partition)
        producer.flush()


def cpu_seconds(daemon):
    return sum(psutil.Process(daemon.process.pid).cpu_times()[:2])


def resident_mib(daemon):
    return psutil.Process(daemon.process.pid).memory_info().rss / MIB


def peak_mib(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def checkpoint(daemon):
    """Forgetting an empty period makes the daemon write a checkpoint, and then start a refresh."""
    status, text = daemon.get("/api/v1/forget", {"since": 0, "until": 1})
    assert status == 202, text
