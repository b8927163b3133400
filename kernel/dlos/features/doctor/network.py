"""The addresses that the server listens on, who may call there, and those that it calls."""

import errno
import socket
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

import psutil

from dlos.api.addresses import bound_address, host_and_port, is_loopback
from dlos.api.trouble import Trouble, Troubles, error, warning
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.extras import MissingExtraError, require_extra
from dlos.features.doctor.database import count_keys

_CONNECT_SECONDS = 3


def examine_ports(config: Config) -> Troubles:
    listeners = {"grpc": config.grpc, "http": config.http, "monitor": config.monitor}
    listeners["plugins.host.listen"] = config.plugins.host.listen if config.plugins.host else None
    taken: dict[tuple[str, int], str] = {}
    for setting, address in listeners.items():
        if address is None:
            continue
        if not (place := _place(address)):
            yield error(f"{setting}: {address!r} is not HOST:PORT", "write it like 127.0.0.1:8080")
        elif place[1] and taken.setdefault(place, setting) != setting:
            yield error(f"{setting}: {address} is also the address of {taken[place]}", "give each a port of its own")
        elif trouble := _binding(setting, address, *place):
            yield trouble


def examine_access(config: Config) -> Troubles:
    exposed = " and ".join(address for address in (config.grpc, config.http) if _is_exposed(address))
    mode, making = config.access.keys, "run `dlos keys create NAME --scope admin`"
    made, live = count_keys(config) or (None, None)
    open_to_all = exposed and not (config.tls and config.tls.client_ca)
    if mode == "off" and open_to_all:
        yield warning(f"whoever reaches {exposed} may do anything", 'unset access.keys = "off", and ' + making)
    elif mode == "auto" and made == 0 and open_to_all:
        yield error(f"there is no API key, so the server refuses to listen on {exposed}", making)
    elif live == 0 and (mode == "required" or (mode == "auto" and made)):
        yield error("keys are asked for and none is valid, so every call is refused", making)
    if exposed and not config.tls:
        remedy = "set tls.cert and tls.key, unless a mesh or a proxy on this machine encrypts for it"
        yield warning(f"keys and text reach {exposed} unencrypted", remedy)


def examine_peers(config: Config) -> Troubles:
    """Only opens a connection, and sends nothing."""
    try:
        if config.traces.endpoint:
            require_extra("traces", "traces.endpoint")
    except MissingExtraError as missing:
        yield error(missing.cause, missing.remedy)
    urls = {"traces.endpoint": config.traces.endpoint, "proxy.upstream": config.proxy.upstream}
    urls["llm.base_url"] = config.llm.base_url if config.llm else None
    urls |= {f"knowledge.sources.{name}.url": source.url for name, source in config.knowledge.sources.items()}
    proxies = urllib.request.getproxies()
    for setting, url in urls.items():
        parts = urlsplit(url or "")
        if not (host := parts.hostname):
            continue
        # The server would go through the proxy, so a direct try would say nothing.
        if proxies.keys() & {parts.scheme, "all"} and not urllib.request.proxy_bypass(host):
            continue
        port = parts.port or (443 if parts.scheme == "https" else 80)
        try:
            socket.create_connection((host, port), _CONNECT_SECONDS).close()
        except (OSError, UnicodeError) as cause:
            remedy = "start it, or mend the address, or open the firewall to it"
            yield warning(f"{setting}: {host}:{port} does not answer: {cause}", remedy)


def _place(address: str) -> tuple[str, int] | None:
    try:
        return host_and_port(address, "")
    except SetupError:
        return None


def _is_exposed(address: str) -> bool:
    place = _place(address)
    return place is not None and not is_loopback(place[0])


def _binding(setting: str, address: str, host: str, port: int) -> Trouble | None:
    """Binds without listening, so that no caller gets through."""
    family, bound = bound_address(host)
    try:
        with socket.socket(family) as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            trial.bind((bound, port))
    except OSError as cause:
        if cause.errno != errno.EADDRINUSE:
            remedy = "name an address of this machine, and a port above 1023"
            return error(f"{setting}: cannot listen on {address}: {cause.strerror}", remedy)
        holder, is_ours = _holder(port)
        if is_ours:
            return warning(f"{setting}: {address} is in use by {holder}", "nothing, if that is the server in question")
        return error(f"{setting}: {address} is in use by {holder}", "stop that, or choose another port")
    return None


def _holder(port: int) -> tuple[str, bool]:
    """Who listens there, and whether that is a DLOS server."""
    with suppress(psutil.Error):
        for each in psutil.net_connections("tcp"):
            if each.status == psutil.CONN_LISTEN and each.laddr and each.laddr.port == port and each.pid:
                process = psutil.Process(each.pid)
                is_ours = "dlos serve " in f"{' '.join(process.cmdline())} "
                return f"{'dlos serve' if is_ours else process.name()} (process {each.pid})", is_ours
    return "another program", False
