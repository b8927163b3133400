"""Checks links and citations: a link that no source gives, a mark that points nowhere, a source that is silent."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dlos_facts.blocks import Block
from dlos_facts.explanation import citation_of, quoted
from dlos_facts.judgement import FLAGGED, Judgement
from dlos_facts.selection import Selector
from dlos_sdk import CheckRequest, Label, Unit
from dlos_sdk.v1.analysis_pb2 import Passage, Sentence

_LINK = re.compile(
    r"(?:https?://|\bwww\.)[^\s<>\"'`()\[\]{}|\\]{1,2000}|\b[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}",
    re.IGNORECASE | re.ASCII,
)
_NUMBER = re.compile(r"\d{1,9}")
_RISK = 0.9
# Another source must have this many times as much of a claim's words, before the cited one is read alone.
_CLEARLY_MORE = 1.2


def unknown_links(call: CheckRequest, sentences: Sequence[Sentence], retrieved: Iterable[Passage]) -> Iterator[Unit]:
    """E-mail addresses count too. A site's front page is known if any of its pages is."""
    output = call.request.output
    links = [(s, link) for s in sentences if not s.code for link in _LINK.finditer(output, s.start, s.end)]
    texts = [*_given(call), *(str(passage) for passage in retrieved)] if links else []
    given = "\n".join(texts).replace("\\/", "/").lower()
    for sentence, link in links:
        shown = link[0].rstrip(".,;:!?*_")
        address = shown.lower().partition("#")[0].split("://")[-1].removeprefix("www.").rstrip("/")
        ending = r"(?![\w-]|\.\w)" + (r"(?!/[\w-])" if "/" in address else "")
        if not re.search(rf"(?<![\w-]){re.escape(address)}{ending}", given):
            message = f"No source gives the address {quoted(shown)}. Remove it, or use one from the evidence."
            yield _fault(sentence, link.start(), link.start() + len(shown), "unknown-link", message)


def dangling_marks(call: CheckRequest, sentences: Sequence[Sentence]) -> Iterator[Unit]:
    """Sources that come in one text, or from a tool, may have numbers of their own."""
    marks = [(sentence, mark) for sentence in sentences for mark in sentence.marks if mark.dangling]
    given = "\n".join(_given(call)) if marks and call.request.evidence and not call.request.knowledge else ""
    for sentence, mark in marks if given else ():
        said = call.request.output[mark.start : mark.end]
        number = max(_NUMBER.findall(said), key=int, default="")
        if not re.search(
            rf"(?:^|[\[(#]|\b(?:passage|document|source|doc|id|index)\W{{0,4}}){number}\b(?![.,]\d)", given, re.I | re.M
        ):
            message = f"The mark {quoted(said)} points to no source: there are {len(call.request.evidence)}."
            yield _fault(sentence, mark.start, mark.end, "unknown-source", message)


def cited_passage(judgement: Judgement, selector: Selector) -> Passage | None:
    """The one most like a claim, in the sources that it cites."""
    terms, passages = set(judgement.sentence.terms), (p for block in cited_blocks(judgement) for p in block.passages)
    return max(passages, key=lambda passage: selector.overlap(terms, passage), default=None)


def seems_miscited(judgement: Judgement, cited: Passage, selector: Selector) -> bool:
    """Whether what bears it out seems to stand in another source."""
    terms, sources = set(judgement.sentence.terms), {block.source for block in cited_blocks(judgement)}
    others = [passage for passage in judgement.passages[:1] if passage.source not in sources]
    return any(selector.overlap(terms, passage) > _CLEARLY_MORE * selector.overlap(terms, cited) for passage in others)


def cited_blocks(judgement: Judgement) -> list[Block]:
    marks = judgement.sentence.marks
    is_marked = any(judgement.start <= mark.start <= judgement.end for mark in marks) and judgement.claim >= FLAGGED
    cited = {source for mark in marks for source in mark.cited} if is_marked else ()
    return [block for block in judgement.frame.blocks if block.source in cited]


def miscited(alone: Judgement, whole: Judgement, text: str) -> Unit:
    """`alone` was read against the cited sources, and `whole` against all."""
    cited = ", ".join(dict.fromkeys(block.source for block in alone.frame.blocks))
    claim, right = quoted(text[whole.start : whole.end]), whole.passages[0]
    return Unit(
        start=whole.start,
        end=whole.end,
        part="claim",
        label=Label.LABEL_UNSUPPORTED,
        risk=alone.risk,
        features=alone.features,
        evidence=map(citation_of, [right, *alone.passages[:1]]),
        rule_id="wrong-source",
        message=f"The cited source, {cited}, does not say {claim}; {right.source} does. Correct the citation.",
    )


def _given(call: CheckRequest) -> Iterator[str]:
    yield call.request.prompt
    yield str(call.conversation.facts)
    yield from (text for evidence in call.request.evidence for text in (evidence.id, evidence.text))
    yield from (turn.text for turn in call.conversation.turns)


def _fault(sentence: Sentence, start: int, end: int, rule_id: str, message: str) -> Unit:
    unit = Unit(start=sentence.start, end=sentence.end, part="claim", label=Label.LABEL_UNSUPPORTED, risk=_RISK)
    unit.focus.start, unit.focus.end, unit.rule_id, unit.message = start, end, rule_id, message
    return unit
