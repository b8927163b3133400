"""Refit the reader's output for cautions, as the last step of training. Needs torch.

Repair asks for cautions with no evidence, which training seldom shows. Only one row of the head changes.
"""

import argparse
import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from sklearn.linear_model import LogisticRegression

from dlos.inference.catalog import PINNED, READER
from dlos.inference.export import download
from dlos.inference.reader_tokens import ReaderTokenizer
from dlos.text.sentences import split_sentences
from training.reader import variants
from training.reader.examples import Example
from training.reader.lessons import load_tokenizer
from training.reader.network import Network, Pack, fastest_type

_LONGEST, _SHORT, _AT_ONCE = 330, 130, 16


def sentences_of(network: Network, tokenizer: ReaderTokenizer, examples: Sequence[Example]) -> tuple[Any, Any]:
    """For each sentence, the mean of its words' last states, and whether it holds a caution."""
    states, labels = [], []
    for start in range(0, len(examples), _AT_ONCE):
        batch = examples[start : start + _AT_ONCE]
        exchanges = [next(tokenizer.exchanges("", each.request.output.split())) for each in batch]
        reads = network.read([Pack([tokenizer.evidence([])[0].ids], [exchange.ids]) for exchange in exchanges])
        for example, exchange, read in zip(batch, exchanges, reads, strict=True):
            output, owners = example.request.output, torch.tensor(exchange.owners)
            for first, end in split_sentences(output, 0, len(output)):
                words = range(len(output[:first].split()), len(output[:end].split()))
                if words:
                    states.append(torch.stack([read.logits[owners == n].mean(0) for n in words]).mean(0).numpy())
                    labels.append(any(s.caution and s.start < end - 2 and first + 2 < s.end for s in example.stretches))
    return np.array(states), np.array(labels)


def answers_in(part: str, count: int) -> list[Example]:
    examples = [each for source in variants.sources_in(part) for each in variants.twins(source)]
    rng = random.Random(0)
    cautious = [e for e in examples if len(e.request.output) < _LONGEST and any(s.caution for s in e.stretches)]
    # Or every short statement, which is seldom in an answer with a caution, would be strange to it.
    others = [e for e in examples if len(e.request.output) < _SHORT and not any(s.caution for s in e.stretches)]
    return [each for kind in (cautious, others) for each in rng.sample(kind, min(count, len(kind)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="changed in place")
    parser.add_argument("--answers", type=int, default=800, help="of each kind: with a caution, and without")
    options = parser.parse_args()
    config, tokenizer_file, weights = download(PINNED[READER], offline=False)
    network, tuned = (
        Network(json.loads(config.read_bytes()), load_file(weights), fastest_type()),
        load_file(options.weights),
    )
    width = tuned["head.weight"].shape[1]
    network.tuned = {name: weight.float() for name, weight in tuned.items()}
    network.tuned |= {"head.weight": torch.eye(width), "head.bias": torch.zeros(width)}
    tokenizer = load_tokenizer(tokenizer_file)
    with torch.no_grad():
        training = sentences_of(network, tokenizer, answers_in(variants.TRAIN, options.answers))
        states, labels = sentences_of(network, tokenizer, answers_in(variants.DEVELOPMENT, options.answers // 8))
    fit = LogisticRegression(C=0.02, max_iter=500).fit(*training)
    tuned["head.weight"][-1], tuned["head.bias"][-1] = torch.tensor(fit.coef_[0]), float(fit.intercept_[0])
    save_file(tuned, options.weights)
    shares = fit.predict_proba(states)[:, 1]
    for least in (0.05, 0.1, 0.15, 0.2, 0.3):
        found, others = (shares[labels] >= least).mean(), (shares[~labels] >= least).mean()
        print(f"from {least}: {found:.0%} of {labels.sum()} cautions, and {others:.0%} of the other sentences")


if __name__ == "__main__":
    main()
