"""Finds the values that could take the place of a wrong one. In any doubt there are none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isclose
from typing import NamedTuple

from dlos_facts.blocks import Block, is_document
from dlos_facts.calculator.figures import AMOUNTS
from dlos_facts.certainty import vouching
from dlos_facts.framing import Frame, Word
from dlos_facts.judgement import FLAGGED, Judgement
from dlos_facts.plain_values import has_terms, other_words
from dlos_facts.question import Question
from dlos_facts.respelling import respelled
from dlos_facts.spans import overlap
from dlos_facts.worksheet import Entry
from dlos_sdk import Host
from dlos_sdk.jobs import scores
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, sort_of

_MOST_OPTIONS = 4
_MOST_OTHER_WORDS = 2
_MOST_FACTOR = 30
_MOMENTS = (pb.VALUE_KIND_DATE, pb.VALUE_KIND_TIME, pb.VALUE_KIND_WEEKDAY)
_NEGATION = "not"
# A logit of the `value` job.
_CERTAIN = 2.0


class Option(NamedTuple):
    start: int
    end: int
    text: str
    passage: pb.Passage
    stated: pb.Value
    sentence: str
    frame: Frame
    """The sentence and the window, with this value put in."""


def candidates(judgement: Judgement, text: str, claims: Sequence[pb.Claim], question: Question) -> list[Option]:
    """Every value of the wrong one's sort in the deciding passage, so that the reader must tell them apart."""
    entry = _only_fault(judgement)
    if entry is None or not judgement.passages or _may_be_own(entry, question, judgement):
        return []
    if entry.is_stated and judgement.read_risk < FLAGGED:
        return []
    passage, value = judgement.passages[0], entry.value
    claim = next((each for each in claims if overlap(each, value)), None)
    is_denying = _NEGATION in passage.terms and _NEGATION not in judgement.sentence.terms
    if claim is None or is_denying or not is_document(passage) or _names_another(claim, value, judgement):
        return []
    if entry.is_stated and _answers_with_a_name(claim, value, question):
        return []
    terms = {word.term for word in other_words(claim, value)} & {*passage.terms, *passage.heading_terms}
    if any(_has_a_rival(other, passage, value) for other in judgement.frame.passages if has_terms(other, terms)):
        return []
    options = {option.text: option for option in _options(judgement, text, value, passage)}
    is_a_sum = any(_differs_by_a_figure(value, each.stated, judgement.frame.passages) for each in options.values())
    return list(options.values()) if len(options) <= _MOST_OPTIONS and not is_a_sum else []


def is_certain(option: Option, host: Host) -> bool:
    """Whether the passage gives its value plainly: for this very thing, for now, and with no condition left out."""
    passages = [each for each in option.frame.passages if each.source == option.passage.source]
    place = next(number for number, each in enumerate(passages) if each is option.passage)
    around = " ".join(Block(passages[max(0, place - 2) : place + 2]).texts)
    ((score,),) = scores(host, [vouching([around], option.frame.question, option.sentence)])
    return score >= _CERTAIN


def _differs_by_a_figure(value: pb.Value, stated: pb.Value, passages: Sequence[pb.Passage]) -> bool:
    """A price may include a fee that was not read as money."""
    sizes = (each.written or each.amount for passage in passages for each in passage.values if each != stated)
    return value.kind == pb.VALUE_KIND_MONEY and any(isclose(abs(value.amount - stated.amount), s) for s in sizes)


def _names_another(claim: pb.Claim, value: pb.Value, judgement: Judgement) -> bool:
    """Whether the claim has a name or a label that the deciding passage's source lacks."""
    words, source = other_words(claim, value), judgement.passages[0].source
    named = [word for word in words if word.name and word.HasField("source_start")]
    named += [word for word in words[:1] if not word.HasField("source_start")]
    known = {t for p in judgement.frame.passages if p.source == source for t in (*p.terms, *p.heading_terms)}
    return any(word.term not in known for word in named)


def _answers_with_a_name(claim: pb.Claim, value: pb.Value, question: Question) -> bool:
    """Beside another's value, a name that the user did not give may be the very thing that is wrong."""
    words = other_words(claim, value)
    named = {word.term for word in words if word.name or claim.text[word.start].isupper()}
    return bool(question.text and named) and named.isdisjoint(question.terms)


def _has_a_rival(other: pb.Passage, passage: pb.Passage, value: pb.Value) -> bool:
    """Whether a passage that fits as well has a value of this sort that the deciding one lacks."""
    rivals = (each for each in other.values if sort_of(each) == sort_of(value))
    return any(all(compare(rival, each) is not Match.AGREES for each in passage.values) for rival in rivals)


def _only_fault(judgement: Judgement) -> Entry | None:
    start, end = judgement.fault_span
    blamed = [entry for entry in judgement.entries if overlap(entry.value, Word("", start, end))]
    if len(blamed) != 1 or judgement.contradiction < FLAGGED:
        return None
    others = [word for word, _ in judgement.at_fault if not overlap(word, blamed[0].value)]
    return blamed[0] if len(others) <= _MOST_OTHER_WORDS else None


def _may_be_own(entry: Entry, question: Question, judgement: Judgement) -> bool:
    """Whether it is the user's figure, or could have been worked out, even in a way that the calculator missed."""
    value, given = entry.value, [figure.value for figure in question.figures]
    is_worked_out = entry.working and not (judgement.plain and entry.working.is_a_bare_multiple)
    if is_worked_out or any(compare(value, other) is Match.AGREES for other in given):
        return True
    # A user may list what they buy with no figure at all.
    is_a_bill = bool(question.text) and value.kind == pb.VALUE_KIND_MONEY and entry.verdict.is_reachable
    family = (*AMOUNTS, *(_MOMENTS if value.kind in _MOMENTS else ()))
    return is_a_bill or (not entry.is_stated and any(other.kind in family for other in given))


def _options(judgement: Judgement, text: str, value: pb.Value, passage: pb.Passage) -> Iterator[Option]:
    for stated in passage.values:
        is_bare_field = passage.HasField("field") and stated.kind == pb.VALUE_KIND_NUMBER and value.kind in AMOUNTS
        is_other = (sort_of(stated) == sort_of(value) or is_bare_field) and compare(value, stated) is not Match.AGREES
        # Minutes and weeks are of one sort, and never of one thing.
        sizes = sorted((abs(stated.amount), abs(value.amount)))
        is_remote = stated.kind == value.kind == pb.VALUE_KIND_QUANTITY and sizes[1] > _MOST_FACTOR * sizes[0]
        if (
            is_other
            and not is_remote
            and (spelling := respelled(text, value, judgement.sentence.language, passage, stated))
        ):
            sentence = (
                text[judgement.sentence.start : value.start] + spelling + text[value.end : judgement.sentence.end]
            )
            frame = _with(judgement.frame, text, value, spelling)
            yield Option(value.start, value.end, spelling, passage, stated, sentence, frame)


def _with(frame: Frame, text: str, value: pb.Value, spelling: str) -> Frame:
    """The calculator's note on the old value goes with it."""
    own = [n for n, word in enumerate(frame.words) if overlap(word, value)]
    start, end = frame.words[own[0]].start, frame.words[own[-1]].end
    after = own[-1] + 1
    while after < len(frame.words) and frame.words[after].start == frame.words[after].end:
        after += 1
    new = [Word(word, start, end) for word in (text[start : value.start] + spelling + text[value.end : end]).split()]
    entries = [entry for entry in frame.entries if entry.value != value]
    return replace(frame, words=[*frame.words[: own[0]], *new, *frame.words[after:]], entries=entries)
