"""SIGKILL at random moments changes nothing. `--kills N` sets how many."""

import time
from pathlib import Path

import numpy as np

from streamd import simulate
from streamd.config.settings import load_settings
from streamd.counts.tables import CountTables
from streamd.pipeline import Pipeline
from streamd.state import checkpoint
from streamd.timeline.saved import restore
from tests.servers.daemon import Streamd, edges_of, send, spread


def count_tables(daemon):
    """The tables of the daemon's last checkpoint."""
    with max(Path(daemon.settings["state_dir"]).glob("*.checkpoint")).open("rb") as file:
        saved = checkpoint.read(file).networks[""]
    pipeline = Pipeline(load_settings(daemon.config))
    restore(pipeline.timeline, saved.ledger, saved.tables)
    panel, tables = pipeline.evidence(pipeline.timeline.with_open_ticks()).panel, CountTables()
    tables.update(panel)
    return np.array([tables.of(name) for name in panel.names])


def kill_in_mid_checkpoint(daemon):
    """Returns whether a half-written file was left."""
    state, deadline = Path(daemon.settings["state_dir"]), time.monotonic() + 3
    before = set(state.glob("*.partial"))
    while set(state.glob("*.partial")) <= before and time.monotonic() < deadline:
        pass
    daemon.kill()
    return not set(state.glob("*.partial")) <= before


def test_kills_leave_counts_tables_and_edges_as_in_an_undisturbed_run(broker, tmp_path, request):
    kills, rng = request.config.getoption("--kills"), np.random.default_rng(0)
    simulation = simulate.sampled(5, **{**simulate.FAMILIES["mixed"], "streams": 12, "ticks": 5000})
    records, topic = spread(simulation.events, 3), broker.create_topic(partitions=3)
    for place in rng.integers(len(records), size=20):
        records.insert(place, (b"garbage", 1))
    settings = {"checkpoint": "200ms", "window": {"ticks": 3000}}
    torn = 0
    with Streamd(tmp_path / "killed", broker.address, topic, **settings) as killed:
        for turn, part in enumerate(np.array_split(np.arange(len(records)), kills)):
            send(broker, topic, [records[index] for index in part])
            if turn % 2:
                torn += kill_in_mid_checkpoint(killed)
            else:
                time.sleep(rng.uniform(0, 2))
                killed.kill()
            killed.start()
        found = killed.network(len(simulation.events))
        assert killed.terminate() == 0
    print(f"{kills} kills, {torn} in mid-checkpoint")
    with Streamd(tmp_path / "calm", broker.address, topic, **settings) as calm:
        expected = calm.network(len(simulation.events))
        assert calm.terminate() == 0
    assert torn > 0
    assert "Resuming" in killed.log()
    assert sum(expected["graph"]["events"]["rejected"].values()) == 20
    assert simulate.score(edges_of(expected), simulation.truth).f1 > 0.8
    assert found == expected
    np.testing.assert_array_equal(count_tables(killed), count_tables(calm))
