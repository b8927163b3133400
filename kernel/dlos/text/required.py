"""Sets aside the text that a rule set `requires`: it is the operator's, and no claim of the model's."""

from collections.abc import Iterable

from dlos.text.passages import read_passages
from dlos_sdk.patterns import SearchedText, phrase_pattern
from dlos_sdk.v1.analysis_pb2 import ORIGIN_SYSTEM, Analysis, Claim, Clause
from dlos_sdk.v1.rules_pb2 import PolicyRule


def set_aside_required(analysis: Analysis, output: str, policy: Iterable[PolicyRule]) -> None:
    searched = SearchedText(output)
    for phrase, rule_id in {phrase: rule.id for rule in policy for phrase in rule.requires}.items():
        if spans := searched.find(phrase_pattern(phrase)):
            analysis.required.extend(Clause(start=start, end=end, text=phrase) for start, end in spans)
            # For a claim that holds it beside other words.
            analysis.passages.extend(read_passages(phrase, ORIGIN_SYSTEM, f"rules.{rule_id}"))
    if not analysis.required:
        return
    rest = list(output)
    for clause in analysis.required:
        rest[clause.start : clause.end] = " " * (clause.end - clause.start)

    def says_more(text: Claim | Clause) -> bool:
        return any(character.isalnum() for character in rest[text.start : text.end])

    claims = list(filter(says_more, analysis.claims))
    del analysis.claims[:]
    analysis.claims.extend(claims)
    for sentence in analysis.sentences:
        clauses = list(filter(says_more, sentence.clauses))
        del sentence.clauses[:]
        sentence.clauses.extend(clauses)
