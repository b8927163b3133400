"""Judges claims by the request's `knowledge`: each by what is retrieved for it alone."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from dlos_facts.alignment import claim_keys
from dlos_facts.explanation import counts, dispute_of, unit_of
from dlos_facts.index import PassageIndex
from dlos_facts.judging import Judge, Judgement
from dlos_facts.reading import EvidenceReader
from dlos_sdk import CheckRequest, Host, Label, Query, Unit
from dlos_sdk.plugin import Retrieved
from dlos_sdk.v1 import analysis_pb2 as pb

_EARLIER_CLAIMS, _EARLIER_TURNS = 8, 4
_TURN_CHARACTERS, _CONTEXT_CHARACTERS = 500, 1500
_OWN_PASSAGES = 4
_MOSTLY_ABSENT = 0.5
_EVIDENCE = (pb.ORIGIN_EVIDENCE, pb.ORIGIN_TOOL)
_PROVEN_RISK, _REFUTED_RISK = 0.01, 0.99


class Consultation:
    def __init__(self, call: CheckRequest, host: Host, judge: Judge) -> None:
        self._call, self._host, self._judge = call, host, judge
        self.unjudged: list[str] = []
        """Why each claim was not judged, or not by all sources."""
        self.disputes: list[Unit] = []

    def revised(self, units: Sequence[Unit], claims: Sequence[pb.Claim]) -> list[Unit]:
        """The request's evidence comes first. Knowledge decides what that leaves open, or only the user said."""
        judged = {(unit.start, unit.end): unit for unit in units}
        hearsay = {p.source for p in self._call.analysis.passages if p.origin in (pb.ORIGIN_USER, pb.ORIGIN_PROMPT)}

        def is_open(unit: Unit | None) -> bool:
            if unit and unit.label == Label.LABEL_SUPPORTED:
                return not unit.working and bool(unit.evidence) and unit.evidence[0].id in hearsay
            # The model also finds contradictions in evidence that is about something else.
            aside = bool(unit and unit.features.get("absent_share", 0) >= _MOSTLY_ABSENT)
            return not unit or unit.rule_id == "unsupported" or aside

        found = self._units([claim for claim in claims if is_open(judged.get((claim.start, claim.end)))])
        beside_evidence = self._call.analysis.has_evidence
        new = {(u.start, u.end): u for u in found if not beside_evidence or u.label != Label.LABEL_UNSUPPORTED}
        return [*(unit for unit in units if (unit.start, unit.end) not in new), *new.values()]

    def _units(self, claims: Sequence[pb.Claim]) -> Iterator[Unit]:
        found = self._host.retrieve(self._queries(claims), self._context())
        # What the system and the user said still counts, as it does beside evidence.
        said = PassageIndex([p for p in self._call.analysis.passages if p.origin not in _EVIDENCE])
        passages = {id(passage): passage for each in found for passage in each.passages}

        @lru_cache(maxsize=8)
        def reader(retrieved: tuple[int, ...], own: tuple[int, ...]) -> EvidenceReader:
            return EvidenceReader([*(passages[key] for key in retrieved), *(said.passages[n] for n in own)])

        pending: list[tuple[pb.Claim, EvidenceReader]] = []
        failures: list[str] = []
        for claim, each in zip(claims, found, strict=True):
            if each.verdict:
                yield _graph_unit(claim, each)
            else:
                own = sorted(said.search(claim_keys(claim, said))[:_OWN_PASSAGES])
                pending.append((claim, reader(tuple(map(id, each.passages)), tuple(own))))
                failures.append(each.failure)
        for judgement, failure in zip(self._judge.judge(pending), failures, strict=True):
            if unit := self._unit(judgement, failure):
                yield unit

    def _unit(self, judgement: Judgement, failure: str) -> Unit | None:
        unit = unit_of(judgement, self._call.request.output, self._call.request.knowledge)
        if cause := judgement.unjudged or failure:
            self.unjudged.append(cause)
        # The source that failed might have borne it out.
        if judgement.unjudged or (failure and unit.label == Label.LABEL_UNSUPPORTED):
            return None
        if judgement.reading.disputes:
            self.disputes.append(dispute_of(judgement))
        return unit if counts(judgement) else None

    def _queries(self, claims: Sequence[pb.Claim]) -> list[Query]:
        said = self._call.analysis.claims
        positions = {(claim.start, claim.end): position for position, claim in enumerate(said)}
        asked = self._asked()
        queries = []
        for claim in claims:
            position = positions[claim.start, claim.end]
            earlier = [other.text for other in said[max(0, position - _EARLIER_CLAIMS) : position]]
            queries.append(Query(text=claim.text, before=[*reversed(earlier), *asked]))
        return queries

    def _asked(self) -> list[str]:
        """The prompt and the last turns, the nearest first."""
        turns = [t.text for t in self._call.conversation.turns if t.origin in (pb.ORIGIN_USER, pb.ORIGIN_ASSISTANT)]
        texts = filter(None, [self._call.request.prompt, *reversed(turns[-_EARLIER_TURNS:])])
        return [text[-_TURN_CHARACTERS:].strip() for text in texts]

    def _context(self) -> str:
        said = " ".join(claim.text for claim in self._call.analysis.claims)
        return " ".join([*self._asked()[:1], said[:_CONTEXT_CHARACTERS]])


def _graph_unit(claim: pb.Claim, found: Retrieved) -> Unit:
    holds = found.verdict == Label.LABEL_SUPPORTED
    path = " → ".join(step.quote for step in found.path)
    verdict = "bears out" if holds else "contradicts"
    return Unit(
        start=claim.start,
        end=claim.end,
        part="claim",
        label=found.verdict,
        risk=_PROVEN_RISK if holds else _REFUTED_RISK,
        evidence=found.path,
        rule_id="contradicted",
        working=path,
        message=f"The graph {verdict} “{claim.text.rstrip('.。')}”: {path}." + " Correct the claim." * (not holds),
    )
