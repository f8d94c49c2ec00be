"""Sending events to Kafka in the native format."""

from collections.abc import Iterable
from contextlib import closing

from streamd.config.kafka import KafkaSettings
from streamd.events import Events
from streamd.ingest.formats.native import encode_native
from streamd.ingest.kafka.client import KafkaError, open_producer
from streamd.ingest.kafka.survey import ensure_topic

_RECORDS_A_FLUSH = 50_000


def send_events(
    batches: Iterable[Events], settings: KafkaSettings, topic: str, key: str | None = None
) -> int:
    """Send each batch in time order, and return the number of events that Kafka has stored.

    The topic is created if it is missing. All records go to one partition, the key's or else
    the first, so that their order survives. Raises `KafkaError` if any is not stored.
    """
    ensure_topic(settings, topic)
    key_bytes, partition = (key.encode(errors="surrogateescape"), None) if key else (None, 0)
    stored = 0
    with closing(open_producer(settings)) as producer:
        for batch in map(Events.in_time_order, batches):
            for start in range(0, len(batch), _RECORDS_A_FLUSH):
                events = batch.take(slice(start, start + _RECORDS_A_FLUSH))
                try:
                    for record in encode_native(events):
                        producer.send(topic, record, key_bytes, partition=partition)
                    producer.flush()
                except KafkaError as error:
                    sure = f"Only the first {stored:,} events are sure to be in {topic}"
                    raise KafkaError(f"{sure}. {error}") from None
                stored += len(events)
    return stored
