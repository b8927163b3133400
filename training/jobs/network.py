"""The reader at one of its jobs, in PyTorch. Its own weights stay as they are, and a job adds thin layers beside them.

A job's window has one block, so many windows go into a batch.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.nn import functional

from dlos.inference.reader_jobs import FIRST_LAYER, RANK
from training.reader.network import HIDDEN, Adapted, Network, Tensor, rounded_up, skewed

_LENGTH_STEP = 8


class _Frozen(torch.autograd.Function):  # type: ignore[misc]
    """By hand, for the same reason as `Adapted`."""

    @staticmethod
    def forward(context: Any, x: Tensor, frozen: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        context.weight, transposed, bias = frozen
        return torch.addmm(bias, x, transposed)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, None]:
        return slope @ context.weight, None


class JobNetwork(Network):
    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Tensor], reader: Mapping[str, Tensor], dtype: Any
    ) -> None:
        super().__init__(config, weights, dtype)
        for name in (name.removesuffix(".up") for name in reader if name.endswith(".up")):
            merged = weights[name].float() + reader[f"{name}.up"].float() @ reader[f"{name}.down"].float()
            self._weights[name.removeprefix("deberta.")] = merged.to(dtype)
        self._frozen.cache_clear()
        self._far = {name: weight.to(dtype) for name, weight in reader.items() if name.startswith("far.")}
        self.tuned = {"head.weight": torch.zeros(1, self._width), "head.bias": torch.zeros(1)}
        for layer in range(FIRST_LAYER, self._layers):
            for part in ("query", "value", "beside"):
                self.tuned[f"{layer}.{part}.down"] = torch.randn(RANK, self._width) / math.sqrt(self._width)
                self.tuned[f"{layer}.{part}.up"] = torch.zeros(self._width, RANK)
        for weight in self.tuned.values():
            weight.requires_grad_()

    def scores(self, blocks: Sequence[Sequence[int]], exchanges: Sequence[Sequence[int]]) -> Tensor:
        """For each window, the score of each token of its exchange."""
        sides = [_padded(blocks), _padded(exchanges)]
        ids, sizes = torch.cat(sides, 1), [side.shape[1] for side in sides]
        masks = [(side == 0).to(self._dtype)[:, None, None] * HIDDEN for side in sides]
        hidden = self._norm(self._weights["embeddings.word_embeddings.weight"][ids.flatten()], "embeddings.LayerNorm")
        for layer in range(self._layers):
            name = f"encoder.layer.{layer}"
            projected = [self._linear(hidden, layer, part) for part in ("query", "key", "value")]
            heads = [each.view(*ids.shape, self._heads, -1).transpose(1, 2).split(sizes, 2) for each in projected]
            mixed = torch.cat([self._attended(layer, side, heads, masks) for side in (0, 1)], 2)
            mixed = mixed.transpose(1, 2).reshape(hidden.shape)
            hidden = self._norm(self._linear(mixed, layer, "mix") + hidden, f"{name}.attention.output.LayerNorm")
            fed = self._linear(functional.gelu(self._linear(hidden, layer, "expand")), layer, "shrink")
            if layer >= FIRST_LAYER:
                down, up = (self.tuned[f"{layer}.beside.{end}"].to(self._dtype) for end in ("down", "up"))
                fed = fed + functional.gelu(hidden @ down.T) @ up.T
            hidden = self._norm(fed + hidden, f"{name}.output.LayerNorm")
        scores = functional.linear(hidden.float(), self.tuned["head.weight"], self.tuned["head.bias"])
        return scores.view(ids.shape)[:, sizes[0] :]

    def _attended(self, layer: int, side: int, heads: Sequence[Sequence[Tensor]], masks: Sequence[Tensor]) -> Tensor:
        queries, keys, values = heads
        query, key, other = queries[side] * self._scale, keys[side], 1 - side
        far_key, far_query = (self._far[f"far.{layer}.{part}"][side, :, None] for part in ("key", "query"))
        key_table, query_table = self._tables_for(layer, query.shape[2])
        near = query @ key.mT + skewed(query @ key_table) + skewed(key @ query_table).mT
        near = near + (masks[side] - (query * far_key).sum(-1, keepdim=True))
        far = (query + far_query * self._scale) @ keys[other].mT + masks[other]
        return torch.cat([near, far], -1).softmax(-1) @ torch.cat([values[side], values[other]], 2)

    def _linear(self, x: Tensor, layer: int, part: str) -> Tensor:
        if (down := self.tuned.get(f"{layer}.{part}.down")) is None:
            return _Frozen.apply(x, self._frozen(layer, part))
        return Adapted.apply(x, down, self.tuned[f"{layer}.{part}.up"], self._frozen(layer, part))


def _padded(texts: Sequence[Sequence[int]]) -> Tensor:
    size = rounded_up(max(map(len, texts)), _LENGTH_STEP)
    return torch.tensor([[*text, *[0] * (size - len(text))] for text in texts])
