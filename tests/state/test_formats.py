"""State that a released version saved opens, whole. Never regenerate these fixtures."""

import shutil
from pathlib import Path

import pytest

from streamd.ingest.source import Position
from streamd.state import checkpoint
from tests.daemon.scripted import inferred, running

HERE = Path(__file__).parent
START = 1_767_225_600


def test_the_current_format_has_a_fixture():
    assert list((HERE / f"format-{checkpoint.FORMAT}").glob("*.checkpoint"))


def test_format_1(tmp_path):
    folder = shutil.copytree(HERE / "format-1", tmp_path / "state")
    with next(folder.glob("*.checkpoint")).open("rb") as file:
        positions = checkpoint.read(file).positions
    assert positions == {
        "telemetry:0": Position(7501, "topic-a"),
        "alarms:0": Position(90, "topic-b"),
    }

    with running([], folder) as daemon:
        [alert] = daemon.board().networks[""].report.alerts
        # One more event was held behind a jump in time, and is accepted once the feed is quiet.
        snapshot = inferred(daemon, 7561)
    assert (alert.kind, alert.source, alert.target) == ("edge_appeared", "primary", "replica")
    assert snapshot.rejected["malformed"].count == 30
    evidence = snapshot.network.evidence
    assert evidence.entities == ("host-é",)
    assert {name: (stream.kind, stream.events) for name, stream in evidence.streams.items()} == {
        "door open": ("occurrence", 1),  # Raised 30 times, and never cleared.
        "fan failed": ("occurrence", 30),
        "link": ("status", 1501),
        "primary": ("status", 1500),
        "replica": ("status", 1500),
        "requests_total": ("counter", 1400),  # Its first 100 ticks were forgotten.
        "service": ("status", 1500),
    }
    assert evidence.streams["link"].codebook.labels == ("down", "ok")
    assert (evidence.occurrences.time[0], evidence.occurrences.end[0]) == (START + 5, START + 65)
    assert snapshot.network.by_pair["link", "service"].link.lag_seconds == 20
    assert snapshot.report.influence["link", "service"].total_bits == pytest.approx(700, abs=5)
