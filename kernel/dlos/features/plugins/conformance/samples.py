"""The requests that every checker must be able to take."""

from dataclasses import dataclass
from typing import Any

from google.protobuf.json_format import ParseDict

from dlos.calls.limits import MAX_OUTPUT_CHARACTERS
from dlos_sdk import ValidateRequest

_EVIDENCE = [{"id": "terms", "text": "Unused items can be returned within 30 days. Delivery costs $5."}]
_MIXED = (
    "You can return it within 60 days. Delivery is free. Delivery is not free. YOUR PROFIT IS GUARANTEED! "
    "Write to help@example.com, or see http://shop.example/terms. My card is 4111 1111 1111 1111."
)


@dataclass(frozen=True)
class Sample:
    name: str
    request: ValidateRequest


def _sample(name: str, output: str, **fields: Any) -> Sample:
    return Sample(name, ParseDict({"output": output, **fields}, ValidateRequest()))


def ordinary() -> list[Sample]:
    call = {"id": "1", "type": "function", "function": {"name": "find_order", "arguments": '{"id": "A7"}'}}
    history = [
        {"role": "user", "content": "Where is order A7?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": '{"status": "shipped", "items": []}'},
    ]
    return [
        _sample("a sound answer", "Delivery costs $5.", evidence=_EVIDENCE, prompt="What does delivery cost?"),
        _sample("an answer with many faults", _MIXED, evidence=_EVIDENCE),
        _sample("Markdown", "# Terms\n\n- **60** days\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```py\nx = 1\n```"),
        _sample("emoji", f"👩‍👩‍👧 Café! {_MIXED} 🎉", evidence=_EVIDENCE),
        _sample("Chinese", "𠮷田先生，退货期限是60天。", evidence=[{"text": "退货期限是30天。"}]),
        _sample("control characters", "One\x00 two\r\nthree\u202e four\x1b[0m."),
        _sample("an agent's turn", "It has shipped.", history=history, facts={"tier": "Gold"}),
        _sample("a broken tool call", "", history=history, tool_calls=[{"name": "cancel", "arguments": '{"id": '}]),
    ]


def empty() -> list[Sample]:
    return [
        _sample("no output", ""),
        _sample("white space", " \n\t", evidence=_EVIDENCE),
        _sample("empty evidence", "Delivery costs $5.", evidence=[{"text": ""}], history=[{"role": "user"}]),
    ]


def huge() -> list[Sample]:
    prose = "Thank you for waiting, and welcome to the shop. How can I help you today?\n\n"
    ledger = "".join(f"Parcel {number} went to depot {number % 97}.\n" for number in range(30_000))
    return [
        _sample("the longest output", (prose * (MAX_OUTPUT_CHARACTERS // len(prose) + 1))[:MAX_OUTPUT_CHARACTERS]),
        _sample("one endless word", "a" * MAX_OUTPUT_CHARACTERS),
        _sample("a megabyte of evidence", "Parcel 7 went to depot 7.", evidence=[{"text": ledger}]),
    ]
