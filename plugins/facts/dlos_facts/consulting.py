"""Judges the output by the request's `knowledge`: by what is retrieved for each of its claims."""

from bisect import bisect_left
from collections.abc import Sequence

from dlos_facts.blocks import is_document
from dlos_facts.judgement import FLAGGED
from dlos_facts.judging import Judge
from dlos_facts.spans import overlap
from dlos_sdk import CheckRequest, Host, Label, Query, Unit, claims_to_judge
from dlos_sdk.plugin import Retrieved
from dlos_sdk.v1 import analysis_pb2 as pb

_EARLIER_CLAIMS, _EARLIER_TURNS = 8, 4
_TURN_CHARACTERS, _CONTEXT_CHARACTERS = 500, 1500
_MOST_SECOND_READINGS = 3
_PROVEN_RISK, _REFUTED_RISK = 0.01, 0.99


class Consultation:
    def __init__(self, call: CheckRequest, host: Host, judge: Judge) -> None:
        self._call, self._host, self._judge = call, host, judge
        self.passages: list[pb.Passage] = []
        """All that were retrieved."""

    def revised(self, units: Sequence[Unit]) -> list[Unit]:
        """The request's evidence comes first. Knowledge decides what that leaves open, or only a user said."""
        analysis = self._call.analysis
        trusted = {(p.source, p.start): p for p in analysis.passages if is_document(p) and not p.from_user}

        def rests_on_evidence(unit: Unit) -> bool:
            """The reader always points at some passage, even where all are about something else."""
            words = {w.term for c in analysis.claims if overlap(c, unit) for w in c.words if w.content}
            cited = (trusted[each.id, each.start] for each in unit.evidence if (each.id, each.start) in trusted)
            return bool(unit.working) or any(not words or words.intersection(passage.terms) for passage in cited)

        settled = [unit for unit in units if unit.label != Label.LABEL_UNSUPPORTED and rests_on_evidence(unit)]
        claims = [claim for claim in self._statements() if not any(overlap(claim, unit) for unit in settled)]
        found = list(zip(claims, self._host.retrieve(self._queries(claims), self._context()), strict=True))
        new = [_graph_unit(claim, each) for claim, each in found if each.verdict]
        found = [(claim, each) for claim, each in found if not each.verdict]
        if found:
            new += [unit for unit in self._read(found) if not any(overlap(unit, other) for other in (*settled, *new))]
        new = [unit for unit in new if not analysis.has_evidence or unit.label != Label.LABEL_UNSUPPORTED]
        return [*(unit for unit in units if not any(overlap(unit, other) for other in new)), *new]

    def _statements(self) -> list[pb.Claim]:
        """The claims, and each other sentence with a value, since a question or a heading may hide one."""
        claims = claims_to_judge(self._call)
        others = [s for s in self._judge.sentences if s.values and s.text and not any(overlap(s, c) for c in claims)]
        return claims + [pb.Claim(start=s.start, end=s.end, text=s.text) for s in others]

    def _read(self, found: Sequence[tuple[pb.Claim, Retrieved]]) -> list[Unit]:
        distinct = {id(passage): passage for _, each in found for passage in each.passages}.values()
        sources = {source: n for n, source in enumerate(dict.fromkeys(passage.source for passage in distinct))}
        self.passages = sorted(distinct, key=lambda passage: sources[passage.source])
        # What the system and the user said still counts, as it does beside evidence.
        said = [passage for passage in self._call.analysis.passages if not is_document(passage)]
        units = self._judge.units([*self.passages, *said])
        # What was retrieved for one claim may be about a thing that is only like another's.
        for claim, each in [pair for pair in found if _rests_on_others(*pair, units)][:_MOST_SECOND_READINGS]:
            own = [unit for unit in self._judge.units([*each.passages, *said]) if overlap(unit, claim)]
            units = [u for u in units if not overlap(u, claim) and not any(overlap(u, other) for other in own)] + own
        for unit in (each for each in units if each.risk >= FLAGGED and not self.passages):
            unit.message = unit.message.replace(". Remove", f" in {', '.join(self._call.request.knowledge)}. Remove")
        failed = [(claim, each.failure) for claim, each in found if each.failure and not _is_borne_out(claim, units)]
        self._judge.unjudged += [failure for _, failure in failed]
        # The source that failed might have borne it out.
        return [u for u in units if u.label != Label.LABEL_UNSUPPORTED or not any(overlap(u, c) for c, _ in failed)]

    def _queries(self, claims: Sequence[pb.Claim]) -> list[Query]:
        said, asked = self._call.analysis.claims, self._asked()
        starts = [claim.start for claim in said]
        queries = []
        for claim in claims:
            position = bisect_left(starts, claim.start)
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


def _is_borne_out(claim: pb.Claim, units: Sequence[Unit]) -> bool:
    """By a source that did answer."""
    own = [unit for unit in units if overlap(unit, claim)]
    is_cited = any(each.HasField("place") for unit in own for each in unit.evidence)
    return is_cited and all(unit.label == Label.LABEL_SUPPORTED for unit in own)


def _rests_on_others(claim: pb.Claim, found: Retrieved, units: Sequence[Unit]) -> bool:
    own = {(passage.source, passage.start) for passage in found.passages}
    supported = [unit for unit in units if unit.label == Label.LABEL_SUPPORTED and overlap(unit, claim)]
    cited = [(each.id, each.start) for unit in supported for each in unit.evidence if each.HasField("place")]
    return bool(cited) and own.isdisjoint(cited)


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
