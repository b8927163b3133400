"""The word lists and patterns of `cues.toml`."""

import hashlib
import re
import tomllib
from importlib.resources import files

_CONTENT = (files(__package__) / "cues.toml").read_text("utf-8")
_DATA = tomllib.loads(_CONTENT)

VERSION = hashlib.sha256(_CONTENT.encode()).hexdigest()[:8]
PATTERNS = {
    name: re.compile("|".join(patterns).replace("'", "['’]"), re.IGNORECASE)
    for name, patterns in _DATA["patterns"].items()
}
WORDS = {name: frozenset(words.split()) for name, words in _DATA["words"].items()}
ACTIONS = {name: frozenset(words.split()) for name, words in _DATA["actions"].items()}
STATUSES = {name: frozenset(words.split()) for name, words in _DATA["statuses"].items()}

_JOINT = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_NOT_CODE = re.compile(r"[\W_]+")
_SHARED_LETTERS = 3


def says(name: str, text: str) -> bool:
    return bool(PATTERNS[name].search(text))


def words_of(name: str) -> list[str]:
    """Those of a tool's name or a key, in any naming style."""
    return [word.lower() for word in _JOINT.split(name) if word]


def squeezed(code: str) -> str:
    """People write "#A-1042" for `a1042`."""
    return _NOT_CODE.sub("", code).lower()


def are_akin(one: str, other: str) -> bool:
    """Whether one stem starts the other, as "depart" does "departur", and "bag" "baggag"."""
    short, long = sorted((one, other), key=len)
    return short == long or (len(short) >= _SHARED_LETTERS and short.isalpha() and long.startswith(short))
