"""Hard feeds, against real Kafka."""

import json
import time

import pytest
from kafka import KafkaProducer, TopicPartition

from tests.servers import free_port
from tests.servers.daemon import Streamd, committed, send

START = 1_767_225_600


def samples(ticks, partition=0, stream="load"):
    return [({"time": START + 10 * t, "stream": stream, "value": t % 7}, partition) for t in ticks]


def test_bad_records_are_counted_and_time_passes_a_partition_never_written(broker, tmp_path):
    topic = broker.create_topic(partitions=2)
    tomorrow = {"time": time.time() + 86_400, "stream": "load", "value": 1}
    in_milliseconds = {"time": time.time() * 1000, "stream": "load", "value": 1}
    bad = [(None, 0, b"tombstone"), (tomorrow, 0), (in_milliseconds, 0)]
    send(broker, topic, [*samples(range(50)), *bad, *samples(range(50, 100)), (b"\xff{", 0)])
    with Streamd(tmp_path, broker.address, topic) as daemon:
        rejected = daemon.network(100)["graph"]["events"]["rejected"]
        assert sorted(rejected.values()) == [1, 1, 1, 1]
        assert {"future", "wrong_time_unit"} < rejected.keys()
        daemon.wait(lambda: daemon.metric("streamd_pending_events") == 7, "the ticks closing")
        assert "milliseconds read as seconds" in daemon.log()
        assert daemon.terminate() == 0
    assert committed(broker, topic)[0] == 104


def test_a_backlog_that_arrives_partition_by_partition_is_not_late(broker, tmp_path):
    topic = broker.create_topic(partitions=2)
    send(broker, topic, samples(range(10)))
    with Streamd(tmp_path, broker.address, topic) as daemon:
        daemon.wait(lambda: daemon.metric("streamd_pending_events") == 7, "both going idle")
        send(broker, topic, samples(range(10, 2000)))
        time.sleep(1)
        send(broker, topic, samples(range(10, 2000), 1, "other"))
        assert daemon.network(3990)["graph"]["events"]["rejected"] == {}


def test_a_feed_in_another_format_fails_readiness_and_names_the_cause(broker, tmp_path):
    topic = broker.create_topic()
    send(broker, topic, [(b"cpu,host=a idle=%d 1700000000000000000" % n, 0) for n in range(50)])
    with Streamd(tmp_path, broker.address, topic) as daemon:
        daemon.wait(lambda: "rejected" in daemon.get("/readyz")[1], "the hint")
        status, text = daemon.get("/readyz")
        assert status == 503
        assert "influx" in text
        assert daemon.metric("streamd_blind", cause="rejecting") == 1
        assert daemon.log().count("Rejected") == 1


@pytest.mark.parametrize("client", ["kafka-python", "confluent-kafka"])
def test_outages_and_aborted_transactions_lose_and_add_nothing(broker, tmp_path, client):
    topic = broker.create_topic()
    producer = KafkaProducer(bootstrap_servers=broker.address, transactional_id=topic)
    producer.init_transactions()
    for ticks, end in [
        (range(100), producer.commit_transaction),
        (range(9), producer.abort_transaction),
    ]:
        producer.begin_transaction()
        for record, _ in samples(ticks):
            producer.send(topic, json.dumps(record).encode())
        producer.flush()
        end()
    producer.close()
    broker.stop()
    with Streamd(tmp_path, broker.address, topic, kafka={"client": client}) as daemon:
        try:
            daemon.wait(lambda: "trying again" in daemon.log(), "the message")
            assert broker.address in daemon.log()
            assert (daemon.get("/readyz")[0], daemon.get("/healthz")[0]) == (503, 200)
        finally:
            broker.start()
        daemon.network(100)
        broker.stop()
        broker.start()
        send(broker, topic, samples(range(100, 200)))
        daemon.network(200)
        assert daemon.outcomes() == {"accepted": 200}


def test_sigterm_does_not_wait_for_a_broker_that_is_away(tmp_path):
    with Streamd(tmp_path, f"127.0.0.1:{free_port()}", "nowhere") as daemon:
        assert daemon.terminate() == 0


def test_lost_retention_and_a_remade_topic_are_reported_and_reading_goes_on(broker, tmp_path):
    topic = broker.create_topic()
    send(broker, topic, samples(range(100)))
    with Streamd(tmp_path, broker.address, topic) as daemon:
        daemon.network(100)
        daemon.terminate()
        send(broker, topic, samples(range(100, 200)))
        with broker.admin() as admin:
            admin.delete_records({TopicPartition(topic, 0): 150})
        daemon.start().network(150)
        assert daemon.metric("streamd_incidents_total", kind="retention_gap") == 1
        broker.delete_topic(topic)
        broker.create_topic(topic)
        send(broker, topic, samples(range(200, 500)))
        daemon.network(450)
        assert daemon.metric("streamd_incidents_total", kind="topic_reset") == 1
