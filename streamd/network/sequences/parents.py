"""The search for one target's direct causes."""

from collections.abc import Sequence

from streamd.network.findings import Reason
from streamd.network.sequences.inquiry import Effect, Given, Inquiry

_CLEAR_NATS = 10.0


class Search:
    """Puts all questions about a target together. An effect holds if its p is within `level`."""

    def __init__(self, inquiries: Sequence[Inquiry], level: float) -> None:
        self._inquiries, self._level = inquiries, level
        self._effects: dict[tuple[int, Given], Effect] = {}

    def parents(self, candidates: Sequence[int], required: Given) -> Given:
        """Add the source that says most, drop those that it makes idle, and repeat."""
        chosen, seen = required, set[Given]()
        while chosen not in seen:
            seen.add(chosen)
            rest = [source for source in candidates if source not in chosen]
            for source in sorted(rest, key=lambda source: -self._promise(source, chosen)):
                if self._holds(self.effect(source, chosen)):
                    chosen = self._pruned(chosen | {source}, required)
                    break
        return chosen

    def effect(self, source: int, given: Given) -> Effect:
        """The answers to all questions as one. Only those that hold count, if any do."""
        if (source, given) not in self._effects:
            effects = [inquiry.effect(source, given) for inquiry in self._inquiries]
            counted = [effect for effect in effects if self._holds(effect)] or effects
            surest = min(counted, key=lambda effect: effect.p_value)
            self._effects[source, given] = Effect(
                sum(max(effect.nats, 0.0) for effect in counted),
                min(1.0, len(effects) * surest.p_value),
                surest.lag_seconds,
                surest.substantial,
            )
        return self._effects[source, given]

    def why_not(self, source: int, parents: Given) -> Reason:
        effect = self.effect(source, parents)
        if self._holds(effect):
            return Reason.NOT_ENOUGH_EVIDENCE
        if parents and self._holds(self.effect(source, frozenset())):
            return Reason.OTHER_STREAMS
        if effect.p_value <= self._level:
            return Reason.TOO_SMALL
        alone = max(inquiry.promise_alone(source) for inquiry in self._inquiries)
        return Reason.OWN_PAST if alone > _CLEAR_NATS else Reason.UNRELATED

    def _holds(self, effect: Effect) -> bool:
        return effect.substantial and effect.p_value <= self._level

    def _promise(self, source: int, given: Given) -> float:
        return sum(max(inquiry.promise(source, given), 0.0) for inquiry in self._inquiries)

    def _pruned(self, chosen: Given, required: Given) -> Given:
        effects = {source: self.effect(source, chosen - {source}) for source in chosen - required}
        if idle := [source for source in sorted(effects) if not self._holds(effects[source])]:
            weakest = min(idle, key=lambda source: effects[source].nats)
            return self._pruned(chosen - {weakest}, required)
        return chosen
