"""What a user may say about a file, where the file does not say it itself."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Whatever is left out is found in the file. An empty field name means there is none.

    Parameters
    ----------
    time_field
        Column of times.
    stream_field
        Column of stream names. Without one, each other column is a stream.
    value_field
        Column of values. Without one, rows are occurrences such as alarms.
    entity_field
        Column that names the device, host or cell.
    end_field
        Column of the times at which occurrences end.
    state_field
        Column that says whether an alarm is raised or cleared.
    time_unit
        Unit of times that are numbers. "excel" is a spreadsheet's serial days.
    date_order
        Whether 01/02/2026 has the day or the month first.
    timezone
        Zone of dates that name none, such as Europe/Berlin.
    decimal
        Whether 1,234 has a decimal comma, or 1.234 a decimal point.
    encoding
        Text encoding, such as cp1252 or utf-16, if it is not UTF-8.
    """

    time_field: str | None = None
    stream_field: str | None = None
    value_field: str | None = None
    entity_field: str | None = None
    end_field: str | None = None
    state_field: str | None = None
    time_unit: Literal["s", "ms", "us", "ns", "excel"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    timezone: str = "UTC"
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
