"""Reading and writing Kafka, with kafka-python or confluent-kafka behind one interface."""

from streamd.ingest.kafka.client import KafkaError, Producer, Records, open_producer
from streamd.ingest.kafka.membership import Membership, open_membership
from streamd.ingest.kafka.produce import send_events
from streamd.ingest.kafka.sample import sample_topic
from streamd.ingest.kafka.source import open_source

__all__ = [
    "KafkaError",
    "Membership",
    "Producer",
    "Records",
    "open_membership",
    "open_producer",
    "open_source",
    "sample_topic",
    "send_events",
]
