"""Reads a chat completion request: what goes upstream, and what its answer is judged against."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dlos.calls.caller import Caller
from dlos.calls.json_codec import EXACT_DECODER, expect, read_json, to_message
from dlos.calls.limits import MAX_ITEMS, at_most, check_limits
from dlos.core.errors import BadRequestError
from dlos.core.rule_set import ProxyRules, RuleSet
from dlos.core.schema import suggestion
from dlos.exchange.exchange import Exchanges
from dlos.features.proxy.documents import split_documents
from dlos.features.proxy.regeneration import Ask
from dlos.llm.thinking import split_thinking
from dlos.text.analysis import conversation_of
from dlos_sdk.v1.validate_pb2 import Evidence, ValidateRequest

_OWN_FIELDS = (
    "evidence",
    "facts",
    "require_evidence",
    "knowledge",
    "session_id",
    "new_state",
    "rule_set",
    "metadata",
    "constraints",
)
_HEADERS = {"rule_set": "DLOS-Rule-Set", "session_id": "DLOS-Session-Id"}
_KEPT_KEYS = ("role", "tool_calls", "tool_call_id", "function_call", "refusal")
MAX_CHOICES = 128


@dataclass
class ChatRequest:
    body: bytes
    """Without the `dlos` field."""
    streams: bool
    choices: int
    json_only: bool
    rule_set: RuleSet
    request: ValidateRequest
    ask: Ask
    """Sends another request upstream."""
    unchecked: list[str] = field(default_factory=list)
    """The parts of its messages that no checker can read."""
    obstacle: str = ""
    """In shadow mode, which refuses nothing: why its answer cannot be judged."""


def read_chat_request(
    body: bytes, headers: Mapping[str, str], exchanges: Exchanges, caller: Caller, ask: Ask
) -> ChatRequest:
    document = read_json(body, EXACT_DECODER)
    expect(document, dict, "the request")
    request = _own_fields(document.get("dlos"), headers)
    if "dlos" in document:
        del document["dlos"]
        body = json.dumps(document).encode()
    rule_set = exchanges.book.chosen(caller, request.rule_set).rule_set
    response_format = document.get("response_format")
    json_only = isinstance(response_format, dict) and response_format.get("type") in ("json_object", "json_schema")
    chat = ChatRequest(body, bool(document.get("stream")), 1, json_only, rule_set, request, ask)
    try:
        _read_options(chat, document)
        _read_messages(chat, document.get("messages"), rule_set.proxy)
        _read_tools(chat, document)
        # Before the upstream is paid for an answer.
        exchanges.vet(caller, request)
        conversation_of(request)
    except BadRequestError as error:
        place = error.field.replace("history", "messages", 1)
        error = BadRequestError(place, str(error).removeprefix(f"{error.field}: "))
        if not rule_set.shadow:
            raise error from None
        chat.obstacle = str(error)
    return chat


def _own_fields(own: Any, headers: Mapping[str, str]) -> ValidateRequest:
    own = {} if own is None else own
    expect(own, dict, "dlos")
    for key in own.keys() - set(_OWN_FIELDS):
        raise BadRequestError(f"dlos.{ascii(key[:100])[1:-1]}", f"unknown field; {suggestion(key, _OWN_FIELDS)}")
    named = {name: headers[header] for name, header in _HEADERS.items() if header in headers}
    evidence = [own["evidence"]] if isinstance(own.get("evidence"), str) else own.get("evidence")
    if isinstance(evidence, list):
        own = own | {"evidence": [{"text": item} if isinstance(item, str) else item for item in evidence]}
    return to_message(named | own, ValidateRequest, "dlos")


def _read_options(chat: ChatRequest, document: dict[str, Any]) -> None:
    choices = 1 if document.get("n") is None else document["n"]
    if type(choices) is not int or not 1 <= choices <= MAX_CHOICES:
        raise BadRequestError("n", f"must be a whole number from 1 to {MAX_CHOICES}")
    chat.choices = choices
    if choices > 1 and chat.request.session_id:
        raise BadRequestError("n", "must be 1 with a session_id, since DLOS cannot know which choice is delivered")
    modalities = document.get("modalities")
    if document.get("audio") or (isinstance(modalities, list) and any(kind != "text" for kind in modalities)):
        raise BadRequestError("modalities", "DLOS can check only text, so it passes on no audio or image")


def _read_tools(chat: ChatRequest, document: dict[str, Any]) -> None:
    key = "tools" if document.get("tools") else "functions"
    expect(tools := document.get(key) or [], list, key)
    at_most(key, len(tools), MAX_ITEMS, "items")
    for number, tool in enumerate(tools):
        expect(tool, dict, f"{key}[{number}]")
        try:
            declared = to_message({"tools": [tool]}, ValidateRequest)
            check_limits(declared)
        except BadRequestError:
            # Its schema is nested too deeply, which the upstream may not mind.
            inner = tool["function"] if isinstance(tool.get("function"), dict) else tool
            declared = to_message({"tools": [{"name": str(inner.get("name"))}]}, ValidateRequest)
            chat.unchecked.append(f"{key}[{number}]")
        chat.request.MergeFrom(declared)


def _read_messages(chat: ChatRequest, messages: Any, rules: ProxyRules) -> None:
    expect(messages, list, "messages")
    at_most("messages", len(messages), MAX_ITEMS, "items")
    history, evidence = [], []
    for number, message in enumerate(messages):
        place = f"messages[{number}]"
        expect(message, dict, place)
        role, text = message.get("role"), _text_of(message.get("content"), f"{place}.content", chat.unchecked)
        documents: list[Evidence] = []
        if role == "assistant":
            _, text = split_thinking(text)
        elif role in ("system", "developer", "user"):
            text, documents = split_documents(text, rules.document_markers)
            for each in documents:
                each.from_user = role == "user" and not rules.trust_user_documents
            if rules.system_is_evidence and role != "user" and text.strip():
                documents.append(Evidence(id=place, text=text))
        # With no name of its own, a document is known by its position, which is how models cite it.
        evidence += documents
        history.append({key: message[key] for key in _KEPT_KEYS if message.get(key) is not None} | {"content": text})
    chat.request.MergeFrom(to_message({"history": history}, ValidateRequest))
    chat.request.evidence.extend(each for each in evidence if each.text)
    # Markers with nothing between them are a search that found nothing, which must not turn the check off.
    chat.request.require_evidence |= bool(evidence) and not chat.request.evidence


def _text_of(content: Any, place: str, unchecked: list[str]) -> str:
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        texts = [part.get("text", part.get("refusal")) for part in content]
        unchecked += [f"{place}[{number}]" for number, text in enumerate(texts) if not isinstance(text, str)]
        content = "\n".join(text for text in texts if isinstance(text, str))
    if not isinstance(content, str | None):
        raise BadRequestError(place, "must be a string, null or a list of content parts")
    # A client that cuts text inside an emoji should not lose its answer over it.
    return (content or "").encode(errors="replace").decode()
