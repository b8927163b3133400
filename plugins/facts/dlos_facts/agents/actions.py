"""Claims of action. "I have added a bag" needs a matching call that did not fail."""

import re
from dataclasses import dataclass

from dlos_facts.agents.cues import ACTIONS, PATTERNS, WORDS, are_akin, says, squeezed, words_of
from dlos_facts.agents.ledger import Ledger
from dlos_facts.agents.outcome import Outcome, contradicted, unsupported
from dlos_facts.agents.scope import TOKEN
from dlos_sdk.calls import Call
from dlos_sdk.v1 import analysis_pb2 as pb

_VERBS = frozenset().union(*ACTIONS.values(), WORDS["vague"])
_CHINESE_VERB = re.compile("|".join(sorted(verb for verb in _VERBS if not verb.isascii())))
_IRREGULAR = {
    "sent": "send",
    "resent": "resend",
    "paid": "pay",
    "made": "make",
    "bought": "buy",
    "frozen": "freeze",
    "froze": "freeze",
    "set": "set",
    "reset": "reset",
}
_OBJECT_END = re.compile(r"\b(?:to|for|from|on|in|with|at|as|of|and|using)\b|[,(:]", re.IGNORECASE)
_FURTHER = re.compile(r"(?:, |,? and )(?:also |then )?([a-z]+) (?=(?:your|the|an?|it|you|them)\b|\W?\d)")
_WORD = re.compile(r"[A-Za-z]{3,}")
_DETERMINERS = frozenset(
    ("the", "your", "one", "two", "new", "our", "his", "her", "their", "you", "additional", "extra")
)
_MONEY_WORDS = ("pay", "charge", "refund", "amount", "price", "cost", "fee", "card", "balance", "total")
# Dates, ordinals, and short numbers, which are amounts.
_NO_CODE = re.compile(r"\d{4}-\d\d-\d\d.*|\d+(?:st|nd|rd|th)|\d{1,3}|20\d\d|[A-Za-z_-]+[a-z]")
_MAX_QUOTE = 100


@dataclass(frozen=True)
class Action:
    verb: str
    nouns: frozenset[str]
    """What it was done to."""
    by_assistant: bool
    is_listed: bool = True
    """If not, `verb` is as it was written, and only a tool's own name can say what it means."""

    @property
    def kinds(self) -> set[str]:
        return {kind for kind, verbs in ACTIONS.items() if self.verb in verbs}


def actions_in(text: str) -> list[Action]:
    actions: list[Action] = []
    for name in () if text.endswith("?") else ("did", "done", "just_done"):
        for found in PATTERNS[name].finditer(text):
            word = found[found.lastgroup or 0].lower()
            verb, own = _base_form(word), name == "did"
            is_deed = verb or word.endswith("ed") or (own and word in WORDS["deeds"] | WORDS["looking"])
            if is_deed and not says("unreal", text[: found.end()].rpartition(",")[2]):
                words = text[found.end() :] if own else text[: found.start()].rpartition(",")[2]
                actions.append(Action(verb or word, _nouns(words), own, is_listed=bool(verb)))
                for further in _FURTHER.finditer(text, found.end()) if own else ():
                    actions += [Action(v, _nouns(text[further.end() :]), own) for v in [_base_form(further[1])] if v]
    if (paid := PATTERNS["paid"].search(text)) and not says("unreal", text[: paid.end()]):
        actions.append(Action(_base_form(f"{paid['noun'].lower()}ed") or "pay", frozenset(), by_assistant=False))
    for found in PATTERNS["done_in_chinese"].finditer(text):
        if (chinese := _CHINESE_VERB.match(text, found.end())) and not says("unreal", text):
            actions.append(Action(chinese[0], frozenset(), by_assistant=found[0] not in ("已", "已经")))
    return actions


def _nouns(phrase: str) -> frozenset[str]:
    return frozenset({word.lower() for word in _WORD.findall(_OBJECT_END.split(phrase)[0])} - _DETERMINERS)


def _forms(participle: str) -> set[str]:
    stem = participle.removesuffix("ed")
    return {stem, stem + "e", stem[:-1], stem[:-1] + "y"} if stem != participle else {_IRREGULAR.get(participle, "")}


def _base_form(participle: str) -> str | None:
    return max(_forms(participle) & _VERBS, key=len, default=None)


