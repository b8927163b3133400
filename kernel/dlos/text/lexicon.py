"""Word lists and patterns, read from `data/`."""

import re
from importlib.resources import files
from typing import Any

import tomli


def _load(name: str) -> dict[str, Any]:
    return tomli.loads((files(__package__) / "data" / name).read_text("utf-8"))


_WORDS = _load("words.toml")
_TALK = _load("talk.toml")


def word_list(name: str) -> frozenset[str]:
    return frozenset(_WORDS[name].split())


def irregular_forms(name: str) -> dict[str, str]:
    """Each form with its base form, from entries such as `go/went/gone`."""
    entries = (entry.split("/") for entry in _WORDS[name].split())
    return {form: base for base, *forms in entries for form in forms}


def talk_pattern(name: str, template: str = "{}") -> re.Pattern[str]:
    """The alternatives listed under `name`, set into `template`."""
    either = "|".join(_TALK["patterns"][name])
    for part, pattern in reversed(_TALK["parts"].items()):
        either = either.replace(f"<{part}>", f"(?:{pattern})")
    return re.compile(template.replace("{}", f"(?:{either})").replace("'", "['’]"), re.IGNORECASE)
