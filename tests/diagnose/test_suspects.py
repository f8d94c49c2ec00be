import numpy as np
import pytest

from streamd import simulate
from streamd.diagnose.suspects import rank_suspects
from streamd.errors import UserError
from streamd.events import Events
from streamd.hawkes.simulation import Trigger
from streamd.hawkes.simulation import simulate as simulate_alarms
from streamd.network.infer import infer_network
from streamd.symbols.build import evidence_of

TICKS, FAULT = 1560, 1500
FAULTY = np.arange(TICKS) >= FAULT


def network_of(**columns):
    return infer_network(evidence_of(Events.from_columns(columns), 1))


def noise(seed, rows=1):
    return np.random.default_rng(seed).normal(size=(rows, TICKS))


def test_the_origin_outranks_a_symptom_that_moved_further():
    db, api, page, other = noise(0, 4)
    db += 4 * FAULTY
    for effect, cause in ((api, db), (page, api)):
        for t in range(2, TICKS):
            effect[t] += 0.8 * effect[t - 1] + cause[t - 2]
    suspects = rank_suspects(network_of(db=db, api=api, page=page, other=other), FAULT)
    first = suspects[0]
    assert (first.stream, first.path) == ("db", ("db", "api", "page"))
    assert first.moved == pytest.approx(4, abs=0.5)
    assert max(suspect.moved for suspect in suspects) > 2 * first.moved
    assert first.reason.startswith("db went from")


def test_a_status_a_silence_and_wider_swings_all_count_as_movement():
    calm, swings, silent = noise(1, 3)
    swings *= np.where(FAULTY, 10, 1)
    silent[FAULTY] = np.nan
    network = network_of(
        calm=calm, swings=swings, silent=silent, link=np.where(FAULTY, "down", "up")
    )
    suspects = {suspect.stream: suspect for suspect in rank_suspects(network, FAULT)}
    assert list(suspects) == ["link", "swings", "silent", "calm"]
    assert "was down 100% of the time, not 0%" in suspects["link"].reason
    assert "stopped reporting" in suspects["silent"].reason


def test_a_small_change_of_a_flat_stream_does_not_outrank_a_large_one():
    memory, cpu = noise(2, 2)
    network = network_of(memory=1e9 + memory + 1e6 * FAULTY, cpu=5 + cpu + 90 * FAULTY)
    assert rank_suspects(network, FAULT)[0].stream == "cpu"


def test_a_fault_on_one_entity_of_many_is_found_and_placed():
    values = noise(3, 20)
    values[13] += 5 * FAULTY
    rows = [
        (t, "ab"[n % 2], x, f"host{n // 2}") for n in range(20) for t, x in enumerate(values[n])
    ]
    first = rank_suspects(infer_network(evidence_of(Events.from_rows(rows), 1)), FAULT)[0]
    assert (first.stream, first.entity) == ("b", "host6")


def test_a_host_that_dies_has_stopped_reporting():
    ends = {"alive": TICKS, "dead": FAULT, "long gone": 700}
    rows = [(t, "a", x, host) for host in ends for t, x in enumerate(noise(9)[0, : ends[host]])]
    [suspect] = rank_suspects(infer_network(evidence_of(Events.from_rows(rows), 1)), FAULT)
    assert suspect.reason.startswith("a on dead stopped reporting")


def test_the_alarm_that_sets_off_a_storm_outranks_its_many_effects():
    triggers, rows = [Trigger(0, 1, 3.0, 5.0)], []
    for start, seconds, rate in ((0, 1e6, 2e-4), (1e6, 2e4, 2e-3)):
        log = simulate_alarms([[rate], [1e-5]], triggers, seconds, seed=4).log
        rows += [
            (start + t, ("cause", "effect")[s]) for t, s in zip(log.time, log.stream, strict=True)
        ]
    cause, effect = rank_suspects(infer_network(evidence_of(Events.from_rows(rows), 1)), 1e6)
    assert cause.path == ("cause", "effect")
    assert effect.moved > cause.moved


def test_only_the_chosen_period_counts():
    early, late = noise(5, 2)
    early[1000:1050] += 5
    network = network_of(early=early, late=late + 9 * FAULTY)
    assert rank_suspects(network, 1000, 1050)[0].stream == "early"


@pytest.mark.parametrize(("since", "until"), [(-5, None), (10**6, None), (900, 800)])
def test_a_period_outside_the_data_is_an_error(since, until):
    with pytest.raises(UserError, match="period"):
        rank_suspects(network_of(a=noise(6)[0]), since, until)


def test_a_fault_in_the_simulated_service_is_traced_to_its_stream():
    fault = simulate.Fault("db.latency_ms", tick=2900, ticks=100, size=4)
    service = simulate.service(7, ticks=3000, changes=(), faults=[fault])
    network = infer_network(evidence_of(service.events, service.tick_seconds))
    since = service.events.time[0] + fault.tick * service.tick_seconds
    assert rank_suspects(network, since)[0].stream == fault.stream