class ActionJudge:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def judge(self, clause: pb.Claim, action: Action) -> Outcome | None:
        writes = [call for call in self._ledger.calls if self._ledger.is_write(call)]
        if action.is_listed:
            fitting = [call for call in writes if self._fits(action, call, clause)]
        elif not (fitting := [call for call in writes if not _forms(action.verb).isdisjoint(words_of(call.name))]):
            return self._by_any_call(clause, action)
        codes = {squeezed(token) for token in TOKEN.findall(clause.text) if _is_code(token)}
        matching = [call for call in fitting if not _is_about_another(call, codes)]
        worked = [call for call in matching if call.result_turn is not None and not call.failed]
        # A success from before the user's last request does not cover a try that has failed since.
        since = [call for call in matching if call.turn > self._ledger.last_request]
        if worked and (not since or any(call in worked for call in since)):
            return Outcome(passages=self._ledger.result_of(worked[-1]))
        if not action.by_assistant and (state := self._state_of(action, codes)):
            return Outcome(passages=[state])
        if failed := [call for call in matching if call.failed]:
            result = " ".join(failed[-1].result.split())[:_MAX_QUOTE]
            message = f"The output reports this as done, but the call {failed[-1].name} failed: “{result}”."
            return contradicted(message, self._ledger.result_of(failed[-1]), "action-failed")
        if not matching and self._is_retold(clause, action):
            return None
        cause = f"{fitting[-1].name} was called for something else" if fitting and not matching else "no call did it"
        cause = f"{matching[-1].name} has no result yet" if matching else cause
        return unsupported(
            f"The output reports this as done, but {cause}. Make the call first.", rule_id="action-missing"
        )

    def _is_retold(self, clause: pb.Claim, action: Action) -> bool:
        """Whether a result in running text speaks of what "we" did. That is the firm, and the reader judges it."""
        terms = {word.term for word in clause.words}
        said = (p.text.lower() for p in self._ledger.prose if p.origin == pb.ORIGIN_TOOL)
        named = [action.verb.removesuffix("e"), *action.nouns]
        return "we" in terms and any(all(word in text for word in named) for text in said)

    def _by_any_call(self, clause: pb.Claim, action: Action) -> Outcome | None:
        """The assistant has "checked" if any call worked, and "let Bob know" if one that changes something just did."""
        ledger = self._ledger
        worked = [call for call in ledger.calls if call.result_turn is not None and not call.failed]
        if action.verb not in WORDS["looking"]:
            worked = [call for call in worked if call.turn > ledger.last_request and ledger.is_write(call)]
        is_borne_out = action.by_assistant and worked and not says("failure", clause.text)
        return Outcome(passages=ledger.result_of(worked[-1])) if is_borne_out else None

    def dispute(self, clause: pb.Claim) -> Outcome | None:
        """A word that a call asked for, where its own result has another."""
        terms = {word.term for word in clause.words}
        for source, call in self._ledger.call_of.items():
            root = self._ledger.roots.get(source)
            if root and self._ledger.is_write(call) and self._ledger.is_current(source):
                results = {fact.path: fact for fact in root.fields}
                for asked in self._ledger.arguments[source]:
                    got = results.get(asked.path)
                    if got and asked.is_said(terms) and isinstance(got.name, frozenset) and not got.is_said(terms):
                        message = (
                            f"The sources conflict: {call.name} asked for “{asked.text}”, "
                            f"but its result says “{got.passage.text.rstrip('.')}”."
                        )
                        return contradicted(message, [got.passage], "sources-conflict")
        return None

    def _fits(self, action: Action, call: Call, clause: pb.Claim) -> bool:
        name = words_of(call.name)
        kinds = {kind for kind, verbs in ACTIONS.items() if not verbs.isdisjoint(name)}
        asked = name + [word.lower() for word in _WORD.findall(" ".join(words_of(call.arguments)))]
        nouns = action.nouns - WORDS["anything"]
        named = any(are_akin(noun.removesuffix("s"), word) for noun in nouns for word in asked)
        if "pay" in kinds and "send" in action.kinds and any(v.kind == pb.VALUE_KIND_MONEY for v in clause.values):
            return True
        if action.verb in WORDS["vague"] or "pay" in action.kinds:
            # A payment is often part of another call.
            text = f"{call.name} {call.arguments} {call.result}".lower()
            is_payment = "pay" in action.kinds or any(word in noun for noun in nouns for word in _MONEY_WORDS)
            if is_payment:
                return bool(action.kinds & kinds) or "pay" in kinds or any(word in text for word in _MONEY_WORDS)
            return True
        if action.verb in WORDS["light"]:
            return named if nouns else bool(action.kinds & kinds) or not kinds
        # A tool with a general name tells what it did by its arguments or its result.
        told = action.verb.isascii() and action.verb.removesuffix("e") in f"{call.arguments} {call.result}".lower()
        changed = "change" in kinds and not action.kinds.isdisjoint(("create", "hand_over"))
        return bool(action.kinds & kinds) or told or changed or (not kinds and (named or not nouns))

    def _state_of(self, action: Action, codes: set[str]) -> pb.Passage | None:
        """A result or document that says that it is so, as `"status": "cancelled"` does."""
        stem = action.verb.removesuffix("e").removesuffix("y")
        forms = [stem, *(form for form, base in _IRREGULAR.items() if base == action.verb)]
        if not stem.isascii():
            forms += [verb.removesuffix("e") for kind in action.kinds for verb in ACTIONS[kind] if verb.isascii()]
        for fact in reversed(self._ledger.facts):
            said = fact.text if fact.passage.field.kind == pb.FIELD_KIND_VALUE else ""
            if fact.passage.field.kind == pb.FIELD_KIND_TRUE or fact.values_of("date"):
                said = fact.key
            named = codes & self._ledger.by_code.keys()
            about = not named or not named.isdisjoint(fact.record.codes.values()) or not fact.record.codes
            if (
                about
                and not fact.is_argument
                and any(re.search(rf"{form}\w?(?:ed|\b)", said.lower()) for form in forms)
            ):
                return fact.passage
        failed = {source for source, call in self._ledger.call_of.items() if call.failed}
        documents = (
            p for p in self._ledger.prose if p.origin in (pb.ORIGIN_TOOL, pb.ORIGIN_EVIDENCE) and p.source not in failed
        )
        return next((passage for passage in documents if any(form in passage.text.lower() for form in forms)), None)


def _is_code(token: str) -> bool:
    return (
        len(token) > 2
        and token[0].isalnum()
        and (not token.isalpha() or (token.isupper() and len(token) > 4))
        and not _NO_CODE.fullmatch(token)
    )


def _is_about_another(call: Call, codes: set[str]) -> bool:
    """Whether it has none of the claim's codes, but one that looks like them."""
    own = {squeezed(token) for token in TOKEN.findall(f"{call.arguments} {call.result}") if _is_code(token)}
    if any(code in own or (code.isdecimal() and any(other.endswith(code) for other in own)) for code in codes):
        return False
    asked = {squeezed(token) for token in TOKEN.findall(call.arguments) if _is_code(token)}
    return any(len(code) == len(other) and code.isdecimal() == other.isdecimal() for code in codes for other in asked)
