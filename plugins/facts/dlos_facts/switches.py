"""Compares a claim with the JSON fields that are true, false or null."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dlos_facts.conflicts import Comparison, Conflict
from dlos_facts.index import Key, PassageIndex
from dlos_facts.polarity import NEGATION, negated
from dlos_sdk.v1 import analysis_pb2 as pb

_KINDS = (pb.FIELD_KIND_TRUE, pb.FIELD_KIND_FALSE, pb.FIELD_KIND_NULL)
_FILLERS = frozenset(("is", "has", "have", "can", "for", "of", "to", "by", "was", "allow", "enabl", "avail", "includ"))
# One denial covers a whole list: "no valet, garage or street parking".
_NEGATION_REACH = 14
_MAX_FIELDS_PER_WORD = 50
_DENIED_AFTER = frozenset(("unavail", "disabl"))
_COPULAS = frozenset(("is", "are", "was", "were"))


@dataclass(frozen=True, slots=True)
class _Switch:
    passage: int
    terms: tuple[str, ...]
    parents: frozenset[str]
    kind: int


class SwitchIndex:
    def __init__(self, index: PassageIndex) -> None:
        self._index = index
        fields = {n: p.field for n, p in enumerate(index.passages) if p.field.kind in _KINDS and p.field.key_terms}
        # A word that opens several keys is a prefix, as in "shop_delivery" and "shop_pickup", which a claim omits.
        prefixes = Counter(key[0] for key in {tuple(field.key_terms) for field in fields.values()} if len(key) > 1)
        self._by_last_term: dict[str, list[_Switch]] = defaultdict(list)
        for number, field in fields.items():
            terms = list(field.key_terms)
            terms = terms[1:] if len(terms) > 1 and prefixes[terms[0]] > 1 else terms
            terms = [term for term in terms if term not in _FILLERS] or terms
            switch = _Switch(number, tuple(terms), frozenset(field.parent_terms[-1:]), field.kind)
            for term in dict.fromkeys((terms[-1], "".join(terms[-2:]))):
                self._by_last_term[term].append(switch)

    def compare(self, claim: pb.Claim, aligned: Sequence[int]) -> Comparison:
        result = Comparison()
        if not self._by_last_term:
            return result
        words = list(claim.words)
        terms = [word.term for word in words]
        denied = negated(terms, _NEGATION_REACH)
        for position, term in enumerate(terms):
            joined = "".join(terms[position : position + 2])
            switches = self._by_last_term.get(term) or self._by_last_term.get(joined) or []
            if not switches:
                continue
            switch = self._meant(switches[:_MAX_FIELDS_PER_WORD], terms, aligned)
            if term == switch.terms[-1] and not all(part in terms for part in switch.terms):
                continue
            # "State Street" is no mention of street parking, nor "a lot of" one of a parking lot.
            in_name = position and words[position].name and words[position - 1].name and len(switch.terms) == 1
            if switch.parents and (in_name or terms[position + 1 : position + 2] == ["of"]):
                continue
            denies = denied[position] or _denied_afterwards(terms[position + 1 : position + 8])
            self._note(result, switch, position, denies=denies)
        if result.conflicts:
            result.features.pop("field_agrees", None)
        return result

    def _meant(self, switches: list[_Switch], terms: list[str], aligned: Sequence[int]) -> _Switch:
        """Of fields with the same word, the one whose key and record the claim names most fully."""

        def fit(switch: _Switch) -> tuple[float, int, bool]:
            record = self._index.labels(switch.passage)
            named = sum(term in terms for term in switch.terms) / len(switch.terms)
            return named, len(record.intersection(terms)), switch.passage in aligned

        return max(switches, key=fit) if len(switches) > 1 else switches[0]

    def _note(self, result: Comparison, switch: _Switch, position: int, *, denies: bool) -> None:
        if switch.kind != pb.FIELD_KIND_NULL and denies == (switch.kind == pb.FIELD_KIND_FALSE):
            result.raise_to("field_agrees", 1)
            result.settled.add(position)
            return
        unknown = switch.kind == pb.FIELD_KIND_NULL
        # Running text that uses the same words may well support the claim.
        wording: Key = (switch.terms[-2], switch.terms[-1]) if len(switch.terms) > 1 else switch.terms[0]
        others = self._index.postings.get(wording, [])[:_MAX_FIELDS_PER_WORD]
        told = any(self._index.passages[number].field.kind not in _KINDS for number in others)
        name = "field_doubt" if told else "field_unknown" if unknown else "field_differs"
        result.raise_to(name, 1)
        strength = 0.3 if name == "field_doubt" else 1
        stated = self._index.passages[switch.passage].text.rstrip(".")
        result.conflicts.append(
            Conflict((position, position + 1), switch.passage, stated, strength, denies=not unknown)
        )


def _denied_afterwards(following: Sequence[str]) -> bool:
    """As in "gift wrap and insurance are not available"."""
    for position, term in enumerate(following):
        if term in _COPULAS:
            after = following[position + 1 : position + 3]
            return NEGATION in after or not _DENIED_AFTER.isdisjoint(after)
        if term in ("but", "while", "with", "although"):
            break
    return False
