"""Builds the Validate request that an answer is judged against, from a conversation and the caller's own fields."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from dlos.calls.json_codec import expect, to_message
from dlos.calls.limits import check_limits
from dlos.core.errors import BadRequestError
from dlos.core.rule_set import STOCK_PROMPTS, ProxyRules
from dlos.core.schema import suggestion
from dlos.features.proxy.documents import split_documents
from dlos.features.proxy.stock_prompts import find_stock_context
from dlos.llm.thinking import split_thinking
from dlos.text.transcript import Json, Transcript
from dlos_sdk.v1.validate_pb2 import Evidence, ValidateRequest

_OWN_FIELDS = (
    *("evidence", "facts", "require_evidence", "knowledge", "session_id", "new_state", "rule_set", "metadata"),
    "constraints",
)
_HEADERS = {"rule_set": "DLOS-Rule-Set", "session_id": "DLOS-Session-Id"}
_TOO_DEEP = "Its schema is nested too deeply, so the arguments of its calls are not held against it."


def own_fields(own: Any, headers: Mapping[str, str], place: str = "dlos") -> ValidateRequest:
    own = {} if own is None else own
    expect(own, dict, place)
    for key in own.keys() - set(_OWN_FIELDS):
        raise BadRequestError(f"{place}.{ascii(key[:100])[1:-1]}", f"unknown field; {suggestion(key, _OWN_FIELDS)}")
    named = {name: headers[header] for name, header in _HEADERS.items() if header in headers}
    evidence = [own["evidence"]] if isinstance(own.get("evidence"), str) else own.get("evidence")
    if isinstance(evidence, list):
        own = own | {"evidence": [{"text": item} if isinstance(item, str) else item for item in evidence]}
    return to_message(named | own, ValidateRequest, place)


def add_transcript(request: ValidateRequest, transcript: Transcript, rules: ProxyRules) -> None:
    history: list[Json] = []
    # With no name of its own, a document is known by its position, which is how models cite it.
    found = [Evidence(id=each.id, text=each.text, from_user=each.from_user) for each in transcript.evidence]
    for message in transcript.history:
        role, text = message["role"], message["content"]
        if role == "assistant":
            _, text = split_thinking(text)
        elif role in ("system", "developer", "user"):
            name = f"messages[{len(request.history) + len(history)}]"
            text, documents, said_too = _documents_in(text, name, rules, by_user=role == "user")
            found += documents
            history += [{"role": role, "content": each} for each in said_too]
        history.append(message | {"content": text})
    request.MergeFrom(to_message({"history": history}, ValidateRequest))
    for each in found if rules.trust_user_documents else ():
        each.from_user = False
    request.evidence.extend(_joined(each for each in found if each.text))
    request.unseen.extend(transcript.unseen)
    # Markers with nothing between them are a search that found nothing, which must not turn the check off.
    request.require_evidence |= bool(found) and not request.evidence and not has_hidden_evidence(request)


def add_tools(request: ValidateRequest, tools: Iterable[tuple[str, Json]]) -> None:
    for place, tool in tools:
        try:
            declared = to_message({"tools": [tool]}, ValidateRequest)
            check_limits(declared)
        except BadRequestError:
            # The upstream may not mind.
            inner = tool["function"] if isinstance(tool.get("function"), dict) else tool
            declared = to_message({"tools": [{"name": str(inner.get("name"))}]}, ValidateRequest)
            declared.unseen.add(part=place, reason=_TOO_DEEP)
        request.MergeFrom(declared)


def has_hidden_evidence(request: ValidateRequest) -> bool:
    return any(each.is_evidence for each in request.unseen)


def _documents_in(text: str, name: str, rules: ProxyRules, *, by_user: bool) -> tuple[str, list[Evidence], list[str]]:
    """The text around them, the documents, and those of their texts that must count as a system turn too.

    Repair takes no value from a system turn, and no finding that the client sees quotes one.
    """
    text, documents = split_documents(text, [marker for marker in rules.document_markers if marker != STOCK_PROMPTS])
    for each in documents:
        each.from_user = by_user
    said_too = []
    stock = find_stock_context(text, by_user=by_user) if STOCK_PROMPTS in rules.document_markers else None
    if stock and (stock.is_closed or not documents):
        text, documents = stock.rest, documents + stock.documents
        for each in stock.documents if not stock.is_closed and not by_user else ():
            each.id = name
            said_too.append(each.text)
    if rules.system_is_evidence and not by_user and text.strip():
        documents.append(Evidence(id=name, text=text))
    return text, documents, said_too


def _joined(documents: Iterable[Evidence]) -> Iterable[Evidence]:
    """The chunks of one file come under one name."""
    for (name, from_user), same in groupby(documents, lambda each: (each.id, each.from_user)):
        if name and not name.startswith("messages["):
            yield Evidence(id=name, text="\n\n".join(each.text for each in same), from_user=from_user)
        else:
            yield from same
