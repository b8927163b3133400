"""Has the configured LLM write or rewrite an output. A rewrite leaves the machine masked, and is not trusted."""

import math
import re
import time

from dlos.calls.caller import Caller
from dlos.calls.limits import MAX_OUTPUT_CHARACTERS
from dlos.checking.masking import MASK
from dlos.checking.provenance import Hearsay
from dlos.core.errors import BadRequestError, UnavailableError
from dlos.exchange.exchange import Exchange
from dlos.exchange.judgement import Judgement, with_output
from dlos.features.enforce.cautions import cautions_in
from dlos.features.enforce.mending import Plan
from dlos.features.enforce.repair import cues
from dlos.features.enforce.repair.faults import settled, with_edits
from dlos.features.enforce.repair.json_text import has_same_shape
from dlos.features.enforce.repair.losses import asked_terms
from dlos.features.enforce.repair.parts import parts_of
from dlos.llm.chat import REFUSED, Answer, Chat, LlmError
from dlos.llm.prompts import echoes_prompt, generation_prompt, regeneration_prompt, rewrite_prompt
from dlos.text.json_leaves import is_json, unfenced
from dlos.text.words import GRAMMAR, NEGATION, terms_of
from dlos_sdk.calls import Tool, read_tool
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.validate_pb2 import JudgedClaim, ValidateRequest, ValidateResponse

# The part of the caller's remaining time that the LLM gets. The rest is for checks, and for repair if it fails.
_REWRITE_SHARE, _GENERATION_SHARE = 0.5, 0.8
_GENERATION_RETRIES = 2
_CAUTION_KEPT = 0.7
_PHRASE = re.compile(r"[^,;，；]+")
_PREAMBLE = re.compile(
    r"\A[^\n]{0,30}\b(?:corrected|revised|rewritten) (?:answer|draft|version)\W*:\W*?\s+", re.IGNORECASE
)


async def generated(chat: Chat | None, exchange: Exchange) -> Answer:
    system, messages = generation_prompt(exchange.request, exchange.setting.conversation)
    if not messages:
        raise BadRequestError("output", "is required, unless there is a prompt to generate one from")
    if chat is None:
        raise BadRequestError("output", "is required, since the server's configuration has no [llm] to generate one")
    seconds = _GENERATION_SHARE * _seconds_left(exchange.setting.caller)
    try:
        return await chat.reply(system, messages, seconds=seconds, retries=_GENERATION_RETRIES, tools=_tools(exchange))
    except LlmError as error:
        raise UnavailableError(f"the LLM generated no output, because {error}") from None


async def rewritten(chat: Chat, exchange: Exchange, judged: Judgement, plan: Plan) -> str:
    """Raises LlmError where repair should take over. Repair is quicker than a retry, so there is none."""
    draft = judged.request.output
    redactions, _ = settled(draft, [fault for fault in plan.faults if not fault.of_claim])
    redacted = {(edit.start, edit.end) for edit in redactions}
    hearsay = Hearsay(judged.request, exchange.setting.conversation)
    findings = [hearsay.without(f) for f in judged.response.findings if (f.start, f.end) not in redacted]
    citations = [cited for claim in judged.response.claims for cited in claim.evidence if not hearsay.has(cited.id)]
    response = ValidateResponse(claims=[JudgedClaim(evidence=citations)], findings=findings)
    request = with_output(judged.request, with_edits(draft, 0, len(draft), redactions))
    for number, evidence in enumerate(request.evidence, 1):
        if hearsay.has(evidence.id or str(number)):
            evidence.text = ""
    prompt = rewrite_prompt(*_masked(exchange, request, response))
    answer = await chat.reply(*prompt, seconds=_REWRITE_SHARE * _seconds_left(exchange.setting.caller), retries=0)
    reply = _vetted(_PREAMBLE.sub("", answer.text), draft)
    if not _stays_on_topic(reply, judged, plan, exchange.rule_set.repair.least_kept):
        raise LlmError("its reply kept too little of the draft")
    if hearsay.supplies(reply, draft, citations):
        raise LlmError("its reply has a figure that no evidence gives")
    # Where a claim is wrong, saying less is the LLM's easy way out.
    wrong = [p.text for p in parts_of(draft) if any(f.of_claim and f.touches(p.start, p.end) for f in plan.faults)]
    if _words(" ".join(wrong)) & asked_terms(exchange.question) - _words(reply):
        raise LlmError("its reply left out what was asked")
    cautions = await cautions_in(exchange, judged.request, judged.checked.analysis)
    # What cannot be told from a caution is kept like one.
    spans = [(part.start, part.end) for part in parts_of(draft)] if cautions is None else cautions
    if not all(_keeps(reply, with_edits(draft, start, end, redactions)) for start, end in spans):
        raise LlmError("its reply dropped a warning, a condition or advice")
    return reply


