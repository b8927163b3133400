"""Tells a secret from what documentation and code put in its place."""

import re

from dlos_privacy.detector import data_file

_LISTS = data_file("placeholders.toml")
_MARKERS = "|".join(_LISTS["markers"])
_MARKER = re.compile(rf"(?<![A-Za-z0-9])(?i:{_MARKERS})(?![A-Za-z0-9])|(?i:^your|example(?:key)?$)")
_WORDS = re.compile(rf"(?:(?:{'|'.join(_LISTS['words'])})[ _-]?){{1,4}}", re.IGNORECASE)
_BLANKED = re.compile(r"\*{3}|\.{3}|•{3}|#{4}|x{4}(?![A-Za-wyz0-9])|X{4}(?![A-WYZa-z0-9])|x{6}|X{6}|0{16}")
_TEMPLATE = re.compile(r"<[^>]*>?|\[.*\]|\$?\{.*|\$\(.*|%\(.*|%s|%\w+%|\$(?:[A-Z][A-Z0-9_]*|[a-z_]+|env:\w+)")
_FEWEST_DIFFERENT = 3


def is_placeholder(value: str) -> bool:
    return bool(
        len(set(value)) < _FEWEST_DIFFERENT
        or _TEMPLATE.fullmatch(value)
        or _WORDS.fullmatch(value)
        or _BLANKED.search(value)
        or _MARKER.search(value)
    )
