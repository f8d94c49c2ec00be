"""The native JSON record, both ways."""

import math
from collections.abc import Iterator, Sequence

import msgspec

from streamd.events import Events, Form
from streamd.ingest.formats.documents import parse_json, too_deep
from streamd.ingest.formats.rows import Reader, Reason, Refusal, Row

_decode = msgspec.json.Decoder(Row).decode


class NativeReader(Reader):
    def __init__(self, nesting: int) -> None:
        self._nesting = nesting

    def read_all(self, values: Sequence[bytes]) -> list[Row] | None:
        try:
            rows = list(map(_decode, values))
        except (ValueError, RecursionError):
            return None
        # Each good record opens one brace, so the others bound the depth of all records at once.
        joined = b"".join(values)
        spare = joined.count(b"{") - len(values) + (b"[" in joined and joined.count(b"["))
        if spare >= self._nesting and any(too_deep(value, self._nesting) for value in values):
            return None
        return rows

    def read(self, value: bytes) -> list[Row]:
        try:
            return [msgspec.convert(parse_json(value, self._nesting), Row)]
        except (ValueError, OverflowError) as error:
            raise Refusal(Reason.BAD_FIELD, error) from None


def encode_native(events: Events) -> Iterator[bytes]:
    """One record for each event."""
    columns = events.time, events.stream, events.entity, events.form, events.value
    for time, stream, entity, form, value in zip(*(c.tolist() for c in columns), strict=True):
        row = Row(events.streams[stream], time, entity=events.entities[entity] or None)
        if form == Form.TEXT:
            row.value = events.texts[int(value)]
        elif form == Form.OCCURRENCE:
            row.end = value if math.isfinite(value) else None
        elif form in (Form.RAISED, Form.CLEARED):
            row.state = "raised" if form == Form.RAISED else "cleared"
        else:
            row.value = value
            row.type = Form(form).name.lower() if form != Form.NUMBER else None
        yield msgspec.json.encode(row)
