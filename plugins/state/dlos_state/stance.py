"""How a clause is meant: stated, denied, asked, advised, foreseen. Vectors hardly tell these apart."""

from functools import lru_cache

from dlos_state.lexicon import CUES

Stance = frozenset[str]

STANCES = (
    *("negation", "refusal", "question", "condition", "future", "hedge", "report", "warning", "referral"),
    *("advice", "done", "second_person", "first_person"),
)
_SAME_AS = {"request": "question", "order": "advice"}
# The cues stand early, and this bounds the work on a clause that never ends.
_READ_CHARACTERS = 600


def stance_of(text: str) -> Stance:
    text = text if len(text) <= _READ_CHARACTERS else f"{text[:_READ_CHARACTERS]} {text[-20:]}"
    found = {_SAME_AS.get(name, name) for name in (*STANCES, *_SAME_AS) if CUES[name].search(text)}
    return frozenset(found | {"question"} if text.rstrip("\"'”’)! ").endswith(("?", "？")) else found)


stance_of_example = lru_cache(maxsize=10_000)(stance_of)
