"""Cuts a sentence into clauses that each hold or fail alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dlos.text.grammar import ADVERBS, AUXILIARIES, DETERMINERS, PREPOSITIONS, PRONOUNS, Token, is_participle
from dlos.text.lexicon import word_list

_CONJUNCTIONS = word_list("conjunctions")
_CONTRASTS = _CONJUNCTIONS - {"and"}
_CONDITIONS = word_list("conditions")
_SUBORDINATORS = word_list("subordinators")
_BREAKS = frozenset((";", ":", "—", "–", "--"))
_TAGS = [[*tag.split(), "?"] for tag in ("right", "okay", "ok", "you know", "anything else")]
_MAX_SUBJECT_TOKENS = 9

_CHINESE_PAUSE = re.compile("[，；;]|,(?!\\d)")
_CHINESE_CONDITION = re.compile("如果|假如|只要|只有|除非|一旦|若")
_CHINESE_ADVERBIAL = re.compile("^(?:在|当|根据|为了|由于|因为|对于|关于|通过|随着|自|从|截至)|[内后时前中上下起来说]$")
_MIN_CHINESE_CLAUSE = 6


@dataclass(frozen=True, slots=True)
class Clause:
    """Offsets count in the sentence."""

    start: int
    end: int
    subject: tuple[int, int] | None = None
    """The subject that it shares with an earlier clause."""


def english_clauses(tokens: Sequence[Token]) -> Iterator[Clause]:
    first = 0
    subject: tuple[int, int] | None = None
    for index in _outside_brackets(tokens):
        left, right = tokens[first:index], tokens[index + 1 :]
        if not right or not left:
            continue
        word = tokens[index].word
        if word != ";" and (not any(t.verb for t in left) or any(t.word in _CONDITIONS for t in left)):
            continue
        after_comma = left[-1].word == ","
        if _separates(word, left, right):
            shared = None
        elif word == "which" and after_comma and _opens_predicate(right):
            if not (shared := _last_noun_phrase(left[:-1])):
                continue
        elif word in _CONJUNCTIONS and _opens_predicate(right):
            if not (shared := _shared_subject(left, right, subject)):
                continue
        elif word in _CONJUNCTIONS and _opens_clause(right, loosely=after_comma or word != "and"):
            shared = None
        else:
            continue
        yield Clause(left[0].start, left[-1].end, subject)
        first, subject = index + 1, shared
    if tokens:
        yield Clause(tokens[first].start, tokens[-1].end, subject)


def chinese_clauses(sentence: str) -> Iterator[Clause]:
    start = 0
    for pause in _CHINESE_PAUSE.finditer(sentence):
        left = sentence[start : pause.start()]
        following = _CHINESE_PAUSE.split(sentence[pause.end() :], maxsplit=1)[0]
        whole = min(len(left), len(following)) >= _MIN_CHINESE_CLAUSE
        if pause[0] in "；;" or (whole and not _CHINESE_CONDITION.search(left) and not _CHINESE_ADVERBIAL.search(left)):
            yield Clause(start, pause.start())
            start = pause.end()
    yield Clause(start, len(sentence))


def _outside_brackets(tokens: Sequence[Token]) -> Iterator[int]:
    depth, quoted = 0, False
    for index, token in enumerate(tokens):
        depth = max(0, depth + (token.word in ("(", "“")) - (token.word in (")", "”")))
        quoted ^= token.word == '"'
        if not depth and not quoted:
            yield index


def _opens_predicate(tokens: Sequence[Token]) -> bool:
    return next((token.verb for token in tokens if token.word not in ADVERBS), False)


def _separates(mark: str, left: Sequence[Token], right: Sequence[Token]) -> bool:
    """Whether punctuation alone ends a clause, as the comma does in "While it is small, the room has a view"."""
    if mark == ";" or _opens_question(mark, right):
        return True
    if mark in _BREAKS or (mark == "," and left[0].word in _CONTRASTS):
        return _opens_clause(right, loosely=True)
    return mark == "," and {left[0].word, right[0].word} <= PRONOUNS and _opens_clause(right, loosely=False)


def _opens_question(word: str, tokens: Sequence[Token]) -> bool:
    words = [token.word for token in tokens[:3]]
    asks = len(words) > 2 and (words[0] in _SUBORDINATORS or words[1] in PRONOUNS) and words[0] not in ("that", "which")
    inverted = (asks and not AUXILIARIES.isdisjoint(words[:2])) or words in _TAGS
    return inverted and word in (",", "-", "so", *_BREAKS) and tokens[-1].word == "?"


def _opens_clause(tokens: Sequence[Token], *, loosely: bool) -> bool:
    """Whether a subject and its verb come next. A bare "and" mostly joins nouns, so it needs a clear subject."""
    first = tokens[0]
    if not loosely and first.word not in PRONOUNS and first.word not in DETERMINERS and not first.name:
        return False
    for index, token in enumerate(tokens[:_MAX_SUBJECT_TOKENS]):
        if token.verb:
            return index > 0
        if token.word in (",", "to", "and") or token.word in _SUBORDINATORS or token.word in _CONDITIONS:
            return False
    return False


def _shared_subject(
    left: Sequence[Token], right: Sequence[Token], borrowed: tuple[int, int] | None
) -> tuple[int, int] | None:
    """None where it is unclear whose predicate follows, or whether it is one: "a large and experienced staff"."""
    verbs = [index for index, token in enumerate(left) if token.verb]
    if len(verbs) > 1 or any(token.word in _SUBORDINATORS or token.word in _CONTRASTS for token in left):
        return None
    if is_participle(next(token.word for token in right if token.verb)) and not is_participle(left[verbs[0]].word):
        return None
    subject = [token for token in left[: verbs[0]] if token.word not in ADVERBS]
    return borrowed or ((subject[0].start, subject[-1].end) if subject else None)


def _last_noun_phrase(tokens: Sequence[Token]) -> tuple[int, int] | None:
    first = len(tokens)
    while first and not tokens[first - 1].verb and tokens[first - 1].word not in PREPOSITIONS | {",", "and"}:
        first -= 1
        if tokens[first].word in DETERMINERS:
            break
    return (tokens[first].start, tokens[-1].end) if 0 < len(tokens) - first <= _MAX_SUBJECT_TOKENS else None
