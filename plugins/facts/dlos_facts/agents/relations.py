"""Gathers the values that a derived one could come from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from dlos_facts.agents.cues import WORDS, are_akin, words_of
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.lookup import Lookup
from dlos_facts.agents.operands import MAX_OPERANDS, MAX_RUN, Operands, product, stated
from dlos_facts.agents.records import NUMBER, Fact, Record
from dlos_facts.agents.scope import Level
from dlos_facts.calculator.terms import Term, total
from dlos_sdk.v1 import analysis_pb2 as pb
from dlos_sdk.values import sort_of

_QUANTITIES = frozenset(("quantiti", "qti", "count", "unit"))
_MOST_FACTOR = 100
_RECENT_RESULTS, _RECENT_TOPICS = 3, 2
_MAX_LISTS = 12


class Relations:
    def __init__(self, ledger: Ledger, recent: Sequence[pb.Claim]) -> None:
        self._ledger = ledger
        self._recent = recent
        self.grounded: dict[str, list[tuple[int, Term]]] = defaultdict(list)
        """By sort, the output's values that are borne out, each with its place."""

    def operands(self, lookup: Lookup, prose: Sequence[pb.Passage], *, compares: bool) -> Operands:
        sort, clause, levels = lookup.sort, lookup.clause, lookup.levels
        said = sorted(self.grounded[sort], key=lambda each: each[0])
        before = [term for place, term in said if place <= clause.start + lookup.value.start][-MAX_RUN:]
        after = [term for place, term in said if place > clause.start + lookup.value.start][:MAX_RUN]
        runs = [before[-length:] for length in range(2, len(before) + 1)]
        runs += [after[:length] for length in range(2, len(after) + 1)]
        recent = [stated(v) for claim in self._recent for v in claim.values if sort_of(v) == sort][::-1]
        told = [
            stated(v, p)
            for p in prose
            for v in p.values
            if sort_of(v) == sort or (p.origin == pb.ORIGIN_TOOL and v.kind == pb.VALUE_KIND_NUMBER)
        ]
        roots = self._related_roots(lookup)
        lists = list(islice((t for root in roots for t in self._list_totals(root, sort, levels[0])), _MAX_LISTS))
        related = [(fact, value) for root in roots for fact in root.below for value in fact.values_of(sort)]
        # "The suite comes to…" is not worked out from the single room's price, unless it compares the two.
        about = {fact for fact, _ in related[: 10 * MAX_RUN] if any(map(levels[0].holds, fact.record.names.values()))}
        keys = set() if compares else {fact.key for fact in about}
        near = [(each.fact, each.value) for each in lookup.keyed[:2] + lookup.own]
        written = [self._ledger.arguments[s] for s, call in self._ledger.call_of.items() if self._ledger.is_write(call)]
        paid = [(fact, value) for facts in written[-1:] for fact in facts for value in fact.values_of(sort)]
        own, fields = (
            [_term(fact, value) for fact, value in pairs if fact in about or fact.key not in keys or fact.is_argument]
            for pairs in (near + paid, related)
        )
        rates = [
            fact.values[0].amount
            for root in roots
            for fact in root.fields
            if fact.values and WORDS["rates"] & fact.terms
        ]
        # With many fields about, only those that the output or the last turns spoke of are related.
        few = fields if len(fields) <= MAX_OPERANDS else []
        mentioned = chain(clause.values, *(passage.values for passage in prose))
        return Operands(
            [*map(total, runs[:1]), *lists, *map(total, runs[1:]), *([total(told)] if 1 < len(told) <= 4 else [])],
            [*before[::-1][:4], *after[:3], *own[:3], *told[:3], *recent[:4], *few, *before[::-1], *recent],
            list(self._factors(clause, levels, roots)),
            [
                *(v.amount / 100 for v in mentioned if v.kind == pb.VALUE_KIND_PERCENT),
                *(r if r < 1 else r / 100 for r in rates),
            ],
        )

    def of_named(self, lookup: Lookup) -> list[Term]:
        """Where a clause names several records: for each key, the sum of theirs."""
        columns: dict[str, dict[str, Term]] = defaultdict(dict)
        for each in lookup.own if len(lookup.named) > 1 else ():
            if each.fact.record in lookup.named or each.fact.record.parent in lookup.named:
                columns[each.fact.key][str(each.fact.record.codes)] = _term(each.fact, each.value)
        return [total(list(terms.values())) for terms in columns.values() if len(terms) > 1]

    def counts(self, noun: str, level: Level) -> list[Term]:
        """The lengths of the lists that hold such things. A result that is a list holds what its call asked for."""
        found = []
        for source, root in self._ledger.roots.items():
            call = self._ledger.call_of.get(source)
            lists = list(islice(_lists(root), _MAX_LISTS))
            for items, terms in lists:
                named = [*terms, *(words_of(call.name) if call and len(root.children) <= len(items) else ())]
                named += self._ledger.asked_about(source) if len(lists) == 1 else ()
                chosen = [fact for fact in items if any(map(level.holds, fact.record.names.values()))]
                items = chosen or items
                if any(are_akin(noun, term) for term in named) and self._ledger.is_current(source):
                    found.append(
                        Term(len(items), f"{len(items)} listed", passages=tuple(fact.passage for fact in items[:3]))
                    )
        return found

    def _related_roots(self, lookup: Lookup) -> list[Record]:
        named = [self._ledger.roots.get(record.source) for record in reversed(lookup.named)]
        roots = [r for r in reversed(self._ledger.roots.values()) if any(f.values_of(lookup.sort) for f in r.below)]
        # An order or a booking stays the topic while searches come and go.
        topics = [root for root in roots if root.codes][:_RECENT_TOPICS]
        return list(dict.fromkeys(filter(None, (*named, *roots[:1], *topics, *roots[1:_RECENT_RESULTS]))))

    def _list_totals(self, record: Record, sort: str, level: Level) -> Iterator[Term]:
        columns: dict[str, list[tuple[Fact, Term]]] = defaultdict(list)
        is_list = len(record.children) > 1
        for child in record.children if is_list else ():
            if child.fields:
                for fact in (f for each in (child, *child.children) for f in each.fields if f.values_of(sort)):
                    columns[fact.key].append((fact, _term(fact, fact.values_of(sort)[0])))
        for fact in record.fields:
            if fact.values_of(sort):
                columns["" if not fact.path.endswith("]") else fact.key].append(
                    (fact, _term(fact, fact.values_of(sort)[0]))
                )
        for column in columns.values():
            # "Your gift cards" are those of the list that have that name.
            chosen = [pair for pair in column if any(map(level.holds, pair[0].record.names.values()))]
            for pairs in (chosen, column):
                if len(pairs) > 1:
                    lines = [product(term, count) if (count := _quantity(fact)) > 1 else term for fact, term in pairs]
                    yield total(lines)
        for fact in record.fields:
            if fact.values_of(sort) and (count := _quantity(fact)) > 1:
                yield product(_term(fact, fact.values_of(sort)[0]), count)
        for child in record.children:
            yield from self._list_totals(child, sort, level)

    def _factors(self, clause: pb.Claim, levels: Sequence[Level], roots: Sequence[Record]) -> Iterator[float]:
        yield from (
            float(term)
            for level in levels
            for term in sorted(level.terms)
            if term.isdecimal() and len(term) < 3 and not _is_within_value(clause, term)
        )
        for root in roots:
            yield from (
                len(items)
                for items, terms in _lists(root)
                if terms and not any(f.values_of("money") for f in items[0].record.below)
            )
            for fact in root.fields:
                yield from (v.amount for v in fact.values if fact.sort_of(v) == NUMBER and v.amount <= _MOST_FACTOR)


