"""Clashes in other words: a fitted doubt picks the pairs for a model, and a second fit weighs its answer.

The reader judges English, and the multilingual NLI model the rest.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dlos_logic.clash import Clash
from dlos_logic.lexicon import DATA, NEGATION
from dlos_logic.sequel import clash_logits, window_of
from dlos_logic.statements import Statement
from dlos_sdk import Entailment, Host, Pair, Window

COEFFICIENTS = DATA / "coefficients.json"
FLAG_RISK = 2 / 3
READER, MULTILINGUAL = "reader", "multilingual"

# Few claims make few pairs, so the model can read nearly all. Many make many chances to err, so each must be surer.
_LOWEST_BAR, _FEW_CLAIMS, _MANY_CLAIMS = -5, 3, 7
# Below this probability of contradiction, a pair is clean without a second call.
_WORTH_REVERSING = 0.15
# For pairs that no labelled data covers, the model must be this sure by itself.
_SURE = {READER: 0.5, MULTILINGUAL: 0.75}
_LEAST_PROBABILITY = 1e-4
_AFFIRMATIONS = {"lack": "have", "lacks": "has", "lacked": "had", "unable": "able", "none": "some", "不会": "会"}
_REASON = "they cannot both be true"


class Logistic(NamedTuple):
    """Its bias holds the threshold: a logit of 0 or more means yes."""

    bias: float
    weights: Mapping[str, float]

    def logit(self, features: Mapping[str, float]) -> float:
        return self.bias + sum(weight * features[name] for name, weight in self.weights.items())


class Coefficients(NamedTuple):
    doubt: Logistic
    verdict: Logistic


@dataclass
class Question:
    earlier: Statement
    later: Statement
    features: dict[str, float] = field(default_factory=dict)
    fitted: bool = True
    """False for a fact, and for a language whose words give no features."""
    denies: bool = False
    """Whether to ask if one entails what the other denies. Asked for a contradiction, models answer to the "not"."""
    whole_sentences: bool = False
    """Whether the model reads the claims with the rest of their sentences, which often say what is meant."""
    asked: str = ""
    """The user's last message."""
    model: str = MULTILINGUAL
    unjudged: str = ""

    @property
    def suspect(self) -> bool:
        return not self.unjudged and self.features["forward"] >= _logit(_WORTH_REVERSING)

    @property
    def reversed(self) -> bool:
        """Whether the first answer makes it worth asking the other way round."""
        return self.suspect and not self.denies and self.model != READER

    @property
    def window(self) -> Window:
        earlier, later = self.earlier, self.later
        is_one_sentence = earlier.turn == later.turn and earlier.claim.sentence == later.claim.sentence
        # A cell reads as "Kayak, Deposit: $50", and its row would lose the header.
        texts = [side.claim.text if is_one_sentence or side.field else side.sentence for side in (earlier, later)]
        return window_of(texts[0], texts[1], self.asked, is_one_turn=earlier.in_output)

    def pair(self, *, reverse: bool) -> Pair:
        claims = (self.earlier.claim, self.later.claim)
        language = next((claim.language for claim in claims if claim.language != "en"), "en")
        if self.denies:
            affirming, denying = (self.earlier, self.later) if self.later.negated else (self.later, self.earlier)
            return Pair(premise=affirming.claim.text, hypothesis=_affirmed(denying, affirming), language=language)
        texts = [side.sentence if self.whole_sentences else side.claim.text for side in (self.earlier, self.later)]
        return Pair(premise=texts[reverse], hypothesis=texts[not reverse], language=language)


def model_for(earlier: Statement, later: Statement) -> str:
    return READER if earlier.claim.language == later.claim.language == "en" else MULTILINGUAL


def load_coefficients() -> dict[str, Coefficients]:
    """By model."""
    table = json.loads(COEFFICIENTS.read_text("utf-8"))
    return {model: Coefficients(Logistic(**fit["doubt"]), Logistic(**fit["verdict"])) for model, fit in table.items()}


