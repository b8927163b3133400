"""Tells English from other languages, which need the multilingual model."""

import re
from functools import cache
from importlib.util import find_spec
from typing import Any

ENGLISH = "en"
CHINESE = "zh"
UNDETERMINED = "und"

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_HAN_LETTER = re.compile(f"[{HAN}]")
_KANA = re.compile("[\u3040-\u30ff]")
_LETTER = re.compile(r"[^\W\d_]")
_LATIN_WORD = re.compile("[A-Za-z\u00c0-\u024f\u1e00-\u1eff\uff21-\uff3a\uff41-\uff5a]+")
# CLD2 raises on control characters and on code points that are no characters.
_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff\U00010000-\U0010ffff]+")
_ENGLISH_GRAMMAR = re.compile(r"\b(?:the|and|that|with|this|from|are|were|has|have|which|you|your|not|its?)\b", re.I)
_SURELY_ENGLISH = re.compile(r" (?:the|and|with|which|(?:is|are|was) an?) (?=[a-z])")
_MIN_LATIN_WORDS = 3
_SAMPLE_CHARACTERS = 2000
# A few English words are often taken for some rare language. Only these are believed of them.
_WIDESPREAD = ("de", "es", "fr", "it", "pt", "nl", "pl", "sv", "da", "no", "fi", "cs", "ro", "hu", "tr", "id", "vi")
_TELLING_WORDS = 8
# One Han character says about as much as this many letters.
_HAN_WEIGHT = 3
# Fewer are symbols, as in "α = 0.05".
_MIN_FOREIGN_LETTERS = 3
HAS_CLD2 = bool(find_spec("pycld2"))
_LEAST_PROBABILITY, _NO_LANGUAGE = 0.55, "zxx"


def language_of(text: str) -> str:
    """An ISO 639-1 code. Latin text that is too short to tell counts as English."""
    sample = text[:_SAMPLE_CHARACTERS]
    if not sample.isascii():
        latin = sum(map(len, _LATIN_WORD.findall(sample)))
        han = len(_HAN_LETTER.findall(sample))
        other = len(_LETTER.findall(sample)) - latin - han
        # A foreign name in an English sentence leaves it English.
        if 3 * (_HAN_WEIGHT * han + other) > latin and (han or other >= _MIN_FOREIGN_LETTERS):
            if han > other and not _KANA.search(sample):
                return CHINESE
            return _detect(_LATIN_WORD.sub(" ", sample), guess=True) or UNDETERMINED
    if 10 * len(_ENGLISH_GRAMMAR.findall(sample)) + 40 * len(_SURELY_ENGLISH.findall(sample)) > sample.count(" "):
        return ENGLISH
    detected = _detect(sample) if len(_LATIN_WORD.findall(sample)) >= _MIN_LATIN_WORDS else None
    is_doubtful = _mostly_names(sample) or (detected not in _WIDESPREAD and _tells_little(sample))
    return ENGLISH if detected in (None, "sco") or is_doubtful else str(detected)


def has_han(text: str) -> bool:
    return not text.isascii() and bool(_HAN_LETTER.search(text))


def _detect(text: str, *, guess: bool = False) -> str | None:
    """By CLD2 where it has a wheel. py3langid is as right and runs anywhere, but takes 110 MB more."""
    return (_by_cld2 if HAS_CLD2 else _by_langid)(_NOT_TEXT.sub(" ", text), guess)


def _by_cld2(text: str, guess: bool) -> str | None:
    import pycld2

    code: str = pycld2.detect(text, isPlainText=True, bestEffort=guess)[2][0][1]
    return None if code == "un" else code.partition("-")[0]


def _by_langid(text: str, guess: bool) -> str | None:
    code, probability = _langid().classify(text)
    return str(code) if code != _NO_LANGUAGE and (guess or probability > _LEAST_PROBABILITY) else None


@cache
def _langid() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _tells_little(text: str) -> bool:
    words = _LATIN_WORD.findall(text)
    return len(set(words)) < _TELLING_WORDS and all(map(str.isascii, words))


def _mostly_names(text: str) -> bool:
    words = _LATIN_WORD.findall(text)
    return not text.isupper() and 4 * sum(word.islower() for word in words) < len(words)
