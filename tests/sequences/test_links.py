from dataclasses import replace

import numpy as np
import pytest

from streamd import simulate
from streamd.events import Events, Kind
from streamd.network.findings import Reason, Rules
from streamd.network.infer import infer_network
from streamd.network.sequences import find_sequence_links
from streamd.symbols.build import build_evidence, evidence_of
from streamd.symbols.survey import Reading
from streamd.timeline.window import Window
from tests.sequences.feeds import TRAPS, coin, events_of, follower, poisson, unrelated


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def findings(tracks, **rules):
    return find_sequence_links(evidence_of(events_of(tracks), 1.0), Rules(**rules))


def links(tracks, **rules):
    return {(link.source, link.target): link for link in findings(tracks, **rules).links}


def edges(events):
    return set(infer_network(evidence_of(events, 1.0)).by_pair)


def mean_f1(change=lambda events: events, **design):
    runs = [simulate.agdes(seed, **design) for seed in range(3)]
    return np.mean([simulate.score(edges(change(run.events)), run.truth).f1 for run in runs])


@pytest.mark.parametrize(("carrier", "ticks"), [("both", 500), ("symbols", 3000), ("times", 500)])
def test_agdes_is_recovered_from_symbols_and_from_times(carrier, ticks):
    assert mean_f1(carrier=carrier, ticks=ticks) >= 0.9


def test_positions_may_stand_in_for_times():
    def by_position(events):
        return replace(events, time=np.arange(len(events), dtype=float))

    assert mean_f1(by_position, ticks=2000, load=0.01) >= 0.85


@pytest.mark.parametrize("trap", TRAPS)
@pytest.mark.parametrize("seed", range(3))
def test_unrelated_streams_have_no_edges(trap, seed):
    assert edges(unrelated(trap, seed, streams=4)) == set()


def test_a_noisy_copy_has_its_exact_bits(rng):
    """With positions for times only symbols count: 1 - h(0.2) bits in every second tick."""
    said, position = rng.integers(2, size=8000), 2.0 * np.arange(8000)
    events = events_of(
        {"a": (position, said), "b": (position + 1, said ^ (rng.random(8000) < 0.2))}
    )
    evidence = build_evidence(Window.of(events, 1.0), Reading(kinds={"*": Kind.SEQUENCE}))
    (link,) = find_sequence_links(evidence, Rules()).links
    assert (link.source, link.target, link.lag_seconds) == ("a", "b", 1)
    assert link.bits == pytest.approx(0.278 / 2, abs=0.01)


def test_a_delay_of_several_events_is_found(rng):
    a = coin(rng, 4000)
    found = links({"a": a, "b": follower(rng, a, 4000, delay=4.0)})
    assert list(found) == [("a", "b")]
    assert found["a", "b"].lag_seconds == pytest.approx(4, abs=1)


def test_a_link_that_shows_only_with_the_targets_own_past(rng):
    a = coin(rng, 3000)
    time, copied = follower(rng, a, 3000)
    assert list(links({"a": a, "b": (time, np.cumsum(copied) % 2)})) == [("a", "b")]


def test_each_pair_of_a_chain_and_a_fork_has_its_reason(rng):
    a = coin(rng, 4000)
    b, fork = follower(rng, a, 8000), follower(rng, a, 8000)
    found = findings(
        {"a": a, "b": b, "c": follower(rng, b, 8000), "fork": fork, "x": coin(rng, 4000)}
        | {"few": coin(rng, 12)}
    )
    assert {(k.source, k.target) for k in found.links} == {("a", "b"), ("b", "c"), ("a", "fork")}
    indirect, sibling = found.explain("a", "c"), found.explain("b", "fork")
    assert (indirect.reason, indirect.others) == (Reason.OTHER_STREAMS, ("b",))
    assert (sibling.reason, sibling.others) == (Reason.OTHER_STREAMS, ("a",))
    assert found.explain("b", "a").reason in (Reason.OWN_PAST, Reason.UNRELATED)
    assert found.explain("x", "a").reason is Reason.UNRELATED
    assert found.explain("few", "a").reason is Reason.TOO_LITTLE_DATA


