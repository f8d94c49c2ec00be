import math

import numpy as np
import pytest
from scipy import stats

from streamd.events import Events
from streamd.network.findings import Link, Reason
from streamd.network.sampled import strongest_lag_ticks
from streamd.network.sampled.chi_squared import surprise
from streamd.symbols.build import evidence_of
from streamd.symbols.evidence import Status
from tests.sampled.families import edges, evidence, find, later, remembered

N = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def words(codes):
    return np.char.add("s", codes.astype(int).astype(str))


def chain(rng):
    a = remembered(rng.normal(size=N), 0.5)
    b = later(a, 2) + rng.normal(size=N)
    return {"a": a, "b": b, "c": later(b, 3) + rng.normal(size=N), "d": rng.normal(size=N)}


def test_a_constant_stream_is_marked_and_the_pair_beside_it_is_found(rng):
    seen = evidence({**chain(rng), "d": np.full(N, 3.0)})
    assert seen.streams["d"].status is Status.CONSTANT
    assert set(edges(seen)) == {("a", "b"), ("b", "c")}
    assert find(seen).explain("d", "a").reason is Reason.CONSTANT


def test_eight_streams_that_share_a_daily_cycle_have_no_edges(rng):
    day = 2 * np.pi * np.arange(N) / 288
    columns = {f"s{k}": (2 + k) * np.sin(day + k / 9) + rng.normal(size=N) for k in range(8)}
    findings = find(evidence(columns))
    assert not findings.links
    assert not findings.couplings


@pytest.mark.parametrize("lag", [1, 2, 32])
@pytest.mark.parametrize("kind", ["gauge", "walk", "status"])
def test_an_exact_copy_is_one_edge_with_its_lag(rng, kind, lag):
    noise = rng.normal(size=N)
    a = {"gauge": noise, "walk": np.cumsum(noise), "status": words(noise * 2)}[kind]
    found = edges(evidence({"a": a, "b": later(a, lag)}))
    assert {pair: link.lag_seconds for pair, link in found.items()} == {("a", "b"): lag}
    assert 1 < found["a", "b"].bits < 10


def test_copies_of_copies_form_a_chain(rng):
    a = remembered(rng.normal(size=N), 0.7)
    assert set(edges(evidence({"a": a, "z": later(a, 1), "m": later(a, 3)}))) == {
        ("a", "z"),
        ("z", "m"),
    }


def test_a_duplicate_is_coupled_and_only_one_of_the_two_gets_the_edge(rng):
    columns = chain(rng)
    seen = evidence({**columns, "twin": columns["a"]})
    assert set(edges(seen)) == {("a", "b"), ("b", "c")}
    assert [pair.streams for pair in find(seen).couplings] == [("a", "twin")]


def test_bits_are_the_conditional_information(rng):
    coin, gauge = rng.integers(2, size=20_000), rng.normal(size=20_000)
    columns = {
        "coin": words(coin),
        "copy": words(later(coin, 5) ^ (rng.random(20_000) < 0.2)),
        "gauge": gauge,
        "sum": remembered(later(gauge, 1) + rng.normal(size=20_000), 0.8),
    }
    found = edges(evidence(columns))
    assert found["coin", "copy"].bits == pytest.approx(0.278072, abs=0.015)
    assert found["gauge", "sum"].bits == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_rare_event_that_always_follows_another_is_a_strong_finite_edge(rng, noise):
    a = np.zeros(N)
    a[rng.choice(N - 10, 15, replace=False)] = 12
    blur = noise * rng.normal(size=(2, N))
    (link,) = edges(evidence({"a": a + blur[0], "b": np.roll(a, 4) + blur[1]})).values()
    assert (link.source, link.lag_seconds) == ("a", 4)
    assert 0.02 < link.bits < 10


def test_one_shared_incident_is_no_edge():
    a = np.zeros(N)
    a[1000:1200] = 1
    assert not edges(evidence({"a": a, "b": np.roll(a, 3)}))


@pytest.mark.parametrize(("symbols", "lag"), [(2, 1), (2, 17), (5, 9)])
def test_a_link_that_shows_only_with_the_targets_last_symbol(rng, symbols, lag):
    a = rng.integers(symbols, size=N)
    steps = np.where(rng.random(N) < 0.5, later(a, lag), rng.integers(symbols, size=N))
    found = edges(evidence({"a": words(a), "b": words(np.cumsum(steps) % symbols)}))
    assert {pair: link.lag_seconds for pair, link in found.items()} == {("a", "b"): lag}


def test_streams_of_38_symbols(rng):
    a = rng.integers(38, size=N)
    b = np.where(rng.random(N) < 0.5, rng.permutation(38)[later(a, 6)], rng.integers(38, size=N))
    assert set(edges(evidence({"a": words(a), "b": words(b)}))) == {("a", "b")}


def test_a_child_does_not_stand_in_for_the_targets_own_distant_past(rng):
    a = rng.normal(size=N)
    for t in range(20, N):
        a[t] += 0.7 * a[t - 20]
    assert set(edges(evidence({"a": a, "b": later(a, 2) + rng.normal(size=N)}))) == {("a", "b")}


def test_a_long_window_does_not_turn_trivia_into_edges(rng):
    a, noise, more = rng.normal(size=(3, 100_000))
    seen = evidence({"a": a, "b": 0.03 * later(a, 1) + noise, "c": 0.1 * later(a, 9) + more})
    assert set(edges(seen)) == {("a", "c")}
    assert find(seen).explain("a", "b").reason is Reason.TOO_SMALL


