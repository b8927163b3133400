"""Emphasis, quotes and brackets that open in one piece of text and close in another."""

import re

_MARK = re.compile(
    r"""(?<![\w*`])(?P<opens>\*\*|__|[*_`"])(?=[\w\[$€£"“])|(?<=\S)(?P<closes>\*\*|(?:__|[*_`"])(?!\w))|[“”()（）]"""
)
_OPENERS = {"”": "“", ")": "(", "）": "（"}


def opener_of(closer: str) -> str:
    return _OPENERS.get(closer, closer)


def unmatched(text: str) -> tuple[list[str], list[str]]:
    """The marks that it closes without having opened them, and those that it leaves open."""
    closers: list[str] = []
    openers: list[str] = []
    for mark in _MARK.finditer(text):
        is_open = openers[-1:] == [opener_of(mark[0])]
        if is_open and mark[0] not in _OPENERS.values():
            openers.pop()
        elif mark["closes"] or mark[0] in _OPENERS:
            closers.append(mark[0])
        else:
            openers.append(mark[0])
    return closers, openers
