"""Requests and whole answers, and the conversation that `previous_response_id` stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from dlos.core.errors import BadRequestError
from dlos.features.proxy.draft import Block, Draft, Kind
from dlos.features.proxy.memory import note_of, transcript_in
from dlos.features.proxy.protocols.base import Protocol, objects_in, without
from dlos.features.proxy.protocols.responses import items
from dlos.features.proxy.protocols.responses.conversation import add_item
from dlos.features.proxy.protocols.responses.stream import ResponsesStream
from dlos.features.proxy.release import Release
from dlos.llm.chat import LlmError
from dlos.text.transcript import Json, Transcript

_PREVIOUS = "previous_response_id"
_FOUND_FILES = "file_search_call.results"
_NOT_SEEN = "DLOS did not see that response, or no longer has it. Send every turn through DLOS, with the same key."
_HELD_UPSTREAM = {
    "conversation": "The provider holds this conversation. Use previous_response_id, or send the items.",
    "prompt": "The provider holds this prompt. Send its documents too.",
}
_RUN_BY_THE_CLIENT = ("function", "custom", "namespace", "computer", "local_shell", "apply_patch")


class Responses(Protocol):
    method = "Responses"
    answer_name = "a response"
    turns_key = "input"
    _earlier: Json | None = None
    _seen: Transcript | None = None
    """The conversation up to this answer, without the instructions, which the next request does not inherit."""
    _adds_found_files = False

    async def restore(self) -> None:
        document = self.document
        self._sent, self._previous = document.get("input"), document.get(_PREVIOUS)
        if isinstance(self._sent, list):
            restored = list(_without_own_ids(self._memory.unsealed(self._sent, "encrypted_content")))
            self._edit(input=restored)
        if isinstance(self._previous, str):
            self._earlier = (await self._memory.find([_name(self._previous)])).get(_name(self._previous))
        if self._earlier and (replayed := self._earlier.get("replayed")) and isinstance(self._sent, str | list | None):
            self._edit(input=replayed + _as_items(document.get("input")), **{_PREVIOUS: self._earlier["after"]})

    def _edit(self, **fields: Any) -> None:
        self.edited |= any(self.document.get(key) != value for key, value in fields.items())
        self.document |= fields

    def read_request(self) -> Transcript:
        document = self.document
        if document.get("background"):
            raise BadRequestError("background", "DLOS could not check an answer that is fetched later; leave it out")
        seen = transcript_in(self._earlier) if self._earlier else Transcript()
        if self._previous and not self._earlier:
            seen.hide(_PREVIOUS, _NOT_SEEN)
        sent = list(objects_in("input", _as_items(self._sent)))
        for place, item in sent:
            add_item(seen, item, place)
        self._read_tools(may_be_listed_elsewhere=any("tools" in item for _, item in sent))
        text = document.get("text")
        form = text.get("format") if isinstance(text, dict) else None
        self.json_only = isinstance(form, dict) and form.get("type") in ("json_object", "json_schema")

        self._seen, transcript = seen, Transcript([], [*seen.evidence], [*seen.unseen])
        if document.get("instructions"):
            transcript.add({"role": "system", "content": document["instructions"]}, "instructions")
        transcript.history += seen.history
        for key in (key for key in _HELD_UPSTREAM if document.get(key)):
            transcript.hide(key, _HELD_UPSTREAM[key])
        return transcript

    def _read_tools(self, *, may_be_listed_elsewhere: bool) -> None:
        document = self.document
        declared = list(objects_in("tools", document.get("tools") or []))
        kinds = {str(tool.get("type")) for _, tool in declared}
        self.has_hosted_tools = bool(document.get("prompt")) or not all(k.startswith(_RUN_BY_THE_CLIENT) for k in kinds)
        # With a list that lacks some, the calls of those would look invented.
        if not (may_be_listed_elsewhere or document.get("prompt") or kinds & {"mcp", "tool_search"}):
            for place, tool in declared:
                if tool.get("type") == "namespace":
                    self.tools += objects_in(f"{place}.tools", tool.get("tools") or [])
                else:
                    self.tools.append((place, {"name": "computer"} if "computer" in str(tool.get("type")) else tool))
        include = document.get("include") or []
        if "file_search" in kinds and isinstance(include, list) and _FOUND_FILES not in include:
            self._adds_found_files = not self._rule_set.shadow
            self._edit(**{"include": [*include, _FOUND_FILES]} if self._adds_found_files else {})

    def read_answer(self, answer: Json) -> list[Draft]:
        draft = self.new_draft()
        for item in answer["output"]:
            items.add_whole(draft, item)
        items.end(draft, answer)
        return [draft]

    def read_hosted(self, draft: Draft) -> Transcript:
        transcript = Transcript()
        for number, block in enumerate(draft.blocks):
            if block.kind is Kind.HOSTED and block.done:
                add_item(transcript, block.raw, f"output[{number}]")
        return transcript

    def write_answer(self, answer: Json, releases: Sequence[Release]) -> Json:
        (release,) = releases
        return self._response(release, answer["output"] if release.is_verbatim else items.items_of(release.delivered))

    def _response(self, release: Release, output: list[Json]) -> Json:
        response = release.first.envelope
        if self.streams or not release.is_verbatim:
            response = without(response, release.first.extras) | items.ending_of(release, json_only=self.json_only)
        echoed = {_PREVIOUS: self._previous} if self._previous and _PREVIOUS in response else {}
        return response | {"output": [self._as_asked_for(item) for item in output]} | echoed

    def _as_asked_for(self, item: Json) -> Json:
        is_ours = self._adds_found_files and item.get("type") == "file_search_call"
        return item | {"results": None} if is_ours else item

    def turns_after(self, draft: Draft, result: str) -> list[Json]:
        calls = [block.raw for block in draft.blocks if block.kind is Kind.CALL]
        if self.document.get("conversation") or any(call["type"] not in items.FUNCTIONS for call in calls):
            raise LlmError("the upstream cannot be asked again for this call")
        results = [
            {"type": f"{call['type']}_output", "call_id": call.get("call_id"), "output": result} for call in calls
        ]
        self.document["input"] = _as_items(self.document.get("input"))
        said = items.items_of(block for block in draft.blocks if block.done)
        return said + (results or [{"role": "user", "content": result}])

    def conceal(self, reasoning: Block) -> Block:
        """It looks like reasoning that was asked for without a summary, which clients return as it is."""
        shell: Json = {"type": "reasoning", "id": reasoning.raw.get("id"), "summary": []}
        return Block(Kind.REASONING, shell | {"encrypted_content": self._memory.seal(reasoning.raw)})

    async def remember(self, release: Release) -> None:
        identifier = release.first.envelope.get("id")
        if self._seen is None or self.document.get("store") is False or not isinstance(identifier, str):
            return
        seen = self._seen
        delivered = [item for item in items.items_of(release.delivered) if item["type"] != "reasoning"]
        for item in delivered:
            add_item(seen, item, _PREVIOUS)
        # A later request has no such places.
        for each in seen.unseen:
            each.part = _PREVIOUS
        note = note_of(replace(seen, unseen=list({each.reason: each for each in seen.unseen}.values())))
        if release.changed:
            # The upstream stored the draft. So the next request branches off before it, and brings what was delivered.
            said = [_replayed(item) for item in delivered if item["type"] == "message" or items.is_call(item)]
            note |= {"after": self.document.get(_PREVIOUS), "replayed": _as_items(self.document.get("input")) + said}
        await self._memory.keep(_name(identifier), note, release.verdict["request_id"])

    def open_stream(self) -> ResponsesStream:
        return ResponsesStream([self.new_draft()], self._response, self._as_asked_for)


def _name(response_id: str) -> str:
    return f"response {response_id}"


def _as_items(sent: Any) -> Any:
    return [{"role": "user", "content": sent}] if isinstance(sent, str) else sent or []


def _replayed(item: Json) -> Json:
    """With its id, the upstream would ask for the reasoning that came before it."""
    if item["type"] != "message":
        return without(item, ["id"] * (item["type"] in items.FUNCTIONS))
    return {
        "role": "assistant",
        "content": "".join(part.get("text") or part.get("refusal") or "" for part in item["content"]),
    }


def _without_own_ids(sent: list[Any]) -> Iterator[Any]:
    """The upstream knows no message of DLOS's, and refuses reasoning that one follows."""

    def is_own(item: Any) -> bool:
        return isinstance(item, dict) and str(item.get("id")).startswith(items.OWN_ID)

    for item, following in zip(sent, [*sent[1:], None], strict=False):
        if is_own(item):
            yield without(item, ["id"])
        elif not (is_own(following) and isinstance(item, dict) and item.get("type") == "reasoning"):
            yield item
