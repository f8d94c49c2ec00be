"""Small feeds, and a monitor driven through them as the daemon drives it."""

import numpy as np

from streamd.diagnose.monitor import Monitor
from streamd.events import Events
from streamd.network.infer import infer_network
from streamd.symbols.build import build_evidence
from streamd.timeline.window import Window

TICK = 10.0
LABELS = np.array(["ok", "slow", None], dtype=object)


def coins(rng, ticks):
    return rng.integers(2, size=ticks)


def copy_of(rng, source, lag=1, linked=True, flip=0.15):
    return np.roll(source, lag) ^ (rng.random(len(source)) < np.where(linked, flip, 0.5))


def statuses(**columns):
    """A window of binary statuses, in which -1 is a missed sample."""
    return window_of(**{name: LABELS[codes] for name, codes in columns.items()})


def window_of(**columns):
    return Window.of(Events.from_columns(columns, TICK), TICK)


def until(window, tick, span=np.inf):
    return window.between((tick - span) * window.tick_seconds, tick * window.tick_seconds)


def network_at(window, tick, span=np.inf):
    return infer_network(build_evidence(until(window, tick, span)))


def play(window, start, stop, monitor=None, refresh=100, span=np.inf, live_from=0):
    """Each distinct alert, in the order in which they fired."""
    monitor, seen = monitor or Monitor(), {}
    for tick in range(start, stop + 1, refresh // 2):
        monitor.advance(until(window, tick, span), live=tick >= live_from)
        if (tick - start) % refresh == 0:
            monitor.adopt(network_at(window, tick, span))
        seen |= dict.fromkeys(monitor.report().alerts)
    return list(seen)


def identities(alerts):
    return [(alert.kind.value, alert.source, alert.target) for alert in alerts]
