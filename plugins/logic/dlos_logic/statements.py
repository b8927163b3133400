"""Claims of the output and its context, read once for all kinds of clash."""

import enum
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

from dlos_logic.lexicon import ATTRIBUTES, CUES, HAN, NEGATION
from dlos_logic.sections import Sections
from dlos_logic.terms import Term, is_negated, keys_of, read_terms
from dlos_sdk import CheckRequest
from dlos_sdk.v1.analysis_pb2 import ORIGIN_ASSISTANT, ORIGIN_FACT, ORIGIN_OUTPUT, Claim
from dlos_sdk.v1.validate_pb2 import Citation

PRONOUNS = frozenset(("it", "its", "they", "their", "he", "his", "she", "her", "他", "她", "它", "其"))
COPULAS = frozenset(("is", "are", "was", "were", "am", "be", "been", "s", "re", "是", "为"))

AUXILIARIES = COPULAS | {"has", "have", "had", "do", "does", "did", "will", "can", "must", "should"}
_POINTERS = frozenset(("this", "that", "these", "those", "there"))
_PAST = frozenset(("was", "were", "had", "did"))
_HAS_HAN = re.compile(f"[{HAN}]")
_FIELD = re.compile(r"[:：](?!\d)")
# How far before a claim its stripped opener, such as "Then,", can stand.
_OPENER_REACH = 40
_MAX_SENTENCE_CHARACTERS = 400


class Tense(enum.Enum):
    UNKNOWN = enum.auto()
    PAST = enum.auto()
    PRESENT = enum.auto()
    FUTURE = enum.auto()


@dataclass(eq=False)
class Statement:
    claim: Claim
    position: int
    """Its place among all statements: facts, earlier turns, then the output."""
    turn: int
    """The index of its turn. The output comes after the last, and facts before the first."""
    quote: str
    sentence: str
    """Its whole sentence, if that can stand alone. Else the claim's text."""
    opener: str
    """The words just before it that the claim leaves out."""
    labels: frozenset[str]
    """The words of the headings and list labels above it."""
    previous: "Statement | None"
    """The nearest statement before it, in the same text, that has a subject of its own."""

    @cached_property
    def terms(self) -> list[Term]:
        return read_terms(self.claim)

    @cached_property
    def meaningful(self) -> list[Term]:
        return [term for term in self.terms if term.meaningful]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(keys_of(self.terms))

    @cached_property
    def negated(self) -> bool:
        return is_negated(self.terms)

    @cached_property
    def chinese(self) -> bool:
        return bool(_HAS_HAN.search(self.claim.text))

    @cached_property
    def field(self) -> bool:
        """Whether it is a label and its value, like a table's cell."""
        return bool(_FIELD.search(self.claim.text)) and not self.claim.HasField("verb_start")

    @cached_property
    def predicate_start(self) -> int:
        """Where in the claim's text the subject ends. 0 for an instruction, or if it cannot be told."""
        text = self.claim.text
        if self.claim.HasField("verb_start"):
            return self.claim.verb_start
        if self.field:
            return [colon.end() for colon in _FIELD.finditer(text)][-1]
        starts = [term.start for term in self.terms[1:] if _may_open_predicate(term)]
        if not self.chinese:
            starts += _unlisted_verb(self.terms)
            return min(starts, default=0)
        if marker := CUES["chinese_predicate"].search(text, 1):
            starts.append(marker.start())
        # With no marker, the predicate is the last known word, the last value, or all but the first word.
        later = [term for term in self.terms[1:] if term.meaningful]
        known = [term for term in later if term.listed]
        values = [term for term in later if term.value]
        return min(starts or [term.start for term in known[-1:] + values[-1:] or later[1:2]], default=0)

    @cached_property
    def subject(self) -> list[Term]:
        """With any circumstance that opens the claim."""
        return [term for term in self.meaningful if term.start < self.predicate_start]

    @cached_property
    def predicate(self) -> list[Term]:
        return self.meaningful[len(self.subject) :]

    @cached_property
    def subject_keys(self) -> frozenset[str]:
        return frozenset(term.key for term in self.subject if term.word not in PRONOUNS)

    @cached_property
    def bare_subject(self) -> list[Term]:
        """Without what commas set off: "In 2019, Acme", "Acme, a maker of pumps,"."""
        commas = [found.start() for found in re.finditer(", ", self.claim.text[: self.predicate_start])]
        if not commas:
            return self.subject
        if any(term.start > commas[-1] and term.start < self.predicate_start for term in self.terms):
            return [term for term in self.subject if term.start > commas[-1]]
        return [term for term in self.subject if term.start < commas[0]]

    @cached_property
    def refers_back(self) -> bool:
        """Whether its subject only makes sense with an earlier one: "It…", "The price…"."""
        first = self.terms[0].word if self.terms else ""
        if self.subject_keys:
            return first in PRONOUNS or self.subject_keys <= ATTRIBUTES
        return first in PRONOUNS or first in _POINTERS

    @cached_property
    def tense(self) -> Tense:
        verb = next((term.word for term in self.terms if term.start >= self.predicate_start), "")
        if verb in ("will", "wo", "ll", "将", "将会"):
            return Tense.FUTURE
        if self.chinese or not self.claim.HasField("verb_start") or verb in ("has", "have", "ve"):
            return Tense.UNKNOWN
        if verb in _PAST or (verb.endswith("ed") and not verb.endswith("eed")):
            return Tense.PAST
        return Tense.PRESENT if verb in AUXILIARIES or verb.endswith("s") else Tense.UNKNOWN

    @cached_property
    def cues(self) -> frozenset[str]:
        text = self.opener + self.claim.text
        names = ("condition", "hedge", "partial", "addition", "sequence", "change", "examples", "option")
        found = frozenset(name for name in names if CUES[name].search(text))
        # "When" and "once" suppose nothing of the past.
        supposes = self.tense is not Tense.PAST and CUES["general_condition"].search(text)
        return found | {"condition"} if supposes else found

    @property
    def asserted(self) -> bool:
        """Whether it says outright that something is so."""
        return self.cues.isdisjoint(("condition", "hedge", "partial")) and not self.instructs

    @property
    def instructs(self) -> bool:
        opens_with_verb = bool(self.terms) and self.terms[0].start >= self.predicate_start
        return opens_with_verb and not self.chinese and not self.terms[0].name

    @property
    def in_output(self) -> bool:
        return self.claim.origin == ORIGIN_OUTPUT

    @property
    def is_fact(self) -> bool:
        return self.claim.origin == ORIGIN_FACT

    def citation(self) -> Citation:
        return Citation(id=self.claim.source, quote=self.quote, start=self.claim.start, end=self.claim.end)


