"""Requests and whole answers."""

from collections.abc import Sequence

from dlos.core.errors import BadRequestError
from dlos.features.proxy.draft import Block, Draft, Kind
from dlos.features.proxy.protocols.base import HOSTED, MAX_CHOICES, Protocol, objects_in, unknown_in, without
from dlos.features.proxy.protocols.chat import message as chat
from dlos.features.proxy.protocols.chat.reasoning import KeptReasoning, joined
from dlos.features.proxy.protocols.chat.stream import ChatStream
from dlos.features.proxy.release import Release
from dlos.llm.chat import is_whole
from dlos.text.transcript import Json, Transcript

_KNOWN_KEYS = (*chat.ENVELOPE_KEYS, *chat.ANSWER_REMARKS, "usage", "choices")
_SEARCHES = ("web_search_options", "data_sources")


class ChatCompletions(Protocol):
    method = "ChatCompletions"
    answer_name = chat.ANSWER_NAME
    _reasoning: KeptReasoning

    async def restore(self) -> None:
        self._reasoning = KeptReasoning(self._memory, self.document)
        self.edited |= await self._reasoning.restore()

    def read_request(self) -> Transcript:
        document, transcript = self.document, Transcript()
        choices = 1 if document.get("n") is None else document["n"]
        if type(choices) is not int or not 1 <= choices <= MAX_CHOICES:
            raise BadRequestError("n", f"must be a whole number from 1 to {MAX_CHOICES}")
        self.choices = choices
        modalities, form = document.get("modalities"), document.get("response_format")
        if document.get("audio") or (isinstance(modalities, list) and any(kind != "text" for kind in modalities)):
            raise BadRequestError("modalities", "DLOS can check only text, so it passes on no audio or image")
        self.json_only = isinstance(form, dict) and form.get("type") in ("json_object", "json_schema")
        for place, message in objects_in("messages", document.get("messages")):
            transcript.add(message, place)
        key = "tools" if document.get("tools") else "functions"
        self.tools = list(objects_in(key, document.get(key) or []))
        for search in (name for name in _SEARCHES if document.get(name) is not None):
            transcript.hide(search, HOSTED)
        return transcript

    def read_answer(self, answer: Json) -> list[Draft]:
        return [self._draft(choice, answer) for choice in chat.choices_of(answer.get("choices"))]

    def _draft(self, choice: Json, answer: Json) -> Draft:
        draft, message, reason = self.new_draft(), choice["message"], choice.get("finish_reason")
        text, is_refusal = chat.sort_choice(draft, choice, "message")
        if text:
            draft.add_text(block := Block(Kind.TEXT, is_refusal=is_refusal), text)
            chat.cite(block, message.get("annotations"))
        draft.blocks += chat.call_blocks(message.get("tool_calls") or (), message.get("function_call"))
        draft.extras |= dict.fromkeys(unknown_in(answer, _KNOWN_KEYS))
        draft.end(reason, is_whole=reason is None or is_whole(reason))
        return draft

    def write_answer(self, answer: Json, releases: Sequence[Release]) -> Json:
        pairs = zip(answer["choices"], releases, strict=True)
        choices = [
            (choice if each.is_verbatim else _choice(choice, each)) | {"dlos": each.verdict} for choice, each in pairs
        ]
        if not all(each.is_verbatim for each in releases):
            answer = without(answer, unknown_in(answer, _KNOWN_KEYS))
        return answer | {"choices": choices}

    def turns_after(self, draft: Draft, result: str) -> list[Json]:
        text = "".join(block.thinking + block.text for block in draft.blocks)
        message = {"role": "assistant", "content": text or None}
        message |= joined(block for block in draft.blocks if block.kind is Kind.REASONING)
        fields = chat.call_fields(draft.blocks)
        if older := fields.get("function_call"):
            return [message | {"function_call": older}, {"role": "function", "name": older["name"], "content": result}]
        if not fields:
            return [message, {"role": "user", "content": result}]
        calls = [without(call, ["index"]) for call in fields["tool_calls"]]
        results = [{"role": "tool", "tool_call_id": call.get("id"), "content": result} for call in calls]
        return [message | {"tool_calls": calls}, *results]

    async def remember(self, release: Release) -> None:
        await self._reasoning.keep(release)

    def open_stream(self) -> ChatStream:
        return ChatStream([self.new_draft() for _ in range(self.choices)])


def _choice(original: Json, release: Release) -> Json:
    calls, texts = chat.call_fields(release.delivered), release.of_kind(Kind.TEXT)
    message = {"role": "assistant", "content": None} | joined(release.of_kind(Kind.REASONING)) | calls
    key = "refusal" if any(block.is_refusal for block in texts) else "content"
    message[key] = release.text or (None if calls else "")
    for block in texts:
        message |= block.raw if block.intact else {}
    ending = {"message": message, "finish_reason": chat.finish_reason(release), "logprobs": None}
    return {"index": original.get("index")} | release.first.envelope | ending
