"""Has the reader judge a text against passages, and turns its judgements into units."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from dlos_facts.blocks import is_document
from dlos_facts.citations import cited_blocks, cited_passage, miscited, seems_miscited
from dlos_facts.corrections import candidates, is_certain
from dlos_facts.disputes import dispute_of
from dlos_facts.explanation import Demands, citation_of, quoting_unit, unit_of
from dlos_facts.framing import ENGLISH, EVIDENCE_WORDS, Frame, Framer
from dlos_facts.judgement import FLAGGED, Judgement, judgements_of
from dlos_facts.plain_values import with_plain_fault
from dlos_facts.question import question_of
from dlos_facts.spans import Spanned, overlap, overlapping
from dlos_facts.translation import nearness
from dlos_sdk import CheckRequest, Host, Unit, claims_to_judge
from dlos_sdk.v1 import analysis_pb2 as pb

# A window this long that a source has word for word needs no model.
_QUOTED_SENTENCES = 8
_SURELY_RIGHT = 0.12
# An answer may follow either of two sources that conflict, unless the reader is this sure that it is the outdated one.
_SURELY_OUTDATED, _IN_DISPUTE = 0.75, 0.45
# A second reading costs as much as the first.
_MOST_SECOND_READINGS = 6


class Reader:
    def __init__(
        self,
        call: CheckRequest,
        host: Host,
        passages: Sequence[pb.Passage],
        demands: Demands,
        language: str,
        unjudged: list[str],
    ) -> None:
        """For each claim that no reader can read, it adds the cause to `unjudged`."""
        self._host, self._passages, self._demands, self._unjudged = host, passages, demands, unjudged
        self._call, self._question = call, question_of(call)
        by_meaning = None if language == ENGLISH else partial(nearness, host, unjudged)
        self._framer = Framer(self._question, passages, EVIDENCE_WORDS[call.profile or "fast"], language, by_meaning)
        self._second_readings = 0

    def output_units(self, sentences: Sequence[pb.Sentence], first: int, end: int) -> Iterator[Unit]:
        """For the output's sentences from `first` to `end`."""
        output, claims = self._call.request.output, claims_to_judge(self._call)
        return self._units(
            output, self._framer.frames(output, sentences, first, end), claims, self._call.analysis.required
        )

    def units(self, text: str, sentences: Sequence[pb.Sentence]) -> Iterator[Unit]:
        """For another text, such as a call's argument."""
        return self._units(text, self._framer.frames(text, sentences, 0, len(sentences)), (), ())

    def _units(
        self, text: str, frames: Iterable[Frame], all_claims: Sequence[pb.Claim], required: Sequence[Spanned]
    ) -> Iterator[Unit]:
        unread = []
        for frame in frames:
            if quoted := self._quoted(frame):
                yield from map(quoting_unit, frame.sentences, quoted)
            else:
                unread.append(frame)
        for frame, judgements in zip(unread, self._judged(unread), strict=True):
            for judgement in self._without_typed_passages(frame, judgements):
                if _is_required(judgement, required):
                    continue
                claims = overlapping(all_claims, judgement)
                for claim in claims:
                    judgement = with_plain_fault(judgement, claim, self._question)
                # With no evidence at all, the reader takes even a greeting for a claim.
                if frame.blocks or claims or judgement.entries:
                    yield from self._units_of(judgement, text, claims)

    def _judged(self, frames: Sequence[Frame]) -> list[list[Judgement]]:
        readings = self._host.read([frame.window for frame in frames])
        pairs = list(zip(frames, readings, strict=True))
        self._unjudged += [each.unjudged for frame, each in pairs if each.unjudged for _ in frame.sentences]
        return [[] if reading.unjudged else list(judgements_of(frame, reading)) for frame, reading in pairs]

    def _units_of(self, judgement: Judgement, text: str, claims: Sequence[pb.Claim]) -> Iterator[Unit]:
        dispute, selector = dispute_of(judgement), self._framer.selector
        if dispute and judgement.risk < _SURELY_OUTDATED and all(entry.is_stated for entry in judgement.entries):
            judgement = replace(judgement, most_risk=_IN_DISPUTE)
        unit = unit_of(judgement, text, self._demands)
        if unit is None:
            return
        if judgement.is_flagged and not dispute:
            self._correct(unit, judgement, text, claims)
        elif not judgement.is_flagged and (cited := cited_passage(judgement, selector)):
            if dispute or seems_miscited(judgement, cited, selector):
                alone = self._again(judgement, replace(judgement.frame, blocks=cited_blocks(judgement)))
                unit = miscited(alone, judgement, text) if alone and alone.is_flagged else unit
            elif all(citation.id != cited.source for citation in unit.evidence[:1]):
                _cite_first(unit, cited)
            dispute = None
        yield unit
        yield from [dispute] if dispute else ()

    def _without_typed_passages(self, frame: Frame, judgements: list[Judgement]) -> list[Judgement]:
        """What a user could have typed supports a claim only where no other evidence goes against it."""
        trusted = [block for block in frame.blocks if not block.passages[0].from_user]
        if len(trusted) == len(frame.blocks) or not trusted or not judgements:
            return judgements
        (others,) = self._judged([replace(frame, blocks=trusted)])

        def decisive(with_them: Judgement, without: Judgement) -> Judgement:
            is_settled = without.contradiction >= FLAGGED if without.is_flagged else without.claim >= FLAGGED
            return without if is_settled else with_them

        return list(map(decisive, judgements, others))

    def _correct(self, unit: Unit, judgement: Judgement, text: str, claims: Sequence[pb.Claim]) -> None:
        """A value is offered only if the clause then reads as surely right, and with no other value."""
        # Only the English reader has the job of telling whether a value is certain.
        options = candidates(judgement, text, claims, self._question) if judgement.frame.language == ENGLISH else ()
        if not options or self._second_readings + len(options) > _MOST_SECOND_READINGS:
            return
        tried = [(self._again(judgement, option.frame), option) for option in options]
        passing = [(again.risk, option) for again, option in tried if again and not again.is_flagged]
        if len(passing) == 1 and passing[0][0] < _SURELY_RIGHT and is_certain(passing[0][1], self._host):
            option = passing[0][1]
            quote = unit.focus if unit.HasField("focus") else unit
            if quote.start <= option.start and option.end <= quote.end:
                unit.replacement = text[quote.start : option.start] + option.text + text[option.end : quote.end]
                said = text[option.start : option.end]
                unit.message = f"The output says “{said}”, but the evidence says “{option.text}”. Correct the claim."
                _cite_first(unit, option.passage)

    def _again(self, judgement: Judgement, frame: Frame) -> Judgement | None:
        self._second_readings += 1
        if self._second_readings > _MOST_SECOND_READINGS:
            return None
        return next((each for each in self._judged([frame])[0] if each.start == judgement.start), None)

    def _quoted(self, frame: Frame) -> Sequence[pb.Passage]:
        """The run of passages that are the window's sentences, one for one."""
        texts = [sentence.text for sentence in frame.sentences]
        if len(texts) < _QUOTED_SENTENCES or texts[0] not in self._places:
            return ()
        run = self._passages[self._places[texts[0]] :][: len(texts)]
        return run if [passage.text for passage in run] == texts and run[0].source == run[-1].source else ()

    @cached_property
    def _places(self) -> dict[str, int]:
        return {p.text: n for n, p in enumerate(self._passages) if is_document(p) and not p.from_user}


def _is_required(judgement: Judgement, required: Sequence[Spanned]) -> bool:
    """Text that a rule requires is the operator's, and no claim."""
    words = [word for word, _ in judgement.words if any(map(str.isalnum, word.text))]
    return bool(words) and all(any(overlap(span, word) for span in required) for word in words)


def _cite_first(unit: Unit, passage: pb.Passage) -> None:
    first = citation_of(passage)
    others = [each for each in unit.evidence if each != first]
    del unit.evidence[:]
    unit.evidence.extend([first, *others])
