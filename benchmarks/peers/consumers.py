"""Consumers that only parse and count, or only poll: `python consumers.py NAME BROKER TOPIC N`.

Each prints the CPU seconds that it took for a record, after its first thousand.
"""

import json
import os
import sys
import tempfile
import time
import uuid
from collections import Counter

NAME, BROKER, TOPIC = sys.argv[1:4]
RECORDS, WARM = int(sys.argv[4]), 1000
counts, seen, started = Counter(), 0, 0.0


def note(records=1):
    global seen, started
    if seen <= WARM < seen + records:
        started = time.process_time()
    seen += records
    if seen >= RECORDS:
        print((time.process_time() - started) / (RECORDS - WARM), flush=True)
        os._exit(0)


def count(event):
    counts[event["stream"]] += 1
    note()


def bytewax():
    import bytewax.operators as op
    from bytewax.connectors.kafka import KafkaSource
    from bytewax.dataflow import Dataflow
    from bytewax.testing import run_main

    flow = Dataflow("count")
    source = KafkaSource([BROKER], [TOPIC], add_config={"fetch.queue.backoff.ms": "10"})
    events = op.map(
        "parse", op.input("read", flow, source), lambda record: json.loads(record.value)
    )
    op.inspect("count", events, lambda _, event: count(event))
    run_main(flow)


def quix():
    from quixstreams import Application

    app = Application(
        BROKER,
        consumer_group=uuid.uuid4().hex,
        auto_offset_reset="earliest",
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        state_dir=tempfile.mkdtemp(),
        loglevel="WARNING",
    )
    app.dataframe(app.topic(TOPIC, value_deserializer="json")).update(count)
    app.run()


def bare():
    from kafka import KafkaConsumer, TopicPartition

    consumer = KafkaConsumer(bootstrap_servers=BROKER, auto_offset_reset="earliest")
    consumer.assign([TopicPartition(TOPIC, n) for n in consumer.partitions_for_topic(TOPIC)])
    while True:
        note(sum(map(len, consumer.poll(timeout_ms=250, max_records=10_000).values())))


{"bytewax": bytewax, "quix": quix, "bare": bare}[NAME]()
