"""What a sentence does for its reader: answers, or leans on another. The cues are in `cues.toml`."""

import re
from importlib.resources import files

import tomli

from dlos.text import talk
from dlos.text.blocks import plain_text
from dlos.text.excerpt import Excerpt

_CUES = tomli.loads((files(__package__) / "cues.toml").read_text("utf-8"))


def _pattern(name: str) -> re.Pattern[str]:
    return re.compile("|".join(_CUES[name]).replace("'", "['’]"), re.IGNORECASE)


_FILLER = _pattern("filler")
TRANSACTION, NOVELTY = map(_pattern, ("transaction", "novelty"))
REFERRING = re.compile(r"(?:It|Its|They|Their|He|She) (?!(?:is|was) (?:\w+ ){1,2}(?:to|that)\b)")
DEPENDENT, CONNECTIVE, PRONOUN = map(_pattern, ("dependent", "connective", "pronoun"))


def answers(text: str) -> bool:
    """Whether it is more than courtesy."""
    bare = _bare(text)
    return not (talk.is_courtesy(bare) or talk.is_announcement(bare) or _FILLER.fullmatch(bare))


def refuses(text: str) -> bool:
    return talk.is_refusal(_bare(text))


def _bare(text: str) -> str:
    return talk.without_openers(Excerpt.borrowed(plain_text(text))).text
