"""Machines in a stream's own terms, as JSON and as Graphviz DOT."""

from collections.abc import Sequence
from typing import Any

from streamd.automata.machines import PFSA, Machine
from streamd.text import printable

# Graphviz reads entities and backslash codes even in quoted labels.
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def describe(
    machine: Machine, source_labels: Sequence[str], target_labels: Sequence[str]
) -> dict[str, Any]:
    """The document that `streamd model --json` prints.

    >>> coin = PFSA.of(next=[[0, 0]], emit=[[0.75, 0.25]])
    >>> describe(coin, ["up", "down"], ["up", "down"])["states"]
    [{'id': 0, 'weight': 1.0, 'next': {'up': 0, 'down': 0}, 'emit': {'up': 0.75, 'down': 0.25}}]
    """
    return {
        "gamma": machine.gamma,
        "gamma_interval": list(machine.gamma_interval),
        **({"entropy_rate": machine.entropy_rate} if isinstance(machine, PFSA) else {}),
        "states": [
            {
                "id": state,
                "weight": float(machine.weight[state]),
                "next": dict(zip(source_labels, machine.next[state].tolist(), strict=True)),
                "emit": dict(zip(target_labels, machine.emit[state].tolist(), strict=True)),
            }
            for state in range(machine.size)
        ],
    }


def to_dot(
    machine: Machine, source_labels: Sequence[str], target_labels: Sequence[str], title: str = ""
) -> str:
    """A graph with each state's predictions in its box, and the source's symbols on the arrows."""
    lines = [f"label={_quoted([title])}", "labelloc=t", "rankdir=LR", "node [shape=box]"]
    for state in range(machine.size):
        heading = f"state {state} ({100 * machine.weight[state]:.3g}%)"
        text = _quoted([heading, *predictions(machine, state, target_labels)])
        lines.append(f"{state} [label={text}]")
        lines += [
            f"{state} -> {successor} [label={_quoted(labels)}]"
            for successor, labels in arrows(machine, state, source_labels).items()
        ]
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def predictions(machine: Machine, state: int, labels: Sequence[str]) -> list[str]:
    """Each symbol that can come next, with its probability."""
    chances = zip(labels, machine.emit[state], strict=True)
    return [f"{label}: {chance:.3g}" for label, chance in chances if chance > 0]


def arrows(machine: Machine, state: int, labels: Sequence[str]) -> dict[int, list[str]]:
    """The symbols that lead to each next state, without those that a PFSA never emits here."""
    grouped: dict[int, list[str]] = {}
    possible = machine.likelihood[state] > 0
    for label, successor, shown in zip(labels, machine.next[state].tolist(), possible, strict=True):
        if shown:
            grouped.setdefault(successor, []).append(label)
    return grouped


def _quoted(lines: Sequence[str]) -> str:
    return '"' + "\\n".join(printable(line).translate(_DOT_ESCAPES) for line in lines) + '"'
