"""Train the adapter for one of the reader's jobs, on top of the shipped reader. Needs torch."""

import argparse
import json
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from sklearn.metrics import roc_auc_score

from dlos.inference.catalog import PINNED, READER
from dlos.inference.export import download
from dlos.inference.reader_tokens import ReaderTokenizer, Tokens
from training.jobs.lessons import LESSONS, Lesson, Mark
from training.jobs.network import JobNetwork
from training.reader.lessons import load_tokenizer
from training.reader.network import Tensor, fastest_type
from training.reader.variants import DEVELOPMENT, TRAIN

BATCH, LEARNING_RATE, WARM_UP_SHARE = 12, 8e-4, 0.05
_SORTED_BATCHES, _MEASURED_BATCHES = 40, 50
# Labels are noisy, and one that the reader is sure is wrong must not pull without bound.
_NOISE = 0.005
_SHARPNESS = 2


class Row(NamedTuple):
    block: Tokens
    exchange: Tokens
    marks: Sequence[Mark]


def batches(lessons: list[Lesson], tokenizer: ReaderTokenizer, rng: random.Random) -> list[list[Row]]:
    """Each of windows of about one length, since padding costs as much as text."""
    rows = [
        Row(tokenizer.evidence(window.blocks)[0], next(tokenizer.exchanges(window.question, window.words)), marks)
        for window, marks in rng.sample(lessons, len(lessons))
    ]
    found = []
    for start in range(0, len(rows), BATCH * _SORTED_BATCHES):
        own = rows[start : start + BATCH * _SORTED_BATCHES]
        own.sort(key=lambda row: (len(row.exchange.ids) // 8, len(row.block.ids)))
        found += [own[first : first + BATCH] for first in range(0, len(own), BATCH)]
    return rng.sample(found, len(found))


def tokens_in(batch: Sequence[Row]) -> int:
    return sum(len(row.block.ids) + len(row.exchange.ids) for row in batch)


def marked(network: JobNetwork, batch: Sequence[Row]) -> Iterator[tuple[Tensor, bool]]:
    """Each mark's logit and its label."""
    scores = network.scores([row.block.ids for row in batch], [row.exchange.ids for row in batch])
    for row, own in zip(batch, scores, strict=True):
        owners = torch.tensor(row.exchange.owners)
        members = (owners == torch.arange(max(row.exchange.owners) + 1)[:, None]).float()
        words = members @ own[: len(owners)] / members.sum(1)
        for spans, holds in row.marks:
            means = torch.stack([words[span.start : span.stop].mean() for span in spans])
            yield (_SHARPNESS * means).logsumexp(0) / _SHARPNESS, holds


def train(network: JobNetwork, steps: Sequence[Sequence[Row]]) -> None:
    optimizer = torch.optim.AdamW(network.tuned.values(), LEARNING_RATE, (0.9, 0.98), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARM_UP_SHARE * len(steps)), 1 - step / len(steps))
    )
    began, losses = time.monotonic(), []
    for step, batch in enumerate(steps, 1):
        right = torch.stack([logit if holds else -logit for logit, holds in marked(network, batch)])
        loss = -(right.sigmoid() + _NOISE).log().mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.tuned.values(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % 25 == 0:
            print(
                f"{step}/{len(steps)}  loss {np.mean(losses[-25:]):.3f}  {time.monotonic() - began:.0f} s", flush=True
            )


def report(network: JobNetwork, measured: Sequence[Sequence[Row]]) -> None:
    with torch.no_grad():
        logits, labels = map(np.array, zip(*(each for b in measured for each in marked(network, b)), strict=True))
    print(f"development: AUC {100 * roc_auc_score(labels, logits):.1f} on {len(labels)} marks")
    for least in (-3, -2, -1, 0, 1, 2, 3):
        found, others = (logits[labels] >= least).mean(), (logits[~labels] >= least).mean()
        print(f"from {least}: {found:.1%} of those that hold, and {others:.1%} of the others")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=sorted(LESSONS))
    parser.add_argument("out", type=Path)
    parser.add_argument("--data", type=Path, help="the folder of the public sets")
    parser.add_argument("--start", type=Path, help="an adapter to go on from")
    parser.add_argument("--tokens", type=int, default=400_000)
    options = parser.parse_args()
    torch.manual_seed(0)
    rng, model = random.Random(0), PINNED[READER]
    assert model.adapter
    config, tokenizer_file, weights = download(model, offline=False)
    network = JobNetwork(json.loads(config.read_bytes()), load_file(weights), load_file(model.adapter), fastest_type())
    for name, weight in load_file(options.start).items() if options.start else ():
        network.tuned[name].data.copy_(weight)
    tokenizer, draw = load_tokenizer(tokenizer_file), LESSONS[options.job]
    steps: list[list[Row]] = []
    while sum(map(tokens_in, steps)) < options.tokens:
        steps += batches(list(draw(TRAIN, rng, options.data)), tokenizer, rng)
    train(network, steps[: np.searchsorted(np.cumsum([tokens_in(batch) for batch in steps]), options.tokens) + 1])
    save_file({name: weight.detach().half() for name, weight in network.tuned.items()}, options.out)
    report(network, batches(list(draw(DEVELOPMENT, rng, options.data)), tokenizer, rng)[:_MEASURED_BATCHES])


if __name__ == "__main__":
    main()
