"""Running beyond one network and one process."""

from typing import Self

from pydantic import Field, model_validator

from streamd.config.base import Section


class RaySettings(Section):
    address: str = Field(description="HOST:PORT of the Ray cluster's head, or `auto`.")
    workers: int = Field(2, ge=1, le=4096, description="Actors that share the targets: one a core.")


class ScaleSettings(Section):
    by_key: bool = Field(False, description="Learn one network for each record key.")
    replicas: bool = Field(
        False,
        description="Share the work with other daemons through the consumer group and a common "
        "`state_dir`. Without `by_key`, one works and the others stand by.",
    )
    ray: RaySettings | None = Field(None, description="Split one large network over Ray.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.by_key and self.ray:
            raise ValueError("ray splits one network; for many networks use replicas instead")
        return self
