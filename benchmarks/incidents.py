"""How often an incident names the right root, on simulated alarm storms.

A storm is a true family tree of at least three alarms. Its root is found if an incident starts
at that very alarm: the same type, device and time. An incident is right if it starts at an alarm
that truly has no parent. The model is fitted to the log itself, with no knowledge of the truth.
"""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np

from streamd import simulate
from streamd.diagnose.incidents import MIN_ALARMS, find_incidents
from streamd.network.infer import infer_network
from streamd.symbols.build import evidence_of

SETTINGS: dict[str, dict[str, Any]] = {
    "12 types, 30 devices": {},
    "whole-second time stamps": {"whole_seconds": True},
    "large storms": {"edges": 24, "triggered": (0.8, 1.5), "days": 10},
    "delays of 1 to 10 minutes": {"delay_seconds": (60, 600)},
    "ten times as many alarms a device": {"daily": 10, "days": 3},
    "50 types, 300 devices": {"streams": 50, "entities": 300, "daily": 0.2, "days": 10},
}


def tally(seed: int, whole_seconds: bool = False, **design: Any) -> np.ndarray:
    """Storms, their alarms, roots found; incidents, right ones, and the sum of their claims."""
    drawn = simulate.alarms(seed, **design)
    events = drawn.events
    if whole_seconds:
        events = replace(events, time=np.floor(events.time))
    incidents = find_incidents(infer_network(evidence_of(events, 1.0, drawn.links)))
    named = {(i.root.time, i.root.stream, i.root.entity) for i in incidents}
    sizes = np.bincount(drawn.roots, minlength=len(events))
    roots = np.flatnonzero((sizes > 0) & (events.time >= incidents[-1].start))
    hit = np.array(
        [
            (events.time[r], events.streams[events.stream[r]], events.entities[events.entity[r]])
            in named
            for r in roots
        ]
    )
    storms, claimed = sizes[roots] >= MIN_ALARMS, sum(i.root.probability for i in incidents)
    alarms = sizes[roots][storms].sum()
    return np.array([storms.sum(), alarms, hit[storms].sum(), len(incidents), hit.sum(), claimed])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    print("| log | storms | mean size | root found | incidents right | mean stated probability |")
    print("|---|---|---|---|---|---|")
    for name, design in SETTINGS.items():
        storms, alarms, found, incidents, right, claimed = sum(tally(s, **design) for s in seeds)
        print(
            f"| {name} | {storms:,.0f} | {alarms / storms:.1f} | {found / storms:.1%} "
            f"| {right / incidents:.1%} | {claimed / incidents:.1%} |"
        )


if __name__ == "__main__":
    main()
