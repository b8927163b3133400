"""The request's texts, each led by the name that the request gives it, since that can be a value's only cue."""

import re
from collections.abc import Iterator

from dlos_privacy.credentials import PASSWORD_NAME
from dlos_privacy.national_ids import US_CUE
from dlos_privacy.pins import CODE_NAME, PIN_NAME
from dlos_sdk import CheckRequest, text_fields

_LONGEST_NAME = 60
_TURN = re.compile(r"history\[(\d+)\]\.content(?:\[\d+\]\.text)?|prompt")
_ASKED_FOR = re.compile(rf"{US_CUE.pattern}|{PASSWORD_NAME}|{PIN_NAME}|{CODE_NAME}")
_BARE_ANSWER = re.compile(r"\s*(?:\S{6,64}|\d{3,5}\.?)\s*")
_QUESTION_LENGTH = 160


def named_fields(call: CheckRequest) -> Iterator[tuple[str, str, str]]:
    """Path, text and lead. The lead names the text's key, or for a one-word turn, what the turn before asked for."""
    request = call.request
    for path, text in text_fields(request):
        lead = ""
        if turn := _TURN.fullmatch(path):
            if _BARE_ANSWER.fullmatch(text) and (name := _asked_for(call, int(turn[1] or len(request.history)))):
                lead = f"{name}: "
        elif path.startswith(("facts", "metadata", "history[")) and not path.endswith("#key"):
            name = path[-_LONGEST_NAME:].rpartition(".")[2].partition("[")[0].removesuffix('"]')
            # The quote marks a literal, as it would if the same field came as JSON text.
            lead = f'{name}: "'
        yield path, text, lead


def _asked_for(call: CheckRequest, turn: int) -> str:
    history = call.request.history
    if turn:
        before = history[turn - 1].fields
        question = before["content"].string_value if "content" in before else ""
    else:
        # With a session, the question is the last stored turn.
        stored = len(call.conversation.turns) - len(history)
        question = call.conversation.turns[stored - 1].text if stored > 0 else ""
    names = _ASKED_FOR.findall(question[-_QUESTION_LENGTH:].lower())
    return names[-1] if names else ""
