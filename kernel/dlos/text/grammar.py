"""Finds verbs, clauses and names in a sentence, with spaCy.

The default pipeline is blank, so word lists stand in for tags. A trained pipeline's parse and entities replace them.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dlos.core.errors import SetupError
from dlos.text.lexicon import irregular_forms, word_list
from dlos.text.words import GRAMMAR

if TYPE_CHECKING:
    from spacy.tokens import Doc

AUXILIARIES = word_list("auxiliaries")
DETERMINERS = word_list("determiners")
PRONOUNS = word_list("pronouns")
PREPOSITIONS = word_list("prepositions")
ADVERBS = word_list("adverbs")
VERBS = word_list("verbs")
_CLAUSE_HEADS = frozenset(("ROOT", "conj", "ccomp", "advcl", "relcl", "parataxis", "csubj"))
_NEVER_BEFORE_VERBS = PREPOSITIONS | {"", "-", "be", "been", "being", "'s", "’s"}
_PAST_FORMS = frozenset(irregular_forms("irregular_verbs"))
_THIRD_PERSON = frozenset(
    verb[:-1] + "ies" if verb[-1] == "y" and verb[-2] not in "aeou" else verb + suffix
    for verb in VERBS
    for suffix in ("s", "es")
)


@dataclass(frozen=True, slots=True)
class Token:
    start: int
    end: int
    word: str
    """In lower case."""
    verb: bool
    """Whether it can head a clause."""
    name: bool


class Grammar:
    def __init__(self, pipeline: str | None = None) -> None:
        # The import takes over a second, which here overlaps with the rest of start-up.
        import spacy

        try:
            self._nlp = spacy.load(pipeline) if pipeline else spacy.blank("en")
        except OSError:
            raise SetupError(
                f"models.spacy: {pipeline!r} is neither an installed spaCy pipeline nor a folder with one"
            ) from None
        if not pipeline:
            # Only the tokens' text is read, and a word's other attributes take most of the tokenizer's time.
            self._nlp.vocab.lex_attr_getters = {}  # type: ignore[attr-defined]
        self._lock = threading.Lock()
        meta = self._nlp.meta
        self.version = (
            f"{meta['lang']}_{meta['name']}-{meta['version']}" if pipeline else f"blank-{spacy.about.__version__}"
        )

    def read(self, sentence: str) -> list[Token]:
        # The zone keeps new words out of the vocabulary, and allows one thread at a time.
        with self._lock, self._nlp.memory_zone():
            doc = self._nlp(sentence)
            texts = [token.text for token in doc]
            words = [text.lower() for text in texts]
            verbs = _parsed_verbs(doc) if doc.has_annotation("DEP") else _listed_verbs(texts, words)
            names = _capitalised_names(texts, words)
            for entity in doc.ents:
                if entity.label_ in ("PERSON", "ORG", "GPE", "LOC", "FAC", "PRODUCT", "EVENT", "NORP"):
                    names[entity.start : entity.end] = [
                        word not in GRAMMAR for word in words[entity.start : entity.end]
                    ]
            return [
                Token(token.idx, token.idx + len(text), word, verb, name)
                for token, text, word, verb, name in zip(doc, texts, words, verbs, names, strict=True)
                if not text.isspace()
            ]


def is_participle(word: str) -> bool:
    return word in _PAST_FORMS or (word.endswith("ed") and len(word) > 3 and not word.endswith("eed"))


def _parsed_verbs(doc: "Doc") -> list[bool]:
    """A finite verb that heads a clause, or is the auxiliary of one that does."""
    return [
        token.tag_ in ("VBZ", "VBP", "VBD", "MD")
        and (token.head if token.dep_.startswith("aux") else token).dep_ in _CLAUSE_HEADS
        for token in doc
    ]


def _listed_verbs(texts: Sequence[str], words: Sequence[str]) -> list[bool]:
    verbs: list[bool] = []
    before, after_verb = "", False
    for index, word in enumerate(words):
        following = words[index + 1] if index + 1 < len(words) else ""
        if word in AUXILIARIES:
            verb = before != "to" and not after_verb and not (index and texts[index].istitle())
        elif word in ("'s", "’s"):
            verb = before in PRONOUNS or before in ("that", "here", "what")
        elif not texts[index].islower() or after_verb or following == "-" or before in _NEVER_BEFORE_VERBS:
            verb = False
        elif before in DETERMINERS:
            verb = before in ("this", "that") and word in _THIRD_PERSON and following not in AUXILIARIES
        elif word in _THIRD_PERSON:
            verb = following not in AUXILIARIES and following not in ("of", ",", ".", ":", "")
        elif word in VERBS:
            verb = before in PRONOUNS or (before.endswith("s") and not before.endswith(("ss", "us")))
        else:
            verb = is_participle(word) and before not in (",", ":") and following != "by"
        verbs.append(verb)
        if word not in ADVERBS and not (word.endswith("ly") and word not in VERBS and index):
            before, after_verb = word, verb
    return verbs


def _capitalised_names(texts: Sequence[str], words: Sequence[str]) -> list[bool]:
    capital = [text[0].isupper() and word not in GRAMMAR for text, word in zip(texts, words, strict=True)]
    names = list(capital)
    for index, text in enumerate(texts):
        opens = index == 0 or words[index - 1] in (":", '"', "“", "(")
        if opens and capital[index] and not any(letter.isupper() for letter in text[1:]):
            names[index] = index + 1 < len(texts) and capital[index + 1]
    return names
