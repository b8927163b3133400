"""Numbers without their units: digits, fractions, English words and Chinese numerals."""

import re
import unicodedata
from dataclasses import dataclass

from dlos.text.values import chinese
from dlos.text.values.digits import SCALES, read_digits
from dlos.text.values.lexicon import WORDS, Lexicon, phrases
from dlos.text.values.source import Source

CARDINALS: dict[str, int] = WORDS["cardinals"]
ORDINALS: dict[str, int] = WORDS["ordinals"]
FRACTION_SIGNS = "¼½¾⅓⅔⅕⅛⅜⅝⅞"

_DENOMINATORS: Lexicon[int] = Lexicon(WORDS["denominators"].items())
_IDIOMS = phrases("chinese_idioms")
_FRACTION = re.compile(
    rf"(?:(?P<whole>[0-9]{{1,3}})(?: and |[ -]|(?=[{FRACTION_SIGNS}])))?"
    rf"(?:(?P<sign>[{FRACTION_SIGNS}])|(?P<above>[1-9][0-9]?)/(?P<below>16|32|[2-468])(?![0-9/]))"
)
_WORD = re.compile(r"[ -]?(and )?([a-z]{1,12})(?![a-z])")
_AND_A_HALF = re.compile(r"[ -]and[ -]a[ -]half(?![a-z])")
_OF_A = re.compile(r"(?: of)? an?(?= )")
_CHINESE = re.compile(
    rf"(?P<whole>[{''.join(chinese.DIGITS)}十百千][{''.join(chinese.DIGITS)}{''.join(chinese.PLACES)}]{{0,23}})"
    rf"(?:点(?P<decimals>{chinese.DIGIT}{{1,8}}))?"
)
_CLIPPED_TAIL = re.compile(r"([1-9])(?:千|(?![0-9.,a-z年月]))|([0-9]{1,4})(万)|([0-9]{4})(?![0-9年])")


@dataclass(slots=True)
class Numeral:
    end: int
    amount: float
    precision: float = 1
    scale: float = 1
    # The far end of a loose numeral such as 三四 (three or four).
    range_end: float | None = None
    # Whether it is a number only where a unit confirms it, like "one", "a" and 三.
    doubtful: bool = False
    more: bool = False
    # A second reading of its digits.
    other: float | None = None

    def multiply(self, scale: float, end: int) -> None:
        self.amount *= scale
        self.other = self.other and self.other * scale
        self.scale *= scale
        # A dozen is exact, unlike a million.
        self.precision *= scale if scale >= 100 else 1
        self.end = end


def read_numeral(source: Source, start: int) -> Numeral | None:
    folded = source.folded
    if "a" <= folded[start : start + 1] <= "z":
        return _english(folded, start)
    if folded.startswith("半", start):
        return Numeral(start + 1, 0.5, 0, doubtful=True)
    numeral = _fraction(folded, start) or _digits(source, start) or _chinese(folded, start)
    if numeral is None:
        return None
    if folded.startswith(("多", "余"), numeral.end):
        numeral.end += 1
        numeral.more = True
    scale = SCALES.after(folded, numeral.end + folded.startswith("-", numeral.end))
    # In 千克, 千米 and 千瓦, the thousand belongs to the unit.
    if scale and not folded.startswith(("千克", "千米", "千瓦", "千卡", "千焦", "百分"), scale[1] - 1):
        numeral.multiply(*scale)
        if not folded[scale[1] - 1].isascii():
            _add_clipped_tail(folded, numeral)
    return numeral


def _add_clipped_tail(folded: str, numeral: Numeral) -> None:
    """Finish 3万5, 3万5000 and 1亿2000万."""
    if tail := _CLIPPED_TAIL.match(folded, numeral.end):
        numeral.precision = numeral.scale / 10 if tail[1] else 10**4 if tail[3] else 1
        numeral.amount += int(tail[1] or tail[2] or tail[4]) * numeral.precision
        numeral.end = tail.end()


def _fraction(folded: str, start: int) -> Numeral | None:
    if not (found := _FRACTION.match(folded, start)):
        return None
    part = unicodedata.numeric(found["sign"]) if found["sign"] else int(found["above"]) / int(found["below"])
    return Numeral(found.end(), int(found["whole"] or 0) + part, 0.01) if part < 1 else None


def _digits(source: Source, start: int) -> Numeral | None:
    found = read_digits(source, start)
    return Numeral(found.end, found.amount, found.precision, other=found.other) if found else None


