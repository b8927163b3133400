"""Every TLS file that the configuration names."""

import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509

from dlos.api.trouble import Troubles, error, warning
from dlos.config import Config

_NOTICE = timedelta(days=14)


def examine_certificates(config: Config) -> Troubles:
    if tls := config.tls:
        yield from _pair("tls", tls.cert, tls.key)
        if tls.client_ca:
            yield from _certificates("tls.client_ca", tls.client_ca, authorities=True)
    folder = config.plugins.folder
    if host := config.plugins.host:
        yield from _pair("plugins.host", folder / host.cert, folder / host.key)
    for name, source in config.plugins.sources.items():
        if source.cert and source.key:
            yield from _pair(f"plugins.sources.{name}", folder / source.cert, folder / source.key)
        if source.ca:
            yield from _certificates(f"plugins.sources.{name}.ca", folder / source.ca, authorities=True)


def _pair(table: str, cert: Path, key: Path) -> Troubles:
    troubles = list(_certificates(f"{table}.cert", cert, authorities=False))
    yield from troubles
    if any(trouble.level == "error" for trouble in troubles):
        return
    try:
        # With no password given, OpenSSL would ask the terminal for one.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password=b"")
    except ssl.SSLError as cause:
        if cause.reason in ("KEY_VALUES_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            yield error(f"{table}.key: {key} is not the key of {cert}", "use the key that it was issued for")
        else:
            yield error(f"{table}.key: {key} cannot be used: {cause}", "give a private key in PEM, with no passphrase")
    except OSError as cause:
        yield error(f"{table}.key: {key}: {cause.strerror}", "mend the path, or let the server's account read it")


def _certificates(setting: str, path: Path, *, authorities: bool) -> Troubles:
    """A chain needs each of its certificates. Of several authorities, one is enough."""
    try:
        found = x509.load_pem_x509_certificates(path.read_bytes())
    except OSError as cause:
        yield error(f"{setting}: {path}: {cause.strerror}", "mend the path, or let the server's account read it")
        return
    except ValueError:
        yield error(f"{setting}: {path} holds no certificate in PEM", "convert it with `openssl x509 -inform der`")
        return
    now = datetime.now(UTC)
    start = (min if authorities else max)(each.not_valid_before_utc for each in found)
    end = (max if authorities else min)(each.not_valid_after_utc for each in found)
    if end < now:
        yield error(f"{setting}: {path} expired on {end:%Y-%m-%d}", "renew it")
    elif start > now:
        yield error(f"{setting}: {path} is not valid before {start:%Y-%m-%d %H:%M} UTC", "check this machine's clock")
    elif end < now + _NOTICE:
        yield warning(f"{setting}: {path} expires on {end:%Y-%m-%d}", "renew it")
