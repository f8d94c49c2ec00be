"""JSON records as Python objects, within the limit on nesting."""

import json
from typing import Any

import msgspec
import numpy as np

from streamd.ingest.formats.rows import Reason, Refusal

_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_OTHER_BYTES = bytes(set(range(256)) - set(b'[{]}"'))


def too_deep(value: bytes, nesting: int) -> bool:
    """Whether brackets outside strings nest deeper than the limit, without parsing.

    >>> too_deep(b'[[{"a": "[[["}]]', 3), too_deep(b'[[{"a": []}]]', 3)
    (False, True)
    """
    if value.count(b"[") + value.count(b"{") <= nesting:
        return False
    marks = value.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_STEPS, _OTHER_BYTES)
    steps = np.frombuffer(b"".join(marks.replace(b'""', b"").split(b'"')[::2]), np.int8)
    return bool(steps.cumsum(dtype=np.int32).max(initial=0) > nesting)


def parse_json(value: bytes, nesting: int) -> Any:
    if too_deep(value, nesting):
        raise Refusal(Reason.TOO_DEEP, f"nested deeper than limits.nesting ({nesting})")
    try:
        return msgspec.json.decode(value)
    except ValueError as error:
        strict = error
    # Producers write NaN, Infinity and lone surrogates, which only the standard parser takes.
    try:
        return json.loads(value.decode("utf-8-sig"))
    except ValueError:
        raise Refusal(Reason.MALFORMED, strict) from None