def read_statements(call: CheckRequest) -> list[Statement]:
    """Facts, then earlier turns, then the output up to the end of the span."""
    context = call.analysis.context
    claims = [claim for claim in context if claim.origin == ORIGIN_FACT]
    claims += [claim for claim in context if claim.origin == ORIGIN_ASSISTANT]
    claims += [claim for claim in call.analysis.claims if claim.end <= call.span.end]
    statements: list[Statement] = []
    for source, group in groupby(claims, key=lambda claim: claim.source):
        statements += _read_source(call, source, list(group), len(statements))
    return statements


def turn_of(source: str) -> int:
    return int(source.removeprefix("history[").removesuffix("]"))


def _read_source(call: CheckRequest, source: str, claims: Sequence[Claim], position: int) -> Iterator[Statement]:
    if claims[0].origin == ORIGIN_FACT:
        for offset, claim in enumerate(claims):
            yield Statement(claim, position + offset, -1, claim.text, claim.text, "", frozenset(), None)
        return
    turns = call.conversation.turns
    turn = len(turns) if claims[0].origin == ORIGIN_OUTPUT else turn_of(source)
    text = turns[turn].text if turn < len(turns) else call.request.output
    sections = Sections(text)
    previous, end = None, 0
    for offset, claim in enumerate(claims):
        gap = text[max(end, claim.start - _OPENER_REACH) : claim.start]
        opener = re.split(r"[.!?。！？\n]", gap)[-1].lstrip()
        labels = sections.labels_at(claim.start)
        quote, sentence = text[claim.start : claim.end], _whole_sentence(call, claim)
        statement = Statement(claim, position + offset, turn, quote, sentence, opener, labels, previous)
        yield statement
        end = claim.end
        if statement.subject_keys and not statement.refers_back:
            previous = statement


def _whole_sentence(call: CheckRequest, claim: Claim) -> str:
    if claim.origin != ORIGIN_OUTPUT or claim.fragment or _FIELD.search(claim.text):
        return claim.text
    sentence = call.analysis.sentences[claim.sentence]
    usable = sentence.end - sentence.start <= _MAX_SENTENCE_CHARACTERS and sentence.end <= call.span.end
    return sentence.text if usable else claim.text


def _may_open_predicate(term: Term) -> bool:
    return term.key == NEGATION or term.word in AUXILIARIES


def _unlisted_verb(terms: Sequence[Term]) -> list[int]:
    """Where a verb that the kernel does not know may start: "Water boils", "The servers restart"."""
    if not terms or CUES["instruction"].fullmatch(terms[0].word):
        return []
    for index, (before, term) in enumerate(pairwise(terms)):
        if index and before.word in ("the", "a", "an", "your"):
            break
        inflected = term.word.endswith(("s", "ed")) or (before.word.endswith("s") and not before.name)
        inflected |= term.listed and term.key not in ATTRIBUTES
        if (before.key or before.word in PRONOUNS) and term.meaningful and inflected and not (term.value or term.name):
            return [term.start]
    return []
