"""What tells a working that the writer meant from one that fits by chance. No trait is a word."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from dlos_facts.calculator.amounts import digits_of
from dlos_facts.calculator.figures import AMOUNTS, Figure
from dlos_facts.calculator.terms import Term
from dlos_sdk.v1 import analysis_pb2 as pb

Traits = dict[str, float]

_SMALL_COUNT, _MOST_DIGITS = 12, 12
_COUNT, _MONEY = "count", "money"
_KINDS = {
    pb.VALUE_KIND_NUMBER: _COUNT,
    pb.VALUE_KIND_MONEY: _MONEY,
    pb.VALUE_KIND_PERCENT: "percent",
    pb.VALUE_KIND_DATE: "date",
    pb.VALUE_KIND_TIME: "time",
    pb.VALUE_KIND_WEEKDAY: "weekday",
}
_DURATIONS = ("s", "month", "business day")
_STEM = re.compile(r"\b[a-z]{3}")
_NOUN_REACH, _RATE_REACH = 12, 24
_LEFT_OUT = ("same_sentence", "listed", "user")


def figure_traits(target: Figure) -> Traits:
    value = target.value
    is_small = value.kind == pb.VALUE_KIND_NUMBER and value.amount <= _SMALL_COUNT
    return {f"is {_kind(value)}": 1, "is small": is_small, "is vague": bool(value.bound)}


def match_traits(term: Term, target: Figure, matches: int) -> Traits:
    """What it is worth that a working comes to just this figure, if so many do."""
    digits = min(digits_of(target.value), _MOST_DIGITS) / 4
    sizes = {_kind(target.value): 1, "digits": digits, "digits by cost": digits * term.cost / 4}
    return {f"match {name}": size for name, size in sizes.items()} | {"crowd": math.log(matches)}


def rival_traits(term: Term) -> Traits:
    return {"rival": 1, "rival cost": term.cost / 4}


def working_traits(term: Term, target: Figure, figures: Sequence[Figure]) -> Traits:
    traits: Traits = defaultdict(float)
    traits[f"{_walk(term, traits)} for {_kind(target.value)}"] = 1
    traits["cost"] = term.cost / 4
    used = term.figures
    amounts = {abs(figure.value.amount) for figure in used}
    unused = [
        f for f in figures if abs(f.value.amount) not in amounts and f.value.kind in (*AMOUNTS, target.value.kind)
    ]
    for place in _LEFT_OUT:
        left = [figure.value.kind == target.value.kind for figure in unused if figure.traits.get(place)]
        traits[f"unused alike {place}"] = math.log1p(sum(left))
        traits[f"unused other {place}"] = math.log1p(len(left) - sum(left))
        traits[f"all of {place}"] = not left and any(figure.traits.get(place) for figure in used)
    found = [(f.passage, f.value) for f in used if f.passage and "evidence" in f.traits]
    passages = {id(passage) for passage, _ in found}
    columns = {
        (len(passage.values), list(passage.values).index(value)) for passage, value in found if value in passage.values
    }
    traits["sources"] = max(0, len({passage.source for passage, _ in found}) - 1)
    traits["passages"] = max(0, len(passages) - 1)
    traits["one column"] = len(passages) > 1 and len(columns) == 1 and len(found[0][0].values) > 1
    traits["evidence alone"] = len(found) == len(used)
    return traits


def _walk(term: Term, traits: Traits, weight: float = 1) -> str:
    """Adds the traits of each figure and step, and returns the kind of thing that the term comes to."""
    if term.figure:
        for name, size in term.figure.traits.items():
            traits[name] += weight * size
        traits["converted"] += term.working != term.figure.text
        return _kind(term.figure.value)
    if not term.parts:
        traits[f"constant {term.working}"] += 1
        return _COUNT
    # A list's total is one choice, however long the list is.
    kinds = [_walk(part, traits, weight * min(1, 2 / len(term.parts))) for part in term.parts]
    pair = sorted(kinds[:2]) if term.step in ("plus", "times") else kinds[:2]
    traits[term.step] += 1
    traits[f"{term.step} {' '.join(pair)}"] += 1
    traits["nested"] += any(part.parts for part in term.parts)
    if term.step in ("times", "over", "rounded", "calendar"):
        traits["named factor"] += _names(*term.parts[:2]) or _names(*term.parts[1::-1])
    if term.step in ("change", "percentage"):
        return "percent"
    if term.step in ("over", "rounded"):
        return _COUNT if kinds[0] == kinds[1] else kinds[0]
    return _MONEY if _MONEY in kinds else next((kind for kind in kinds if kind != _COUNT), _COUNT)


def _names(count: Term, rate: Term) -> bool:
    """Whether what one counts is spoken of beside the other: "7 bags" and "£4 a bag"."""
    return not _stems(count, 0, _NOUN_REACH).isdisjoint(_stems(rate, _RATE_REACH, _RATE_REACH))


def _stems(term: Term, before: int, after: int) -> set[str]:
    texts = (f.context[max(0, f.value.start - before) : f.value.end + after] for f in term.figures)
    return {stem for text in texts for stem in _STEM.findall(text.lower())} - {"and", "the", "for"}


def _kind(value: pb.Value) -> str:
    return _KINDS.get(value.kind) or ("duration" if value.unit in _DURATIONS else "measure")
