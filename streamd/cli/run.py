"""`streamd run`."""

from pathlib import Path


def command(*, config: Path | None = None) -> None:
    """Run the daemon on Kafka.

    Parameters
    ----------
    config
        Settings file. Variables such as STREAMD_KAFKA__BROKERS override it.
    """
    from streamd.config.settings import load_settings
    from streamd.daemon.process import on_kafka, serve

    serve(on_kafka(load_settings(config)))
