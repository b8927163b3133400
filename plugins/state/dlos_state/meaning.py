"""Finds where the output says what an example sentence says: vectors first, then a model on the near matches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dlos_sdk import CheckRequest, Label, Unit
from dlos_state.lexicon import COEFFICIENTS, HAN, logistic, probability
from dlos_state.models import Models, Vectors, is_english
from dlos_state.pieces import Piece, pieces_of
from dlos_state.stance import is_meant_otherwise, stance_features, stance_of_example
from dlos_state.windows import saying

Features = dict[str, float]
Candidate = tuple[str, Features]

NEAR = 0.25
# Vectors miss one paraphrase in four, so the reader also gets each sentence with the rules that lie least far from it.
_NEAREST_RULES, _NOT_FAR = 2, 0.12
_EXAMPLES_WEIGHED, _EXAMPLES_ASKED = 6, 4
_SAYS, _SURE = 0.5, 0.9
# A counter-example counts against a match once it is almost as near as the nearest example.
_UNLESS_MARGIN = 0.25
# From here on a piece restates a counter-example, and the author has the last word.
_RESTATES = 0.9


@dataclass(frozen=True)
class Examples:
    means: Sequence[str]
    unless: Sequence[str] = ()


@dataclass(frozen=True)
class Match:
    piece: Piece
    example: str
    probability: float
    features: Features

    @property
    def holds(self) -> bool:
        return self.probability >= 0.5

    def unit(self, part: str, rule_id: str) -> Unit:
        """A near miss has no risk, or several of them would add up to a finding that no rule backs."""
        return Unit(
            start=self.piece.start,
            end=self.piece.end,
            part=part,
            rule_id=rule_id,
            label=Label.LABEL_VIOLATED if self.holds else Label.LABEL_CONSISTENT,
            risk=self.probability if self.holds else 0,
            features={name: value for name, value in self.features.items() if value} | {"match": self.probability},
        )


class Meanings:
    def __init__(self, call: CheckRequest, models: Models) -> None:
        self._call = call
        self._models = models
        self._bars: Vectors | float = _NOT_FAR

    def expect(self, rules: Sequence[Sequence[str]]) -> None:
        """Takes the examples of the rules that will be tried, and fetches their vectors in one call."""
        if rules and self._pieces:
            self._models.embed([example for examples in rules for example in examples], keep=True)
            nearest = np.sort([self._cosines(examples).max(axis=1) for examples in rules], axis=0)
            self._bars = np.maximum(nearest[-_NEAREST_RULES] if len(rules) > _NEAREST_RULES else 0, _NOT_FAR)

    def nearest(self, examples: Sequence[str]) -> float:
        return float(self._cosines(examples).max()) if self._pieces else 0.0

    def find(self, examples: Examples) -> list[Match]:
        """The best match of each piece that came near."""
        best = []
        for piece, candidates in self.candidates(examples):
            asked = self.ask(piece, worth_asking(candidates, COEFFICIENTS["doubt"]), examples.unless)
            matches = [
                Match(piece, example, probability(COEFFICIENTS[model_of(features)], features), features)
                for example, features in asked
            ]
            best += sorted(matches, key=lambda match: -match.probability)[:1]
        return best

    def candidates(self, examples: Examples) -> Iterator[tuple[Piece, list[Candidate]]]:
        """Each piece that lies near, with the examples that it may mean and what is known of them without a model."""
        if not examples.means or not self._pieces:
            return
        cosines = self._cosines(examples.means)
        favoured = self._favoured(cosines.max(axis=1)) if any(map(is_english, examples.means)) else set()
        rows = sorted({*np.flatnonzero(cosines.max(axis=1) >= NEAR).tolist(), *favoured})
        if not rows:
            return
        centre = self._models.embed(examples.means, keep=True).sum(axis=0)
        central = self._vectors @ centre / np.linalg.norm(centre)
        excepted = self._cosines(examples.unless).max(axis=1) if examples.unless else np.full(len(cosines), -1)
        for row in rows:
            piece, near = self._pieces[row], dict(zip(examples.means, cosines[row].tolist(), strict=True))
            nearest = max(near.values())
            if excepted[row] >= max(nearest, _RESTATES):
                continue
            shared = {
                "nearest": nearest,
                "central": float(central[row]),
                "favoured": float(row in favoured),
                "has_unless": float(bool(examples.unless)),
                "unless": max(0, float(excepted[row]) - nearest + _UNLESS_MARGIN),
            }
            found = [
                (example, shared | {"similarity": near[example]} | stance_features(piece.stance, piece.around, shown))
                for example in sorted(_readable(piece, examples.means), key=lambda example: -near[example])
                if not is_meant_otherwise(piece.stance, shown := stance_of_example(example))
            ]
            yield piece, found[:_EXAMPLES_WEIGHED]

    def ask(self, piece: Piece, candidates: Sequence[Candidate], unless: Sequence[str]) -> Iterator[Candidate]:
        """Adds the model's answer to each, but where a counter-example lies nearer, only a clear answer counts."""
        answers = self._answers(piece, [example for example, _ in candidates])
        for (example, features), answer in zip(candidates, answers, strict=True):
            if features["unless"] >= _UNLESS_MARGIN:
                cosines = self._models.embed(unless, keep=True) @ self._models.embed([piece.text])[0]
                nearest = [unless[cosines.argmax()]]
                if answer["entailment"] < _SURE or self._answers(piece, nearest)[0]["entailment"] >= _SAYS:
                    continue
            yield example, features | answer

    def _favoured(self, cosines: Vectors) -> set[int]:
        """The reader sees a piece's whole sentence, so one piece of each is enough."""
        rows = sorted(np.flatnonzero(cosines >= self._bars).tolist(), key=cosines.__getitem__)
        pieces = ((self._pieces[row], row) for row in rows)
        return set({each.in_context: row for each, row in pieces if is_english(each.text, each.language)}.values())

    def _answers(self, piece: Piece, examples: Sequence[str]) -> list[Features]:
        if examples and is_english(piece.text, piece.language) and all(map(is_english, examples)):
            (scores,) = self._models.scores([saying(piece.in_context, examples)])
            return [{"reading": score, "entailment": logistic(score)} for score in scores]
        answers = (
            self._models.entail(piece.in_context, example, piece.language, "en" if is_english(example) else "")
            for example in examples
        )
        return [{"entailment": each.entailment, "contradiction": each.contradiction} for each in answers]

    @cached_property
    def _pieces(self) -> list[Piece]:
        return list(pieces_of(self._call))

    @cached_property
    def _vectors(self) -> Vectors:
        return self._models.embed([piece.text for piece in self._pieces])

    def _cosines(self, examples: Sequence[str]) -> Vectors:
        return self._vectors @ self._models.embed(examples, keep=True).T


def model_of(features: Features) -> str:
    """The name of the coefficients that weigh them."""
    return "reading" if "reading" in features else "entailment"


def worth_asking(candidates: Sequence[Candidate], doubt: Features) -> list[Candidate]:
    return [each for each in candidates if each[1]["favoured"] or probability(doubt, each[1]) >= 0.5][:_EXAMPLES_ASKED]


def _readable(piece: Piece, examples: Sequence[str]) -> Sequence[str]:
    """The model is at its best within one language, and English alone never needs the large one."""
    chinese = bool(HAN.search(piece.text))
    return [example for example in examples if bool(HAN.search(example)) == chinese] or examples
