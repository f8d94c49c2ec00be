"""The memory that settings imply, and the window that fits a budget."""

from streamd.config.settings import Settings

MIB = 1 << 20
BASE_BYTES = 330 * MIB
SAMPLE_BYTES = 90
OCCURRENCE_BYTES = 400
PAIR_BYTES = 500


def most_occurrences(settings: Settings) -> int:
    return (settings.limits.memory - BASE_BYTES) // OCCURRENCE_BYTES


def most_samples(settings: Settings) -> int:
    return (settings.limits.memory - BASE_BYTES) // SAMPLE_BYTES
