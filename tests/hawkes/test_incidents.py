import json
from dataclasses import replace

import numpy as np
import pytest

from streamd.diagnose.incidents import MAX_MEMBERS, find_incidents
from streamd.events import Events
from streamd.hawkes.attribution import attribute, roots
from streamd.hawkes.fitting import fit
from streamd.hawkes.log import AlarmLog
from streamd.hawkes.simulation import Simulation, Trigger
from streamd.network.infer import infer_network
from streamd.network.result import Network
from streamd.symbols.build import evidence_of
from tests.hawkes.logs import evidence, fleet

TRIGGERS = [Trigger(2, 1, 1.5, 3.0, across=0.5), Trigger(1, 0, 0.8, 30.0), Trigger(0, 0, 0.2, 5.0)]


@pytest.fixture(scope="module")
def drawn() -> Simulation:
    return fleet(TRIGGERS, ring=True, alarms=300)


@pytest.fixture(scope="module")
def network(drawn: Simulation) -> Network:
    return infer_network(evidence(drawn.log))


def test_stated_probabilities_match_how_often_the_parent_is_right() -> None:
    drawn = fleet(TRIGGERS, devices=1, alarms=3000)
    found = attribute(fit(drawn.log), drawn.log)
    for low, high in ((0.2, 0.5), (0.5, 0.8), (0.8, 1.0)):
        band = (low < found.probability) & (found.probability <= high)
        right = np.mean(found.parent[band] == drawn.parent[band])
        assert right == pytest.approx(found.probability[band].mean(), abs=0.04)


@pytest.mark.parametrize("step", [0.001, 5.0])
def test_storms_are_traced_to_their_roots_even_through_ties(drawn: Simulation, step: float) -> None:
    log = replace(drawn.log, time=drawn.log.time // step * step)
    storms = np.flatnonzero(np.bincount(roots(drawn.parent)) >= 3)
    true = {(log.time[r], log.names[log.stream[r]], log.entities[log.entity[r]]) for r in storms}

    incidents = find_incidents(infer_network(evidence(log)))

    named = {(i.root.time, i.root.stream, i.root.entity) for i in incidents}
    assert len(named & true) >= 0.9 * max(len(named), len(true))
    assert [i.start for i in incidents] == sorted((i.start for i in incidents), reverse=True)


def test_a_period_picks_whole_incidents_with_the_same_ids(network: Network) -> None:
    everything = find_incidents(network)
    chosen = everything[40]
    moment = chosen.members[-1].time
    assert chosen in find_incidents(network, moment, moment)
    later = find_incidents(network, since=2e5)
    assert later == [i for i in everything if i.members[-1].time >= 2e5]
    assert len({i.id for i in everything}) == len(everything)


def test_a_growing_storm_keeps_its_id_and_a_bounded_document(network: Network) -> None:
    def incident(size: int):
        time = 1000 + 0.01 * np.arange(size)
        log = AlarmLog.of(time, ["c"] + ["b"] * (size - 1), ["3"] * size, end=time + 600)
        seen = evidence(log)
        seen = replace(seen, occurrences=replace(seen.occurrences, end=log.end))
        (found,) = find_incidents(replace(network, evidence=seen))
        return found

    young, grown = incident(3), incident(200)
    document = json.loads(json.dumps(grown.document(), allow_nan=False))

    assert young.id == document["id"]
    assert (document["size"], document["streams"]) == (200, {"b": 199, "c": 1})
    assert (document["start"], document["end"]) == pytest.approx((1000, 1601.99))
    assert (document["root"]["stream"], document["root"]["entity"]) == ("c", "3")
    assert [member["parent"] for member in document["members"]] == [None] + [0] * (MAX_MEMBERS - 1)


def test_a_network_without_alarms_has_no_incidents() -> None:
    gauge = Events.from_columns({"load": np.random.default_rng(0).normal(size=100)})
    assert find_incidents(infer_network(evidence_of(gauge, 1.0))) == []
