"""A partition's records into deliveries, one for each network."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from streamd.config.kafka import KafkaSettings
from streamd.config.limits import Limits
from streamd.events import Delivery, Events, Rejection
from streamd.ingest.formats import Decoder, Reason, Refusal
from streamd.ingest.kafka.client import Partition, Records
from streamd.ingest.kafka.dead_letters import Letter


class Unpacker:
    """With `keyed`, a record's key names its network."""

    def __init__(self, settings: KafkaSettings, limits: Limits, keyed: bool) -> None:
        self._settings = settings
        self._name_length = limits.name_length
        self._keyed = keyed
        self._decoders = {
            entry: Decoder(entry.format, limits, settings.schema_registry)
            for entry in settings.topics
        }

    def unpack(self, partition: Partition, records: Records) -> tuple[list[Delivery], list[Letter]]:
        """Raises `Unavailable`, and may then be called again with the same records."""
        entry = self._settings.entry_for(partition.topic)
        assert entry is not None
        now, stamps = time.time(), records.stamps
        stamps = np.where((stamps < 0) | (stamps > now), now, stamps)
        deliveries = []
        refusals: dict[int, Refusal] = {}
        for network, rows in self._by_network(records):
            if len(network) > self._name_length:
                refusal = Refusal(Reason.NAME_TOO_LONG, f"the key {network[:40]!r}… is too long")
                rejected = {refusal.reason.value: Rejection(len(rows), refusal.detail)}
                deliveries.append(
                    Delivery(str(partition), replace(Events.none(), rejected=rejected))
                )
                refusals |= dict.fromkeys(rows, refusal)
                continue
            if len(rows) == len(stamps):
                decoded = self._decoders[entry].decode(records.values, stamps)
            else:
                values = [records.values[row] for row in rows]
                decoded = self._decoders[entry].decode(values, stamps[rows])
            deliveries.append(Delivery(str(partition), decoded.events, decoded.stamp, network))
            refusals |= {rows[index]: refusal for index, refusal in decoded.refusals.items()}
        if not self._settings.dead_letter_topic:
            return deliveries, []
        return deliveries, [
            Letter.of(partition, records, *case) for case in sorted(refusals.items())
        ]

    def _by_network(self, records: Records) -> Iterator[tuple[str, Sequence[int]]]:
        if not self._keyed:
            yield "", range(len(records.values))
            return
        rows = defaultdict(list)
        for row, key in enumerate(records.keys):
            rows[key or b""].append(row)
        for key, chosen in rows.items():
            yield key.decode(errors="backslashreplace"), chosen
