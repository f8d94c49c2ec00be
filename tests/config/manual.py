"""Writes the settings page from the code: `python -m tests.config.manual > docs/settings.md`."""

import json
from enum import Enum
from typing import get_args

from pydantic import BaseModel, ByteSize

from streamd.config.settings import Settings

INTRODUCTION = """\
# Settings

Settings are YAML. An unknown or repeated key is an error, and `streamd check-config FILE` checks
a file without running it. This is a complete file; [`configs/`](../configs) has commented ones.

```yaml
kafka:
  brokers: [127.0.0.1:9092]
  topics: [telemetry]
tick: 10s
state_dir: state
http:
  listen: 127.0.0.1:9464
```

A variable such as `STREAMD_KAFKA__BROKERS=a:9092,b:9092` overrides one key; a list may be JSON too.
Durations are seconds, or are written as `250ms`, `10s` or `1h30m`. Sizes are bytes, or as `2GiB`.
Paths are relative to the working directory. Name patterns are shell-style:
`*`, `?` and `[abc]`; those in a topic's `format` know only `*` and `?`.
Below, `[]` marks a list.
"""


def section_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def default_of(field):
    value = field.get_default(call_default_factory=True)
    if field.is_required():
        return "required"
    if isinstance(value, BaseModel) or value is None or value in ((), {}, ""):
        return ""
    if isinstance(value, ByteSize):
        return f"`{value.human_readable().replace('.0', '')}`"
    if isinstance(value, float):
        return f"`{value:g}`"
    value = value.value if isinstance(value, Enum) else value
    return f"`{value if isinstance(value, str) else json.dumps(value, default=str)}`"


def rows(name, field):
    if field.description:
        yield f"| `{name}` | {default_of(field)} | {field.description} |"
    if section := section_in(field.annotation):
        many = "[]" if ... in get_args(field.annotation) else ""
        for key, inner in section.model_fields.items():
            yield from rows(f"{name}{many}.{inner.alias or key}", inner)
    else:
        assert field.description, f"{name} has no description"


def page():
    tables = {"General": []}
    for name, field in Settings.model_fields.items():
        tables.setdefault("General" if field.description else f"`{name}`", []).extend(
            rows(name, field)
        )
    head = "| Key | Default | Meaning |\n|---|---|---|"
    parts = ("\n".join([f"## {title}\n", head, *lines]) + "\n" for title, lines in tables.items())
    return "\n".join([INTRODUCTION, *parts])


if __name__ == "__main__":
    print(page(), end="")