def _chinese(folded: str, start: int) -> Numeral | None:
    if not (found := _CHINESE.match(folded, start)):
        return None
    whole, decimals, end = found["whole"], found["decimals"], found.end()
    if len(whole) > 1 and folded.startswith(("千克", "千米", "千瓦", "千卡", "千焦"), end - 1):
        whole, end = whole[:-1], end - 1
    if (idiom := _IDIOMS.after(folded, start)) and idiom[1] >= end and not folded.startswith(("元", "块钱"), end):
        return None
    if decimals:
        step = 10.0 ** -len(decimals)
        return Numeral(end, chinese.whole_number(whole) + chinese.whole_number(decimals) * step, step)
    first, second = chinese.DIGITS.get(whole[0]), chinese.DIGITS.get(whole[1:2])
    if first and second == first + 1 and whole[2:3] not in chinese.DIGITS:
        low, high = chinese.whole_number(whole[0] + whole[2:]), chinese.whole_number(whole[1:])
        return Numeral(end, low, range_end=high, doubtful=True)
    place = chinese.PLACES.get(whole[-1], 1)
    scale = place if place >= 10**4 else 1
    doubtful = len(whole) == 1 or (second is not None and first is not None)
    return Numeral(end, chinese.whole_number(whole), scale, scale, doubtful=doubtful)


def _english(folded: str, start: int) -> Numeral | None:
    first = _WORD.match(folded, start)
    if first is None or first[1]:
        return None
    if first[2] == "half":
        numeral = Numeral(first.end(), 0.5, 0, doubtful=True)
    elif first[2] in CARDINALS or first[2] in ("a", "an", "dozen", "hundred", "thousand"):
        numeral = _cardinal(folded, start)
        if half := _AND_A_HALF.match(folded, numeral.end):
            numeral = Numeral(half.end(), numeral.amount + 0.5, 0.1)
        elif folded.startswith(" point ", numeral.end):
            _add_spoken_decimals(folded, numeral)
        else:
            part = _DENOMINATORS.after(folded, numeral.end + folded.startswith("-", numeral.end))
            if not part or not 0 < numeral.amount < part[0]:
                return numeral
            # "A third" is more often a rank, and "three quarters" may be nine months.
            clear = "-" in folded[start : part[1]] or folded.startswith(" of ", part[1])
            if not clear and part[0] != 2:
                return numeral
            numeral = Numeral(part[1], numeral.amount / part[0], 0.01, doubtful=not clear)
    else:
        return None
    article = _OF_A.match(folded, numeral.end) if numeral.amount < 1 else None
    if scale := SCALES.after(folded, article.end() if article else numeral.end):
        numeral.multiply(*scale)
        numeral.doubtful = False
    return numeral


def skip_article(folded: str, position: int) -> int:
    """Step over the "an" of "half an hour" and the "of a" of "a quarter of a mile"."""
    article = _OF_A.match(folded, position)
    return article.end() if article else position


def _cardinal(folded: str, start: int) -> Numeral:
    total = group = 0.0
    end, last_scale, largest_next, smallest_scale = start, 1.0, 99, float("inf")
    while word := _WORD.match(folded, end):
        number = 1 if end == start and word[2] in ("a", "an") else CARDINALS.get(word[2])
        scale = SCALES.meanings.get(word[2])
        if word[1] and (number is None or last_scale < 100):
            break
        if number is not None and number <= largest_next and (number or end == start):
            group += number
            last_scale, largest_next = 1, 9 if number >= 20 else -1
        elif scale is not None and scale <= 100 and group < 100 and last_scale == 1:
            group = (group or 1) * scale
            last_scale, largest_next = scale, 99 if scale == 100 else -1
        elif scale is not None and 100 < scale < smallest_scale and (group or end == start):
            total, group = total + (group or 1) * scale, 0
            last_scale, largest_next, smallest_scale = scale, 99, scale
        else:
            break
        end = word.end()
    step = last_scale if last_scale > 1000 else 1
    return Numeral(end, total + group, step, last_scale, doubtful=total + group == 1)


def _add_spoken_decimals(folded: str, numeral: Numeral) -> None:
    position = numeral.end + len(" point")
    while (word := _WORD.match(folded, position)) and CARDINALS.get(word[2], 10) < 10 and numeral.precision > 1e-6:
        numeral.precision /= 10
        numeral.amount += CARDINALS[word[2]] * numeral.precision
        numeral.end = position = word.end()
        numeral.doubtful = False
