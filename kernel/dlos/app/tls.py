"""The server's certificate, for both ports."""

import ssl

import grpc

from dlos.config import TlsSettings
from dlos.core.errors import SetupError


def http_context(settings: TlsSettings) -> ssl.SSLContext:
    """It is made first, since gRPC would not say what is wrong with a file."""
    for name in ("cert", "key", "client_ca"):
        try:
            if path := getattr(settings, name):
                path.read_bytes()
        except OSError as error:
            raise SetupError(f"tls.{name}: {path}: {error.strerror}") from None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # Without a password, OpenSSL would ask the terminal for one.
        context.load_cert_chain(settings.cert, settings.key, password="")
    except ssl.SSLError:
        raise SetupError("tls: cert and key must be PEM files that belong together, with no passphrase") from None
    if settings.client_ca:
        context.verify_mode = ssl.CERT_REQUIRED
        try:
            context.load_verify_locations(settings.client_ca)
        except ssl.SSLError:
            raise SetupError(f"tls.client_ca: {settings.client_ca}: holds no PEM certificate") from None
    return context


def grpc_credentials(settings: TlsSettings) -> grpc.ServerCredentials:
    pair = settings.key.read_bytes(), settings.cert.read_bytes()
    authority = settings.client_ca.read_bytes() if settings.client_ca else None
    return grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))
