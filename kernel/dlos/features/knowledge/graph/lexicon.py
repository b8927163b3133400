"""Links words to a graph's things, classes and relations, by their labels and aliases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from pyoxigraph import BlankNode, Literal, NamedNode, Store

from dlos.features.knowledge.graph import vocabulary as v
from dlos.features.knowledge.graph.reasoning import Node, Relation
from dlos.text.words import GRAMMAR, NEGATION, find_words, term_of, unaccented

_LONGEST_NAME = 16
_PREPOSITIONS = {word: word for word in ("of", "by", "to", "for", "from", "with", "on", "at", "in", "about", "as")}
_PREPOSITIONS |= dict.fromkeys(("within", "inside", "在", "于"), "in")
_GRAMMAR = GRAMMAR - {"own"}
# They add nothing to the "in" that follows them.
_FILLERS = frozenset(map(term_of, ("located", "situated", "lies", "lie", "位", "坐", "落", "的", "是", "为", "有")))
_JOINTS = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
# Terms of RDF itself state no fact about the world.
_LOOSE = f"FILTER(!STRSTARTS(STR(?p), '{v.STANDARD}') && ?p != {v.SPELLING})"


@dataclass(frozen=True, slots=True)
class Phrase:
    """The words for a relation, such as "is the capital of"."""

    content: tuple[str, ...]
    preposition: str

    @classmethod
    def of(cls, words: Iterable[str]) -> Self:
        folded = [word.lower() for word in words]
        terms = [term_of(word) for word in folded if word not in _PREPOSITIONS and word not in _GRAMMAR]
        content = tuple(term for term in terms if term not in _FILLERS and term != NEGATION)
        return cls(content, next((_PREPOSITIONS[word] for word in reversed(folded) if word in _PREPOSITIONS), ""))


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    """The index of its first word."""
    end: int
    nodes: tuple[Node, ...]
    is_class: bool = False


class Lexicon:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._things: dict[str, list[Node]] = defaultdict(list)
        self._classes: dict[str, list[Node]] = defaultdict(list)
        self._relations: dict[Phrase, list[NamedNode]] = defaultdict(list)
        relations = self._select(f"?s ?p ?o {_LOOSE} BIND(?p AS ?n)")
        relations |= self._select(f"?n {v.INVERSE}|^{v.INVERSE}|^{v.SUBPROPERTY} ?o")
        classes = self._select(f"?s {v.TYPE}|{v.SUBCLASS}|^{v.SUBCLASS}|{v.DISJOINT}|^{v.DISJOINT} ?n")
        things = self._select("?n ?p ?o") | self._select(f"?s ?p ?n {_LOOSE}")
        for node in sorted(relations, key=str):
            for phrase in {Phrase.of(_words(_JOINTS.sub(" ", name))) for name in self.names(node)}:
                if phrase.content or phrase.preposition:
                    self._relations[phrase].append(node)
        for node in sorted(classes, key=str):
            for key in {" ".join(map(term_of, _words(name))) for name in self.names(node)}:
                self._classes[key].append(node)
        for node in sorted(things - classes - relations, key=str):
            for words in {tuple(map(_folded, _words(name))) for name in self.names(node)}:
                if len(words) <= _LONGEST_NAME and not all(word[0].isdigit() for word in words):
                    self._things[" ".join(words)].append(node)

    def names(self, node: Node) -> list[str]:
        """The best first."""
        if isinstance(node, Literal):
            return [node.value]
        names = [
            label.value
            for predicate in v.NAMING
            for label in sorted((q.object for q in self._store.quads_for_pattern(node, predicate, None)), key=_order)
            if isinstance(label, Literal)
        ]
        labelled = any(any(self._store.quads_for_pattern(node, p, None)) for p in v.NAMING[:3]) if names else False
        if labelled or isinstance(node, BlankNode):
            return names
        return [_JOINTS.sub(" ", re.split("[#/:]", node.value)[-1]), *names]

    def mentions(self, words: Sequence[str]) -> Iterator[Mention]:
        """The longest at each place."""
        folded, terms = list(map(_folded, words)), list(map(term_of, words))
        start = 0
        while start < len(words):
            for end in range(min(len(words), start + _LONGEST_NAME), start, -1):
                # "us" and "it" name nothing, but "US" and "IT" may.
                if end == start + 1 and folded[start] in GRAMMAR and not (words[start].isupper() and words[start][1:]):
                    continue
                things = self._things.get(" ".join(folded[start:end]))
                if nodes := things or self._classes.get(" ".join(terms[start:end])):
                    yield Mention(start, end, tuple(nodes), is_class=not things)
                    start = end - 1
                    break
            start += 1

    def relations(self, phrase: Phrase) -> list[Relation]:
        """ "A owns B" is "B is owned by A", and "A has capital B" is "B is the capital of A"."""
        same = [Relation(node) for node in self._relations.get(phrase, ())]
        turned = {"": ("of", "by"), "of": ("",), "by": ("",)}.get(phrase.preposition, ())
        return same or [
            Relation(node, False) for each in turned for node in self._relations.get(Phrase(phrase.content, each), ())
        ]

    def _select(self, pattern: str) -> set[Node]:
        """Every pattern is fixed. No word of a claim ever enters a query."""
        rows: Iterable[Node] = self._store.query(  # type: ignore[assignment]
            f"SELECT DISTINCT ?n {{ {pattern} }}", use_default_graph_as_union=True
        )
        nodes = (row[0] for row in rows)
        return {node for node in nodes if hasattr(node, "value") and not node.value.startswith(v.STANDARD)}


def _words(text: str) -> list[str]:
    return [word[0] for word in find_words(text)]


def _folded(word: str) -> str:
    return unaccented(word.casefold())


def _order(label: Node) -> tuple[bool, str]:
    return not (getattr(label, "language", None) or "en").startswith("en"), str(label)
