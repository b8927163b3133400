"""Direct clashes between statements that are worded alike but for a negation, an opposite or one value."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator

from dlos_logic.amounts import exclude_each_other, is_sole_value
from dlos_logic.clash import Clash
from dlos_logic.history import History
from dlos_logic.lexicon import NEGATION
from dlos_logic.scope import share_scope
from dlos_logic.statements import Statement
from dlos_logic.terms import Term
from dlos_sdk.values import sort_of

_KEPT_PER_FRAME = 6
_MAX_VALUES = 6
_MIN_TERMS = 2


class Frames:
    """Statements by their frame: the terms that stay when the one in dispute is taken out."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._seen: defaultdict[Hashable, deque[tuple[Statement, Term | None]]] = defaultdict(
            lambda: deque(maxlen=_KEPT_PER_FRAME)
        )
        self.repeated: set[Statement] = set()
        """Those that only say again what was said last."""

    def add(self, statement: Statement) -> Clash | None:
        """Only the latest statement of a frame counts, so that a changed value clashes once."""
        if not statement.asserted or len(statement.meaningful) < _MIN_TERMS:
            return None
        clash = None
        for frame, slot in _frames(statement):
            seen = self._seen[frame]
            latest = next((entry for entry in reversed(seen) if share_scope(entry[0], statement)), None)
            seen.append((statement, slot))
            if latest is None or clash:
                continue
            earlier, earlier_slot = latest
            if slot and earlier_slot:
                found = _two_values(earlier, earlier_slot, statement, slot)
            else:
                found = _denial(earlier, statement)
                if earlier.negated == statement.negated and _sides(earlier) == _sides(statement):
                    self.repeated.add(statement)
            if found and not self._history.excuses(earlier, statement):
                clash = found
        return clash


def _frames(statement: Statement) -> Iterator[tuple[Hashable, Term | None]]:
    words = tuple(term.key for term in statement.meaningful if not term.value)
    values = [term for term in statement.meaningful if term.value]
    yield (words, tuple(sorted(term.key for term in values))), None
    for slot in values[:_MAX_VALUES]:
        if slot.value and is_sole_value(statement, slot):
            rest = tuple(sorted(term.key for term in values if term is not slot))
            yield (words, _sides(statement), rest, sort_of(slot.value)), slot


def _sides(statement: Statement) -> tuple[int, ...]:
    return tuple(term.side for term in statement.meaningful if not term.value)


def _two_values(earlier: Statement, old: Term, later: Statement, new: Term) -> Clash | None:
    if "addition" in later.cues or not (old.value and new.value and exclude_each_other(old.value, new.value)):
        return None
    return Clash("two-values", [earlier], f"one thing is given as both {old.word} and {new.word}")


def _denial(earlier: Statement, later: Statement) -> Clash | None:
    words = ([term for term in statement.meaningful if not term.value] for statement in (earlier, later))
    opposed = [(old, new) for old, new in zip(*words, strict=True) if old.side != new.side]
    if not opposed:
        denies = earlier.negated != later.negated and _denies_whole(earlier if earlier.negated else later)
        return Clash("negation", [earlier], "one denies what the other says") if denies else None
    old, new = opposed[0]
    if len(opposed) > 1 or "addition" in later.cues or earlier.negated or later.negated or "option" in later.cues:
        return None
    if not (_is_main_word(earlier, old) and _is_main_word(later, new)):
        return None
    return Clash("opposites", [earlier], f"“{old.word}” and “{new.word}” exclude each other")


def _denies_whole(statement: Statement) -> bool:
    """False of "Items that are not opened can be returned" and "Not all seats recline"."""
    at = next(index for index, term in enumerate(statement.terms) if term.key == NEGATION)
    before = {term.word for term in statement.terms[1:at]}
    return before.isdisjoint(("that", "who", "which", "with")) and "的" not in _clause_after(statement, at)[:-1]


def _clause_after(statement: Statement, at: int) -> list[str]:
    """In Chinese, a negation that opens the claim and runs to 的 describes the subject."""
    return [term.word for term in statement.terms[at:]] if at == 0 else []


def _is_main_word(statement: Statement, term: Term) -> bool:
    """A word that only describes a noun picks another thing: "sells hot drinks", "sells cold drinks"."""
    words = [other for other in statement.meaningful if not other.value]
    if term is words[0] and statement.subject:
        return False
    if statement.chinese:
        return term is words[-1] or (len(term.word) > 1 and statement.claim.text[term.end : term.end + 1] != "的")
    following = next((other for other in statement.terms if other.start >= term.end), None)
    describes_noun = following is not None and following.meaningful and not following.value
    heads = bool(statement.predicate) and term is statement.predicate[0]
    return term.start >= statement.predicate_start and (
        term.start == statement.predicate_start or term is words[-1] or (heads and not describes_noun)
    )
