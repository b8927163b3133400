"""Digits with their separators, which differ by country: 1,250.5, 1.250,5, 1 250,5, 1'250.5 and 1,25,000."""

import re
from typing import NamedTuple

from dlos.text.values.lexicon import WORDS, Lexicon
from dlos.text.values.source import Source
from dlos.text.values.units import CURRENCY_SIGNS, DECIMAL_COMMA_CURRENCIES, Unit, read_unit
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_MONEY, VALUE_KIND_PERCENT

SCALES: Lexicon[float] = Lexicon(WORDS["scales"].items())
# A field that says so, in a record whose own figures do not show their decimal mark.
DECIMAL_COMMA_FIELD = {"decimal mark": ","}

# Every repeat is bounded, which keeps amounts finite and reading linear.
_HEAD, _DECIMALS = "[1-9][0-9]{0,2}", "(?P<decimals>[0-9]{1,30})"
_ENGLISH = re.compile(
    r"(?P<whole>[0-9]{1,3}(?:,[0-9]{3}){1,6}(?![0-9])|[0-9]{1,2}(?:,[0-9]{2}){1,3},[0-9]{3}(?![0-9])"
    r"|[0-9]{1,3}(?:(?: , |, | )000){1,3}(?![0-9])|[0-9]{1,21}(?![0-9])|(?=\.[0-9]))"
    rf"(?:\.{_DECIMALS})?(?:e(?P<exponent>[-+]?[0-9]{{1,2}})(?![0-9a-z]))?"
)
_APOSTROPHES = re.compile(rf"(?P<whole>{_HEAD}(?:'[0-9]{{3}}){{1,6}})(?![0-9])(?:[.,]{_DECIMALS})?")
_SPACES = re.compile(rf"(?P<whole>{_HEAD}(?: [0-9]{{3}}){{1,6}}+)(?![0-9])(?:[.,]{_DECIMALS})?")
_POINTS = re.compile(
    rf"(?P<whole>{_HEAD}(?:(?:\.[0-9]{{3}}){{2,6}}|\.[0-9]{{3}}(?=,[0-9]{{1,2}}(?![0-9.]))))"
    rf"(?![0-9]|\.[0-9])(?:,{_DECIMALS})?"
)
_EITHER = re.compile(rf"(?P<whole>{_HEAD})(?P<mark>[.,])(?P<decimals>[0-9]{{3}})(?![0-9]|[.,][0-9]|e[-+]?[0-9])")
_COMMA = re.compile(r"(?P<whole>[0-9]{1,21}),(?P<decimals>[0-9]{1,30}+)(?![.,]?[0-9])")
_ADDRESS = re.compile(r"(?:(?:1[0-9]{2}|2[0-4][0-9]|25[0-5])\.?){4}")
_LIST_GOES_ON = re.compile(r",? (?:and|or|&) [0-9]|[\]}\u4e00-\u9fff]")
_NAME_BEFORE = re.compile(r"[A-Za-z]{0,12}[A-Z][A-Za-z]{0,12} \Z")
_PLURAL = re.compile(r" [a-z]{2,20}[^su\W]s\b")
_DECIMAL_COMMA_SIGNS = re.compile(
    r'"decimal mark": ","'
    r"|(?<![0-9.,])[0-9]{1,3}(?:[. ][0-9]{3}){1,4},[0-9]{2}(?![0-9]|[.,][0-9])"
    r"|(?<![0-9.,])0,[0-9]{1,6} ?(?:[a-zµ%€]|$)"
    r"|(?<![0-9.,])[0-9]{1,9},[0-9]{1,2} ?(?:[€%°]|(?:eur|euros?|zł|kr|kč|[mk]?[gl]|[ckm]?m)\b)"
    r"|[€$£] ?[0-9]{1,9},[0-9]{2}(?![0-9]|[.,][0-9])"
    # A spreadsheet parts its cells with semicolons where the comma is taken.
    r"|\S;[0-9]{1,9},[0-9]|[0-9],[0-9]{1,6};\S",
    re.IGNORECASE | re.MULTILINE,
)
_DECIMAL_POINT = re.compile(r"(?<![0-9.])[0-9]{1,9}\.[0-9]{1,2}(?![0-9]|\.[0-9])")
_COMMA_IN_DIGITS = re.compile(r'[0-9],[0-9]|"decimal mark"')


