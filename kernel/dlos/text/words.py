"""Words and their terms: the stems by which a claim is matched to a passage."""

import bisect
import re
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache

import Stemmer

from dlos.text.language import HAN
from dlos.text.lexicon import irregular_forms, word_list
from dlos_sdk.v1.analysis_pb2 import Value

NEGATION = "not"
GRAMMAR = word_list("grammar")

_NEGATIONS = word_list("negations")
_BASE_FORMS = irregular_forms("irregular_verbs") | irregular_forms("irregular_nouns")
_CONTRACTED = {"ca": "can", "wo": "will", "sha": "shall"}
_DIGITS = irregular_forms("small_numbers")
# Vowel signs and accents, which `\w` leaves out.
MARKS = "".join(sign for sign in map(chr, range(0x300, 0x1E00)) if unicodedata.category(sign) in ("Mn", "Mc"))
_LETTER = rf"[^\W\d_{HAN}]"
# In the scripts from India to Cambodia, a mark is a sound of the word.
_SOUNDED = range(0x900, 0x1800)
_WORD = re.compile(
    rf"\d+(?:,\d{{3}}(?!\d))*(?:\.\d+)?|[{HAN}]|n['’]t\b|[Cc]an(?=not\b)|{_LETTER}{{1,12}}?(?=n['’]t\b)"
    rf"|{_LETTER}{{1,60}}+(?:[{MARKS}]{{1,4}}+{_LETTER}{{0,60}}+){{0,30}}"
)
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def find_words(text: str) -> Iterator[re.Match[str]]:
    return _WORD.finditer(text)


def terms_of(text: str) -> list[str]:
    return list(map(term_of, _WORD.findall(text)))


def capitalised_words(text: str) -> list[int]:
    return [n for n, word in enumerate(_WORD.findall(text)) if word[0].isupper() and term_of(word) not in GRAMMAR]


def place_values(text: str, values: Sequence[Value]) -> None:
    """Say which words each value covers, so that a checker can tie it to its neighbours."""
    starts = [word.start() for word in _WORD.finditer(text)] if values else []
    for value in values:
        value.first_word, value.end_word = (
            bisect.bisect_left(starts, value.start),
            bisect.bisect_left(starts, value.end),
        )


def unaccented(word: str) -> str:
    if word.isascii():
        return word
    signs = unicodedata.normalize("NFKD", word)
    return "".join(sign for sign in signs if not unicodedata.combining(sign) or ord(sign) in _SOUNDED) or word


@lru_cache(maxsize=50_000)
def term_of(word: str) -> str:
    word = unaccented(word.lower())
    if word[0].isdigit():
        number = word.replace(",", "")
        return (number.rstrip("0").rstrip(".") if "." in number else number).lstrip("0") or "0"
    if word in _NEGATIONS or word in ("n't", "n’t"):
        return NEGATION
    word = _CONTRACTED.get(word, word)
    if word in GRAMMAR:
        return word
    if word in _DIGITS:
        return _DIGITS[word]
    with _stemmer_lock:
        return str(_stemmer.stemWord(_BASE_FORMS.get(word, word)))
