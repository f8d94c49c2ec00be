"""One scenario in every format, through real Kafka."""

import json
from collections import defaultdict

import pytest

from streamd import simulate
from streamd.events import Events
from streamd.ingest.formats import guess_format
from streamd.replay import replay
from tests.formats.producers import FORMATS, encode, ves_fault
from tests.formats.reading import rows
from tests.kafka.feeds import feed_of, settings_for, write

START = 1_700_000_000


def through_kafka(broker, records, settings, **more):
    topic = broker.create_topic()
    write(broker, topic, records)
    with feed_of(settings_for(broker, "auto", {"name": topic, "format": settings}, **more)) as feed:
        feed.catch_up()
    assert not feed.rejected
    return [delivery.events for delivery in feed.deliveries]


def edges(batches, tick_seconds):
    return {
        edge.pair: edge.link.lag_seconds for edge in replay(batches, tick_seconds).network.edges
    }


@pytest.fixture(scope="module")
def telemetry():
    simulation = simulate.sampled(1, streams=5, ticks=600, entities=2, strength=0.8)
    step = simulation.tick_seconds
    table = rows(simulation.events)
    samples = [(START + round((t - table[0][0]) / step), s, x, e) for t, s, e, _, x in table]
    found = edges([Events.from_rows(samples)], 1.0)
    assert set(found) & simulation.truth
    return samples, found


@pytest.mark.parametrize("name", FORMATS)
def test_telemetry_gives_the_same_events_and_edges(broker, registry, telemetry, name):
    samples, expected = telemetry
    scrapes = defaultdict(dict)
    for time, stream, value, host in samples:
        scrapes[time, host][stream] = value
    records = encode(name, [(*key, readings) for key, readings in scrapes.items()], registry)
    assert guess_format(records[:20]) == name
    batches = through_kafka(broker, records, FORMATS[name], schema_registry={"url": registry.url})
    read = [(t, stream, x, host) for batch in batches for t, stream, host, _, x in rows(batch)]
    assert sorted(read) == sorted(samples)
    assert edges(batches, 1.0) == expected


def test_alarms_give_the_same_edges_as_ves_faults(broker):
    simulation = simulate.alarms(1, streams=5, entities=8, days=30, across=0)
    changes = [
        (round(time, 3) + delay, host, alarm, state)
        for time, alarm, host, *_ in rows(simulation.events)
        for delay, state in ((0, "raised"), (0.5, "cleared"))
    ]
    changes.sort()
    severity = {"raised": "MAJOR", "cleared": "NORMAL"}
    ves = [ves_fault(*change, severity[state]) for *change, state in changes]
    keys = "time", "entity", "stream", "state"
    native = [json.dumps(dict(zip(keys, change, strict=True))).encode() for change in changes]
    assert guess_format(ves[:20]) == "ves"
    found = edges(through_kafka(broker, ves, "ves"), 1.0)
    assert found == pytest.approx(edges(through_kafka(broker, native, "native"), 1.0))
    assert set(found) & simulation.truth
