"""Cuts running text into sentences. It runs over all evidence, so it looks only at punctuation."""

import re
from collections.abc import Iterator

from dlos.text.language import HAN
from dlos.text.lexicon import word_list

# Text with no punctuation is cut here, so that every piece fits a model's window.
MAX_SENTENCE_CHARACTERS = 500

_ABBREVIATIONS = word_list("abbreviations")
_FINAL_ABBREVIATIONS = word_list("final_abbreviations")
_LABELLED = word_list("labelled")
_FIRST_WORDS = word_list("determiners") | word_list("pronouns") | {"however", "but", "please", "if", "in"}
_STOP = re.compile(
    r"""[.!?…]{1,9}+ ?["'”’)\]*_]{0,4}(?: ?\[\^?\d{1,3}\]){0,9}(?=\s)"""
    r"|[。！？।؟]{1,9}+[”’」』）]{0,4}(?:\[\d{1,3}\]){0,9}"
    rf"|(?<=[{HAN}])[!?.]{{1,9}}+(?=[{HAN}])"
    r"|(?<=[a-z]{3})[.!?](?=[A-Z][a-z]+ )"
)
_LAST_WORD = re.compile(r"[A-Za-z][A-Za-z.]*$")
_NEXT_WORD = re.compile(r"\s*(\w*)")
_PAUSES = (re.compile(r".*[;；]", re.S), re.compile(r".*(?:, |，)", re.S), re.compile(r".*\s", re.S))


def split_sentences(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The spans of the sentences in `text[start:end]`, without the space around them."""
    for stop in _STOP.finditer(text, start, end):
        if _ends_sentence(text, stop):
            yield from _windows(text, start, stop.end())
            start = stop.end()
    yield from _windows(text, start, end)


def _ends_sentence(text: str, stop: re.Match[str]) -> bool:
    following = _NEXT_WORD.match(text, stop.end())
    next_word = following[1] if following else ""
    if stop[0][-1] in "\"'”’)" and next_word.islower():
        return False
    last = _LAST_WORD.search(text, max(0, stop.start() - 12), stop.start())
    if not last or stop[0][0] != ".":
        return True
    word = last[0].lower()
    if word in ("no", "nos", "mar", "ca", "fig"):
        return not next_word[:1].isdigit()
    if len(word) == 1 and (text[last.start() - 1 : last.start()] == "°" or _is_label(text, last.start(), next_word)):
        return True
    if word in _FINAL_ABBREVIATIONS or "." in word[-2:] or (len(word) == 1 and last[0].isupper()):
        return next_word.istitle() and next_word.lower() in _FIRST_WORDS and word not in _ABBREVIATIONS
    return word not in _ABBREVIATIONS


def _is_label(text: str, letter: int, next_word: str) -> bool:
    """Whether a lone capital labels a thing, as in "than Tower B. Tower C is…", and is no initial."""
    before = _LAST_WORD.search(text, max(0, letter - 20), max(0, letter - 1))
    return before is not None and (before[0] == next_word or before[0].lower() in _LABELLED)


def _windows(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end
        if end - start > MAX_SENTENCE_CHARACTERS:
            stop = start + MAX_SENTENCE_CHARACTERS
            pauses = (pause.match(text, start + MAX_SENTENCE_CHARACTERS // 3, stop) for pause in _PAUSES)
            stop = next((pause.end() for pause in pauses if pause), stop)
        piece = text[start:stop]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(stripped)
        start = stop
