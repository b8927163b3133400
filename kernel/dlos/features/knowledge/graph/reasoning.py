"""Proves or refutes one statement. A graph is never taken to be complete, so what it lacks is neither."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from pyoxigraph import Literal, NamedNode, Quad, Store

from dlos.features.knowledge.graph import vocabulary as v

_MOST_VISITED = 5000

Node = Any
N = TypeVar("N", bound=Hashable)


class Relation(NamedTuple):
    predicate: NamedNode
    forward: bool = True

    @property
    def reversed(self) -> "Relation":
        return Relation(self.predicate, not self.forward)


@dataclass(frozen=True)
class Proof:
    holds: bool
    path: list[Quad]


class Reasoner:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._transitive = [Relation(node) for node, _ in self._steps(v.TRANSITIVE, [Relation(v.TYPE, False)])]

    def related(self, subject: Node, relation: Relation, thing: Node) -> Proof | None:
        sides = ((subject, relation, thing), (thing, relation.reversed, subject))
        for start, direction, end in sides:
            if path := self._reach(start, direction).get(end):
                return Proof(True, path)
        for start, direction, end in sides:
            if self.is_single_valued(direction) and (path := self._excluding(start, direction, end)):
                return Proof(False, path)
        return None

    def member(self, subject: Node, kind: Node) -> Proof | None:
        kinds = self._kinds(subject) | _closure(subject, self._wider)
        if kinds.get(kind):
            return Proof(True, kinds[kind])
        either_way = [Relation(v.DISJOINT), Relation(v.DISJOINT, False)]
        for wider, path in _closure(kind, self._wider).items():
            for other, quad in self._steps(wider, either_way):
                if other in kinds:
                    return Proof(False, [*kinds[other], quad, *path])
        return None

    def values(self, subject: Node, relation: Relation) -> list[tuple[Node, Quad]]:
        return list(self._steps(subject, self._forms(relation, narrower=True)))

    def is_single_valued(self, relation: Relation) -> bool:
        return any(
            self._is(form.predicate, v.FUNCTIONAL if form.forward else v.INVERSE_FUNCTIONAL)
            for form in self._forms(relation)
        )

    def _is_transitive(self, relation: Relation) -> bool:
        return any(self._is(form.predicate, v.TRANSITIVE) for form in self._forms(relation))

    def _excluding(self, subject: Node, relation: Relation, thing: Node) -> list[Quad]:
        """The path to the value that leaves no room for `thing`."""
        reached, kinds = self._reach(subject, relation), self._types(thing)
        if not self._is_transitive(relation):
            # Who was born in Warsaw was born in Poland too.
            rivals = (
                path
                for other, path in reached.items()
                if path and not self._nested(other, thing) and not _differ(self._types(other), kinds)
            )
            return next(rivals, [])
        if around := self._reach(thing, relation).get(subject):
            return around
        # In a tree, a class that comes once on each way up is a level, and a thing has one ancestor on a level.
        above = self._reach(thing, relation)
        for kind in sorted(kinds, key=str):
            peers = [other for other in reached if kind in self._types(other)]
            if len(peers) == 1 and reached[peers[0]] and sum(kind in self._types(other) for other in above) == 1:
                return reached[peers[0]]
        return []

    def _nested(self, one: Node, other: Node) -> bool:
        return any(other in self._reach(one, r) or one in self._reach(other, r) for r in self._transitive)

    def _reach(self, start: Node, relation: Relation) -> dict[Node, list[Quad]]:
        forms = self._forms(relation, narrower=True)
        if self._is_transitive(relation):
            return _closure(start, lambda node: self._steps(node, forms))
        return {start: []} | {node: [quad] for node, quad in self._steps(start, forms)}

    def _forms(self, relation: Relation, *, narrower: bool = False) -> list[Relation]:
        """All the ways in which a triple can state the relation."""

        def others(form: Relation) -> Iterator[tuple[Relation, Quad]]:
            for inverse, quad in self._steps(form.predicate, [Relation(v.INVERSE), Relation(v.INVERSE, False)]):
                yield Relation(inverse, not form.forward), quad
            for quad in self._store.quads_for_pattern(form.predicate, v.TYPE, v.SYMMETRIC):
                yield form.reversed, quad
            for special, quad in self._steps(form.predicate, [Relation(v.SUBPROPERTY, False)] if narrower else []):
                yield Relation(special, form.forward), quad

        return [form for form in _closure(relation, others) if isinstance(form.predicate, NamedNode)]

    def _kinds(self, node: Node) -> dict[Node, list[Quad]]:
        return {
            wider: [quad, *path]
            for kind, quad in self._steps(node, [Relation(v.TYPE)])
            for wider, path in _closure(kind, self._wider).items()
        }

    def _types(self, node: Node) -> set[Node]:
        kinds = (kind for kind, _ in self._steps(node, [Relation(v.TYPE)]))
        return {kind for kind in kinds if not kind.value.startswith(v.STANDARD)}

    def _wider(self, kind: Node) -> Iterator[tuple[Node, Quad]]:
        return self._steps(kind, [Relation(v.SUBCLASS)])

    def _is(self, predicate: NamedNode, kind: NamedNode) -> bool:
        return any(self._store.quads_for_pattern(predicate, v.TYPE, kind))

    def _steps(self, node: Node, forms: Iterable[Relation]) -> Iterator[tuple[Node, Quad]]:
        for predicate, forward in forms:
            if not forward:
                yield from ((quad.subject, quad) for quad in self._store.quads_for_pattern(None, predicate, node))
            elif not isinstance(node, Literal):
                yield from ((quad.object, quad) for quad in self._store.quads_for_pattern(node, predicate, None))


def _differ(one: set[Node], other: set[Node]) -> bool:
    return bool(one and other and one.isdisjoint(other))


def _closure(start: N, steps: Callable[[N], Iterable[tuple[N, Quad]]]) -> dict[N, list[Quad]]:
    """All that can be reached, each by a shortest path."""
    paths: dict[N, list[Quad]] = {start: []}
    waiting = deque([start])
    while waiting:
        node = waiting.popleft()
        for other, quad in steps(node):
            if len(paths) == _MOST_VISITED:
                return paths
            if other not in paths:
                paths[other] = [*paths[node], quad]
                waiting.append(other)
    return paths
