"""The `streamd` command: one thin module a subcommand, imported only when it runs."""

import atexit
import errno
import gc
import io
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
    _prepare_process()
    app = App(
        name="streamd",
        help="Find out, live, which telemetry and alarm streams drive which.",
        result_action="return_value",
    )
    for rank, (name, summary) in enumerate(COMMANDS.items()):
        module = f"streamd.cli.{name.replace('-', '_')}"
        app.command(f"{module}:command", name=name, help=summary, sort_key=rank)
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants.
        _drop_output()
        sys.exit(141)
    except (CycloptsError, UserError, OSError) as error:
        print(f"streamd: {error}", file=sys.stderr)
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            _drop_output()
        sys.exit(2)


def _prepare_process() -> None:
    # streamd spreads its own work over the cores; threads inside BLAS would only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects that last. Searching them for garbage, as they load and again
    # at exit, would take a quarter of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streamd").setLevel(logging.INFO)


def _drop_output() -> None:
    """Python would try to write what is left at exit, and complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
