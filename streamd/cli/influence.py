"""`streamd influence`: one pair's influence at each tick."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from streamd.cli.options import DEFAULTS, FileOptions, check_outputs, load

if TYPE_CHECKING:
    from streamd.arrays import Floats


def command(
    file: Path,
    *,
    source: str,
    target: str,
    lag: int | None = None,
    given: Annotated[tuple[str, ...], Parameter(negative=())] = (),
    plot: Path | None = None,
    options: FileOptions = DEFAULTS,
) -> None:
    """Print how much one stream drives another at each tick, as CSV `time,bits`.

    Parameters
    ----------
    file
        CSV, JSON Lines or Parquet file of events.
    source
        The stream whose influence is measured.
    target
        The stream that it acts on.
    lag
        Ticks from the source to the target. By default the pair's strongest lag.
    given
        A stream whose part is set aside. Repeat it for more, the most telling first.
    plot
        Also draw the influence in this picture file.
    """
    import numpy as np

    from streamd.diagnose.trace import trace_pieces

    check_outputs(plot=plot)
    replay = load(file, options)
    settings = replay.settings.influence.options()
    pieces = trace_pieces(replay.window, replay.evidence, source, target, lag, given, settings)
    drawn = []
    for number, (time, bits) in enumerate(pieces):
        _print_rows(time, bits, whole=replay.window.tick_seconds % 1 == 0, header=number == 0)
        if plot:
            drawn.append((time, bits))
    if plot:
        from streamd.export.plots import plot_influence

        time, bits = np.concatenate(drawn, axis=1)
        plot_influence(time, bits, f"{source} → {target}", plot)


def _print_rows(time: "Floats", bits: "Floats", whole: bool, header: bool) -> None:
    import polars as pl

    times = time.astype("int64") if whole else time.round(6)
    rows = pl.DataFrame({"time": times, "bits": bits.astype("float32")})
    sys.stdout.write(rows.write_csv(include_header=header))
