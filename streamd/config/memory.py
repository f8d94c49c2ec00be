"""The memory that settings imply, and the window that fits a budget.

The costs are peaks of resident memory during a refresh; `benchmarks.sizing` checks them.
"""

from streamd.config.settings import Settings

MIB = 1 << 20
BASE_BYTES = 280 * MIB
SAMPLE_BYTES = 100
OCCURRENCE_BYTES = 500
PAIR_BYTES = 256
STREAM_BYTES = 120_000
# The window's size changes only in steps of streams, so that a few new names evict nothing.
STREAM_STEP = 250
LEAST_WINDOW_SHARE = 1 / 8


def most_occurrences(settings: Settings) -> int:
    return min(settings.window.events, (settings.limits.memory - BASE_BYTES) // OCCURRENCE_BYTES)


def most_samples(settings: Settings, streams: int = 0) -> int:
    """The samples that fit beside the count tables and predictors of so many streams."""
    counted = min(streams, settings.limits.streams) // STREAM_STEP * STREAM_STEP
    free = settings.limits.memory - BASE_BYTES
    left = max(free - _model_bytes(settings, counted), int(LEAST_WINDOW_SHARE * free))
    return left // SAMPLE_BYTES


def for_samples(settings: Settings, streams: int, entities: int = 1) -> tuple[int, int]:
    """The ticks that the window holds of such a feed, and the bytes that the daemon takes."""
    ticks = min(settings.window.ticks, most_samples(settings, streams) // (streams * entities))
    window = SAMPLE_BYTES * ticks * streams * entities
    return ticks, BASE_BYTES + window + _model_bytes(settings, streams)


def for_occurrences(settings: Settings) -> tuple[int, int]:
    """The events that the window holds of a feed of alarms, and the bytes."""
    events = most_occurrences(settings)
    return events, BASE_BYTES + OCCURRENCE_BYTES * events


def _model_bytes(settings: Settings, streams: int) -> int:
    tables = 0 if settings.scale.ray else PAIR_BYTES * streams**2
    return tables + STREAM_BYTES * streams
