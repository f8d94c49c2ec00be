"""Direct links between irregular symbolic streams, from their symbols and from their times."""

import math

from streamd.network.findings import Findings, Link, Reason, Rules, Verdict
from streamd.network.sequences import screen
from streamd.network.sequences.inquiry import Effect, Given, Inquiry
from streamd.network.sequences.parents import Search
from streamd.network.sequences.questions import Question
from streamd.network.sequences.tracks import tracks_of
from streamd.network.sequences.turns import take_turns
from streamd.symbols.evidence import Evidence

_FEWEST_EVENTS = 16
_MOST_EVENTS = 12_000


def find_sequence_links(evidence: Evidence, rules: Rules) -> Findings:
    """Links that hold given the target's own past and its other parents among the sequences.

    A sequence moves in events, not in ticks, so `rules.min_bits` is asked of each event of the
    slower stream. A link's `bits` are for a tick of one entity, as everywhere.
    """
    if len(evidence.sequences.names) < 2 or not len(evidence.sequences.time):
        return Findings((), lambda source, target: Verdict(Reason.TOO_LITTLE_DATA))
    study = _Study(evidence, rules)
    return Findings(study.links, study.explain)


class _Study:
    def __init__(self, evidence: Evidence, rules: Rules) -> None:
        log = evidence.sequences
        self._names, self._rules, self._tick_seconds = log.names, rules, evidence.tick_seconds
        self._tracks = tracks_of(log)
        self._ticks = max(self._tracks[0].clock.seconds / evidence.tick_seconds, 1.0)
        self._asks = [Question.which] if take_turns(log) else [Question.which, Question.when]
        self._screen = screen.Screen(self._tracks)
        self._usable = {
            name: index
            for index, name in enumerate(log.names)
            if evidence.streams[name].usable and len(self._tracks[index]) >= _FEWEST_EVENTS
        }
        self._parents: dict[str, Given] = {}
        self.links = [link for target in self._usable for link in self._links_into(target)]
        self.links += [
            self._link(source, target, Effect())
            for source, target in sorted(rules.required)
            if {source, target} <= set(log.names) and not {source, target} <= self._usable.keys()
        ]

    def explain(self, source: str, target: str) -> Verdict:
        if not {source, target} <= self._usable.keys():
            return Verdict(Reason.TOO_LITTLE_DATA)
        index, search = self._usable[source], self._search(target)
        parents = self._parents[target] - {index}
        reason, effect = search.why_not(index, parents), search.effect(index, parents)
        others = sorted(parents) if reason is Reason.OTHER_STREAMS else []
        names = tuple(self._names[other] for other in others)
        return Verdict(reason, names, effect.p_value, self._bits(effect))

    def _links_into(self, target: str) -> list[Link]:
        rules, usable = self._rules, self._usable
        required = frozenset(usable[a] for a, b in rules.required if b == target and a in usable)
        sources = [
            index
            for name, index in usable.items()
            if name != target and (name, target) not in rules.forbidden
        ]
        if len(sources) > screen.SHORTLIST:
            sources = self._screen.shortlist(self._questions(target, screen.EVENTS), sources)
        search = self._search(target)
        parents = self._parents[target] = search.parents(sources, required)
        return [
            self._link(self._names[source], target, search.effect(source, parents - {source}))
            for source in sorted(parents)
        ]

    def _questions(self, target: str, most: int) -> list[Question]:
        return [ask(self._tracks[self._usable[target]], most) for ask in self._asks]

    def _search(self, target: str) -> Search:
        least_nats = self._rules.min_bits * math.log(2)
        questions = self._questions(target, _MOST_EVENTS)
        inquiries = [Inquiry(question, self._tracks, least_nats) for question in questions]
        return Search(inquiries, self._rules.false_discovery_rate)

    def _link(self, source: str, target: str, effect: Effect) -> Link:
        lag = effect.lag_seconds or self._tick_seconds
        return Link(source, target, lag, self._bits(effect), effect.p_value)

    def _bits(self, effect: Effect) -> float:
        return effect.nats / math.log(2) / self._ticks
