"""JSON Lines, a JSON array of records, and the answer to a Prometheus range query."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from streamd.errors import UserError
from streamd.ingest.files.chunk import Chunk, quoted
from streamd.ingest.files.prometheus import read_range_query
from streamd.ingest.layout import Layout

_START = re.compile(r"\s*(\{|\[\s*[{\]])")
_DOCUMENT = re.compile(r'\s*(\[|\{\s*\n)|[^\n]{0,200}"(resultType|errorType)"\s*:')
_RECORDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def read_json(first: str, blocks: Iterator[str], layout: Layout) -> Iterator[Chunk]:
    """Lines are read a block at a time, and a document all at once."""
    blocks = chain([first], blocks)
    if not _DOCUMENT.match(first) and '"resultType"' not in first[-200:]:
        return _read_lines(blocks, "line")
    text = "".join(blocks)
    if not text.lstrip().startswith("["):
        return read_range_query(text, layout)
    try:
        records = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"it is not valid JSON: {error}") from None
    return _read_lines(["".join(json.dumps(record) + "\n" for record in records)], "record")


def _read_lines(blocks: Iterable[str], noun: str) -> Iterator[Chunk]:
    keys: dict[str, Any] = {}
    line = 1
    for block in blocks:
        if block and not block.endswith("\n"):
            raise UserError("a line is longer than the setting limits.record_bytes allows")
        count = block.count("\n")
        frame = _read_regular(block, keys)
        if frame is not None and frame.height == count:
            yield Chunk(frame, np.arange(line, line + count), noun)
        else:
            yield _read_irregular(block, keys, line, noun)
        line += count


def _as_frame(lines: bytes, keys: Iterable[str]) -> pl.DataFrame:
    schema = dict.fromkeys(keys, pl.String)
    return pl.read_ndjson(lines, schema=schema) if lines and schema else pl.DataFrame(schema=schema)


def _read_regular(block: str, keys: dict[str, Any]) -> pl.DataFrame | None:
    """The quick way, for blocks in which each line is a record. Adds new keys to `keys`."""
    data = block.encode()
    try:
        keys.update(dict.fromkeys(_RECORDS.decode(data[: data.find(b"\n")])))
        frame = _as_frame(data, keys)
        cells = frame.height * frame.width - sum(frame.null_count().row(0) if keys else ())
        # If the cells account for every key in the text, there is no need to look for more.
        if cells != data.count(b'":') or b'" :' in data or b"\\u" in data:
            known = len(keys)
            keys.update(dict.fromkeys(chain.from_iterable(_RECORDS.decode_lines(data))))
            return frame if len(keys) == known else _as_frame(data, keys)
    except (msgspec.DecodeError, RecursionError, pl.exceptions.PolarsError):
        return None
    return frame


def _read_irregular(block: str, keys: dict[str, Any], first_line: int, noun: str) -> Chunk:
    """Line by line, with the parser that also reads the NaN and Infinity that Python writes."""
    records, lines, malformed = [], [], []
    for line, text in enumerate(block.split("\n"), first_line):
        if not text.strip():
            continue
        try:
            record = json.loads(text, parse_constant=str, parse_float=str, parse_int=str)
            flat = {key: _flat(value) for key, value in record.items()}
            records.append(msgspec.json.encode(flat))
        except (ValueError, AttributeError, RecursionError):
            malformed.append(f"{noun} {line}: {quoted(text)} is not a valid JSON object")
        else:
            keys.update(dict.fromkeys(flat))
            lines.append(line)
    frame = _as_frame(b"\n".join(records), keys)
    return Chunk(frame, np.array(lines, np.int64), noun, malformed)


def _flat(value: object) -> object:
    return json.dumps(value) if isinstance(value, dict | list) else value
