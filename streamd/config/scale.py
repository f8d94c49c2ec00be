"""Running beyond one network and one process."""

from pydantic import Field

from streamd.config.base import Section


class ScaleSettings(Section):
    by_key: bool = Field(False, description="Learn one network for each record key.")
    replicas: bool = Field(
        False,
        description="Share the work with other daemons through the consumer group and a common "
        "`state_dir`. Without `by_key`, one works and the others stand by.",
    )
