"""`streamd demo`."""

from typing import Annotated

from cyclopts import Parameter, validators


def command(
    *,
    listen: str | None = None,
    speed: Annotated[float, Parameter(validator=validators.Number(gte=0.1, lte=1000))] = 20,
) -> None:
    """Run the daemon on a built-in simulated service, with no broker.

    Parameters
    ----------
    listen
        HOST:PORT for the page and the metrics. By default 127.0.0.1:9464.
    speed
        Ticks a second.
    """
    from streamd import simulate
    from streamd.config.settings import load_settings
    from streamd.daemon.demo import FIRST_CHANGE_TICKS, DemoSource, demo_settings
    from streamd.daemon.process import serve
    from streamd.daemon.service import Daemon

    flags = {"http": {"listen": listen}} if listen else {}
    settings = demo_settings(load_settings(flags=flags), speed)
    daemon = Daemon(settings, DemoSource(settings.tick))

    def greet() -> None:
        url = daemon.server.url
        print(
            "streamd is watching a simulated service. Edges appear within half a minute.\n"
            f"  The network:  {url}/\n"
            f"  The metrics:  {url}/metrics\n"
            f"After {FIRST_CHANGE_TICKS / speed:.0f} s, {' → '.join(simulate.APPEARS)} appears "
            f"and {' → '.join(simulate.VANISHES)} vanishes: watch the alerts.\n"
            "Press Ctrl+C to stop.",
            flush=True,
        )

    serve(daemon, greet)