def doubted(questions: Iterable[Question], doubt: Callable[[Question], Logistic], claims: int) -> list[Question]:
    """Those worth a model's time, each with its doubt. Of several that would read alike, the most doubtful stays."""
    kept: dict[tuple[int, int, int, str], Question] = {}
    few = min(1, max(0, _MANY_CLAIMS - claims) / (_MANY_CLAIMS - _FEW_CLAIMS))
    for question in questions:
        logit = doubt(question).logit(question.features) if question.fitted else 0
        if logit >= _LOWEST_BAR * few:
            earlier, later = question.earlier, question.later
            reading = question.window if question.model == READER else question.pair(reverse=False)
            key = (earlier.turn, earlier.claim.sentence, later.claim.sentence, str(reading))
            if key not in kept or logit > kept[key].features["doubt"]:
                kept[key] = replace(question, features=question.features | {"doubt": logit, "few_claims": few})
    return list(kept.values())


def ask(questions: Sequence[Question], host: Host) -> None:
    """Adds the model's answers to each question's features."""
    read = [question for question in questions if question.model == READER]
    for question, logit in zip(read, clash_logits([question.window for question in read], host), strict=True):
        question.features |= {"forward": logit, "backward": logit}
    for question, answer in _answers([each for each in questions if each.model != READER], host, reverse=False):
        logit = _logit(answer.entailment if question.denies else answer.contradiction)
        question.features |= {"forward": logit, "backward": logit}
    likely = [question for question in questions if question.reversed]
    for question, answer in _answers(likely, host, reverse=True):
        question.features["backward"] = _logit(answer.contradiction)
    for question in questions:
        question.features["weaker"] = min(question.features["forward"], question.features["backward"])


def clash_of(question: Question, coefficients: Mapping[str, Coefficients]) -> Clash | None:
    features = question.features
    # Short claims that are worded alike always look doubtful, so there the model must agree by itself.
    must_agree = not question.whole_sentences and not (question.denies and question.model == READER)
    if not question.suspect or (must_agree and features["forward"] < 0):
        return None
    margin = (
        coefficients[question.model].verdict.logit(features)
        if question.fitted
        else features["weaker"] - _logit(_SURE[question.model])
    )
    if margin < 0:
        return None
    risk = 1 / (1 + math.exp(-margin - _logit(FLAG_RISK)))
    rule_id = "established-fact" if question.earlier.is_fact else "meaning"
    return Clash(rule_id, [question.earlier], _REASON, risk=max(risk, FLAG_RISK), features=features)


def _affirmed(denying: Statement, other: Statement) -> str:
    """The claim without its negation."""
    text = denying.claim.text
    negation = next(term for term in denying.terms if term.key == NEGATION)
    before, after = text[: negation.start], text[negation.end :]
    for stub, whole in (("ca", "can"), ("wo", "will")):
        if before.lower().endswith(stub) and negation.word.startswith("n") and negation.word != "not":
            before = before.removesuffix(stub) + whole
    if negation.word == "无" and after.startswith("法"):
        return f"{before}可以{after[1:]}"
    if negation.word.endswith("有") and "有" in other.claim.text:
        return f"{before}有{after}"
    return " ".join(f"{before}{_AFFIRMATIONS.get(negation.word, '')}{after}".split())


def _answers(questions: Sequence[Question], host: Host, *, reverse: bool) -> Iterator[tuple[Question, Entailment]]:
    answers = host.entail([question.pair(reverse=reverse) for question in questions])
    for question, answer in zip(questions, answers, strict=True):
        question.unjudged = answer.unjudged
        yield question, answer


def _logit(probability: float) -> float:
    probability = min(max(probability, _LEAST_PROBABILITY), 1 - _LEAST_PROBABILITY)
    return math.log(probability / (1 - probability))
