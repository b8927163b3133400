"""Look inside a trained reader, for two things that its graph needs. Needs torch.

It prints each feed-forward layer's loudest units, for the catalog, and writes the matrix that makes a word's sketch.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from dlos.inference.catalog import PINNED, READER
from dlos.inference.export import download
from training.reader import variants
from training.reader.diet import MENUS
from training.reader.lessons import Lesson, Teacher
from training.reader.losses import word_logits, wrongness
from training.reader.network import OUTPUTS, Network, Pack, Read, Tensor, fastest_type

_UNITS, _SOURCES, _NUMBERS = 4, 24, 64


class _Listening(Network):
    peaks: dict[int, Tensor]

    def _linear(self, x: Tensor, layer: int, part: str) -> Tensor:
        if part == "shrink":
            self.peaks[layer] += x.float().amax(0)
        return super()._linear(x, layer, part)


def worst_states(read: Read, lesson: Lesson) -> list[Tensor]:
    """The last layer's state at each sentence's worst word."""
    outputs, _ = word_logits(read, lesson.tokens, len(lesson.labels))
    risks, words = wrongness(outputs), list(enumerate(lesson.frame.words))
    sentences = ([n for n, word in words if each.start < word.end <= each.end] for each in lesson.frame.sentences)
    return [outputs[own[risks[own].argmax()], OUTPUTS:] for own in sentences if own]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--role", choices=MENUS, default=READER)
    parser.add_argument("--weights", type=Path, help="default: the shipped ones")
    options = parser.parse_args()
    model, rng = PINNED[options.role], random.Random(0)
    config, tokenizer, weights = download(model, offline=False)
    network = _Listening(json.loads(config.read_bytes()), load_file(weights), fastest_type())
    tuned = {name: weight.float() for name, weight in load_file(str(options.weights or model.adapter)).items()}
    # A head that also gives the state itself.
    width = tuned["head.weight"].shape[1]
    tuned["head.weight"] = torch.cat([tuned["head.weight"], torch.eye(width)])
    tuned["head.bias"] = torch.cat([tuned["head.bias"], torch.zeros(width)])
    network.tuned, network.peaks = tuned, defaultdict(float)
    sources = MENUS[options.role].sources
    teacher, states = Teacher(tokenizer), []
    with torch.no_grad():
        for source in rng.sample(sources, _SOURCES):
            sitting = next(teacher.sittings(variants.drawn(source, 0, rng), 1000))
            lessons = [lesson for lesson in sitting.lessons if isinstance(lesson, Lesson)]
            reads = network.read([Pack([block.ids for block in sitting.evidence], [n.tokens.ids for n in lessons])])
            states += [state for pair in zip(reads, lessons, strict=True) for state in worst_states(*pair)]
    for peaks in network.peaks.values():
        print(f"    {tuple(peaks.topk(_UNITS).indices.tolist())},")
    # The principal directions, each scaled to a deviation of 1.
    rows = torch.stack(states)
    _, sizes, directions = torch.linalg.svd(rows - rows.mean(0), full_matrices=False)
    weight = (directions * len(rows) ** 0.5 / sizes[:, None])[:_NUMBERS]
    save_file({"sketch.weight": weight.contiguous(), "sketch.bias": -weight @ rows.mean(0)}, str(model.sketch))


if __name__ == "__main__":
    main()
