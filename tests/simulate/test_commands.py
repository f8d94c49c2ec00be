import json
import subprocess
import sys
import time
from itertools import islice

import numpy as np
import pytest

from streamd import simulate
from streamd.cli import main
from streamd.config.kafka import KafkaSettings
from streamd.errors import UserError
from streamd.ingest.files import read_pairs, read_topology
from streamd.ingest.kafka import sample_topic
from streamd.simulate.pacing import live, paced


@pytest.fixture
def streamd(capsys):
    def run(*arguments):
        main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("kind", ["agdes --ticks 500", "alarms", "statuses", "service"])
def test_simulate_then_analyze_then_evaluate(streamd, tmp_path, kind):
    streamd("simulate", *kind.split(), "--out", tmp_path, "--seed", 3)
    topology = ["--topology", tmp_path / "topology.csv"] if kind == "alarms" else []
    network = tmp_path / "network.json"
    network.write_text(streamd("analyze", tmp_path / "events.csv", *topology, "--json"))
    assert json.loads(streamd("evaluate", network, tmp_path / "truth.csv", "--json"))["f1"] >= 0.9


def test_the_files_hold_the_simulation(streamd, tmp_path):
    streamd("simulate", "alarms", "--out", tmp_path, "--days", 1, "--seed", 2)
    simulation = simulate.alarms(2, days=1)
    assert set(read_pairs(tmp_path / "truth.csv")) == simulation.truth
    assert set(read_topology(tmp_path / "topology.csv")) == set(simulation.links)
    written = np.loadtxt(tmp_path / "events.csv", delimiter=",", skiprows=1, usecols=(0, 2))
    assert np.array_equal(written.T, [simulation.events.time, simulation.events.value])
    roots = np.loadtxt(tmp_path / "roots.csv", delimiter=",", skiprows=1, usecols=1)
    assert np.array_equal(roots, simulation.roots)


def test_options_add_to_a_familys_own(streamd, tmp_path):
    streamd("simulate", "null-seasonal", "--out", tmp_path, "--streams", 3, "--ticks", 7)
    assert (tmp_path / "truth.csv").read_text() == "cause,effect\n"
    assert len((tmp_path / "events.csv").read_text().splitlines()) == 1 + 3 * 7
    streamd("simulate", "agdes", "--out", tmp_path, "--ticks", 5, "--states", "9")
    assert (tmp_path / "s0.dot").read_text().count("shape=") == 1 + 9


def test_evaluate_lists_the_mistakes(streamd, tmp_path):
    edges = [{"source": "1", "target": "2"}, {"source": "3", "target": "2"}]
    (tmp_path / "n.json").write_text(json.dumps({"edges": edges}))
    (tmp_path / "t.csv").write_text("cause,effect\n1,2\n2,3\n2,4\n")
    assert streamd("evaluate", tmp_path / "n.json", tmp_path / "t.csv").splitlines() == [
        "F1 0.400, precision 0.500, recall 0.333",
        "1 right, 1 false, 2 missed",
        "false: 3 → 2",
        "missed: 2 → 3",
        "missed: 2 → 4",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("simulate agdes", "Say where the events go"),
        ("simulate agdes --out x --rate 5", "need --topic"),
        ("simulate agdes --out x --edges 99", "99 edges do not fit 8 streams"),
        ("simulate agdes --out x --states many", "is not a size"),
        ("simulate service --out x --topic t", "--out conflicts with --topic"),
        ("simulate service --out file/x", "cannot write to file/x"),
        ("evaluate missing.json file", "cannot read missing.json"),
        ("evaluate file file", "is not a network"),
    ],
)
def test_mistakes_exit_with_2(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("{}")
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert message in capsys.readouterr().err


def test_pacing_keeps_to_the_rate_and_loses_nothing():
    events, began = simulate.service(ticks=40).events, time.monotonic()
    batches = list(paced(events, 1000))
    assert time.monotonic() - began >= 0.3
    assert np.array_equal(np.concatenate([batch.value for batch in batches]), events.value)


def test_a_live_feed_never_runs_ahead_of_the_clock():
    for batch in islice(live(simulate.Service(start=time.time(), tick_seconds=0.05)), 4):
        assert batch.time.max() <= time.time()


def records(broker, topic):
    settings = KafkaSettings().aimed_at(broker.address, topic)
    try:
        return [json.loads(value) for value in sample_topic(settings, settings.topics[0]).values]
    except UserError:
        return []


def test_events_reach_kafka(streamd, broker):
    topic = broker.create_topic()
    kafka = ["--brokers", broker.address, "--topic", topic, "--rate", 2000]
    assert "Sent 600 events" in streamd("simulate", "linear", "--ticks", 50, *kafka)
    expected = simulate.sampled(ticks=50).events.value.tolist()
    assert [record["value"] for record in records(broker, topic)] == expected


def test_the_service_feeds_kafka_until_it_is_stopped(broker):
    topic, began = broker.create_topic(), time.time()
    kafka = ["--brokers", broker.address, "--topic", topic, "--rate", "500"]
    feed = subprocess.Popen([sys.executable, "-m", "streamd", "simulate", "service", *kafka])
    try:
        while len(sent := records(broker, topic)) < 200:
            assert feed.poll() is None and time.time() < began + 90
            time.sleep(0.5)
    finally:
        feed.terminate()
        feed.wait()
    assert all(began - 1 < record["time"] <= time.time() for record in sent)
