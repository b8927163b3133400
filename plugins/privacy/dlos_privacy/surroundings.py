"""What the text round a number says of it."""

import re

_REACH_BEFORE = 60
_REACH_AFTER = 24
# A cue speaks for no number beyond the end of its sentence, or beyond another long number.
_UP_TO_BREAK = re.compile(r".*(?:(?<![Nn]o)[.!?]\s|。|[0-9]{9})", re.DOTALL)
_POINTS_BACK = re.compile(r" ?(?:\(|is (?:my|your|his|her|their|the) |是)")
_GLUED_BEFORE = re.compile(r"(?<=[A-Za-z0-9_])|(?<=[A-Za-z0-9]-)")
_GLUED_AFTER = re.compile(r"[_-]?[A-Za-z0-9]")
_AFTER_POINT = re.compile(r"(?<=[0-9\s]\.)|(?<=^\.)|(?<=\s0,)")
# A program may write a whole number as a float.
_BEFORE_POINT = re.compile(r"\.(?!0(?![0-9]))[0-9]")
_OTHER_LABEL = re.compile(
    r"(?:(?<![a-z])(?:order|tracking|invoice|part|serial|ticket|case|model|sku|isbn|imei|ref|reference)|订单|单号|编号)"
    r"""[ _-]?(?:number|no\.?|id|code|号)?(?: is|是|为)?[\s"':=#*]*$""",
    re.IGNORECASE,
)


def has_cue(cue: re.Pattern[str], text: str, start: int, end: int) -> bool:
    """Whether the same sentence names the number. `cue` is in lower case."""
    before = text[max(0, start - _REACH_BEFORE) : start].lower()
    if cue.search(before):
        earlier = _UP_TO_BREAK.match(before)
        if not earlier or cue.search(before, earlier.end()):
            return True
    return bool(_POINTS_BACK.match(text, end) and cue.search(text[end : end + _REACH_AFTER].lower()))


def is_glued(text: str, start: int, end: int) -> bool:
    """Whether it is part of a longer code, such as a hash or a UUID."""
    return bool(_GLUED_BEFORE.match(text, start) or _GLUED_AFTER.match(text, end))


def is_in_decimal(text: str, start: int, end: int) -> bool:
    return bool(_AFTER_POINT.match(text, start) or _BEFORE_POINT.match(text, end))


def has_other_label(text: str, start: int) -> bool:
    """Whether the words just before it call it an order number or the like."""
    return bool(_OTHER_LABEL.search(text, max(0, start - 28), start))
