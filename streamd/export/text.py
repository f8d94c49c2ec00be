"""Users' text in forms that every reader accepts."""

import json
import math
import re
from collections.abc import Mapping

import numpy as np

_UNENCODABLE = re.compile("[\ud800-\udfff\0]|\ufffd(?=[0df][0-9a-f]{3})")


def encodable(text: str) -> str:
    """The text with lone surrogates and NULs spelled out. Distinct texts stay distinct.

    >>> encodable("db.latency"), encodable("a" + chr(0xD800))
    ('db.latency', 'a�d800')
    """
    return _UNENCODABLE.sub(lambda found: f"\ufffd{ord(found[0]):04x}", text)


def to_json(document: object) -> str:
    """Strict JSON in ASCII, with null for NaN and infinity."""
    return json.dumps(_plain(document), separators=(",", ":"))


def _plain(value: object) -> object:
    match value:
        case str():
            return encodable(value)
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return {_plain(key): _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
    return value
