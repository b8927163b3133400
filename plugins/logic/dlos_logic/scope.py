"""Whether two statements speak of the same thing at the same time, so that they can clash at all."""

from dlos_logic.amounts import TIMES
from dlos_logic.lexicon import SINGLE_VALUED
from dlos_logic.sections import words_of
from dlos_logic.statements import Statement, Tense
from dlos_sdk.v1.analysis_pb2 import VALUE_KIND_IDENTIFIER

# Over how many statements a named subject lends itself to the next ones.
_TOPIC_REACH = 8


def share_scope(earlier: Statement, later: Statement) -> bool:
    return share_topic(earlier, later) and not at_other_times(earlier, later)


def share_topic(earlier: Statement, later: Statement) -> bool:
    if earlier.turn == later.turn and _is_entry(earlier) and _is_entry(later):
        # A label that comes twice opens a second record.
        return False
    return not (_under_other_labels(earlier, later) or _on_other_topics(earlier, later))


def _is_entry(statement: Statement) -> bool:
    """A field, or a line with neither a verb nor a full stop."""
    claim = statement.claim
    # An item that is only a code borrows the verb of its list's lead-in.
    own = [word for word in claim.words if word.HasField("source_start")]
    if own and any(
        v.kind == VALUE_KIND_IDENTIFIER and v.start <= own[0].start and own[-1].end <= v.end for v in claim.values
    ):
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
