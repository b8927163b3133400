"""Settles between exact code and the reader, where both have judged a clause of an agent's."""

from collections.abc import Sequence

from dlos_facts.judgement import FLAGGED
from dlos_facts.spans import overlap
from dlos_sdk import Label, Unit

# Code finds these by not finding something, and among many records it often looks in the wrong place.
# The reader overrules it if its own risk is below this.
_OVERRULED_BELOW = {"unsupported": 0.4, "wrong-result": 0.4, "action-missing": 0.2}
# What bears a clause out is often among the records that the reader had no room for.
_SURE = 0.88


def reconciled(exact: Sequence[Unit], read: Sequence[Unit], *, is_read_in_part: bool) -> list[Unit]:
    kept = [u for u in exact if not (is_read_in_part and _is_overruled(u, [o for o in read if overlap(u, o)]))]
    standing = [
        unit
        for unit in read
        if _stands(unit, [other for other in kept if overlap(unit, other)], _SURE if is_read_in_part else FLAGGED)
    ]
    return [*(unit for unit in kept if not any(overlap(unit, o) and not o.action for o in standing)), *standing]


def _is_overruled(unit: Unit, read: Sequence[Unit]) -> bool:
    most = _OVERRULED_BELOW.get(unit.rule_id, 0) if unit.risk >= FLAGGED else 0
    if unit.rule_id == "wrong-result" and not unit.working:
        return False
    # The reader takes a report for true if it names a record that exists.
    signs = ("unknown_figure", "stated_figure") if "action" in unit.features else ("unknown_figure",)
    return bool(read) and all(other.risk < most and not any(map(other.features.get, signs)) for other in read)


def _stands(unit: Unit, exact: Sequence[Unit], sure: float) -> bool:
    """Records settle a value or an action. The reader may still fault the words around a value."""
    if unit.action:
        return True
    if any(other.risk >= FLAGGED or other.working or "action" in other.features for other in exact):
        return False
    if exact:
        # An identifier only says which record is meant.
        names_only = all("names_only" in other.features for other in exact)
        return (names_only or unit.label == Label.LABEL_UNSUPPORTED) and unit.risk >= sure
    return not FLAGGED <= unit.risk < sure
