"""How many events a second each generator draws, and writes as CSV, in CPU time."""

import tempfile
import time
from functools import partial

from streamd import simulate

KINDS = {
    "agdes": partial(simulate.agdes, ticks=50_000),
    "alarms": partial(simulate.alarms, entities=3000),
    "service": partial(simulate.service, ticks=200_000),
    "linear, 2,000 streams": partial(simulate.sampled, streams=2000, ticks=2000),
    "mixed, 200 streams": partial(
        simulate.sampled, streams=200, ticks=10_000, **simulate.FAMILIES["mixed"]
    ),
}


def main() -> None:
    print("| kind | events | drawn, millions a second | drawn and written |\n|---|---|---|---|")
    for name, generate in KINDS.items():
        generate()  # Compiles the kernels, or loads them.
        began = time.process_time()
        simulation = generate()
        drawing = time.process_time() - began
        with tempfile.TemporaryDirectory() as folder:
            simulation.write(folder)
            total = time.process_time() - began
        events = len(simulation.events)
        print(
            f"| {name} | {events:,} | {events / drawing / 1e6:.1f} | {events / total / 1e6:.1f} |"
        )


if __name__ == "__main__":
    main()
