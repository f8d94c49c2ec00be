"""The search over all pairs with a sampled stream: shared out by target, then gathered."""

import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from streamd.network.findings import Findings, Link, Reason, Rules, Verdict
from streamd.network.sampled.baseline import Profile
from streamd.network.sampled.couplings import find_couplings
from streamd.network.sampled.explain import Explainer
from streamd.network.sampled.problem import Problem
from streamd.network.sampled.screening import Screen
from streamd.network.sampled.shadows import find_shadows
from streamd.network.sampled.share import Assignment, Outcome, Share
from streamd.network.sampled.shifts import find_segments
from streamd.symbols.evidence import Evidence, Panel
from streamd.symbols.pairs import with_occurrences

_SHARES = 8
_THREADS = 2


class SampledSearch:
    """Keeps count tables between refreshes; what `find` returns depends only on its arguments."""

    def __init__(self) -> None:
        self._shares = [Share() for _ in range(_SHARES)]

    def find(self, evidence: Evidence, rules: Rules, known: Sequence[Link] = ()) -> Findings:
        """Links that involve a sampled stream, and the `known` ones that those do not explain."""
        if not evidence.panel.names:
            return Findings(known, lambda _source, _target: Verdict(Reason.TOO_LITTLE_DATA))
        panel = with_occurrences(evidence)
        sampled = set(evidence.panel.names)
        with ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1)) as pool:
            profiles = _profiles(pool, evidence, panel)
            segments = find_segments(panel.entity, [p.jumps for p in profiles.values()])
            problem = Problem(panel, profiles, rules, segments)
            outcomes = self._search(pool, problem, list(_assignments(problem, sampled, known)))
        parents = {row: outcome.parents for row, outcome in outcomes.items()}
        shadows = find_shadows(parents, {row: o.blur for row, o in outcomes.items()})
        names = panel.names
        links = {
            (names[p.source], names[row]): (p.lag * evidence.tick_seconds, p.bits, p.p_value)
            for row, found in parents.items()
            for p in found
            if not (p.imitated or (p.source, row) in shadows)
            or (names[p.source], names[row]) in rules.required
        }
        for pair in sorted(rules.required):
            if sampled.intersection(pair):
                links.setdefault(pair, (evidence.tick_seconds, 0.0, 1.0))
        refuted = {(names[s], names[row]) for row, o in outcomes.items() for s in o.refuted}
        refuted -= rules.required
        rows = [row for row in outcomes if names[row] in sampled]
        errors = np.array([outcomes[row].errors for row in rows])
        choices = {row: outcome.choice for row, outcome in outcomes.items()}
        return Findings(
            [Link(*pair, *measures) for pair, measures in links.items()]
            + [link for link in known if (link.source, link.target) not in refuted],
            Explainer(evidence, replace(problem, profiles={}), choices, shadows),
            find_couplings([names[row] for row in rows], errors, rules),
        )

    def _search(
        self, pool: Executor, problem: Problem, assignments: list[Assignment]
    ) -> dict[int, Outcome]:
        if not assignments:
            return {}
        screen = Screen.of(problem.profiles, len(problem.panel.tick), problem.max_lag)
        parts: list[list[Assignment]] = [[] for _ in self._shares]
        for task in assignments:
            # By name, so that a target stays with its tables as other streams come and go.
            name = problem.panel.names[task.row].encode(errors="replace")
            parts[zlib.crc32(name) % len(parts)].append(task)
        results = pool.map(lambda s, part: s.search(problem, screen, part), self._shares, parts)
        return dict(sorted(item for result in results for item in result.items()))


def _profiles(pool: Executor, evidence: Evidence, panel: Panel) -> Mapping[int, Profile]:
    def profile(row: int) -> Profile | None:
        stream = evidence.streams[panel.names[row]]
        return Profile.of(panel, row, stream.kind) if stream.usable else None

    profiles = pool.map(profile, range(len(panel.names)))
    return {row: found for row, found in enumerate(profiles) if found}


def _assignments(
    problem: Problem, sampled: set[str], known: Sequence[Link]
) -> Iterator[Assignment]:
    names, rules = problem.panel.names, problem.rules
    rows = {names[row]: row for row in problem.profiles}
    is_sampled = np.array([name in sampled for name in names])

    def by_target(pairs: frozenset[tuple[str, str]]) -> dict[str, list[int]]:
        sources: dict[str, list[int]] = {name: [] for name in rows}
        for source, target in sorted(pairs):
            if source in rows and target in rows and source != target:
                sources[target].append(rows[source])
        return sources

    forbidden, required = by_target(rules.forbidden), by_target(rules.required)
    given = by_target(frozenset((link.source, link.target) for link in known))
    for name, row in rows.items():
        allowed = is_sampled | is_sampled[row]
        mine = tuple(source for source in required[name] if allowed[source])
        allowed[forbidden[name]] = False
        allowed[row] = True
        yield Assignment(row, allowed, mine, tuple(given[name]))
