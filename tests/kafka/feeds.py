"""Writing to the real broker with a plain client, and reading it through a source."""

import json
import uuid
from collections import Counter
from contextlib import contextmanager

import confluent_kafka

from streamd.config.kafka import KafkaSettings
from streamd.config.limits import Limits
from streamd.ingest.kafka import open_source
from tests.servers import wait_for

CLIENTS = ("kafka-python", "confluent-kafka")


def settings_for(broker, client, *topics, **more):
    plain = {"brokers": [broker.address], "group": uuid.uuid4().hex}
    return KafkaSettings(**plain | {"topics": topics, "client": client} | more)


def numbered(numbers, **more):
    return [json.dumps({"time": 1, "stream": "a", "value": n} | more).encode() for n in numbers]


def plain_producer(broker, **config):
    return confluent_kafka.Producer({"bootstrap.servers": broker.address, "log_level": 0, **config})


def write(broker, topic, values, partition=0, key=None, timestamp=0, **config):
    failures = []
    producer = plain_producer(broker, on_delivery=lambda error, _: failures.append(error), **config)
    for value in values:
        producer.produce(topic, value, key, partition, timestamp=timestamp)
    assert producer.flush(60) == 0
    assert not any(failures)


class Feed:
    """Everything that a source has given so far."""

    def __init__(self, source):
        self.source = source
        self.deliveries = []
        self.incidents = Counter()
        self.last = None

    def poll(self):
        self.last = self.source.poll(0.05)
        self.deliveries += self.last.deliveries
        self.incidents.update(self.last.incidents)
        return self.last

    def until(self, condition, what="the expected poll"):
        return wait_for(lambda: condition(self.poll()), 90, what)

    def catch_up(self, partitions=1):
        self.until(lambda poll: list(poll.lag.values()) == [0] * partitions, "a lag of 0")
        return self

    def read(self, count):
        self.until(lambda _: len(self.values) >= count, f"{count} events")
        self.until(lambda poll: set(poll.lag.values()) == {0}, "a lag of 0")
        return self.values

    @property
    def values(self):
        return [value for each in self.deliveries for value in each.events.value.tolist()]

    @property
    def rejected(self):
        counts = Counter()
        for each in self.deliveries:
            counts.update({reason: case.count for reason, case in each.events.rejected.items()})
        return counts


@contextmanager
def feed_of(settings, positions=None, keyed=False):
    source = open_source(settings, Limits(), keyed)
    source.seek(positions or {})
    try:
        yield Feed(source)
    finally:
        source.close()