class Digits(NamedTuple):
    end: int
    amount: float
    precision: float
    # The second reading of "1.250", where the text gives reason for one.
    other: float | None = None


def has_decimal_commas(text: str) -> bool:
    """Whether a text shows that it may mean one and a quarter by "1,250"."""
    commas = len(_DECIMAL_COMMA_SIGNS.findall(text)) if _COMMA_IN_DIGITS.search(text) else 0
    # Among many decimal points, one comma is a slip.
    return bool(commas) and commas >= len(_DECIMAL_POINT.findall(text))


def read_digits(source: Source, start: int) -> Digits | None:
    folded = source.folded
    if not (english := _ENGLISH.match(folded, start)):
        return None
    if found := _APOSTROPHES.match(folded, start) or grouped_by_points(source, start):
        return _digits(found)
    if (found := _SPACES.match(folded, start)) and _is_one_number(source, found):
        return _digits(found)
    if found := _EITHER.match(folded, start):
        return _either(source, found)
    if (found := _COMMA.match(folded, start)) and _is_decimal(source, found):
        return _digits(found)
    return _digits(english, int(english["exponent"] or 0))


def grouped_by_points(source: Source, start: int) -> re.Match[str] | None:
    """1.250.000 is an amount, though it has the form of a version or a network address."""
    found = _POINTS.match(source.folded, start)
    return None if found and _ADDRESS.fullmatch(found[0]) and not _unit(source, found) else found


def _digits(found: re.Match[str], exponent: int = 0) -> Digits:
    whole, decimals = "".join(filter(str.isdigit, found["whole"])), found["decimals"] or ""
    return Digits(found.end(), float(f"0{whole}.{decimals}e{exponent}"), 10.0 ** (exponent - len(decimals)))


def _unit(source: Source, found: re.Match[str]) -> Unit | None:
    named = CURRENCY_SIGNS.before(source.folded, found.start()) or read_unit(source, found.end())
    return named[0] if named else None


def _either(source: Source, found: re.Match[str]) -> Digits:
    small = _digits(found)
    large = Digits(found.end(), float(found["whole"] + found["decimals"]), 1)
    if found["mark"] == ",":
        return small._replace(other=large.amount) if source.decimal_commas else large
    # Prices seldom have three decimals, but fuel and "€1.250 billion" do.
    unit = None if SCALES.after(source.folded, found.end()) else _unit(source, found)
    if source.decimal_commas or (unit and unit.base in DECIMAL_COMMA_CURRENCIES):
        return large._replace(other=small.amount)
    return small


def _is_one_number(source: Source, found: re.Match[str]) -> bool:
    """Whether spaces group its digits. They also stand between numbers, as in "2 500 mg tablets"."""
    folded, (start, end) = source.folded, found.span()
    # Only a typesetter's space, or a group such as 050, leaves no doubt.
    if " " not in source.text[start:end] or " 0" in found["whole"]:
        return True
    before, after = folded[max(0, start - 2) : start], folded[end : end + 2]
    if re.fullmatch(r"[0-9][ .,:/]", before) or re.fullmatch(r" [0-9]|-[a-z]|[.,/][0-9]", after):
        return False
    unit = _unit(source, found)
    if unit and unit.kind in (VALUE_KIND_MONEY, VALUE_KIND_PERCENT):
        return unit.kind == VALUE_KIND_MONEY
    name = _NAME_BEFORE.search(source.text, max(0, start - 26), start)
    if name and not (name[0].istitle() and source.opens_sentence(name.start())):
        return False
    named = read_unit(source, end)
    return not (named and len(found[0]) <= len("12 500") and _PLURAL.match(folded, named[1]))


def _is_decimal(source: Source, found: re.Match[str]) -> bool:
    """Whether its comma is a decimal mark. Commas also part the items of a list and the cells of a row."""
    folded, (start, end) = source.folded, found.span()
    if folded.endswith(",", 0, start):
        return False
    if _unit(source, found) or SCALES.after(folded, end):
        return True
    if folded.endswith(("[", "{", "("), 0, start) or _LIST_GOES_ON.match(folded, end):
        return False
    return found["whole"] == "0" or len(found["decimals"]) <= 2 or source.decimal_commas
