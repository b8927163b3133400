"""Finds the values that could take the place of a wrong one. In any doubt there are none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dlos_facts.calculator.figures import AMOUNTS
from dlos_facts.framing import Frame, Word
from dlos_facts.judgement import FLAGGED, Judgement
from dlos_facts.plain_values import other_words
from dlos_facts.question import Question
from dlos_facts.respelling import respelled
from dlos_facts.worksheet import Entry
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, sort_of

_MOST_OPTIONS = 4
_MOST_OTHER_WORDS = 2
_SURELY_WRONG, _MOST_MISSING = 0.7, 0.25
_MOMENTS = (pb.VALUE_KIND_DATE, pb.VALUE_KIND_TIME, pb.VALUE_KIND_WEEKDAY)
_NEGATION = "not"
_JOINING = frozenset(("and", "with", "per", "that", "this", "your", "there"))


class Option(NamedTuple):
    start: int
    end: int
    text: str
    passage: pb.Passage
    stated: pb.Value
    frame: Frame
    """The window with this value put in."""
    is_plain: bool = False


def candidates(judgement: Judgement, text: str, claims: Sequence[pb.Claim], question: Question) -> list[Option]:
    """Every value of the wrong one's sort in the deciding passage, so that the reader must tell them apart."""
    entry = _only_fault(judgement)
    if entry is None or not judgement.passages or (not judgement.plain and _may_be_own(entry, question)):
        return []
    passage, value = judgement.passages[0], entry.value
    claim = next((each for each in claims if each.start <= value.start < each.end), None)
    is_denying = _NEGATION in passage.terms and _NEGATION not in judgement.sentence.terms
    is_trusted = passage.origin in (pb.ORIGIN_EVIDENCE, pb.ORIGIN_TOOL)
    if claim is None or is_denying or not is_trusted:
        return []
    if not _is_of_the_same_thing(claim, value, passage, is_sure=judgement.risk >= _SURELY_WRONG):
        return []
    terms = {word.term for word in other_words(claim, value)} & {*passage.terms, *passage.heading_terms}
    others = (p for block in judgement.frame.blocks for p in block.passages if terms <= {*p.terms, *p.heading_terms})
    if any(_has_a_rival(other, passage, value) for other in others):
        return []
    options = {option.text: option for option in _options(judgement, text, value, passage)}
    said = {*judgement.sentence.terms, *(word.term for word in claim.words), *question.terms}
    plain = [
        option._replace(is_plain=_is_unqualified(option.stated, value, passage, said)) for option in options.values()
    ]
    return plain if len(plain) <= _MOST_OPTIONS and any(option.is_plain for option in plain) else []


def _is_unqualified(stated: pb.Value, value: pb.Value, passage: pb.Passage, said: set[str]) -> bool:
    """Whether the passage says no more of its value than the claim would: not whose it is, or when."""
    if passage.HasField("field"):
        return True
    first = max((each.end_word for each in passage.values if each.end_word <= stated.first_word), default=0)
    before, after = passage.terms[first : stated.first_word], passage.terms[stated.end_word : stated.end_word + 1]
    is_last = passage.text[stated.end : stated.end + 1] in ",.;)"
    # Shorter terms are nearly all grammar.
    new = [term for term in before if len(term) > 3] + [term for term in after if len(term) > 2 and not is_last]
    return stated.period == value.period and set(new) <= said | _JOINING


def _is_of_the_same_thing(claim: pb.Claim, value: pb.Value, passage: pb.Passage, *, is_sure: bool) -> bool:
    """The passage has the claim's words, or nearly all if the reader is sure, and always its names and labels."""
    words, stated = other_words(claim, value), {*passage.terms, *passage.heading_terms}
    missing = [word for word in words if word.term not in stated]
    labels = [word for word in words[:1] if not word.HasField("source_start")]
    is_another = any(w in labels or (w.name and w.HasField("source_start")) for w in missing)
    # A table's header is the answer's own word for the value, as "Price" is.
    own = [word for word in missing if word.HasField("source_start")]
    return bool(words) and not is_another and len(own) <= (_MOST_MISSING * len(words) if is_sure else 0)


def _has_a_rival(other: pb.Passage, passage: pb.Passage, value: pb.Value) -> bool:
    """Whether a passage that fits as well has a value of this sort that the deciding one lacks."""
    rivals = (each for each in other.values if sort_of(each) == sort_of(value))
    return any(all(compare(rival, each) is not Match.AGREES for each in passage.values) for rival in rivals)


def _only_fault(judgement: Judgement) -> Entry | None:
    start, end = judgement.fault_span
    blamed = [entry for entry in judgement.entries if entry.value.start < end and start < entry.value.end]
    if len(blamed) != 1 or judgement.contradiction < FLAGGED:
        return None
    value = blamed[0].value
    others = [word for word, _ in judgement.at_fault if word.end <= value.start or value.end <= word.start]
    return blamed[0] if len(others) <= _MOST_OTHER_WORDS else None


def _may_be_own(entry: Entry, question: Question) -> bool:
    """Whether it is the user's figure, or could have been worked out, even in a way that the calculator missed."""
    value = entry.value
    family = _MOMENTS if value.kind in _MOMENTS else ()
    given = [figure.value for figure in question.figures]
    if any(compare(value, other) is Match.AGREES for other in given):
        return True
    return bool(entry.working) or (not entry.is_stated and any(other.kind in (*AMOUNTS, *family) for other in given))


def _options(judgement: Judgement, text: str, value: pb.Value, passage: pb.Passage) -> Iterator[Option]:
    for stated in passage.values:
        is_bare_field = passage.HasField("field") and stated.kind == pb.VALUE_KIND_NUMBER and value.kind in AMOUNTS
        is_other = (sort_of(stated) == sort_of(value) or is_bare_field) and compare(value, stated) is not Match.AGREES
        if is_other and (spelling := respelled(text, value, judgement.sentence.language, passage, stated)):
            yield Option(
                value.start, value.end, spelling, passage, stated, _with(judgement.frame, text, value, spelling)
            )


def _with(frame: Frame, text: str, value: pb.Value, spelling: str) -> Frame:
    """The calculator's note on the old value goes with it."""
    own = [n for n, word in enumerate(frame.words) if word.start < value.end and value.start < word.end]
    start, end = frame.words[own[0]].start, frame.words[own[-1]].end
    after = own[-1] + 1
    while after < len(frame.words) and frame.words[after].start == frame.words[after].end:
        after += 1
    new = [Word(word, start, end) for word in (text[start : value.start] + spelling + text[value.end : end]).split()]
    return replace(frame, words=[*frame.words[: own[0]], *new, *frame.words[after:]])
