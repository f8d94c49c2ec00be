"""The metrics, as an independent parser and real Prometheus read them."""

import math
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from streamd.config.export import MetricsSettings
from streamd.diagnose.incidents import Incident, Member
from streamd.diagnose.report import AlertKind
from streamd.events import Events
from streamd.export.catalogue import CATALOGUE
from streamd.export.metrics import BoardCollector
from streamd.export.text import encodable
from streamd.replay import replay
from streamd.snapshot import Board
from tests.export.boards import HOSTILE, START, alert, hostile_snapshot, serve, snapshot_of
from tests.servers import require, wait_for
from tests.servers.prometheus import prometheus


def render(board, limit=10_000):
    settings = MetricsSettings(max_series=limit)
    collector = BoardCollector(settings, lambda: board, "http://page", lambda: START + 4030)
    return generate_latest(collector).decode()


def parse(text):
    """{name: {label values in the order of their names: value}}"""
    metrics = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            labels = tuple(value for _, value in sorted(sample.labels.items()))
            series = metrics.setdefault(sample.name.removeprefix("streamd_"), {})
            assert labels not in series
            series[labels] = sample.value
    return metrics


@pytest.fixture(scope="module")
def board():
    root = Member(START, "link.down", "cell-4", None, 0.9)
    storms = tuple(Incident(str(size), START, size, {}, 1, (root,)) for size in (3, 4))
    return Board(
        {"": replace(snapshot_of(alerts=[alert()], coupled=[("db", "web")]), incidents=storms)},
        lag={"telemetry:0": 12},
        checkpointed_at=START + 4025,
        incidents={"retention_gap": 1},
        deliveries={("webhook", "failed"): 4},
        obstacles=("Catching up.",),
        blind=(alert("lagging", "", AlertKind.BLIND),),
    )


def test_values(board):
    metrics = parse(render(board))
    assert metrics["events_total"] == {("accepted",): 1000, ("late",): 3}
    assert metrics["edge_gamma"] == {("db", "api"): 0.25, ("api", "web"): 0.25}
    assert metrics["edge_bits"] == {("db", "api"): 0.5, ("api", "web"): 0.25}
    assert metrics["edge_lag_seconds"]["db", "api"] == 20
    assert metrics["influence_bits"]["db", "api"] == 0.125
    assert metrics["influence_bits_total"]["db", "api"] == 50
    assert metrics["forecast_probability"]["api", "low"] == 0.75
    assert metrics["alert"] == {("one", "edge_appeared", "db", "api"): 1}
    assert metrics["alarm_incident_alarms"] == {("cell-4", "link.down"): 7}
    assert metrics["streams"]["ready",] == 3
    assert metrics["blind"] == {("lagging",): 1}
    assert metrics["notifications_total"] == {("failed", "webhook"): 4}
    ages = ["watermark_delay", "refresh_age", "checkpoint_age"]
    assert [metrics[f"{age}_seconds"][()] for age in ages] == [30, 20, 5]
    assert (metrics["healthy"][()], metrics["ready"][()]) == (1, 0)


def test_the_scrape_the_catalogue_and_the_manual_agree(board):
    assert {f"streamd_{name}" for name in parse(render(board))} == {m.name for m in CATALOGUE}
    manual = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text("utf-8")
    assert [line for line in manual.splitlines() if line.startswith("| `streamd_")] == [
        f"| `{m.name}` | {m.type} | {', '.join(m.labels)} | {m.meaning} |" for m in CATALOGUE
    ]


def test_promtool_objects_only_to_bits_as_a_unit(board):
    require("promtool")
    with serve(
        replace(board, networks={"a": board.networks[""], "b": hostile_snapshot()})
    ) as served:
        text = served.client.get("/metrics").content
    check = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    remarks = {line.split(" ", 1)[1] for line in check.stderr.decode().splitlines()}
    assert remarks <= {'use base unit "bytes" instead of "bits"'}
    assert b"process_resident_memory_bytes" in text


def test_only_named_networks_carry_a_network_label(board):
    assert "network=" not in render(board)
    named = parse(render(Board({"east": board.networks[""], "west": board.networks[""]})))
    assert named["edges"] == {("east",): 2, ("west",): 2}
    assert named["healthy"] == {(): 1}


def test_what_has_not_happened_yet_has_no_age(board):
    fresh = replace(board.networks[""], watermark=None, refreshed_at=None)
    assert not [
        name for name in parse(render(Board({"": fresh}))) if "_age_" in name or "delay" in name
    ]


@pytest.mark.parametrize("limit", [0, 1, 2, 8, 14, 40, 1000])
def test_the_cap_holds_and_says_what_it_left_out(board, limit):
    def named_series(text):
        return sum('source="' in line or 'stream="' in line for line in text.splitlines())

    two = Board({"east": board.networks[""], "west": board.networks[""]})
    text = render(two, limit)
    metrics = parse(text)
    assert named_series(text) <= limit == metrics["series_limit"][()]
    assert named_series(text) + metrics["series_omitted"][()] == named_series(render(two))
    assert metrics["edges"] == {("east",): 2, ("west",): 2}


def test_under_the_cap_each_network_keeps_its_alerts_and_its_strongest_edge(board):
    metrics = parse(render(Board({"east": board.networks[""], "west": board.networks[""]}), 14))
    assert len(metrics["alert"]) == 2
    assert set(metrics["edge_gamma"]) == {("east", "db", "api"), ("west", "db", "api")}


@given(
    st.sets(
        st.lists(st.sampled_from(["\ud800", "\0", "\ufffd", "d800", "fffd", "0000"])).map("".join)
    )
)
def test_distinct_names_stay_distinct(names):
    assert len({encodable(name).encode() for name in names}) == len(names)


def test_a_number_that_is_not_finite_still_parses(board):
    snapshot = board.networks[""]
    edges = tuple(replace(edge, gamma=math.nan) for edge in snapshot.network.edges)
    with serve(replace(snapshot, network=replace(snapshot.network, edges=edges))) as served:
        assert math.isnan(parse(served.client.get("/metrics").text)["edge_gamma"]["db", "api"])
        assert served.client.get("/api/v1/network").json()["edges"][0]["gamma"] is None


def test_prometheus_reads_hostile_names_and_drops_an_edge_that_is_gone(tmp_path):
    with serve(hostile_snapshot()) as served, prometheus(tmp_path, served.url) as server:
        rows = wait_for(lambda: server.query("streamd_edge_gamma"), what="a scrape")
        names = {labels[end] for labels, _ in rows for end in ("source", "target")}
        assert names == {*HOSTILE, "lone\ufffdd800"} - {"lone\ud800"}

        served.board = Board({"": snapshot_of([("a.b", "a_b")])})
        assert set(parse(served.client.get("/metrics").text)["influence_bits"]) == {("a.b", "a_b")}
        wait_for(lambda: len(server.query("streamd_edge_gamma")) == 1, 10, "the series going")


def test_nan_and_infinity_in_a_feed_are_missed_samples():
    values = np.random.default_rng(0).normal(size=1001)
    missed = values[1:].copy()
    missed[10::50] = np.nan
    wild = missed.copy()
    wild[10::100], wild[60::200] = np.inf, -np.inf

    def edges(source):
        events = Events.from_columns({"a": source, "b": values[:-1]})
        metrics = parse(render(Board({"": replay([events], 1.0).snapshot(monitored=True)})))
        assert all(math.isfinite(v) for series in metrics.values() for v in series.values())
        return metrics["edge_gamma"]

    assert edges(wild) == edges(missed) == {("a", "b"): pytest.approx(1, abs=0.05)}
