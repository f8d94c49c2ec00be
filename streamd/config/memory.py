"""The memory that settings imply, and the window that fits a budget.

The costs are peaks of resident memory during a refresh, fitted by `benchmarks.memory`.
"""

from streamd.config.settings import Settings

MIB = 1 << 20
BASE_BYTES = 280 * MIB
SAMPLE_BYTES = 100
OCCURRENCE_BYTES = 500
PAIR_BYTES = 250
STREAM_BYTES = 150_000


def most_occurrences(settings: Settings) -> int:
    return min(settings.window.events, (settings.limits.memory - BASE_BYTES) // OCCURRENCE_BYTES)


def most_samples(settings: Settings) -> int:
    return (settings.limits.memory - BASE_BYTES) // SAMPLE_BYTES


def for_samples(settings: Settings, streams: int, entities: int = 1) -> tuple[int, int]:
    """The ticks that the window holds of such a feed, and the bytes that the daemon takes."""
    ticks = min(settings.window.ticks, most_samples(settings) // (streams * entities))
    window = SAMPLE_BYTES * ticks * streams * entities
    return ticks, BASE_BYTES + window + (STREAM_BYTES + PAIR_BYTES * streams) * streams


def for_occurrences(settings: Settings) -> tuple[int, int]:
    """The events that the window holds of a feed of alarms, and the bytes."""
    events = most_occurrences(settings)
    return events, BASE_BYTES + OCCURRENCE_BYTES * events
