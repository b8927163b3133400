"""Runs every examination that can be run."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import partial

from dlos.api.registry import Registry
from dlos.api.trouble import Trouble, error
from dlos.config import Config
from dlos.core.errors import SetupError
from dlos.features.doctor.certificates import examine_certificates
from dlos.features.doctor.database import examine_database
from dlos.features.doctor.folders import examine_data, examine_temporary
from dlos.features.doctor.machine import examine_machine
from dlos.features.doctor.models import examine_models
from dlos.features.doctor.network import examine_access, examine_peers, examine_ports
from dlos.features.doctor.rules import examine_plugins, examine_rules
from dlos.features.doctor.variables import examine_secrets, examine_variables

Examination = Callable[[], Iterable[Trouble] | Awaitable[Iterable[Trouble]]]


async def examine(load: Callable[[], Config], registry: Registry) -> AsyncIterator[tuple[str, list[Trouble] | str]]:
    """Each area with its troubles, or with why it was skipped."""
    try:
        config = load()
    except SetupError as cause:
        yield "config", [error(line, "mend the file or the variable") for line in str(cause).splitlines()]
        yield "variables", list(examine_variables(None))
        # The defaults are not what the operator meant.
        yield "the rest", "it needs a sound configuration"
        return
    yield "config", []
    try:
        rule_troubles, rule_sets = examine_rules(config)
    except OSError as cause:
        rule_troubles, rule_sets = [_unreadable(cause)], []
    yield "rules", rule_troubles
    roles: set[str] = set()

    async def plugins() -> list[Trouble]:
        troubles, needed = await examine_plugins(config, rule_sets)
        roles.update(needed)
        return troubles

    examinations: dict[str, Examination] = {
        "variables": lambda: examine_variables(config),
        "secrets": lambda: examine_secrets(config),
        "temporary": examine_temporary,
        "data": lambda: examine_data(config),
        "database": lambda: examine_database(config),
        **{area: partial(examination, config) for area, examination in registry.examinations.items()},
        "ports": lambda: examine_ports(config),
        "access": lambda: examine_access(config),
        "tls": lambda: examine_certificates(config),
        "peers": lambda: examine_peers(config),
        "plugins": plugins,
        "machine": lambda: examine_machine(config, roles, registry.further_processes(config)),
        "models": lambda: examine_models(config, roles),
    }
    for area, examination in examinations.items():
        if area in ("plugins", "models") and not rule_sets:
            yield area, "it needs sound rule sets"
            continue
        try:
            found = examination()
            troubles = list(await found if inspect.isawaitable(found) else found)
        except OSError as cause:
            troubles = [_unreadable(cause)]
        yield area, troubles


def _unreadable(cause: OSError) -> Trouble:
    return error(cause, "mend the path, or run this under the server's account")
