"""Checks written arithmetic, with exact fractions."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

from dlos_logic.clash import Clash
from dlos_logic.equations import Symbol, read_runs
from dlos_logic.lexicon import CUES
from dlos_logic.statements import Statement
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_MONEY, VALUE_KIND_NUMBER

_RELATIONS = ("=", "is", "about")
_MAY_HOLD_SUM = re.compile(
    r"[=＝≈×÷+*]|等于|[加减乘除]|%的|的[\d.]+%|% of|percent of"
    r"|\b(?:plus|minus|times|divided|multiplied|equals)\b| [-/x] "
)
_ADVICE = "Correct the result or the figures."
_ABOUT = Fraction(5, 100)
_MAX_SYMBOLS = 400
_MAX_NESTING = 20


class _UnreadableError(Exception):
    """The symbols are no complete expression."""


def wrong_sum(statement: Statement, output: str) -> Clash | None:
    text, claim = statement.quote, statement.claim
    if len(claim.values) == 3 and (clash := _wrong_total(statement)):
        return clash
    if not _MAY_HOLD_SUM.search(text) or CUES["unasserted_sum"].search(claim.text):
        return None
    # A claim's span may start or end inside a code span's marks.
    if output[max(0, claim.start - 1) : claim.start] == "`":
        text = "`" + text[1:]
    for run in read_runs(statement, text):
        for (left, _), (right, relation) in pairwise(_sides(run)):
            if (actual := _mismatch(left, right, relation)) is not None:
                written, stated = text[left[0].start : left[-1].end], text[right[0].start : right[-1].end]
                shown = f"{float(actual):,.6f}".rstrip("0").rstrip(".") + ("%" if right[-1].percent else "")
                reason = f"{written} comes to {shown}, not {stated}. {_ADVICE}"
                return Clash("arithmetic", [], reason, transitive=True)
    return None


def _wrong_total(statement: Statement) -> Clash | None:
    """As in "Four tickets at $25 each come to $120"."""
    text = statement.claim.text
    count, price, total = statement.claim.values
    exact = not any(value.bound or value.HasField("range_end") for value in (count, price, total))
    priced = price.kind == total.kind == VALUE_KIND_MONEY and price.unit == total.unit
    if not (exact and priced and count.kind == VALUE_KIND_NUMBER and statement.asserted):
        return None
    between = f"{text[count.end : price.start]}|{text[price.end : total.start]}|{text[total.end :]}"
    actual = count.amount * price.amount
    if not CUES["priced_each"].fullmatch(between.strip(" .。")) or abs(actual - total.amount) < max(
        total.precision, 0.01
    ):
        return None
    factors = " × ".join(text[value.start : value.end] for value in (count, price))
    reason = f"{factors} comes to {actual:,.2f}, not {text[total.start : total.end]}. {_ADVICE}"
    return Clash("arithmetic", [], reason, transitive=True)


def _sides(run: Sequence[Symbol]) -> Iterator[tuple[list[Symbol], set[str]]]:
    """Each expression, with the signs that stand before it."""
    side: list[Symbol] = []
    relation: set[str] = set()
    for symbol in run:
        if symbol.operator not in _RELATIONS:
            side.append(symbol)
            continue
        if side:
            yield _without_outer_brackets(side), relation
            side, relation = [], set()
        relation.add(symbol.operator)
    yield _without_outer_brackets(side), relation


def _without_outer_brackets(side: list[Symbol]) -> list[Symbol]:
    """Drops what lies beyond a bracket that the side does not close or open: "$120 (3 × 40 = 120)"."""
    opened: list[int] = []
    for index, symbol in enumerate(side):
        if symbol.operator == "(":
            opened.append(index)
        elif symbol.operator == ")":
            if not opened:
                return side[:index]
            opened.pop()
    return (side[opened[-1] + 1 :] or side[: opened[-1]]) if opened else side


def _mismatch(left: Sequence[Symbol], right: Sequence[Symbol], relation: set[str]) -> Fraction | None:
    """The left side's value, if no fair reading makes the two sides equal."""
    if not left or not right or len(left) + len(right) > _MAX_SYMBOLS or not _is_sum(left, right, relation):
        return None
    try:
        actuals, stated = _readings(left), _readings(right)
    except (_UnreadableError, ZeroDivisionError):
        return None
    result = right[-1] if len(right) <= 2 else left[0] if len(left) == 1 else None
    # "3 + 4 = 7 × 2 = 14" carries on from the 7.
    if result is None and right[0].amount is not None:
        stated.append(right[0].amount)
    step = result.step if result else Fraction(1, 100)
    scale = 1
    if result and result.percent:
        # "50 / 200 × 100 = 25%" means percent on both sides.
        scale, step = 100, step / 100
        stated += [value * 100 for value in stated]
        actuals += [value * 100 for value in actuals if len(left) == 1]
    # A factor such as 0.33 or 3.14 may itself be rounded.
    factors = [symbol for symbol in left if symbol.amount and not symbol.measure and symbol.step <= Fraction(1, 100)]
    multiplies = any(symbol.operator in ("*", "/") for symbol in left)
    slack = sum((factor.step / 2 / factor.amount for factor in factors if factor.amount and multiplies), Fraction(0))
    slack = max(slack, _ABOUT if "about" in relation else Fraction(0))
    for actual in actuals:
        for value in stated:
            if abs(actual - value) < step or abs(actual - value) <= slack * abs(actual):
                return None
    return actuals[0] * scale


