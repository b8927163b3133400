"""What can be told of a pair of statements without a model. Nothing here sees the rest of the text."""

import math
from itertools import pairwise

from dlos_logic.amounts import exclude_each_other
from dlos_logic.differences import Differences
from dlos_logic.terms import keys_of


def pair_features(pair: Differences) -> dict[str, float]:
    earlier, later = pair.both
    own_names = [
        sum(term.name for term in own if term.start >= side.predicate_start)
        for side, own in zip(pair.both, pair.own, strict=True)
    ]
    own_words = [sum(not term.name and not term.value for term in own) for own in pair.own]
    said = [{term.key for term in side.predicate if not term.name and not term.value} for side in pair.both]
    bigrams = [set(pairwise(keys_of(side.terms))) for side in pair.both]
    slots = list(pair.rival_slots())
    verbs = [side.predicate[0].key if side.predicate else "" for side in pair.both]
    word = pair.word
    contrast = pair.denial != pair.opposites or bool(pair.rival_values)
    features = {
        "overlap": len(pair.shared) / min(len(earlier.keys), len(later.keys)),
        "jaccard": len(pair.shared) / len(earlier.keys | later.keys),
        "predicate_overlap": len(said[0] & said[1]) / max(1, min(map(len, said))),
        "shared_phrases": math.log1p(len(bigrams[0] & bigrams[1]) / word),
        "same_verb": pair.same_verb,
        "other_subjects": pair.other_subjects,
        "other_times": pair.other_times,
        "verb_echoed": verbs[0] in later.keys or verbs[1] in earlier.keys,
        "same_subject": bool(earlier.subject_keys) and earlier.subject_keys == later.subject_keys,
        "new_subject": any(pair.own_subjects),
        "single_valued": pair.single_valued,
        "rival_names": math.log1p(min(own_names)),
        "own_words": math.log1p(min(own_words) / word),
        "adds_nothing": not all(pair.own) and not pair.denial and not pair.opposites,
        "rival_times": bool(pair.rival_times),
        "rival_amounts": pair.rival_amounts,
        "name_in_same_slot": any(old.name and new.name for old, new in slots),
        "value_in_same_slot": any(
            old.value and new.value and exclude_each_other(old.value, new.value) for old, new in slots
        ),
        "word_in_same_slot": any(not (old.name or old.value or new.name or new.value) for old, new in slots),
        "denial_of_same": pair.denial and not pair.own[later.negated],
        "denial_of_other": pair.denial and bool(pair.own[later.negated]),
        "plain_denial": pair.plain_denial,
        "opposites": pair.opposites,
        "close_contrast": contrast and max(own_words) <= 2 * word and not min(own_names),
        "own_circumstances": all(pair.own_circumstances),
        "unasserted": not (earlier.asserted and later.asserted),
        "addition": "addition" in later.cues,
        "examples": "examples" in earlier.cues | later.cues,
        "labelled": any(side.field or ":" in side.claim.text[: side.predicate_start] for side in pair.both),
    }
    return {name: float(value) for name, value in features.items()}
