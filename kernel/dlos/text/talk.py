"""Tells assertions from talk: courtesy, questions, refusals, lead-ins, citations and remarks on the sources."""

import re
from collections.abc import Sequence

from dlos.text.excerpt import Excerpt
from dlos.text.lexicon import talk_pattern
from dlos_sdk.v1.analysis_pb2 import Mark

_CITATION = talk_pattern("citations", " ?{}")
_OPENERS = talk_pattern("openers", r"^[^\w\"“(]{0,12}(?:{}\s*){1,5}")
_COURTESY, _REMARK = talk_pattern("courtesy"), talk_pattern("remarks")
_REFUSAL, _ANNOUNCEMENT = talk_pattern("refusals", "^{}"), talk_pattern("announcements", "^{}")
_NO_ASSERTION = (_REFUSAL, _ANNOUNCEMENT, talk_pattern("lacks"))
_LEAD_IN_FILLER = talk_pattern("lead_in_fillers")
_BRACKETED = re.compile(r" ?[\[(【]([^\[\]()【】\n]{1,80})[\])】]")
_QUESTION = re.compile(r"""[?？][\s"'”’)!]*$""")
_UNMARKED_QUESTION = re.compile(
    r"^\W*(?:who|what|which|when|where|why|how|is|are|was|were|does|did|do (?!not)|can|could|will|would|should)\b"
    r"|\b(?:tell me|know|ask|check|confirm|wonder\w*) (?:if|whether)\b|[吗呢]\W*$|是否",
    re.IGNORECASE,
)
_BECAUSE = re.compile(r"\b(?:because|since)\b.*\d|因为.*\d", re.IGNORECASE)
_EDGES = re.compile(r"^\W+|\W+$")
_NUMBER = re.compile(r"\d{1,9}")
_MORE_THAN_SOURCES = re.compile(r"[:†]|, *[^\d\s]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


class Sources:
    """The request's evidence ids, as an output may cite them: by id, by the id's number, or by position."""

    def __init__(self, ids: Sequence[str] = ()) -> None:
        self._by_id = {name.lower(): name for name in ids}
        self._by_number = {str(position): name for position, name in enumerate(ids, 1)}
        self._by_number |= {numbers[-1]: name for name in ids if (numbers := _NUMBER.findall(name))}

    def named_in(self, text: str) -> list[str]:
        return [name for mark in _BRACKETED.findall(text) if (name := self._by_id.get(mark.lower()))]

    def marks_in(self, text: str) -> list[Mark]:
        """Each citation mark, in order."""
        marks = {
            mark.end(): Mark(start=mark.start(), end=mark.end(), cited=[self._by_id[mark[1].lower()]])
            for mark in _BRACKETED.finditer(text)
            if mark[1].lower() in self._by_id
        }
        for mark in _CITATION.finditer(text):
            numbers = _NUMBER.findall(mark[0])
            cited = [self._by_number[number] for number in numbers if number in self._by_number]
            # "[2:14]" and "(source: 2024 report)" have numbers that are no source's.
            dangling = len(cited) < len(numbers) and not _MORE_THAN_SOURCES.search(mark[0])
            marks.setdefault(mark.end(), Mark(start=mark.start(), end=mark.end(), cited=cited, dangling=dangling))
        return sorted(marks.values(), key=lambda mark: mark.start)

    def take_citations(self, sentence: Excerpt) -> tuple[Excerpt, list[str]]:
        """The sentence without its citation marks, and the ids that they and its opening words name."""
        by_id = [mark for mark in _BRACKETED.finditer(sentence.text) if mark[1].lower() in self._by_id]
        cited = [self._by_id[mark[1].lower()] for mark in by_id]
        sentence = sentence.cut(mark.span() for mark in by_id)
        marks = list(_CITATION.finditer(sentence.text))
        for mark in filter(None, (*marks, _OPENERS.match(sentence.text))):
            cited += [self._by_number[number] for number in _NUMBER.findall(mark[0]) if number in self._by_number]
        return sentence.cut(mark.span() for mark in marks).strip(), list(dict.fromkeys(cited))


def without_openers(clause: Excerpt) -> Excerpt:
    return clause.without(_OPENERS).strip()


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))


def user_asks(text: str) -> bool:
    """People often leave out the question mark."""
    return is_question(text) or bool(_UNMARKED_QUESTION.search(text))


def is_courtesy(text: str) -> bool:
    return not _LETTER_OR_DIGIT.search(text) or bool(_COURTESY.fullmatch(_EDGES.sub("", text)))


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(text))


def is_announcement(text: str) -> bool:
    return bool(_ANNOUNCEMENT.search(text))


def asserts_nothing(text: str) -> bool:
    return (
        is_question(text)
        or is_courtesy(text)
        or bool(_REMARK.fullmatch(_EDGES.sub("", text)))
        or (any(pattern.search(text) for pattern in _NO_ASSERTION) and not _BECAUSE.search(text))
    )


def lead_in_topic(text: str) -> str:
    """What a lead-in says about its items: "Here are the side effects:" gives "side effects"."""
    return " ".join(_LEAD_IN_FILLER.sub("", text.rstrip(":： ")).split())
