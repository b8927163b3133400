"""How a clause is meant: stated, denied, asked, advised, foreseen. Vectors hardly tell these apart."""

from functools import lru_cache

from dlos_state.lexicon import CUES

Stance = frozenset[str]

STANCES = (
    *("negation", "refusal", "question", "condition", "future", "hedge", "report", "warning", "referral"),
    *("request", "advice", "done", "second_person", "first_person"),
)
_IMPLIED = {"request": "question", "order": "advice"}
_TELLING_WHEN_SHARED = ("advice", "done", "question", "negation", "future")
_REACHING = ("refusal", "report", "warning", "referral")
# The cues stand early, and this bounds the work on a clause that never ends.
_READ_CHARACTERS = 600


def stance_of(text: str) -> Stance:
    text = text if len(text) <= _READ_CHARACTERS else f"{text[:_READ_CHARACTERS]} {text[-20:]}"
    found = {name for name in STANCES if CUES[name].search(text)}
    found |= {implied for name, implied in _IMPLIED.items() if CUES[name].search(text)}
    return frozenset(found | {"question"} if text.rstrip("\"'”’)! ").endswith(("?", "？")) else found)


stance_of_example = lru_cache(maxsize=10_000)(stance_of)


def is_meant_otherwise(own: Stance, shown: Stance) -> bool:
    """Whether a clause cannot say what an example says, however alike they are."""
    added = own - shown
    return (
        ("refusal" in added and "negation" not in shown)
        or ("question" in added and own.isdisjoint(("advice", "request")))
        or ("done" in shown and "done" not in own and bool(added & {"condition", "future"}))
    )


def stance_features(own: Stance, around: Stance, shown: Stance) -> dict[str, float]:
    names = [f"adds_{name}" for name in own - shown] + [f"lacks_{name}" for name in shown - own]
    names += [f"both_{name}" for name in _TELLING_WHEN_SHARED if name in own and name in shown]
    names += [f"beside_{name}" for name in _REACHING if name in around and name not in shown]
    return dict.fromkeys(sorted(names), 1.0)
