"""A folder of checkpoints, on a disk or in an object store, with one owner at a time.

An owner claims the folder with a number above all earlier claims, and puts that number first
in the names of its files. So a former owner that wakes up late can overwrite nothing, and
whatever it still writes sorts before its successor's files.
"""

import io
import logging
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from streamd.errors import UserError
from streamd.state.checkpoint import Checkpoint, Damaged, read, write

log = logging.getLogger(__name__)

KEPT = 2
_OURS = re.compile(r"\d{8}(\.claim|-\d{10}\.(checkpoint|partial))")


class Superseded(Exception):
    """Another daemon has claimed the folder."""


class Store:
    def __init__(self, files: AbstractFileSystem, folder: str) -> None:
        self.files, self.folder = files, folder
        self._claim = self._written = 0

    def checkpoints(self) -> list[str]:
        """Their names, oldest first."""
        return self._names(".checkpoint")

    def claim(self) -> None:
        self.files.makedirs(self.folder, exist_ok=True)
        self._claim = max((int(name[:8]) for name in self._names()), default=0) + 1
        try:
            self.files.pipe_file(self._path(f"{self._claim:08}.claim"), b"\n", mode="create")
        except FileExistsError:
            raise Superseded(self.folder) from None

    def load(self, incidents: Counter[str]) -> Checkpoint | None:
        """The latest sound checkpoint. Damaged ones after it are set aside, and counted."""
        damaged: list[str] = []
        for path in map(self._path, reversed(self.checkpoints())):
            try:
                checkpoint = read(io.BytesIO(self.files.cat_file(path)))
            except Damaged as error:
                log.error("The checkpoint %s is damaged: %s", path, error)
                damaged.append(path)
                continue
            except UserError as error:
                raise UserError(f"Cannot open {path}: {error}") from None
            for bad in damaged:
                log.warning("Falling back to %s. The damaged file is now %s.damaged", path, bad)
                self.files.mv(bad, f"{bad}.damaged")
                incidents["checkpoint_damaged"] += 1
            return checkpoint
        if damaged:
            raise UserError(
                f"Every checkpoint in {self.folder} is damaged. Restore one from a backup, or "
                "move the folder away to learn afresh from what Kafka retains."
            )
        return None

    def save(self, checkpoint: Checkpoint) -> None:
        """Write a checkpoint whole or not at all, and only then remove old ones."""
        if any(int(name[:8]) > self._claim for name in self._names()):
            raise Superseded(self.folder)
        self._written += 1
        name = f"{self._claim:08}-{self._written:010}"
        if isinstance(self.files, LocalFileSystem):
            self._remove(self._names(".partial"))
            _write_durably(checkpoint, Path(self._path(f"{name}.partial")))
        else:
            buffer = io.BytesIO()
            write(checkpoint, buffer)
            self.files.pipe_file(self._path(f"{name}.checkpoint"), buffer.getvalue())
        self._remove([*self.checkpoints()[:-KEPT], *self._names(".claim")[:-1]])

    def _remove(self, names: list[str]) -> None:
        for name in names:
            if int(name[:8]) <= self._claim:
                with suppress(FileNotFoundError):
                    self.files.rm_file(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def _names(self, suffix: str = "") -> list[str]:
        names = names_in(self.files, self.folder)
        return [name for name in names if _OURS.fullmatch(name) and name.endswith(suffix)]


def names_in(files: AbstractFileSystem, folder: str) -> list[str]:
    files.invalidate_cache()
    try:
        return sorted(
            path.rstrip("/").rpartition("/")[2] for path in files.ls(folder, detail=False)
        )
    except FileNotFoundError:
        return []


def _write_durably(checkpoint: Checkpoint, partial: Path) -> None:
    try:
        with partial.open("wb") as file:
            write(checkpoint, file)
            file.flush()
            os.fsync(file.fileno())
        partial.rename(partial.with_suffix(".checkpoint"))
    finally:
        partial.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(partial.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
