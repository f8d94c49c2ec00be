"""JSON Lines, a JSON array of records, and the answer to a Prometheus range query."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from streamd.arrays import Ints
from streamd.errors import UserError
from streamd.ingest.files.chunk import CHUNK_CELLS, Chunk, check_width, quoted
from streamd.ingest.layout import Layout

_START = re.compile(r"\s*(\{|\[\s*[{\]])")
_DOCUMENT = re.compile(r'\s*(\[|\{\s*\n)|[^\n]{0,200}"(resultType|errorType)"\s*:')
# Polars would miss a key before a spaced colon, and turn a lone surrogate into a NUL.
_SURPRISES = (b'" :', b"\\ud", b"\\uD")
_RECORD = msgspec.json.Decoder(dict[str, str | float | bool | None])
_MOST_CELLS = 4 * CHUNK_CELLS


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def read_json(first: str, blocks: Iterator[str], layout: Layout) -> Iterator[Chunk]:
    """Lines are read a block at a time, and a document all at once."""
    blocks = chain([first], blocks)
    if not _DOCUMENT.match(first) and '"resultType"' not in first[-200:]:
        return _read_lines(blocks, "line")
    text = "".join(blocks)
    if not text.lstrip().startswith("["):
        from streamd.ingest.files.prometheus import read_range_query

        return read_range_query(text, layout)
    try:
        records = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"it is not valid JSON: {error}") from None
    return _read_lines(["".join(json.dumps(record) + "\n" for record in records)], "record")


def _read_lines(blocks: Iterable[str], noun: str) -> Iterator[Chunk]:
    """Each key that has appeared so far is a column."""
    keys: dict[str, Any] = {}
    line = 1
    for block in blocks:
        if block and not block.endswith("\n"):
            raise UserError("a line is longer than the setting limits.record_bytes allows")
        data, lines = block.encode(), np.arange(line, line + block.count("\n"))
        line += len(lines)
        if (frame := _read_with_known_keys(data, keys, len(lines))) is not None:
            yield Chunk(frame, lines, noun)
            continue
        records, lines, malformed = _sound_records(data, lines, keys, noun)
        check_width(len(keys))
        size = _MOST_CELLS // max(len(keys), 1)
        for first in range(0, max(len(records), 1), size):
            rows = slice(first, first + size)
            frame = _as_frame(b"\n".join(records[rows]), keys)
            yield Chunk(frame, lines[rows], noun, [] if first else malformed)


def _as_frame(lines: bytes, keys: Iterable[str]) -> pl.DataFrame:
    schema = dict.fromkeys(keys, pl.String)
    try:
        return (
            pl.read_ndjson(lines, schema=schema)
            if lines and schema
            else pl.DataFrame(schema=schema)
        )
    except pl.exceptions.PolarsError as error:
        raise UserError(f"it is not valid JSON Lines: {error}") from None


def _read_with_known_keys(data: bytes, keys: dict[str, Any], lines: int) -> pl.DataFrame | None:
    """The quick way, for blocks in which each line is a record with no surprises."""
    try:
        keys.update(dict.fromkeys(_RECORD.decode(data[: data.find(b"\n")])))
        if not 0 < lines * len(keys) <= _MOST_CELLS or any(mark in data for mark in _SURPRISES):
            return None
        frame = _as_frame(data, keys)
    except (msgspec.DecodeError, RecursionError, UserError):
        return None
    # The cells have to account for every key in the text.
    cells = frame.height * frame.width - sum(frame.null_count().row(0))
    return frame if (frame.height, cells) == (lines, data.count(b'":')) else None


def _sound_records(
    data: bytes, lines: Ints, keys: dict[str, Any], noun: str
) -> tuple[list[bytes], Ints, list[str]]:
    """The lines that are records, their numbers, and a description of each other line."""
    records, numbers, malformed = [], [], []
    for line, text in zip(lines.tolist(), data.split(b"\n"), strict=False):
        try:
            record, text = _flat_record(text)
        except (ValueError, AttributeError, RecursionError):
            if text.strip():
                malformed.append(
                    f"{noun} {line}: {quoted(text.decode())} is not a valid JSON object"
                )
            continue
        keys.update(record)
        records.append(text)
        numbers.append(line)
    return records, np.array(numbers, np.int64), malformed


def _flat_record(text: bytes) -> tuple[dict[str, Any], bytes]:
    """The record and its strict JSON, with anything nested or out of range as a text."""
    try:
        return _RECORD.decode(text), text
    except msgspec.DecodeError:
        # Python writes NaN and Infinity, which only its own parser reads.
        loose = json.loads(text.decode(), parse_constant=str, parse_float=str, parse_int=str)
        record = {k: json.dumps(v) if isinstance(v, dict | list) else v for k, v in loose.items()}
        return record, msgspec.json.encode(record)
