"""How two statements differ, word by word."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from dlos_logic.amounts import MEASURES, TIMES, exclude_each_other, is_sole_value
from dlos_logic.lexicon import CUES, NEGATION, SINGLE_VALUED
from dlos_logic.scope import at_other_times
from dlos_logic.statements import COPULAS, PRONOUNS, Statement, Tense
from dlos_logic.terms import Term

_MAX_VALUES = 8
# Up to this many terms of their own, two statements are near enough for the words to show what changed.
_NEAR = 4


class Differences:
    def __init__(self, earlier: Statement, later: Statement) -> None:
        self.earlier, self.later = self.both = earlier, later
        self.shared = earlier.keys & later.keys
        self.own = [
            [term for term in side.meaningful if term.key not in self.shared and term.word not in PRONOUNS]
            for side in self.both
        ]
        self.denial = earlier.negated != later.negated
        self.single_valued = not SINGLE_VALUED.isdisjoint(self.shared - {"open"})

    @property
    def set_apart(self) -> bool:
        """Whether the words show another subject, time or case. NLI models take those for contradictions."""
        earlier, later = self.both
        if earlier.instructs or later.instructs or ("condition" in earlier.cues) != ("condition" in later.cues):
            return True
        if earlier.turn == later.turn and earlier.claim.sentence == later.claim.sentence:
            return True
        if _are_siblings(earlier, later) or (self.near and self._leaves_room):
            return True
        if self._other_cases or self._other_objects:
            return True
        # In long sentences that are built differently, such signs mislead too often, and are only features.
        plain = self.near or self.denial or self.opposites or earlier.turn != later.turn
        if self.other_times and (plain or self.rival_amounts or later.tense is not Tense.PAST):
            return True
        return self.other_subjects and (plain or self.same_verb or self.rival_amounts or later.chinese)

    @property
    def same_verb(self) -> bool:
        old, new = (side.predicate[:1] for side in self.both)
        return bool(old and new) and old[0].key == new[0].key

    @property
    def plain_denial(self) -> bool:
        """Whether one of them is a short claim with the pair's only negation."""
        negations = sum(term.key == NEGATION for side in self.both for term in side.terms)
        denying = self.both[self.later.negated]
        return negations == 1 and not self.opposites and len(denying.meaningful) <= 2 * _NEAR * self.word

    @property
    def word(self) -> int:
        """How many terms make a word."""
        return 2 if self.later.chinese else 1

    @cached_property
    def own_subjects(self) -> list[bool]:
        # In "Barn 1 holds 41 bales" and "Barn 41 holds 1 bale", the shared numbers play other parts.
        old, new = ({term.key for term in side.bare_subject if term.value} for side in self.both)
        if old - new and new - old:
            return [True, True]
        return [any(term in own for term in side.bare_subject) for side, own in zip(self.both, self.own, strict=True)]

    @cached_property
    def opposites(self) -> bool:
        old, new = ({(term.key, term.side) for term in side.meaningful if not term.name} for side in self.both)
        return not {key for key, _ in old - new}.isdisjoint(key for key, _ in new - old)

    @cached_property
    def rival_values(self) -> list[tuple[Term, Term]]:
        olds, news = ([term for term in own if term.value][:_MAX_VALUES] for own in self.own)
        return [
            (old, new)
            for old in olds
            for new in news
            if old.value and new.value and exclude_each_other(old.value, new.value)
        ]

    @cached_property
    def rival_times(self) -> list[tuple[Term, Term]]:
        return [(old, new) for old, new in self.rival_values if old.value and old.value.kind in TIMES]

    @property
    def rival_amounts(self) -> bool:
        return len(self.rival_values) > len(self.rival_times)

    @cached_property
    def own_circumstances(self) -> list[bool]:
        """Whether each says where, when or for whom in words that the other lacks."""
        return [
            any(_is_circumstance(side, term) for term in own) for side, own in zip(self.both, self.own, strict=True)
        ]

    def rival_slots(self) -> Iterator[tuple[Term, Term]]:
        """Pairs of terms that only one side has, each next to the same shared term."""
        for step in (1, -1):
            olds, news = (pairwise(side.meaningful[::step]) for side in self.both)
            beside = {anchor.key: term for anchor, term in olds if term.key not in self.shared}
            for anchor, term in news:
                if anchor.key in beside and term.key not in self.shared and term.start >= self.later.predicate_start:
                    yield beside[anchor.key], term

    @property
    def near(self) -> bool:
        return max(map(len, self.own)) <= _NEAR * self.word

    @property
    def _leaves_room(self) -> bool:
        """Whether one is hedged or partial, or only adds to the other."""
        cues = self.earlier.cues | self.later.cues
        universal = any(CUES["universal"].search(side.claim.text) for side in self.both)
        if (not cues.isdisjoint(("hedge", "partial")) and not universal) or (
            self.opposites and "option" in self.earlier.cues & self.later.cues
        ):
            return True
        words = [[term for term in own if not term.value] for own in self.own]
        return not (self.denial or self.opposites or self.rival_values or any(words if all(self.own) else ()))

    @cached_property
    def other_subjects(self) -> bool:
        earlier, later = self.both
        opposed = any(old.key == new.key and old.side != new.side for old in earlier.subject for new in later.subject)
        return opposed or all(self.own_subjects) or all(map(_has_own_lead, self.both, self.own))

    @cached_property
    def other_times(self) -> bool:
        # "Opens at 9" and "closes at 5" are two events.
        if (self.rival_values and self.opposites) or at_other_times(self.earlier, self.later):
            return True
        if not self.rival_times:
            return False
        leading = any(old in self.earlier.subject and new in self.later.subject for old, new in self.rival_times)
        if leading and (self.rival_amounts or self.denial):
            return True
        sole = any(is_sole_value(self.earlier, old) and is_sole_value(self.later, new) for old, new in self.rival_times)
        return not (self.single_valued or sole)

    @property
    def _other_cases(self) -> bool:
        """ "Free for guests" and "$9 for visitors"."""
        has_amount = any(term.value and term.value.kind in MEASURES for own in self.own for term in own)
        return self.near and all(self.own_circumstances) and (self.denial or self.opposites or has_amount)

    @property
    def _other_objects(self) -> bool:
        """ "Stops at Bath" and "stops at Reading"; "needs two eggs" and "needs three apples"."""
        if not self.near:
            return False
        nouns = [
            [_counted_noun(side, term) for side, term in zip(self.both, pair, strict=True)]
            for pair in self.rival_values
        ]
        if nouns:
            return all(old and new and not self.shared & {old, new} for old, new in nouns)
        if self.single_valued:
            return False
        linked = any(term.word in COPULAS for side in self.both for term in side.terms)
        turned = self.denial or any(
            old.key == new.key and old.side != new.side and self.later.predicate[0] is new
            for old, new in zip(self.earlier.predicate, self.later.predicate, strict=False)
        )
        swaps_one = self.earlier.subject_keys == self.later.subject_keys and all(
            sum(not term.name for term in own) <= self.word**2 for own in self.own
        )
        return self.same_verb and swaps_one and not linked and not turned


def _are_siblings(earlier: Statement, later: Statement) -> bool:
    """Items under one lead-in are meant to differ."""
    lead_in, colon, _ = earlier.claim.text.partition(": ")
    return earlier.turn == later.turn and bool(colon) and later.claim.text.startswith(lead_in + colon)


def _has_own_lead(statement: Statement, own: list[Term]) -> bool:
    """As in "In winter, …". A date is weighed with the other values."""
    lead = statement.subject[: len(statement.subject) - len(statement.bare_subject)]
    count = sum(term in own and not term.value for term in lead)
    return count > 0 and 2 * count >= len(lead)


def _counted_noun(statement: Statement, term: Term) -> str:
    """What an amount is of, or per: "two eggs", "$12 a month"."""
    following = next((other for other in statement.meaningful if other.start >= term.end), None)
    adjacent = following and statement.claim.text[term.end : following.start].strip() in ("", "a", "an", "per", "/")
    return following.key if following and adjacent and term.value and term.value.kind not in TIMES else ""


def _is_circumstance(statement: Statement, term: Term) -> bool:
    before = statement.claim.text[max(0, term.start - 16) : term.start]
    return not term.value and bool(CUES["circumstance"].search(before.rstrip()))
