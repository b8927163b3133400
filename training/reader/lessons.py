"""Frames examples as the facts checker does, and labels the tokens."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

from dlos.inference.reader_tokens import ReaderTokenizer, Tokens
from dlos_facts.framing import Frame, Word
from training.reader.clashes import Sequel
from training.reader.examples import Allowed, Example, Stretch
from training.reader.framed import frames_of

_LETTERS = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Lesson:
    """One window of an example."""

    example: Example
    frame: Frame
    tokens: Tokens
    labels: Sequence[Stretch | None]
    """For each word of the frame. None for a note or for context."""
    deciding: Sequence[Sequence[int]]
    """For each word, the passages that hold its anchor."""
    is_whole: bool


@dataclass(frozen=True)
class SequelLesson:
    tokens: Tokens
    clashes: bool


@dataclass(frozen=True)
class Sitting:
    """Lessons on the same evidence, for one pass."""

    evidence: Sequence[Tokens]
    lessons: Sequence[Lesson | SequelLesson]

    def __len__(self) -> int:
        return sum(len(text.ids) for text in (*self.evidence, *(lesson.tokens for lesson in self.lessons)))


class Teacher:
    def __init__(self, tokenizer: Path) -> None:
        self._tokenizer = load_tokenizer(tokenizer)

    def sittings(self, examples: Sequence[Example], most_tokens: int) -> Iterator[Sitting]:
        """`most_tokens` bounds the exchanges that share a pass."""
        alike: dict[tuple[tuple[str, ...], ...], list[Lesson]] = defaultdict(list)
        for lesson in (lesson for example in examples for lesson in self._lessons(example)):
            alike[tuple(tuple(block.texts) for block in lesson.frame.blocks)].append(lesson)
        for blocks, lessons in alike.items():
            yield from _shared(self._tokenizer.evidence(blocks), lessons, most_tokens)

    def sequel_sittings(self, sequels: Sequence[Sequel], most_tokens: int) -> Iterator[Sitting]:
        lessons = [SequelLesson(next(self._tokenizer.exchanges(*each.window[1:3])), each.clashes) for each in sequels]
        return _shared(self._tokenizer.evidence([]), lessons, most_tokens)

    def _lessons(self, example: Example) -> Iterator[Lesson]:
        frames = frames_of(example.request)
        for frame in frames:
            labels = [_label(word, example) for word in frame.words]
            places = {anchor: deciding(frame, anchor) for anchor in {label.anchor for label in labels if label}}
            found = [places[label.anchor] if label else [] for label in labels]
            parts = list(self._tokenizer.exchanges(frame.question, [word.text for word in frame.words]))
            yield from (Lesson(example, frame, part, labels, found, len(frames) == len(parts) == 1) for part in parts)


def _shared(evidence: Sequence[Tokens], lessons: Sequence[Lesson | SequelLesson], most: int) -> Iterator[Sitting]:
    count = min(len(lessons), -(-sum(len(lesson.tokens.ids) for lesson in lessons) // most))
    return (Sitting(evidence, lessons[start::count]) for start in range(count))


def load_tokenizer(path: Path) -> ReaderTokenizer:
    loaded = Tokenizer.from_file(str(path))
    loaded.truncation = loaded.padding = None
    return ReaderTokenizer(loaded.compile())


def deciding(frame: Frame, anchor: str) -> list[int]:
    """The passages that hold an anchor, numbered through the frame's blocks."""
    wanted = " ".join(_LETTERS.findall(anchor.casefold()))
    texts = (" ".join(_LETTERS.findall((passage.quote or passage.text).casefold())) for passage in frame.passages)
    return [number for number, text in enumerate(texts) if wanted in text] if wanted else []


def _label(word: Word, example: Example) -> Stretch | None:
    """Of the stretches that it touches, the one that says the worst of it."""
    touched = (each for each in example.stretches if each.start < word.end and word.start < each.end)

    def weight(each: Stretch) -> tuple[bool, bool, bool, int]:
        shared = min(each.end, word.end) - max(each.start, word.start)
        return not each.allowed & Allowed.SOUND, bool(each.allowed & Allowed.WRONG), each.decisive, shared

    return max(touched, key=weight, default=None)
