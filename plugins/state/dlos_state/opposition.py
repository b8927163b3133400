"""Weighs claims against promises by cue words and NLI, in the languages that the reader does not know."""

from collections.abc import Iterator, Sequence

from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_IDENTIFIER, VALUE_KIND_MONEY, Claim
from dlos_state.lexicon import COEFFICIENTS, CUES, probability
from dlos_state.models import Models
from dlos_state.particulars import differing_values, is_within_deadline, names_of, terms_of
from dlos_state.promises import Promise, Promises
from dlos_state.stance import stance_of

Features = dict[str, float]

_NEAR = 0.15
_PROMISES_FOR_EACH_CLAIM = 2


def suspects(claims: Sequence[Claim], promises: Promises, models: Models) -> Iterator[tuple[Claim, Promise, Features]]:
    """For each claim, the nearest promise that it may break. Only a denial, or another value, can break one."""
    for claim in claims:
        near = promises.near(terms_of(claim))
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
    languages = claim.language, promise.claim.language
    forth = models.entail(claim.text, promise.content, *languages)
    back = models.entail(promise.content, claim.text, *languages)
    return {"contradiction": forth.contradiction, "contradicted": back.contradiction}
