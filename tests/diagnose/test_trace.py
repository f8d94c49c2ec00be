"""`streamd influence`, and the function behind it."""

import io

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from streamd import simulate
from streamd.cli import main
from streamd.diagnose.trace import trace_influence
from streamd.symbols.build import build_evidence
from streamd.timeline.window import Window
from tests.diagnose.feeds import TICK, coins, copy_of, until, window_of


def trace(window, *pair, **options):
    return trace_influence(window, build_evidence(window), *pair, **options)


def test_gauges_do_not_depend_on_later_data():
    rng = np.random.default_rng(0)
    y, z, noise = rng.normal(size=(3, 4000)) * np.where(np.arange(4000) < 1500, 1, 5)
    window = window_of(y=y, z=z, x=lfilter([1], [1, -0.3], np.roll(y, 2) + noise))
    (time, bits), (_, early) = (
        trace(part, "y", "x", lag_ticks=2, given=["z"]) for part in (window, until(window, 1400))
    )
    assert (time == np.arange(4000) * TICK).all()
    assert bits[:1400] == pytest.approx(early, abs=1e-7)
    assert 0.2 < early[700:].mean() < 0.5


def test_alarms_have_a_row_a_tick_from_earlier_data_alone():
    feed = simulate.alarms(0, streams=3, entities=10, days=20)
    window, pair = Window.of(feed.events, 10.0), min(feed.truth)
    time, bits = trace(window, *pair)
    _, early = trace(window.between(-np.inf, time[100_000]), *pair)
    assert (np.diff(time) == 10).all()
    assert bits[: len(early)] == pytest.approx(early, abs=1e-7)
    causes = feed.events.time[feed.events.stream == list(feed.events.streams).index(pair[0])]
    assert bits[np.searchsorted(time, causes[-50:-1])].mean() > 20 * bits.mean() > 0


@pytest.fixture
def file(tmp_path):
    rng, labels = np.random.default_rng(0), np.array(["ok", "slow"])
    z = coins(rng, 3000)
    columns = {"z": z, "y": copy_of(rng, z, 1, flip=0.1), "x": copy_of(rng, z, 9, flip=0.1)}
    frame = {"time": 1_767_225_600 + 10 * np.arange(3000)} | {
        n: labels[c] for n, c in columns.items()
    }
    pl.DataFrame(frame).write_csv(tmp_path / "events.csv")
    return str(tmp_path / "events.csv")


def test_the_command_finds_lags_conditions_and_plots(file, tmp_path, capsys):
    def run(*options):
        main(["influence", file, "--source", "y", "--target", "x", *options])
        return pl.read_csv(io.StringIO(capsys.readouterr().out))

    alone, given = run("--plot", str(tmp_path / "plot.png")), run("--given", "z")
    assert alone.columns == ["time", "bits"]
    assert alone["time"].to_list() == list(range(1_767_225_600, 1_767_255_600, 10))
    assert alone["bits"][1500:].mean() == pytest.approx(0.32, abs=0.05)
    assert given["bits"][1500:].mean() < 0.01
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--source w", "no stream named 'w'"),
        ("--source x", "must all differ"),
        ("--source y --given y", "must all differ"),
        ("--source y --given w", "no stream named 'w'"),
        ("--source y --lag 0", "from 1 to 46"),
        ("--source y --lag 47", "from 1 to 46"),
    ],
)
def test_mistakes_are_named(file, options, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["influence", file, "--target", "x", *options.split()])
    printed = capsys.readouterr()
    assert cause in printed.err
    assert not printed.out
