"""Settles a claim that says how two of a graph's things are related, or of what class one is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from urllib.parse import quote, unquote

from pyoxigraph import NamedNode, Quad, RdfFormat, Store

from dlos.features.knowledge.graph import vocabulary as v
from dlos.features.knowledge.graph.lexicon import Lexicon, Mention, Phrase
from dlos.features.knowledge.graph.reasoning import Node, Proof, Reasoner, Relation
from dlos.text.values import find_values
from dlos.text.words import NEGATION, find_words, place_values, term_of
from dlos_sdk.v1.analysis_pb2 import Value
from dlos_sdk.values import Match, compare

_DOCUMENT = "urn:dlos:document:"
_MOST_READINGS = 16
_PRONOUN = re.compile(r"\W*(?:(?P<whose>its|his|her|their)\b|(?:it|he|she|they)\b|[它他她])", re.IGNORECASE)
_UNSURE = frozenset(("may", "might", "could", "can", "would", "will", "should", "if", "or", "either", "或"))
_PAST = frozenset(("was", "were", "had"))
_COPULAS = frozenset(("is", "are", "是"))
_ARTICLES = frozenset(("a", "an", "the", "一", "个", "座", "种", "家", "名", "款"))
_BOUNDING = frozenset(("about", "approximately", "roughly", "nearly", "almost", "more", "less", "fewer", "under"))
_POSSESSIVES = ("s", "的")
_WORDING = {v.TYPE: "is a", v.SUBCLASS: "is a kind of", v.DISJOINT: "is never a"}


@dataclass(frozen=True)
class Answer:
    holds: bool
    path: list[tuple[str, str]]
    """Each statement's document and wording."""


@dataclass(frozen=True)
class _Reading:
    """Of the claim as if it had no negation."""

    proofs: list[Proof | None]
    whole: bool
    """Whether the claim says nothing else."""


