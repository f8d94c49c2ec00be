"""The demo, end to end: streamd, real Prometheus with the shipped rules, real Alertmanager."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from streamd.simulate import APPEARS, VANISHES
from streamd.snapshot import Board
from tests.export.boards import serve
from tests.servers import free_port, wait_for
from tests.servers.prometheus import DEPLOY, alertmanager, prometheus, webhook

TICKS_A_SECOND = 50
# Enough for a cold compilation, and for a later change if that makes the demo miss the first.
PATIENCE = 240


@contextmanager
def demo(folder, **variables):
    address = f"127.0.0.1:{free_port()}"
    command = ["-m", "streamd", "demo", "--listen", address, "--speed", str(TICKS_A_SECOND)]
    with (
        (folder / "demo.log").open("w") as log,
        subprocess.Popen(
            [sys.executable, *command], stdout=log, stderr=log, env={**os.environ, **variables}
        ) as process,
    ):
        try:
            yield f"http://{address}"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    with (
        webhook() as routed,
        webhook() as direct,
        alertmanager(folder, routed.url) as manager,
        demo(folder, STREAMD_NOTIFY__WEBHOOK=direct.url) as url,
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


def test_every_dashboard_query_returns_data(stack, tmp_path):
    answers = {}
    # The demo saves nothing, so one panel needs a server that has a checkpoint.
    with serve(Board({}, checkpointed_at=0.0)) as saving, prometheus(tmp_path, saving.url) as other:
        for title, name, query in dashboard_queries():
            server = other if title == "Checkpoint age" else stack.prometheus
            answers[name] = wait_for(partial(server.query, query), 60, title)
    nodes, edges = ([labels for labels, _ in answers[name]] for name in ("nodes", "edges"))
    assert all(edge.keys() == {"id", "source", "target", "mainstat"} for edge in edges)
    assert len({edge["id"] for edge in edges}) == len(edges)
    assert {"db.cpu_percent", "workers.state"} <= {node["id"] for node in nodes}
