"""Tune an NLI model's low-rank adapter on the pairs from `training.meaning_pairs`. Needs torch and transformers."""

import argparse
import json
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

RANK = 16
FROZEN_LAYERS = 3
BATCH = 16
LEARNING_RATE = 5e-4
WARM_UP_SHARE = 0.06
MAX_TOKENS = 256
# Labels are noisy, and a model that is never quite sure stays useful to the coefficients behind it.
LABEL_NOISE = 0.03


def attach_adapter(model: Any) -> dict[str, Any]:
    """For each weight W that is tuned, `down` and `up` such that the tuned weight is W + up @ down."""
    adapter: dict[str, Any] = {}
    for name, module in model.named_modules():
        low = ".layer." in name and int(name.split(".")[3]) < FROZEN_LAYERS
        if isinstance(module, torch.nn.Linear) and not low:
            down = torch.nn.Parameter(torch.randn(RANK, module.in_features) / module.in_features**0.5)
            up = torch.nn.Parameter(torch.zeros(module.out_features, RANK))
            module.register_forward_hook(_adding(down, up))
            adapter |= {f"{name}.weight.down": down, f"{name}.weight.up": up}
    return adapter


def _adding(down: Any, up: Any) -> Callable[..., Any]:
    return lambda _module, inputs, output: output + inputs[0] @ down.T @ up.T


def batches(rows: list[dict[str, Any]], rng: random.Random) -> list[list[dict[str, Any]]]:
    """Of about equal length, since padding costs as much as text."""
    rows = sorted(rows, key=lambda row: len(row["ids"]) + rng.uniform(0, 8))
    groups = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    rng.shuffle(groups)
    return groups


def batch_loss(model: Any, batch: list[dict[str, Any]]) -> Any:
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row["ids"]) for row in batch], batch_first=True)
    labels = [model.config.id2label[index] for index in range(3)]
    right = torch.tensor([[label in row["labels"] for label in labels] for row in batch])
    chance = (model(input_ids=ids, attention_mask=ids != 0).logits.softmax(-1) * right).sum(-1).clamp(1e-6, 1 - 1e-6)
    return -((1 - LABEL_NOISE) * chance.log() + LABEL_NOISE * (1 - chance).log()).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="cross-encoder/nli-deberta-v3-xsmall")
    parser.add_argument("--revision", default="a150876415327c80daeff35ca6f68f5ed8cf5c24")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--without", nargs="*", default=[], help="leave out the pairs of these files")
    options = parser.parse_args()

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(options.model, revision=options.revision)
    model = AutoModelForSequenceClassification.from_pretrained(options.model, revision=options.revision)
    model.float().eval().requires_grad_(False)
    adapter = attach_adapter(model)
    rows = [json.loads(line) for line in options.pairs.read_text("utf-8").splitlines()]
    rows = [row | {"ids": tokenizer(row["premise"], row["hypothesis"]).input_ids} for row in rows]
    rows = [row for row in rows if len(row["ids"]) <= MAX_TOKENS and row["file"] not in options.without]

    rng = random.Random(0)
    steps = [batch for n in range(options.rounds) for batch in batches([row for row in rows if row["round"] == n], rng)]
    optimizer = torch.optim.AdamW(adapter.values(), lr=LEARNING_RATE, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARM_UP_SHARE * len(steps)), 1 - step / len(steps))
    )
    began, losses = time.monotonic(), []
    for step, batch in enumerate(steps, 1):
        loss = batch_loss(model, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(adapter.values(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if step % 20 == 0:
            print(
                f"{step}/{len(steps)}  loss {sum(losses[-20:]) / 20:.3f}  {time.monotonic() - began:.0f} s", flush=True
            )
    save_file({name: weight.detach().half() for name, weight in adapter.items()}, options.out)


if __name__ == "__main__":
    main()
