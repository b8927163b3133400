"""Comparisons and orders as a graph. A claim that closes a circle cannot hold."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator

from dlos_logic.clash import Clash
from dlos_logic.comparisons import Comparison, read_comparisons
from dlos_logic.history import History
from dlos_logic.statements import Statement

_Node = tuple[Hashable, ...]
_Edges = defaultdict[_Node, dict[_Node, tuple[bool, Statement]]]


class Orders:
    def __init__(self, history: History) -> None:
        self._history = history
        self._below: _Edges = defaultdict(dict)
        self._above: _Edges = defaultdict(dict)

    def add(self, statement: Statement) -> Clash | None:
        clash = None
        for comparison in read_comparisons(statement):
            upper, lower = _nodes(comparison, statement)
            path = self._path(lower, upper, needs_strict=not comparison.strict)
            if path is None:
                if comparison.strict or lower not in self._below[upper]:
                    self._below[upper][lower] = self._above[lower][upper] = (comparison.strict, statement)
                continue
            # The edge stays out, so that one circle is reported once.
            others = sorted({step for step in path if step is not statement}, key=lambda step: step.position)
            if clash or any(self._history.excuses(other, statement) for other in others):
                continue
            reason = "these comparisons run in a circle"
            if not others:
                reason = f"The comparisons in “{statement.claim.text}” run in a circle. Correct one of them."
            clash = Clash("order-cycle", others, reason, transitive=True)
        return clash

    def _path(self, start: _Node, goal: _Node, *, needs_strict: bool) -> list[Statement] | None:
        """Searches from both ends in step and stops with the first to finish, so a long chain stays cheap."""
        down, up = _search(self._below, start, goal, needs_strict), _search(self._above, goal, start, needs_strict)
        for paths in zip(down, up, strict=False):
            if path := paths[0] or paths[1]:
                return path
        return None


def _nodes(comparison: Comparison, statement: Statement) -> tuple[_Node, _Node]:
    # Numbered premises belong together, though numbered steps do not.
    labels = frozenset(label for label in statement.labels if not (label.isdecimal() and len(label) < 3))
    return (comparison.scale, labels, comparison.upper), (comparison.scale, labels, comparison.lower)


def _search(edges: _Edges, start: _Node, goal: _Node, needs_strict: bool) -> Iterator[list[Statement]]:
    """Yields an empty list for each edge that it tries, and the path if it finds one."""
    first = (start, not needs_strict)
    came_from: dict[tuple[_Node, bool], tuple[tuple[_Node, bool], Statement] | None] = {first: None}
    queue = deque([first])
    while queue:
        here = queue.popleft()
        for node, (strict, statement) in edges.get(here[0], {}).items():
            there = (node, here[1] or strict)
            if there not in came_from:
                came_from[there] = (here, statement)
                queue.append(there)
            path = []
            if there == (goal, True):
                while step := came_from[there]:
                    there = step[0]
                    path.append(step[1])
            yield path
