"""Has the multilingual NLI model judge the claims that are not in English, or whose evidence is not."""

import math
from collections.abc import Iterator, Sequence

from dlos_facts.blocks import blocks_of
from dlos_facts.explanation import CORRECT, REMOVE, citation_of, quoted
from dlos_facts.judgement import FLAGGED
from dlos_facts.selection import Selector
from dlos_sdk import Entailment, Host, Label, Pair, Unit
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_ORDINAL, Claim, Passage
from dlos_sdk.values import Match, compare

ENGLISH = "en"
_SEARCHED_WORDS, _PREMISE_TERMS, _WINDOW_TERMS = 400, 85, 170
_MOST_WINDOWS = 24
_LEAST_GAIN = 0.12
# Fitted on English claims, read by the same model.
_BIAS, _NOT_ENTAILED, _MISSING_VALUE = -0.687, 0.346, 0.589
_SURE, _SURE_CONTRADICTION, _PLAINLY_WRONG = 1e-3, 0.85, 0.75


class ForeignJudge:
    def __init__(self, host: Host, passages: Sequence[Passage]) -> None:
        self._host, self._passages = host, passages
        self._selector = Selector(list(blocks_of(passages)))
        self.unjudged: list[str] = []

    def units(self, claims: Sequence[Claim]) -> Iterator[Unit]:
        for claim in claims:
            result, passages = self._best_reading(claim)
            if result.unjudged:
                self.unjudged.append(result.unjudged)
            elif not claim.implied or result.contradiction >= _SURE_CONTRADICTION:
                yield _unit(claim, result, passages, self._missing_values(claim, passages))

    def _best_reading(self, claim: Claim) -> tuple[Entailment, Sequence[Passage]]:
        """Words cannot find a claim's passage in another language, so there the model reads window after window."""
        best: tuple[Entailment, Sequence[Passage]] = Entailment(neutral=1), []
        for count, passages in enumerate(filter(None, self._premises(claim))):
            if count > _MOST_WINDOWS:
                cause = f"a claim is in another language than the evidence, which exceeds {_MOST_WINDOWS} windows"
                return Entailment(unjudged=cause), []
            languages = (claim.language, *(passage.language for passage in passages))
            premise = " ".join(text for block in blocks_of(passages) for text in block.texts)
            language = next((each for each in languages if each != ENGLISH), claim.language)
            (result,) = self._host.entail([Pair(premise=premise, hypothesis=claim.text, language=language)])
            if result.unjudged or result.entailment >= FLAGGED:
                return result, passages
            best = min((result, passages), best, key=lambda reading: reading[0].neutral)
        return best

    def _premises(self, claim: Claim) -> Iterator[list[Passage]]:
        yield self._covering(claim)
        window: list[Passage] = []
        for passage in (each for each in self._passages if each.language != claim.language):
            if sum(len(each.terms) for each in (*window, passage)) > _WINDOW_TERMS:
                yield window
                window = []
            window.append(passage)
        yield window

    def _covering(self, claim: Claim) -> list[Passage]:
        """The few passages in its language that have most of its words, in their order."""
        terms = [word.term for word in claim.words]
        blocks = self._selector.select([terms], (), _SEARCHED_WORDS)
        near = [passage for block in blocks for passage in block.passages if passage.language == claim.language]
        wanted, chosen, room, first_gain = set(terms), list[int](), _PREMISE_TERMS, 0.0
        while len(chosen) < len(near) and room > 0:
            gains = {n: self._selector.overlap(wanted, passage) for n, passage in enumerate(near) if n not in chosen}
            best = max(gains, key=lambda n: gains[n] / (20 + len(near[n].terms)) ** 0.25)
            if chosen and gains[best] <= _LEAST_GAIN * first_gain:
                break
            chosen.append(best)
            wanted, room, first_gain = (
                wanted - set(near[best].terms),
                room - len(near[best].terms),
                first_gain or gains[best],
            )
        return [near[number] for number in sorted(chosen)]

    def _missing_values(self, claim: Claim, passages: Sequence[Passage]) -> list[tuple[str, bool]]:
        """Each with whether the passages have another of its sort. The model hardly compares numbers."""
        missing = []
        for value in (each for each in claim.values if each.kind != VALUE_KIND_ORDINAL):
            if not any(compare(value, stated) is Match.AGREES for p in self._passages for stated in p.values):
                differs = any(compare(value, stated) is Match.DIFFERS for p in passages for stated in p.values)
                missing.append((claim.text[value.start : value.end], differs))
        return missing


def _unit(claim: Claim, result: Entailment, passages: Sequence[Passage], missing: Sequence[tuple[str, bool]]) -> Unit:
    doubt = min(max(1 - result.entailment, _SURE), 1 - _SURE)
    features = {"not_entailed": math.log(doubt / (1 - doubt)), "unknown_figure": float(bool(missing))}
    logit = _BIAS + _NOT_ENTAILED * features["not_entailed"] + _MISSING_VALUE * bool(missing)
    risk = (1 + math.tanh(logit / 2)) / 2
    differing = [said for said, differs in missing if differs]
    is_contradicted = bool(differing) or result.contradiction >= FLAGGED
    if differing or result.contradiction >= _SURE_CONTRADICTION or not passages:
        risk = max(risk, _PLAINLY_WRONG)
    which = f"{quoted(differing[0])} in {quoted(claim.text)}" if differing else quoted(claim.text)
    wrong = Label.LABEL_CONTRADICTED if is_contradicted else Label.LABEL_UNSUPPORTED
    return Unit(
        start=claim.start,
        end=claim.end,
        part="claim",
        label=wrong if risk >= FLAGGED else Label.LABEL_SUPPORTED,
        risk=risk,
        features=features | {"contradiction": result.contradiction},
        evidence=map(citation_of, passages[:3]),
        rule_id="contradicted" if is_contradicted else "unsupported",
        message=f"The evidence goes against {which}. {CORRECT}"
        if is_contradicted
        else f"The evidence does not support {which}. {REMOVE}",
    )
