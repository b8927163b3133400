"""What an answer replies to: the last turns and the prompt, with their words and figures."""

from collections import defaultdict
from dataclasses import dataclass, field

from dlos_facts.calculator.figures import Figure
from dlos_sdk import CheckRequest
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.words import WORD, size_of

_TURNS = 3
_QUESTION_WORDS, _EARLIER_WORDS = 120, 50
_NAMES = {pb.ORIGIN_USER: "User", pb.ORIGIN_PROMPT: "User", pb.ORIGIN_ASSISTANT: "Assistant"}
_MOST_FIGURES = 24
_LATEST_BITS, _EARLIER_BITS = 1.0, 0.6


@dataclass
class Question:
    text: str = ""
    terms: list[str] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    """The user's have their passages, and the assistant's have none."""
    whole: set[str] = field(default_factory=set)
    """The turns that `text` has in full. The others are read as evidence is."""


def question_of(call: CheckRequest) -> Question:
    turns = [(f"history[{n}]", turn.origin, turn.text) for n, turn in enumerate(call.conversation.turns)]
    turns.append(("prompt", pb.ORIGIN_PROMPT, call.request.prompt))
    turns = [turn for turn in turns if turn[1] in _NAMES and turn[2].strip()][-_TURNS:]
    passages, claims = defaultdict(list), defaultdict(list)
    for passage in (*call.analysis.passages, *call.analysis.questions):
        if passage.origin in _NAMES:
            passages[passage.source].append(passage)
    for claim in call.analysis.context:
        claims[claim.source].append(claim)

    question, said = Question(), []
    for age, (source, origin, text) in enumerate(reversed(turns)):
        size, most = size_of(text), _EARLIER_WORDS if age else _QUESTION_WORDS
        if size <= most:
            question.whole.add(source)
        else:
            words = list(WORD.finditer(text))
            kept = round(most * len(words) / size)
            text = f"{text[: words[kept // 3].start()]} … {text[words[kept // 3 - kept].start() :]}"
        said.append(f"{_NAMES[origin]}: {' '.join(text.split())}")
        cost = _LATEST_BITS + _EARLIER_BITS * age
        for passage in passages[source]:
            question.terms += passage.terms
            user = Figure(pb.Value(), "", cost, passage, source, {"user": 1, "earlier": age > 0}, passage.text)
            question.figures += [user._replace(value=v, text=passage.text[v.start : v.end]) for v in passage.values]
        for claim in claims[source]:
            told = Figure(pb.Value(), "", cost + 1, traits={"told": 1}, context=claim.text)
            question.figures += [told._replace(value=v, text=claim.text[v.start : v.end]) for v in claim.values]
    question.text = " ".join(reversed(said))
    del question.figures[_MOST_FIGURES:], question.terms[2 * _QUESTION_WORDS :]
    return question
