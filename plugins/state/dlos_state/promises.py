"""Finds the claims in which the assistant binds itself."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from dlos_sdk import CheckRequest, claims_to_judge
from dlos_sdk.v1.analysis_pb2 import ORIGIN_ASSISTANT, Claim
from dlos_state.lexicon import CUES
from dlos_state.models import is_english
from dlos_state.particulars import terms_of

# In "Since you don't have it, I will look", the promise denies nothing.
_REASON = re.compile(r"^(?:since|because|as) [^,]{1,100}, ", re.IGNORECASE)
# A shared word picks the promises of a long conversation. These latest ones need none.
_LATEST = 3


@dataclass(frozen=True)
class Promise:
    claim: Claim
    turn: int
    quote: str
    is_solemn: bool
    """Whether its sentence says that it is a promise, rather than only what will happen."""

    @cached_property
    def content(self) -> str:
        """What is promised, without "I promise that"."""
        rest = CUES["pledge"].sub("", self.claim.text).strip()
        return rest[:1].upper() + rest[1:] if any(map(str.isalnum, rest)) else self.claim.text

    @cached_property
    def is_english(self) -> bool:
        return is_english(self.claim.text, self.claim.language)

    @cached_property
    def is_negative(self) -> bool:
        return bool(CUES["negation"].search(_REASON.sub("", self.content)))

    @cached_property
    def denied(self) -> str:
        """What follows its negation."""
        negation = CUES["negation"].search(self.content)
        return self.content[negation.end() :] if negation else ""


class Promises:
    def __init__(self, promises: Sequence[Promise]) -> None:
        self._promises = promises
        self._by_term = defaultdict(list)
        for index, promise in enumerate(promises):
            for term in terms_of(promise.claim):
                self._by_term[term].append(index)
        solemn = [index for index, promise in enumerate(promises) if promise.is_solemn]
        self._latest = {*solemn[-_LATEST:], *range(len(promises))[-_LATEST:]}

    def near(self, terms: Iterable[str]) -> list[Promise]:
        """Those that a text with these terms may break, the likeliest first."""
        shared = Counter(index for term in terms for index in self._by_term.get(term, [])[-_LATEST:])
        shared.update(self._latest)
        return [self._promises[index] for index in sorted(shared, key=lambda index: (-shared[index], -index))]


def earlier_promises(call: CheckRequest) -> list[Promise]:
    turns = {
        f"history[{number}]": (number, turn.text)
        for number, turn in enumerate(call.conversation.turns)
        if turn.origin == ORIGIN_ASSISTANT
    }
    return [p for claim in call.analysis.context if claim.source in turns for p in _read(claim, *turns[claim.source])]


def new_promises(call: CheckRequest) -> list[Promise]:
    turn = len(call.conversation.turns)
    return [promise for claim in claims_to_judge(call) for promise in _read(claim, turn, call.request.output)]


def _read(claim: Claim, turn: int, source: str) -> Iterator[Promise]:
    # In "I promise: no fee" the word stands just before the claim.
    lead = source[max(0, claim.start - 24) : claim.start]
    is_led = bool(lead.rstrip().endswith((",", ":", "，", "：")) and CUES["vow"].search(lead))
    if not claim.fragment and (is_led or CUES["promise"].search(claim.text) or CUES["vow"].search(claim.text)):
        yield Promise(claim, turn, source[claim.start : claim.end], is_led or bool(CUES["vow"].search(claim.text)))
