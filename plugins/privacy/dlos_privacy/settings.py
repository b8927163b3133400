"""What a rule set may ask of the checker."""

from dataclasses import dataclass, replace
from typing import Any, Self

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from dlos_privacy.numbering_plans import regions

_TOOLS = "allow_in_tools"
_RULE_IDS = (
    *("card-number", "iban", "us-ssn", "cn-resident-id", "secret-key", "private-key", "password"),
    *("email-address", "phone-number", "pin", "security-code"),
)
_SAYABLE = ("emails", "phones", "pins")


@dataclass(frozen=True)
class Settings:
    cards: bool = True
    ibans: bool = True
    national_ids: bool = True
    secrets: bool = True
    emails: bool = False
    phones: bool = False
    pins: bool = False
    mask_in_log: tuple[str, ...] = _SAYABLE
    """Of the kinds that are off, those that are masked all the same."""
    phone_regions: tuple[str, ...] = ("US", "CN")
    allow: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: Struct) -> Self:
        values: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in MessageToDict(settings).items()
            if name != _TOOLS
        }
        return cls(**values)

    def for_log(self) -> Self:
        """What finds the values that may be said, but not logged."""
        wanted: dict[str, Any] = {name: name in self.mask_in_log and not getattr(self, name) for name in _SAYABLE}
        return replace(self, cards=False, ibans=False, national_ids=False, secrets=False, **wanted)


def allowed_in_tools(settings: Struct) -> dict[str, list[str]]:
    """By a tool's name, the `rule_id`s of what it may receive."""
    allowed: dict[str, list[str]] = MessageToDict(settings).get(_TOOLS, {})
    return allowed


def schema() -> dict[str, Any]:
    defaults = vars(Settings())
    switches = {name: {"type": "boolean", "default": on} for name, on in defaults.items() if isinstance(on, bool)}
    lists = {
        name: {"type": "array", "items": items, "default": list(defaults[name])}
        for name, items in (
            ("phone_regions", _region_schema()),
            ("allow", {"type": "string", "minLength": 1}),
            ("mask_in_log", {"enum": list(_SAYABLE)}),
        )
    }
    tools = {"type": "object", "additionalProperties": {"type": "array", "items": {"enum": list(_RULE_IDS)}}}
    return {"type": "object", "additionalProperties": False, "properties": switches | lists | {_TOOLS: tools}}


def _region_schema() -> dict[str, Any]:
    """A region such as "UK" would silently find nothing."""
    return {"enum": known} if (known := regions()) else {"type": "string", "pattern": "^[A-Z]{2}$"}
