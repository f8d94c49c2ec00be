"""A long feed through real Kafka, in which streams and pods keep being replaced."""

import argparse
import time
from dataclasses import replace

import numpy as np

from benchmarks.feeding import cpu_seconds, kafka, produce, resident_mib
from streamd import simulate
from tests.servers.daemon import Streamd

STREAMS, ROUND_TICKS, ROUNDS_A_LIFE = 50, 2000, 5
ROUND_EVENTS = STREAMS * ROUND_TICKS
# The values repeat after this many rounds, which is more than the window holds.
DRAWN_ROUNDS = 10


def round_of(drawn, number):
    """A fifth of the streams get new names in each round, and the pod in every fifth."""
    turn, part = divmod(number, DRAWN_ROUNDS)
    base = drawn.take(slice(part * ROUND_EVENTS, (part + 1) * ROUND_EVENTS))
    names = [f"{name}-{(number + k) // ROUNDS_A_LIFE}" for k, name in enumerate(base.streams)]
    time = base.time + turn * DRAWN_ROUNDS * ROUND_TICKS * 10.0 - 1e8
    return replace(base, time=time, streams=names, entities=[f"pod-{number // ROUNDS_A_LIFE}"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=float, default=50e6)
    drawn = simulate.sampled(
        31, streams=STREAMS, ticks=DRAWN_ROUNDS * ROUND_TICKS, kinds=("gauge", "status")
    ).events
    rounds = int(parser.parse_args().events / ROUND_EVENTS / 10)
    print("| events | CPU s | refreshes | resident MiB, median | streams |\n|---|---|---|---|---|")
    with kafka() as (broker, folder):
        topic = broker.create_topic(retention_bytes=2**30, segment_bytes=2**27)
        # Short intervals put the refreshes and checkpoints of a long life into minutes.
        settings = {"network": {"refresh": "3s"}, "checkpoint": "3s"}
        with Streamd(folder / "daemon", broker.address, topic, **settings) as daemon:
            for tenth in range(10):
                resident = []
                for number in range(tenth * rounds, (tenth + 1) * rounds):
                    produce(broker, topic, round_of(drawn, number))
                    resident.append(resident_mib(daemon))
                    while daemon.accepted() < (number - 3) * ROUND_EVENTS:
                        time.sleep(0.1)
                refreshes, streams = map(
                    daemon.metric, ["streamd_refreshes_total", "streamd_streams"]
                )
                row = (
                    daemon.accepted(),
                    cpu_seconds(daemon),
                    refreshes,
                    np.median(resident),
                    streams,
                )
                print("| {:,.0f} | {:.1f} | {:.0f} | {:.1f} | {:.0f} |".format(*row), flush=True)
            daemon.network(10 * rounds * ROUND_EVENTS)
            print(f"\nOutcomes: {daemon.outcomes()}")


if __name__ == "__main__":
    main()
