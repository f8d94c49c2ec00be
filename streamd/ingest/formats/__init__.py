"""Decoders: record values in, `Events` out."""

from streamd.ingest.formats.decoder import Decoded, Decoder
from streamd.ingest.formats.guess import guess_format
from streamd.ingest.formats.rows import Reason, Refusal, Unavailable

__all__ = ["Decoded", "Decoder", "Reason", "Refusal", "Unavailable", "guess_format"]
