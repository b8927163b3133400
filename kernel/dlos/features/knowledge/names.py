"""Finds the names of things in running text, and tells a product from its siblings."""

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files

import tomli

from dlos.text.language import HAN
from dlos.text.words import GRAMMAR, term_of

LISTS = tomli.loads((files(__package__) / "names.toml").read_text("utf-8"))
GENERAL = frozenset(LISTS["general"].split())
_VARIANTS = frozenset(LISTS["variants"].split())
_KINDS = tuple(f" {kind}" for kind in LISTS["kinds"].split())
_ORDINARY = GRAMMAR | frozenset(LISTS["ordinary"].split())

_LETTER = rf"[^\W\d_{HAN}]"
_WORD = rf"{_LETTER}[^\W_{HAN}]*+(?:-\d[^\W_{HAN}]*+)?\+?"
_TOKEN = re.compile(rf"{_WORD}|\d++(?:[.,:]\d+)*+[A-Za-z%]*+")
_MODEL_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)\d{1,4}(?:\.\d)?[A-Za-z]?")
# As in "two B7s". A bare "6s" names a model.
_PLURAL_CODE = re.compile(r"^([A-Z].*\d)s$")
_OPENING = re.compile(r"\W*(?P<article>(?:the|an?|our|your) )?", re.IGNORECASE)
_CHINESE = re.compile(rf"([{HAN}]{{0,2}}?)([{HAN}]{{2}})({'|'.join(LISTS['chinese_kinds'].split())})")
_NOT_IN_CHINESE_NAMES = re.compile("[的是和与了有在这该此本那每个我您你退付贷存罚汇出]")
_LONGEST = 8


class Kinship(enum.Enum):
    NONE = enum.auto()
    SAME = enum.auto()
    SIBLING = enum.auto()


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    base: tuple[str, ...]
    marks: frozenset[str]
    """Its codes, numbers and words such as "Pro"."""
    opens: bool
    """Whether its sentence begins with it, or with an article and it."""
    sure: bool
    """False for a lone first word, which has a capital anyway."""
    follower: str
    """The term of the next word."""

    @property
    def words(self) -> frozenset[str]:
        return self.marks.union(self.base)

    @property
    def is_product(self) -> bool:
        """A bare number also marks flights and steps."""
        return any(mark[0].isalpha() for mark in self.marks)


@lru_cache(maxsize=4096)
def names_in(sentence: str) -> tuple[Name, ...]:
    return (*_latin_names(sentence), *_chinese_names(sentence))


def topic_of(sentence: str) -> Name | None:
    """What the sentence is most likely about: its subject if that is a name, or else a product that it names."""
    names = [name for name in names_in(sentence) if name.sure]
    return min(names, key=lambda name: (not name.is_product, not name.opens, not name.marks), default=None)


def kinship(one: Name, other: Name) -> Kinship:
    shared = set(one.base) & set(other.base)
    if one.marks == other.marks:
        if one.marks:
            return Kinship.SAME if shared or not (one.base and other.base) else Kinship.SIBLING
        if len(shared) == min(len(one.base), len(other.base)) or _abbreviates(one, other) or _abbreviates(other, one):
            return Kinship.SAME
        return Kinship.SIBLING if one.base[0] == other.base[0] else Kinship.NONE
    if not (one.marks and other.marks):
        # "Acme" beside "Acme X200" is the maker, and not another product.
        maker = not one.marks and all(mark[0].isalpha() and mark not in _VARIANTS for mark in other.marks)
        plain, marked = (other, one) if one.marks else (one, other)
        return Kinship.SIBLING if not maker and plain.base == marked.base else Kinship.NONE
    alike = {_shape(mark) for mark in one.marks} & {_shape(mark) for mark in other.marks}
    return Kinship.SIBLING if shared or alike - {"", "variant" * bool(one.base and other.base)} else Kinship.NONE


def _shape(mark: str) -> str:
    """What the marks of one family have in common."""
    return "variant" if mark in _VARIANTS else mark[2:] if not mark.isascii() else re.split(r"\d", mark)[0]


def _abbreviates(short: Name, full: Name) -> bool:
    return len(full.base) > 1 and short.base[0] == "".join(word[0] for word in full.base)


def _latin_names(sentence: str) -> Iterator[Name]:
    opening = _OPENING.match(sentence)
    assert opening
    run: list[re.Match[str]] = []
    for token in (*_TOKEN.finditer(sentence), None):
        joined = bool(run and token and sentence[run[-1].end() : token.start()] in (" ", "-") and len(run) < _LONGEST)
        if token and joined and (_is_naming(token[0]) or _MODEL_NUMBER.fullmatch(token[0])):
            run.append(token)
            continue
        if run:
            yield _name(sentence, run, opening, term_of(token[0]) if token and joined else "")
        tier = token and token[0] in _VARIANTS and sentence.startswith(_KINDS, token.end())
        run = [token] if token and (tier or _is_naming(token[0])) else []


def _is_naming(word: str) -> bool:
    return (
        word[0].isalpha() and (word.lower() not in _ORDINARY or word == "US") and (not word.islower() or _coded(word))
    )


def _coded(word: str) -> bool:
    return word[-1] == "+" or any(map(str.isdigit, word))


def _name(sentence: str, run: list[re.Match[str]], opening: re.Match[str], follower: str) -> Name:
    words = [_PLURAL_CODE.sub(r"\1", token[0]).lower().replace("-", "") for token in run]
    # "Air" marks "Nimbus Air", but not "Air Force".
    starts_name = len(words) > 1 and words[1].isalpha() and f" {words[1]}" not in _KINDS and words[1] not in _VARIANTS
    marks = frozenset(word for n, word in enumerate(words) if _coded(word) or (word in _VARIANTS and n >= starts_name))
    opens = run[0].start() == opening.end()
    sure = not opens or bool(opening["article"] or marks) or len(run) > 1 or not run[0][0].istitle()
    base = tuple(word.removesuffix("s") if word[3:] else word for word in words if word not in marks)
    return Name(sentence[run[0].start() : run[-1].end()], base, marks, opens, sure, follower)


def _chinese_names(sentence: str) -> Iterator[Name]:
    for match in () if sentence.isascii() else _CHINESE.finditer(sentence):
        family, variant, kind = match.groups()
        if not _NOT_IN_CHINESE_NAMES.search(variant):
            family = "" if len(family) < 2 or _NOT_IN_CHINESE_NAMES.search(family) else family
            # Only at the start is it sure that the two characters before are a word.
            base = (family,) if family and not match.start() else ()
            yield Name(family + variant + kind, base, frozenset([variant + kind]), not match.start(), True, "")
