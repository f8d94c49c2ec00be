"""What each of many small networks costs one daemon, on real Kafka."""

import argparse
import json
import time

from benchmarks.feeding import cpu_seconds, kafka, produce, resident_mib
from streamd import simulate
from tests.servers.daemon import Streamd

STREAMS, TICKS, PARTITIONS, IDLE_SECONDS = 10, 2000, 4, 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=200)
    count = parser.parse_args().networks
    with kafka() as (broker, folder):
        topic = broker.create_topic(partitions=PARTITIONS)
        with Streamd(folder / "daemon", broker.address, topic, scale={"by_key": True}) as daemon:

            def add(numbers):
                with daemon.paused():
                    for number in numbers:
                        events = simulate.sampled(number, streams=STREAMS, ticks=TICKS).events
                        produce(broker, topic, events, f"site-{number}", number % PARTITIONS)
                for number in numbers:
                    daemon.network(STREAMS * TICKS, f"site-{number}", seconds=900)
                return cpu_seconds(daemon), resident_mib(daemon)

            before, after = add(range(4)), add(range(4, count))
            time.sleep(IDLE_SECONDS)
            idle = (cpu_seconds(daemon) - after[0]) / IDLE_SECONDS
            started = time.perf_counter()
            daemon.get("/metrics")
            scrape = time.perf_counter() - started
            served = json.loads(daemon.get("/api/v1/networks")[1])["networks"]
    cpu, memory = ((late - early) / (count - 4) for early, late in zip(before, after, strict=True))
    print(f"{len(served)} networks of {STREAMS} streams × {TICKS:,} ticks\n")
    print(
        "| CPU s to read and infer one | MiB for one | cores while idle | scrape, s |\n"
        + "|---" * 4
        + "|"
    )
    print(f"| {cpu:.3f} | {memory:.2f} | {idle:.3f} | {scrape:.2f} |")


if __name__ == "__main__":
    main()