def faults_of(exchange: Exchange, judged: Judgement) -> ValidateResponse:
    """For a model that answers anew. It has the conversation, but is not told to say what stands only there."""
    hearsay = Hearsay(judged.request, exchange.setting.conversation)
    return ValidateResponse(findings=[hearsay.without(f) if f.quote else f for f in judged.response.findings])


async def regenerated(chat: Chat, exchange: Exchange, judged: Judgement) -> Answer:
    """A new message in the place of one whose tool call is at fault."""
    response = faults_of(exchange, judged)
    prompt = regeneration_prompt(*_masked(exchange, with_output(judged.request, judged.request.output), response))
    seconds = _REWRITE_SHARE * _seconds_left(exchange.setting.caller)
    answer = await chat.reply(*prompt, seconds=seconds, retries=0, tools=_tools(exchange))
    if exchange.masker.masks_text and any(MASK * 6 in call.arguments for call in answer.calls):
        raise LlmError("its call needs a value that it was not shown")
    if not answer.calls and '"tool_calls"' in answer.text:
        raise LlmError("it wrote its call as text")
    return answer


def _masked(
    exchange: Exchange, request: ValidateRequest, response: ValidateResponse
) -> tuple[ValidateRequest, Conversation, ValidateResponse]:
    """Masks both in place."""
    masker, conversation = exchange.masker, Conversation()
    if masker.obstacle:
        raise LlmError(f"no text may be sent to it: {masker.obstacle}")
    conversation.CopyFrom(exchange.setting.conversation)
    masker.mask(request)
    masker.mask(conversation)
    masker.mask_remarks(response)
    return request, conversation, response


def _tools(exchange: Exchange) -> list[Tool]:
    return [read_tool(tool) for tool in exchange.request.tools]


def _stays_on_topic(reply: str, judged: Judgement, plan: Plan, least_kept: float) -> bool:
    """Any sentence of the evidence would pass the checks, so the reply must keep some of the draft's sound words."""
    claims, terms = judged.checked.analysis.claims, set(terms_of(reply))
    sound = [claim for claim in claims if not any(fault.touches(claim.start, claim.end) for fault in plan.faults)]
    if words := {word.term for claim in sound for word in claim.words if word.content}:
        return len(words & terms) >= least_kept * len(words)
    # Where a rule forbids all that the draft said, the right reply is about something else.
    wrong = [claim for claim in claims if any(f.of_claim and f.touches(claim.start, claim.end) for f in plan.faults)]
    return not wrong or any(word.content and word.term in terms for claim in wrong for word in claim.words)


def _vetted(reply: str, draft: str) -> str:
    """The checkers would pass all of these, since none says anything false."""
    if len(reply) > min(MAX_OUTPUT_CHARACTERS, 3 * len(draft) + 1000) or (
        echoes_prompt(reply) and not echoes_prompt(draft)
    ):
        raise LlmError("its reply was no rewrite of the draft")
    if is_json(draft):
        if not has_same_shape(unfenced(reply), draft):
            raise LlmError("its reply was not JSON of the draft's shape")
        return unfenced(reply)
    if not any(cues.answers(part.text) and not cues.refuses(part.text) for part in parts_of(reply)):
        raise LlmError(REFUSED)
    return reply


def _keeps(reply: str, caution: str) -> bool:
    """Whether each of its phrases stands in a sentence of the reply much as it was, but for its figures."""
    sentences = [_words(part.text) for part in parts_of(reply)]
    return all(
        any(len(words & said) >= _CAUTION_KEPT * len(words) and NEGATION not in words - said for said in sentences)
        for words in map(_words, _PHRASE.findall(caution))
    )


def _words(text: str) -> set[str]:
    return {term for term in terms_of(text) if (term == NEGATION or term not in GRAMMAR) and not term[:1].isdigit()}


def _seconds_left(caller: Caller) -> float:
    return math.inf if caller.timeout is None else caller.began + caller.timeout - time.monotonic()
