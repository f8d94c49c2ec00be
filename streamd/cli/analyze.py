"""`streamd analyze`."""

import sys
from pathlib import Path

from streamd.cli.options import DEFAULTS, FileOptions, Flag, check_outputs, load


def command(
    file: Path,
    *,
    json: Flag = False,
    all_pairs: Flag = False,
    why: tuple[str, str] | None = None,
    html: Path | None = None,
    plot: Path | None = None,
    options: FileOptions = DEFAULTS,
) -> None:
    """Replay a file through the daemon's pipeline and print the network.

    Parameters
    ----------
    file
        Events as CSV, JSON Lines, Parquet or the JSON of a Prometheus range query.
    json
        Print the network as node-link JSON.
    all_pairs
        Also give the plain γ of every ordered pair.
    why
        SOURCE TARGET: say why this pair is or is not an edge, in place of the network.
    html
        Also save the page as this file.
    plot
        Also draw the network in this image file.
    """
    from streamd.export import terminal
    from streamd.export.text import to_json
    from streamd.text import printable

    check_outputs(plot=plot, html=html)
    replay = load(file, options)
    print(terminal.describe_window(replay.window, replay.pipeline.timeline.tally), file=sys.stderr)
    snapshot = replay.snapshot(monitored=html is not None)
    if html:
        from streamd.export.page import save_html

        save_html(snapshot, html)
    if plot:
        from streamd.export.plots import plot_network

        plot_network(snapshot.network, plot)
    if why:
        from streamd.export.analyses import why as explained

        answer = explained(snapshot.network, *why)
        print(to_json(answer) if json else printable(answer["sentence"]))
        return
    document = snapshot.document()
    if all_pairs:
        from streamd.automata.gamma import all_gammas

        document["graph"]["gamma"] = all_gammas(replay.evidence).document()
    if json:
        print(to_json(document))
    else:
        terminal.print_network(document)
