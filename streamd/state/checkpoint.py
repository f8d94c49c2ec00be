"""The checkpoint file: a ZIP archive of one JSON manifest and raw columns of events.

Each member carries a CRC-32. Nothing in the file is ever executed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import msgspec
import numpy as np

from streamd.errors import UserError
from streamd.events import Events
from streamd.ingest.source import Position
from streamd.timeline.saved import Ledger, Tables

FORMAT = 1
MANIFEST = "manifest.json"
_TYPES = {"time": "<f8", "stream": "<i4", "entity": "<i4", "form": "u1", "value": "<f8"}


class Damaged(Exception):
    """The file is not what was written."""


@dataclass(frozen=True)
class SavedNetwork:
    ledger: Ledger
    tables: Tables
    monitor: dict[str, Any]


@dataclass(frozen=True)
class Checkpoint:
    """Networks, together with the offsets of exactly the records that they have seen."""

    tick_seconds: float
    positions: dict[str, Position]
    networks: dict[str, SavedNetwork]


class _Version(msgspec.Struct):
    format: int


class _Entry(msgspec.Struct):
    """`rows` has the size of each table. The columns hold all tables in the manifest's order."""

    ledger: Ledger
    rows: dict[str, int]
    monitor: dict[str, Any]


class _Manifest(_Version):
    tick_seconds: float
    positions: dict[str, Position]
    networks: dict[str, _Entry]


def write(checkpoint: Checkpoint, file: IO[bytes]) -> None:
    entries, parts = {}, list[Events]()
    for name, network in checkpoint.networks.items():
        rows = {role: sum(map(len, table)) for role, table in network.tables.items()}
        entries[name] = _Entry(network.ledger, rows, network.monitor)
        parts += (part for table in network.tables.values() for part in table)
    manifest = _Manifest(FORMAT, checkpoint.tick_seconds, checkpoint.positions, entries)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))
        for column, dtype in _TYPES.items():
            # Measured values barely shrink, and would take most of the time.
            archive.compression = ZIP_STORED if column == "value" else ZIP_DEFLATED
            with archive.open(column, "w", force_zip64=True) as member:
                for part in parts:
                    member.write(np.ascontiguousarray(getattr(part, column), dtype).data)


def read(file: IO[bytes]) -> Checkpoint:
    """Raises `Damaged`, or `UserError` for the format of a later version."""
    try:
        with ZipFile(file) as archive:
            text = archive.read(MANIFEST)
            if (found := msgspec.json.decode(text, type=_Version).format) > FORMAT:
                raise UserError(
                    f"it has format {found}, and this version of streamd reads up to {FORMAT}. "
                    "Upgrade streamd, or choose another state_dir to learn afresh."
                )
            manifest = msgspec.json.decode(text, type=_Manifest)
            columns: dict[str, Any] = {
                name: np.frombuffer(archive.read(name), dtype) for name, dtype in _TYPES.items()
            }
    except (UserError, MemoryError):
        raise
    except Exception as error:  # Each of ZIP's codecs raises errors of its own.
        raise Damaged(str(error)) from None
    return _unpacked(manifest, Events(**columns, streams=()))


def _unpacked(manifest: _Manifest, events: Events) -> Checkpoint:
    networks, start = {}, 0
    for name, entry in manifest.networks.items():
        tables: dict[str, Sequence[Events]] = {}
        for role, rows in entry.rows.items():
            tables[role] = [events.take(np.arange(start, start + rows))]
            start += rows
        networks[name] = SavedNetwork(entry.ledger, tables, entry.monitor)
    return Checkpoint(manifest.tick_seconds, manifest.positions, networks)
