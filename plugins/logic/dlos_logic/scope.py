"""Whether two statements speak of the same thing at the same time, so that they can clash at all."""

import re

from dlos_logic.amounts import TIMES
from dlos_logic.lexicon import SINGLE_VALUED
from dlos_logic.sections import words_of
from dlos_logic.statements import Statement, Tense

# Over how many statements a named subject lends itself to the next ones.
_TOPIC_REACH = 8
_TOTAL = re.compile(r"\b(?:total|altogether|in all|together)\b|[总一]共|合计", re.IGNORECASE)
_EACH = re.compile(r"\b(?:per|each|apiece)\b|每", re.IGNORECASE)


def share_scope(earlier: Statement, later: Statement) -> bool:
    return share_topic(earlier, later) and not at_other_times(earlier, later)


def share_topic(earlier: Statement, later: Statement) -> bool:
    if earlier.turn == later.turn and _is_entry(earlier) and _is_entry(later):
        # A label that comes twice opens a second record.
        return False
    if _is_total(earlier, later) or _is_total(later, earlier):
        return False
    return not (_under_other_labels(earlier, later) or _on_other_topics(earlier, later))


def _is_total(one: Statement, other: Statement) -> bool:
    """As "4 bags in total" is of "2 bags per person"."""
    return bool(
        _TOTAL.search(one.claim.text) and _EACH.search(other.claim.text) and not _TOTAL.search(other.claim.text)
    )


def _is_entry(statement: Statement) -> bool:
    """A field, or a line with neither a verb nor a full stop."""
    claim = statement.claim
    # An item may borrow the verb of its list's lead-in.
    own = next((word.start for word in claim.words if word.HasField("source_start")), 0)
    if claim.HasField("verb_start") and claim.verb_start < own and claim.text[:own].rstrip(" #$€£").endswith(":"):
        return True
    return statement.field or not (statement.chinese or claim.HasField("verb_start") or claim.text.endswith((".", "!")))


def _under_other_labels(earlier: Statement, later: Statement) -> bool:
    if earlier.labels == later.labels or earlier.is_fact:
        return False
    said = words_of(earlier.claim.text), words_of(later.claim.text)
    return not (earlier.labels <= later.labels | said[1] and later.labels <= earlier.labels | said[0])


def at_other_times(earlier: Statement, later: Statement) -> bool:
    # What happens once has one date and place, whenever it is told.
    if not SINGLE_VALUED.isdisjoint(earlier.keys & later.keys - {"open"}):
        return "change" in later.cues and not earlier.is_fact
    if "sequence" in earlier.cues | later.cues or ("change" in later.cues and "change" not in earlier.cues):
        return not earlier.is_fact
    return earlier.tense is not later.tense and Tense.UNKNOWN not in (earlier.tense, later.tense)


def _on_other_topics(earlier: Statement, later: Statement) -> bool:
    """As in "Basic is small. The limit is 5 GB. Pro is large. The limit is 50 GB."."""
    first, second = earlier.previous, later.previous
    if second is None or second is earlier or second.subject_keys <= earlier.keys:
        return False
    if first is None:
        return later.refers_back and not earlier.refers_back and later.subject_keys != earlier.subject_keys
    if first.subject_keys <= second.subject_keys or second.subject_keys <= first.subject_keys:
        return False
    if _leans_on(earlier, first) and _leans_on(later, second):
        return True
    return later.position - earlier.position <= _TOPIC_REACH and _are_parallel(first, second)


def _leans_on(statement: Statement, previous: Statement) -> bool:
    return statement.refers_back or statement.field or statement.claim.sentence == previous.claim.sentence


def _are_parallel(one: Statement, other: Statement) -> bool:
    def is_marked(statement: Statement) -> bool:
        return any(term.name or (term.value and term.value.kind in TIMES) for term in statement.subject)

    return not one.subject_keys.isdisjoint(other.subject_keys) or (is_marked(one) and is_marked(other))
