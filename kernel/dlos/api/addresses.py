"""The addresses that a server listens on."""

import ipaddress
import socket

from dlos.core.errors import SetupError


def is_loopback(host: str) -> bool:
    try:
        return host.lower().removesuffix(".") == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def host_and_port(address: str, flag: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or int(port) > 65535 or "/" in host:
        raise SetupError(f"{flag}: {address!r} is not HOST:PORT, such as 127.0.0.1:8080")
    return host or "127.0.0.1", int(port)


def bound_address(host: str) -> tuple[socket.AddressFamily, str]:
    """As for gRPC, [::] is every address of both families, or of IPv4 on a machine that has no other."""
    address = host.strip("[]")
    if address == "::" and not socket.has_dualstack_ipv6():
        return socket.AF_INET, "0.0.0.0"
    return socket.AF_INET6 if ":" in address else socket.AF_INET, address
