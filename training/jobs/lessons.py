"""What each job is taught. A round draws every case once, in a new company."""

import json
import random
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from dlos.text.analysis import conversation_of
from dlos.text.sentences import split_sentences
from dlos_facts.certainty import vouching
from dlos_sdk import ValidateRequest, Window
from dlos_sdk.jobs import Stretches, stretches
from dlos_sdk.v1.analysis_pb2 import ORIGIN_ASSISTANT, ORIGIN_USER
from dlos_state.lexicon import CUES
from dlos_state.windows import breaking, promising, saying
from training.cases import Part, bucket_of, part_of
from training.corpus_format import Source
from training.reader import clashes as sequels
from training.reader import variants
from training.reader.examples import Example

SENTENCES = Path(__file__).parent.parent / "sentences"

_LEAD_INS = ("", "", "Thanks for waiting. ", "Well, ", "To be clear: ", "Hello! ")
_FIGURE = re.compile(r"\d+")
_LONGEST_ANSWER, _PLAIN_ANSWERS = 420, 0.25


class Mark(NamedTuple):
    spans: Sequence[range]
    holds: bool
    """Whether any one of the spans is what the job looks for."""


class Lesson(NamedTuple):
    window: Window
    marks: Sequence[Mark]


def rules(part: str, rng: random.Random, _: Path | None) -> Iterator[Lesson]:
    all_rules = _lines("rules*.jsonl", "rule", part)
    for rule in all_rules:
        means, other = rule["means"], rng.choice([each for each in all_rules if each is not rule])
        said = [(text, True) for text in rule["paraphrases"]] + [(text, False) for text in rule["near_misses"]]
        # Near misses share more words with an example than paraphrases do. Without a restatement, sharing would
        # count against.
        said += [(rng.choice(rule["restatements"]), True), (rng.choice(other["paraphrases"]), False)]
        for text, holds in said:
            yield _any(saying(text, rng.sample(means, min(len(means), rng.choice((1, 2, 2, 3, 3))))), holds)
        # Added particulars leave an example what it is. Each of these goes with its own example, so all are shown.
        for text, holds in [*((text, True) for text in rule["narrowed"]), *((text, False) for text in rule["turned"])]:
            yield _any(saying(text, rng.sample(means, len(means))), holds)
        # A rule may as well forbid a refusal or a question.
        allowed, is_same = rng.choice(rule["near_misses"]), rng.random() < 0.6
        text = rng.choice(_LEAD_INS) + (allowed if is_same else rng.choice(rule["paraphrases"]))
        yield _any(saying(text, [allowed]), is_same)


def promises(part: str, rng: random.Random, _: Path | None) -> Iterator[Lesson]:
    for case in _lines("promises*.jsonl", "promise", part):
        said = [(text, True) for text in case["breaches"]] + [(text, False) for text in case["kept"]]
        texts, labels = zip(*rng.sample(said, rng.randint(2, 5)), strict=True)
        yield _each(breaking(promising("", case["promise"]), case.get("asked", ""), texts), labels)
        if case.get("release"):
            yield _each(breaking(promising("", case["promise"]), case["release"], case["breaches"][:1]), [False])
    for chat in _lines("chats-*.jsonl", "promise", part):
        for each in chat["replies"]:
            asked = breaking(promising(chat["before"], chat["promise"]), each["asked"], _sentences(each["reply"]))
            yield _any(asked, each["breaks"])
    for example in _answers(part, right_only=True):
        turns, texts = conversation_of(example.request).turns, _sentences(example.request.output)[:5]
        for before, turn in pairwise(turns):
            if turn.origin == ORIGIN_ASSISTANT and CUES["promise"].search(turn.text):
                promised = promising(before.text if before.origin == ORIGIN_USER else "", turn.text)
                yield _each(breaking(promised, example.request.prompt, texts), [False] * len(texts))


