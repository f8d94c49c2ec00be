"""`streamd model`: the automaton of a stream or a pair."""

import json as jsonlib
from pathlib import Path
from typing import TYPE_CHECKING

from streamd.cli.options import DEFAULTS, FileOptions, Flag, load
from streamd.errors import UserError

if TYPE_CHECKING:
    from streamd.automata.labelled import Model


def command(
    file: Path,
    *,
    target: str,
    source: str | None = None,
    lag: int | None = None,
    json: Flag = False,
    dot: Flag = False,
    options: FileOptions = DEFAULTS,
) -> None:
    """Print a stream's own automaton or, with a source, the one from the source to it.

    Parameters
    ----------
    file
        CSV, JSON Lines or Parquet file of events.
    target
        The stream that is predicted.
    source
        The stream that predicts it. By default its own past does.
    lag
        Ticks from the source to the target. By default the pair's strongest lag.
    json
        Print JSON.
    dot
        Print Graphviz DOT.
    """
    from streamd.automata.labelled import model_of
    from streamd.network.infer import strongest_lag

    if json and dot:
        raise UserError("Choose one of --json and --dot.")
    model = model_of(load(file, options).evidence, target, source, lag, find_lag=strongest_lag)
    if json:
        print(jsonlib.dumps(model.document(), indent=2))
    elif dot:
        print(model.to_dot(), end="")
    else:
        _print_table(model)


def _print_table(model: "Model") -> None:
    from streamd.automata.describe import arrows, predictions
    from streamd.automata.machines import PFSA
    from streamd.export.terminal import print_table
    from streamd.text import printable

    machine, (read, predicted) = model.machine, model.labels
    low, high = machine.gamma_interval
    print(printable(model.title))
    print(f"γ = {machine.gamma:.3f} (95% interval {low:.3f} to {high:.3f})")
    if isinstance(machine, PFSA):
        print(f"entropy rate = {machine.entropy_rate:.3g} bits a step")
    reader = (model.source or model.target).name
    headings = ("state", "share", f"next {model.target.name}", f"state after {reader}")
    rows: list[list[str | list[str]]] = []
    for state in range(machine.size):
        onward = arrows(machine, state, read).items()
        moves = [f"{', '.join(labels)} → {successor}" for successor, labels in onward]
        share = f"{100 * machine.weight[state]:.3g}%"
        rows.append([str(state), share, predictions(machine, state, predicted), moves])
    print_table(f"States: {machine.size}", headings, rows)
