"""The optional parts of an installation."""

from importlib import import_module

from streamd.errors import UserError

_MODULES = {
    "avro": "fastavro",
    "fast": "confluent_kafka",
    "otlp": "opentelemetry.proto",
    "plot": "matplotlib",
}


def need(extra: str, purpose: str) -> None:
    """Raise `UserError` unless the extra is installed."""
    try:
        import_module(_MODULES[extra])
    except ImportError:
        raise UserError(
            f"{purpose} needs the extra {extra}: pip install 'streamd[{extra}]'"
        ) from None
