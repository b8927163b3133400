"""An output in the form in which a rejection keeps it, so that the two can be compared."""

import json
import re
import zlib
from bisect import bisect_right
from contextlib import suppress

from dlos_sdk.v1.analysis_pb2 import Analysis, Claim, Clause, Passage
from dlos_sdk.v1.validate_pb2 import ToolCall, ValidateRequest

TOOL_CALLS = "tool_calls"
CODE = "code"
# What the log has in the place of a personal value.
PLACEHOLDER = re.compile("‹[a-z]{4,}›")
_PERSONAL = re.compile(rf"{PLACEHOLDER.pattern}|[\w.+'-]{{1,64}}@[\w.-]*\w|\+?\(?\d(?:[ ().-]{{0,2}}\d){{6,}}")
_EXACT_CHARACTERS = 120


def statements_of(request: ValidateRequest, analysis: Analysis) -> list[Claim]:
    """Its claims, its other clauses, its code and its tool calls. Courtesy counts only where there is nothing else."""
    claims = [claim for claim in analysis.claims if not claim.implied]
    ends = [claim.end for claim in claims]

    def is_claimed(clause: Clause) -> bool:
        after = bisect_right(ends, clause.start)
        return after < len(claims) and claims[after].start < clause.end

    statements = list(claims)
    for sentence in analysis.sentences:
        if sentence.code:
            text = " ".join(request.output[sentence.start : sentence.end].split())
            statements.append(Claim(start=sentence.start, end=sentence.end, text=text, source=CODE))
        statements += (
            Claim(start=clause.start, end=clause.end, text=clause.text, language=sentence.language)
            for clause in sentence.clauses
            if not (clause.courtesy or is_claimed(clause) or clause.text.endswith((":", "：")))
        )
    statements += (Claim(text=_spelled(call), source=TOOL_CALLS) for call in request.tool_calls)
    return statements or [
        Claim(start=s.start, end=s.end, text=s.text, language=s.language) for s in analysis.sentences if s.text
    ]


def recall_text(statement: Claim) -> str:
    """What a rejection is found by. It reads the same with placeholders, and is short for what must recur exactly."""
    text = _PERSONAL.sub("…", statement.text)
    if statement.source in (CODE, TOOL_CALLS) and len(text) > _EXACT_CHARACTERS:
        # The checksum ranks the same call above others that begin alike.
        return f"{text[:_EXACT_CHARACTERS]} {zlib.crc32(text.encode()):x}"
    return text


def passage_digest(passage: Passage) -> int:
    return zlib.crc32(passage.text.encode())


def _spelled(call: ToolCall) -> str:
    arguments = call.arguments
    # A placeholder's marks stay as they are.
    with suppress(ValueError, RecursionError):
        arguments = json.dumps(json.loads(arguments), sort_keys=True).replace("\\u2039", "‹").replace("\\u203a", "›")
    return f"{call.name}({arguments})"
