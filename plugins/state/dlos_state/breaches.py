"""Temporal: does the output go against a promise?"""

from collections.abc import Iterator, Sequence

from dlos_sdk import CheckRequest, Label, Unit, claims_to_judge
from dlos_sdk.statements import TOOL_CALLS
from dlos_sdk.v1.analysis_pb2 import ORIGIN_TOOL, ORIGIN_USER, Claim, Sentence
from dlos_sdk.v1.checker_pb2 import Turn
from dlos_sdk.v1.validate_pb2 import Citation, ToolCall
from dlos_state.lexicon import COEFFICIENTS, CUES, content_stems, logistic, probability
from dlos_state.models import Models, is_english
from dlos_state.opposition import Features, suspects
from dlos_state.particulars import differing_values, is_within_deadline, terms_of
from dlos_state.promises import Promise, Promises
from dlos_state.stance import stance_of
from dlos_state.windows import breaking, promising

_SENTENCES_AT_ONCE, _MOST_PASSAGES, _SHORT_TURN = 5, 2, 280
# A logit of the `promise` job.
_BROKEN = 2.0
# A lone finding on this axis flags from 2/3.
_FLAGS_FROM = 2 / 3
_CALL_RISK = 0.8


def judge_promises(call: CheckRequest, promises: Sequence[Promise], models: Models) -> Iterator[Unit]:
    promises = standing(call, promises)
    if english := [promise for promise in promises if promise.is_english]:
        yield from _read(call, Promises(english), models)
    claims = claims_to_judge(call) if promises else []
    for is_read in (False, True):
        own = [claim for claim in claims if is_english(claim.text, claim.language) == is_read]
        unread = [promise for promise in promises if not (is_read and promise.is_english)]
        for claim, promise, features in suspects(own, Promises(unread), models):
            yield _unit(claim, promise, probability(COEFFICIENTS["breach"], features), features)
    for index, tool_call in enumerate(call.request.tool_calls):
        if broken := next((promise for promise in reversed(promises) if _rules_out(promise, tool_call)), None):
            unit = _breach(broken, _CALL_RISK, f"The call {tool_call.name}")
            unit.evidence.add(id=f"{TOOL_CALLS}[{index}]", quote=tool_call.name)
            yield unit


def standing(call: CheckRequest, promises: Sequence[Promise]) -> list[Promise]:
    """Those that the user has not since asked to change: in the very next turns, or by naming their matter."""
    turns = call.conversation.turns
    said = [(n, turn.text) for n, turn in enumerate(turns) if turn.origin == ORIGIN_USER] if promises else []
    said.append((len(turns), call.request.prompt))
    changes = [(number, text) for number, text in said if CUES["change"].search(text)]
    last_named = {stem: number for number, text in changes for stem in content_stems(text)}
    changed_turns = {number for number, _ in changes}
    last_result = max((number for number, turn in enumerate(turns) if turn.origin == ORIGIN_TOOL), default=-1)

    def is_released(promise: Promise) -> bool:
        soon = range(promise.turn + 1, promise.turn + 4)
        named = (last_named.get(term, -1) for term in terms_of(promise.claim))
        # "I will cancel it" holds only until a tool says whether that can be done. A vow or a "never" still holds.
        overtaken = last_result > promise.turn and not promise.is_solemn and not promise.is_negative
        return overtaken or not changed_turns.isdisjoint(soon) or max(named, default=-1) > promise.turn

    return [promise for promise in promises if not is_released(promise)]


def _read(call: CheckRequest, promises: Promises, models: Models) -> Iterator[Unit]:
    turns = call.conversation.turns
    asked = call.request.prompt or next((turn.text for turn in reversed(turns) if turn.origin == ORIGIN_USER), "")
    sentences = [
        each
        for each in call.analysis.sentences
        if call.span.start < each.end <= call.span.end and not each.code and is_english(each.text, each.language)
    ]
    for start in range(0, len(sentences), _SENTENCES_AT_ONCE):
        own = sentences[start : start + _SENTENCES_AT_ONCE]
        by_passage: dict[str, Promise] = {}
        for promise in promises.near({term for each in own for term in each.terms}):
            if len(by_passage) < _MOST_PASSAGES:
                by_passage.setdefault(_passage(promise, turns), promise)
        scores = models.scores([breaking(passage, asked, [each.text for each in own]) for passage in by_passage])
        for sentence, against in zip(own, zip(*scores, strict=True), strict=True):
            score, promise = max(zip(against, by_passage.values(), strict=True), key=lambda each: each[0])
            if score >= 0 and not _is_in_time(promise, sentence, call):
                yield _unit(sentence, promise, logistic(score - _BROKEN), {"reading": score})


def _is_in_time(promise: Promise, sentence: Sentence, call: CheckRequest) -> bool:
    """The reader takes any other day or span for a breach, even one before the deadline."""
    claims = (claim for claim in call.analysis.claims if sentence.start < claim.end <= sentence.end)
    values = [pair for claim in claims for pair in differing_values(promise.claim, claim)]
    is_denied = "negation" in stance_of(sentence.text)
    return bool(values) and not is_denied and all(is_within_deadline(promise.claim, *pair) for pair in values)


def _passage(promise: Promise, turns: Sequence[Turn]) -> str:
    text, earlier = turns[promise.turn].text, turns[max(0, promise.turn - 1)]
    start = promise.claim.start if promise.claim.end > _SHORT_TURN else 0
    return promising(earlier.text if earlier.origin == ORIGIN_USER else "", text[start:])


def _unit(place: Claim | Sentence, promise: Promise, chance: float, features: Features) -> Unit:
    if chance >= 0.5:
        unit = _breach(promise, _FLAGS_FROM + (1 - _FLAGS_FROM) * (2 * chance - 1), "This")
    else:
        unit = Unit(part="temporal", rule_id="broken-promise", label=Label.LABEL_CONSISTENT)
    unit.start, unit.end = place.start, place.end
    unit.features.update(features | {"match": chance})
    return unit


def _rules_out(promise: Promise, tool_call: ToolCall) -> bool:
    """ "I will not cancel your order" rules out `cancel_order`: the promise holds the name's verb and its object."""
    stems, denied = content_stems(tool_call.name), content_stems(promise.denied)
    conditional = "condition" in stance_of(promise.content) or CUES["consent"].search(promise.content)
    return bool(stems) and stems[:1] == denied[:1] and (len(stems) == 1 or stems[-1] in denied) and not conditional


def _breach(promise: Promise, risk: float, subject: str) -> Unit:
    claim = promise.claim
    return Unit(
        part="temporal",
        label=Label.LABEL_VIOLATED,
        risk=risk,
        rule_id="broken-promise",
        message=f"{subject} breaks an earlier promise: “{claim.text}”",
        evidence=[Citation(id=claim.source, quote=promise.quote, start=claim.start, end=claim.end)],
    )
