"""Cuts running text into sentences. It runs over all evidence, so it looks only at punctuation."""

import re
from collections.abc import Iterator

from dlos.text.language import HAN
from dlos.text.lexicon import word_list

# Text with no punctuation is cut here, so that every piece fits a model's window.
MAX_SENTENCE_CHARACTERS = 500
_LOOK_BACK, _LOOK_AHEAD = 120, 32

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


def split_sentences(
    text: str, start: int, end: int, longest: int = MAX_SENTENCE_CHARACTERS
) -> Iterator[tuple[int, int]]:
    """The spans of the sentences in `text[start:end]`, without the space around them."""
    for stop in _STOP.finditer(text, start, end):
        following = _NEXT_WORD.match(text, stop.end())
        if _ends_sentence(text, stop, following[1] if following else ""):
            yield from _windows(text, start, stop.end(), longest)
            start = stop.end()
    yield from _windows(text, start, end, longest)


def ends_at(text: str, space: int, *, complete: bool) -> bool | None:
    """Whether a sentence ends at this space of a growing text. None if that hangs on a word that is still to come."""
    before = text[max(0, space - _LOOK_BACK) : space + 1]
    stop = next((stop for stop in _STOP.finditer(before) if stop.end() == len(before) - 1), None)
    if stop is None:
        return False
    answers = {_ends_sentence(before, stop, word) for word in ("The", "the", "1")}
    if len(answers) == 1:
        return answers.pop()
    ahead = text[space : space + _LOOK_AHEAD]
    following = _NEXT_WORD.match(ahead)
    if following and (complete or following.end() < len(ahead) or len(ahead) == _LOOK_AHEAD):
        return _ends_sentence(before, stop, following[1])
    return None


def _ends_sentence(text: str, stop: re.Match[str], next_word: str) -> bool:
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


def _windows(text: str, start: int, end: int, longest: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end
        if end - start > longest:
            stop = start + longest
            pauses = (pause.match(text, start + longest // 3, stop) for pause in _PAUSES)
            stop = next((pause.end() for pause in pauses if pause), stop)
        piece = text[start:stop]
        if stripped := piece.strip():
            first = start + len(piece) - len(piece.lstrip())
            yield first, first + len(stripped)
        start = stop
