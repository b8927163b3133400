"""One call through the proxy: what goes upstream, and what its answer is judged against."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from dlos.calls.caller import Caller
from dlos.calls.json_codec import EXACT_DECODER, expect, read_json
from dlos.core.errors import BadRequestError
from dlos.core.rule_set import RuleSet
from dlos.features.enforce.run import Runner
from dlos.features.proxy.draft import Draft
from dlos.features.proxy.errors import ReportedError, in_another_format, reading
from dlos.features.proxy.grounds import add_tools, add_transcript, has_hidden_evidence, own_fields
from dlos.features.proxy.memory import Memory
from dlos.features.proxy.protocols.base import Protocol
from dlos.features.proxy.release import Release
from dlos.text.transcript import Json
from dlos_sdk.v1.validate_pb2 import ValidateRequest

Ask = Callable[[bytes], Awaitable[bytes]]


@dataclass
class Proxied:
    protocol: Protocol
    runner: Runner
    rule_set: RuleSet
    request: ValidateRequest
    ask: Ask
    """Sends another request upstream."""
    obstacle: str = ""
    """In shadow mode, which refuses nothing: why its answer cannot be judged."""

    @property
    def lacks_evidence(self) -> bool:
        """Whether it is known before the answer that its claims cannot all be checked."""
        request, rule_set = self.request, self.rule_set
        if request.require_evidence or rule_set.require_evidence:
            return False
        has_results = any(message["role"] in ("tool", "function") for message in request.history)
        may_come = request.knowledge or rule_set.knowledge or request.session_id or self.protocol.has_hosted_tools
        return has_hidden_evidence(request) or not (request.evidence or has_results or may_come)

    def read_answer(self, body: bytes) -> tuple[Json, list[Draft]]:
        try:
            answer = json.loads(body)
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            raise in_another_format(self.protocol.answer_name)
        if answer.get("error") and not answer.get("choices") and "output" not in answer:
            raise ReportedError(answer["error"])
        with reading(self.protocol.answer_name):
            return answer, self.protocol.read_answer(answer)

    def release_of(self, draft: Draft) -> Release:
        release = Release(draft, self.protocol.conceal, reasoning_is_bound=self.protocol.reasoning_is_bound)
        release.shows_reasoning = self.rule_set.proxy.reasoning == "pass"
        release.shows_thinking = release.shows_reasoning and not self.protocol.json_only
        return release


async def read_call(
    kind: type[Protocol],
    body: bytes,
    headers: Mapping[str, str],
    runner: Runner,
    caller: Caller,
    memory: Memory,
    ask: Ask,
) -> tuple[Proxied, bytes]:
    """With the body to send upstream. It refuses a bad request before the upstream is paid for an answer."""
    document = read_json(body, EXACT_DECODER)
    expect(document, dict, "the request")
    has_own = "dlos" in document
    request = own_fields(document.pop("dlos", None), headers)
    rule_set = runner.exchanges.book.chosen(caller, request.rule_set).rule_set
    protocol = kind(document, memory, rule_set)
    proxied = Proxied(protocol, runner, rule_set, request, ask)
    await protocol.restore()
    try:
        add_transcript(request, protocol.read_request(), rule_set.proxy)
        add_tools(request, protocol.tools)
        if protocol.choices > 1 and request.session_id:
            raise BadRequestError("n", "must be 1 with a session_id, since DLOS cannot know which choice is delivered")
        runner.exchanges.vet(caller, request)
    except BadRequestError as error:
        place = error.field.replace("history", protocol.turns_key, 1)
        error = BadRequestError(place, str(error).removeprefix(f"{error.field}: "))
        if not rule_set.shadow:
            raise error from None
        proxied.obstacle = str(error)
    return proxied, json.dumps(document).encode() if has_own or protocol.edited else body
