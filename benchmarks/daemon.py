"""The whole daemon on real Kafka, beside consumers that do far less.

Bytewax and Quix Streams need an environment of their own:

    python -m venv peers && peers/bin/pip install "bytewax[kafka]" quixstreams
    python -m benchmarks.daemon --peers peers/bin/python

The daemon's CPU time runs from its first record until it serves the network of all of them. It
includes the refresh, the predictors and a checkpoint. Start-up is left out on all sides.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.feeding import checkpoint, cpu_seconds, kafka, produce
from streamd import simulate
from tests.servers.daemon import Streamd

CONSUMERS = Path(__file__).parent / "peers" / "consumers.py"
STREAMS = 100


def peer_cost(python, name, broker, topic, records):
    command = [python, CONSUMERS, name, broker.address, topic, str(records)]
    return float(subprocess.run(command, capture_output=True, check=True, timeout=900).stdout)


def daemon_cost(broker, folder, client, warm_up, events):
    """The daemon is paused while the records are written, so that it meets them as a backlog."""
    topic = broker.create_topic()
    with Streamd(folder / client, broker.address, topic, kafka={"client": client}) as daemon:
        produce(broker, topic, warm_up)
        daemon.network(len(warm_up))
        with daemon.paused():
            produce(broker, topic, events)
        before, total = cpu_seconds(daemon), len(warm_up) + len(events)
        while daemon.accepted() < total:
            time.sleep(2)
        consumed = cpu_seconds(daemon)
        daemon.network(total)
        checkpoint(daemon)
        return topic, [(at - before) / len(events) for at in (cpu_seconds(daemon), consumed)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", help="Python with bytewax and quixstreams")
    parser.add_argument("--ticks", type=int, default=50_000)
    options = parser.parse_args()
    feed = simulate.sampled(11, streams=STREAMS, ticks=options.ticks + 300).events
    warm_up, events = feed.take(slice(300 * STREAMS)), feed.take(slice(300 * STREAMS, None))
    with kafka() as (broker, folder):
        topic, fast = daemon_cost(broker, folder, "confluent-kafka", warm_up, events)
        _, plain = daemon_cost(broker, folder, "kafka-python", warm_up, events)
        peers = [(sys.executable, "bare", "kafka-python's polling loop alone", plain)]
        if options.peers:
            peers += [
                (options.peers, "bytewax", "Bytewax", fast),
                (options.peers, "quix", "Quix Streams", fast),
            ]
        print(f"{len(events):,} events of {STREAMS} streams; CPU µs an event\n")
        print(
            "| peer | peer | streamd | of which consuming | peer ÷ streamd |\n|---|---|---|---|---|"
        )
        for python, name, title, (whole, consuming) in peers:
            cost = peer_cost(python, name, broker, topic, len(feed))
            figures = " | ".join(f"{1e6 * each:.2f}" for each in (cost, whole, consuming))
            print(f"| {title} | {figures} | {cost / whole:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
