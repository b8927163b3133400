"""Judges each value of a clause: by the records, by what was said, or by deriving it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from dlos_facts.agents import operands
from dlos_facts.agents.cues import says, squeezed
from dlos_facts.agents.deriving import SMALL_COUNT, Deriver
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.lookup import Lookup, Stated, agrees
from dlos_facts.agents.outcome import Outcome, contradicted, unsupported
from dlos_facts.agents.records import IDENTIFIER, MONEY, NUMBER
from dlos_facts.agents.scope import TOKEN, Scopes
from dlos_facts.respelling import respelled
from dlos_sdk import CheckRequest
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import ends

_LETTER_CODE = re.compile(r"(?<![\w-])[A-Z]{5,10}(?![\w-])")
_FACTOR = re.compile(r"(?:\bfor|\bover|\btimes|[×x])(?: your| the| all)? \Z", re.IGNORECASE)
_DENIED = re.compile(r"\b(?:not|rather than|instead of)(?: on| at)? \Z|不是\Z", re.IGNORECASE)
_LABELLED = re.compile(r"[:：] ?\Z")
_UNCHECKED = (pb.VALUE_KIND_ORDINAL, pb.VALUE_KIND_WEEKDAY)


class ValueJudge:
    def __init__(self, call: CheckRequest, ledger: Ledger, scopes: Scopes) -> None:
        self._call = call
        self._ledger = ledger
        self._scopes = scopes
        self._deriver = Deriver(call, ledger, scopes)

    def judge(self, clauses: Sequence[pb.Claim]) -> list[list[Outcome]]:
        """What is looked up comes first, since what is derived may rest on any of it."""
        outcomes: list[list[Outcome]] = [[] for _ in clauses]
        open_values = []
        for own, clause in zip(outcomes, clauses, strict=True):
            levels, is_talk = self._scopes.levels(clause), self._scopes.is_talk(clause)
            for value in self._values_of(clause):
                lookup = Lookup(self._ledger, clause, value, levels, is_talk=is_talk)
                stated, rival = lookup.support()
                if stated:
                    own.append(_outdone(lookup, stated) or self._borne_out(lookup, stated.passage))
                else:
                    open_values.append((own, lookup, rival))
        for own, lookup, rival in open_values:
            if outcome := self._settle(lookup, rival):
                own.append(
                    replace(outcome, span=_span_in_output(self._call.request.output, lookup.clause, lookup.value))
                )
        return outcomes

    def _values_of(self, clause: pb.Claim) -> Iterator[pb.Value]:
        for value in clause.values:
            is_own = clause.words[value.first_word].HasField("source_start")
            # A charge of nothing is no figure that a record would have.
            is_nothing = value.kind == pb.VALUE_KIND_MONEY and not value.amount
            if (
                is_own
                and not is_nothing
                and value.kind not in _UNCHECKED
                and not _DENIED.search(clause.text, 0, value.start)
            ):
                # Records give the two ends of a time span apart.
                yield from ends(value) if value.kind == pb.VALUE_KIND_TIME else [value]
        for code in _LETTER_CODE.finditer(clause.text):
            if len(code[0]) in self._code_lengths and code[0].lower() not in self._tokens:
                first = next(n for n, word in enumerate(clause.words) if word.end > code.start())
                value = pb.Value(kind=pb.VALUE_KIND_IDENTIFIER, unit=code[0], first_word=first, end_word=first + 1)
                value.start, value.end = code.span()
                yield value

    def _settle(self, lookup: Lookup, rival: Stated | None) -> Outcome | None:
        clause, value, said = lookup.clause, lookup.value, lookup.said
        is_code = lookup.sort == IDENTIFIER or (lookup.sort == NUMBER and said.isdecimal() and len(said) > 3)
        if is_code and not rival and squeezed(said) in self._tokens:
            return Outcome()
        # The user asked for it, but a result has since said otherwise.
        overruled = bool(rival) and (lookup.is_superseded or lookup.is_disputed)
        if not overruled and (told := lookup.told()):
            return self._borne_out(lookup, told)
        if not is_code and (outcome := self._deriver.derive(lookup, has_rival=bool(rival))):
            return outcome
        if not overruled and (lookup.is_wish or not (rival or lookup.keyed)) and self._was_asked(value):
            return Outcome()
        is_count = value.kind in (pb.VALUE_KIND_NUMBER, pb.VALUE_KIND_QUANTITY) and not is_code
        if (
            is_count
            and len(clause.values) > 1
            and says("total", clause.text)
            and _FACTOR.search(clause.text, 0, value.start)
        ):
            # "For 12 months" only says what a total is of.
            return None
        is_field = lookup.keyed and (rival or (lookup.named and _LABELLED.search(clause.text, 0, value.start)))
        if is_count and lookup.sort == NUMBER and value.amount <= SMALL_COUNT and not (is_field or overruled):
            # A small number is often the writer's own: "option 2".
            return None
        return self._fault(lookup, rival, is_code=is_code)

    def _fault(self, lookup: Lookup, rival: Stated | None, *, is_code: bool) -> Outcome:
        expected = [rival] if rival else [] if is_code else lookup.expected()
        if len(expected) != 1 or not (lookup.named or lookup.keyed or rival):
            message = f"No result or message has “{lookup.said}”. Remove it, or look it up."
            return unsupported(message, [each.passage for each in expected])
        stated = expected[0]
        if lookup.is_disputed:
            message = f"The sources conflict: the call asked for “{lookup.said}”, but its result says “{stated.text}”."
            return contradicted(message, [stated.passage], "sources-conflict")
        source = "a later result" if lookup.is_superseded else "the result"
        message = f"The output says “{lookup.said}”, but {source} says “{stated.passage.text.rstrip('.')}”."
        outcome = contradicted(message, [stated.passage])
        if is_code or not self._can_correct(lookup, stated):
            return outcome
        correction = respelled(lookup.clause.text, lookup.value, lookup.clause.language, stated.passage, stated.value)
        return replace(outcome, correction=correction)

    def _can_correct(self, lookup: Lookup, stated: Stated) -> bool:
        """Only from the one field that the clause names, as it still is, and where nothing hints at arithmetic."""
        text = lookup.clause.text
        is_named = lookup.is_superseded or (lookup.names_key(stated.fact) and len(lookup.expected()) == 1)
        is_worked_out = any(says(cue, text) for cue in ("total", "more", "less", "adjusted"))
        changed = self._ledger.was_written_after(stated.passage.source)
        return is_named and not is_worked_out and not changed and not lookup.is_in_dispute(stated)

    def _was_asked(self, value: pb.Value) -> bool:
        """A user's question supports nothing, but its value is not invented either."""
        return any(agrees(value, asked) for question in self._call.analysis.questions for asked in question.values)

    def _borne_out(self, lookup: Lookup, passage: pb.Passage) -> Outcome:
        self._deriver.ground(lookup, operands.stated(lookup.value, passage))
        return Outcome(passages=[passage])

    @cached_property
    def _tokens(self) -> set[str]:
        """Every code that the user, the system or a tool has given, and the digits that end one."""
        texts = [passage.text for passage in (*self._ledger.prose, *(fact.passage for fact in self._ledger.facts))]
        texts += [
            self._call.request.prompt,
            *(t.text for t in self._call.conversation.turns if t.origin == pb.ORIGIN_USER),
        ]
        tokens = {token for text in texts for token in TOKEN.findall(text)}
        return {squeezed(token) for token in tokens} | {run for token in tokens for run in re.findall(r"\d{4,}", token)}

    @cached_property
    def _code_lengths(self) -> set[int]:
        return {len(f.text) for f in self._ledger.facts if f.code and f.text.isupper() and f.text.isalnum()}


def _outdone(lookup: Lookup, stated: Stated) -> Outcome | None:
    """The price of "the cheapest" must be the least of its list, unless the clause narrows the choice."""
    text = lookup.clause.text
    sign = says("cheapest", text) - says("dearest", text)
    if lookup.sort != MONEY or not sign or says("narrowed", text) or not stated.fact.record.path.endswith("]"):
        return None
    peers = [each for each in lookup.peers(stated.fact) if each.fact.record.parent is stated.fact.record.parent]
    best = min(peers, key=lambda each: sign * each.value.amount, default=stated)
    if sign * best.value.amount >= sign * stated.value.amount:
        return None
    message = f"“{lookup.said}” is not the {'lowest' if sign > 0 else 'highest'}: the result also has {best.text}."
    return contradicted(message, [best.passage, stated.passage], "wrong-result")


def _span_in_output(output: str, claim: pb.Claim, value: pb.Value) -> tuple[int, int] | None:
    """None if the value is borrowed, or has markup inside it."""
    word, said = claim.words[value.first_word], claim.text[value.start : value.end]
    start = word.source_start + value.start - word.start
    found = word.HasField("source_start") and start >= claim.start and output.startswith(said, start, claim.end)
    return (start, start + len(said)) if found else None
