"""The options of every command that reads a file."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

from streamd.errors import UserError
from streamd.ingest.layout import Layout

if TYPE_CHECKING:
    from streamd.config.settings import Settings
    from streamd.events import Events
    from streamd.ingest.files import EventFile
    from streamd.replay import Replay


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class FileOptions(Layout):
    """How to read a file.

    Parameters
    ----------
    config
        Settings file.
    tick
        Length of a tick, such as 10s. By default the settings' tick, or else the data's step.
    topology
        CSV file of linked entities, in two columns.
    """

    config: Path | None = None
    tick: str | None = None
    topology: Path | None = None


DEFAULTS = FileOptions()


def open_events(file: Path, options: FileOptions) -> tuple["EventFile", "Settings"]:
    """The file's events, and the settings with the command line's tick and topology in them."""
    from streamd.config.base import parse_duration
    from streamd.config.settings import load_settings
    from streamd.ingest.files import open_file

    settings = load_settings(options.config)
    changes: dict[str, object] = {"topology": options.topology or settings.topology}
    if options.tick is not None:
        try:
            changes["tick"] = tick = parse_duration(options.tick)
        except ValueError as error:
            raise UserError(f"--tick: {error}") from None
        if not (isinstance(tick, float) and 0 < tick < math.inf):
            raise UserError(f"--tick: {options.tick!r} is not a duration above zero")
    return open_file(file, options, settings.limits), settings.model_copy(update=changes)


def load(file: Path, options: FileOptions) -> "Replay":
    """Replay a file through the pipeline, with progress and rejections on standard error."""
    from streamd.ingest.files import read_topology
    from streamd.replay import replay

    events, settings = open_events(file, options)
    for reason, case in events.rejected.items():
        print(f"{file}: rejected {case.count:,} ({reason}), as at {case.example}", file=sys.stderr)
    links = read_topology(settings.topology, options.encoding) if settings.topology else []
    tick = settings.tick if "tick" in settings.model_fields_set else events.tick_seconds
    return replay(_with_progress(events), tick, settings, links)


def _with_progress(events: "EventFile") -> Iterator["Events"]:
    done = 0
    for batch in events.batches():
        yield batch
        done += len(batch)
        print(f"{done:,} of {len(events):,} events", file=sys.stderr)
