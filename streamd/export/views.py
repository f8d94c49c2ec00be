"""The API's documents that only read a board."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from streamd.diagnose.report import Alert, Influence
from streamd.snapshot import Board, Snapshot

Json = dict[str, Any]


def networks(board: Board) -> Json:
    return {
        "networks": [
            {
                "name": name,
                "streams": len(snapshot.network.evidence.streams),
                "edges": len(snapshot.network.edges),
                "alerts": len(snapshot.report.alerts),
            }
            for name, snapshot in sorted(board.networks.items())
        ]
    }


def status(board: Board, snapshot: Snapshot) -> Json:
    return {
        "accepted": snapshot.accepted,
        "rejected": {reason: asdict(case) for reason, case in sorted(snapshot.rejected.items())},
        "pending_events": snapshot.pending_events,
        "watermark": snapshot.watermark,
        "refreshed_at": snapshot.refreshed_at,
        "refresh_seconds": snapshot.refresh_seconds,
        "refreshes": snapshot.refreshes,
        "streams": [
            {
                "name": stream.name,
                "kind": stream.kind,
                "status": stream.status,
                "events": stream.events,
                "last_time": stream.last_time,
                "symbols": stream.codebook.labels,
            }
            for stream in snapshot.network.evidence.streams.values()
        ],
        "process": {
            "connected": board.connected,
            "lag": board.lag,
            "checkpointed_at": board.checkpointed_at,
            "incidents": board.incidents,
            "faults": board.faults,
            "obstacles": board.obstacles,
        },
    }


def alerts(firing: Iterable[Alert]) -> Json:
    return {"alerts": [asdict(alert) for alert in firing]}


def forecasts(snapshot: Snapshot) -> Json:
    known = snapshot.report.forecasts
    return {"forecasts": [{"stream": name, **asdict(known[name])} for name in known]}


def influence(pair: tuple[str, str], recent: Influence, points: int) -> Json:
    """A longer timeline keeps the peak of each of `points` equal parts, so no spike is lost."""
    size = len(recent.bits)
    kept = np.arange(size if points else 0)
    if 0 < points < size:
        part = kept * points // size
        by_part_then_height = np.lexsort((-recent.bits, part))
        kept = by_part_then_height[np.searchsorted(part, np.arange(points))]
    return {
        "source": pair[0],
        "target": pair[1],
        "latest_bits": recent.latest_bits,
        "total_bits": recent.total_bits,
        "regret_bits": recent.regret_bits,
        "time": recent.time[kept],
        "bits": [float(f"{bits:.4g}") for bits in recent.bits[kept]],
    }
