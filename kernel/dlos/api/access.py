"""Who may make which call. The gate asks here for every call, over gRPC, HTTP and the proxy alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from dlos.calls.caller import DEFAULT_TENANT
from dlos.calls.key_ring import KEY_FORM
from dlos.core.errors import ForbiddenError, UnauthenticatedError
from dlos_sdk.v1.access_pb2 import SCOPE_ADMIN, SCOPE_FEEDBACK, SCOPE_REVIEW, SCOPE_VALIDATE, Key, Scope

KEY_HEADER = "dlos-key"
# Where Anthropic's, Azure's and LiteLLM's clients put a key.
_VENDORS_HEADERS = ("x-api-key", "api-key")


class Reach(Enum):
    PINS = "a pinned key may make it, within its rule sets"
    TENANT = "a key that is not pinned"
    SERVER = f"a key of the tenant {DEFAULT_TENANT} that is not pinned"


@dataclass(frozen=True)
class Need:
    scopes: tuple[Scope.ValueType, ...]
    """Any one of these will do, and so will admin."""
    reach: Reach = Reach.PINS
    waits: bool = False
    """Whether the call mostly waits for others, and so counts among the `concurrent_streams`."""


VALIDATE, FEEDBACK, REVIEW = Need((SCOPE_VALIDATE,)), Need((SCOPE_FEEDBACK,)), Need((SCOPE_REVIEW,))
STREAM = Need((SCOPE_VALIDATE,), waits=True)
ADMIN, TENANT_ADMIN, SERVER_ADMIN = Need(()), Need((), Reach.TENANT), Need((), Reach.SERVER)


def secret_in(headers: Mapping[str, str]) -> str:
    """The proxy's callers may need `authorization` for their upstream, so there is a header of our own too."""
    scheme, _, bearer = headers.get("authorization", "").strip().partition(" ")
    given = [bearer if scheme.lower() == "bearer" else "", *(headers.get(name, "") for name in _VENDORS_HEADERS)]
    likeliest = next(filter(KEY_FORM.search, given), next(filter(None, given), ""))
    if secret := headers.get(KEY_HEADER, likeliest).strip():
        return secret
    raise UnauthenticatedError("this server needs an API key; send it as `authorization: Bearer KEY`")


def secrets_offered(headers: Mapping[str, str]) -> list[str]:
    return [headers.get(name, "") for name in (KEY_HEADER, "authorization", *_VENDORS_HEADERS)]


def authorise(key: Key, method: str, need: Need) -> None:
    if {SCOPE_ADMIN, *need.scopes}.isdisjoint(key.scopes):
        names = " or ".join(Scope.Name(scope).removeprefix("SCOPE_").lower() for scope in need.scopes) or "admin"
        raise ForbiddenError(f"{method} needs a key with the scope {names}")
    foreign = need.reach is Reach.SERVER and key.tenant != DEFAULT_TENANT
    if foreign or (need.reach is not Reach.PINS and key.rule_sets):
        raise ForbiddenError(f"{method} needs {need.reach.value}")
