"""Whether time stamps say more than the order of events."""

import numpy as np

from streamd.network.sequences.trees import Fit, Tree
from streamd.symbols.evidence import Sequences

_EVENTS = 50_000
_STREAMS = 16


def take_turns(log: Sequences) -> bool:
    """Whether one stream's event says much about whose is next, but next to nothing about when.

    That is the mark of a single queue that stamps each event as it leaves, or of positions that
    stand in for times. There every stream delays all others, and such timing is no cause.
    """
    order = np.argsort(log.entity[-_EVENTS:], kind="stable")
    time, stream, entity = (
        column[-_EVENTS:][order] for column in (log.time, log.stream, log.entity)
    )
    follows = np.diff(entity) == 0
    if not follows.any():
        return False
    before, after = (
        (some[follows] % _STREAMS).astype(np.uint8) for some in (stream[:-1], stream[1:])
    )
    gaps = np.diff(time)[follows]
    # Borders lie a little above the quartiles, so that rounding cannot split equal gaps.
    pace = np.searchsorted(1.01 * np.quantile(gaps, [0.25, 0.5, 0.75]), gaps).astype(np.uint8)
    whose = Tree(Fit.flat(after), before[None]).nats
    when = Tree(Fit.flat(pace), (before * _STREAMS + after)[None]).nats
    return whose > max(0.005 * len(gaps), 10 * when) and bool(np.mean(gaps == 0) < 0.01)
