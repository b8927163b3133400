"""Finds what a sentence of the output holds, whether it is a claim or not: values, terms and citation marks."""

from dlos.text.blocks import without_markup
from dlos.text.excerpt import Excerpt
from dlos.text.talk import Sources
from dlos.text.values import find_values
from dlos.text.words import terms_of
from dlos_sdk.v1.analysis_pb2 import Sentence


def add_contents(sentence: Sentence, output: str, sources: Sources, *, decimal_commas: bool) -> None:
    plain = without_markup(Excerpt.of(output, sentence.start, sentence.end))
    marks = [] if sentence.code else sources.marks_in(plain.text)
    wording = plain.cut((mark.start, mark.end) for mark in marks)
    values = find_values(wording.text, decimal_commas=decimal_commas)
    for excerpt, found in ((plain, marks), (wording, values)):
        for each in found:
            each.start, each.end = excerpt[each.start : each.end].span
    sentence.marks.extend(marks)
    sentence.values.extend(values)
    sentence.terms.extend(terms_of(wording.text))
