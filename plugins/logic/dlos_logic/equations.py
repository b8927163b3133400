"""Finds written sums in a claim: runs of numbers and operators, without the words around them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from dlos_logic.lexicon import HAN, read_table
from dlos_logic.statements import Statement
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_MONEY, VALUE_KIND_NUMBER

_TABLE = read_table("arithmetic")
_OPERATORS = {spelling: name for name, spellings in _TABLE["operators"].items() for spelling in spellings}
_MAGNITUDES = {word: int(size) for word, size in _TABLE["magnitudes"].items()}
_MEASURES = frozenset(_TABLE["words"]["measures"].split())
_BREAKS = frozenset(_TABLE["words"]["breaks"].split())
_CURRENCIES = "$€£¥￥"
_MAX_UNIT_WORDS = 3


def _any_of(words: list[str]) -> str:
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    return "|".join(re.escape(word) + ("(?![a-z])" if "a" <= word[-1] <= "z" else "") for word in longest_first)


_PIECE = re.compile(
    rf"(?P<number>(?:\d{{1,3}}(?:,\d{{3}}){{1,8}}(?!\d)|\d{{1,30}})(?:\.\d{{1,30}})?|\.\d{{1,30}})"
    rf"(?: ?(?P<magnitude>{_any_of(list(_MAGNITUDES))}))?(?P<percent> ?(?:%|％|percent\b))?"
    rf"|(?P<rate>(?:/|per )[a-z{HAN}]+)"
    rf"|(?P<operator>{_any_of(list(_OPERATORS))})"
    rf"|(?P<word>[a-z]+|{_any_of([word for word in _MEASURES if not word.isascii()])}|[{HAN}$])|\S"
)
_CHINESE_DIGITS = "零一二三四五六七八九十"
_LONE_DIGIT = re.compile(
    rf"(?<![{_CHINESE_DIGITS}百千万点之])[{_CHINESE_DIGITS}](?=[加减乘除等。，]|$)",
)
_CODE = re.compile(r"`[^`]*(?:`|$)")
_EMPHASIS = re.compile(r"(?<![\d)])\*\*|\*\*(?![\d(]| \d)|\\(?=[$%])")


@dataclass(frozen=True, slots=True)
class Symbol:
    """A number if it has an `amount`, else an operator."""

    start: int
    end: int
    operator: str = ""
    amount: Fraction | None = None
    step: Fraction = Fraction(1)
    """The place of its last digit."""
    percent: bool = False
    measure: str = ""


def read_runs(statement: Statement, text: str) -> Iterator[list[Symbol]]:
    """Offsets count in `text`, the claim as written. A run that touches what cannot be read is left out."""
    text = _EMPHASIS.sub(lambda found: " " * len(found[0]), _CODE.sub(lambda found: "?" * len(found[0]), text))
    text = "".join(letter.lower() if letter.isascii() else letter for letter in text)
    spelled = _spelled_numbers(statement)
    run: list[Symbol] = []
    readable, unit_words, currency, position = True, 0, "", 0
    while piece := _PIECE.search(text, position):
        start, position = piece.span()
        after_number = bool(run) and run[-1].amount is not None
        if piece["number"] or start in spelled:
            if after_number:
                # "2 1/2" and "5 ft 3 in" are single amounts.
                joined = not unit_words or bool(run[-1].measure and not currency and text[start - 1].isspace())
                if readable and not joined:
                    yield run
                run, readable = [], not joined
            number = spelled.get(start) or _number(piece)
            readable &= not _continues_something(text, start)
            run.append(replace(number, measure=currency))
            position, unit_words, currency = number.end, 0, ""
        elif piece[0] in _CURRENCIES:
            currency = piece[0]
        elif piece["operator"] and not (piece[0] in ("of", "的") and not _takes_share(run, text, position)):
            run.append(Symbol(start, position, _OPERATORS[piece[0]]))
        elif after_number and (piece["word"] or piece["rate"]) and _is_unit(piece, run[-1], unit_words):
            unit = piece[0] if piece[0] in _MEASURES else piece[0].removesuffix("s")
            run[-1] = replace(run[-1], measure=unit) if unit in _MEASURES else run[-1]
            unit_words += 1
        else:
            if run and readable and not (after_number and _continues(piece, text, run[-1])):
                yield run
            run, readable = [], True
    if run and readable:
        yield run


def _number(piece: re.Match[str]) -> Symbol:
    digits = piece["number"].replace(",", "")
    size = _MAGNITUDES.get(piece["magnitude"], 1)
    step = Fraction(size, 10 ** len(digits.partition(".")[2]))
    return Symbol(*piece.span(), amount=Fraction(digits) * size, step=step, percent=bool(piece["percent"]))


def _spelled_numbers(statement: Statement) -> dict[int, Symbol]:
    """Numbers in words or Chinese numerals, as the kernel read them."""
    claim = statement.claim
    places = {word.start: word.source_start - claim.start for word in claim.words if word.HasField("source_start")}
    # The kernel takes a lone Chinese digit for a word, which beside an operator it is not.
    digits = {
        start: Symbol(start, start + 1, amount=Fraction(_CHINESE_DIGITS.index(found[0])))
        for found in _LONE_DIGIT.finditer(claim.text)
        if (start := places.get(found.start())) is not None
    }
    return digits | {
        start: Symbol(start, start + value.end - value.start, amount=Fraction(str(value.amount)))
        for value in claim.values
        if value.kind in (VALUE_KIND_NUMBER, VALUE_KIND_MONEY)
        and (start := places.get(value.start)) is not None
        and not value.HasField("range_end")
        and not any(character.isdigit() for character in claim.text[value.start : value.end])
    }


def _takes_share(run: list[Symbol], text: str, position: int) -> bool:
    """Whether "of" multiplies, as in "20% of 50" and "50的20%"."""
    return bool(run) and (run[-1].percent or bool(re.match(r"[\d.]+[%％]", text[position : position + 12])))


def _is_unit(piece: re.Match[str], number: Symbol, unit_words: int) -> bool:
    variable = piece[0].isascii() and len(piece[0]) == 1 and piece[0] not in _MEASURES and piece[0] != "a"
    return unit_words < _MAX_UNIT_WORDS and piece[0] not in _BREAKS and not variable and not number.operator


def _continues_something(text: str, start: int) -> bool:
    """Whether the number is the tail of a time, a code, a power or a root."""
    return bool(re.search(r"(?:\d[:,.]|[a-wyz_^√{]|[a-z]x|\^ )$", text[max(0, start - 2) : start]))


def _continues(piece: re.Match[str], text: str, number: Symbol) -> bool:
    """Whether what follows the run's last number is a part of it."""
    if piece[0] in ("squared", "cubed", "factorial") or piece[0] in "^²³π½¼¾√":
        return True
    return bool(re.match(r"[a-z]|[:,]\d", text[number.end : number.end + 2])) and piece.start() == number.end
