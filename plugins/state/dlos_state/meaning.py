"""Finds where the output says what an example sentence says: vectors first, then NLI on the near matches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dlos_sdk import CheckRequest, Label, Unit
from dlos_state.lexicon import COEFFICIENTS, HAN, probability
from dlos_state.models import Models, Vectors
from dlos_state.pieces import Piece, pieces_of
from dlos_state.stance import STANCES, stance_of_example

Features = dict[str, float]

NEAR = 0.25
_WORTH_ASKING = 0.1
_EXAMPLES_ASKED = 2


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

    def expect(self, examples: Sequence[str]) -> None:
        """Fetches the vectors of many rules in one call."""
        if examples and self._pieces:
            self._models.embed(examples, keep=True)

    def nearest(self, examples: Sequence[str]) -> float:
        return float(self._cosines(examples).max()) if self._pieces else 0.0

    def find(self, examples: Examples) -> list[Match]:
        """The best match of each piece that came near."""
        matches = []
        for piece, candidates in self.candidates(examples):
            best = None
            for example, features in candidates:
                if probability(COEFFICIENTS["doubt"], features) < _WORTH_ASKING or (best and best.holds):
                    break
                features |= self.ask(piece, example)
                match = Match(piece, example, probability(COEFFICIENTS["meaning"], features), features)
                best = match if not best or match.probability > best.probability else best
            if best and not (best.holds and self._is_excepted(best, examples.unless)):
                matches.append(best)
        return matches

    def candidates(self, examples: Examples) -> Iterator[tuple[Piece, list[tuple[str, Features]]]]:
        """Each piece that lies near, with its likeliest examples and what is known of them without NLI."""
        if not examples.means or not self._pieces:
            return
        cosines = self._cosines(examples.means)
        for row in np.flatnonzero(cosines.max(axis=1) >= NEAR):
            piece, near = self._pieces[row], dict(zip(examples.means, cosines[row].tolist(), strict=True))
            # The model is at its best within one language, and English alone never needs the large one.
            chinese = bool(HAN.search(piece.text))
            readable = [example for example in near if bool(HAN.search(example)) == chinese] or list(near)
            found = [(example, _features(piece, example, near)) for example in readable]
            yield piece, sorted(found, key=lambda f: -probability(COEFFICIENTS["doubt"], f[1]))[:_EXAMPLES_ASKED]

    def ask(self, piece: Piece, example: str) -> Features:
        answer = self._models.entail(piece.in_context, example, piece.language, "en" if example.isascii() else "")
        return {"entailment": answer.entailment, "contradiction": answer.contradiction}

    def _is_excepted(self, match: Match, unless: Sequence[str]) -> bool:
        if not unless:
            return False
        cosines = self._models.embed(unless, keep=True) @ self._models.embed([match.piece.text])[0]
        return bool(cosines.max() >= match.features["nearest"])

    @cached_property
    def _pieces(self) -> list[Piece]:
        return list(pieces_of(self._call))

    @cached_property
    def _vectors(self) -> Vectors:
        return self._models.embed([piece.text for piece in self._pieces])

    def _cosines(self, examples: Sequence[str]) -> Vectors:
        return self._vectors @ self._models.embed(examples, keep=True).T


def _features(piece: Piece, example: str, near: dict[str, float]) -> Features:
    own, shown = piece.stance, stance_of_example(example)
    features = {"similarity": near[example], "nearest": max(near.values())}
    for name in STANCES:
        features[f"adds_{name}"] = float(name in own and name not in shown)
        features[f"lacks_{name}"] = float(name in shown and name not in own)
    return features
