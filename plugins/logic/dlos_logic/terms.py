"""A claim's words as logic needs them: a phrase or a value is one term, and opposites share a key."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from dlos_logic.lexicon import NEGATION, SENSES, Sense
from dlos_sdk.v1.analysis_pb2 import Claim, Value, Word
from dlos_sdk.values import sort_of

# Words of grammar that still tell two claims apart.
_TELLING = frozenset(
    ("i", "my", "he", "his", "she", "her", "they", "their", "from", "each", "other", "than", "or", "我", "他", "她")
)
_OWN_MEANING = frozenset(("without", "nothing", "nobody", "nowhere"))
# "On" is an opposite in "the light is on", and grammar elsewhere.
_SWITCH = {"on": Sense("enabl", 0), "off": Sense("enabl", 1)}
_BEFORE_SWITCH = frozenset(("is", "are", "was", "were", "be", "not", "n't", "still", "stays", "remains"))
_CLAUSE_END = re.compile(r"[.,;!]|$| (?:and|then|if|when)\b")
_PREFIXES = ("un", "non")
_MIN_PREFIXED_STEM = 3


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    key: str
    """What it means. Empty for grammar."""
    side: int
    word: str
    """As written, in lower case."""
    start: int
    end: int
    name: bool = False
    value: Value | None = None
    listed: bool = False
    """Whether the word lists know it."""

    @property
    def meaningful(self) -> bool:
        return bool(self.key) and self.key != NEGATION


def read_terms(claim: Claim) -> list[Term]:
    text, words = claim.text, list(claim.words)
    stems = [word.term for word in words]
    values = sorted(claim.values, key=lambda value: -value.start)
    terms: list[Term] = []
    index = 0
    while index < len(words):
        word = words[index]
        if values and word.end > values[-1].start:
            value = values.pop()
            terms.append(Term(_value_key(value), 0, text[value.start : value.end], value.start, value.end, value=value))
            while index < len(words) and words[index].start < value.end:
                index += 1
            continue
        length, sense = SENSES.at(stems, index) or (1, None)
        if length > 1 and values and words[index + length - 1].end > values[-1].start:
            length, sense = 1, None
        end = words[index + length - 1].end
        written = text[word.start : end]
        listed = sense is not None
        if sense is None:
            sense = _plain_sense(word, written, stems[index + 1 : index + 2])
        if written in _SWITCH and terms and terms[-1].word in _BEFORE_SWITCH and _CLAUSE_END.match(text, end):
            sense = _SWITCH[written]
        if terms and terms[-1].word == "non":
            terms.pop()
            sense = Sense(sense.key, ~sense.side)
        terms.append(Term(sense.key, sense.side, written.lower(), word.start, end, word.name, listed=listed))
        index += length
    return terms


def keys_of(terms: Iterable[Term]) -> tuple[str, ...]:
    return tuple(term.key for term in terms if term.meaningful)


def is_negated(terms: Iterable[Term]) -> bool:
    return sum(term.key == NEGATION for term in terms) % 2 == 1


def _plain_sense(word: Word, written: str, following: Sequence[str]) -> Sense:
    stem = word.term
    if stem == NEGATION:
        return Sense(written.lower() if written.lower() in _OWN_MEANING else NEGATION)
    if not word.content:
        # The letter in "Plan A" and "A is…" is no article.
        letter = written in ("A", "D", "M", "S", "T") and (word.start > 0 or following in ([], ["is"], ["was"]))
        return Sense(stem if letter or stem in _TELLING else "")
    for prefix in _PREFIXES:
        rest = stem.removeprefix(prefix)
        if rest != stem and len(rest) >= _MIN_PREFIXED_STEM and not word.name and not stem.startswith("under"):
            _, base = SENSES.at([rest], 0) or (1, Sense(rest))
            return Sense(base.key, ~base.side)
    return Sense(stem)


def _value_key(value: Value) -> str:
    parts = (value.amount, value.range_end, value.unit, value.bound, value.year, value.month, value.day)
    return f"#{sort_of(value)}{parts}"
