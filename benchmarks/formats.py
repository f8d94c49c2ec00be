"""CPU time of each decoder, beside that of only parsing the same records."""

import json
import time

import numpy as np

from tests.formats.producers import FORMATS, encode, running_registry, ves_fault
from tests.formats.reading import decoder_for

STREAMS, HOSTS = 20, 5


def cpu_seconds(work, *arguments):
    times = []
    for _ in range(3):
        started = time.process_time()
        work(*arguments)
        times.append(time.process_time() - started)
    return min(times)


def parse_all(records):
    return [json.loads(record) for record in records]


def scrapes(events):
    values = np.random.default_rng(0).normal(50, 10, (events // STREAMS, STREAMS)).round(3)
    names = [f"service_{number}_latency" for number in range(STREAMS)]
    return [
        (
            1_767_225_600 + 10 * (row // HOSTS),
            f"host-{row % HOSTS}",
            dict(zip(names, line, strict=True)),
        )
        for row, line in enumerate(values.tolist())
    ]


def records_of(name, events, registry):
    if name != "ves":
        return encode(name, scrapes(events), registry)
    return [ves_fault(at, host, alarm) for at, host, alarms in scrapes(events) for alarm in alarms]


def microseconds_an_event(decoder, records, events):
    stamps = np.zeros(len(records))
    assert len(decoder.decode(records, stamps).events) == events
    return cpu_seconds(decoder.decode, records, stamps) / events * 1e6


def main():
    print("| format | events a record | µs an event, 100 at once | 20,000 at once | `json.loads` |")
    print("|---|---|---|---|---|")
    with running_registry() as registry:
        for name, settings in (FORMATS | {"ves": "ves"}).items():
            decoder = decoder_for(settings, registry)
            few, many = (records_of(name, events, registry) for events in (100, 20_000))
            small = microseconds_an_event(decoder, few, 100)
            large = microseconds_an_event(decoder, many, 20_000)
            parsing = ""
            if many[0][:1] in b"[{":
                parsing = f"{cpu_seconds(parse_all, many) / 20_000 * 1e6:.2f}"
            print(f"| {name} | {20_000 // len(many)} | {small:.2f} | {large:.2f} | {parsing} |")


if __name__ == "__main__":
    main()
