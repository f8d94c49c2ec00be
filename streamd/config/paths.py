"""The notation for a place in a nested record."""

import re
from typing import NamedTuple

_STEP = r'"[^"]*"|\[-?\d+\]|[^."\[\]|@$^\s][^."\[\]|]*'
_ROUTE = re.compile(rf"\s*(\$|\^+|@|)((?:\.?(?>{_STEP}))*+)\s*(\||\Z)")


class Route(NamedTuple):
    """`start` indexes the enclosing items, from the record (0) to the current one (-1)."""

    start: int
    steps: tuple[str | int, ...]


def parse_path(path: str) -> list[Route]:
    """The alternatives of a path. `@` is the item, `^` the one around it and `$` the record.

    >>> parse_path('readings[0]."host.name" | ^.site')
    [Route(start=-1, steps=('readings', 0, 'host.name')), Route(start=-2, steps=('site',))]
    """
    routes, at, more = [], 0, "|"
    while more:
        match = _ROUTE.match(path, at)
        if not match or not any(match.group(1, 2)):
            raise ValueError(f'{path!r} is not a path such as data.readings[0]."host.name"')
        anchor, steps, more = match.groups()
        start = 0 if anchor == "$" else -1 - anchor.count("^")
        routes.append(Route(start, tuple(map(_step, re.findall(_STEP, steps)))))
        at = match.end()
    return routes


def _step(text: str) -> str | int:
    return int(text[1:-1]) if text.startswith("[") else text.strip().strip('"')
