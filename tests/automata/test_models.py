"""Labelled models and all-pairs γ, from evidence and from the command line."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from streamd.automata.describe import to_dot
from streamd.automata.gamma import all_gammas
from streamd.automata.labelled import model_of
from streamd.errors import UserError
from streamd.events import Events
from streamd.symbols.build import evidence_of
from tests.automata.processes import COIN, EVEN, copier, run
from tests.servers import require

AWKWARD = ['say "hi"\\', "<b>&amp;</b> \\N\n[red]"]


@pytest.fixture(scope="module")
def columns():
    coin, copy = run(COIN, copier(COIN, 0.6), 20_000, 0)
    return {
        "link": np.array(["down", "up"], dtype=object)[coin],
        "api": np.array(["very [/slow]", "fast"], dtype=object)[np.roll(copy, 2)],
        "load": np.roll(coin, 1) * 100 + np.random.default_rng(1).uniform(0, 100, len(coin)),
        "even": EVEN.sample(len(coin)) * 1.0,
        "flat": np.ones(len(coin)),
    }


@pytest.fixture(scope="module")
def evidence(columns):
    return evidence_of(Events.from_columns(columns, tick_seconds=10), 10)


def model(evidence, *arguments):
    return model_of(evidence, *arguments, find_lag=lambda *_: 30.0)


def test_a_pair_in_its_own_terms(evidence):
    document = model(evidence, "api", "link").document()
    assert document == model(evidence, "api", "link", 3).document()
    assert (document["lag_seconds"], len(document["states"])) == (30, 2)
    after_up = document["states"][document["states"][0]["next"]["up"]]
    assert after_up["emit"] == pytest.approx({"very [/slow]": 0.2, "fast": 0.8}, abs=0.02)
    assert "above 150" in model(evidence, "load", "link", 1).document()["states"][0]["emit"]


def test_a_streams_own_model(evidence):
    assert model(evidence, "even").document()["entropy_rate"] == pytest.approx(2 / 3, abs=0.01)


@pytest.mark.parametrize("names", [("flat",), ("flat", "link"), ("link", "flat")])
def test_constant_streams_give_finite_documents(evidence, names):
    document = json.loads(json.dumps(model(evidence, *names).document(), allow_nan=False))
    assert (document["gamma"], len(document["states"])) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("lnk",), "no stream named 'lnk'.*'link'"),
        (("api", "nothing"), "no stream named 'nothing'"),
        (("api", "api"), "source is the target"),
        (("api", None, 2), "lag needs a source"),
        (("api", "link", 0), "lag must be"),
        (("api", "link", 50_000), "no sample"),
    ],
)
def test_mistakes_are_named(evidence, arguments, message):
    with pytest.raises(UserError, match=message):
        model(evidence, *arguments)


def test_all_pairs_agree_with_single_models(evidence):
    pairs = all_gammas(evidence).document()
    assert len(pairs) == 4 * 3
    for pair in pairs:
        assert pair["gamma"] == model(evidence, pair["target"], pair["source"], 1).machine.gamma
    assert all_gammas(evidence, "link").document() == [p for p in pairs if p["source"] == "link"]
    assert all_gammas(evidence, "link", "load").values[0, 0] > 0.45


def test_alarms():
    onsets = np.random.default_rng(0).uniform(0, 1e7, 300).round()
    rows = [(time + delay, name) for time in onsets for name, delay in (("a", 0), ("b", 1))]
    evidence = evidence_of(Events.from_rows(rows), 1.0)
    forward, backward = all_gammas(evidence).document()
    assert forward["gamma"] > 0.95 and backward["gamma"] == 0
    (state,) = model(evidence, "a").document()["states"]
    assert state["emit"]["raised"] == pytest.approx(300 / 1e7, rel=0.05)


def test_graphviz_shows_names_as_text():
    require("dot")
    dot = to_dot(copier(COIN, 0.6), AWKWARD, AWKWARD, title=AWKWARD[1])
    svg = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    texts = [text.text for text in ElementTree.fromstring(svg.stdout).findall(".//{*}text")]
    assert texts.count(AWKWARD[0]) == 2
    assert texts.count("<b>&amp;</b> \\N\\n[red]") == 3


def test_the_command(columns, tmp_path):
    table = {"time": np.arange(20_000) * 10, **{k: list(columns[k]) for k in ("link", "api")}}
    pl.DataFrame(table).write_csv(tmp_path / "events.csv")

    def streamd(*options):
        program = [sys.executable, "-c", "from streamd.cli import main; main()"]
        command = [*program, "model", tmp_path / "events.csv", "--target", "api", *options]
        return subprocess.run(command, capture_output=True, text=True)

    document = json.loads(streamd("--source", "link", "--json").stdout)
    assert document["lag_seconds"] == 30
    assert document["gamma"] == pytest.approx(0.278, abs=0.02)
    readable = streamd("--source", "link", "--lag", "3").stdout
    assert f"γ = {document['gamma']:.3f}" in readable and "[/slow]: 0." in readable
    assert streamd("--dot").stdout.startswith("digraph {")
    mistake = streamd("--source", "lnk")
    assert mistake.returncode == 2 and "'link'" in mistake.stderr
