"""TLS settings as a context for Python's sockets."""

import ssl

from streamd.config.kafka import TlsSettings
from streamd.errors import UserError


def tls_context(tls: TlsSettings) -> ssl.SSLContext:
    """A context that verifies the server's certificate and name."""
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
    except OSError as error:
        raise UserError(f"cannot load the authorities in {tls.ca_file}: {error}") from None
    try:
        if tls.cert_file:
            # With no password at all, OpenSSL would prompt for one.
            context.load_cert_chain(tls.cert_file, tls.key_file, tls.secret() or "")
    except OSError as error:
        raise UserError(
            f"cannot load the certificate {tls.cert_file} with the key {tls.key_file}; "
            f"check both, and the key's password: {error}"
        ) from None
    return context
