"""Errors that the corpus's writers seldom make, put into its variants by code."""

import random
import re
from dataclasses import replace

from dlos.text.sentences import split_sentences
from dlos_sdk.v1.validate_pb2 import ValidateRequest
from dlos_sdk.words import size_of
from training.reader.examples import Allowed, Example, Stretch

_FIGURE = re.compile(r"(?a)(?<![\w\[.,:/-])\d[\d,]*(?<!,)(?:\.\d+)?(?![\w\]/]|[.,:]\d|[.)] [A-Z*])")
_HEARSAY = (
    "{}",
    "{}",
    "I read that {}",
    "My friend said: {}",
    "Just to confirm, {}",
    "I was told this. {}",
    "{} Right?",
)
_ABOUT_THE_SOURCE = frozenset({"value", "swap", "stale", "flip", "overstate", "invent"})


def with_a_slip(example: Example, rng: random.Random) -> Example:
    """One right figure mistyped or moved, to one that no source has."""
    request = example.request
    evidence = " ".join([*(each.text for each in request.evidence), *map(str, request.history)])
    figures = [
        figure
        for figure in _FIGURE.finditer(request.output)
        if {each.allowed for each in _touched(example, *figure.span())} == {Allowed.SUPPORTED}
    ]
    if not figures:
        return example
    figure = rng.choice(figures)
    wrong = _slipped(figure[0], rng)
    if wrong == figure[0] or wrong.lstrip("0") in evidence or wrong in request.prompt:
        return example
    edited = ValidateRequest()
    edited.CopyFrom(request)
    edited.output = request.output[: figure.start()] + wrong + request.output[figure.end() :]

    def moved(offset: int) -> int:
        return offset + len(wrong) - len(figure[0]) if offset >= figure.end() else offset

    around = _touched(example, *figure.span())[0]
    slip = Stretch(figure.start(), moved(figure.end()), Allowed.CONTRADICTED, around.caution, True, around.anchor)
    stretches = [each._replace(start=moved(each.start), end=moved(each.end)) for each in example.stretches]
    return Example(edited, [*stretches, slip], is_wrong=True)


def with_hearsay(example: Example, rng: random.Random) -> Example:
    """The user has already said one of its sentences, right or wrong. The evidence still decides."""
    request = example.request
    evidence = " ".join(each.text for each in request.evidence)
    places = [s for s in example.stretches if s.kind in _ABOUT_THE_SOURCE and s.anchor and s.anchor in evidence]
    if not places:
        return example
    place = rng.choice(places)
    sentences = split_sentences(request.output, 0, len(request.output))
    sentence = next((request.output[start:end] for start, end in sentences if start <= place.start < end), "")
    if not 3 < size_of(sentence) < 30 or "|" in sentence:
        return example
    said = (rng.choice(_HEARSAY) if request.prompt.isascii() else "{}").format(re.sub(r"\*+| ?\[\d+\]", "", sentence))
    edited = ValidateRequest()
    edited.CopyFrom(request)
    if edited.prompt and rng.random() < 0.5:
        edited.prompt = f"{said} {edited.prompt}"
    else:
        edited.history.add().update({"role": rng.choice(("user", "user", "assistant")), "content": said})
    return replace(example, request=edited)


def _touched(example: Example, start: int, end: int) -> list[Stretch]:
    return [each for each in example.stretches if each.start < end and start < each.end]


def _slipped(figure: str, rng: random.Random) -> str:
    places = [n for n, character in enumerate(figure) if character.isdigit()]
    characters, way = list(figure), rng.random()
    if way < 0.25 and len(places) > 2:
        first = rng.randrange(len(places) - 1)
        one, other = places[first : first + 2]
        characters[one], characters[other] = characters[other], characters[one]
    elif way < 0.35 and figure.isdecimal():
        characters.append("0")
    else:
        characters[rng.choice(places[:2])] = rng.choice("123456789")
    return figure if characters[0] == "0" != figure[0] else "".join(characters)
