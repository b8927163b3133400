"""The environment: settings that are misspelt and so ignored, and keys that are not set."""

import difflib
import os
import re
import typing
from collections.abc import Iterator

from dlos.api.trouble import Troubles, error, warning
from dlos.config import Config, api_key_from
from dlos.config_variables import PREFIX, SEPARATOR
from dlos.core.errors import SetupError
from dlos.core.schema import Table
from dlos.llm.providers import open_chat
from dlos_sdk.plugin import ADDRESS_VARIABLE
from dlos_sdk.traces import ENDPOINT_VARIABLE

_OURS = {"DLOS_CONFIG", "DLOS_API_KEY", "DLOS_CA", "DLOS_CERT", "DLOS_KEY", ADDRESS_VARIABLE, ENDPOINT_VARIABLE}
# The test suite's, and what Kubernetes makes for each Service whose name starts with dlos.
_OTHERS = re.compile(r"DLOS_TEST_.*|.*_SERVICE_(HOST|PORT).*|.*_PORT_\d+_(TCP|UDP).*")
_NEAR = 0.85


def examine_variables(config: Config | None) -> Troubles:
    """A wrong name with a table in it needs nothing here: the configuration refuses it."""
    valid = _OURS | set(_names(Config, PREFIX))
    known = valid | (_named_in(config) if config else set())
    for name, value in sorted(os.environ.items()):
        if not name.startswith(PREFIX) or SEPARATOR in name or name.upper() in known:
            continue
        if not value or _OTHERS.fullmatch(name) or (name.endswith("_PORT") and value.startswith("tcp://")):
            continue
        if meant := difflib.get_close_matches(name, sorted(valid), n=1, cutoff=_NEAR):
            yield error(f"{name} is no setting, and is ignored", f"rename it to {meant[0]}")
        else:
            yield warning(f"{name} is no setting, and is ignored", f"unset it, or name it DLOS_TABLE{SEPARATOR}KEY")


def examine_secrets(config: Config) -> Troubles:
    remedy = "export the key in that variable; the setting takes the variable's name, not the key"
    for setting, variable in _key_variables(config).items():
        try:
            api_key_from(variable, setting)
        except SetupError as cause:
            yield error(cause, remedy)
    if config.llm and not config.llm.api_key_env and not config.llm.base_url:
        try:
            # Only the provider knows its usual variable. Opening connects to nothing.
            open_chat(config.llm)
        except SetupError as cause:
            yield error(cause, remedy)
    for name, source in config.plugins.sources.items():
        for number, variable in enumerate(source.pass_env):
            if variable not in os.environ:
                yield warning(f"plugins.sources.{name}.pass_env[{number}]: is not set", "export it, or drop it there")


def _key_variables(config: Config) -> dict[str, str]:
    tables = {"llm": config.llm, "proxy": config.proxy if config.proxy.upstream else None}
    sources = {f"knowledge.sources.{name}": source for name, source in config.knowledge.sources.items()}
    return {
        f"{name}.api_key_env": table.api_key_env
        for name, table in (*tables.items(), *sources.items())
        if table and table.api_key_env
    }


def _named_in(config: Config) -> set[str]:
    passed = {variable for source in config.plugins.sources.values() for variable in source.pass_env}
    return passed | set(_key_variables(config).values())


def _names(table: type[Table], prefix: str) -> Iterator[str]:
    for key, field in table.model_fields.items():
        yield prefix + key.upper()
        for kind in (field.annotation, *typing.get_args(field.annotation)[:1]):
            if isinstance(kind, type) and issubclass(kind, Table):
                yield from _names(kind, prefix + key.upper() + SEPARATOR)