def test_the_rules_are_obeyed(rng):
    a = coin(rng, 2000)
    tracks = {"a": a, "b": follower(rng, a, 2000), "x": coin(rng, 2000), "few": coin(rng, 12)}
    assert list(links(tracks)) == [("a", "b")]
    assert not links(tracks, forbidden=frozenset({("a", "b")}))
    assert findings(tracks, min_bits=0.9).explain("a", "b").reason is Reason.TOO_SMALL
    required = frozenset({("x", "b"), ("few", "a")})
    found = links(tracks, required=required)
    assert set(found) == {("a", "b"), *required}
    assert found["x", "b"].p_value > 0.01


def on_change(rng, devices, changes, linked):
    """Devices, some far busier than others, whose b may change 30 s after their a."""
    tracks = {"a": [], "b": []}
    for device in range(devices):
        count = rng.poisson(changes * rng.gamma(2, 0.5), 2)
        a, b = (poisson(rng, n, 1e6).round() for n in count)
        for name, time in ("a", a), ("b", a + 30 if linked else b):
            tracks[name].append((time, np.arange(len(time)) % 2, np.full(len(time), device)))
    return {k: tuple(map(np.concatenate, zip(*v, strict=True))) for k, v in tracks.items()}


def test_devices_with_a_few_changes_each_are_pooled(rng):
    found = links(on_change(rng, 200, 4, linked=True))
    assert {pair: link.lag_seconds for pair, link in found.items()} == {("a", "b"): 30}
    assert not links(on_change(rng, 200, 4, linked=False))


def test_a_link_is_seen_through_the_beat_of_a_poller(rng):
    changed = rng.random((2, 5000)) < 0.15
    changed[1] |= np.roll(changed[0], 1) & (rng.random(5000) < 0.5)
    a, b = (60.0 * np.flatnonzero(row) + 0.3 * index for index, row in enumerate(changed))
    assert list(links({"a": (a, np.arange(len(a)) % 2), "b": (b, np.arange(len(b)) % 2)})) == [
        ("a", "b")
    ]


def test_links_are_found_among_more_streams_than_the_shortlist_holds(rng):
    tracks = {f"s{index:02}": coin(rng, 500) for index in range(60)}
    tracks["symbols"] = follower(rng, tracks["s07"], 500)
    tracks["times"] = (tracks["s41"][0] + rng.exponential(0.02, 500), rng.integers(2, size=500))
    assert edges(events_of(tracks)) == {("s07", "symbols"), ("s41", "times")}


def test_large_alphabets_and_tied_time_stamps(rng):
    time = poisson(rng, 6000, 9000).round()
    said = rng.zipf(1.3, 6000) % 60
    tracks = {"a": (time, said), "b": (time + 1, said), "tied": (np.full(50, 5.0), said[:50])}
    assert ("a", "b") in links(tracks)


def test_the_same_events_give_the_same_links():
    evidence = evidence_of(simulate.agdes(4, ticks=200).events, 1.0)
    first, second = (find_sequence_links(evidence, Rules()).links for _ in range(2))
    assert first == second != []


def test_no_sequences_no_links():
    evidence = evidence_of(Events.from_columns({"g": np.arange(50.0) % 7}), 1.0)
    assert not find_sequence_links(evidence, Rules()).links


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_odd_feeds_give_finite_links_and_a_reason_for_every_pair(seed):
    """Few distinct times, few events for each entity, constant symbols and tiny streams."""
    rng = np.random.default_rng(seed)
    times, entities = rng.choice([1, 3, 50, 10**6]), rng.choice([1, 2, 500])
    tracks = {
        f"s{index}": tuple(rng.integers([[times], [rng.integers(1, 60)], [entities]], size=(3, n)))
        for index, n in enumerate(rng.choice([1, 35, 300], rng.choice([2, 18])))
    }
    evidence = build_evidence(
        Window.of(events_of(tracks), 1.0), Reading(kinds={"*": Kind.SEQUENCE})
    )
    found = find_sequence_links(evidence, Rules(required=frozenset({("s0", "s1")})))
    assert ("s0", "s1") in {(link.source, link.target) for link in found.links}
    for link in found.links:
        assert 0 <= link.p_value <= 1 and 0 <= link.bits < np.inf and 0 < link.lag_seconds < np.inf
    assert found.explain("s1", "s0").reason is not Reason.EDGE