def _is_within_value(clause: pb.Claim, term: str) -> bool:
    priced = [v for v in clause.values if v.kind not in (pb.VALUE_KIND_NUMBER, pb.VALUE_KIND_QUANTITY)]
    return any(word.term == term for value in priced for word in clause.words[value.first_word : value.end_word])


def _lists(record: Record) -> Iterator[tuple[list[Fact], Sequence[str]]]:
    """For each list below it: one field of each item, and the stems of the list's key."""
    scalars = defaultdict(list)
    for fact in record.fields:
        if fact.path.endswith("]"):
            scalars[fact.key].append(fact)
    yield from ((facts, facts[0].passage.field.key_terms) for facts in scalars.values())
    if items := [child.below[0] for child in record.children if child.path.endswith("]")]:
        yield items, items[0].passage.field.parent_terms[-1:] if record.path else ()
    for child in record.children:
        yield from _lists(child)


def _quantity(fact: Fact) -> float:
    """How many there are of what it is the price of: a count in its record, or what it is a price "per"."""
    own = set(fact.passage.field.key_terms)
    counted = _QUANTITIES | (own if "per" in own else set())
    fields = (f for f in fact.record.fields if f is not fact and f.values)
    counts = (
        f.values[0].written or f.values[0].amount for f in fields if counted & set(f.passage.field.key_terms[-1:])
    )
    return next(counts, 1)


def _term(fact: Fact, value: pb.Value) -> Term:
    return stated(value, fact.passage)
