"""Has the configured LLM decide the claims that a checker is unsure of. On any failure the checker's verdict stands."""

import asyncio
import hashlib
import time
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from google.protobuf.message import Message

from dlos.checking.checkers import Checked, Setting
from dlos.checking.masking import MASK, Masker
from dlos.checking.provenance import Hearsay
from dlos.features.second_opinion.prompt import Prompt, Verdict, opinion_prompt, verdict_in
from dlos.llm.chat import Chat, LlmError
from dlos_sdk.v1 import validate_pb2 as pb
from dlos_sdk.v1.checker_pb2 import Conversation, Unit
from dlos_sdk.v1.decision_pb2 import Opinion

Masked = TypeVar("Masked", bound=Message)

_TIME_SHARE = 0.5
_LONGEST_REPLY = 4000
_WRONG_RISK, _SOUND_RISK = 0.9, 0.02
_FAULTS = {
    Verdict.CONTRADICTED: (pb.LABEL_CONTRADICTED, "The evidence goes against “{}”. Correct the claim."),
    Verdict.UNSUPPORTED: (pb.LABEL_UNSUPPORTED, "The evidence does not support “{}”. Remove the claim."),
}


@dataclass(frozen=True)
class SecondOpinion:
    chat: Chat | None
    setting: Setting
    masker: Masker
    request: pb.ValidateRequest

    async def revise(self, checked: Checked) -> None:
        """Changes the units in place."""
        rules = self.setting.active.rule_set.second_opinion
        unsure = [
            unit
            for run in checked.runs
            for unit in run.result.units
            if unit.axis == pb.AXIS_FCS and not unit.action and rules.least_risk <= unit.risk <= rules.most_risk
        ]
        unsure.sort(key=lambda unit: abs(unit.risk - 0.5))
        ends = [sentence.end for sentence in checked.analysis.sentences]
        sendable = [unit for unit in unsure if self._may_send(unit)][: rules.most_claims]
        await asyncio.gather(
            *(self._revise(unit, next((end for end in ends if end >= unit.end), unit.end)) for unit in sendable)
        )

    def _may_send(self, unit: Unit) -> bool:
        """With a masked value, or without what a system turn or a user said, the LLM would only be guessing."""
        if self._hiding.obstacle or not unit.evidence or any(self._hearsay.has(each.id) for each in unit.evidence):
            return False
        return self._shown[0].output[unit.start : unit.end] == self.request.output[unit.start : unit.end]

    async def _revise(self, unit: Unit, sentence_end: int) -> None:
        prompt = opinion_prompt(*self._shown, self._masked(unit), sentence_end)
        key, opinions = hashlib.sha256(prompt[1][0]["content"].encode()).hexdigest(), self.setting.opinions
        if key not in opinions and not self.setting.is_replay:
            opinions[key] = await self._ask(key, prompt)
        if key in opinions and (verdict := verdict_in(opinions[key].reply)):
            _apply(unit, verdict, opinions[key].model, self.request.output[unit.start : unit.end])

    async def _ask(self, key: str, prompt: Prompt) -> Opinion:
        if self.chat is None:
            return Opinion(key=key, failure="the server's configuration has no [llm]")
        opinion, caller = Opinion(key=key, model=self.chat.settings.model), self.setting.caller
        seconds = self.setting.active.rule_set.second_opinion.timeout_ms / 1000
        if caller.timeout is not None:
            seconds = min(seconds, _TIME_SHARE * (caller.began + caller.timeout - time.monotonic()))
        try:
            opinion.reply = (await self.chat.reply(*prompt, seconds=seconds, retries=0)).text[-_LONGEST_REPLY:]
            opinion.failure = "" if verdict_in(opinion.reply) else "its reply did not end in a verdict"
        except LlmError as error:
            opinion.failure = str(error)
        return opinion

    def _masked(self, message: Masked) -> Masked:
        copy = type(message)()
        copy.CopyFrom(message)
        self._hiding.mask(copy)
        return copy

    @cached_property
    def _shown(self) -> tuple[pb.ValidateRequest, Conversation]:
        return self._masked(self.request), self._masked(self.setting.conversation)

    @cached_property
    def _hiding(self) -> Masker:
        return self.masker.for_log(lambda value: MASK * len(value))

    @cached_property
    def _hearsay(self) -> Hearsay:
        return Hearsay(self.request, self.setting.conversation)


def _apply(unit: Unit, verdict: Verdict, model: str, claim: str) -> None:
    unit.decided_by = model
    if verdict not in _FAULTS:
        unit.risk, unit.label = (
            _SOUND_RISK,
            pb.LABEL_SUPPORTED if verdict is Verdict.SUPPORTED else pb.LABEL_UNSPECIFIED,
        )
        unit.ClearField("replacement")
        return
    label, message = _FAULTS[verdict]
    # Where the checker agrees, its message names the words at fault.
    if unit.label != label:
        unit.label, unit.rule_id, unit.message, unit.working = label, verdict.name.lower(), message.format(claim), ""
        unit.ClearField("replacement")
        unit.ClearField("focus")
    unit.risk = _WRONG_RISK
    unit.message += f" The LLM {model} decided this."
