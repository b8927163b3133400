"""One pass over the context and the output: what the rules find, and which pairs are left for the model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from dlos_logic.arithmetic import wrong_sum
from dlos_logic.candidates import Candidates
from dlos_logic.clash import Clash
from dlos_logic.comparisons import read_comparisons
from dlos_logic.conditionals import is_rule
from dlos_logic.differences import Differences
from dlos_logic.established import Established
from dlos_logic.features import pair_features
from dlos_logic.frames import Frames
from dlos_logic.history import History
from dlos_logic.implications import Implications
from dlos_logic.orders import Orders
from dlos_logic.paraphrases import READER, Question, model_for
from dlos_logic.scope import share_scope, share_topic
from dlos_logic.statements import Statement, read_statements
from dlos_sdk import CheckRequest
from dlos_sdk.v1.analysis_pb2 import ORIGIN_USER

_READ_LANGUAGES = ("en", "zh")
# In other languages only shared words can pick a pair.
_FOREIGN_JACCARD = 0.5


@dataclass
class Review:
    """Of one claim that is to be judged."""

    statement: Statement
    clash: Clash | None
    questions: list[Question] = field(default_factory=list)
    in_earnest: Question | None = None
    """For a clash of words alone: the user may have asked for verse, a riddle or a quarrel."""


def review(call: CheckRequest) -> list[Review]:
    statements = read_statements(call)
    history = History(call, statements)
    established = Established([statement for statement in statements if statement.is_fact])
    frames, candidates = Frames(history), Candidates()
    reasoners: list[Frames | Orders | Implications] = [frames, Orders(history)]
    if any(map(is_rule, statements)):
        reasoners.append(Implications(history))
    said = [turn.text for turn in call.conversation.turns[-1:] if turn.origin == ORIGIN_USER]
    reviews, asked = [], call.request.prompt or "".join(said)
    for statement in statements:
        clashes = [reasoner.add(statement) for reasoner in reasoners]
        if statement.in_output and statement.claim.end > call.span.start:
            clash = wrong_sum(statement, call.request.output) or established.clash(statement)
            reviews.append(Review(statement, clash or next(filter(None, clashes), None)))
            if asked and (found := reviews[-1].clash) and found is clashes[0] and found.part == "direct":
                is_read = model_for(found.others[0], statement) == READER
                reviews[-1].in_earnest = Question(found.others[0], statement, asked=asked) if is_read else None
            if not reviews[-1].clash:
                questions = [Question(fact, statement, fitted=False) for fact in established.doubtful(statement)]
                if statement not in frames.repeated:
                    questions += _questions(statement, candidates, history)
                reviews[-1].questions = [
                    replace(q, asked=asked, model=model_for(q.earlier, statement)) for q in questions
                ]
        if not statement.is_fact:
            candidates.add(statement)
    return reviews


def _questions(later: Statement, candidates: Candidates, history: History) -> Iterator[Question]:
    compares = any(read_comparisons(later))
    for earlier in candidates.of(later):
        # The graph has judged two comparisons, and the model takes any two for a clash.
        if compares and any(read_comparisons(earlier)):
            continue
        # Likewise two conditionals, which hold under different conditions.
        if is_rule(later) and is_rule(earlier):
            continue
        # A cell or a field leans on the rest of its table, which the model would not see.
        if earlier.in_output and (earlier.field or later.field):
            continue
        if later.claim.language not in _READ_LANGUAGES:
            jaccard = len(earlier.keys & later.keys) / len(earlier.keys | later.keys)
            same_start = earlier.meaningful[0].key == later.meaningful[0].key
            if jaccard >= _FOREIGN_JACCARD and same_start and share_scope(earlier, later):
                yield Question(earlier, later, {"jaccard": jaccard}, fitted=False)
                return
            continue
        pair = Differences(earlier, later)
        if not pair.set_apart and share_topic(earlier, later) and not history.excuses(earlier, later):
            yield Question(earlier, later, pair_features(pair), denies=pair.plain_denial, whole_sentences=not pair.near)
