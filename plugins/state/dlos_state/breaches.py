"""Temporal: does a claim of the output go against a promise?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dlos_sdk import CheckRequest, Label, Unit, claims_to_judge
from dlos_sdk.statements import TOOL_CALLS
from dlos_sdk.v1.analysis_pb2 import ORIGIN_TOOL, ORIGIN_USER, VALUE_KIND_IDENTIFIER, VALUE_KIND_MONEY, Claim
from dlos_sdk.v1.validate_pb2 import Citation, ToolCall
from dlos_state.lexicon import COEFFICIENTS, CUES, content_stems, probability
from dlos_state.models import Models
from dlos_state.particulars import differing_values, is_within_deadline, names_of, terms_of
from dlos_state.promises import Promise
from dlos_state.stance import stance_of

Features = dict[str, float]

_NEAR = 0.15
_PROMISES_FOR_EACH_CLAIM = 2
# A shared word picks the promises of a long conversation. These latest ones need none.
_LATEST_PROMISES = 3
# A lone finding on this axis flags from 2/3.
_FLAGS_FROM = 2 / 3
_CALL_RISK = 0.8


def judge_promises(call: CheckRequest, promises: Sequence[Promise], models: Models) -> Iterator[Unit]:
    promises = standing(call, promises)
    for claim, promise, features in suspects(call, promises, models):
        chance = probability(COEFFICIENTS["breach"], features)
        if chance >= 0.5:
            unit = _breach(promise, _FLAGS_FROM + (1 - _FLAGS_FROM) * (2 * chance - 1), "This")
        else:
            unit = Unit(part="temporal", rule_id="broken-promise", label=Label.LABEL_CONSISTENT)
        unit.start, unit.end = claim.start, claim.end
        unit.features.update(features | {"match": chance})
        yield unit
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


def suspects(
    call: CheckRequest, promises: Sequence[Promise], models: Models
) -> Iterator[tuple[Claim, Promise, Features]]:
    """For each claim, the nearest promise that it may break. Only a denial, or another value, can break one."""
    by_term = defaultdict(list)
    for index, promise in enumerate(promises):
        for term in terms_of(promise.claim):
            by_term[term].append(index)
    explicit = [index for index, promise in enumerate(promises) if promise.is_solemn][-_LATEST_PROMISES:]
    latest = [index for index in range(len(promises))[-_LATEST_PROMISES:] if promises[index].is_negative]
    for claim in claims_to_judge(call) if promises else ():
        sharing = (index for term in terms_of(claim) for index in by_term.get(term, [])[-_LATEST_PROMISES:])
        near = (promises[index] for index in sorted({*sharing, *explicit, *latest}))
        opposed = [(promise, features) for promise in near if (features := _opposition(promise, claim))]
        if not opposed:
            continue
        cosines = models.embed([promise.content for promise, _ in opposed], keep=True) @ models.embed([claim.text])[0]
        nearest = sorted(zip(cosines.tolist(), opposed, strict=True), key=lambda each: -each[0])
        judged = [
            (promise, features | {"similarity": cosine} | _ask(promise, claim, models))
            for cosine, (promise, features) in nearest[:_PROMISES_FOR_EACH_CLAIM]
            if cosine >= _NEAR
        ]
        if judged:
            yield claim, *max(judged, key=lambda each: probability(COEFFICIENTS["breach"], each[1]))


def _opposition(promise: Promise, claim: Claim) -> Features | None:
    stance, values = stance_of(claim.text), differing_values(promise.claim, claim)
    own_names, promised_names = names_of(claim), names_of(promise.claim)
    if (
        ("question" in stance and "request" not in stance)
        or any(value.kind == VALUE_KIND_IDENTIFIER for value, _ in values)
        or any(CUES["reference"].search(promise.claim.text, max(0, v.start - 12), v.start) for v, _ in values)
        or (own_names - promised_names and promised_names - own_names)
    ):
        return None
    in_time = [pair for pair in values if is_within_deadline(promise.claim, *pair)]
    values = [pair for pair in values if pair not in in_time]
    denies = "negation" in stance
    withdraws = bool(CUES["withdrawal"].search(claim.text))
    amounts = [value.amount for value in claim.values if value.kind == VALUE_KIND_MONEY]
    is_absent = denies or bool(CUES["absence"].search(claim.text)) or 0 in amounts
    charges = any(amounts) and not is_absent and bool(CUES["no_cost"].search(promise.content))
    if promise.is_negative:
        opposed = not is_absent
    else:
        opposed = denies or withdraws or charges or bool(values) or (promise.is_solemn and not in_time)
    own, promised = terms_of(claim), terms_of(promise.claim)
    shared = len(own & promised) / max(1, min(len(own), len(promised)))
    features = {
        "negative_promise": promise.is_negative,
        "solemn": promise.is_solemn,
        "denies": (denies or withdraws) and not promise.is_negative,
        "charges": charges,
        "done": "done" in stance and promise.is_negative,
        "other_value": bool(values) and not promise.is_negative,
        "conditional": "condition" in stance or "condition" in stance_of(promise.content),
        "shared_words": shared,
        "charges_for_it": charges and len(own & promised) > 1,
    }
    return {name: float(value) for name, value in features.items()} if opposed else None


def _ask(promise: Promise, claim: Claim, models: Models) -> Features:
    """The model for evidence knows opposites best, and the one for meanings knows what they are about."""
    languages = claim.language, promise.claim.language
    forth = models.entail(claim.text, promise.content, *languages)
    back = models.entail(promise.content, claim.text, *languages, model="fast")
    named = "multilingual_" * (forth.model == "multilingual")
    return {f"{named}contradiction": forth.contradiction, f"{named}contradicted": back.contradiction}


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
