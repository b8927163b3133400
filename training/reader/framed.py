"""Frames a whole request as the facts checker does, with no server."""

from functools import cache

from dlos.text.analysis import Analyser, conversation_of
from dlos.text.grammar import Grammar
from dlos_facts.framing import EVIDENCE_WORDS, Frame, Framer
from dlos_facts.question import question_of
from dlos_sdk import CheckRequest, ValidateRequest


def frames_of(request: ValidateRequest) -> list[Frame]:
    conversation = conversation_of(request)
    analysis = _analyser().analyse(request, conversation)
    call = CheckRequest(request=request, analysis=analysis, conversation=conversation)
    framer = Framer(question_of(call), list(analysis.passages), EVIDENCE_WORDS["fast"])
    return list(framer.frames(request.output, list(analysis.sentences), 0, len(analysis.sentences)))


@cache
def _analyser() -> Analyser:
    return Analyser(Grammar())
