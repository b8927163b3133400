"""Ports for servers that stop and come back."""

import random
import socket

# Below the range from which systems hand out ports, so that no other socket is given one while its server is down.
_UNUSED = iter(random.SystemRandom().sample(range(12_000, 32_000), 20_000))


def free_port() -> int:
    for port in _UNUSED:
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port
    raise RuntimeError("no port is free")
