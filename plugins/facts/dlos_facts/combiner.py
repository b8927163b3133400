"""Turns features into probabilities, with the coefficients that `training.fit_facts` writes."""

import hashlib
import json
import math
from collections.abc import Mapping
from pathlib import Path

from dlos_facts.reading import Reading
from dlos_sdk import Entailment, Host, Pair

COEFFICIENTS = Path(__file__).with_name("coefficients.json")
_SURE = 1e-3


def logit(probability: float) -> float:
    probability = min(max(probability, _SURE), 1 - _SURE)
    return math.log(probability / (1 - probability))


def model_features(doubt: float, reading: Reading, result: Entailment) -> dict[str, float]:
    """A "no" from the model counts for more if it read every passage that resembles the claim: it missed nothing."""
    alignment = reading.alignment
    unread = len(set(alignment.candidates) - set(alignment.read)) / max(1, len(alignment.candidates))
    not_entailed = logit(1 - result.entailment)
    return {
        "doubt": logit(doubt),
        "not_entailed": not_entailed,
        "not_entailed_by_any": (1 - unread) * max(0, not_entailed + 2),
        "contradiction": result.contradiction,
    }


def with_second_opinion(pair: Pair, result: Entailment, host: Host) -> tuple[Entailment, dict[str, float]]:
    """The base model is untuned, and alone it judges claims worse than the tuned small one. So both are heard."""
    if result.model != "accurate":
        return result, {}
    again = Pair(premise=pair.premise, hypothesis=pair.hypothesis, language=pair.language, model="fast")
    (tuned,) = host.entail([again])
    tuned.model = result.model
    return tuned, {"base_not_entailed": logit(1 - result.entailment), "base_contradiction": result.contradiction}


class Combiner:
    def __init__(self, path: Path = COEFFICIENTS) -> None:
        content = path.read_bytes()
        self.version = hashlib.sha256(content).hexdigest()[:8]
        self._weights: dict[str, dict[str, float]] = json.loads(content)

    def word_weight(self, reading: Reading) -> float:
        """Some words are harmless where the evidence lacks them ("overall"), and some are not ("free")."""
        return sum(self._weights["words"].get(term, 0) for term in reading.overlap.absent)

    def doubt(self, features: Mapping[str, float]) -> float:
        """How likely the claim is wrong, before the model has seen it."""
        return _logistic(self._weights["doubt"], features)

    def risk(self, model: str, features: Mapping[str, float]) -> float:
        return _logistic(self._weights[model], features)


def _logistic(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    total = sum(weight * (1 if name == "bias" else features.get(name, 0)) for name, weight in weights.items())
    return (1 + math.tanh(total / 2)) / 2
