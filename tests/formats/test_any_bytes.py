"""No record crashes or hangs a decoder, or changes what its neighbours give."""

import json
import random
import time

import numpy as np
import pytest
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from streamd.ingest.formats import Reason
from tests.formats.producers import FORMATS, encode, ves_fault
from tests.formats.reading import decode, decoder_for, reasons, rows

SETTINGS = FORMATS | {"ves": {"type": "ves"}}
ROUNDS = 1500
SPLINTERS = [*(bytes([mark]) for mark in b'"\\[]{},:= \n\0\xff\x80-e.'), b"\\ud800", b"9" * 400]
ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 10**400, 2**64, float("nan"), float("inf")),
    *("", "x", "\ud800", "\0", "1e999", "nan", "0001-01-01T00:00+23:59", "x" * 2000),
    *([], {}, [None], [[1]], [{}], {"\udfff": "\ud800"}, {"a": {"b": [1]}}),
]


def good_record(name, registry):
    if name == "ves":
        return ves_fault(1, "h", "down", alarmInterfaceA="eth0")
    return encode(name, [(1, "h", {"a": 1.5, "b": 2.0})], registry)[0]


def with_damaged_bytes(record, chance):
    damaged = bytearray(record)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(damaged) + 1)
        insert = chance.choice(
            [b"", chance.randbytes(chance.randint(1, 9)), chance.choice(SPLINTERS)]
        )
        damaged[at : at + chance.choice([0, 1, 1, 5, 1000])] = insert
    return bytes(damaged)


def with_an_odd_value(document, chance):
    if not document or not isinstance(document, dict | list) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    copy = document.copy()
    key = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = with_an_odd_value(copy[key], chance)
    return copy


@pytest.mark.filterwarnings("ignore::FutureWarning:google.protobuf")
@pytest.mark.parametrize("name", SETTINGS)
def test_damaged_records_are_read_or_counted_and_spare_their_neighbours(name, registry):
    chance, good = random.Random(name), good_record(name, registry)
    # Damage to a schema's id would only time the registry.
    frame = good[:5] if name == "avro" else b""
    records = [frame + with_damaged_bytes(good[len(frame) :], chance) for _ in range(ROUNDS)]
    records += [frame + chance.randbytes(chance.randrange(40)) for _ in range(ROUNDS // 5)]
    if good[:1] in b"[{":
        odd = (with_an_odd_value(json.loads(good), chance) for _ in range(ROUNDS))
        records += [json.dumps(document).encode() for document in odd]
    decoder = decoder_for(SETTINGS[name], registry)
    together = decode(decoder, *records)
    alone = [decode(decoder, record) for record in records]
    assert rows(together) == [row for events in alone for row in rows(events)]
    assert sum(reasons(together).values()) == sum(sum(reasons(each).values()) for each in alone)
    assert len(together) and together.rejected
    assert set(together.rejected) <= set(Reason)
    assert np.isfinite(together.time).all()
    for text in *together.streams, *together.entities, *together.texts:
        assert len(text.encode().decode()) <= 1024
    for case in (case for events in alone for case in events.rejected.values()):
        assert case.example.isprintable()
        assert "the reader failed" not in case.example


@pytest.mark.parametrize("name", SETTINGS)
def test_long_repeats_take_linear_time(name, registry):
    decoder, good = decoder_for(SETTINGS[name], registry), good_record(name, registry)
    units = [
        b"[",
        b'{"a":',
        b'"',
        b"\\",
        b" ",
        b"a=",
        b"a=1,",
        b",a",
        b"9",
        b"\x80",
        b"#\n",
        b'a b="\n',
    ]
    started = time.process_time()
    for unit in units:
        run = unit * (200_000 // len(unit))
        decode(decoder, run, good[: len(good) // 2] + run, b"m " + run)
    assert time.process_time() - started < 10


def test_a_record_cannot_multiply_a_long_label_or_make_endless_events(monkeypatch):
    fields = {f"f{number}": 1 for number in range(20_000)}
    record = {"name": "m", "tags": {"long": "x" * 10**6}, "fields": fields}
    assert reasons(decode("telegraf", record)) == {"name_too_long": 1}
    monkeypatch.setattr("streamd.ingest.formats.decoder.MOST_EVENTS", 19_999)
    assert reasons(decode("telegraf", record | {"tags": {}})) == {"too_large": 1}


@pytest.mark.parametrize(
    ("labels", "length", "reason"), [(20_000, 1, "too_large"), (1, 500_000, "name_too_long")]
)
def test_labels_that_many_series_share_are_refused_quickly(labels, length, reason):
    data = MetricsData()
    resource = data.resource_metrics.add()
    for _ in range(labels):
        resource.resource.attributes.add(key="k").value.string_value = "," * length
    scope = resource.scope_metrics.add()
    for _ in range(20_000):
        scope.metrics.add(name="m").gauge.data_points.add(as_int=1)
    started = time.process_time()
    assert set(decode("otlp", data.SerializeToString()).rejected) == {reason}
    assert time.process_time() - started < 5
