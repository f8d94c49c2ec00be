"""Time and memory of inference on alarms of 200 types on 10,000 linked devices.

Each size runs in a fresh process. The time is that from events to a network, with compiled
kernels already loaded. The memory is the peak of the whole process, simulation included.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

from streamd import simulate
from streamd.network.infer import infer_network
from streamd.symbols.build import evidence_of

DAILY = 0.01
"""Unprovoked alarms of one type on one device in a day. More alarms mean a longer log."""
ALARMS_A_ROOT = 1.85


def measure(alarms: int, streams: int, entities: int) -> tuple[int, float, float, float]:
    """The number of alarms, CPU seconds, peak GiB and F1."""
    small = simulate.alarms(days=3)
    infer_network(evidence_of(small.events, 1.0, small.links))
    days = alarms / (ALARMS_A_ROOT * DAILY * streams * entities)
    drawn = simulate.alarms(streams=streams, entities=entities, days=days, daily=DAILY)
    start = time.process_time()
    network = infer_network(evidence_of(drawn.events, 1.0, drawn.links))
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return len(drawn.events), seconds, peak, simulate.score(set(network.by_pair), drawn.truth).f1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alarms", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--entities", type=int, default=10_000)
    args = parser.parse_args()
    print("| alarms | CPU seconds | times the first | peak GiB | F1 |")
    print("|---|---|---|---|---|")
    first = 0.0
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for wanted in args.alarms:
            run = pool.submit(measure, wanted, args.streams, args.entities)
            alarms, seconds, peak, f1 = run.result()
            first = first or seconds
            print(f"| {alarms:,} | {seconds:.1f} | {seconds / first:.1f} | {peak:.2f} | {f1:.3f} |")


if __name__ == "__main__":
    main()
