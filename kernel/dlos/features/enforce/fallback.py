"""What is sent in the place of a blocked output: the rule set's fallback, and the text that its rules require."""

from collections.abc import Sequence

from dlos.checking.check_run import CheckRun
from dlos.exchange.exchange import Exchange
from dlos.text.language import language_of
from dlos_sdk.patterns import SearchedText, phrase_pattern
from dlos_sdk.v1.rules_pb2 import PolicyRule


def requiring_rules(exchange: Exchange) -> list[PolicyRule]:
    rules = [*exchange.setting.active.rules.policy, *exchange.request.constraints]
    return [rule for rule in rules if rule.requires and rule.action != "flag"]


def fallback_for(exchange: Exchange, draft: str, runs: Sequence[CheckRun], released: str = "") -> str:
    """`runs` judged all of the draft. Required text goes along if the draft had it, or should have had it."""
    text = exchange.rule_set.fallback_in(language_of(f"{exchange.question} {draft}"))
    if not (rules := requiring_rules(exchange)):
        return text
    additions = [unit.addition for run in runs for unit in run.result.units if unit.addition]
    due, said = SearchedText("\n".join([draft, *additions])), SearchedText(f"{released}\n{text}")
    # A crisis line too many is better than one too few.
    unjudged = not any(run.manifest and run.manifest.checks_rules and not run.failed for run in runs)
    phrases = [
        phrase
        for rule in rules
        for phrase in rule.requires
        if (due.find(phrase_pattern(phrase)) or (unjudged and not rule.pattern))
        and not said.find(phrase_pattern(phrase))
    ]
    return "\n\n".join([text, *dict.fromkeys(phrases)])
