"""The main job, through the installed commands and real Kafka."""

import csv
import io
import json

import networkx as nx
import numpy as np
import pytest

from streamd import simulate
from tests.servers import wait_for
from tests.servers.daemon import Streamd, edges_of, streamd
from tests.servers.prometheus import prometheus


def test_live_metrics_agree_with_model_and_influence(broker, tmp_path):
    rng, ticks = np.random.default_rng(1), 4000
    coin = rng.integers(2, size=ticks)
    copy = np.roll(coin, 3) ^ (rng.random(ticks) < 0.2)
    words = np.array(["ok", "slow"])
    file = tmp_path / "events.csv"
    rows = zip(range(0, 10 * ticks, 10), words[coin], words[copy], strict=True)
    file.write_text("time,coin,copy\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    topic = broker.create_topic(partitions=2)
    streamd("produce", file, "--brokers", broker.address, "--topic", topic)
    pair = ["--source", "coin", "--target", "copy"]
    model = json.loads(streamd("model", file, *pair, "--json").stdout)
    table = csv.DictReader(io.StringIO(streamd("influence", file, *pair).stdout))
    bits = [float(row["bits"]) for row in table]

    with Streamd(tmp_path, broker.address, topic) as daemon:
        graph = nx.node_link_graph(daemon.network(2 * ticks), edges="edges")
        assert list(graph.edges(data="lag_seconds")) == [("coin", "copy", 30)]
        edge = {"source": "coin", "target": "copy"}
        assert daemon.metric("streamd_edge_gamma", **edge) == pytest.approx(model["gamma"])
        assert model["gamma"] == pytest.approx(0.278, abs=0.03)
        assert daemon.metric("streamd_influence_bits", **edge) == pytest.approx(bits[-1], rel=1e-4)
        total = daemon.metric("streamd_influence_bits_total", **edge)
        assert total == pytest.approx(sum(bits), rel=0.01)
        assert daemon.get("/readyz")[0] == daemon.get("/healthz")[0] == 200


def test_prometheus_scrapes_the_edges_that_analyze_finds_in_an_alarm_log(broker, tmp_path):
    simulation = simulate.alarms(3, streams=8, entities=12)
    file, topology = simulation.write(tmp_path), tmp_path / "topology.csv"
    topic = broker.create_topic()
    with Streamd(tmp_path, broker.address, topic, tick="1s", topology=str(topology)) as daemon:
        streamd("produce", file, "--brokers", broker.address, "--topic", topic)
        expected = json.loads(streamd("analyze", file, "--config", daemon.config, "--json").stdout)
        assert daemon.network(len(simulation.events)) == expected
        assert simulate.score(edges_of(expected), simulation.truth).f1 > 0.9
        with prometheus(tmp_path, daemon.url) as server:
            for name in ("streamd_edge_gamma", "streamd_influence_bits_total"):
                series = wait_for(lambda name=name: server.query(f"{name} > 0"))
                assert {(s["source"], s["target"]) for s, _ in series} == set(edges_of(expected))
