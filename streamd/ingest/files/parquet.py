"""Parquet files and data frames, in chunks."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from streamd.errors import UserError
from streamd.ingest.files.chunk import CHUNK_CELLS, Chunk
from streamd.ingest.files.opening import is_compressed, open_bytes


def read_parquet(path: Path) -> Iterator[Chunk]:
    with open_bytes(path) as file:
        source = file.read() if is_compressed(path) else path.absolute()
    try:
        table = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        size = _rows_at_once(table.collect_schema().len())
        yield from _numbered(table.collect_batches(chunk_size=size))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UserError(f"cannot read it as Parquet: {error}") from None


def read_frame(frame: pl.DataFrame) -> Iterator[Chunk]:
    return _numbered(frame.iter_slices(_rows_at_once(frame.width)))


def _rows_at_once(width: int) -> int:
    return CHUNK_CELLS // max(width, 1) + 1


def _numbered(frames: Iterable[pl.DataFrame]) -> Iterator[Chunk]:
    row = 1
    for frame in frames:
        yield Chunk(frame, np.arange(row, row + frame.height), "row")
        row += frame.height
