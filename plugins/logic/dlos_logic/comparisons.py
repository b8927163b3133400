"""Reads "A is taller than B", "A comes before B", "A > B" and "甲比乙高" as one thing above another on a scale."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dlos_logic.lexicon import HAN, NEGATION, Phrases, listed, read_table, stems_of
from dlos_logic.statements import AUXILIARIES, PRONOUNS, Statement, Tense
from dlos_sdk.v1.analysis_pb2 import Word

_TABLE = read_table("comparatives")
_SCALES = Phrases(
    (phrase, (scale, side == 0))
    for scale, sides in _TABLE["scales"].items()
    for side, phrases in enumerate(sides)
    for phrase in listed(phrases)
)
_DIRECT = frozenset(map(stems_of, listed(_TABLE["words"]["direct"])))
_LIGHT = frozenset(stems_of(_TABLE["words"]["light"]))
_CIRCUMSTANCES = frozenset(listed(_TABLE["words"]["circumstances"]))
_MARKS = frozenset(("than", "as", "比", "于", "超", "如", "在", "有", *(phrase[0] for phrase in _DIRECT)))

_PIECES = re.compile(
    r"[,;:，；：]|(?<= [A-Z])\. |\b(?:and|but|so|yet|while|therefore|thus|hence)\b|而且|并且|但是|所以|因此|[而但且]"
)
_OPERAND = rf"[A-Za-z{HAN}][\w]{{0,30}}"
_SYMBOLS = re.compile(rf"(?<![\w<>/=-]){_OPERAND}(?: ?(?:[<>]=?|[≥≤＞＜]) ?{_OPERAND})+(?![\w>])")
_SYMBOL = re.compile(r" ?([<>]=?|[≥≤＞＜]) ?")


class Comparison(NamedTuple):
    scale: Hashable
    upper: tuple[str, ...]
    lower: tuple[str, ...]
    strict: bool = True


class _Parts(NamedTuple):
    subject: Sequence[Word]
    object: Sequence[Word]
    scale: str
    subject_above: bool
    respect: Sequence[Word]
    """The other words, which say in what respect the two are compared."""
    equal: bool = False


def read_comparisons(statement: Statement) -> Iterator[Comparison]:
    claim = statement.claim
    text, words = claim.text, list(claim.words)
    has_symbol = _SYMBOL.search(text)
    if not has_symbol and _MARKS.isdisjoint(word.term for word in words):
        return
    if not statement.cues.isdisjoint(("condition", "hedge", "partial", "sequence", "option")):
        return
    if has_symbol and "`" not in statement.quote and not statement.negated:
        yield from _symbolic(text)
    circumstance: tuple[str, ...] = ()
    for piece in _pieces(text, words):
        parts = _chinese(piece) if statement.chinese else _english(piece, statement)
        if parts:
            parts = _with_attribute_as_respect(parts)
            yield from _comparisons(parts, piece, circumstance, statement)
        elif piece[0] is words[0] and (piece[0].term in _CIRCUMSTANCES or statement.chinese):
            circumstance = _name(piece, text)


def _pieces(text: str, words: Sequence[Word]) -> Iterator[list[Word]]:
    breaks = [found.span() for found in _PIECES.finditer(text)][::-1]
    piece: list[Word] = []
    for word in words:
        while breaks and breaks[-1][1] <= word.start:
            breaks.pop()
            if piece:
                yield piece
            piece = []
        if not breaks or word.start < breaks[-1][0]:
            piece.append(word)
    if piece:
        yield piece


def _symbolic(text: str) -> Iterator[Comparison]:
    for chain in _SYMBOLS.finditer(text):
        parts = _SYMBOL.split(chain[0])
        names = [stems_of(name.lower()) if name.isalpha() else (name.lower(),) for name in parts[::2]]
        for (left, right), symbol in zip(pairwise(names), parts[1::2], strict=True):
            upper, lower = (left, right) if symbol[0] in ">≥＞" else (right, left)
            if upper != lower:
                yield Comparison(("size", (), False), upper, lower, strict=symbol in ("<", ">", "＞", "＜"))


def _english(words: Sequence[Word], statement: Statement) -> _Parts | None:
    stems = [word.term for word in words]
    if stems.count("as") == 2 and stems[stems.index("as") + 2 :][:1] == ["as"]:
        at = stems.index("as")
        adjective = stems[at + 1]
        forms = (adjective + "er", adjective + adjective[-1] + "er", adjective.removesuffix("e") + "er")
        known = next(filter(None, (_SCALES.at(stems_of(form), 0) for form in forms)), None)
        if not known or not {"twice", "time", "half"}.isdisjoint(stems):
            return None
        subject, respect = _split_at_verb(words[:at], statement)
        return _Parts(subject, words[at + 3 :], *known[1], respect, equal=True)
    than = stems.index("than") if "than" in stems else 0
    for at in range(1, than or len(stems) - 1):
        found = _SCALES.at(stems, at)
        if found and (than or tuple(stems[at : at + found[0]]) in _DIRECT):
            subject, respect = _split_at_verb(words[:at], statement)
            end = at + found[0]
            if subject:
                return _Parts(subject, words[than + 1 if than else end :], *found[1], [*respect, *words[end:than]])
    if (
        than > 1
        and statement.claim.text[: words[than - 1].end].endswith("er")
        and stems[than - 1] not in ("rather", "other")
    ):
        subject, respect = _split_at_verb(words[: than - 1], statement)
        return _Parts(subject, words[than + 1 :], stems[than - 1], True, respect)
    return None


def _split_at_verb(words: Sequence[Word], statement: Statement) -> tuple[Sequence[Word], Sequence[Word]]:
    text = statement.claim.text
    for at, word in enumerate(words[1:], 1):
        written = text[word.start : word.end]
        if word.start == statement.predicate_start or written in AUXILIARIES:
            return words[:at], words[at:]
    # The kernel marks a claim's first verb only. An inflected word just before the comparative is taken for another.
    last = text[words[-1].start : words[-1].end] if len(words) > 1 else ""
    is_verb = last.islower() and (last.endswith(("s", "ed")) or last != words[-1].term) and words[-2].term != "the"
    return (words[:-1], words[-1:]) if is_verb else (words, ())


def _chinese(words: Sequence[Word]) -> _Parts | None:
    stems = [word.term for word in words]
    for at in range(1, len(stems) - 1):
        found = _SCALES.at(stems, at)
        if found and found[0] == 2 and stems[at + 1] in "于过":
            return _Parts(words[:at], words[at + 2 :], *found[1], ())
    for at in range(1, len(stems) - 2):
        unlike = stems[at : at + 2] in ([NEGATION, "如"], [NEGATION, "有"])
        if unlike or stems[at] == "在" or (stems[at] == "比" and stems[at + 1] not in "赛较例如"):
            start = at + 1 + unlike
            if parts := _chinese_predicate(words[:at], words[start:], placed=stems[at] == "在"):
                return parts
    return None


def _chinese_predicate(subject: Sequence[Word], rest: Sequence[Word], *, placed: bool) -> _Parts | None:
    """Finds the adjective from the end, since names such as 小王 hold adjectives too."""
    stems = [word.term for word in rest]
    # "高很多" and "高得多" say by how much.
    if len(stems) > 3 and stems[-1] == "多" and stems[-2] in "很得许":
        stems = stems[:-2]
    matches = [(at + found[0], -at, found[1]) for at in range(1, len(stems)) if (found := _SCALES.at(stems, at))]
    if not matches:
        return None if placed or len(stems) < 3 else _Parts(subject, rest[:-2], "".join(stems[-2:]), True, ())
    end, start, (scale, above) = max(matches)
    if placed and end + start < 2:
        return None
    # In "跑得快" the verb belongs to the scale.
    verb = -start - 2 if -start > 2 and stems[-start - 1] == "得" else -start
    by_amount = any(stem[0].isdigit() or stem in "一两二三四五六七八九十" for stem in stems[end : end + 1])
    respect = [*rest[verb:-start], *(() if by_amount else rest[end : len(stems)])]
    return _Parts(subject, rest[:verb], scale, above, respect)


def _with_attribute_as_respect(parts: _Parts) -> _Parts:
    """In "甲的人口多于乙", the object leaves out what is compared."""
    subject, target = ([word.term for word in words] for words in (parts.subject, parts.object))
    if "的" not in subject:
        return parts
    at = subject.index("的")
    end = target.index("的") if "的" in target else len(target)
    if target[end:] not in ([], subject[at:]):
        return parts
    return parts._replace(
        subject=parts.subject[:at], object=parts.object[:end], respect=[*parts.respect, *parts.subject[at:]]
    )


def _comparisons(
    parts: _Parts, piece: Sequence[Word], circumstance: tuple[str, ...], statement: Statement
) -> Iterator[Comparison]:
    text = statement.claim.text
    subject, target, respect = parts.subject, parts.object, list(parts.respect)
    cut = next((at for at, word in enumerate(target) if word.term in _CIRCUMSTANCES), len(target))
    if cut < len(target) and target[cut].term not in ("by", "because", "since"):
        respect += target[cut:]
    target = target[:cut]
    if len(subject) > 2 and subject[0].term in _CIRCUMSTANCES:
        respect, subject = [*respect, *subject[:2]], subject[2:]
    upper, lower = _name(subject, text), _name(target, text)
    if not upper or not lower or upper == lower or lower[0][0].isdigit() or subject[0].term in PRONOUNS:
        return
    if not parts.subject_above:
        upper, lower = lower, upper
    # An order in time holds for good, while "was taller" may no longer.
    past = statement.tense is Tense.PAST and parts.scale != "time"
    scale = (parts.scale, tuple(sorted((*circumstance, *_name(respect, text)))), past)
    if any(word.term == NEGATION for word in piece):
        yield Comparison(scale, lower, upper, strict=parts.equal)
    elif parts.equal:
        yield Comparison(scale, upper, lower, strict=False)
        if "least" not in (word.term for word in piece):
            yield Comparison(scale, lower, upper, strict=False)
    else:
        yield Comparison(scale, upper, lower)


def _name(words: Sequence[Word], text: str) -> tuple[str, ...]:
    def is_letter(word: Word) -> bool:
        return word.end - word.start == 1 and text[word.start].isupper() and (word.start > 0 or len(words) == 1)

    return tuple(word.term for word in words if (word.content and word.term not in _LIGHT) or is_letter(word))
