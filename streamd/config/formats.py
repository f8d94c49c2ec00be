"""What a topic's records hold, and how their series are named."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from streamd.config.base import Section, as_list
from streamd.config.paths import parse_path

FormatName = Literal[
    "native",
    "json",
    "telegraf",
    "vector",
    "gnmic",
    "ves",
    "prometheus",
    "influx",
    "otlp",
    "otlp_json",
    "avro",
]


def _checked(path: str) -> str:
    parse_path(path)
    return path


FieldPath = Annotated[str, AfterValidator(_checked)]
FieldPaths = Annotated[tuple[FieldPath, ...], BeforeValidator(as_list)]
Texts = Annotated[tuple[str, ...], BeforeValidator(as_list)]
# A stream pattern may hold commas, so one text is one pattern.
Patterns = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class FieldMapping(Section):
    """Where the parts of an event are in a JSON or Avro record."""

    each: FieldPaths = Field((), description="Arrays to go through, outermost first.")
    skip: FieldPath | None = Field(None, description="Items that have this field are no events.")
    time: FieldPath | None = Field(None, description="Event time. Unset: the Kafka timestamp.")
    name: FieldPaths = Field((), description="Parts of the stream's name, joined by dots.")
    labels: FieldPaths = Field((), description="Labels: single fields, or objects of labels.")
    value: FieldPath | None = Field(
        None, description="The value. With no value of any kind, events are occurrences."
    )
    values: FieldPath | None = Field(None, description="An object with one value a stream.")
    gauge: FieldPath | None = Field(None, description="A value that is a gauge.")
    counter: FieldPath | None = Field(None, description="A value that is a counter.")
    count: FieldPath | None = Field(None, description="A histogram's number of observations.")
    sum: FieldPath | None = Field(None, description="A histogram's sum of observations.")
    sum_suffix: str | None = Field(
        None, description="Ends the name of a histogram's running sum that has its own record."
    )
    type: FieldPath | None = Field(
        None, description="The declared type: `gauge`, `counter`, `delta` or `incremental`."
    )
    end: FieldPath | None = Field(None, description="When an occurrence ended.")
    severity: FieldPath | None = Field(None, description="An alarm's severity or state.")
    cleared: Texts = Field(
        ("cleared", "clear", "normal", "ok", "resolved"),
        description="Severities that clear an alarm, in any case. All others raise it.",
    )
    clear: FieldPath | None = Field(
        None, description="A field that is true, or holds a time, when the alarm is cleared."
    )


PRESETS: dict[str, dict[str, Any]] = {
    "telegraf": {
        "fields": {
            "each": ["metrics|@"],
            "time": "timestamp",
            "name": ["name"],
            "labels": ["tags"],
            "values": "fields",
        },
        "entity_labels": ["host"],
    },
    "vector": {
        "fields": {
            "each": ["metric|@"],
            "time": "timestamp",
            "name": ["namespace", "name"],
            "labels": ["tags"],
            "gauge": "gauge.value",
            "counter": "counter.value",
            "count": "aggregated_histogram.count|aggregated_summary.count",
            "sum": "aggregated_histogram.sum|aggregated_summary.sum",
            "type": "kind",
        },
        "entity_labels": ["host"],
    },
    "gnmic": {
        "fields": {"time": "timestamp", "labels": ["tags"], "values": "values", "skip": "deletes"},
        "time_unit": "ns",
        "entity_labels": ["source"],
        "drop_labels": ["subscription-name"],
    },
    "ves": {
        "fields": {
            "each": ["event|eventList"],
            "time": "commonEventHeader.lastEpochMicrosec",
            "name": ["faultFields.alarmCondition"],
            "labels": ["commonEventHeader.sourceName", "faultFields.alarmInterfaceA"],
            "severity": "faultFields.eventSeverity",
        },
        "time_unit": "us",
        "entity_labels": ["sourceName"],
    },
    "prometheus": {
        "fields": {
            "time": "timestamp",
            "name": ["name"],
            "labels": ["labels"],
            "value": "value",
            "sum_suffix": "_sum",
        },
        "drop_labels": ["__name__"],
        "exclude": ["*_bucket"],
    },
    "influx": {"time_unit": "ns", "entity_labels": ["host"]},
    "otlp": {
        "time_unit": "ns",
        # These describe a resource without telling it from another.
        "drop_labels": [
            *("otel.scope.name", "telemetry.*", "os.*", "host.arch", "host.cpu.*", "host.ip"),
            *("host.mac", "process.command*", "process.executable.path", "process.runtime.*"),
        ],
    },
}
PRESETS["otlp_json"] = PRESETS["otlp"]
_UNMAPPED = ("native", "influx", "otlp", "otlp_json")


class FormatSettings(Section):
    """A format's name alone may stand for the section. Each format has its own defaults."""

    type: FormatName = Field("native", description="The format of record values.")
    fields: FieldMapping | None = Field(
        None, description="The field mapping of `json` and `avro`, or changes to a preset's."
    )
    time_unit: Literal["s", "ms", "us", "ns"] = Field("s", description="Unit of numeric times.")
    entity_labels: Texts = Field((), description="Labels that name the entity.")
    name_labels: Texts = Field(
        ("*",), description="Patterns of the other labels that go into a stream's name."
    )
    drop_labels: Texts = Field((), description="Patterns of labels that stay out of names.")
    include: Patterns = Field(("*",), description="Patterns of the streams to read.")
    exclude: Patterns = Field((), description="Patterns of streams to leave out.")

    @model_validator(mode="before")
    @classmethod
    def _over_preset(cls, given: object) -> object:
        if isinstance(given, str):
            given = {"type": given}
        if not isinstance(given, dict):
            return given
        preset = PRESETS.get(str(given.get("type")), {})
        merged = preset | given
        if "fields" in preset and isinstance(given.get("fields"), dict):
            merged["fields"] = preset["fields"] | given["fields"]
        return merged

    @model_validator(mode="after")
    def _fits_the_type(self) -> Self:
        if self.type in _UNMAPPED:
            if self.fields:
                raise ValueError(f"the format {self.type} takes no fields; json and avro do")
        elif not self.fields or not (self.fields.name or self.fields.values):
            raise ValueError(f"the format {self.type} needs fields.name or fields.values")
        labels = self.entity_labels, self.name_labels, self.drop_labels
        if self.type == "native" and labels != ((), ("*",), ()):
            raise ValueError("native records have no labels")
        return self
