"""Judges claims: all of them by their words and values, and the doubtful ones by the model too."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dlos_facts.alignment import PREMISE_WORDS
from dlos_facts.combiner import Combiner, model_features, with_second_opinion
from dlos_facts.conflicts import PLAIN
from dlos_facts.index import PassageIndex
from dlos_facts.persons import person_features, self_reports
from dlos_facts.reading import EvidenceReader, Reading
from dlos_sdk import Entailment, Host, Pair
from dlos_sdk.v1.analysis_pb2 import Claim

ENGLISH = "en"
FLAGGED = 0.5
# A claim goes to the model if its doubt clears a bar. The bar starts at 0 and rises with the words that the model has
# read for this output, but only so far: a really doubtful claim is always read.
_LOWEST_BAR, _HIGHEST_BAR = 0.03, 0.25
_FREE_WORDS, _WORDS_TO_HIGHEST_BAR = 80, 260
_PLAIN_CONFLICT_RISK = 0.75
_SURE_CONTRADICTION = 0.85
# The model is reliable where one passage has nearly all of the claim's words, which is where doubt is lowest.
_MOST_WORDS_ELSEWHERE = 0.25
# The tuned model is lenient towards a claim that the evidence has no words for, so there it must be sure.
_UNHEARD_OF, _SURE_ENTAILMENT = 0.9, 0.9
_MOST_ABSENT_ON_TOPIC = 0.6
_WINDOW_WORDS = 2 * PREMISE_WORDS
_MAX_WINDOWS = 24


class Effort(enum.Enum):
    """Whether the bar may rise."""

    QUICK = enum.auto()
    THOROUGH_IF_FLAGGED = enum.auto()
    THOROUGH = enum.auto()


@dataclass
class Judgement:
    reader: EvidenceReader
    reading: Reading
    features: dict[str, float]
    risk: float
    passages: Sequence[int]
    """Those that decided it, the weightiest first."""
    contradiction: float = 0
    unjudged: str = ""

    @property
    def index(self) -> PassageIndex:
        return self.reader.index

    @property
    def is_denied(self) -> bool:
        """NLI models call unrelated sentences contradictory, so it also takes a passage on the claim's topic."""
        return self.contradiction >= FLAGGED and self.features["absent_share"] <= _MOST_ABSENT_ON_TOPIC


