"""Dates and their parts. A range of dates is two values; a decade is one."""

import re

from dlos.text.values import chinese
from dlos.text.values.digits import SCALES
from dlos.text.values.lexicon import WORDS, Lexicon, is_alphanumeric, phrases
from dlos.text.values.ordinals import spelled_ordinal
from dlos.text.values.source import Source
from dlos.text.values.units import CURRENCY_SIGNS, read_unit
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_DATE, Value

MONTHS = Lexicon((names, number) for number, names in enumerate(WORDS["months"], 1))

_DOUBTFUL_MONTHS = frozenset(WORDS["doubtful_months"].split("|"))
_BEFORE_MONTH = phrases("before_month")
_BEFORE_YEAR = phrases("before_year")
_YEAR = r"(?:1[0-9]|2[01])[0-9]{2}"
_NUMBER_ENDS = r"(?![0-9]|[.,:][0-9]{1,3}(?![0-9]))"
_YEAR_FIRST = re.compile(rf"({_YEAR})([-/.])([01]?[0-9])\2([0-3]?[0-9])(?![0-9])")
_YEAR_AND_MONTH = re.compile(rf"({_YEAR})-(0[1-9]|1[0-2])(?![0-9-])")
_YEAR_LAST = re.compile(rf"([0-3]?[0-9])([-/.])([0-3]?[0-9])\2({_YEAR}|(?<=/)[0-9]{{2}})(?![0-9])")
_MONTH_AND_YEAR = re.compile(rf"(0?[1-9]|1[0-2])/({_YEAR})(?![0-9])")
_DAY = re.compile(rf"([0-3]?[0-9])(?:st|nd|rd|th)?(?![a-z%]){_NUMBER_ENDS}")
_DAY_LINK = re.compile(r" ?- ?| (?:to|through|and) ")
_BEFORE_DAY = re.compile(r" ?\.? ?(?:the )?")
_AFTER_DAY = re.compile(r" of |[ -]")
_TRAILING_YEAR = re.compile(rf"(?: ?[.,]{{1,2}} ?| of |[ -])({_YEAR})(?![a-z]){_NUMBER_ENDS}")
_BARE_YEAR = re.compile(rf"({_YEAR})(?:((?<=0)'?s)|(?![a-z+]))(?![a-z]){_NUMBER_ENDS}")
_SHORT_YEAR = re.compile(r"[-/]([0-9]{2})(?![0-9a-z-])")
_CHINESE_DECADE = re.compile(rf"(?:({chinese.SMALL_NUMBER})世纪)?({chinese.SMALL_NUMBER})年代")
_CHINESE = re.compile(
    rf"(?:(?P<year>{_YEAR}|[一二]{chinese.DIGIT}{{3}}) ?年(?P<decade>代)? ?)?"
    rf"(?:(?P<month>{chinese.SMALL_NUMBER}) ?月份?(?: ?(?P<day>{chinese.SMALL_NUMBER}) ?[日号])?)?"
)
# 30日内 and 7日后 are lengths of time.
_CHINESE_DAY = re.compile(r"([1-9]|[12][0-9]|3[01])日(?![内后前游元均]|[以之][内后上]|左右|无理由)")
_SHORT_DECADE = re.compile(r"(?<=')([0-9]0)s(?![a-z])")
_CHINESE_LAST_DAY = re.compile(rf"[-~至到]({chinese.SMALL_NUMBER})[日号]")
_PLURAL = re.compile(r" (?:people|[a-z]{2,20}[^su\W]s)\b")
_LONGEST_MONTHS = (31, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


def read_date(source: Source, start: int) -> list[Value]:
    if source.folded[start].isalpha() and source.folded[start].isascii():
        return _month_first(source, start) or _day_first(source, start)
    if not source.text.isascii() and (found := _chinese(source.folded, start)):
        return found
    return _numeric(source.folded, start) or _day_first(source, start) or _year(source, start)


def _date(start: int, end: int, year: int = 0, month: int = 0, day: int = 0) -> list[Value]:
    if month > 12 or day > _LONGEST_MONTHS[month] or (day and year and not month) or not (year or month or day):
        return []
    return [Value(start=start, end=end, kind=VALUE_KIND_DATE, year=year, month=month, day=day)]


def _decade(start: int, end: int, year: int) -> list[Value]:
    last = year + (99 if year % 100 == 0 and year < 2000 else 9)
    return [Value(start=start, end=end, kind=VALUE_KIND_DATE, year=year, amount=year, range_end=last)]


def _numeric(folded: str, start: int) -> list[Value]:
    if found := _SHORT_DECADE.match(folded, start):
        return _decade(start, found.end(), int(found[1]) + (1900 if int(found[1]) > 10 else 2000))
    if found := _YEAR_FIRST.match(folded, start):
        return _date(start, found.end(), int(found[1]), int(found[3]), int(found[4]))
    if found := _YEAR_LAST.match(folded, start):
        month, day, year = int(found[1]), int(found[3]), int(found[4])
        if month > 12:
            month, day = day, month
        if year < 100:
            year += 2000 if year < 50 else 1900
        dates = _date(start, found.end(), year, month, day)
        for date in dates:
            date.ambiguous = 0 < day <= 12 and day != month
        return dates
    # 2010-11 is a season, not November.
    if (found := _YEAR_AND_MONTH.match(folded, start)) and int(found[2]) != int(found[1]) % 100 + 1:
        return _date(start, found.end(), int(found[1]), int(found[2]))
    if found := _MONTH_AND_YEAR.match(folded, start):
        return _date(start, found.end(), int(found[2]), int(found[1]))
    return []


def _day(folded: str, start: int) -> tuple[int, int] | None:
    found = _DAY.match(folded, start)
    day = (int(found[1]), found.end()) if found else spelled_ordinal(folded, start)
    return day if day and 1 <= day[0] <= 31 else None


def _last_day(folded: str, day: int, end: int) -> tuple[int, int, int] | None:
    """The day, start and end of the 6 in "March 4-6"."""
    link = _DAY_LINK.match(folded, end)
    last = _day(folded, link.end()) if link else None
    return (last[0], link.end(), last[1]) if link and last and last[0] > day else None


def _trailing_year(source: Source, end: int) -> tuple[int, int]:
    found = _TRAILING_YEAR.match(source.folded, end)
    return (int(found[1]), found.end()) if found else (0, end)


def _month_first(source: Source, start: int) -> list[Value]:
    folded = source.folded
    if not (name := MONTHS.after(folded, start)):
        return []
    month, end = name
    gap = _BEFORE_DAY.match(folded, end)
    abbreviated = (end - start <= 4 and month not in (5, 6, 7)) or folded[start:end] in ("jun", "jul")
    day = _day(folded, gap.end()) if gap and (abbreviated or "." not in gap[0]) else None
    # In "you may first", "may" is a verb.
    if day and not (folded[day[1] - 3].isalpha() and folded[day[1] - 4].isalpha() and source.text[start] == "m"):
        last = _last_day(folded, *day)
        if last and not (MONTHS.after(folded, last[2]) or read_unit(source, last[2])):
            year, end = _trailing_year(source, last[2])
            return _date(start, day[1], year, month, day[0]) + _date(last[1], end, year, month, last[0])
        year, end = _trailing_year(source, day[1])
        return _date(start, end, year, month, day[0])
    year, year_end = _trailing_year(source, end)
    return _date(start, year_end, year, month) if year or _is_month(source, start, end) else []


def _is_month(source: Source, start: int, end: int) -> bool:
    folded, text = source.folded, source.text
    if folded[start:end] not in _DOUBTFUL_MONTHS:
        return True
    if text[start].islower():
        return folded.endswith((" in ", " since ", " until ", " during "), 0, start)
    # After a percentage, APR is a rate.
    in_range = source.floor > 0 and start - source.floor <= 3 and folded[source.floor - 1] != "%"
    surname_follows = (
        text[end : end + 1] == " " and text[end + 1 : end + 3].istitle() and text[end + 2 : end + 3] != " "
    )
    before = _BEFORE_MONTH.before(folded, start - folded.endswith("-", 0, start))
    far = source.range_continues(start, end)
    return bool(before or in_range or (far and MONTHS.after(folded, far))) and not surname_follows


def _day_first(source: Source, start: int) -> list[Value]:
    folded = source.folded
    if not (day := _day(folded, start)):
        return []
    last = _last_day(folded, *day)
    gap = _AFTER_DAY.match(folded, last[2] if last else day[1])
    if not gap or not (name := MONTHS.after(folded, gap.end())):
        return []
    month = name[0]
    year, end = _trailing_year(source, name[1])
    # "Under 18 may enter" and "the first march" hold no date.
    if source.text[gap.end()] == "m" and not year and "of" not in gap[0] and not folded.endswith("on ", 0, start):
        return []
    if last:
        return _date(start, day[1], year, month, day[0]) + _date(last[1], end, year, month, last[0])
    return _date(start, end, year, month, day[0])


def _year(source: Source, start: int) -> list[Value]:
    folded = source.folded
    if not (found := _BARE_YEAR.match(folded, start)):
        return []
    year, end = int(found[1]), found.end()
    if found[2]:
        return _decade(start, end, year)
    if CURRENCY_SIGNS.before(folded, start) or read_unit(source, end) or SCALES.after(folded, end):
        return []
    # A round number is a count where it has a plural after it, or is too small for a common year.
    counts = year < 1700 or year > 2100 or (year % 100 == 0 and _PLURAL.match(folded, end))
    if counts and not _BEFORE_YEAR.before(folded, start) and (year % 50 == 0 or year > 2100 or year < 1400):
        return []
    dates = _date(start, end, year)
    short = _SHORT_YEAR.match(folded, end)
    if short and int(short[1]) > year % 100 and not is_alphanumeric(folded, short.end()):
        dates += _date(short.start(1), short.end(), year - year % 100 + int(short[1]))
    return dates


def _chinese(folded: str, start: int) -> list[Value]:
    if (found := _CHINESE_DECADE.match(folded, start)) and chinese.whole_number(found[2]) % 10 == 0:
        century = max(1, chinese.whole_number(found[1])) if found[1] else 20
        return _decade(start, found.end(), (century - 1) * 100 + chinese.whole_number(found[2]))
    if found := _CHINESE_DAY.match(folded, start):
        return _date(start, found.end(), day=int(found[1]))
    if not (found := _CHINESE.match(folded, start)) or not found[0]:
        return []
    year, month, day = (chinese.whole_number(found[part] or "0") for part in ("year", "month", "day"))
    end = start + len(found[0].rstrip())
    if found["decade"]:
        return _decade(start, end, year)
    dates = _date(start, end, year, month, day)
    if dates and day and (last := _CHINESE_LAST_DAY.match(folded, end)):
        dates += _date(last.start(1), last.end(), year, month, chinese.whole_number(last[1]))
    return dates
