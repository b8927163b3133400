"""Frames a whole request as the facts checker does, with no server."""

from functools import cache

from dlos.text.analysis import Analyser, conversation_of
from dlos.text.grammar import Grammar
from dlos_facts.framing import ENGLISH, EVIDENCE_WORDS, Frame, Framer
from dlos_facts.question import question_of
from dlos_sdk import CheckRequest, ValidateRequest
from dlos_sdk.v1.checker_pb2 import Span


def call_of(request: ValidateRequest) -> CheckRequest:
    conversation = conversation_of(request)
    analysis = _analyser().analyse(request, conversation)
    return CheckRequest(
        request=request, analysis=analysis, conversation=conversation, span=Span(end=len(request.output))
    )


def frames_of(request: ValidateRequest, language: str = ENGLISH) -> list[Frame]:
    call = call_of(request)
    analysis = call.analysis
    framer = Framer(question_of(call), list(analysis.passages), EVIDENCE_WORDS["fast"], language)
    return list(framer.frames(request.output, list(analysis.sentences), 0, len(analysis.sentences)))


@cache
def _analyser() -> Analyser:
    return Analyser(Grammar())
