"""What is to be mended, as places in the text."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Fault:
    start: int
    end: int
    replacement: str | None = None
    """Without one, its text is dropped."""
    of_claim: bool = False
    """Whether a claim is wrong, and no rule is broken."""

    def touches(self, start: int, end: int) -> bool:
        return max(self.start, start) < min(self.end, end)


def settled(text: str, faults: Iterable[Fault]) -> tuple[list[Fault], list[Fault]]:
    """The replacements, in order and apart, and the faults to drop."""
    drops = [fault for fault in faults if fault.replacement is None]
    edits: list[Fault] = []
    for fault in sorted((_narrowed(text, f) for f in faults if f.replacement is not None), key=lambda f: f.start):
        if not edits or fault.start >= edits[-1].end:
            edits.append(fault)
        elif fault != edits[-1]:
            last = edits.pop()
            both = replace(fault if last.of_claim else last, start=last.start, end=max(last.end, fault.end))
            if both.of_claim:
                drops.append(replace(both, replacement=None))
            else:
                edits.append(both)
    return edits, drops


def with_edits(text: str, start: int, end: int, edits: Iterable[Fault]) -> str:
    """`text[start:end]`, with the replacements that touch it."""
    pieces = []
    for edit in edits:
        if edit.touches(start, end):
            pieces += [text[start : max(start, edit.start)], edit.replacement or ""]
            start = min(edit.end, end)
    return "".join(pieces) + text[start:end]


def _narrowed(text: str, fault: Fault) -> Fault:
    """A correction repeats its claim. Only what differs is replaced, so that a redaction beside it has room."""
    old, new = text[fault.start : fault.end], fault.replacement or ""
    if not fault.of_claim:
        return fault
    before = _shared_start(old[:-1], new)
    after = _shared_start(old[before + 1 :][::-1], new[before:][::-1])
    return Fault(fault.start + before, fault.end - after, new[before : len(new) - after], of_claim=True)


def _shared_start(one: str, other: str) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
