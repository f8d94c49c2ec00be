"""End to end: streamd, real Prometheus with the shipped rules and queries, real Alertmanager."""

import json
import os
import subprocess
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest
import yaml

from streamd.simulate import APPEARS, VANISHES
from tests.servers import free_port, wait_for
from tests.servers.daemon import COMMAND, Streamd
from tests.servers.prometheus import DEPLOY, alertmanager, prometheus, webhook

TICKS_A_SECOND = 50
# Enough for a cold compilation, and for a later change if that makes the demo miss the first.
PATIENCE = 240


@contextmanager
def running(folder, *arguments, **variables):
    with (
        (folder / f"{arguments[0]}.log").open("w") as log,
        subprocess.Popen(
            [*COMMAND, *arguments], stdout=log, stderr=log, env={**os.environ, **variables}
        ) as process,
    ):
        try:
            yield
        finally:
            process.kill()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    address = f"127.0.0.1:{free_port()}"
    url, demo = f"http://{address}", ["demo", "--listen", address, "--speed", str(TICKS_A_SECOND)]
    with (
        webhook() as routed,
        webhook() as direct,
        alertmanager(folder, routed.url) as manager,
        running(folder, *demo, STREAMD_NOTIFY__WEBHOOK=direct.url),
        prometheus(folder, url, manager.url) as server,
    ):
        yield SimpleNamespace(url=url, routed=routed, direct=direct, prometheus=server)


def arrival(hook, status, name, pair):
    def matching():
        wanted = {"alertname": name, "source": pair[0], "target": pair[1]}
        return [one for one in hook.alerts(status) if wanted.items() <= one["labels"].items()]

    return wait_for(matching, PATIENCE, f"{name} {status}")[0]


@pytest.mark.timeout(2 * PATIENCE)
def test_the_change_reaches_a_webhook_firing_and_then_resolved(stack):
    for name, pair in [("StreamdEdgeAppeared", APPEARS), ("StreamdEdgeVanished", VANISHES)]:
        fired = arrival(stack.routed, "firing", name, pair)
        assert all(stream in fired["annotations"]["summary"] for stream in pair)
        assert fired["annotations"]["page"] == f"{stack.url}/#source={pair[0]}&target={pair[1]}"
        assert arrival(stack.routed, "resolved", name, pair)["fingerprint"] == fired["fingerprint"]

        pushed = arrival(stack.direct, "firing", name, pair)
        assert pushed["url"] == fired["annotations"]["page"]
        assert arrival(stack.direct, "resolved", name, pair)["id"] == pushed["id"]


def dashboard_queries():
    variables = {"$job": "streamd", "$network": ".*", "$__rate_interval": "10s", "$__range": "1h"}
    for panel in json.loads((DEPLOY / "grafana" / "streamd.json").read_text())["panels"]:
        for target in panel.get("targets", []):
            query = target["expr"]
            for name, value in variables.items():
                query = query.replace(name, value)
            yield panel["title"], target["refId"], query


def test_every_dashboard_query_returns_data(broker, tmp_path):
    """This is the Compose stack's feed, only faster, and a daemon on Kafka as there."""
    topic = broker.create_topic()
    services = yaml.safe_load((DEPLOY / "compose" / "compose.yaml").read_text())["services"]
    here = {"kafka:19092": broker.address, "telemetry": topic}
    feed = [here.get(word, word) for word in services["feed"]["command"]]
    settings = {"tick": 0.01, "checkpoint": 1, "network": {"refresh": 2}}
    with (
        running(tmp_path, *feed, "--rate", "1000"),
        Streamd(tmp_path, broker.address, topic, **settings) as daemon,
        prometheus(tmp_path, daemon.url) as server,
    ):
        answers = {
            name: wait_for(partial(server.query, query), PATIENCE, title)
            for title, name, query in dashboard_queries()
        }
    nodes, edges = ([labels for labels, _ in answers[name]] for name in ("nodes", "edges"))
    assert all(edge.keys() == {"id", "source", "target", "mainstat"} for edge in edges)
    assert len({edge["id"] for edge in edges}) == len(edges)
    assert all(node == {"id": node["id"], "title": node["id"]} for node in nodes)