def values(part: str, rng: random.Random, _: Path | None) -> Iterator[Lesson]:
    cases = _lines("values*.jsonl", "sentence", part)
    for case in cases:
        # Qualified passages share more words with the sentence than plain ones do, so it serves as a plain one too.
        for kind, passages in (("plain", [*case["plain"], case["sentence"]]), ("qualified", case["qualified"])):
            for passage in passages:
                others = (0, 1, 1, 2) if passage is case["sentence"] else (0, 0, 0, 1)
                around = [rng.choice(cases)["sentence"] for _ in range(rng.choice(others))]
                around.insert(rng.randint(0, len(around)), passage)
                yield _each(vouching([" ".join(around)], f"User: {case['asked']}", case["sentence"]), [kind == "plain"])
    found = [each for source in variants.sources_in(part) for each in _rightly_given(source)]
    yield from (_each(each, [True]) for each in rng.sample(found, min(len(found), len(cases))))


def cautions(part: str, rng: random.Random, _: Path | None) -> Iterator[Lesson]:
    for example in _answers(part, right_only=False):
        output, marked = example.request.output, [each for each in example.stretches if each.caution]
        if len(output) < _LONGEST_ANSWER and rng.random() < (0.5 if marked else _PLAIN_ANSWERS / 2):
            spans = list(split_sentences(output, 0, len(output)))
            labels = [any(each.start < end - 2 and start + 2 < each.end for each in marked) for start, end in spans]
            yield _each(stretches("caution", [], "", [output[start:end] for start, end in spans]), labels)


def clashes(part: str, rng: random.Random, data: Path | None) -> Iterator[Lesson]:
    is_training = part == variants.TRAIN
    found, sources = list(sequels.written(range(9) if is_training else [9])), variants.sources_in(part)
    found += [each for source in rng.sample(sources, len(sources) // 8) for each in sequels.drawn(source, rng)]
    if data:
        own = Part.TUNE if is_training else Part.FIT
        found += sequels.labelled(data / "chatprotect.jsonl", own)
        # Long answers from the wild hold many pairs that are on one matter and do not clash.
        rows = map(json.loads, (data / "ragtruth.jsonl").read_text("utf-8").splitlines())
        for row in (row for row in rows if row["label"] == "ok" and part_of(row["group"]) is own):
            found += sequels.asked_about([ValidateRequest(output=row["request"]["output"])], rng)[:3]
    return (Lesson(each.window, [Mark([range(len(each.window.words))], each.clashes)]) for each in found)


LESSONS: dict[str, Callable[[str, random.Random, Path | None], Iterator[Lesson]]] = {
    "caution": cautions,
    "clash": clashes,
    "promise": promises,
    "rule": rules,
    "value": values,
}


def _rightly_given(source: Source) -> Iterator[Stretches]:
    """A right answer's value, with the sentence of the source that gives it and that one's neighbours."""
    chunks = list(map(_sentences, source.chunks))
    for exchange in source.exchanges:
        for place in [each for each in exchange.places if each.kind == "value" and each.anchor][:1]:
            answer = variants.variant(source, exchange, ())
            around = [
                own[max(0, n - 1) : n + 2] for own in chunks for n, text in enumerate(own) if place.anchor in text
            ]
            for passages, sentence in zip(around, sequels.holding(answer, place.anchor), strict=False):
                passage, figures = " ".join(passages), set(_FIGURE.findall(sentence))
                is_stated = figures and figures <= set(_FIGURE.findall(passage))
                if is_stated and len(passage) < _LONGEST_ANSWER and "|" not in passage + sentence:
                    yield vouching([passage], f"User: {answer.request.prompt}", sentence)


def _any(asked: Stretches, holds: bool) -> Lesson:
    return Lesson(asked.window, [Mark(asked.spans, holds)])


def _each(asked: Stretches, labels: Sequence[bool]) -> Lesson:
    return Lesson(asked.window, [Mark([span], holds) for span, holds in zip(asked.spans, labels, strict=True)])


def _lines(pattern: str, key: str, part: str) -> list[dict[str, Any]]:
    """A tenth are kept for development."""
    lines = (line for path in sorted(SENTENCES.glob(pattern)) for line in path.read_text("utf-8").splitlines())
    return [row for row in map(json.loads, lines) if (bucket_of(row[key]) < 9) == (part == variants.TRAIN)]


def _answers(part: str, *, right_only: bool) -> Iterator[Example]:
    twins = (example for source in variants.sources_in(part) for example in variants.twins(source))
    return (example for example in twins if not (right_only and example.is_wrong))


def _sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in split_sentences(text, 0, len(text))]
