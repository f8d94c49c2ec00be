"""`streamd produce`."""

import sys
from pathlib import Path

from streamd.cli.options import DEFAULTS, FileOptions, open_events


def command(
    file: Path,
    *,
    topic: str,
    brokers: str | None = None,
    key: str | None = None,
    options: FileOptions = DEFAULTS,
) -> None:
    """Send a file's events to Kafka in the native format, in time order.

    Parameters
    ----------
    file
        CSV, JSON Lines or Parquet.
    topic
        The topic. It is created if it is missing.
    brokers
        HOST:PORT, with commas between several. By default those in the settings.
    key
        The key of every record, which names its network where there are many.
    """
    from streamd.ingest.kafka import send_events

    events, settings = open_events(file, options)
    for reason, case in events.rejected.items():
        print(f"{file}: left out {case.count:,} ({reason}), as at {case.example}", file=sys.stderr)
    sent = send_events(events.batches(), settings.kafka.aimed_at(brokers, topic), topic, key)
    print(f"Sent {sent:,} events to {topic}.")
