"""Many networks on replicas of one consumer group, against real Kafka."""

import json
from contextlib import ExitStack
from functools import partial

import pytest

from streamd import simulate
from streamd.ingest.formats.native import encode_native
from tests.servers.daemon import Streamd, committed, edges_of, send
from tests.servers.s3 import s3_bucket

SITES = [f"site-{number:02}" for number in range(12)]
TICKS, STREAMS, PARTITIONS = 600, 4, 6


def feed(broker, topic, sites, part):
    """Send one third of each site's events."""
    records = []
    for number, site in enumerate(sites):
        events = simulate.sampled(number, streams=STREAMS, ticks=TICKS, strength=0.9).events
        third = len(events) // 3
        values = encode_native(events.take(slice(part * third, (part + 1) * third)))
        records += [(value, number % PARTITIONS, site.encode()) for value in values]
    send(broker, topic, records)


def served(replica):
    return {sample.labels.get("network", "") for sample in replica.samples("streamd_events_total")}


def share_out(replicas):
    """Wait until each site is served once, and each replica serves some."""

    def settled():
        shares = [served(replica) for replica in replicas]
        return all(shares) and sorted(name for share in shares for name in share) == SITES

    replicas[0].wait(settled, "an even share")


def find(replicas, accepted, name=""):
    """The replica that has this network, wherever rebalances take it, and the network."""

    def look():
        return next(((r, found) for r in replicas if (found := r.network_of(accepted, name))), None)

    return replicas[0].wait(look, f"the network {name!r}")


def members(broker, group):
    with broker.admin() as admin:
        return len(admin.describe_groups([group])[group]["members"])


def starter(stack, broker, topic, folder, client="auto", environment=None, **settings):
    settings = {"state_dir": str(folder / "shared"), "checkpoint": "500ms", **settings}
    kafka = {"client": client, "session_timeout": "4s"}
    return lambda name: stack.enter_context(
        Streamd(folder / name, broker.address, topic, environment, kafka=kafka, **settings)
    )


@pytest.mark.parametrize("client", ["kafka-python", "confluent-kafka"])
def test_replicas_that_die_stall_and_join_end_as_one_process_does(broker, tmp_path, client):
    topic = broker.create_topic(partitions=PARTITIONS)
    with ExitStack() as stack:
        scale = {"by_key": True, "replicas": True}
        start = starter(stack, broker, topic, tmp_path, client, scale=scale)
        killed, paused, steady = start("killed"), start("paused"), start("steady")
        feed(broker, topic, SITES, 0)
        share_out([killed, paused, steady])
        feed(broker, topic, SITES, 1)
        killed.kill()
        share_out([paused, steady])
        with paused.paused():
            feed(broker, topic, SITES, 2)
            share_out([steady])
        assert not served(paused) & served(steady)
        share_out(replicas := [paused, steady, start("added")])
        found = {site: find(replicas, TICKS * STREAMS, site)[1] for site in SITES}
    kafka = {"client": client, "group": f"{topic}-alone"}
    with Streamd(tmp_path, broker.address, topic, scale={"by_key": True}, kafka=kafka) as alone:
        assert found == {site: alone.network(TICKS * STREAMS, site) for site in SITES}
    assert all(edges_of(network) for network in found.values())


def test_a_standby_takes_a_network_over_through_s3(broker, tmp_path):
    topic = broker.create_topic(partitions=2)
    with ExitStack() as stack:
        environment = stack.enter_context(s3_bucket(tmp_path / "s3", "checkpoints"))
        settings = {"state_dir": "s3://checkpoints/streamd", "scale": {"replicas": True}}
        start = starter(stack, broker, topic, tmp_path, environment=environment, **settings)
        pair = [start("first"), start("second")]
        feed(broker, topic, SITES[:1], 0)
        pair[0].wait(lambda: members(broker, topic) == 2, "both joining")
        leader, _ = find(pair, TICKS * STREAMS // 3)
        [standby] = [replica for replica in pair if replica is not leader]
        leader.wait(lambda: committed(broker, topic).get(0) == TICKS * STREAMS // 3, "a checkpoint")
        leader.kill()
        for part in (1, 2):
            feed(broker, topic, SITES[:1], part)
        assert edges_of(standby.network(TICKS * STREAMS))
        assert "Resuming from the checkpoint in checkpoints/streamd" in standby.log()


def test_a_key_on_two_partitions_is_reported(broker, tmp_path):
    topic = broker.create_topic(partitions=2)
    record = json.dumps({"time": 10, "stream": "a", "value": 1}).encode()
    with ExitStack() as stack:
        start = starter(stack, broker, topic, tmp_path, scale={"by_key": True, "replicas": True})
        first, second = start("first"), start("second")
        send(broker, topic, [(record, 0, b"twice"), (record, 1, b"twice")])
        first.wait(lambda: served(first) == served(second) == {"twice"}, "a partition each")
        for replica in (first, second):
            replica.wait(
                partial(replica.metric, "streamd_incidents_total", kind="key_on_two_partitions")
            )
            assert "'twice' is on several partitions" in replica.log()
