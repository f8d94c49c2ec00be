"""Bounds on input and on memory."""

from pydantic import ByteSize, Field

from streamd.config.base import PositiveSeconds, Section


class Limits(Section):
    memory: ByteSize = Field(
        ByteSize(2 * 2**30),
        ge=2**29,
        description="Memory budget of a network. The window shrinks to fit it.",
    )
    streams: int = Field(2000, ge=1, description="Most active streams in a network.")
    entities: int = Field(100_000, ge=1, description="Most active entities in a network.")
    networks: int = Field(1000, ge=1, description="Most networks in a partition.")
    retire_after: PositiveSeconds = Field(
        3600.0,
        description="Silence, in event time, after which a stream or an entity no longer counts "
        "as active. Its evidence stays for as long as it is in the window.",
    )
    alphabet: int = Field(
        64, ge=2, le=127, description="Most symbols of a text stream; rarer values share one."
    )
    record_bytes: ByteSize = Field(ByteSize(16 * 2**20), ge=1, description="Largest record.")
    nesting: int = Field(64, ge=1, le=200, description="Deepest nesting of a record.")
    name_length: int = Field(
        1024, ge=1, description="Most characters in a stream name, entity name or text value."
    )
