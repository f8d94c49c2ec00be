"""Which format some records seem to have, for hints and for `streamd inspect`."""

import re
from collections import Counter
from collections.abc import Iterable

from streamd.config.formats import FormatName

# Marks that all occur near the start of a record. The first format that has them wins.
_MARKS: dict[FormatName, tuple[bytes, ...]] = {
    "avro": (rb"\A\x00\x00",),
    "otlp_json": (rb'\A\s*\{\s*"resource_?[mM]etrics"',),
    "ves": (rb'"commonEventHeader"\s*:',),
    "prometheus": (rb'"__name__"\s*:', rb'"labels"\s*:'),
    "vector": (rb'"kind"\s*:\s*"(absolute|incremental)"',),
    "telegraf": (rb'"fields"\s*:\s*\{', rb'"name"\s*:'),
    "gnmic": (rb'"values"\s*:\s*\{', rb'"tags"\s*:'),
    "native": (rb"\A\s*\{", rb'"stream"\s*:'),
    "otlp": (rb"\A\n[\x80-\xff]{0,3}[\x00-\x7f][\n\x12]",),
    "json": (rb'\A\s*(\[\s*)?\{\s*"',),
    "influx": (rb'\A(#.*\n|\n)*+(\\.|[^\s\\])++ (\\.|[^\s\\=])++=[-+\d."tTfF]',),
}


def guess_format(values: Iterable[bytes | None]) -> FormatName | None:
    """The most common format among these record values. `json` means that it needs a mapping.

    >>> guess_format([b"cpu,host=a idle=0.5 1700000000000000000", None])
    'influx'
    """
    votes = Counter(name for value in values if value and (name := _guess(value[: 2**14])))
    return max(votes, key=votes.__getitem__, default=None)


def _guess(start: bytes) -> FormatName | None:
    fitting = (name for name, marks in _MARKS.items() if all(re.search(m, start) for m in marks))
    return next(fitting, None)
