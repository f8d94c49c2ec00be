"""Many machines packed into flat arrays, so that one kernel call runs them all."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamd.arrays import MISSING, Bools, Floats, Ids, Ints, Symbols
from streamd.automata.machines import PFSA, Machine
from streamd.automata.tracking import predict_run
from streamd.kernel import kernel

FREQUENCIES, OWN_MODEL, FIRST_PARENT = range(3)
"""The order of a target's experts."""


class Expert(NamedTuple):
    """A machine, the row that it reads, and the ticks by which that row is delayed."""

    machine: Machine
    row: int
    delay: int = 0


class Experts(NamedTuple):
    """Target i has `outcomes[i]` symbols and the experts from `first_expert[i]` to the next's.

    Expert j has the states from `first_state[j]` to the next's. Tables are padded to one width.
    """

    outcomes: Ints
    first_expert: Ints
    row: Ints
    delay: Ints
    first_state: Ints
    next: Ids
    likelihood: Floats
    emit: Floats
    weight: Floats

    @classmethod
    def pack(cls, teams: Sequence[Sequence[Expert]]) -> "Experts":
        experts = [expert for team in teams for expert in team]
        machines = [expert.machine for expert in experts]
        first_state = np.cumsum([0, *(machine.size for machine in machines)])
        widths = (max(each.next.shape[1], each.emit.shape[1]) for each in machines)
        shape = (int(first_state[-1]), max(widths, default=0))
        table, likelihood, emit = np.zeros(shape, np.int32), np.ones(shape), np.zeros(shape)
        for machine, first in zip(machines, first_state.tolist(), strict=False):
            states, smoothed = slice(first, first + machine.size), _smoothed(machine)
            table[states, : machine.next.shape[1]] = machine.next
            emit[states, : smoothed.shape[1]] = smoothed
            if isinstance(machine, PFSA):
                likelihood[states] = emit[states]
        return cls(
            np.array([team[0].machine.emit.shape[1] for team in teams], np.int64),
            np.cumsum([0, *map(len, teams)]),
            np.array([expert.row for expert in experts], np.int64),
            np.array([expert.delay for expert in experts], np.int64),
            first_state,
            table,
            likelihood,
            emit,
            np.concatenate([np.empty(0), *(machine.weight for machine in machines)]),
        )


def _smoothed(machine: Machine) -> Floats:
    """`emit` with one more sample in each state, so that no symbol is infinitely surprising."""
    counts = min(machine.samples, 1e12) * machine.weight[:, None] * machine.emit
    overall = counts.sum(axis=0) + 0.5
    counts += overall / overall.sum()
    counts /= counts.sum(axis=1, keepdims=True)
    return counts


@kernel
def opinions(experts: Experts, target: int, symbols: Symbols, clock: Ints) -> Floats:
    """`[expert, column]` is the distribution that each of a target's experts gives that column.

    `clock` rises by one a column within a run of ticks, so that no delay reaches out of a run.
    """
    first, last, columns = (
        experts.first_expert[target],
        experts.first_expert[target + 1],
        len(clock),
    )
    out = np.empty((last - first, columns + 1, experts.outcomes[target]))
    delayed = np.empty(columns, np.int8)
    for expert in range(first, last):
        delay, row = experts.delay[expert], symbols[experts.row[expert]]
        for t in range(columns):
            same_run = t >= delay and clock[t] - clock[t - delay] == delay
            delayed[t] = row[t - delay] if same_run else MISSING
        a, b = experts.first_state[expert], experts.first_state[expert + 1]
        table, likelihood, emit = experts.next[a:b], experts.likelihood[a:b], experts.emit[a:b]
        predict_run(table, likelihood, emit, experts.weight[a:b], delayed, out[expert - first])
    return out


@kernel
def _fuse(said: Floats, column: int, trust: Floats, geometric: bool, fused: Floats) -> None:
    """The weighted mean, arithmetic or geometric, of what the experts said of one column."""
    top, total = -math.inf, 0.0
    for outcome in range(len(fused)):
        fused[outcome] = 0.0
        for expert in range(len(said)):
            chance = said[expert, column, outcome]
            fused[outcome] += trust[expert] * (math.log(chance) if geometric else chance)
        top = max(top, fused[outcome])
    for outcome in range(len(fused)):
        if geometric:
            fused[outcome] = math.exp(max(fused[outcome] - top, -50.0))
        total += fused[outcome]
    for outcome in range(len(fused)):
        fused[outcome] /= total


@kernel
def score(
    experts: Experts,
    trust: Floats,
    geometric: bool,
    symbols: Symbols,
    clock: Ints,
    tick: Ints,
    scored: Bools,
    newest: Bools,
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each target: the forecast after the `newest` columns and, over the `scored` columns,
    the surprise at the last tick, the bits saved over its own model and the number of samples.
    """
    targets = len(experts.outcomes)
    forecast = np.zeros((targets, experts.emit.shape[1]))
    surprise, saved, samples = np.zeros(targets), np.zeros(targets), np.zeros(targets)
    for target in range(targets):
        first = experts.first_expert[target]
        said, actual = opinions(experts, target, symbols, clock), symbols[experts.row[first]]
        fused = np.empty(experts.outcomes[target])
        last_tick, at_last_tick = 0, 0
        for t in range(len(clock)):
            if scored[t] and actual[t] != MISSING:
                _fuse(said, t, trust[first:], geometric, fused)
                bits = -math.log2(fused[actual[t]])
                saved[target] += -math.log2(said[OWN_MODEL, t, actual[t]]) - bits
                samples[target] += 1
                if at_last_tick == 0 or tick[t] > last_tick:
                    last_tick, at_last_tick = tick[t], 0
                if tick[t] == last_tick:
                    at_last_tick += 1
                    surprise[target] += (bits - surprise[target]) / at_last_tick
            if newest[t]:
                _fuse(said, t + 1, trust[first:], geometric, fused)
                for outcome in range(len(fused)):
                    forecast[target, outcome] += fused[outcome]
    return forecast, surprise, saved, samples
