"""Print the units of each feed-forward layer whose outputs are far above the others', for the catalog. Needs torch."""

import json
import random

import torch
from safetensors.torch import load_file

from dlos.inference.catalog import PINNED, READER
from dlos.inference.export import download
from training.reader import variants
from training.reader.lessons import Teacher
from training.reader.network import Network, Pack, Tensor, fastest_type

_UNITS, _SOURCES = 4, 16


class _Listening(Network):
    peaks: dict[int, Tensor]

    def _linear(self, x: Tensor, layer: int, part: str) -> Tensor:
        if part == "shrink":
            self.peaks[layer] = self.peaks.get(layer, 0) + x.float().amax(0)
        return super()._linear(x, layer, part)


def main() -> None:
    config, tokenizer, weights = download(PINNED[READER], offline=False)
    network, teacher = (
        _Listening(json.loads(config.read_bytes()), load_file(weights), fastest_type()),
        Teacher(tokenizer),
    )
    network.tuned, network.peaks = {name: w.float() for name, w in load_file(str(PINNED[READER].adapter)).items()}, {}
    with torch.no_grad():
        for source in random.Random(0).sample(variants.sources_in(variants.TRAIN), _SOURCES):
            sitting = next(teacher.sittings([variants.variant(source, source.exchanges[0], ())], 1000))
            network.read([Pack([block.ids for block in sitting.evidence], [sitting.lessons[0].tokens.ids])])
    for peaks in network.peaks.values():
        print(f"    {tuple(peaks.topk(_UNITS).indices.tolist())},")


if __name__ == "__main__":
    main()
