"""Settings from variables such as STREAMD_KAFKA__BROKERS."""

import json
import re
from typing import Any, cast

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_settings import EnvSettingsSource, SettingsError

from streamd.errors import UserError

# An IPv6 address starts with a bracket too.
_JSON = re.compile(r'\s*(\{|\[\s*["{\]])')


class _Source(EnvSettingsSource):
    """A list or a section may be JSON. Other text is left for the setting itself to read."""

    def decode_complex_value(self, field_name: str, field: FieldInfo, value: Any) -> Any:
        return json.loads(value) if _JSON.match(value) else value


def read_environment(model: type[BaseModel], prefix: str) -> dict[str, Any]:
    """The model's keys that variables set. Raises `UserError`."""
    source = _Source(
        cast(Any, model), env_prefix=prefix, env_nested_delimiter="__", env_ignore_empty=True
    )
    try:
        return source()
    except SettingsError as error:
        raise UserError(f"A {prefix} variable holds broken JSON: {error}") from None
