"""Analyses a request once, for all checkers."""

import json
import math
import time
from collections.abc import Iterator
from typing import Any

from google.protobuf.json_format import MessageToDict

from dlos.core.errors import BadRequestError
from dlos.text import talk
from dlos.text.claims import ClaimReader
from dlos.text.grammar import Grammar
from dlos.text.language import CHINESE, language_of
from dlos.text.passages import read_passages
from dlos.text.turns import read_turn
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.validate_pb2 import ValidateRequest

MAX_PASSAGES = 150_000


def conversation_of(request: ValidateRequest) -> Conversation:
    turns = [read_turn(message, f"history[{index}]") for index, message in enumerate(request.history)]
    return Conversation(turns=turns, facts=request.facts)


def analyse(
    grammar: Grammar, request: ValidateRequest, conversation: Conversation, deadline: float = math.inf
) -> pb.Analysis:
    """Raises TimeoutError past the monotonic `deadline`, since nothing else can stop the thread that it runs on."""

    def keep_time() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    ids = [evidence.id or str(position) for position, evidence in enumerate(request.evidence, 1)]
    sources = talk.Sources(ids)
    last_turn = conversation.turns[-1] if conversation.turns else None
    question = request.prompt or (last_turn.text if last_turn and last_turn.origin == pb.ORIGIN_USER else "")
    output = ClaimReader(grammar, request.output, pb.ORIGIN_OUTPUT, "output", sources, question).read(keep_time)
    analysis = pb.Analysis(sentences=output.sentences, claims=output.claims, has_evidence=bool(ids))

    def add_passages(field: str, text: str, origin: pb.Origin.ValueType, source: str) -> None:
        asks = origin in (pb.ORIGIN_USER, pb.ORIGIN_PROMPT)
        for passage in read_passages(text, origin, source):
            keep_time()
            # A user's question states nothing, so it supports nothing.
            if not (asks and talk.user_asks(passage.text)):
                analysis.passages.append(passage)
            if len(analysis.passages) > MAX_PASSAGES:
                raise BadRequestError(
                    field, f"has more than {MAX_PASSAGES:,} sentences and fields, with the other sources"
                )

    for name, evidence in zip(ids, request.evidence, strict=True):
        add_passages("evidence", evidence.text, pb.ORIGIN_EVIDENCE, name)
    for index, turn in enumerate(conversation.turns):
        source = f"history[{index}]"
        if turn.origin == pb.ORIGIN_ASSISTANT:
            analysis.context.extend(
                ClaimReader(grammar, turn.text, turn.origin, source, sources).read(keep_time).claims
            )
        else:
            add_passages(source, turn.text, turn.origin, source)
            analysis.has_evidence |= turn.origin == pb.ORIGIN_TOOL
    add_passages("prompt", request.prompt, pb.ORIGIN_PROMPT, "prompt")
    for name, value in _named_values(MessageToDict(conversation.facts)):
        label = name.replace("_", " ").replace(".", " ")
        text = f"{label}是{value}。" if language_of(label) == CHINESE else f"The {label} is {value}."
        source = f"facts.{name}"
        analysis.context.extend(ClaimReader(grammar, text, pb.ORIGIN_FACT, source, sources).read(keep_time).claims)
        add_passages("facts", text, pb.ORIGIN_FACT, source)
    return analysis


def _named_values(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    # Sorted, because a Struct's order differs between processes.
    for name, value in sorted(facts.items()):
        if isinstance(value, dict):
            yield from _named_values(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, _spell(value)


def _spell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spell, value))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, ensure_ascii=False)
