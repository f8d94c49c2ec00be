"""`streamd inspect`: what a file or a topic holds, and settings to start from."""

from pathlib import Path

from streamd.cli.options import DEFAULTS, FileOptions
from streamd.errors import UserError


def command(
    file: Path | None = None,
    *,
    brokers: str | None = None,
    topic: str | None = None,
    records: int = 20_000,
    options: FileOptions = DEFAULTS,
) -> None:
    """Show the streams of a file or a topic, their kinds and rates, and what was rejected.

    The output is a settings file, with the findings as its comments.

    Parameters
    ----------
    file
        CSV, JSON Lines or Parquet file of events.
    brokers
        Kafka brokers, as HOST:PORT. By default those of the settings.
    topic
        The topic to sample. By default all topics of the settings.
    records
        How many of each topic's newest records to read.
    """
    from streamd.cli.inspection import inspect_file, inspect_topics

    if file is not None and (brokers or topic):
        raise UserError("Give a file or a topic, not both.")
    if records < 1:
        raise UserError("--records must be at least 1.")
    if file is None:
        print(inspect_topics(brokers, topic, records, options), end="")
    else:
        print(inspect_file(file, options), end="")