class Graph:
    def __init__(self, documents: Iterable[tuple[str, bytes]]) -> None:
        store = Store()
        for name, triples in documents:
            store.load(triples, RdfFormat.N_TRIPLES, to_graph=NamedNode(_DOCUMENT + quote(name, safe="")))
        self._lexicon, self._reasoner = Lexicon(store), Reasoner(store)

    def settle(self, claim: str, subject: str = "") -> Answer | None:
        """`subject` is what an opening pronoun stands for."""
        if subject and (pronoun := _PRONOUN.match(claim)):
            claim = subject + "'s" * bool(pronoun["whose"]) + claim[pronoun.end() :]
        words = [word[0] for word in find_words(claim)]
        mentions = list(self._lexicon.mentions(words))
        named = {position for mention in mentions for position in range(mention.start, mention.end)}
        values = find_values(claim)
        place_values(claim, values)
        valued = {position for value in values for position in range(value.first_word, value.end_word)}
        others = [word.lower() for position, word in enumerate(words) if position not in named | valued]
        negations = sum(term_of(word) == NEGATION for word in others)
        if negations > 1 or not _UNSURE.isdisjoint(others):
            return None
        for reading in self._readings([word.lower() for word in words], mentions, values):
            proofs = [proof for proof in reading.proofs if proof]
            refuted = next((proof for proof in proofs if not proof.holds), None)
            if refuted and (reading.whole or not negations):
                return self._answer(bool(negations), [refuted])
            if reading.whole and proofs and len(proofs) == len(reading.proofs):
                return self._answer(not negations, proofs)
        return None

    def _readings(self, words: list[str], mentions: list[Mention], values: Sequence[Value]) -> Iterator[_Reading]:
        things = [mention for mention in mentions if not mention.is_class]
        for subject in dict.fromkeys([*things[:1], *mentions[:1]]):
            lead = words[: subject.start]
            # "The city of Lyon" is Lyon.
            titles = [m for m in mentions if m.is_class and m.end <= subject.start and len(lead) - m.end <= 1]
            if titles and (proof := self._member(subject, titles[0])) and proof.holds:
                lead = words[: titles[0].start]
            objects: list[tuple[int, int, Mention | Value]] = [(m.start, m.end, m) for m in things]
            objects += [(value.first_word, value.end_word, value) for value in values]
            after = sorted((each for each in objects if each[0] > subject.end), key=lambda each: each[0])[:3]
            for start, end, thing in after:
                yield from self._related(subject, lead, words[subject.end : start], thing, words[end:])
            kind = next((m for m in mentions if m.is_class and m.start > subject.end), None)
            if kind and not Phrase.of(lead).content and words[subject.end] in (*_COPULAS, "不"):
                yield from self._classed(words, subject, kind, [each for each in after if each[0] > kind.end])

    def _classed(
        self, words: list[str], subject: Mention, kind: Mention, after: list[tuple[int, int, Mention | Value]]
    ) -> Iterator[_Reading]:
        """ "Lyon is a city", and "Lyon is a large city in France"."""
        between = Phrase.of(word for word in words[subject.end : kind.start] if word not in _ARTICLES)
        rest = words[kind.end :]
        # In "a city planner" the class is no class of the subject.
        if between.preposition or len(between.content) > 2 or (rest and Phrase.of(rest[:1]).content and not after):
            return
        member = self._member(subject, kind)
        for start, end, thing in after[:1]:
            for reading in self._related(subject, [], words[kind.end : start], thing, words[end:]):
                yield _Reading([member, *reading.proofs], reading.whole and not between.content)
        if not Phrase.of(rest[:1]).content:
            yield _Reading([member], not between.content and not rest)

    def _related(
        self, subject: Mention, lead: list[str], gap: list[str], thing: Mention | Value, trail: list[str]
    ) -> Iterator[_Reading]:
        if isinstance(thing, Value) and thing.bound:
            gap = gap[:1] + [word for word in gap[1:] if word not in _BOUNDING]
        before, between, after = Phrase.of(lead), Phrase.of(gap), Phrase.of(trail)
        linking = not between.content and not between.preposition
        whole = not after.content
        if linking and before.content and before.preposition == "of":
            phrase = replace(before, preposition="")  # The capital of France is Paris.
        elif before.content:
            return
        elif trail and trail[0] in _POSSESSIVES:
            phrase, whole = Phrase(after.content if linking else (), "of"), True  # Paris is France's capital.
        elif gap[0] in ("has", "have") and between.preposition == "of":
            phrase = replace(between, preposition="")  # Lyon has a population of 522,250.
        elif gap[0] in _POSSESSIVES and between.preposition:
            return  # Acme's office is in Lyon.
        else:
            phrase = between
        # "Was born in" holds for good, but "was in" and "was the capital of" speak of another time.
        if not _PAST.isdisjoint(gap) and not (between.content and between.preposition not in ("", "of")):
            return
        if relations := self._lexicon.relations(phrase):
            yield _Reading([self._proof(subject, relations, thing)], whole)

    def _proof(self, subject: Mention, relations: list[Relation], thing: Mention | Value) -> Proof | None:
        pairs = list(product(subject.nodes[:_MOST_READINGS], relations))
        if isinstance(thing, Value):
            return _agreed([self._has_value(node, relation, thing) for node, relation in pairs])
        others = thing.nodes[:_MOST_READINGS]
        return _agreed([self._reasoner.related(*pair, other) for pair in pairs for other in others])

    def _has_value(self, subject: Node, relation: Relation, value: Value) -> Proof | None:
        matches = {
            compare(value, stated): quad
            for node, quad in self._reasoner.values(subject, relation)
            for name in self._lexicon.names(node)[:1]
            for stated in find_values(name)
        }
        if Match.AGREES in matches:
            return Proof(True, [matches[Match.AGREES]])
        differs = Match.DIFFERS in matches and self._reasoner.is_single_valued(relation)
        return Proof(False, [matches[Match.DIFFERS]]) if differs else None

    def _member(self, subject: Mention, kind: Mention) -> Proof | None:
        pairs = product(subject.nodes[:_MOST_READINGS], kind.nodes[:_MOST_READINGS])
        return _agreed([self._reasoner.member(*pair) for pair in pairs])

    def _answer(self, holds: bool, proofs: list[Proof]) -> Answer:
        quads = dict.fromkeys(quad for proof in proofs for quad in proof.path)
        return Answer(holds, [(unquote(str(q.graph_name)[1:-1].removeprefix(_DOCUMENT)), self._said(q)) for q in quads])

    def _said(self, quad: Quad) -> str:
        subject, predicate, thing = ((self._lexicon.names(node) or ["something"])[0] for node in quad.triple)
        return f"{subject} {_WORDING.get(quad.predicate) or predicate[:1].lower() + predicate[1:].lower()} {thing}"


def _agreed(proofs: list[Proof | None]) -> Proof | None:
    """A name may fit several things. One that bears the claim out is enough, but all must refute it."""
    return next((proof for proof in proofs if proof and proof.holds), proofs[0] if all(proofs) else None)
