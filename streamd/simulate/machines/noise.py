"""Insertions, deletions and replacements, in exact numbers and from a word's own alphabet."""

from collections.abc import Iterable

import numpy as np

from streamd.arrays import Bools, Ints
from streamd.errors import UserError
from streamd.simulate.checks import Rng, within


def replace_symbols(
    rng: Rng, word: str, *, count: int | None = None, level: float = 0.1, alphabet: str = ""
) -> str:
    """Change exactly `count` symbols, or the share `level`, each into another one.

    New symbols come from the word itself and from `alphabet`.
    """
    letters, symbols = _encode(word, alphabet)
    noisy = replaced(rng, symbols, len(letters), changes(len(word), level, count))
    return "".join(letters[noisy].tolist())


def insert_or_delete_symbols(
    rng: Rng,
    word: str,
    *,
    count: int | None = None,
    level: float = 0.1,
    insertions: float = 0.5,
    alphabet: str = "",
) -> str:
    """Make exactly `count` edits, or `level` times the length, each an insertion or a deletion.

    `insertions` is the probability of the former. No edit undoes another.
    """
    letters, symbols = _encode(word, alphabet)
    noisy, _, _ = edited(rng, symbols, len(letters), changes(len(word), level, count), insertions)
    return "".join(letters[noisy].tolist())


def changes(length: int, level: float, count: int | None = None) -> int:
    if count is None:
        within(0, 1, level=level)
        return round(level * length)
    if not 0 <= count <= length:
        raise UserError(f"{count} changes do not fit a word of {length} symbols")
    return count


def replaced(rng: Rng, word: Ints, alphabet: int, count: int) -> Ints:
    if count and alphabet < 2:
        raise UserError("replacement needs an alphabet of two symbols, but this one has only one")
    noisy, places = word.copy(), rng.choice(len(word), count, replace=False)
    noisy[places] = (word[places] + 1 + rng.integers(alphabet - 1, size=count)) % alphabet
    return noisy


def edited(
    rng: Rng, word: Ints, alphabet: int, count: int, insertions: float
) -> tuple[Ints, Ints, Bools]:
    """The noisy word; each symbol's old place, or the one it was put before; and which are new."""
    within(0, 1, insertions=insertions)
    added = rng.binomial(count, insertions)
    kept = np.delete(np.arange(len(word)), rng.choice(len(word), count - added, replace=False))
    places = np.concatenate([rng.integers(len(word) + 1, size=added), kept])
    symbols = np.concatenate([rng.integers(alphabet, size=added), word[kept]])
    order = np.argsort(places, kind="stable")
    return symbols[order], places[order], order < added


def _encode(word: str, alphabet: Iterable[str]) -> tuple[np.ndarray, Ints]:
    letters = np.array(sorted({*word, *alphabet}), str)
    return letters, np.searchsorted(letters, np.array(list(word), str))