def test_entities_with_their_own_level_and_scale_are_pooled(rng):
    rows = []
    for host in range(30):
        a, b, c = rng.normal(size=(3, 120))
        size = 10 ** rng.uniform(0, 4)
        for name, values in (("a", a), ("b", 0.2 * later(a, 2) + b), ("c", c)):
            rows += [(t, name, size * (9 + v), f"host{host}") for t, v in enumerate(values)]
    assert set(edges(evidence_of(Events.from_rows(rows), 1.0))) == {("a", "b")}


def test_a_job_that_each_entity_runs_at_its_own_time_is_no_edge(rng):
    rows = []
    for host, splay in enumerate(rng.integers(60, size=6)):
        for delay, name in enumerate("abcd"):
            values = rng.normal(size=900) + 5 * ((np.arange(900) - splay - delay) % 60 < 2)
            rows += [(t, name, v, f"host{host}") for t, v in enumerate(values)]
    assert not edges(evidence_of(Events.from_rows(rows), 1.0))


@pytest.mark.parametrize("between", ["missing", "repeated"])
def test_the_effect_of_a_slowly_sampled_stream_is_not_taken_for_its_cause(rng, between):
    a = remembered(rng.normal(size=N), 0.9)
    b = later(a, 1) + rng.normal(size=N)
    read = a[::5].repeat(5) if between == "repeated" else np.where(np.arange(N) % 5, np.nan, a)
    assert set(edges(evidence({"a": read, "b": b}))) == {("a", "b")}


def test_a_gauge_that_trips_a_status_which_seldom_changes(rng):
    load, draws, down = remembered(rng.normal(size=N), 0.5), rng.random(N), np.zeros(N)
    for t in range(4, N):
        down[t] = draws[t] > 0.05 if down[t - 1] else draws[t] < 0.005 * np.exp(1.5 * load[t - 4])
    assert set(edges(evidence({"load": load, "state": words(down)}))) == {("load", "state")}


def test_forbidden_and_required_pairs(rng):
    seen = evidence({**chain(rng), "flat": np.ones(N)})
    required = frozenset({("d", "a"), ("flat", "a")})
    findings = find(seen, forbidden=frozenset({("a", "b")}), required=required)
    links = {(link.source, link.target): link for link in findings.links}
    assert set(links) == {("b", "c"), *required}
    assert links["d", "a"].p_value > 0.01
    assert findings.explain("a", "b").reason is Reason.FORBIDDEN


def test_explanations(rng):
    rising = {name: np.arange(N) / 100 + rng.normal(size=N) for name in "uv"}
    few = np.where(np.arange(N) < 30, rng.normal(size=N), np.nan)
    explain = find(evidence({**chain(rng), **rising, "few": few})).explain
    assert explain("a", "c").reason is Reason.OTHER_STREAMS
    assert explain("a", "c").others == ("b",)
    assert explain("u", "v").reason is Reason.OWN_PAST
    assert explain("d", "a").reason is Reason.UNRELATED
    assert explain("few", "a").reason is Reason.TOO_LITTLE_DATA


def test_couplings_are_given_the_other_streams(rng):
    a, b, c, d = rng.normal(size=(4, N))
    found = find(evidence({"a": a, "b": a + b, "c": a + b + c, "d": d})).couplings
    assert [pair.streams for pair in found] == [("a", "b"), ("b", "c")]
    assert found[1].bits == pytest.approx(0.5, abs=0.05)


def test_the_strongest_lag(rng):
    seen = evidence(chain(rng))
    assert strongest_lag_ticks(seen, "a", "c", 32) == 5
    assert strongest_lag_ticks(seen, "a", "c", 4) == 4
    assert strongest_lag_ticks(seen, "d", "c", 32) == 1


def test_a_gauge_explains_away_one_alarm_link_and_not_another(rng):
    load = remembered(rng.normal(size=N), 0.3)
    hot, slow = ((later(load, lag) > 1.3) & (rng.random(N) < 0.7) for lag in (1, 4))
    page = np.roll(slow, 2) & (rng.random(N) < 0.8)
    queue = 2.0 * later(page, 3) + rng.normal(size=N)
    rows = [(t, name, v) for name, x in (("load", load), ("queue", queue)) for t, v in enumerate(x)]
    for name, raised in (("hot", hot), ("slow", slow), ("page", page)):
        rows += [(t + 0.5, name) for t in np.flatnonzero(raised)]
    known = [Link("hot", "slow", 3.0, 0.1, 1e-40), Link("slow", "page", 2.0, 0.2, 1e-90)]
    links = find(evidence_of(Events.from_rows(rows), 1.0), known).links
    assert known[1] in links
    pairs = {(link.source, link.target) for link in links}
    assert pairs == {("load", "hot"), ("load", "slow"), ("slow", "page"), ("page", "queue")}


def test_without_sampled_streams_known_links_pass_through():
    known = [Link("a", "b", 1.0, 0.1, 1e-9)]
    seen = evidence_of(Events.from_rows([(1.0, "a"), (2.0, "b")]), 1.0)
    assert find(seen, known).links == known


@pytest.mark.parametrize("freedom", [1, 4, 20, 100])
@pytest.mark.parametrize("p_value", [1e-3, 1e-8, 1e-100])
def test_surprise_is_close_to_the_exact_tail_and_errs_on_the_safe_side(freedom, p_value):
    error = surprise(stats.chi2.isf(p_value, freedom), freedom) + math.log(p_value)
    assert -0.35 < error <= 0
