"""Finds a policy rule's `pattern` and `requires` in a text. It needs the SDK's `rules` extra."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import re2

from dlos_sdk.normalised import ESCAPE, Normalised

# Each search is linear, but one search for each of very many matches need not be.
MAX_MATCHES = 1000
_EMPHASIS = "*`"

Span = tuple[int, int]


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> Any:
    """Raises ValueError with the cause."""
    options = re2.Options()
    options.log_errors = False
    try:
        # A full-width bracket in a pattern must meet the text's plain one, and not become syntax.
        return re2.compile("".join(_as_in_text(character) for character in pattern), options)
    except re2.error as error:
        raise ValueError(f"is no RE2 pattern: {error.args[0].decode(errors='replace')}") from None


def phrase_pattern(phrase: str) -> str:
    """Matches the words in any letter case and spacing, with or without a final full stop."""
    words = Normalised(phrase, _EMPHASIS).text.strip().rstrip(".!。").split()
    start, end = (r"\b" if edge.isascii() and edge.isalnum() else "" for edge in (words[0][0], words[-1][-1]))
    return "(?i)" + start + r"[\s>]+".join(map(re2.escape, words)) + end


class SearchedText:
    """A text, normalised once for all patterns."""

    def __init__(self, text: str) -> None:
        self._text = text

    def find(self, pattern: str) -> list[Span]:
        """Spans in the original, in order. Past MAX_MATCHES, the last one runs to the end of the text."""
        spans: list[Span] = []
        for start, end in sorted(span for form in self._forms for span in self._find(pattern, form)):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    @cached_property
    def _forms(self) -> list[Normalised]:
        """Markdown's emphasis and JSON's escapes hide nothing from a reader, but a pattern may also be about them."""
        emphasised = any(mark in self._text for mark in _EMPHASIS)
        escaped = bool(ESCAPE.search(self._text))
        return [
            Normalised(self._text, without, unescape=unescape)
            for without in ("", _EMPHASIS)[: 1 + emphasised]
            for unescape in (False, True)[: 1 + escaped]
        ]

    def _find(self, pattern: str, form: Normalised) -> Iterator[Span]:
        found = compile_pattern(pattern).finditer(form.text)
        for count, match in enumerate(islice(found, MAX_MATCHES), 1):
            start, end = form.original_span(*match.span()) if match[0] else (0, 0)
            yield start, len(self._text) if count == MAX_MATCHES else end


def _as_in_text(character: str) -> str:
    plain = Normalised(character).text
    return character if plain == character else re2.escape(plain)
