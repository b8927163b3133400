"""Times of day, and ranges of them."""

import re
from dataclasses import dataclass

from dlos.text.values import chinese
from dlos.text.values.numerals import CARDINALS
from dlos.text.values.source import Source
from dlos.text.values.units import read_unit
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_TIME, Value

CHINESE_PERIODS = ("凌晨", "清晨", "早上", "早晨", "上午", "中午", "下午", "傍晚", "晚上", "夜里", "今晚", "早", "晚")

_NOON = 12 * 60
_DAY = 24 * 60
_HOUR_WORDS = "|".join(word for word, number in CARDINALS.items() if 1 <= number <= 12)
_NAMED = re.compile(r"(?:12(?::00)? ?)?(?:(noon|midday|正午)|midnight|午夜)(?![a-z0-9十])")
_WESTERN = re.compile(
    rf"(?P<hour>[0-9]{{1,2}}|{_HOUR_WORDS})"
    r"(?:(?: : |:|\.(?=[0-9]{2} ?[ap]\.?m))(?P<minute>[0-5][0-9]|0)(?P<second>:[0-5][0-9](?:\.[0-9]{1,9})?)?)?"
    r"(?![0-9])(?P<oclock> ?o'? ?clock)?"
    r"(?: ?(?P<half>[ap])(?:\. ?m\.|\.?m(?![a-z]))| (?:in the|at) (?P<period>morning|afternoon|evening|night))?"
    r"(?:(?<=:[0-9]{2})z|(?<=:[0-9]{2}:[0-9]{2})[-+][01][0-9]:[0-9]{2}(?!:)|(?<=\.[0-9]{3})z)?(?![a-z])"
)
_CHINESE = re.compile(
    rf"(?P<period>{'|'.join(CHINESE_PERIODS)})? ?(?P<hour>{chinese.SMALL_NUMBER})"
    rf"(?: ?(?P<mark>[点时:])(?:(?P<named>半|一刻|三刻|钟|整)"
    rf"|(?P<minute>{chinese.SMALL_NUMBER})(?P<minute_mark>分)?)?)?"
)
_NAMED_MINUTES = {"半": 30, "一刻": 15, "三刻": 45}


@dataclass(slots=True)
class _Reading:
    end: int
    minutes: int
    # Whether it says which half of the day it is in.
    definite: bool
    # Whether it is a time even outside a range, unlike the 9 of "9-5pm".
    stands_alone: bool
    # Whether it has minutes, as the sloppy "9:0" does.
    has_minutes: bool = False
    has_period: bool = False


def read_time(source: Source, start: int) -> list[Value]:
    near = _read_one(source, start)
    if near is None:
        return []
    position = source.range_continues(start, near.end)
    far = _read_one(source, position) if position else None
    value = Value(start=start, end=near.end, kind=VALUE_KIND_TIME)
    if far and _is_range(source, near, far):
        _settle_halves(near, far)
        value.end, value.range_end = far.end, far.minutes % _DAY
        value.ambiguous = not (near.definite or far.definite)
    elif near.stands_alone:
        value.ambiguous = not near.definite
    else:
        return []
    value.amount = near.minutes % _DAY
    return [value]


def _is_range(source: Source, near: _Reading, far: _Reading) -> bool:
    if far.stands_alone or (far.has_minutes and near.has_minutes):
        return True
    # A bare far end needs a tight hyphen, as in "9am-5": "at 9am to 5 guests" is no range.
    return near.has_period and source.folded[near.end] == "-" and not read_unit(source, far.end)


def _settle_halves(near: _Reading, far: _Reading) -> None:
    """Give an end with no am or pm the half of the day that makes the range shortest."""
    if far.has_period and not near.definite:
        near.minutes = far.minutes - ((far.minutes - near.minutes) % _NOON or _NOON)
    elif not far.definite and (near.has_period or not near.definite):
        far.minutes = near.minutes + ((far.minutes - near.minutes) % _NOON or _NOON)


def _read_one(source: Source, start: int) -> _Reading | None:
    folded = source.folded
    if named := _NAMED.match(folded, start):
        return _Reading(named.end(), _NOON if named[1] else 0, definite=True, stands_alone=True, has_period=True)
    return (None if source.text.isascii() else _chinese(source, start)) or _western(folded, start)


def _western(folded: str, start: int) -> _Reading | None:
    if not (found := _WESTERN.match(folded, start)):
        return None
    hour = CARDINALS.get(found["hour"]) or int(found["hour"])
    minute = found["minute"] or ""
    if hour > 24:
        return None
    half = found["half"]
    if period := found["period"]:
        half = "a" if period == "morning" or (period == "night" and hour % 12 < 5) else "p"
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half == "p")
    definite = bool(half or found["second"]) or hour > 12 or found["hour"][0] == "0" or minute == "0"
    stands_alone = bool(half or found["oclock"]) or len(minute) == 2
    return _Reading(found.end(), hour * 60 + int(minute or 0), definite, stands_alone, bool(minute), bool(half))


def _chinese(source: Source, start: int) -> _Reading | None:
    found = _CHINESE.match(source.folded, start)
    if not found or not (found["period"] or found["mark"] in ("点", "时")):
        return None
    period, hour = found["period"], chinese.whole_number(found["hour"])
    minute = chinese.whole_number(found["minute"]) if found["minute"] else _NAMED_MINUTES.get(found["named"], 0)
    # 三点五 is 3.5, and so is the start of 三点五亿.
    decimal = found["minute"] and len(found["minute"]) == 1 and found["minute"] != "十" and not found["minute_mark"]
    if hour > 24 or minute > 59 or decimal or (found["minute"] and read_unit(source, found.end())):
        return None
    # 一点 and 两点 more often mean "a little" and "two points".
    vague = found["hour"] in ("一", "两") and not (found["named"] or found["minute"] or len(period or "") == 2)
    if period in ("晚上", "夜里", "今晚", "晚") and hour <= 12:
        hour = hour % 12 + 12 * (hour % 12 >= 5)
    elif (period in ("下午", "傍晚") and hour < 12) or (period == "中午" and hour < 4):
        hour += 12
    elif period == "凌晨":
        hour %= 12
    definite = bool(period) or hour > 12 or hour == 0
    stands_alone = bool(found["mark"]) and not vague
    return _Reading(found.end(), hour * 60 + minute, definite, stands_alone, has_period=bool(period))
