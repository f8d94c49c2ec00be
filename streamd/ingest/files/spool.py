"""Records in time order, however they came and however many there are: an external merge sort."""

import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamd.arrays import Floats
from streamd.errors import UserError

RECORD = np.dtype(
    [("time", "f8"), ("value", "f8"), ("stream", "i4"), ("entity", "i4"), ("form", "u1")]
)
Records = NDArray[np.void]

BATCH = 2**19
_MEMORY_BYTES = 2**25
_STRIDE = 256


@dataclass(frozen=True)
class _Run:
    """Sorted records from number `start` on. `marks` holds the time of every `_STRIDE`th."""

    start: int
    count: int
    marks: Floats


class Spool:
    """Holds a small file's records in memory, and a large one's in a temporary file."""

    def __init__(self) -> None:
        self.count = 0
        self._runs: list[_Run] = []
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, records: Records) -> None:
        if not len(records):
            return
        records = _in_time_order(records)
        try:
            self._file.write(records.view(np.uint8).data)
        except OSError as error:
            raise UserError(
                f"cannot keep its events in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room"
            ) from None
        self._runs.append(_Run(self.count, len(records), records["time"][::_STRIDE].copy()))
        self.count += len(records)

    def batches(self) -> Iterator[Records]:
        """About `BATCH` records at a time. Those of one time stay together, in the file's order."""
        marks = np.sort(np.concatenate([[], *(run.marks for run in self._runs)]))
        step = max(BATCH // _STRIDE, 1)
        done = [0] * len(self._runs)
        for cut in [*np.unique(marks[step::step]), np.inf]:
            parts = []
            for number, run in enumerate(self._runs):
                if done[number] < run.count and run.marks[0] < cut:
                    parts.append(self._read_before(cut, run, done[number]))
                    done[number] += len(parts[-1])
            if sum(map(len, parts)):
                joined = np.concatenate([part.view(np.uint8) for part in parts])
                yield _in_time_order(joined.view(RECORD))

    def _read_before(self, cut: float, run: _Run, first: int) -> Records:
        stop = min(int(np.searchsorted(run.marks, cut)) * _STRIDE, run.count)
        self._file.seek((run.start + first) * RECORD.itemsize)
        records = np.frombuffer(self._file.read((stop - first) * RECORD.itemsize), RECORD)
        return records[: np.count_nonzero(records["time"] < cut)]


def _in_time_order(records: Records) -> Records:
    time = records["time"]
    if (time[1:] >= time[:-1]).all():
        return records
    return records.take(np.argsort(time, kind="stable"))
