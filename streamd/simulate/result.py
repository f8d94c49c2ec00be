"""What every generator hands back, and the files that it becomes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from streamd.arrays import Ints
from streamd.errors import UserError
from streamd.events import Events, Form

if TYPE_CHECKING:
    import polars as pl

START = 1_767_225_600.0
"""When simulations begin unless told otherwise: the first second of 2026."""

Edges = frozenset[tuple[str, str]]
_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Simulation:
    """Events in time order, and the (cause, effect) pairs of streams that made them.

    `lags` gives the delay in seconds of each true edge that has a fixed one. `links` is the
    topology, as pairs of entity names. `drawings` maps file names to DOT text. For alarms,
    `roots[i]` is the row of the event that began the storm of event i.
    """

    events: Events
    truth: Edges
    tick_seconds: float
    links: tuple[tuple[str, str], ...] = ()
    lags: Mapping[tuple[str, str], float] = field(default_factory=dict)
    drawings: Mapping[str, str] = field(default_factory=dict)
    roots: Ints | None = None

    def write(self, folder: Path | str) -> Path:
        """Write events.csv, truth.csv and whatever else applies. Returns the first one's path."""
        folder = Path(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _write_events(self.events, folder / "events.csv")
            _write_pairs(sorted(self.truth), ("cause", "effect"), folder / "truth.csv")
            if self.links:
                _write_pairs(self.links, ("a", "b"), folder / "topology.csv")
            if self.roots is not None:
                _write_roots(self.roots, folder / "roots.csv")
            for name, dot in self.drawings.items():
                (folder / name).write_text(dot, encoding="utf-8")
        except OSError as error:
            raise UserError(f"cannot write to {folder}: {error.strerror or error}") from None
        return folder / "events.csv"


def _write_pairs(pairs: Iterable[tuple[str, str]], header: Sequence[str], path: Path) -> None:
    import polars as pl

    pl.DataFrame(list(pairs), dict.fromkeys(header, pl.String), orient="row").write_csv(path)


def _write_roots(roots: Ints, path: Path) -> None:
    import polars as pl

    pl.DataFrame({"root_row": roots}).with_row_index("row").write_csv(path)


def _write_events(events: Events, path: Path) -> None:
    with path.open("wb") as file:
        for first in range(0, max(len(events), 1), _ROWS_AT_ONCE):
            table = _table(events.take(slice(first, first + _ROWS_AT_ONCE)))
            table.write_csv(file, include_header=first == 0)


def _table(events: Events) -> "pl.DataFrame":
    """The long shape. A simulation holds either occurrences or values, never both."""
    import polars as pl

    def names(labels: Sequence[str], index: np.ndarray) -> pl.Series:
        return pl.Series(labels, dtype=pl.String).gather(index.astype(np.int64))

    columns = {"time": pl.Series(events.time), "stream": names(events.streams, events.stream)}
    if (events.form == Form.OCCURRENCE).any():
        columns["end"] = pl.Series(events.value, nan_to_null=True)
    else:
        text = np.flatnonzero(events.form == Form.TEXT)
        value = pl.Series(events.value).cast(pl.String)
        columns["value"] = value.scatter(text, names(events.texts, events.value[text]))
    if any(events.entities):
        columns["entity"] = names(events.entities, events.entity)
    return pl.DataFrame(columns)