def _is_sum(left: Sequence[Symbol], right: Sequence[Symbol], relation: set[str]) -> bool:
    both = [*left, *right]
    operators = [symbol for side in (left, right) for symbol in side[1:] if symbol.operator not in ("", "(", ")")]
    # A side that opens with an operator continues something unread, such as a variable.
    if not operators or left[0].operator not in ("", "("):
        return False
    measures = {symbol.measure for symbol in both if symbol.measure}
    adds = any(symbol.operator in ("+", "-") for symbol in operators)
    priced = right[-1].measure in ("", "$", "€", "£", "¥", "￥", "元") and "cent" not in measures
    if len(measures) > 1 and (not priced or (adds and not any(symbol.operator == "*" for symbol in operators))):
        return False
    # "9-5" and "24/7" are a range and a name, unless a sign and the figures say otherwise.
    tight = len(left) == 3 and left[1].operator in ("-", "/") and left[0].end == left[1].start
    if tight and ("=" not in relation or (left[1].operator == "-" and _is_range(left, right))):
        return False
    return "=" in relation or (len(left) > 1 and len(right) == 1)


def _is_range(left: Sequence[Symbol], right: Sequence[Symbol]) -> bool:
    return bool(right[-1].measure) or (left[0].amount or 0) < (left[2].amount or 0)


def _readings(side: Sequence[Symbol]) -> list[Fraction]:
    """In "80 + 10%", the percentage may be a share of what precedes it."""
    return [_Parser(side, of_total=of_total).whole() for of_total in (True, False)]


class _Parser:
    def __init__(self, symbols: Sequence[Symbol], *, of_total: bool) -> None:
        self._rest = list(reversed(symbols))
        self._of_total = of_total

    def whole(self) -> Fraction:
        value = self._sum(0)
        if self._rest:
            raise _UnreadableError
        return value

    def _sum(self, depth: int) -> Fraction:
        total = self._product(depth)
        while operator := self._take("+", "-"):
            before = len(self._rest)
            is_share = self._of_total and before > 0 and self._rest[-1].percent
            term = self._product(depth)
            if is_share and len(self._rest) == before - 1 and abs(total) > 1:
                term *= total
            total += term if operator == "+" else -term
        return total

    def _product(self, depth: int) -> Fraction:
        product = self._factor(depth)
        while operator := self._take("*", "/", "of"):
            factor = self._factor(depth)
            product = product / factor if operator == "/" else product * factor
        return product

    def _factor(self, depth: int) -> Fraction:
        sign = -1 if self._take("-") else 1
        if depth < _MAX_NESTING and self._take("("):
            value = self._sum(depth + 1)
            if not self._take(")"):
                raise _UnreadableError
            return sign * value
        if not self._rest or (amount := (symbol := self._rest.pop()).amount) is None:
            raise _UnreadableError
        return sign * (amount / 100 if symbol.percent else amount)

    def _take(self, *operators: str) -> str:
        return self._rest.pop().operator if self._rest and self._rest[-1].operator in operators else ""
