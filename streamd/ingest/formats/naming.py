"""From a metric and its labels to a stream and an entity."""

import logging
import re
from collections.abc import Callable, Iterable, Sized
from fnmatch import translate
from typing import NamedTuple, TypeVar

from streamd.config.formats import FormatSettings
from streamd.ingest.formats.rows import Reason, Refusal, Row

log = logging.getLogger(__name__)

Labels = tuple[tuple[str, str], ...]
Some = TypeVar("Some", bound=Sized)

_CACHED_BYTES = 2**25
_OVERHEAD_BYTES = 200
_MOST_WARNINGS = 20
_MOST_LABELS = 256
_NAME_ESCAPES = str.maketrans({mark: "\\" + mark for mark in "\\,={}"})
_ENTITY_ESCAPES = str.maketrans({mark: "\\" + mark for mark in "\\/"})


def matcher(patterns: Iterable[str]) -> Callable[[str], object]:
    """A test for shell-style patterns. Only `*` and `?` are special: names hold brackets."""
    parts = [translate(pattern.replace("[", "[[]")) for pattern in patterns]
    return re.compile("|".join(parts) or "(?!)").match


def few(labels: Some) -> Some:
    """Refuse a crowd of labels before they are gone through for each of a record's events."""
    if len(labels) > _MOST_LABELS:
        raise Refusal(Reason.TOO_LARGE, f"a series has over {_MOST_LABELS} labels")
    return labels


def field_name(metric: str, field: str) -> str:
    """As in Telegraf, a field called `value` takes its metric's name.

    >>> field_name("cpu", "idle"), field_name("load", "value"), field_name("", "/ports/state")
    ('cpu.idle', 'load', '/ports/state')
    """
    if not metric:
        return field
    return metric if field == "value" else f"{metric}.{field}"


class Place(NamedTuple):
    """What a set of labels gives: the end of a stream's name, and the entity."""

    suffix: str
    entity: str

    def histogram(
        self, name: str, time: float | str | None, count: float, total: float, delta: bool
    ) -> tuple[Row, Row]:
        """A histogram's two streams.

        A cumulative histogram's mean needs the sample before, which may be in another
        partition. So its stream carries the running sum, which is divided once it is in order.
        """
        if delta:
            total = total / count if count else float("nan")
        counted, mean = ("delta", "gauge") if delta else ("counter", "counter")
        return (
            Row(f"{name}_count{self.suffix}", time, count, self.entity, counted),
            Row(f"{name}_mean{self.suffix}", time, total, self.entity, mean),
        )


class Naming:
    """Names streams `metric{label=value,...}`, so that distinct labels give distinct names."""

    def __init__(self, settings: FormatSettings, name_length: int) -> None:
        self._entity_labels = settings.entity_labels
        self._named = matcher(settings.name_labels)
        self._dropped = matcher(settings.drop_labels)
        self._name_length = name_length
        self._places: dict[Labels, tuple[Place, dict[str, str]]] = {}
        self._first_left_out: dict[tuple[str, Place], dict[str, str]] = {}
        self._cached_bytes = 0
        self._warned: set[str] = set()

    def check(self, name: str) -> str:
        """Refuse a long part before it is copied into the name of each of a record's events."""
        if len(name) > self._name_length:
            detail = f"{name[:40]!r}… is longer than limits.name_length ({self._name_length})"
            raise Refusal(Reason.NAME_TOO_LONG, detail)
        return name

    def place(self, metric: str, labels: Labels) -> Place:
        if self._cached_bytes > _CACHED_BYTES:
            self._places, self._first_left_out, self._cached_bytes = {}, {}, 0
        known = self._places.get(labels)
        if known is None:
            known = self._places[labels] = self._build(labels)
            self._cached_bytes += sum(
                _OVERHEAD_BYTES + len(key) + len(text) for key, text in labels
            )
        place, left_out = known
        if left_out and metric:
            self._report_merges(metric, place, left_out)
        return place

    def _build(self, given: Labels) -> tuple[Place, dict[str, str]]:
        """The place, and the labels that are in neither of its parts."""
        # As in Prometheus, an empty label is the same as none.
        labels = {self.check(key): text for key, text in given if text}
        parts = [self.check(labels.pop(key, "")) for key in self._entity_labels]
        if len(parts) > 1:
            parts = [part.translate(_ENTITY_ESCAPES) for part in parts]
        pairs = [
            f"{key.translate(_NAME_ESCAPES)}={self.check(labels.pop(key)).translate(_NAME_ESCAPES)}"
            for key in sorted(labels)
            if self._named(key) and not self._dropped(key)
        ]
        suffix = "{" + ",".join(pairs) + "}" if pairs else ""
        return Place(self.check(suffix), self.check("/".join(parts).rstrip("/"))), labels

    def _report_merges(self, metric: str, place: Place, left_out: dict[str, str]) -> None:
        first = self._first_left_out.get((metric, place))
        if first is None:
            self._first_left_out[metric, place] = left_out
            self._cached_bytes += _OVERHEAD_BYTES + len(metric)
        elif first != left_out and len(self._warned) < _MOST_WARNINGS:
            key = min(key for key, _ in first.items() ^ left_out.items())
            if key[:80] not in self._warned:
                self._warned.add(key[:80])
                log.warning(
                    "Series of %r that differ only in the label %r are read as one stream, "
                    "because the settings leave that label out of names",
                    metric[:80],
                    key[:80],
                )
