"""The Kafka and format settings, and the examples in configs/."""

from pathlib import Path

import pytest
from influxdb_client import Point

from streamd.config.settings import load_settings
from streamd.errors import UserError
from streamd.events import Form
from tests.formats.producers import encode, ves_fault
from tests.formats.reading import decode, decoder_for, rows

CONFIGS = Path(__file__).parents[2] / "configs"


def read(example, topic, *records):
    entry = load_settings(CONFIGS / example).kafka.entry_for(topic)
    events = decode(decoder_for(entry.format), *records)
    assert not events.rejected
    return rows(events)


def test_the_host_example_reads_its_producers():
    series = [
        ("cpu", "usage_user", {"cpu": "cpu-total"}),
        ("cpu", "usage_user", {"cpu": "cpu0"}),
        ("net", "bytes_recv", {"interface": "eth0"}),
        ("net", "bytes_recv", {"interface": "lo"}),
        ("swap", "used", {}),
    ]
    points = [
        Point.from_dict({"measurement": name, "tags": tags | {"host": "h"}, "fields": {field: 1}})
        for name, field, tags in series
    ]
    lines = [point.to_line_protocol().encode() for point in points]
    assert [row[1:3] for row in read("host-telemetry.yaml", "telegraf", *lines)] == [
        ("cpu.usage_user{cpu=cpu-total}", "h"),
        ("net.bytes_recv{interface=eth0}", "h"),
    ]
    otlp = encode("otlp", [(1, "h", {"queue": 2.0})], registry=None)
    assert read("host-telemetry.yaml", "otlp_metrics.shop", *otlp) == [(1, "queue", "h", 1, 2)]


def test_the_alarm_example_reads_its_producers():
    faults = ves_fault(1, "edge", "linkDown"), ves_fault(1, "edge", "testAlarm")
    assert read("telecom-alarms.yaml", "unauthenticated.SEC_FAULT_OUTPUT", *faults) == [
        (1, "linkDown", "edge", Form.RAISED, None)
    ]
    alarms = [{"cause": "lossOfSignal", "at": 1500, "severity": "Cleared"}]
    record = {"element": {"id": "cell-17"}, "alarms": alarms}
    assert read("telecom-alarms.yaml", "ems-alarms", record) == [
        (1.5, "lossOfSignal", "cell-17", Form.CLEARED, None)
    ]


@pytest.mark.parametrize("brokers", ["[::1]:1, b", '["[::1]:1", "b:9092"]'])
def test_lists_and_secrets_come_from_the_environment(monkeypatch, brokers):
    variables = {
        "BROKERS": brokers,
        "TOPICS": "x,y",
        "TLS": "true",
        "SASL__MECHANISM": "PLAIN",
        "SASL__USERNAME": "sre",
        "SASL__PASSWORD": "1234",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"STREAMD_KAFKA__{name}", value)
    kafka = load_settings().kafka
    assert kafka.brokers == ("[::1]:1", "b:9092")
    assert [topic.name for topic in kafka.topics] == ["x", "y"]
    assert (kafka.protocol, kafka.sasl.secret()) == ("SASL_SSL", "1234")
    assert "1234" not in repr(kafka) + kafka.model_dump_json()


def load(tmp_path, kafka):
    (tmp_path / "settings.yaml").write_text(f"kafka: {{{kafka}}}")
    return load_settings(tmp_path / "settings.yaml").kafka


def test_names_come_before_patterns_which_skip_internal_topics_and_dead_letters(tmp_path):
    kafka = load(tmp_path, "topics: [{pattern: .*, format: influx}, b], dead_letter_topic: dead")
    assert [kafka.entry_for(topic).format.type for topic in "ab"] == ["influx", "native"]
    assert kafka.entry_for("__consumer_offsets") is kafka.entry_for("dead") is None


@pytest.mark.parametrize(
    ("kafka", "message"),
    [
        ("brokers: ['sre:s3cret@host:1']", "kafka.brokers.0: .*HOST:PORT"),
        ("topics: ['logs-*']", "pattern"),
        ("topics: [{pattern: '('}]", "kafka.topics.0.pattern"),
        ("topics: [a, a]", "twice"),
        ("topics: [a], dead_letter_topic: a", "dead_letter_topic"),
        ("topics: [{name: a, format: xml}]", "kafka.topics.0.format.type: .*influx"),
        ("topics: [{name: a, format: json}]", "needs fields.name"),
        ("topics: [{name: a, format: {type: influx, fields: {name: b}}}]", "takes no fields"),
        ("topics: [{name: a, format: {type: json, fields: {name: 'a[*]'}}}]", "is not a path"),
        ("topics: [{name: a, format: {type: avro, fields: {name: b}}}]", "schema_registry"),
        ("schema_registry: {url: 'http://sre:s3cret@host'}", "not in the url"),
        ("sasl: {mechanism: PLAIN, username: sre}", "STREAMD_KAFKA__SASL__PASSWORD"),
        ("sasl: {mechanism: GSSAPI, username: sre, password: s3cret}", "kafka.sasl.mechanism"),
        ("tls: {cert_file: a.pem}", "key_file"),
    ],
)
def test_a_mistake_names_its_cause_and_no_secret(tmp_path, kafka, message):
    with pytest.raises(UserError, match=message) as caught:
        load(tmp_path, kafka)
    assert "s3cret" not in str(caught.value)
