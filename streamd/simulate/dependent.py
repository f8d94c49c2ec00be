"""Networks of AGDES machines: irregular symbolic streams whose causes are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_letters
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from streamd.arrays import Floats, Ints
from streamd.errors import UserError
from streamd.events import Events, Form
from streamd.simulate.checks import Rng, affordable, one_of, seeded, within
from streamd.simulate.graphs import edge_count, random_dag, shuffled_names
from streamd.simulate.machines import Machine, Size, draw, noise
from streamd.simulate.machines.behaviour import Behaviour
from streamd.simulate.machines.machine import digraph, quoted
from streamd.simulate.result import START, Simulation

NoiseKind = Literal["replace", "insert", "delete", "insert-delete"]
Carrier = Literal["both", "symbols", "times"]
_INSERTIONS = {"insert": 1.0, "delete": 0.0, "insert-delete": 0.5}
_REDRAWS = 2000


@dataclass(frozen=True, kw_only=True)
class Agdes:
    """The design of a random acyclic graph of producers and transducers.

    Attributes:
        streams: Number of streams.
        edges: Number of links. The default is one for each stream.
        density: Share of all possible links, in place of their number.
        ticks: Length in seconds. A producer writes about one symbol a second.
        strength: Probability that a transducer heeds a symbol. At 1 it is deterministic.
        states: States of each machine.
        alphabet: Symbols of each machine.
        transitions: Transitions from each state of a producer.
        output_transitions: Transitions from each writing state of a transducer.
        ratio: Reading states for each writing state of a transducer.
        load: Share of the time that a transducer spends on writing, while its input waits.
        noise: Share of each stream's symbols that noise changes.
        noise_kind: What noise does to a symbol.
        propagate: Let transducers read the noise. Otherwise only the observer sees it.
        carrier: What shows the links. With `symbols`, each stream keeps a clock of its own and
            reads the newest input, so times say nothing. With `times`, the times are those of
            `both`, but each stream's symbols are shuffled.
    """

    streams: int = 8
    edges: int | None = None
    density: float | None = None
    ticks: int = 3000
    strength: float = 0.8
    states: Size = draw.STATES
    alphabet: Size = draw.ALPHABET
    transitions: Size = draw.PRODUCER_TRANSITIONS
    output_transitions: Size = draw.TRANSDUCER_TRANSITIONS
    ratio: float = 0.3
    load: float = 0.1
    noise: float = 0.0
    noise_kind: NoiseKind = "replace"
    propagate: bool = False
    carrier: Carrier = "both"

    def __post_init__(self) -> None:
        within(1, 10_000, streams=self.streams)
        within(1, ticks=self.ticks)
        within(0, 1, strength=self.strength, ratio=self.ratio, noise=self.noise)
        within(0, 1, density=self.density or 0)
        within(0.001, 0.9, load=self.load)
        one_of(get_args(NoiseKind), noise_kind=self.noise_kind)
        one_of(get_args(Carrier), carrier=self.carrier)
        draw.check_sizes(self.states, self.alphabet, self.transitions)
        draw.check_sizes(self.states, self.alphabet, self.output_transitions)
        if self.edges is not None and self.density is not None:
            raise UserError("edges and density both set the number of links: give only one")
        for name in "alphabet", "transitions":
            if getattr(self, name).high < 2:
                raise UserError(f"{name} allows only 1, which leaves a producer no randomness")
        if self.links and self.states.high < 2:
            raise UserError("states allows only 1, but a transducer must both read and write")
        if self.links and self.states.high == 2:
            raise UserError("with at most 2 states, a transducer's output ignores its input")

    @property
    def links(self) -> int:
        return edge_count(self.streams, self.edges, self.density)


class _Node(NamedTuple):
    machine: Machine
    parents: Sequence[int]
    live: Ints
    """The symbols that it goes on writing."""
    rate: float
    """About how many it writes in a second."""


class _Track(NamedTuple):
    time: Floats
    symbol: Ints


def agdes(seed: int = 0, **parameters: Any) -> Simulation:
    """Draw a graph of machines and run it. The parameters are those of `Agdes`.

    >>> simulation = agdes(seed=1, streams=3, edges=2, ticks=50)
    >>> len(simulation.truth), sorted(simulation.drawings)
    (2, ['graph.dot', 's0.dot', 's1.dot', 's2.dot'])
    """
    design = Agdes(**parameters)
    # Separate generators keep the graph, and what lies under the noise, the same across variants.
    structure, running, spoiling = seeded(seed).spawn(3)
    names = shuffled_names(structure, "s", design.streams)
    pairs = random_dag(structure, design.streams, design.links)
    nodes = _draw_nodes(structure, design, pairs, names)
    passed: list[_Track] = []
    seen: list[_Track] = []
    for node in nodes:
        clean = _run(running, design, node, [(nodes[p], passed[p]) for p in node.parents])
        noisy = _spoil(spoiling, design, clean, len(node.machine.outputs))
        passed.append(noisy if design.propagate else clean)
        if design.carrier == "times":
            noisy = _Track(noisy.time, spoiling.permutation(noisy.symbol))
        seen.append(noisy)
    edges = [(names[a], names[b]) for a, b in pairs]
    graph = digraph([*map(quoted, sorted(names)), *(f'"{a}" -> "{b}"' for a, b in edges)])
    drawings = {f"{name}.dot": n.machine.to_dot() for name, n in zip(names, nodes, strict=True)}
    unlinked = design.carrier == "symbols" and design.strength == 0
    truth = frozenset(() if unlinked else edges)
    events = _events(names, nodes, seen)
    return Simulation(events, truth, 1.0, drawings={"graph.dot": graph, **drawings})


def _draw_nodes(rng: Rng, design: Agdes, pairs: Ints, names: Sequence[str]) -> list[_Node]:
    nodes: list[_Node] = []
    events = 0.0
    for index in range(design.streams):
        parents = sorted(pairs[pairs[:, 1] == index, 0], key=lambda parent: names[parent])
        own_rate = rng.uniform(0.5, 1.5)
        if parents:
            behaviour = _transducer(rng, design, {names[p]: nodes[p] for p in parents})
            rate = behaviour.writes_per_read * sum(nodes[p].rate for p in parents)
        else:
            behaviour, rate = _producer(rng, design), own_rate
        rate = own_rate if design.carrier == "symbols" else rate
        nodes.append(_Node(behaviour.machine, parents, behaviour.lasting_outputs, rate))
        events += rate * design.ticks
        affordable(events, "rates multiply along paths, so these ticks, edges and ratio")
    return nodes


def _producer(rng: Rng, design: Agdes) -> Behaviour:
    def attempt() -> Behaviour | None:
        machine = draw.random_producer(
            rng, states=design.states, alphabet=design.alphabet, transitions=design.transitions
        )
        behaviour = Behaviour(machine)
        return behaviour if behaviour.settles and behaviour.keeps_choosing else None

    return _redraw(attempt, "no producer with any randomness")


def _transducer(rng: Rng, design: Agdes, parents: dict[str, _Node]) -> Behaviour:
    """One that reads all its parents' symbols as they come, and ignores none of the parents."""
    inputs: list[str] = []
    live: list[Ints] = []
    for name, parent in parents.items():
        live.append(len(inputs) + parent.live)
        inputs += [f"{name}.{symbol}" for symbol in parent.machine.outputs]

    def attempt() -> Behaviour | None:
        machine = draw.random_transducer(
            rng,
            inputs,
            ratio=design.ratio,
            states=design.states,
            alphabet=design.alphabet,
            transitions=design.output_transitions,
            strength=design.strength,
        )
        behaviour = Behaviour(machine, np.concatenate(live))
        sound = behaviour.settles and behaviour.keeps_reading
        return behaviour if sound and all(map(behaviour.tells_apart, live)) else None

    return _redraw(attempt, f"no transducer that heeds each of its {len(parents)} inputs")


