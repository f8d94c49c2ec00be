"""What a stream's past looks like at chosen moments, which are sorted by entity and time."""

import math

import numpy as np

from streamd.arrays import Codes, Floats, Ids, Ints
from streamd.kernel import kernel
from streamd.network.sequences.tracks import SYMBOLS

PHASE, AGE, EARLIER_AGE, LAST_IN_PHASE, FIRST_IN_PHASE, LAST_WITH_OWN, HISTORY = range(7)
"""The rows of a stream's features. From `HISTORY` on come its latest symbols, newest first."""
DEPTH = 6
WORD = 6
"""How many of the latest events of several streams are read as one word."""
GLANCES = 3
NOTHING = SYMBOLS
_MOST_ANSWERS = 6
_LONGEST_BATCH = 4


@kernel
def latest_rows(time: Floats, entity: Ids, at_time: Floats, at_entity: Ids) -> Ints:
    """For each moment, the row of its entity's last event before it, or -1."""
    latest = np.empty(len(at_time), np.int64)
    row = 0
    for moment in range(len(at_time)):
        now, here = at_time[moment], at_entity[moment]
        while row < len(time) and (entity[row] < here or (entity[row] == here and time[row] < now)):
            row += 1
        latest[moment] = row - 1 if row and entity[row - 1] == here else -1
    return latest


@kernel
def describe(
    source: tuple[Floats, Ids, Codes],
    target: tuple[Floats, Ids, Codes],
    gap: float,
    latest: Ints,
    own: Ints,
    now: Floats,
    features: Codes,
) -> None:
    """Fill in the source's features. `latest` and `own` are the two streams' latest rows.

    A batch is a run of the source's events with none of the target's among them, and answers are
    the target's events since. Together they are the phase of the exchange.
    """
    time, entity, symbol = source
    own_time, own_entity, own_symbol = target
    for moment in range(len(latest)):
        row, mine = latest[moment], own[moment]
        known = _newer(time, entity, row, -np.inf, DEPTH)
        answers = _newer(own_time, own_entity, mine, time[row], _MOST_ANSWERS) if known else 0
        asked = mine - answers
        before = own_time[asked] if asked >= 0 and own_entity[asked] == entity[row] else -np.inf
        batch = _newer(time, entity, row, before, _LONGEST_BATCH)
        last = symbol[row] if known else NOTHING
        first = symbol[row - batch + 1] if batch else NOTHING
        features[PHASE, moment] = batch * (_MOST_ANSWERS + 1) + answers
        features[AGE, moment] = _octave(now[moment] - time[row], gap) if known else 0
        features[EARLIER_AGE, moment] = (
            _octave(now[moment] - time[row - 1], gap) if known > 1 else 0
        )
        features[LAST_IN_PHASE, moment] = last * (_MOST_ANSWERS + 1) + answers
        features[FIRST_IN_PHASE, moment] = first * (_MOST_ANSWERS + 1) + answers
        features[LAST_WITH_OWN, moment] = _pair(last, own_symbol[mine] if mine >= 0 else NOTHING)
        for back in range(DEPTH):
            features[HISTORY + back, moment] = symbol[row - back] if back < known else NOTHING


@kernel
def merge_in(
    source: tuple[Floats, Ids, Codes], latest: Ints, offset: int, times: Floats, word: Codes
) -> None:
    """Insert one stream's latest events into each moment's word, which is sorted by `times`."""
    time, entity, symbol = source
    for moment in range(len(latest)):
        row = latest[moment]
        for back in range(_newer(time, entity, row, times[-1, moment], WORD)):
            place = WORD
            while place and time[row - back] > times[place - 1, moment]:
                place -= 1
                if place + 1 < WORD:
                    times[place + 1, moment] = times[place, moment]
                    word[place + 1, moment] = word[place, moment]
            if place < WORD:
                times[place, moment] = time[row - back]
                word[place, moment] = min(offset + symbol[row - back], 255)


@kernel
def glance(
    sources: tuple[Floats, Ids, Codes],
    borders: Ints,
    gaps: Floats,
    moments: tuple[Floats, Ids, Codes],
    own_time: Floats,
    features: Codes,
) -> None:
    """A few features of every source: its age, and its last symbol alone and with the target's.

    `moments` holds the target's last symbol at each, and `own_time` when that came.
    """
    now, here, own_symbol = moments
    for source in range(len(gaps)):
        rows = slice(borders[source], borders[source + 1])
        time, symbol = sources[0][rows], sources[2][rows]
        latest = latest_rows(time, sources[1][rows], now, here)
        for moment in range(len(now)):
            row = latest[moment]
            last = symbol[row] if row >= 0 else NOTHING
            unread = row >= 0 and time[row] > own_time[moment]
            age = _octave(now[moment] - time[row], gaps[source]) if row >= 0 else 0
            features[source, 0, moment] = age
            features[source, 1, moment] = 2 * last + unread
            features[source, 2, moment] = _pair(last if unread else NOTHING, own_symbol[moment])


@kernel
def _newer(time: Floats, entity: Ids, row: int, since: float, most: int) -> int:
    """How many of an entity's events up to `row` came after `since`, counting up to `most`."""
    count = 0
    while count < most and row >= count and entity[row - count] == entity[row]:
        if time[row - count] <= since:
            break
        count += 1
    return count


@kernel
def _octave(age: float, gap: float) -> int:
    """From 1, at a thousandth of the usual gap, to 15."""
    return min(max(math.frexp(age / gap)[1] + 10, 1), 15)


@kernel
def _pair(first: int, second: int) -> int:
    return min(first, 15) * 16 + min(second, 15)
