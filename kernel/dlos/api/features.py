"""How a feature registers itself: it is a package with any of three modules, each of which has one function.

    arguments.py   add_commands(commands)        its part of the command line
    wiring.py      register(registry)            its calls, and what it gives the kernel
    routes.py      routes(gate, config, stack)   its HTTP routes that are no call of the contract

They are three so that `--help` imports no kernel, and a command no web server.
"""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

_FUNCTIONS = {"arguments": "add_commands", "wiring": "register", "routes": "routes"}


def entry_points(
    features: Iterable[str], module: Literal["arguments", "wiring", "routes"]
) -> Iterator[Callable[..., Any]]:
    for feature in features:
        if find_spec(name := f"{feature}.{module}"):
            yield getattr(import_module(name), _FUNCTIONS[module])
