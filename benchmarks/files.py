"""How fast each file format is read: `python -m benchmarks.files [--rows N]`.

The time covers parsing, ordering, finding the tick and handing out every batch. The peer is
pandas, which only loads the same file into a frame.
"""

import argparse
import gzip
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from streamd.ingest.files import open_file

STREAMS = 60


def wide_table(events: int) -> pl.DataFrame:
    ticks = events // STREAMS
    values = np.random.default_rng(0).normal(50, 10, (STREAMS, ticks)).round(6)
    columns = {f"service{n}.latency": row for n, row in enumerate(values)}
    return pl.DataFrame({"time": 1_767_225_600 + 10 * np.arange(ticks), **columns})


def long_table(wide: pl.DataFrame) -> pl.DataFrame:
    return wide.unpivot(index="time", variable_name="stream").sort("time", maintain_order=True)


def range_query(wide: pl.DataFrame) -> str:
    result = [
        {"metric": {"__name__": name}, "values": wide.select("time", pl.col(name).cast(str)).rows()}
        for name in wide.columns[1:]
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def dated(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.from_epoch("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ"))


Writer = Callable[[pl.DataFrame, Path], object]
Peer = Callable[[Path], object] | None
FORMATS: dict[str, tuple[Writer, Peer]] = {
    "wide.csv": (lambda wide, path: wide.write_csv(path), pd.read_csv),
    "wide-decimal-commas.csv": (
        lambda wide, path: wide.write_csv(path, separator=";", decimal_comma=True),
        lambda path: pd.read_csv(path, sep=";", decimal=","),
    ),
    "long.csv": (lambda wide, path: long_table(wide).write_csv(path), pd.read_csv),
    "long-shuffled.csv": (
        lambda wide, path: (
            long_table(wide).sample(fraction=1, shuffle=True, seed=0).write_csv(path)
        ),
        lambda path: pd.read_csv(path).sort_values("time"),
    ),
    "long-dates.csv": (
        lambda wide, path: dated(long_table(wide)).write_csv(path),
        lambda path: pd.read_csv(path, parse_dates=["time"]),
    ),
    "long.csv.gz": (
        lambda wide, path: path.write_bytes(
            gzip.compress(long_table(wide).write_csv().encode(), 1)
        ),
        pd.read_csv,
    ),
    "long.jsonl": (
        lambda wide, path: long_table(wide).write_ndjson(path),
        lambda path: pd.read_json(path, lines=True),
    ),
    "wide.parquet": (lambda wide, path: wide.write_parquet(path), None),
    "long.parquet": (lambda wide, path: long_table(wide).write_parquet(path), None),
    "range-query.json": (lambda wide, path: path.write_text(range_query(wide)), None),
}


def read(path: Path) -> None:
    file = open_file(path)
    assert (sum(map(len, file.batches())), file.tick_seconds) == (len(file), 10)


def best_times(work: Callable[[Path], object], path: Path, runs: int) -> tuple[float, float]:
    """The least wall time and the least CPU time."""
    spent = []
    for _ in range(runs):
        start = time.perf_counter(), time.process_time()
        work(path)
        spent.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    wall, cpu = np.min(spent, axis=0)
    return wall, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000, help="events in the large files")
    large = parser.parse_args().rows
    print("| file | events | wall ms | CPU ms | million events a CPU-second | pandas CPU ms |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for events, runs in ((STREAMS * 5000, 3), (large, 1)):
            wide = wide_table(events)
            for name, (write, peer) in FORMATS.items():
                write(wide, path := Path(folder, name))
                wall, cpu = best_times(read, path, runs)
                theirs = f"{best_times(peer, path, runs)[1] * 1000:.0f}" if peer else ""
                print(
                    f"| {name} | {events:,} | {wall * 1000:.0f} | {cpu * 1000:.0f} "
                    f"| {events / cpu / 1e6:.1f} | {theirs} |",
                    flush=True,
                )
                path.unlink()


if __name__ == "__main__":
    main()
