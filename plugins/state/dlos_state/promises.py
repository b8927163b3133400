"""Finds the claims in which the assistant binds itself."""

from collections.abc import Iterable
from dataclasses import dataclass

from dlos_sdk.v1.analysis_pb2 import Claim
from dlos_state.lexicon import CUES


@dataclass(frozen=True)
class Promise:
    claim: Claim

    @property
    def content(self) -> str:
        """What is promised, without "I promise that"."""
        rest = CUES["pledge"].sub("", self.claim.text).strip()
        return rest[:1].upper() + rest[1:] if any(map(str.isalnum, rest)) else self.claim.text

    @property
    def turn(self) -> int:
        return int(self.claim.source.removeprefix("history[").removesuffix("]"))


def find_promises(claims: Iterable[Claim]) -> list[Promise]:
    return [
        Promise(claim)
        for claim in claims
        if not claim.source.startswith("facts.") and not claim.fragment and CUES["promise"].search(claim.text)
    ]
