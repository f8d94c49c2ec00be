"""The mapping from one stream's values to its symbols."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Codebook:
    """`labels` names each symbol in the stream's own terms, such as "above 120" or "down"."""

    labels: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.labels)
