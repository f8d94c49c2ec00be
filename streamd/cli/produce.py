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
    from streamd.export.terminal import describe_rejections
    from streamd.ingest.kafka import send_events

    events, settings = open_events(file, options)
    for line in describe_rejections(events.rejected):
        print(line, file=sys.stderr)
    sent = send_events(events.batches(), settings.kafka.aimed_at(brokers, topic), topic, key)
    print(f"Sent {sent:,} events to {topic}.")
