"""How to reach Kafka and read its topics."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, model_validator

from streamd.config.base import Seconds, Section, as_list
from streamd.config.formats import FormatSettings
from streamd.errors import UserError


def _address(text: str) -> str:
    match = re.fullmatch(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?", text)
    if not match or not 0 < int(match[1] or 9092) < 2**16:
        raise ValueError("a broker is given as HOST:PORT, such as 127.0.0.1:9092")
    return text if match[1] else f"{text}:9092"


def _topic_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", text) or text in (".", ".."):
        raise ValueError(
            f"{text!r} is not a topic name (up to 249 letters, digits, dots, dashes and "
            "underscores); a regular expression goes under the key `pattern`"
        )
    return text


Address = Annotated[str, AfterValidator(_address)]
TopicName = Annotated[str, AfterValidator(_topic_name)]


class Protected(Section):
    password: SecretStr | None = Field(None, description="Set it through the environment.")
    password_file: Path | None = Field(
        None, description="A file that holds the password. It is read again after a failure."
    )

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        return self

    def secret(self) -> str | None:
        if not self.password_file:
            return self.password.get_secret_value() if self.password else None
        try:
            return self.password_file.read_text(encoding="utf-8").rstrip("\r\n")
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise UserError(f"cannot read the password in {self.password_file}: {cause}") from None


class TlsSettings(Protected):
    """`tls: true` trusts the system's authorities. The password is that of the private key."""

    ca_file: Path | None = Field(None, description="Authorities to trust, as PEM.")
    cert_file: Path | None = Field(None, description="The certificate for mutual TLS, as PEM.")
    key_file: Path | None = Field(None, description="Its private key, as PEM.")

    @model_validator(mode="after")
    def _whole_identity(self) -> Self:
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("mutual TLS needs both cert_file and key_file")
        return self


def _switch(value: object) -> object:
    return {"true": {}, "false": None}.get(str(value).lower(), value)


Tls = Annotated[TlsSettings | None, BeforeValidator(_switch)]


class SaslSettings(Protected):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        description="The SASL mechanism."
    )
    username: str = Field(description="The SASL user.")

    @model_validator(mode="after")
    def _has_password(self) -> Self:
        if not self.password and not self.password_file:
            raise ValueError("needs password_file, or the variable STREAMD_KAFKA__SASL__PASSWORD")
        return self


class RegistrySettings(Protected):
    url: HttpUrl = Field(description="Address of the Confluent schema registry.")
    username: str | None = Field(None, description="The user for basic authentication.")
    tls: Tls = Field(None, description="Authorities and client certificate for HTTPS.")

    @model_validator(mode="after")
    def _no_secret_in_url(self) -> Self:
        if self.url.username or self.url.password:
            raise ValueError("credentials go in username and password, not in the url")
        return self


class TopicSettings(Section):
    """A topic's name alone may stand for the section."""

    name: TopicName | None = Field(None, description="The topic.")
    pattern: re.Pattern[str] | None = Field(
        None, description="A regular expression that whole topic names match."
    )
    format: FormatSettings = Field(default_factory=FormatSettings, description="Its records.")

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: object) -> object:
        return {"name": given} if isinstance(given, str | int) else given

    @model_validator(mode="after")
    def _name_or_pattern(self) -> Self:
        if (self.name is None) == (self.pattern is None):
            raise ValueError("a topic needs either a name or a pattern")
        return self


class KafkaSettings(Section):
    brokers: Annotated[tuple[Address, ...], BeforeValidator(as_list)] = Field(
        ("127.0.0.1:9092",), min_length=1, description="Brokers to ask first, as HOST:PORT."
    )
    topics: Annotated[tuple[TopicSettings, ...], BeforeValidator(as_list)] = Field(
        (), description="Topics to read: names, or sections with a name or pattern and a format."
    )
    group: str = Field(
        "streamd", min_length=1, description="The consumer group of offsets and of replicas."
    )
    session_timeout: Seconds = Field(
        30, ge=1, le=1800, description="How long a silent replica keeps its partitions."
    )
    tls: Tls = Field(None, description="Encrypt connections: `true`, or a section.")
    sasl: SaslSettings | None = Field(None, description="Log in with a user and password.")
    schema_registry: RegistrySettings | None = Field(None, description="Needed for Avro.")
    dead_letter_topic: TopicName | None = Field(
        None, description="Receives each record that cannot be decoded, with the reason."
    )
    client: Literal["auto", "kafka-python", "confluent-kafka"] = Field(
        "auto", description="The client library. `auto` takes confluent-kafka if it is installed."
    )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [topic.name for topic in self.topics if topic.name]
        if len(set(names)) < len(names):
            raise ValueError("topics names a topic twice")
        if self.dead_letter_topic in names:
            raise ValueError("dead_letter_topic is also among the topics to read")
        if not self.schema_registry and any(topic.format.type == "avro" for topic in self.topics):
            raise ValueError("the format avro needs schema_registry.url")
        if self.sasl and self.sasl.mechanism == "PLAIN" and "tls" not in self.model_fields_set:
            raise ValueError(
                "PLAIN would send the password in the clear: set tls, or `tls: false` to allow it"
            )
        return self

    @property
    def protocol(self) -> str:
        """Kafka's name for this mix of TLS and SASL."""
        return ("SASL_" if self.sasl else "") + ("SSL" if self.tls else "PLAINTEXT")

    def aimed_at(self, brokers: str | None, topic: str) -> "KafkaSettings":
        """These settings with a command line's brokers and topic. Raises `UserError`."""
        try:
            addresses = [_address(part.strip()) for part in (brokers or "").split(",") if part]
            entry = self.entry_for(topic) or TopicSettings(name=_topic_name(topic))
        except ValueError as error:
            raise UserError(str(error)) from None
        topics = (entry.model_copy(update={"name": topic, "pattern": None}),)
        return self.model_copy(
            update={"brokers": tuple(addresses) or self.brokers, "topics": topics}
        )

    def entry_for(self, topic: str) -> TopicSettings | None:
        """The entry that reads a topic: the one with its name, else the first whose pattern fits.

        Patterns pass over Kafka's own topics and the dead letters.
        """
        named = next((entry for entry in self.topics if entry.name == topic), None)
        if named or topic.startswith("__") or topic == self.dead_letter_topic:
            return named
        return next((e for e in self.topics if e.pattern and e.pattern.fullmatch(topic)), None)