def _redraw(attempt: Callable[[], Behaviour | None], failure: str) -> Behaviour:
    for _ in range(_REDRAWS):
        if behaviour := attempt():
            return behaviour
    raise UserError(f"{failure} came up in {_REDRAWS} draws: allow more states or symbols")


def _run(rng: Rng, design: Agdes, node: _Node, inputs: Sequence[tuple[_Node, _Track]]) -> _Track:
    if not inputs:
        clock = _clock(rng, node.rate, design.ticks)
        return _Track(clock, node.machine.run(rng, length=len(clock))[0])
    offsets = np.cumsum([0] + [len(parent.machine.outputs) for parent, _ in inputs])
    time, word, _ = _merge([track for _, track in inputs], offsets)
    if design.carrier == "symbols":
        clock = _clock(rng, node.rate, design.ticks)
        clock = clock[clock > time.min(initial=np.inf)]
        newest = word[np.searchsorted(time, clock) - 1]
        return _Track(clock, node.machine.run(rng, newest, held=True)[0])
    symbol, reads = node.machine.run(rng, word)
    # A queue: writing starts once the last input has come and the previous output has gone.
    work = rng.exponential(design.load * design.ticks / max(len(symbol), 1), len(symbol))
    ready, worked = np.concatenate([[0.0], time])[reads], np.cumsum(work)
    done = worked + np.maximum.accumulate(ready - (worked - work))
    return _Track(done[done < design.ticks], symbol[done < design.ticks])


def _clock(rng: Rng, rate: float, seconds: float) -> Floats:
    return np.sort(rng.uniform(0, seconds, rng.poisson(rate * seconds)))


def _merge(tracks: Sequence[_Track], offsets: Sequence[int] | Ints) -> tuple[Floats, Ints, Ints]:
    """Times in order, their symbols plus each track's offset, and the track that each is from."""
    time = np.concatenate([track.time for track in tracks])
    order = np.argsort(time, kind="stable")
    origin = np.repeat(np.arange(len(tracks)), [len(track.time) for track in tracks])[order]
    symbol = np.concatenate([track.symbol for track in tracks])[order]
    return time[order], symbol + np.asarray(offsets)[origin], origin


def _spoil(rng: Rng, design: Agdes, track: _Track, alphabet: int) -> _Track:
    count = noise.changes(len(track.time), design.noise)
    if design.noise_kind == "replace":
        return _Track(track.time, noise.replaced(rng, track.symbol, alphabet, count))
    insertions = _INSERTIONS[design.noise_kind]
    symbol, place, new = noise.edited(rng, track.symbol, alphabet, count, insertions)
    bounds = np.concatenate([[0.0], track.time, [design.ticks]])
    time = bounds[place + 1]
    time[new] = rng.uniform(bounds[place[new]], time[new])
    return _Track(np.sort(time), symbol)


def _events(names: Sequence[str], nodes: Sequence[_Node], tracks: Sequence[_Track]) -> Events:
    offsets = [ascii_letters.index(node.machine.outputs[0]) for node in nodes]
    time, text, node = _merge(tracks, offsets)
    return Events(
        time=np.round(START + time, 6),
        stream=np.argsort(np.argsort(names)).astype(np.int32)[node],
        entity=np.zeros(len(time), np.int32),
        form=np.full(len(time), Form.TEXT, np.uint8),
        value=text.astype(np.float64),
        streams=sorted(names),
        texts=tuple(ascii_letters),
    )