class Judge:
    def __init__(self, combiner: Combiner, host: Host, effort: Effort = Effort.QUICK) -> None:
        self._effort = effort
        self._combiner = combiner
        self._host = host
        self._words_read = 0

    def judge(self, claims: Sequence[tuple[Claim, EvidenceReader]]) -> list[Judgement]:
        """Each claim by its own evidence."""
        judgements = [self._by_words(*each) for each in claims]
        flagged = False
        for judgement in sorted(judgements, key=lambda judgement: -judgement.risk):
            # Word counts say little about a fragment, or outside the language that they were fitted on.
            readable = self._language(judgement, judgement.passages) == ENGLISH and not judgement.reading.claim.fragment
            needed = (
                judgement.risk >= self._bar(flagged=flagged) or _is_unheard_of(judgement.reading) if readable else True
            )
            if needed and judgement.index.passages:
                self._by_model(judgement)
                flagged |= judgement.risk >= FLAGGED
        return judgements

    def _bar(self, *, flagged: bool) -> float:
        if self._effort is Effort.THOROUGH or (flagged and self._effort is Effort.THOROUGH_IF_FLAGGED):
            return _LOWEST_BAR if self._words_read > _FREE_WORDS else 0
        spent = 1 if flagged else (self._words_read - _FREE_WORDS) / (_WORDS_TO_HIGHEST_BAR - _FREE_WORDS)
        return float(_LOWEST_BAR * (_HIGHEST_BAR / _LOWEST_BAR) ** min(spent, 1)) if spent > 0 else 0

    def _by_words(self, claim: Claim, reader: EvidenceReader) -> Judgement:
        reading = reader.read(claim)
        features = reading.features | {"word_weight": self._combiner.word_weight(reading)} | person_features(claim)
        risk = self._combiner.doubt(features) if reader.index.passages else 1
        return Judgement(reader, reading, features, risk, reading.alignment.chosen)

    def _by_model(self, judgement: Judgement) -> None:
        reading = judgement.reading
        result = self._ask(judgement, reading.alignment.read) if reading.alignment.read else Entailment(neutral=1)
        authorities = [number for number in reading.alignment.read if not judgement.index.is_hearsay(number)]
        if result.entailment >= FLAGGED and 0 < len(authorities) < len(reading.alignment.read):
            alone = self._ask(judgement, authorities)
            if alone.contradiction >= _SURE_CONTRADICTION:
                result, judgement.passages = alone, [n for n in judgement.passages if n in authorities]
        if result.entailment < FLAGGED and not result.unjudged:
            result = self._across_languages(judgement, result)
        if result.unjudged:
            judgement.unjudged = result.unjudged
            return
        judgement.features |= model_features(judgement.risk, reading, result)
        judgement.risk = self._combiner.risk(result.model, judgement.features)
        judgement.contradiction = result.contradiction
        elsewhere = reading.features["absent_share"] + reading.features["spread_share"]
        denied = result.contradiction >= _SURE_CONTRADICTION and elsewhere <= _MOST_WORDS_ELSEWHERE
        # Across languages no word is shared, and the model hardly compares numbers. The values still can be.
        unsure = (
            reading.features.get("value_missing")
            if result.model == "multilingual"
            else result.entailment < _SURE_ENTAILMENT
        )
        unfounded = _is_unheard_of(reading) and unsure
        judgement.passages = judgement.passages or reading.alignment.read
        if denied or unfounded or (reading.conflict and reading.conflict.strength >= PLAIN):
            judgement.risk = max(judgement.risk, _PLAIN_CONFLICT_RISK)
        if judgement.risk >= FLAGGED and not reading.conflict and not judgement.is_denied:
            self._as_an_echo(judgement)

    def _as_an_echo(self, judgement: Judgement) -> None:
        """The model does not know that the user's "I" is the output's "you", and they may share no other word."""
        claim = judgement.reading.claim
        for number, premise in self_reports(claim, judgement.index) if claim.language == ENGLISH else ():
            (result,) = self._host.entail([Pair(premise=premise, hypothesis=claim.text, language=ENGLISH)])
            if result.entailment >= _SURE_ENTAILMENT:
                judgement.risk, judgement.passages = 1 - result.entailment, [number]
                return

    def _across_languages(self, judgement: Judgement, result: Entailment) -> Entailment:
        """Words cannot find a claim's passage in another language, so the model reads them all, window by window."""
        if judgement.index.languages <= {judgement.reading.claim.language}:
            return result
        for count, window in enumerate(self._foreign_windows(judgement)):
            if count == _MAX_WINDOWS:
                return Entailment(
                    unjudged=f"a claim is in another language than the evidence, which exceeds {count} windows"
                )
            other = self._ask(judgement, window)
            if other.unjudged:
                return other
            if other.entailment >= FLAGGED or other.neutral < result.neutral:
                result, judgement.passages = other, window
            if result.entailment >= FLAGGED:
                break
        return result

    def _foreign_windows(self, judgement: Judgement) -> Iterator[list[int]]:
        reading = judgement.reading
        window: list[int] = []
        words = 0
        read = set(reading.alignment.read)
        for number, passage in enumerate(judgement.index.passages):
            if passage.language != reading.claim.language and number not in read:
                if window and words + len(judgement.index.terms[number]) > _WINDOW_WORDS:
                    yield window
                    window, words = [], 0
                window.append(number)
                words += len(judgement.index.terms[number])
        if window:
            yield window

    def _ask(self, judgement: Judgement, passages: Sequence[int]) -> Entailment:
        claim = judgement.reading.claim
        self._words_read += len(claim.words) + sum(len(judgement.index.terms[number]) for number in passages)
        pair = Pair(
            premise=judgement.reader.premise(judgement.reading, passages),
            hypothesis=claim.text,
            language=self._language(judgement, passages),
        )
        result, features = with_second_opinion(pair, self._host.entail([pair])[0], self._host)
        judgement.features = features | judgement.features
        return result

    def _language(self, judgement: Judgement, passages: Sequence[int]) -> str:
        languages = (
            judgement.reading.claim.language,
            *(judgement.index.passages[number].language for number in passages),
        )
        return next((language for language in languages if language != ENGLISH), ENGLISH)


def _is_unheard_of(reading: Reading) -> bool:
    return reading.features["absent_share"] >= _UNHEARD_OF and len(reading.overlap.longest_gap) > 1
