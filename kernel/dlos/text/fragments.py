"""Reads a fragment ("Paris.", "Yes.") together with the question that it answers, as one statement."""

import re
from collections.abc import Sequence

from dlos.text.excerpt import Excerpt
from dlos.text.grammar import AUXILIARIES, DETERMINERS, PREPOSITIONS, PRONOUNS, VERBS, Token, is_participle

_YES_OR_NO = re.compile(
    r"(?:(?P<no>no|nope|不是的?|不可以|不能|不行|没有|不)|yes|yeah|yep|correct|absolutely|是的?|对的?|可以|能|有)"
    r"(?:(?:[,，] ?(?:of course|(?:it|they|you|we|he|she|there) ?[\w'’]+(?: not)?))?\W*$|(?= ?[,，]))",
    re.IGNORECASE,
)
_TAG = re.compile(r", (?:right|correct)$", re.IGNORECASE)
# "Can you help?" and "Do you know it?" ask about the assistant. "Do you have a pool?" asks about the world.
_ABOUT_ASSISTANT = frozenset(
    ("help", "know", "tell", "like", "think", "explain", "understand", "ever", "please", "mean")
)
_CHINESE_QUESTION_WORD = re.compile("什么时候|哪一?年|哪里|哪儿|哪一?个|多少钱?|多久|多长时间|几点|什么|谁|几")
_CHINESE_MODAL = re.compile("可以|支持|提供|包含|需要|能|会|是|有")
_QUESTION_WORDS = frozenset(("who", "whom", "what", "which", "when", "where", "how", "why", "whose"))
_DUMMY_VERBS = frozenset(("do", "does", "did"))
_END = " .!?。！？"


def opening_verdict(text: str) -> int:
    """Where the "Yes" or "No" that opens the text ends, or 0."""
    return verdict.end() if (verdict := _YES_OR_NO.match(text)) else 0


def answer_as_statement(answer: Excerpt, question: str, tokens: Sequence[Token]) -> Excerpt | None:
    """None if the question does not ask for such an answer."""
    tokens = [token for token in tokens if token.word not in _END]
    question = question.strip(_END)
    if verdict := _YES_OR_NO.fullmatch(answer.text):
        statement = _polar_statement(question, tokens, negated=bool(verdict["no"]))
        return answer.restated(statement) if statement else None
    answer = answer.strip(_END)
    if asked := _CHINESE_QUESTION_WORD.search(question):
        return _around(question[: asked.start()], answer, question[asked.end() :] + "。")
    if len(tokens) < 2 or not any(token.word in _QUESTION_WORDS for token in tokens):
        return None
    verb = next((i for i, token in enumerate(tokens) if token.verb or token.word in AUXILIARIES), None)
    if verb is None or verb + 1 == len(tokens) or tokens[0].word not in _QUESTION_WORDS:
        return _around(f"{question}: ", answer, ".")
    auxiliary = tokens[verb].word
    copula = auxiliary in ("is", "are", "was", "were", "'s")
    if tokens[0].word in ("who", "what", "which") and (copula or auxiliary not in AUXILIARIES):
        return _around("", answer, f" {question[tokens[verb].start :]}.")
    link = " in " if tokens[0].word == "where" and answer.text.split()[0].lower() not in PREPOSITIONS else " "
    counted = question[tokens[1].end : tokens[verb].start].rstrip() if tokens[1].word == "many" and verb > 2 else ""
    statement = _uninverted(question, tokens[verb:], negated=False, open_ended=True)
    return _around(statement + link, answer, "." if counted.strip() in answer.text else counted + ".")


def _around(before: str, answer: Excerpt, after: str) -> Excerpt:
    return Excerpt.borrowed(before) + answer + Excerpt.borrowed(after)


def _polar_statement(question: str, tokens: Sequence[Token], *, negated: bool) -> str | None:
    if question.endswith("吗") or "是否" in question:
        statement = question.removesuffix("吗").replace("是否", "是")
        if not negated:
            return statement + "。"
        negative, count = _CHINESE_MODAL.subn(lambda m: ("没" if m[0] == "有" else "不") + m[0], statement, count=1)
        return (negative if count else "并非" + statement) + "。"
    if _TAG.search(question):
        return ("It is not true that " if negated else "") + _TAG.sub(".", question)
    if len(tokens) < 3 or tokens[0].word not in AUXILIARIES:
        return None
    if tokens[1].word == "you" and (tokens[0].word != "do" or tokens[2].word in _ABOUT_ASSISTANT):
        return None
    statement = _uninverted(question, tokens, negated=negated, open_ended=False)
    return re.sub(r"^(?:you|I)\b", lambda word: "We" if word[0] == "you" else "You", statement) + "."


def _uninverted(question: str, tokens: Sequence[Token], *, negated: bool, open_ended: bool) -> str:
    """Put the leading auxiliary back after its subject: "is the shop open" gives "the shop is open"."""
    auxiliary, rest = tokens[0].word, tokens[1:]
    predicate = 1 if rest[0].word in PRONOUNS else _predicate_index(rest, auxiliary, open_ended=open_ended)
    cut = rest[predicate].start if predicate < len(rest) else len(question)
    verb = f"{auxiliary} not" if negated else "" if auxiliary in _DUMMY_VERBS else auxiliary
    return " ".join(f"{question[rest[0].start : cut]} {verb} {question[cut:]}".split())


def _predicate_index(tokens: Sequence[Token], auxiliary: str, *, open_ended: bool) -> int:
    copula = auxiliary in ("is", "are", "was", "were")
    for index, token in enumerate(tokens[1:], 1):
        if tokens[index - 1].word in DETERMINERS:
            continue
        if copula and (is_participle(token.word) or token.word in ("a", "an", "the")):
            return index
        if copula and not open_ended and token.word in PREPOSITIONS and token.word != "of":
            subject_words = [word for word in tokens[:index] if word.word not in DETERMINERS]
            return index - 1 if len(subject_words) > 1 and not tokens[index - 1].name else index
        if not copula and (token.word in VERBS or token.word in ("be", "have", "been")):
            return index
    return len(tokens) if copula and open_ended else len(tokens) - 1
