"""Keeps what only a system turn or a user said out of repairs, rewrites and the findings that travel with an answer."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from dlos.text.words import GRAMMAR, terms_of
from dlos_sdk.v1.analysis_pb2 import ORIGIN_SYSTEM, ORIGIN_TOOL, ORIGIN_USER
from dlos_sdk.v1.checker_pb2 import ACTION_REDACT, Conversation, Unit
from dlos_sdk.v1.validate_pb2 import AXIS_SAS, Citation, Finding, ValidateRequest

_QUOTED_WORDS = 4
_UNSAID = "It does not agree with the conversation. Leave it out."


class Hearsay:
    """The sources that supply no value: the prompt, all turns but a tool's, and evidence that a user could type."""

    def __init__(self, request: ValidateRequest, conversation: Conversation) -> None:
        turns = {f"history[{number}]": turn for number, turn in enumerate(conversation.turns)}
        spoken = [turn.text for turn in turns.values() if turn.origin in (ORIGIN_SYSTEM, ORIGIN_USER)]
        system = {turn.text for turn in turns.values() if turn.origin == ORIGIN_SYSTEM}
        self._ids = {"prompt", *(name for name, turn in turns.items() if turn.origin != ORIGIN_TOOL)}
        self._texts = [request.prompt, *spoken]
        self._trusted = [turn.text for turn in turns.values() if turn.origin == ORIGIN_TOOL]
        self._trusted.append(str(dict(conversation.facts.items())))
        for number, evidence in enumerate(request.evidence, 1):
            # The proxy can offer a system turn as evidence.
            if evidence.from_user or evidence.text in system:
                self._ids.add(evidence.id or str(number))
                self._texts.append(evidence.text)
            else:
                self._trusted.append(evidence.text)

    def has(self, source: str) -> bool:
        return source in self._ids

    def refuse_replacements(self, units: Iterable[Unit], output: str) -> None:
        """Such a unit stays a finding, and repair then treats it as one with no remedy."""
        for unit in units:
            if unit.HasField("replacement") and unit.action != ACTION_REDACT:
                known = [output[unit.start : unit.end], *self._trusted_quotes(unit.evidence)]
                new = _terms([unit.replacement]) - _terms(known) - GRAMMAR
                cites = bool(unit.evidence) and self.has(unit.evidence[0].id)
                if cites or (unit.axis != AXIS_SAS and new & self._terms):
                    unit.ClearField("replacement")

    def supplies(self, rewrite: str, draft: str, citations: Iterable[Citation]) -> bool:
        """Whether a rewrite has a new figure that only hearsay gives."""
        new = _figures(_terms([rewrite]) - _terms([draft])) & self._terms
        return bool(new and new - _terms([*self._trusted, *self._trusted_quotes(citations)]))

    def without(self, finding: Finding) -> Finding:
        """A copy that gives none of it away."""
        trusted = [cited for cited in finding.evidence if not self.has(cited.id)]
        rests_on_it = bool(finding.evidence) and self.has(finding.evidence[0].id)
        tells = rests_on_it or _repeats(finding, self._marks, trusted)
        return Finding(
            start=finding.start,
            end=finding.end,
            quote=finding.quote,
            message=_UNSAID if tells else finding.message,
            evidence=trusted,
        )

    @cached_property
    def _terms(self) -> set[str]:
        return _terms(self._texts)

    @cached_property
    def _marks(self) -> set[str]:
        return _marks(self._texts)

    def _trusted_quotes(self, citations: Iterable[Citation]) -> list[str]:
        return [cited.quote for cited in citations if not self.has(cited.id)]


def discreet_messages(findings: Sequence[Finding], conversation: Conversation) -> list[str]:
    """Their messages, but for those that may quote a system turn.

    A stored conversation has more turns than this one, under other numbers, so a cited turn is known by its text.
    """
    system = [turn.text for turn in conversation.turns if turn.origin == ORIGIN_SYSTEM]
    others = [turn.text for turn in conversation.turns if turn.origin != ORIGIN_SYSTEM]
    marks = _marks(system) if findings else set()

    def is_secret(cited: Citation) -> bool:
        return cited.id.startswith(("history[", "messages[")) and not any(cited.quote in text for text in others)

    return [
        _UNSAID if any(map(is_secret, each.evidence)) or _repeats(each, marks, each.evidence) else each.message
        for each in findings
    ]


def _repeats(finding: Finding, marks: set[str], open_citations: Iterable[Citation]) -> bool:
    """A checker may quote what it does not cite."""
    return bool((_marks([finding.message]) & marks) - _marks([finding.quote, *(c.quote for c in open_citations)]))


def _marks(texts: Iterable[str]) -> set[str]:
    """What would show that a text is quoted: its figures, and its runs of words."""
    marks: set[str] = set()
    for terms in map(terms_of, texts):
        marks |= _figures(terms)
        marks.update(" ".join(terms[n : n + _QUOTED_WORDS]) for n in range(len(terms) - _QUOTED_WORDS + 1))
    return marks


def _terms(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in terms_of(text)}


def _figures(terms: Iterable[str]) -> set[str]:
    return {term for term in terms if term[:1].isdigit()}
