"""Cuts a source into passages: sentences, table rows with their headers, or JSON fields."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from dlos.text.blocks import BlockKind, plain_text, read_blocks, table_cells
from dlos.text.json_fields import json_passages
from dlos.text.json_leaves import count_json_values
from dlos.text.language import CHINESE, has_han, language_of
from dlos.text.sentences import split_sentences
from dlos.text.table_scales import cell_scales, scale_values
from dlos.text.values import find_values, has_decimal_commas
from dlos.text.words import capitalised_words, place_values, terms_of
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_DATE, Origin, Passage

_MAX_HEADING_CHARACTERS = 80
_LANGUAGE_SAMPLE = 100


def read_passages(text: str, origin: Origin.ValueType, source: str) -> Iterator[Passage]:
    fields = json_passages(text)
    passages = _prose_passages(text) if fields is None else fields
    first = list(islice(passages, _LANGUAGE_SAMPLE))
    language = language_of(" ".join(passage.text for passage in first))
    for passage in chain(first, passages):
        passage.source, passage.origin = source, origin
        # A few words are enough to tell Chinese, but among other languages only the whole source is.
        passage.language = language_of(passage.text) if language == CHINESE or has_han(passage.text) else language
        passage.terms.extend(terms_of(passage.text))
        passage.heading_terms.extend(terms_of(passage.heading))
        passage.capitalised.extend(capitalised_words(passage.text))
        place_values(passage.text, passage.values)
        if (quote := text[passage.start : passage.end]) != passage.text:
            passage.quote = quote
        yield passage


def count_roughly(text: str, most: int) -> int:
    """Its fields or sentences, counted without reading them, and not far past `most`."""
    if json_passages(text) is not None:
        return count_json_values(text)
    return sum(1 for _ in islice(split_sentences(text, 0, len(text)), most + 1))


def _prose_passages(text: str) -> Iterator[Passage]:
    heading = lead_in = ""
    headers: list[str] = []
    in_header = False
    blocks, commas = read_blocks(text), has_decimal_commas(text)
    scales = cell_scales(text, blocks)
    for block in blocks:
        if block.kind in (BlockKind.TABLE_HEADER, BlockKind.TABLE_ROW):
            cells = [cell.text for cell in table_cells(text, block)]
            if block.kind is BlockKind.TABLE_HEADER:
                headers, labelled, in_header = [cell[:_MAX_HEADING_CHARACTERS] for cell in cells], cells, True
            elif in_header and _goes_on_with(headers, cells):
                above = zip_longest(headers, cells, fillvalue="")
                headers, labelled = [" ".join(pair).strip()[-_MAX_HEADING_CHARACTERS:] for pair in above], cells
            else:
                in_header = False
                labelled = [f"{h}: {cell}" if h and cell else cell for h, cell in zip(headers, cells, strict=False)]
                labelled += cells[len(headers) :]
            row, end = _passage(block.start, block.end, ", ".join(labelled) + ".", heading, commas), 0
            for cell, written, scale in zip(cells, labelled, scales.get(block.start, ()), strict=False):
                end += len(written)
                scale_values(row.text, row.values, end - len(cell), end, scale)
                end += len(", ")
            yield row
            continue
        if block.kind is not BlockKind.ITEM:
            lead_in = ""
        sentence = ""
        for start, end in split_sentences(text, block.start, block.end):
            sentence = plain_text(text[start:end])
            if any(character.isalnum() for character in sentence):
                yield _passage(
                    start, end, sentence, "" if block.kind is BlockKind.HEADING else lead_in or heading, commas
                )
        if block.kind is BlockKind.HEADING:
            heading = sentence[:_MAX_HEADING_CHARACTERS].rstrip(":：")
        elif sentence.endswith((":", "：")) and len(sentence) <= _MAX_HEADING_CHARACTERS:
            lead_in = sentence[:-1]


def _goes_on_with(headers: list[str], cells: list[str]) -> bool:
    """Markdown has one header row. A further one has no label of its own, or else names the columns left blank."""
    is_blank = sum(not header for header in headers[1:]) * 2 >= len(headers[1:]) > 0
    has_figures = any(value.kind != VALUE_KIND_DATE for cell in cells[1:] for value in find_values(cell))
    return any(cells[1:]) and not has_figures and (is_blank or not cells[0])


def _passage(start: int, end: int, text: str, heading: str, decimal_commas: bool) -> Passage:
    values = find_values(text, decimal_commas=decimal_commas)
    return Passage(start=start, end=end, text=text, heading=heading, values=values)
