"""How to reach Kafka and read its topics."""

from streamd.config.base import Section


class KafkaSettings(Section):
    pass
