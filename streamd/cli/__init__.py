"""The `streamd` command: one thin module a subcommand, imported only when it runs."""

import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from streamd.errors import UserError

COMMANDS = {
    "demo": "Run the daemon on a built-in simulated service.",
    "run": "Run the daemon on Kafka.",
    "check-config": "Validate settings and print the memory that they imply.",
    "inspect": "Show what a file or a topic holds, and settings to start from.",
    "analyze": "Replay a file through the daemon's pipeline and print the network.",
    "model": "Print a stream's automaton, or the crossed automaton of a pair.",
    "influence": "Print the influence of one stream on another at each tick.",
    "suspects": "Rank the streams where a disturbance may have begun.",
    "produce": "Send a file's events to Kafka.",
    "simulate": "Generate events whose causal graph is known.",
    "evaluate": "Score a network against the true graph.",
}


def main(arguments: Sequence[str] | None = None) -> None:
    # streamd spreads its own work over the cores; threads inside BLAS would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streamd").setLevel(logging.INFO)
    app = App(
        name="streamd",
        help="Find out, live, which telemetry and alarm streams drive which.",
        result_action="return_value",
    )
    for rank, (name, summary) in enumerate(COMMANDS.items()):
        module = f"streamd.cli.{name.replace('-', '_')}"
        app.command(f"{module}:command", name=name, help=summary, sort_key=rank)
    try:
        app(arguments, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError:
        sys.exit(2)
    except UserError as error:
        print(f"streamd: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
