import json

import numpy as np
import pytest

from streamd.events import Form
from streamd.ingest.formats.native import encode_native
from tests.formats.reading import STAMP, decode, decoder_for, reasons, rows

GOOD = [
    (b'{"time": 1.5, "stream": "a", "value": 2, "entity": "e"}', (1.5, "a", "e", Form.NUMBER, 2)),
    (b'{"time": 0, "stream": 7, "value": "slow", "entity": 8}', (0, "7", "8", Form.TEXT, "slow")),
    (b'{"stream": "7", "value": true, "more": [1]}', (STAMP, "7", "", Form.TEXT, "true")),
    (b'{"time": "1970-01-01T01:00:01.25+01:00", "stream": "a"}', (1.25, "a", "", 5, None)),
    (b'{"time": "1970-01-02 00:00:00", "stream": "a"}', (86_400, "a", "", 5, None)),
    (b'{"time": "20260101", "stream": "a"}', (20_260_101, "a", "", Form.OCCURRENCE, None)),
    (b'{"time": 1, "stream": "a", "end": "1970-01-01T00:00:09Z"}', (1, "a", "", 5, 9)),
    (b'{"time": 1, "stream": "a", "state": "raised", "value": 3}', (1, "a", "", Form.RAISED, None)),
    (b'{"time": 1, "stream": "a", "state": "cleared"}', (1, "a", "", Form.CLEARED, None)),
    (b'{"time": 1, "stream": "a", "value": 3, "type": "counter"}', (1, "a", "", Form.COUNTER, 3)),
    (b'{"time": 1, "stream": "a", "value": 3, "type": "other"}', (1, "a", "", Form.NUMBER, 3)),
    (b'{"time": 1, "stream": "a", "value": null}', (1, "a", "", Form.NUMBER, None)),
    (b'{"time": 1, "stream": "a", "value": NaN}', (1, "a", "", Form.NUMBER, None)),
    (b'{"time": 1, "stream": "a", "value": -Infinity}', (1, "a", "", Form.NUMBER, None)),
    (b'{"time": 1, "stream": "a", "value": 1e999}', (1, "a", "", Form.NUMBER, None)),
    (b'{"time": 1, "stream": "a\\ud800", "value": "\\udfff"}', (1, "a\\ud800", "", 4, "\\udfff")),
]
BAD = [
    (None, "null_record"),
    (b"", "null_record"),
    (b'{"stream": "a"', "malformed"),
    (b'{"stream": "\xff"}', "malformed"),
    (b'{"stream": "a"} {"stream": "b"}', "malformed"),
    (b"[]", "bad_field"),
    (b'{"time": 1}', "bad_field"),
    (b'{"stream": ""}', "bad_field"),
    (b'{"stream": "a", "value": [1]}', "bad_field"),
    (b'{"stream": "a", "state": "open"}', "bad_field"),
    (b'{"stream": "a", "time": "yesterday"}', "bad_time"),
    (b'{"stream": "a", "time": Infinity}', "bad_time"),
    (b'{"stream": "a", "end": "soon"}', "bad_time"),
    (b'{"stream": "%b"}' % (b"a" * 1025), "name_too_long"),
    (b'{"stream": "a", "entity": "%b"}' % (b"a" * 1025), "name_too_long"),
    (b'{"stream": "a", "value": "%b"}' % (b"a" * 1025), "name_too_long"),
    (b'{"stream": "a", "more": %b%b}' % (b"[" * 64, b"]" * 64), "too_deep"),
    (b'{"stream": "a", "more": %b}' % (b"[" * 100_000), "too_deep"),
]


def test_records_mean_the_same_alone_and_together():
    for record, row in GOOD:
        assert rows(decode("native", record)) == [row]
    assert rows(decode("native", *(record for record, _ in GOOD))) == [row for _, row in GOOD]


def test_names_and_refusals_keep_their_records_in_a_long_batch():
    numbers = range(5000)
    records = [{"time": n, "stream": n // 7, "entity": n % 1001, "value": f"v{n}"} for n in numbers]
    values = [json.dumps(record).encode() for record in records]
    decoded = decoder_for("native").decode([*values, b"?"], np.arange(5001.0))
    assert rows(decoded.events) == [(n, str(n // 7), str(n % 1001), 4, f"v{n}") for n in numbers]
    assert decoded.stamp.tolist() == list(numbers)
    assert list(decoded.refusals) == [5000]


@pytest.mark.parametrize(("record", "reason"), BAD, ids=range(len(BAD)))
def test_a_bad_record_is_counted_and_spares_its_batch(record, reason):
    events = decode("native", GOOD[0][0], record, GOOD[1][0])
    assert rows(events) == [GOOD[0][1], GOOD[1][1]]
    assert reasons(events) == {reason: 1}
    assert max(map(len, [*events.streams, *events.entities, *events.texts])) < 10
    assert len(events.rejected[reason].example) < 1000


def test_records_at_the_limits_pass():
    nested = b'{"stream": "%b", "more": %b"[[["%b}' % (b"a" * 1024, b"[" * 63, b"]" * 63)
    assert len(decode(decoder_for("native", record_bytes=len(nested)), nested)) == 1
    too_small = decoder_for("native", record_bytes=len(nested) - 1)
    assert reasons(decode(too_small, nested)) == {"too_large": 1}


def test_what_is_written_reads_back():
    events = decode("native", *(record for record, _ in GOOD))
    assert rows(decode("native", *encode_native(events))) == rows(events)


def test_the_time_unit_applies_to_numbers_only():
    records = {"stream": "a", "time": 1500, "end": 2500}, {"stream": "a", "time": "1970-01-02"}
    events = decode({"time_unit": "ms"}, *records)
    assert [(row[0], row[4]) for row in rows(events)] == [(1.5, 2.5), (86_400, None)]
