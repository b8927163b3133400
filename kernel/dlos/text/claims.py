"""Turns a text into atomic claims that stand alone, each with its exact span."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from dlos.text import talk
from dlos.text.blocks import Block, BlockKind, is_label, read_blocks, table_cells, without_markup
from dlos.text.clauses import Clause, chinese_clauses, english_clauses
from dlos.text.excerpt import BORROWED, Excerpt
from dlos.text.fragments import answer_as_statement, opening_verdict
from dlos.text.grammar import ADVERBS, AUXILIARIES, PRONOUNS, Grammar, Token
from dlos.text.language import CHINESE, ENGLISH, language_of
from dlos.text.sentences import split_sentences
from dlos.text.table_scales import cell_scales, scale_values
from dlos.text.values import find_values, has_decimal_commas
from dlos.text.words import GRAMMAR, NEGATION, find_words, place_values, term_of
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_MONEY, VALUE_KIND_NUMBER, VALUE_KIND_ORDINAL, Claim, Origin, Sentence

_MAX_FRAGMENT_WORDS = 8
_MAX_LABEL_WORDS = 4
_MAX_LEAD_IN_WORDS = 14
_MAX_BORROWED_CHARACTERS = 200
_CLAUSE_EDGES = " \t\r\n,;，；"
_TICKS = dict.fromkeys("✅✓✔", "yes") | dict.fromkeys("❌✗✘", "no")
_TRUTHS = {"true": "yes", "false": "no"}
_COLONS = (":", "：")
# "It" refers back only before a real verb: "It is best to…" refers to nothing.
_REFERRING_IT = re.compile(r"[Ii]t (?!(?:is|was|seems|appears|takes|can|may|might|should|would|will)\b)")


@dataclass
class ReadText:
    sentences: list[Sentence] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    asides: list[Claim] = field(default_factory=list)


class ClaimReader:
    """Reads one text from top to bottom, remembering what later claims may borrow."""

    def __init__(
        self,
        grammar: Grammar,
        text: str,
        origin: Origin.ValueType,
        source: str,
        sources: talk.Sources,
        prompt: str = "",
        *,
        with_asides: bool = False,
    ) -> None:
        self._with_asides = with_asides
        self._grammar = grammar
        self._text = text
        self._decimal_commas = has_decimal_commas(text)
        self._origin = origin
        self._source = source
        self._sources = sources
        self._prompt = prompt
        self._result = ReadText()
        self._lead_ins: list[tuple[int, str]] = []
        self._headers: list[str] = []
        self._subject = ""
        self._cited: list[str] = []
        self._bare_answer: Excerpt | None = None

    def read(self, keep_time: Callable[[], None]) -> ReadText:
        blocks = read_blocks(self._text)
        scales = cell_scales(self._text, blocks)
        for block in blocks:
            if block.kind is BlockKind.CODE:
                self._result.sentences.append(Sentence(start=block.start, end=block.end, code=True))
            elif block.kind in (BlockKind.TABLE_HEADER, BlockKind.TABLE_ROW):
                keep_time()
                self._read_row(block, scales.get(block.start, ()))
            else:
                self._read_prose(block, keep_time)
        claims = self._result.claims
        if self._bare_answer and self._add_answer(self._bare_answer):
            claims.insert(0, claims.pop())
            claims[0].sentence, claims[0].implied = 0, len(claims) > 1
        return self._result

    def read_as_field(self, label: str) -> ReadText:
        """The whole text as one claim, such as "price: 30"."""
        own = Excerpt.of(self._text, 0, len(self._text)).strip()
        start, end = own.span
        listed = Sentence(start=start, end=end, text=own.text, language=language_of(own.text))
        listed.clauses.add(start=start, end=end, text=own.text)
        self._result.sentences.append(listed)
        self._add(_borrowing(label, ": ", own.restated(_TRUTHS[own.text]) if own.text in _TRUTHS else own))
        return self._result

    def _read_row(self, row: Block, scales: Sequence[float]) -> None:
        cells, cited = [], []
        for cell in table_cells(self._text, row):
            cell, ids = self._sources.take_citations(cell)
            cells.append(cell)
            cited += ids
        self._cited = cited
        text = " | ".join(cell.text for cell in cells)
        listed = Sentence(start=row.start, end=row.end, text=text, language=language_of(text))
        listed.clauses.add(start=row.start, end=row.end, text=text)
        self._result.sentences.append(listed)
        # A header with a price in it is the first row of a table that has no header.
        if row.kind is BlockKind.TABLE_HEADER and any(
            v.kind == VALUE_KIND_MONEY for c in cells for v in find_values(c.text)
        ):
            self._headers = []
        elif row.kind is BlockKind.TABLE_HEADER:
            self._headers = [cell.text for cell in cells]
            return
        for column, cell in enumerate(cells):
            if cell and (meaning := _TICKS.get(cell.text.rstrip("\ufe0f"))):
                cell = cell.restated(meaning)
            if (column or len(cells) == 1) and any(character.isalnum() for character in cell.text):
                labels = [cells[0].text if column else "", *self._headers[column : column + 1]]
                for start, end in split_sentences(cell.text, 0, len(cell.text)):
                    self._add(_borrowing(", ".join(filter(None, labels)), ": ", cell[start:end]))
                    claim, scale = self._result.claims[-1], scales[column] if scales else 0
                    scale_values(claim.text, claim.values, len(claim.text) - (end - start), len(claim.text), scale)

    def _read_prose(self, block: Block, keep_time: Callable[[], None]) -> None:
        depth = block.indent + {BlockKind.HEADING: -2, BlockKind.PARAGRAPH: -1}.get(block.kind, 0)
        heads = block.kind is BlockKind.HEADING or (block.kind is BlockKind.ITEM and is_label(self._text, block))
        while self._lead_ins and self._lead_ins[-1][0] >= depth:
            self._lead_ins.pop()
        lead_in = self._lead_ins[-1][1] if self._lead_ins and block.kind is BlockKind.ITEM else ""
        for start, end in split_sentences(self._text, block.start, block.end):
            keep_time()
            sentence, self._cited = self._sources.take_citations(without_markup(Excerpt.of(self._text, start, end)))
            listed = Sentence(start=start, end=end, text=sentence.text, language=language_of(sentence.text))
            self._result.sentences.append(listed)
            if len(self._result.sentences) == 1 and (verdict := opening_verdict(sentence.text)):
                self._bare_answer = sentence[:verdict]
                if verdict == len(sentence.text):
                    continue
            for clause, tokens in self._clauses(talk.without_openers(sentence)):
                courtesy = talk.is_courtesy(clause.text)
                listed.clauses.add(start=clause.span[0], end=clause.span[1], text=clause.text, courtesy=courtesy)
                claims = self._result.claims
                count = len(claims)
                if heads or clause.text.endswith(_COLONS):
                    self._read_lead_in(clause, tokens, depth)
                elif not talk.asserts_nothing(clause.text):
                    self._read_clause(clause, tokens, lead_in, listed=block.kind is BlockKind.ITEM)
                if self._with_asides and not courtesy and len(claims) == count:
                    self._add(clause, tokens)
                    self._result.asides.append(claims.pop())

    def _clauses(self, sentence: Excerpt) -> Iterator[tuple[Excerpt, Sequence[Token]]]:
        language = language_of(sentence.text)
        tokens = self._grammar.read(sentence.text) if language == ENGLISH else []
        if language == ENGLISH:
            clauses = list(english_clauses(tokens))
        else:
            clauses = list(chinese_clauses(sentence.text)) if language == CHINESE else [Clause(0, len(sentence.text))]
        for clause in clauses:
            own = talk.without_openers(sentence[clause.start : clause.end].strip(_CLAUSE_EDGES))
            if own:
                whole = _borrowing(sentence.text[slice(*clause.subject)], " ", own) if clause.subject else own
                yield whole, tokens if whole.text == sentence.text else self._tokens(whole.text, language)

    def _read_lead_in(self, clause: Excerpt, tokens: Sequence[Token], depth: int) -> None:
        topic = talk.lead_in_topic(clause.text)
        announces = talk.asserts_nothing(clause.text.rstrip(":："))
        self._lead_ins.append((depth, topic if len(topic.split()) <= _MAX_LEAD_IN_WORDS else ""))
        # "The $30 plan includes:" asserts a price. "Follow these 3 steps:" asserts nothing.
        values = [v for v in find_values(clause.text) if v.kind not in (VALUE_KIND_NUMBER, VALUE_KIND_ORDINAL)]
        sentence = len(list(find_words(clause.text))) > _MAX_LABEL_WORDS
        labelled = any(colon in clause.text[:-1] for colon in _COLONS)
        # A heading that is a whole statement, as when a model puts its answer in bold.
        stated = not clause.text.endswith(_COLONS) and any(
            token.verb and token.word in AUXILIARIES for token in tokens[2:]
        )
        if not announces and (stated or (values and (sentence or labelled))):
            self._add(clause)

    def _read_clause(self, clause: Excerpt, tokens: Sequence[Token], lead_in: str, *, listed: bool) -> None:
        verb = next((index for index, token in enumerate(tokens) if token.verb), None)
        opens_answer = not self._result.claims and not listed and len(self._result.sentences) == 1
        short = len(list(find_words(clause.text))) <= _MAX_FRAGMENT_WORDS
        if verb is None and opens_answer and short and self._add_answer(clause):
            return
        if self._subject and _REFERRING_IT.match(clause.text) and clause.offsets[0] != BORROWED:
            self._add(_borrowing(self._subject, "", clause[2:]), start=clause.offsets[0])
            return
        subject = [token for token in tokens[:verb] if token.word not in ADVERBS] if verb else []
        plain = 0 < len(subject) <= _MAX_LABEL_WORDS + 2 and not any(t.word in PRONOUNS | {",", ":"} for t in subject)
        if plain and not subject[-1].word.endswith("s"):
            self._subject = clause.text[: subject[-1].end]
        elif not subject or subject[0].word != "it":
            self._subject = ""
        if lead_in and ((verb is None and short) or len(lead_in.split()) <= _MAX_LABEL_WORDS):
            self._add(_borrowing(lead_in, ": ", clause))
        else:
            self._add(clause, tokens)

    def _add_answer(self, answer: Excerpt) -> bool:
        questions = [self._prompt[start:end] for start, end in split_sentences(self._prompt, 0, len(self._prompt))]
        question = next((text for text in reversed(questions) if talk.is_question(text)), "".join(questions[-1:]))
        question = talk.without_openers(Excerpt.borrowed(question)).text
        statement = answer_as_statement(answer, question, self._grammar.read(question))
        if statement:
            self._add(statement)
            self._result.claims[-1].fragment = True
        return bool(statement)

    def _tokens(self, text: str, language: str) -> Sequence[Token]:
        return self._grammar.read(text) if language == ENGLISH else ()

    def _add(self, excerpt: Excerpt, tokens: Sequence[Token] | None = None, start: int | None = None) -> None:
        language = language_of(excerpt.text)
        tokens = self._tokens(excerpt.text, language) if tokens is None else tokens
        own_start, end = excerpt.span
        claim = Claim(
            start=own_start if start is None else start,
            end=end,
            text=excerpt.text,
            verb_start=next((token.start for token in tokens if token.verb), None),
            sentence=len(self._result.sentences) - 1,
            language=language,
            values=find_values(excerpt.text, decimal_commas=self._decimal_commas),
            cited=self._cited,
            origin=self._origin,
            source=self._source,
        )
        place_values(claim.text, claim.values)
        names = {token.start for token in tokens if token.name}
        for word in find_words(excerpt.text):
            term, offset = term_of(word[0]), excerpt.offsets[word.start()]
            claim.words.add(
                start=word.start(),
                end=word.end(),
                term=term,
                content=term != NEGATION and word[0].lower() not in GRAMMAR and term not in GRAMMAR,
                name=word.start() in names,
                source_start=None if offset == BORROWED else offset,
            )
        self._result.claims.append(claim)


def _borrowing(words: str, joint: str, own: Excerpt) -> Excerpt:
    return Excerpt.borrowed(words[:_MAX_BORROWED_CHARACTERS] + joint) + own if words else own
