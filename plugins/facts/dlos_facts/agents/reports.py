"""Holds what an agent reports against how its last calls went: all failed, or a search found nothing."""

import json
import re
from functools import cached_property

from dlos_facts.agents.cues import WORDS, are_akin, says, words_of
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.outcome import Outcome, contradicted
from dlos_sdk.calls import Call
from dlos_sdk.v1 import analysis_pb2 as pb

_NOTHING = re.compile(r"\W*(?:none|null|no \w+(?: \w+)?)?\W*", re.IGNORECASE)
_LONGEST_EMPTY = 200
_MAX_QUOTE = 100
_EXCLAMATION_WORDS = 4


class ReportJudge:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def judge(self, clause: pb.Claim, *, is_news: bool) -> Outcome | None:
        """`is_news` says that it has words which the conversation lacks."""
        if not self._latest:
            return None
        call, text = self._latest[-1], clause.text
        denies = any(word.term == "not" for word in clause.words) or says("absence", text)
        result = " ".join(call.result.split())[:_MAX_QUOTE]
        passages = self._ledger.result_of(call)
        if call.failed and (denies or says("failure", text)):
            return Outcome(passages=passages, working=f"{call.name} failed")
        if all(each.failed for each in self._latest) and not says("unreal", text):
            knows_nothing = all(each.failed for each in self._ledger.calls)
            if says("success", text) or (is_news and knows_nothing and not says("reason", text)):
                message = f"The output says “{text.rstrip('.')}”, but the call {call.name} failed: “{result}”."
                return contradicted(message, passages, "action-failed")
        if not call.failed and len(clause.words) <= _EXCLAMATION_WORDS and says("success", text):
            return Outcome(passages=passages)
        if self._found_nothing(call):
            if denies:
                return Outcome(passages=passages, working=f"{call.name} found nothing")
            if says("presence", text) and all(map(self._found_nothing, self._latest)):
                return contradicted(f"The output says “{text.rstrip('.')}”, but {call.name} found nothing.", passages)
        elif says("none", text) and not call.failed and self._denies_results(clause, call):
            return contradicted(f"The output says “{text.rstrip('.')}”, but {call.name} found some.", passages)
        return None

    def _denies_results(self, clause: pb.Claim, call: Call) -> bool:
        """Whether it denies just what the call asked for. With one more condition, it may be right."""
        source = f"history[{call.result_turn}]"
        root, name = self._ledger.roots.get(source), words_of(call.name)
        asked = [*name, *(term for fact in self._ledger.arguments[source] for term in fact.passage.terms)]
        terms = {word.term for word in clause.words if word.content} - WORDS["service"]
        is_list = bool(root and root.children and not root.fields and not self._ledger.is_write(call))
        is_on_it = any(are_akin(term, word) for term in terms for word in name)
        return is_list and is_on_it and all(any(are_akin(term, word) for word in asked) for term in terms)

    @cached_property
    def _latest(self) -> list[Call]:
        """Those since the user last spoke. A note to itself, which has no result, tells nothing."""
        return [call for call in self._ledger.calls if call.turn > self._ledger.last_request and call.result.strip()]

    def _found_nothing(self, call: Call) -> bool:
        if self._ledger.is_write(call) or call.failed or len(call.result) > _LONGEST_EMPTY:
            return False
        try:
            result = json.loads(call.result)
        except (ValueError, RecursionError):
            return bool(_NOTHING.fullmatch(call.result))
        lists = [value for value in result.values() if isinstance(value, list)] if isinstance(result, dict) else []
        return result in ([], {}, None) or (bool(lists) and not any(lists) and len(result) <= 3)
