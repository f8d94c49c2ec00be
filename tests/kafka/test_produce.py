import subprocess
import sys
import time
import uuid

import numpy as np
import pytest

from streamd.events import Events
from streamd.ingest.kafka import KafkaError, sample_topic, send_events
from tests.kafka.feeds import CLIENTS, feed_of, settings_for


def produce(*arguments):
    command = [sys.executable, "-c", "from streamd.cli import main; main()", "produce", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_file_arrives_in_time_order_in_a_new_topic_stamped_with_the_send_time(broker, tmp_path):
    file, topic = tmp_path / "alarms.csv", uuid.uuid4().hex
    file.write_text("time,stream,entity,end\n30,7,b,45\n10,link down,a,12\n")
    result = produce(file, "--brokers", broker.address, "--topic", topic)
    assert (result.returncode, result.stdout) == (0, f"Sent 2 events to {topic}.\n")
    settings = settings_for(broker, "auto", topic)
    sample = sample_topic(settings, settings.topics[0])
    assert sample.values == [
        b'{"stream":"link down","time":10.0,"entity":"a","end":12.0}',
        b'{"stream":"7","time":30.0,"entity":"b","end":45.0}',
    ]
    assert np.all(abs(sample.stamps - time.time()) < 300)


def test_a_bad_address_is_a_user_error(tmp_path):
    file = tmp_path / "events.csv"
    file.write_text("time,stream\n1,a\n")
    result = produce(file, "--brokers", "127.0.0.1:port", "--topic", "t")
    assert result.returncode == 2
    assert "HOST:PORT" in result.stderr


def test_records_that_are_not_stored_fail_loudly(broker, client):
    topic = broker.create_topic(max_message_bytes=200)
    events = Events.from_rows([(1, "a" * 500, 1.0)])
    with pytest.raises(KafkaError, match=r"Only the first 0 events.*(?i:too ?large)"):
        send_events([events], settings_for(broker, client), topic)


def test_both_clients_send_a_key_to_the_same_partition(broker):
    topic = broker.create_topic(partitions=7)
    for client in CLIENTS:
        for key in "north", "south", "east":
            send_events([Events.from_rows([(1, "a")])], settings_for(broker, client), topic, key)
    with feed_of(settings_for(broker, "auto", topic), keyed=True) as feed:
        feed.read(6)
    assert len({(each.network, each.partition) for each in feed.deliveries}) == 3
