"""Where results go: HTTP, metrics and notifiers."""

from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from streamd.config.base import PositiveSeconds, Section, as_list


def split_address(address: str) -> tuple[str, int]:
    """The host and the port.

    >>> split_address("[::1]:9464"), split_address(":80")
    (('::1', 9464), ('0.0.0.0', 80))
    """
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise ValueError(f"{address!r} is not HOST:PORT, such as 127.0.0.1:9464")
    return host.strip("[]") or "0.0.0.0", int(port)


def _check_address(address: str) -> str:
    split_address(address)
    return address


def _check_url(url: str) -> str:
    # Neither the URL nor the parser's complaint is repeated: they may hold a password.
    try:
        parts = urlsplit(url)
        has_address = parts.hostname and parts.port != 0
        if parts.scheme in ("http", "https") and has_address and url.isprintable():
            return url
    except ValueError:
        pass
    raise ValueError("expected a URL such as http://HOST:PORT/PATH")


def _check_secret_url(url: SecretStr) -> SecretStr:
    _check_url(url.get_secret_value())
    return url


Address = Annotated[str, AfterValidator(_check_address)]
Url = Annotated[str, AfterValidator(_check_url)]
SecretUrl = Annotated[SecretStr, AfterValidator(_check_secret_url)]


class HttpSettings(Section):
    listen: Address = Field(
        "127.0.0.1:9464", description="Address of the page, the API, the metrics and the probes."
    )
    token: SecretStr | None = Field(
        None,
        description="Token that all requests but probes must carry. Set it as STREAMD_HTTP__TOKEN.",
    )
    token_file: Path | None = Field(None, description="File that holds the token.")
    open: bool = Field(
        False, description="Let anyone who reaches the port read the page and the API."
    )
    public_url: Url | None = Field(
        None, description="Address of the page as people reach it, for links in alerts."
    )
    hosts: Annotated[tuple[str, ...], BeforeValidator(as_list)] = Field(
        (),
        description="Host names that requests without a token may use, besides IP addresses, "
        "localhost and the host of `public_url`.",
    )
    tls_cert: Path | None = Field(None, description="PEM certificate chain. It turns TLS on.")
    tls_key: Path | None = Field(
        None, description="Unencrypted PEM private key, unless `tls_cert` holds it."
    )

    @model_validator(mode="after")
    def _check_pairs(self) -> Self:
        if self.token is not None and self.token_file is not None:
            raise ValueError("set token or token_file, not both")
        if self.tls_key and not self.tls_cert:
            raise ValueError("tls_key needs tls_cert")
        return self


class MetricsSettings(Section):
    max_series: int = Field(
        10_000,
        ge=0,
        description="Most series that carry stream names. Alerts come first, then the "
        "strongest edges.",
    )


class NotifySettings(Section):
    alertmanagers: Annotated[tuple[SecretUrl, ...], BeforeValidator(as_list)] = Field(
        (), description="Base URL of every Alertmanager instance, such as http://HOST:9093."
    )
    webhook: SecretUrl | None = Field(
        None, description="URL that is sent each change of an alert as JSON."
    )
    topic: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9._-]{1,249}$",
        description="Kafka topic that is sent each change of an alert as JSON.",
    )
    labels: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], str] = Field(
        {}, description="Labels for every alert, to route it or to tell deployments apart."
    )
    timeout: PositiveSeconds = Field(10.0, description="How long a receiver may take to answer.")
