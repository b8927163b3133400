"""Where code overrules the reader: a passage has another figure for all of a claim's other words, or in its column."""

import re
from collections.abc import Iterator
from dataclasses import replace

from dlos_facts.blocks import is_document
from dlos_facts.calculator.figures import AMOUNTS
from dlos_facts.judgement import Judgement, PlainFault
from dlos_facts.question import Question
from dlos_facts.worksheet import Entry
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import Match, compare, sort_of

# Fewer words do not tell one passage from another.
_NAMING_WORDS = 3
_SOME_DOUBT, _LIKELY = 0.2, 0.5
_COLUMN, _WORD = re.compile(r"(?:^|, )([^,:]{1,80}): $"), re.compile(r"\w+")


def with_plain_fault(judgement: Judgement, claim: pb.Claim, question: Question) -> Judgement:
    """A figure that was worked out comes with a word that says so, or with a figure of the user's."""
    given = {figure.value.kind for figure in question.figures}
    entries = [e for e in judgement.entries if claim.start <= e.value.start < claim.end and e.value.kind not in given]
    faults = [] if given.intersection(AMOUNTS) else [fault for e in entries for fault in _faults(e, claim, judgement)]
    faults += [fault for entry in entries for fault in _from_another_column(entry, claim, judgement)]
    # In "Gate 4 has 9 seats" either number may differ from some passage. The first only names the gate.
    unknown = [fault for fault in faults if not fault.entry.is_stated]
    return replace(judgement, plain=(unknown or faults)[-1]) if faults else judgement


def other_words(claim: pb.Claim, value: pb.Value) -> list[pb.Word]:
    """Those that say what the value is of."""
    own = [each for each in claim.values if compare(each, value) is Match.AGREES]
    valued = {word for each in own for word in range(each.first_word, each.end_word)}
    return [word for number, word in enumerate(claim.words) if word.content and number not in valued]


def has_terms(passage: pb.Passage, terms: set[str]) -> bool:
    return terms <= {*passage.terms, *passage.heading_terms}


def _from_another_column(entry: Entry, claim: pb.Claim, judgement: Judgement) -> Iterator[PlainFault]:
    """The row has the figure, but the claim's words name another of its columns, and nothing of the figure's own."""
    said = {term for term in judgement.sentence.terms if term.isalpha()}
    if entry.is_derived or sum(sort_of(each) == sort_of(entry.value) for each in claim.values) > 1:
        return
    for row in filter(is_document, judgement.passages[:1]):
        cells = [(value, _column(row, value)) for value in row.values if sort_of(value) == sort_of(entry.value)]
        own = [column for value, column in cells if compare(entry.value, value) is Match.AGREES]
        for column in (column for value, column in cells if compare(entry.value, value) is Match.DIFFERS):
            if own and all(each and column <= said and column - each and not (each - column) & said for each in own):
                yield PlainFault(entry, row)


def _column(row: pb.Passage, value: pb.Value) -> set[str]:
    """The terms of the header that a cell is read with, as in "Depot: Leeds, Night rate: £4"."""
    header = _COLUMN.search(row.text[max(0, value.start - 100) : value.start])
    count = len(_WORD.findall(header[1])) if header else 0
    return set(row.terms[max(0, value.first_word - count) : value.first_word])


def _faults(entry: Entry, claim: pb.Claim, judgement: Judgement) -> Iterator[PlainFault]:
    terms = {word.term for word in other_words(claim, entry.value)}
    has_grounds = entry.is_stated or (entry.working and entry.verdict.belief >= _LIKELY)
    if entry.is_derived or len(terms) < (_NAMING_WORDS if has_grounds else 1):
        return
    # A figure that another passage has may be a second fact, joined to this one's.
    if entry.is_stated and judgement.read_risk < _SOME_DOUBT:
        return
    covering = [passage for passage in judgement.frame.passages if has_terms(passage, terms)]
    matches = [{compare(entry.value, value) for value in passage.values} for passage in covering]
    if any(Match.AGREES in each for each in matches):
        return
    for passage, match in zip(covering, matches, strict=True):
        # It may be the sum or the difference of the passage's own figures.
        is_used = entry.working is not None and sum(each is passage for each in entry.working.passages) > 1
        if is_document(passage) and not passage.from_user and Match.DIFFERS in match and not is_used:
            yield PlainFault(entry, passage)
            return
