"""What the reader is taught: each word's label, each sentence's, cautions, and the deciding passage."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from dlos.inference.reader_tokens import Tokens
from training.reader.examples import Allowed
from training.reader.lessons import Lesson, SequelLesson
from training.reader.network import Read

Tensor = Any

_WORDS, _PLACES, _SENTENCES, _CAUTIONS, _POINTER, _SEQUELS = 0.02, 0.3, 0.5, 0.006, 0.08, 0.6
# Labels are noisy, and one that the reader is sure is wrong must not pull without bound.
_NOISE = 0.005
_SHARPNESS = 3


def word_logits(read: Read, tokens: Tokens, words: int) -> tuple[Tensor, Tensor]:
    """The mean over each word's tokens, and the matrix that takes it."""
    owners = torch.tensor(tokens.owners)
    owning = owners.unique()
    holders = owning[torch.searchsorted(owning, torch.arange(words), right=True) - 1]
    members = (owners == holders[:, None]).float()
    members = members / members.sum(1, keepdim=True).clamp(min=1)
    return members @ read.logits, members


def wrongness(logits: Tensor) -> Tensor:
    return logits[:, 3:5].logsumexp(1) - logits[:, :3].logsumexp(1)


def loss_of(read: Read, lesson: Lesson | SequelLesson, evidence: Sequence[Tokens]) -> Tensor:
    if isinstance(lesson, SequelLesson):
        logits, _ = word_logits(read, lesson.tokens, max(lesson.tokens.owners) + 1)
        return _SEQUELS * _worst_word(logits[:, 4] - logits[:, :4].logsumexp(1), is_wrong=lesson.clashes)
    logits, members = word_logits(read, lesson.tokens, len(lesson.labels))
    present = range(min(owner for owner in lesson.tokens.owners if owner >= 0), max(lesson.tokens.owners) + 1)
    known = {n: label for n, label in enumerate(lesson.labels) if label and n in present}
    numbers, labels = list(known), list(known.values())
    if not numbers:
        return logits.sum() * 0
    allowed = torch.tensor([[bool(label.allowed >> bit & 1) for bit in range(5)] for label in labels])
    by_word = -((logits[numbers, :5].softmax(1) * allowed).sum(1) + _NOISE).log()
    # A place counts about the same, however many words it has.
    marked = torch.tensor([label.decisive or not label.allowed & Allowed.SOUND for label in labels])
    runs = (marked != marked.roll(1)).cumsum(0)
    share = marked / runs.bincount()[runs] ** 0.7
    loss = (by_word * (_WORDS + _PLACES * share)).sum()

    risks = wrongness(logits)
    suspects = [n for n in numbers if known[n].allowed & Allowed.WRONG]
    for sentence in lesson.frame.sentences:
        own = [
            n
            for n in numbers
            if sentence.start < lesson.frame.words[n].end and lesson.frame.words[n].start < sentence.end
        ]
        if any(not known[n].allowed & Allowed.SOUND for n in own):
            loss = loss + _SENTENCES * _worst_word(risks[[n for n in own if n in suspects]], is_wrong=True)
        elif own and not any(n in suspects for n in own):
            loss = loss + _SENTENCES * _worst_word(risks[own], is_wrong=False)
    if (
        lesson.example.is_wrong
        and lesson.is_whole
        and suspects
        and all(label.allowed & Allowed.SOUND for label in labels)
    ):
        loss = loss + (_SENTENCES + _PLACES) * _worst_word(risks[suspects], is_wrong=True)

    if labels[0].caution is not None:
        cautions = torch.tensor([float(bool(label.caution)) for label in labels])
        loss = loss + _CAUTIONS * functional.binary_cross_entropy_with_logits(
            logits[numbers, 5], cautions, reduction="sum"
        )
    if pointed := [place for place, n in enumerate(numbers) if lesson.deciding[n]]:
        owners = torch.tensor([owner for block in evidence for owner in block.owners])
        right = torch.stack([torch.isin(owners, torch.tensor(lesson.deciding[numbers[place]])) for place in pointed])
        attention = (members[[numbers[place] for place in pointed]] @ read.pointer).softmax(1)
        loss = loss - _POINTER * (share[pointed] * ((attention * right).sum(1) + _NOISE).log()).sum()
    return loss


def _worst_word(risks: Tensor, *, is_wrong: bool) -> Tensor:
    worst = (_SHARPNESS * risks).logsumexp(0) / _SHARPNESS
    return -((worst if is_wrong else -worst).sigmoid() + _NOISE).log()
