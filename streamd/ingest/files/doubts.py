"""Readings that would succeed and be wrong, caught on the first chunk."""

import numpy as np
import polars as pl

from streamd.arrays import Floats, Ids
from streamd.errors import UserError
from streamd.ingest.files.cells import encode
from streamd.ingest.files.chunk import as_text, quoted
from streamd.ingest.files.columns import Columns
from streamd.ingest.layout import Layout
from streamd.ingest.tick import gaps_by_stream

_ROWS = 50_000


def check_reading(frame: pl.DataFrame, time: Floats, columns: Columns, layout: Layout) -> None:
    if not columns.others:
        return
    timed = np.isfinite(time[:_ROWS])
    frame, time = frame.head(_ROWS).filter(timed), time[:_ROWS][timed]
    if columns.stream and not columns.value:
        if layout.value_field is None and not (columns.end or columns.state):
            _check_no_values(frame, time, columns)
    elif layout.entity_field is None:
        _check_one_row_a_time(frame, time, columns)


def _check_one_row_a_time(frame: pl.DataFrame, time: Floats, columns: Columns) -> None:
    """Samples that share a time would be averaged, though a column tells them apart."""
    known = {"stream": columns.stream, "entity": columns.entity}
    key = pl.DataFrame(
        {"time": time, **{role: frame[name] for role, name in known.items() if name}}
    )
    repeats = frame.height - key.n_unique()
    if repeats < max(frame.height / 4, 2):
        return
    for name in columns.others:
        column = as_text(frame[name])
        is_label = (
            column.n_unique() <= frame.height / 2
            and not column.str.contains(r"^-?\d+[.,]\d+$").any()
        )
        if is_label and frame.height - key.with_columns(label=column).n_unique() <= repeats / 2:
            streams = "" if columns.stream else "--stream-field if it names streams, "
            raise UserError(
                f"rows with the same time differ in the column {quoted(name)}. Give it as "
                f"{streams}--entity-field if it names devices or hosts, or say "
                "--entity-field '' to average such rows"
            )


def _check_no_values(frame: pl.DataFrame, time: Floats, columns: Columns) -> None:
    """Rows at regular times are samples, whose values would be lost if read as occurrences."""

    def codes(name: str | None) -> Ids:
        return encode(as_text(frame[name]))[0] if name else np.zeros(len(time), np.int32)

    gaps = gaps_by_stream(time, codes(columns.stream), codes(columns.entity)).values()
    regular = [np.mean(np.abs(g / np.median(g) - 1) < 0.1) > 0.7 for g in gaps if len(g) > 2]
    varied = [name for name in columns.others if as_text(frame[name]).n_unique() > 1]
    if varied and sum(regular) > len(regular) / 2:
        raise UserError(
            f"the rows come at regular times, as samples do. If {quoted(varied[0])} or another "
            "column holds their values, name it with --value-field. "
            "If they are alarms, say --value-field ''"
        )
