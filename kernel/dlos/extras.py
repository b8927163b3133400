"""The libraries that a plain install leaves out."""

from importlib.util import find_spec
from typing import Literal

from dlos.core.errors import SetupError

_MODULES = {"postgres": "psycopg", "traces": "opentelemetry.exporter.otlp.proto.http"}


class MissingExtraError(SetupError):
    def __init__(self, setting: str, extra: str) -> None:
        self.cause = f"{setting}: needs the extra `{extra}`, which is not installed"
        self.remedy = f"in the folder that DLOS was installed from, run pip install '.[{extra}]'"
        super().__init__(f"{self.cause}; {self.remedy}")


def require_extra(extra: Literal["postgres", "traces"], setting: str) -> None:
    """`setting` is the one that asks for it."""
    try:
        if find_spec(_MODULES[extra]):
            return
    except ModuleNotFoundError:
        pass
    raise MissingExtraError(setting, extra)
