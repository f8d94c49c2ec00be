"""The API, through a real server."""

import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from streamd.diagnose.report import AlertKind, Influence
from streamd.export import analyses, views
from streamd.export.api import MAX_WAITING_ANALYSES
from streamd.network.findings import Reason, Verdict
from streamd.snapshot import Board
from tests.export.boards import HOSTILE, START, TICKS, alert, hostile_snapshot, serve, snapshot_of
from tests.servers import require, wait_for


@pytest.fixture(scope="module")
def snapshot():
    return snapshot_of(alerts=[alert()])


@pytest.fixture(scope="module")
def server(snapshot):
    with serve(snapshot) as served:
        yield served


@pytest.fixture
def served(server, snapshot):
    server.board = Board({"": snapshot})
    server.forgotten.clear()
    return server


def get(served, path, status=200, **query):
    answer = served.client.get(f"/api/v1/{path}", params=query)
    assert answer.status_code == status, answer.text
    return answer.json()


def test_the_network_is_the_document_that_analyze_prints(served, snapshot):
    document = get(served, "network")
    assert document == snapshot.document()
    assert list(nx.node_link_graph(document, edges="edges").edges) == [
        ("api", "web"),
        ("db", "api"),
    ]


def test_probes_give_their_reasons(served):
    assert [served.client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    served.board = Board({}, faults=("The refresher died.",), obstacles=("No broker.",))
    answers = [served.client.get(path) for path in ("/healthz", "/readyz")]
    assert [(a.status_code, a.text) for a in answers] == [
        (503, "The refresher died.\n"),
        (503, "No broker.\n"),
    ]
    get(served, "network", 503)


def test_one_of_several_networks_must_be_named(served, snapshot):
    served.board = Board({"east": snapshot, "west": snapshot_of([("a", "b")])})
    assert [(n["name"], n["edges"]) for n in get(served, "networks")["networks"]] == [
        ("east", 2),
        ("west", 1),
    ]
    assert get(served, "network", network="west")["edges"][0]["source"] == "a"
    assert "several networks" in get(served, "status", 400)["detail"]
    assert "'north'" in get(served, "alerts", 404, network="north")["detail"]


def test_status_alerts_and_forecasts(served):
    served.board = replace(served.board, blind=(alert("stale", "", AlertKind.BLIND),))
    status = get(served, "status")
    assert status["rejected"] == {"late": {"count": 3, "example": "db came 90 s late"}}
    assert {s["name"]: s["events"] for s in status["streams"]}["api"] == TICKS
    assert [one["kind"] for one in get(served, "alerts")["alerts"]] == ["blind", "edge_appeared"]
    assert get(served, "forecasts")["forecasts"][0]["probabilities"] == {"low": 0.75, "high": 0.25}


def test_only_a_named_pair_comes_with_its_timeline(served, snapshot):
    assert [one["bits"] for one in get(served, "influence")["influence"]] == [[], []]
    [one] = get(served, "influence", source="db", target="api")["influence"]
    assert one["bits"] == pytest.approx(snapshot.report.influence["db", "api"].bits, rel=1e-3)
    assert one["time"][:2] == [START, START + 10]


def test_a_thinned_timeline_keeps_its_spikes():
    bits = np.zeros(10_007)
    bits[[0, 5003, 10_006]] = 1, 2, 3
    thin = views.influence(("a", "b"), Influence(0, 0, 0, np.arange(10_007.0), bits), 100)
    assert len(thin["time"]) == 100 and np.all(np.diff(thin["time"]) > 0)
    assert thin["time"][np.nonzero(thin["bits"])].tolist() == [0, 5003, 10_006]


def test_every_reason_has_a_sentence(served, snapshot):
    sentence = get(served, "why", source="db", target="web")["sentence"]
    assert sentence == "What db says about web is explained by api."
    networks = [replace(snapshot.network, explain=lambda *_, r=r: Verdict(r)) for r in Reason]
    assert len({analyses.why(one, "a", "b")["sentence"] for one in networks}) == len(Reason)


def test_gamma_and_models_find_the_copy(served, monkeypatch):
    gammas = {(p["source"], p["target"]): p["gamma"] for p in get(served, "gamma")["pairs"]}
    assert len(gammas) == 6 and gammas["db", "api"] > 0.8 > 0.1 > gammas["api", "db"]
    assert get(served, "model", source="db", target="api")["lag_seconds"] == 20
    assert get(served, "model", source="db", target="web", lag=2)["gamma"] > 0.8
    assert get(served, "model", target="db")["source"] is None
    monkeypatch.setattr(analyses, "MOST_GAMMA_STREAMS", 2)
    assert "name a source" in get(served, "gamma", 400)["detail"]
    assert len(get(served, "gamma", source="db")["pairs"]) == 2


def test_every_name_in_a_document_can_be_asked_about(served):
    require("dot")
    served.board = Board({"": hostile_snapshot()})
    edges = get(served, "network")["edges"]
    assert len(edges) == len(HOSTILE) - 1
    for edge in edges:
        pair = {"source": edge["source"], "target": edge["target"]}
        assert get(served, "influence", **pair)["influence"][0]["source"] == edge["source"]
        dot = served.client.get("/api/v1/model", params={**pair, "format": "dot"}).content
        svg = subprocess.run([shutil.which("dot"), "-Tsvg"], input=dot, capture_output=True)
        assert b"<svg" in svg.stdout and b"<img" not in svg.stdout


@pytest.mark.parametrize(
    ("path", "query", "status", "words"),
    [
        ("why", {"source": "db"}, 422, "target"),
        ("why", {"source": "db", "target": "nope"}, 404, "'nope'"),
        ("model", {"source": "db", "target": "web", "lag": 0}, 400, "lag"),
        ("model", {"target": "db", "format": "png"}, 422, "format"),
        ("influence", {"points": 0}, 422, "points"),
        ("suspects", {"since": "yesterday"}, 400, "not a time"),
        ("suspects", {"since": "nan"}, 400, "not a time"),
        ("incidents", {"since": 5, "until": 5}, 400, "before"),
    ],
)
def test_a_bad_question_gets_its_cause(served, path, query, status, words):
    assert words in get(served, path, status, **query)["detail"]


def test_forget_passes_on_what_was_asked(served):
    for body in [{"stream": "db"}, {"since": "2026-01-01T00:00:00Z", "until": START + 60}]:
        assert served.client.post("/api/v1/forget", json=body).status_code == 202
    assert served.forgotten == [("", "db", None, None), ("", None, START, START + 60)]


@pytest.mark.parametrize(
    "body",
    [
        b"{}",
        b'{"steam": "db", "since": 0}',
        b'{"stream": "nope"}',
        b'{"stream": "\\ud800"}',
        b'{"stream": "db", "network": "east"}',
        b'{"since": 2, "until": 1}',
        b'{"since": NaN}',
        b'{"since": true}',
        b"[",
        b'{"stream": "db"}' + b" " * 2**17,
    ],
    ids=lambda body: body[:40].decode(),
)
def test_a_doubtful_request_forgets_nothing(served, body):
    headers = {"content-type": "application/json"}
    assert served.client.post("/api/v1/forget", content=body, headers=headers).is_client_error
    assert served.forgotten == []


def test_openapi_describes_every_route(served):
    paths = get(served, "openapi.json")["paths"]
    assert [path for path, methods in paths.items() if "post" in methods] == ["/api/v1/forget"]
    names = "network status alerts forecasts influence why gamma model suspects incidents"
    for name in names.split():
        assert "network" in [one["name"] for one in paths[f"/api/v1/{name}"]["get"]["parameters"]]
    assert served.client.get("/docs").status_code == 404


def test_slow_requests_block_neither_scrapes_nor_probes_nor_the_stop(snapshot):
    release = threading.Event()

    def explain(source, target):
        release.wait(60)
        return Verdict(Reason.UNRELATED)

    stuck = replace(snapshot, network=replace(snapshot.network, explain=explain))
    with ThreadPoolExecutor(50) as pool:
        try:
            with serve(stuck) as served:
                url = "/api/v1/why?source=db&target=web"
                asked = [pool.submit(served.client.get, url) for _ in range(50)]
                refused = 50 - 1 - MAX_WAITING_ANALYSES
                wait_for(lambda: sum(one.done() for one in asked) == refused, 20)
                assert {one.result().status_code for one in asked if one.done()} == {503}
                for path in ("/healthz", "/readyz", "/metrics", "/", "/api/v1/network"):
                    assert served.client.get(path, timeout=5).status_code == 200
                stopping = time.monotonic()
            assert time.monotonic() - stopping < 5
        finally:
            release.set()
