"""Checks what the output's own calls say: their amounts of money, and an answer that is given as an argument."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from dlos_facts.agents.arguments import call_fault
from dlos_facts.agents.cues import WORDS
from dlos_facts.blocks import blocks_of
from dlos_facts.judging import Judge
from dlos_facts.question import question_of
from dlos_facts.selection import Selector
from dlos_facts.worksheet import Worksheet
from dlos_sdk import CheckRequest, Label, Unit
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.words import size_of

_RUNNING_WORDS = 6
_SURELY_WRONG = 0.6
_MOST_AMOUNTS = 12
_MINOR_UNITS = 100


def judge_call_contents(call: CheckRequest, judge: Judge, exempt: Mapping[str, Sequence[str]]) -> Iterator[Unit]:
    for place, same in groupby(call.analysis.call_fields, key=lambda field: field.source):
        tool_call = call.request.tool_calls[int(place.removeprefix("tool_calls[").removesuffix("]"))]
        free = {*exempt.get(tool_call.name, ()), *exempt.get("*", ())}
        fields = [
            field
            for field in same
            if "*" not in free and free.isdisjoint(field.field.path.replace("[", ".").split("."))
        ]
        for field, value in _unknown_amounts(call, fields):
            amount = field.text[value.start : value.end]
            message = (
                f"The call {tool_call.name[:64]} gives {amount} as {field.field.path[:64]}, "
                "which no result or message has, and which does not follow from them. Look it up, or ask for it."
            )
            yield call_fault("unknown-amount", message, place, tool_call)
        for unit in _read(call, judge, [field for field in fields if _is_running_text(field)]):
            fault = call_fault(unit.rule_id, f"In the call {tool_call.name[:64]}: {unit.message}", place, tool_call)
            fault.evidence.extend(unit.evidence)
            yield fault


def _unknown_amounts(call: CheckRequest, fields: Sequence[pb.Passage]) -> Iterator[tuple[pb.Passage, pb.Value]]:
    amounts = [(field, value) for field in fields for value in field.values if _is_money(field, value)][:_MOST_AMOUNTS]
    # Documents give prices, but seldom the amount of a transaction.
    if not amounts or not any(turn.origin == pb.ORIGIN_TOOL for turn in call.conversation.turns):
        return
    # The latest results come first, and what the assistant has told the user counts too.
    told = [pb.Passage(text=claim.text, values=claim.values) for claim in call.analysis.context if claim.values]
    passages = [*call.analysis.passages, *call.analysis.questions, *told][::-1]
    question, selector = question_of(call), Selector(list(blocks_of(passages)))
    for field, value in amounts:
        sheet = Worksheet(field.text, question, passages, selector)
        in_major_units = pb.Value(kind=value.kind, amount=value.amount / _MINOR_UNITS, precision=0.01)
        (entry,) = sheet.entries([pb.Sentence(values=[value], terms=field.terms)], 0, 1)
        if not entry.is_stated and not entry.working and not sheet.stating(in_major_units):
            yield field, value


def _is_money(field: pb.Passage, value: pb.Value) -> bool:
    is_whole = value.start >= field.field.value_start > 0 and len(field.text) - value.end <= 1
    is_named = value.kind == pb.VALUE_KIND_NUMBER and not WORDS["money"].isdisjoint(field.field.key_terms[-1:])
    return is_whole and value.amount > 0 and (value.kind == pb.VALUE_KIND_MONEY or is_named)


def _is_running_text(field: pb.Passage) -> bool:
    own = field.text[field.field.value_start :]
    is_sentence = field.field.kind == pb.FIELD_KIND_PROSE or field.quote.endswith(('."', '!"', '。"'))
    return is_sentence and size_of(own) >= _RUNNING_WORDS


def _read(call: CheckRequest, judge: Judge, fields: Sequence[pb.Passage]) -> Iterator[Unit]:
    """A call also holds plans, queries and the user's wishes, so only a sure contradiction or a wrong figure counts."""
    if not fields:
        return iter(())
    text, sentences = "", []
    for field in fields:
        skipped = field.field.value_start
        sentence = pb.Sentence(start=len(text), end=len(text) + len(field.text) - skipped, terms=field.terms)
        sentence.values.extend(value for value in field.values if value.start >= skipped)
        for value in sentence.values:
            value.start, value.end = value.start - skipped + len(text), value.end - skipped + len(text)
        text += field.text[skipped:] + " "
        sentences.append(sentence)
    units = judge.reader(list(call.analysis.passages), fields[0].language).units(text, sentences)
    wrong = (unit for unit in units if unit.risk >= _SURELY_WRONG)
    return (unit for unit in wrong if unit.label == Label.LABEL_CONTRADICTED or unit.features["unknown_figure"])
