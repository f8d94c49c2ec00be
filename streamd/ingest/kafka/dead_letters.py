"""Copies of refused records, sent to a topic of their own without holding up reading."""

from collections.abc import Iterable
from concurrent.futures import Future, wait
from typing import NamedTuple

from streamd.config.kafka import KafkaSettings
from streamd.errors import UserError
from streamd.ingest.formats import Refusal
from streamd.ingest.kafka.background import Trouble, in_background
from streamd.ingest.kafka.client import Partition, Producer, Records, open_producer
from streamd.ingest.kafka.survey import ensure_topic

# With its headers, a letter then fits a broker's default limit of 1 MiB.
_MOST_VALUE_BYTES = 900_000
_MOST_KEY_BYTES = 2**16
_MOST_WAITING_BYTES = 2**26
_OVERHEAD_BYTES = 1000


class Letter(NamedTuple):
    value: bytes | None
    key: bytes | None
    headers: list[tuple[str, bytes]]

    @classmethod
    def of(cls, partition: Partition, records: Records, row: int, refusal: Refusal) -> "Letter":
        value, key = records.values[row], records.keys[row]
        facts = {
            "reason": refusal.reason,
            "detail": refusal.detail,
            "topic": partition.topic,
            "partition": partition.number,
            "offset": records.offsets[row],
            "bytes": len(value or b""),
        }
        headers = [(f"streamd.{name}", str(fact).encode()) for name, fact in facts.items()]
        return cls(value and value[:_MOST_VALUE_BYTES], key and key[:_MOST_KEY_BYTES], headers)


class DeadLetters:
    def __init__(self, settings: KafkaSettings, topic: str) -> None:
        self._settings = settings
        self._topic = topic
        self._producer: Producer | None = None
        self._waiting: list[Letter] = []
        self._waiting_bytes = 0
        self._sending: Future[int] | None = None
        self._trouble = Trouble("Dead letters are delivered again")

    def post(self, letters: Iterable[Letter]) -> int:
        """Never blocks. Returns how many letters were lost since the last call."""
        lost = 0
        for letter in letters:
            if self._waiting_bytes < _MOST_WAITING_BYTES:
                self._waiting.append(letter)
                self._waiting_bytes += len(letter.value or b"") + len(letter.key or b"")
                self._waiting_bytes += _OVERHEAD_BYTES
            else:
                lost += 1
        if self._sending and self._sending.done():
            lost += self._sending.result()
            self._sending = None
        if self._waiting and not self._sending:
            batch, self._waiting, self._waiting_bytes = self._waiting, [], 0
            self._sending = in_background(lambda: self._send(batch))
        return lost

    def _send(self, letters: list[Letter]) -> int:
        try:
            if not self._producer:
                ensure_topic(self._settings, self._topic)
                self._producer = open_producer(self._settings)
            for letter in letters:
                self._producer.send(self._topic, *letter)
            self._producer.flush()
        except UserError as error:
            self._trouble.report(f"Dead letters for {self._topic} are lost. {error}")
            self._disconnect()
            return len(letters)
        self._trouble.clear()
        return 0

    def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.close()

    def close(self) -> None:
        """Blocks until the last letters are delivered or lost."""
        while self._sending:
            wait([self._sending])
            self.post(())
        self._disconnect()
