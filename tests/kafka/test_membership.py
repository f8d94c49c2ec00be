"""Replicas share partitions through a real consumer group."""

import signal
import subprocess
import sys
from contextlib import ExitStack, closing

from kafka import KafkaConsumer, TopicPartition

from streamd.ingest.kafka import open_membership
from streamd.ingest.source import Position
from tests.kafka.feeds import CLIENTS, settings_for
from tests.servers import wait_for

ANSWERING_REPLICA = """
import sys
from streamd.config.kafka import KafkaSettings
from streamd.ingest.kafka import open_membership
membership = open_membership(KafkaSettings.model_validate_json(sys.argv[1]))
for _ in sys.stdin:
    print(len(membership.owned()), flush=True)
"""


def shares(members, total):
    """What each owns, once all have a part and no partition is left over."""

    def settled():
        owned = [member.owned() for member in members]
        assert sum(map(len, owned)) == len(frozenset().union(*owned)), "a partition has two owners"
        return all(owned) and sum(map(len, owned)) == total and owned

    return wait_for(settled, 90, "a settled group")


def test_equal_numbers_go_to_one_member_as_members_come_and_go(broker, client):
    wide, narrow = broker.create_topic(partitions=4), broker.create_topic(partitions=2)
    settings = settings_for(broker, client, wide, narrow, session_timeout=6)
    other = settings.model_copy(update={"client": CLIENTS[client == CLIENTS[0]]})
    with ExitStack() as stack:
        first = stack.enter_context(closing(open_membership(settings)))
        shares([first], 6)
        second = stack.enter_context(closing(open_membership(other)))
        assert set(shares([first, second], 6)) == {
            frozenset(f"{topic}:{number}" for topic in (wide, narrow) for number in (0, 1)),
            frozenset([f"{wide}:2", f"{wide}:3"]),
        }
        second.close()
        assert not second.owned()
        shares([first], 6)
        with broker.admin() as admin:
            admin.create_partitions({narrow: 3})
        shares([first], 7)
        first.commit({f"{wide}:1": Position(5)})
    with KafkaConsumer(bootstrap_servers=broker.address, group_id=settings.group) as tool:
        wait_for(lambda: tool.committed(TopicPartition(wide, 1)) == 5)


def test_a_replica_paused_past_its_session_owns_nothing_when_it_wakes(broker, client):
    settings = settings_for(broker, client, broker.create_topic(partitions=2), session_timeout=4)
    command = [sys.executable, "-c", ANSWERING_REPLICA, settings.model_dump_json()]
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        replica = stack.enter_context(subprocess.Popen(command, bufsize=0, **pipes))
        stack.callback(replica.kill)

        def owned_there():
            replica.stdin.write(b"\n")
            return int(replica.stdout.readline())

        wait_for(lambda: owned_there() == 2)
        replica.send_signal(signal.SIGSTOP)
        here = stack.enter_context(closing(open_membership(settings)))
        shares([here], 2)
        replica.stdin.write(b"\n")
        replica.send_signal(signal.SIGCONT)
        assert int(replica.stdout.readline()) == 0
        wait_for(lambda: owned_there() == len(here.owned()) == 1, 90, "its return")
