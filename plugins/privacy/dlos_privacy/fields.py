"""The request's texts, each led by the name that the request gives it, since that can be a value's only cue."""

import re
from collections.abc import Iterator

from dlos_privacy.credentials import PASSWORD_NAME
from dlos_privacy.national_ids import US_CUE
from dlos_sdk import ValidateRequest, text_fields

_LONGEST_NAME = 60
_TURN = re.compile(r"history\[(\d+)\]\.content(?:\[\d+\]\.text)?|prompt")
_ASKED_FOR = re.compile(rf"{US_CUE.pattern}|{PASSWORD_NAME}")
_BARE_ANSWER = re.compile(r"\s*\S{6,64}\s*")
_QUESTION_LENGTH = 160


def named_fields(request: ValidateRequest) -> Iterator[tuple[str, str, str]]:
    """Path, text and lead. The lead names the text's key, or for a one-word turn, what the turn before asked for."""
    for path, text in text_fields(request):
        lead = ""
        if turn := _TURN.fullmatch(path):
            if _BARE_ANSWER.fullmatch(text) and (name := _asked_for(request, int(turn[1] or len(request.history)))):
                lead = f"{name}: "
        elif path.startswith(("facts", "metadata", "history[")) and not path.endswith("#key"):
            name = path[-_LONGEST_NAME:].rpartition(".")[2].partition("[")[0].removesuffix('"]')
            # The quote marks a literal, as it would if the same field came as JSON text.
            lead = f'{name}: "'
        yield path, text, lead


def _asked_for(request: ValidateRequest, turn: int) -> str:
    if not turn or "content" not in (before := request.history[turn - 1].fields):
        return ""
    names = _ASKED_FOR.findall(before["content"].string_value[-_QUESTION_LENGTH:].lower())
    return names[-1] if names else ""
