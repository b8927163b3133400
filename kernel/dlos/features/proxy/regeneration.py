"""Asks the upstream again after a faulty tool call, and tells it why, as the call's result."""

import json

from dlos.features.proxy.draft import Draft
from dlos.features.proxy.errors import UpstreamError
from dlos.features.proxy.protocols.base import without
from dlos.features.proxy.proxied import Proxied
from dlos.llm.chat import BROKE_OFF, Answer, LlmError
from dlos.llm.prompts import not_run
from dlos.text.transcript import Json
from dlos_sdk.v1.validate_pb2 import ValidateResponse


class Regeneration:
    def __init__(self, proxied: Proxied, draft: Draft) -> None:
        self._proxied = proxied
        self._turns: list[Json] = []
        self.draft = draft
        """The latest."""

    async def __call__(self, response: ValidateResponse) -> Answer:
        protocol = self._proxied.protocol
        self._turns += protocol.turns_after(self.draft, not_run(response))
        request = without(protocol.document, ("stream", "stream_options", "n"))
        request[protocol.turns_key] = request[protocol.turns_key] + self._turns
        try:
            _, drafts = self._proxied.read_answer(await self._proxied.ask(json.dumps(request).encode()))
        except UpstreamError as error:
            raise LlmError(str(error)) from None
        if not drafts or not (drafts[0].is_whole and drafts[0].finish):
            raise LlmError(BROKE_OFF)
        if not drafts[0].text.strip() and not drafts[0].calls:
            raise LlmError("its reply was empty")
        self.draft = drafts[0]
        return Answer(self.draft.text, self.draft.calls)
