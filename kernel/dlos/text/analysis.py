"""Analyses a request once, for all checkers."""

import hashlib
import json
import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from cachetools import LRUCache
from google.protobuf.json_format import MessageToDict

from dlos.core.errors import BadRequestError
from dlos.text import talk
from dlos.text.claims import ClaimReader
from dlos.text.contents import add_contents
from dlos.text.grammar import Grammar
from dlos.text.json_leaves import is_json
from dlos.text.json_output import read_json_output
from dlos.text.language import CHINESE, language_of
from dlos.text.passages import count_roughly, read_passages
from dlos.text.results import add_call, call_fields
from dlos.text.turns import read_turn
from dlos.text.values import has_decimal_commas
from dlos_sdk.calls import Call, calls_of
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.v1.checker_pb2 import Conversation, Turn
from dlos_sdk.v1.validate_pb2 import ValidateRequest

MAX_PASSAGES = 150_000
_CACHED_BYTES, _BYTES_PER_ENTRY = 32 * 2**20, 300


def conversation_of(request: ValidateRequest) -> Conversation:
    turns = [read_turn(message, f"history[{index}]") for index, message in enumerate(request.history)]
    return Conversation(turns=turns, facts=request.facts)


class Analyser:
    """Remembers what it made of earlier turns, since every call of a conversation brings them again."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self.version = grammar.version
        self._turns: LRUCache[bytes, bytes] = LRUCache(_CACHED_BYTES, lambda read: len(read) + _BYTES_PER_ENTRY)
        self._lock = threading.Lock()

    def analyse(
        self, request: ValidateRequest, conversation: Conversation, tenant: str = "", deadline: float = math.inf
    ) -> pb.Analysis:
        analysis = self.read_context(request, conversation, tenant, deadline)
        analysis.MergeFrom(self.read_output(request, conversation, deadline))
        return analysis

    def read_output(self, request: ValidateRequest, conversation: Conversation, deadline: float) -> pb.Analysis:
        sources, keep_time = talk.Sources(_evidence_ids(request)), _time_keeper(deadline)
        last_turn = conversation.turns[-1] if conversation.turns else None
        question = request.prompt or (last_turn.text if last_turn and last_turn.origin == pb.ORIGIN_USER else "")

        agent = bool(request.tools) or any(
            turn.tool_calls or turn.origin == pb.ORIGIN_TOOL for turn in conversation.turns
        )

        def reader(text: str) -> ClaimReader:
            return ClaimReader(self._grammar, text, pb.ORIGIN_OUTPUT, "output", sources, question, with_asides=agent)

        output = request.output
        read = read_json_output(output, reader, keep_time) if is_json(output) else reader(output).read(keep_time)
        commas = has_decimal_commas(output)
        for sentence in read.sentences:
            keep_time()
            add_contents(sentence, output, sources, decimal_commas=commas)
        analysis = pb.Analysis(sentences=read.sentences, claims=read.claims, asides=read.asides)
        analysis.call_fields.extend(call_fields(request.tool_calls))
        return analysis

    def read_context(
        self, request: ValidateRequest, conversation: Conversation, tenant: str, deadline: float
    ) -> pb.Analysis:
        """All but the output, so it serves each rewrite and each piece of a stream."""
        _refuse_early(request)
        grammar, keep_time, ids = self._grammar, _time_keeper(deadline), _evidence_ids(request)
        sources = talk.Sources(ids)
        analysis = pb.Analysis(has_evidence=bool(ids))
        for name, evidence in zip(ids, request.evidence, strict=True):
            first = len(analysis.passages)
            _add_passages(analysis, "evidence", evidence.text, pb.ORIGIN_EVIDENCE, name, keep_time)
            for passage in analysis.passages[first:] if evidence.from_user else ():
                passage.from_user = True
        answered = {call.result_turn: call for call in calls_of(conversation.turns)}
        for index, turn in enumerate(conversation.turns):
            source, named = f"history[{index}]", sources.named_in(turn.text)
            analysis.MergeFromString(self._read_turn(tenant, turn, answered.get(index), source, named, keep_time))
            _limit_passages(len(analysis.passages), source)
        _add_passages(analysis, "prompt", request.prompt, pb.ORIGIN_PROMPT, "prompt", keep_time)
        for name, value in _named_values(MessageToDict(conversation.facts)):
            label = name.replace("_", " ").replace(".", " ")
            text = f"{label}是{value}。" if language_of(label) == CHINESE else f"The {label} is {value}."
            source = f"facts.{name}"
            analysis.context.extend(ClaimReader(grammar, text, pb.ORIGIN_FACT, source, sources).read(keep_time).claims)
            _add_passages(analysis, "facts", text, pb.ORIGIN_FACT, source, keep_time)
        return analysis

    def _read_turn(
        self, tenant: str, turn: Turn, call: Call | None, source: str, ids: list[str], keep_time: Callable[[], None]
    ) -> bytes:
        key = hashlib.blake2b(
            repr((tenant, turn.origin, source, ids, turn.text, call and (call.name, call.arguments))).encode(),
            digest_size=16,
        ).digest()
        with self._lock:
            read = self._turns.get(key)
        if read is None:
            part = pb.Analysis(has_evidence=turn.origin == pb.ORIGIN_TOOL)
            if turn.origin == pb.ORIGIN_ASSISTANT:
                reader = ClaimReader(self._grammar, turn.text, turn.origin, source, talk.Sources(ids))
                part.context.extend(reader.read(keep_time).claims)
            else:
                _add_passages(part, source, turn.text, turn.origin, source, keep_time)
            if call:
                add_call(part, call, source)
            read = part.SerializeToString()
            if len(read) < _CACHED_BYTES // 8:
                with self._lock:
                    self._turns[key] = read
        return read


def analyse(grammar: Grammar, request: ValidateRequest, conversation: Conversation) -> pb.Analysis:
    """For a lone request."""
    return Analyser(grammar).analyse(request, conversation)


def _evidence_ids(request: ValidateRequest) -> list[str]:
    return [evidence.id or str(position) for position, evidence in enumerate(request.evidence, 1)]


def _time_keeper(deadline: float) -> Callable[[], None]:
    """Raises TimeoutError past the monotonic `deadline`, since nothing else can stop the thread that reads."""

    def keep_time() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    return keep_time


def _add_passages(
    analysis: pb.Analysis,
    field: str,
    text: str,
    origin: pb.Origin.ValueType,
    source: str,
    keep_time: Callable[[], None],
) -> None:
    asks = origin in (pb.ORIGIN_USER, pb.ORIGIN_PROMPT)
    for passage in read_passages(text, origin, source):
        keep_time()
        # A user's question states nothing, so it supports nothing.
        if not (asks and talk.user_asks(passage.text)):
            analysis.passages.append(passage)
        else:
            analysis.questions.append(passage)
        _limit_passages(len(analysis.passages), field)


def _refuse_early(request: ValidateRequest) -> None:
    """Reading up to the limit takes many seconds. A passage needs two characters, so most evidence is not counted."""
    texts = [evidence.text for evidence in request.evidence]
    if sum(map(len, texts)) > 2 * MAX_PASSAGES:
        count = 0
        for text in texts:
            count += count_roughly(text, MAX_PASSAGES - count)
            _limit_passages(count, "evidence")


def _limit_passages(count: int, field: str) -> None:
    if count > MAX_PASSAGES:
        raise BadRequestError(field, f"has more than {MAX_PASSAGES:,} sentences and fields, with the other sources")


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
