"""Requests and whole answers."""

from collections.abc import Sequence

from dlos.features.proxy.draft import Block, Draft, Kind
from dlos.features.proxy.protocols.base import Protocol, objects_in, unknown_in, without
from dlos.features.proxy.protocols.messages import blocks
from dlos.features.proxy.protocols.messages.stream import MessagesStream
from dlos.features.proxy.release import Release
from dlos.text.transcript import Json, Transcript

_RUN_BY_THE_CLIENT = ("custom", "bash", "text_editor", "computer", "browser", "memory")
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    504: "timeout_error",
}


class Messages(Protocol):
    method = "Messages"
    answer_name = "a message"
    reasoning_is_bound = True

    async def restore(self) -> None:
        messages = self.document.get("messages")
        for message in messages if isinstance(messages, list) else ():
            if isinstance(message, dict) and isinstance(content := message.get("content"), list):
                message["content"] = self._memory.unsealed(content, "signature")
                self.edited |= message["content"] != content

    def read_request(self) -> Transcript:
        document, transcript = self.document, Transcript()
        if document.get("system"):
            transcript.add({"role": "system", "content": document["system"]}, "system")
        for place, message in objects_in("messages", document.get("messages")):
            transcript.add(message, place)
        self.tools = list(objects_in("tools", document.get("tools") or []))
        kinds = (str(tool.get("type") or "custom") for _, tool in self.tools)
        self.has_hosted_tools = bool(document.get("mcp_servers")) or not all(
            kind.startswith(_RUN_BY_THE_CLIENT) for kind in kinds
        )
        if not all(tool.get("name") for _, tool in self.tools):
            # A toolset does not list its tools, so a call of one would look invented.
            self.tools = []
        config = document.get("output_config")
        self.json_only = bool(document.get("output_format") or (isinstance(config, dict) and config.get("format")))
        return transcript

    def read_answer(self, answer: Json) -> list[Draft]:
        draft = self.new_draft()
        for raw in answer["content"]:
            blocks.add_whole(draft, raw)
        draft.extras |= dict.fromkeys(unknown_in(answer, blocks.KNOWN_KEYS))
        blocks.end(draft, answer.get("stop_reason"))
        return [draft]

    def read_hosted(self, draft: Draft) -> Transcript:
        transcript = Transcript()
        if any(block.kind is Kind.HOSTED for block in draft.blocks):
            # The others keep their places, so that the verdict names a result as the client numbers it.
            content = [b.raw if b.kind is Kind.HOSTED and b.done else {"type": "thinking"} for b in draft.blocks]
            transcript.add({"role": "assistant", "content": content}, "answer")
        return transcript

    def write_answer(self, answer: Json, releases: Sequence[Release]) -> Json:
        (release,) = releases
        if release.is_verbatim:
            return answer
        content = [blocks.raw_of(block) for block in release.delivered]
        return without(answer, release.first.extras) | {"content": content} | blocks.ending_of(release)

    def turns_after(self, draft: Draft, result: str) -> list[Json]:
        content = [blocks.raw_of(block) for block in draft.blocks if block.text or block.kind is not Kind.TEXT]
        failed = {"type": "tool_result", "content": result, "is_error": True}
        results = [failed | {"tool_use_id": call.id} for call in draft.calls]
        return [{"role": "assistant", "content": content}, {"role": "user", "content": results or result}]

    def conceal(self, reasoning: Block) -> Block:
        """It looks like thinking whose display was turned off, which clients return as it is."""
        sealed = self._memory.seal(reasoning.raw)
        return Block(Kind.REASONING, {"type": "thinking", "thinking": "", "signature": sealed})

    def open_stream(self) -> MessagesStream:
        return MessagesStream([self.new_draft()])

    @staticmethod
    def error(status: int, error: Json) -> Json:
        return {"type": "error", "error": error | {"type": _ERROR_TYPES.get(status, "api_error")}}
