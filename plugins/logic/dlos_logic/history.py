"""What lets the assistant depart from its own words: an open correction, a tool's result or the user's request."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from dlos_logic.lexicon import CUES, stems_of
from dlos_logic.statements import Statement, turn_of
from dlos_sdk import CheckRequest
from dlos_sdk.v1.analysis_pb2 import ORIGIN_ASSISTANT, ORIGIN_TOOL, ORIGIN_USER
from dlos_sdk.values import keys as value_keys

# A correction covers its own sentence and this many after it.
_CORRECTION_REACH = 2


class History:
    def __init__(self, call: CheckRequest, statements: Sequence[Statement]) -> None:
        self._call = call
        self._statements = statements

    def excuses(self, earlier: Statement, later: Statement) -> bool:
        if earlier.is_fact:
            return False
        if earlier.turn == later.turn:
            reach = range(max(earlier.claim.sentence + 1, later.claim.sentence - 1), later.claim.sentence + 1)
            return later.in_output and any(sentence in self._corrections for sentence in reach)
        return (
            self._corrects_openly(later)
            or self._last_request > earlier.turn
            or (later.refers_back and self._last_new_topic > earlier.turn)
            or self._was_corrected(earlier, later)
            or self._tool_changed(earlier, later)
        )

    def _corrects_openly(self, later: Statement) -> bool:
        """The admission may open the output, or stand before or after the new statement."""
        sentence = later.claim.sentence
        near = range(sentence - _CORRECTION_REACH, sentence + 2)
        return later.in_output and (
            "change" in later.cues or any(number in self._corrections for number in (0, 1, *near))
        )

    def _was_corrected(self, earlier: Statement, later: Statement) -> bool:
        """Whether a turn in between corrected something, and said what is now said again."""
        news = later.keys - earlier.keys or later.keys
        return any(self._last_corrected.get(key, -1) > earlier.turn for key in news)

    def _tool_changed(self, earlier: Statement, later: Statement) -> bool:
        def returned(keys: set[Hashable]) -> bool:
            return any(self._last_returned.get(key, -1) > earlier.turn for key in keys)

        old, new = set(_search_keys(earlier)), set(_search_keys(later))
        old_values = {key for key in old - new if not isinstance(key, str)}
        # A result on the same matter excuses a value computed from it, unless it only repeats the old one.
        # So does a bare one, such as a calculator's, which does not say what it is about.
        computed = bool(old_values) and self._last_bare_result > earlier.turn
        return returned(new - old) or ((computed or returned(new)) and not returned(old_values))

    @cached_property
    def _corrections(self) -> frozenset[int]:
        sentences = enumerate(self._call.analysis.sentences)
        end = self._call.span.end
        return frozenset(n for n, s in sentences if s.start < end and CUES["correction"].search(s.text))

    @cached_property
    def _last_request(self) -> int:
        turns = self._call.conversation.turns
        if CUES["request"].search(self._call.request.prompt):
            return len(turns)
        asked = (n for n, turn in enumerate(turns) if turn.origin == ORIGIN_USER and CUES["request"].search(turn.text))
        return max(asked, default=-1)

    @cached_property
    def _last_new_topic(self) -> int:
        """The last turn in which the user named something new, to which "it" or "the price" may now refer."""
        turns = [(turn.origin, turn.text) for turn in self._call.conversation.turns]
        last = -1
        named: set[str] = set()
        for number, (origin, text) in enumerate([*turns, (ORIGIN_USER, self._call.request.prompt)]):
            if origin in (ORIGIN_USER, ORIGIN_ASSISTANT):
                stems = set(stems_of(CUES["small_talk"].sub(" ", text.lower())))
                last = number if origin == ORIGIN_USER and not stems <= named else last
                named |= stems
        return last

    @cached_property
    def _last_corrected(self) -> dict[str, int]:
        correcting = {
            number
            for number, turn in enumerate(self._call.conversation.turns)
            if turn.origin == ORIGIN_ASSISTANT
            and (CUES["correction"].search(turn.text) or CUES["change"].search(turn.text))
        }
        return {key: said.turn for said in self._statements if said.turn in correcting for key in said.keys}

    @cached_property
    def _last_bare_result(self) -> int:
        results = (p for p in self._call.analysis.passages if p.origin == ORIGIN_TOOL and not p.HasField("field"))
        return max((turn_of(p.source) for p in results if p.values and len(p.terms) <= 2), default=-1)

    @cached_property
    def _last_returned(self) -> dict[Hashable, int]:
        """The last turn in which a tool's name or result held each term and value."""
        last: dict[Hashable, int] = {}
        for passage in self._call.analysis.passages:
            if passage.origin == ORIGIN_TOOL:
                found = [*passage.terms, *(key for value in passage.values for key in value_keys(value))]
                last.update(dict.fromkeys(found, turn_of(passage.source)))
        for number, turn in enumerate(self._call.conversation.turns):
            for stem in (stem for call in turn.tool_calls for stem in stems_of(call.name.lower())):
                last[stem] = max(number + 1, last.get(stem, -1))
        return last


def _search_keys(statement: Statement) -> Iterator[Hashable]:
    values = statement.claim.values
    for word in statement.claim.words:
        if word.content and not any(value.start <= word.start < value.end for value in values):
            yield word.term
    for value in values:
        yield from value_keys(value)
