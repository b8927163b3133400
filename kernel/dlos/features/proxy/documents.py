"""Finds the documents that a prompt holds between a rule set's markers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from dlos_sdk.v1.validate_pb2 import Evidence

Marker = str | list[str]

_NAME = re.compile(r"""\b(?:id|name|index|source|title)=["']([^"']{1,200})["']""")
# A prompt that explains its markers, as in "between <context> and </context>", holds no document.
_MENTION = re.compile(r"\W*(?:and|to|or|和|与)?\W*", re.IGNORECASE)
_WRAPPER = re.compile(r"</?document_contents?>")
_LONGEST_NAME = 300


@dataclass
class _Open:
    kind: str
    opener: str = ""
    texts: list[str] = field(default_factory=list)


def split_documents(text: str, markers: Sequence[Marker]) -> tuple[str, list[Evidence]]:
    """The text around the documents, and those. A document inside another is one of its own, and may be empty."""
    stack, documents, done = [_Open("")], [], 0
    open_kinds: dict[str, int] = {}
    spelled = tuple(marker if isinstance(marker, str) else (marker[0], marker[1]) for marker in markers)
    for mark in _pattern(spelled).finditer(text) if markers else ():
        role, _, kind = str(mark.lastgroup).partition("_")
        stack[-1].texts.append(text[done : mark.start()])
        done = mark.end()
        if role == "open" or (role == "both" and not open_kinds.get(kind)):
            stack.append(_Open(kind, mark[0]))
            open_kinds[kind] = open_kinds.get(kind, 0) + 1
        elif not open_kinds.get(kind):
            stack[-1].texts.append(mark[0])
        else:
            closed = [stack.pop()]
            while closed[-1].kind != kind:
                closed.append(stack.pop())
            for each in closed:
                open_kinds[each.kind] -= 1
            content = _text_of(closed[::-1]).removeprefix(closed[-1].opener).strip()
            if _is_a_name(closed[-1].opener, content, stack[-1].opener):
                stack[-1].texts.append(content + "\n" if stack[-1].opener else f"{closed[-1].opener}{content}{mark[0]}")
            elif not 0 < len(content) <= 100 or not _MENTION.fullmatch(content):
                name = _NAME.search(closed[-1].opener)
                documents.append(Evidence(id=name[1] if name else "", text=_WRAPPER.sub("", content).strip()))
    return _text_of(stack) + text[done:], documents


def _is_a_name(opener: str, content: str, outer: str) -> bool:
    """A bare <source> also gives a document's file name, and in a build file, a version."""
    is_one_word = 0 < len(content) <= _LONGEST_NAME and content.isascii() and " " not in content
    return opener.lower() == "<source>" and (is_one_word or bool(re.match(r"<document\b", outer, re.IGNORECASE)))


def _text_of(unclosed: Sequence[_Open]) -> str:
    return "".join(text for each in unclosed for text in (each.opener, *each.texts))


@lru_cache(maxsize=64)
def _pattern(markers: tuple[str | tuple[str, str], ...]) -> re.Pattern[str]:
    groups = []
    for number, marker in enumerate(markers):
        if isinstance(marker, str):
            tag = re.escape(marker)
            groups += [
                rf"(?P<open_{number}>(?i:<{tag}(?:\s[^<>]{{0,500}})?(?<!/)>))",
                rf"(?P<close_{number}>(?i:</{tag} ?>))",
            ]
        elif marker[0] == marker[1]:
            groups.append(f"(?P<both_{number}>{re.escape(marker[0])})")
        else:
            # The longer first, since one may start with the other.
            ends = sorted(zip(marker, ("open", "close"), strict=True), key=lambda end: -len(end[0]))
            groups += [f"(?P<{role}_{number}>{re.escape(text)})" for text, role in ends]
    return re.compile("|".join(groups))
