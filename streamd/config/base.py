"""The strict base of all settings sections, and the units that they share."""

import re
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(ms|min|s|m|h|d|w)\s*")


def parse_duration(text: object) -> object:
    """Seconds from a number or from Prometheus's notation.

    >>> parse_duration("1m30s"), parse_duration("250ms"), parse_duration("10")
    (90.0, 0.25, 10.0)
    """
    if isinstance(text, bool):
        raise ValueError("expected a duration such as 10s, 5m or 1h30m")
    if not isinstance(text, str):
        return text
    if text.strip() and not _PART.sub("", text):
        return sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a duration such as 10s, 5m or 1h30m") from None


def as_list(value: object) -> object:
    """Let one text, with commas between its items, stand for a list."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


Seconds = Annotated[float, BeforeValidator(parse_duration), Field(ge=0, allow_inf_nan=False)]
PositiveSeconds = Annotated[Seconds, Field(gt=0)]
Bytes = ByteSize


class Section(BaseModel):
    """Unknown keys are errors. Each field's description is its entry in the manual."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        defer_build=True,
    )
