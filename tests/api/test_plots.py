import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import streamd
from streamd import UserError
from streamd.export.plots import plot_influence

X = np.random.default_rng(0).normal(size=(2, 800))


def texts(path):
    """Each text in an SVG file, with its distance from the left."""
    found = ElementTree.parse(path).iterfind(".//{*}text")
    return {text.text: float(text.get("x", 0)) for text in found}


def test_names_stay_text_and_causes_are_on_the_left(tmp_path):
    cause, effect = r"z $\frac{$ 温度", "<b>a</b>\x01&"
    result = streamd.analyze({cause: X[0], effect: np.roll(X[0], 1) + X[1]})
    result.plot(path := tmp_path / "network.svg")
    assert texts(path)[cause] < texts(path)["<b>a</b> &"]


def test_a_network_without_edges(tmp_path):
    streamd.analyze(X.T).plot(path := tmp_path / "network.svg")
    assert any("Edges: 0" in text for text in texts(path))


def test_a_single_spike_survives_in_a_long_trace(tmp_path):
    bits = np.zeros(300_000)
    bits[123_457] = 8
    plot_influence(np.arange(len(bits)), bits, "$a$ → b", path := tmp_path / "influence.svg")
    assert {"$a$ → b", "8", "highest of 100 steps"} <= set(texts(path))


def test_mistakes_are_named(tmp_path, monkeypatch):
    for time, name, message in [
        ([], "a.png", "one value of bits for each time"),
        ([1], "a.doc", "supported formats"),
        ([1], "no/a.png", "No such file"),
    ]:
        with pytest.raises(UserError, match=message):
            plot_influence(time, [0.5], "", tmp_path / name)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(UserError, match=r"streamd\[plot\]"):
        plot_influence([1], [0.5], "", tmp_path / "a.png")
