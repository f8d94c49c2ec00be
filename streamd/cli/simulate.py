"""`streamd simulate`: a subcommand for each kind, whose options are the fields of its design."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter, Token

from streamd import simulate
from streamd.errors import UserError
from streamd.events import Events
from streamd.simulate.checks import within
from streamd.simulate.machines import Size
from streamd.simulate.pacing import live, paced

command = App(name="simulate", default_parameter=Parameter(negative=()))

_SERVICE_STREAMS = 10
_MOST_LIVE_RATE = 10_000


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where the events go.

    Attributes:
        out: Folder for events.csv, truth.csv and whatever else the kind has.
        seed: The same seed gives the same events.
        topic: Send the events to this Kafka topic.
        brokers: HOST:PORT, with commas between several. By default those in the settings.
        config: Settings file, for the way to Kafka.
        rate: Events a second to send. By default as many as Kafka takes.
    """

    out: Path | None = None
    seed: int = 0
    topic: str | None = None
    brokers: str | None = None
    config: Path | None = None
    rate: float | None = None

    def check(self) -> None:
        if self.topic is None and (self.brokers, self.config, self.rate) != (None, None, None):
            raise UserError("--brokers, --config and --rate are for Kafka, and need --topic.")
        if self.topic is None and self.out is None:
            raise UserError("Say where the events go: --out FOLDER, or --topic T for Kafka.")
        if self.rate is not None:
            within(0.001, 1e9, rate=self.rate)

    def deliver(self, simulation: simulate.Simulation) -> None:
        events = simulation.events
        if self.out:
            path = simulation.write(self.out)
            print(
                f"Wrote {len(events):,} events with {len(simulation.truth)} true edges to {path}."
            )
        if self.topic is not None:
            self.send(paced(events, self.rate) if self.rate else [events], self.topic)

    def send(self, batches: Iterable[Events], topic: str) -> None:
        from streamd.config.settings import load_settings
        from streamd.ingest.kafka import send_events

        kafka = load_settings(self.config).kafka.aimed_at(self.brokers, topic)
        print(f"Sent {send_events(batches, kafka, topic):,} events to {topic}.")


_NOWHERE = Output()


@command.command
def service(
    *,
    output: Output = _NOWHERE,
    ticks: int = 3000,
    change_every: int = 1500,
    fault: Sequence[tuple[str, int]] = (),
) -> None:
    """A web shop's telemetry, whose dependencies change.

    To Kafka it runs for ever, stamped with the wall clock. Its ten streams then have a tick of
    10 / RATE seconds, and the default rate is 10.

    Parameters
    ----------
    ticks
        Number of samples of each stream in a file.
    change_every
        Ticks after which one link appears and another vanishes, and again the other way round.
    fault
        STREAM TICK: disturb that stream for 60 ticks.
    """
    output.check()
    within(1, change_every=change_every)
    changes, faults = range(change_every, 2**62, change_every), [simulate.Fault(*f) for f in fault]
    if output.topic is None:
        output.deliver(simulate.service(output.seed, ticks=ticks, changes=changes, faults=faults))
        return
    if output.out:
        raise UserError("--out conflicts with --topic: to Kafka, service never ends.")
    rate = output.rate or _SERVICE_STREAMS
    within(0.001, _MOST_LIVE_RATE, rate=rate)
    tick = _SERVICE_STREAMS / rate
    start = time.time() // tick * tick
    feed = simulate.Service(
        output.seed, start=start, tick_seconds=tick, changes=changes, faults=faults
    )
    output.send(live(feed), output.topic)


def _size(_: type, tokens: Sequence[Token]) -> Size:
    return Size.parse(tokens[0].value)


def _add_kind(
    name: str,
    summary: str,
    generate: Callable[..., simulate.Simulation],
    design: type,
    defaults: Mapping[str, Any],
) -> None:
    size = Annotated[Size, Parameter(converter=_size, n_tokens=1, accepts_keys=False)]
    columns = [
        (f.name, size if f.type is Size else f.type, field(default=defaults.get(f.name, f.default)))
        for f in fields(design)
    ]
    options = make_dataclass(name, columns, namespace={"__doc__": design.__doc__}, kw_only=True)
    # cyclopts looks for no options in a class that seems to be from the standard library.
    options.__module__ = __name__
    unchanged = options()

    def run(*, output: Output = _NOWHERE, parameters: Any = unchanged) -> None:
        output.check()
        output.deliver(generate(output.seed, **vars(parameters)))

    run.__annotations__["parameters"] = Annotated[options, Parameter(name="*")]
    command.command(run, name=name, help=summary)


_add_kind(
    "agdes", "Symbols from automata that read each other.", simulate.agdes, simulate.Agdes, {}
)
_add_kind("alarms", "Telecom alarms on a topology.", simulate.alarms, simulate.Alarms, {})
for _name, _family in simulate.FAMILIES.items():
    _summary = f"Sampled streams of the {_name} family."
    _add_kind(_name, _summary, simulate.sampled, simulate.Telemetry, _family)
