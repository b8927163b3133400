"""The reader in PyTorch. `dlos.inference.reader_graph` builds the same network for ONNX Runtime.

Each block of evidence attends to itself and to the exchange, and the exchange to itself and to all blocks. Across the
two sides every distance is the same, so the blocks' order does not matter, and the cost is linear in their number.
In training, several exchanges share one pass over their source.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from dlos.inference.deberta import position_buckets

Tensor = Any

RANK = 64
FROZEN_LAYERS = 4
OUTPUTS = 6
"""No claim, general, supported, unsupported, contradicted; and apart from these, caution."""
_DISTANCE = 64
# Few shapes, since the CPU kernels are compiled for each.
_LENGTH_STEP, _EVIDENCE_STEP, _TOTAL_STEP = 16, 64, 128
HIDDEN = -1e4
_PARTS = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mix": "attention.output.dense",
    "expand": "intermediate.dense",
    "shrink": "output.dense",
}


class Pack(NamedTuple):
    blocks: Sequence[Sequence[int]]
    exchanges: Sequence[Sequence[int]]


class Read(NamedTuple):
    logits: Tensor
    pointer: Tensor
    """For each token, the last layer's first head's scores over the tokens of its blocks."""


class _Heads(NamedTuple):
    query: Tensor
    key: Tensor
    value: Tensor
    length: int


class Adapted(torch.autograd.Function):  # type: ignore[misc]
    """`x @ (W + up @ down).T + bias`. By hand, since transposing a large matrix costs more than the product."""

    @staticmethod
    def forward(context: Any, x: Tensor, down: Tensor, up: Tensor, frozen: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        context.weight, transposed, bias = frozen
        down, up = down.to(x.dtype, copy=True), up.to(x.dtype, copy=True)
        low = x @ down.T
        context.save_for_backward(x, low, down, up)
        return torch.addmm(bias, low, up.T).addmm_(x, transposed)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, ...]:
        x, low, down, up = context.saved_tensors
        narrow = slope @ up
        of_down, of_up = narrow.T.contiguous() @ x, (low.T.contiguous() @ slope).T
        return (narrow @ down).addmm_(slope, context.weight), of_down.float(), of_up.float(), None


class Network:
    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor], dtype: Any) -> None:
        self._dtype, self._config = dtype, config
        self._heads, self._width = config["num_attention_heads"], config["hidden_size"]
        self._layers = config["num_hidden_layers"]
        self._scale = 1 / math.sqrt(3 * self._width / self._heads)
        self._weights = {name.removeprefix("deberta."): weight.to(dtype) for name, weight in weights.items()}
        self._tables: list[tuple[Tensor, Tensor]] = []
        self._frozen, self._tables_for = cache(self._frozen_parts), cache(self._sliced_tables)
        self.tuned: dict[str, Tensor] = {
            "head.weight": 0.01 * torch.randn(OUTPUTS, self._width),
            "head.bias": torch.zeros(OUTPUTS),
        }
        positions = self._norm(self._weights["encoder.rel_embeddings.weight"], "encoder.LayerNorm")
        for layer in range(self._layers):
            key, query = (self._by_head(self._base(positions, layer, part)) for part in ("key", "query"))
            self._tables.append((key, query))
            rows = self._rows(np.array([-_DISTANCE, _DISTANCE]))
            for part, table in (("key", key), ("query", query)):
                self.tuned[f"far.{layer}.{part}"] = table[:, rows].transpose(0, 1).float().contiguous()
            for part in _PARTS if layer >= FROZEN_LAYERS else ():
                name = f"encoder.layer.{layer}.{_PARTS[part]}.weight"
                height, columns = self._weights[name].shape
                self.tuned[f"deberta.{name}.down"] = torch.randn(RANK, columns) / math.sqrt(columns)
                self.tuned[f"deberta.{name}.up"] = torch.zeros(height, RANK)
        for name, weight in self.tuned.items():
            weight.requires_grad_(not name.startswith("far.") or int(name.split(".")[1]) >= FROZEN_LAYERS)

    def read(self, packs: Sequence[Pack]) -> list[Read]:
        """One result for each exchange, in order."""
        texts = [text for pack in packs for side in pack for text in side]
        sizes = [rounded_up(len(text), _LENGTH_STEP) for text in texts]
        sizes.append(rounded_up(sum(sizes), _TOTAL_STEP) - sum(sizes))
        ids = [i for text, size in zip([*texts, []], sizes, strict=True) for i in (*text, *[0] * (size - len(text)))]
        hidden = self._norm(self._weights["embeddings.word_embeddings.weight"][ids], "embeddings.LayerNorm")
        for layer in range(self._layers):
            name = f"encoder.layer.{layer}"
            projected = (self._linear(hidden, layer, part).split(sizes) for part in ("query", "key", "value"))
            by_head = zip(*(map(self._by_head, parts) for parts in projected), strict=True)
            heads = (_Heads(q, k, v, len(text)) for text, (q, k, v) in zip(texts, by_head, strict=False))
            attended = [
                each for pack in packs for each in self._attend(layer, *([next(heads) for _ in side] for side in pack))
            ]
            mixed = torch.cat([*(result for result, _ in attended), hidden.new_zeros(sizes[-1], self._width)])
            hidden = self._norm(self._linear(mixed, layer, "mix") + hidden, f"{name}.attention.output.LayerNorm")
            expanded = functional.gelu(self._linear(hidden, layer, "expand"))
            hidden = self._norm(self._linear(expanded, layer, "shrink") + hidden, f"{name}.output.LayerNorm")
        # Copies, since another thread may take a step before this one's backward pass.
        logits = functional.linear(hidden.float(), self.tuned["head.weight"].clone(), self.tuned["head.bias"].clone())
        return [
            Read(own[: len(text)], pointer[: len(text)])
            for text, own, (_, pointer) in zip(texts, logits.split(sizes), attended, strict=False)
            if pointer is not None
        ]

    def _attend(
        self, layer: int, blocks: list[_Heads], exchanges: list[_Heads]
    ) -> Iterator[tuple[Tensor, Tensor | None]]:
        is_last = layer == self._layers - 1
        for side, (own, others) in enumerate(((blocks, exchanges), (exchanges, blocks))):
            if is_last and own is blocks:
                yield from ((text.query.new_zeros(text.query.shape[1], self._width), None) for text in own)
                continue
            far_key, far_query = (
                self.tuned[f"far.{layer}.{part}"][side, :, None].to(self._dtype, copy=True) for part in ("key", "query")
            )
            far_keys, far_values, length = self._joined(others)
            padding = self._padding(far_values.shape[1], length)
            for text in own:
                query = text.query * self._scale
                # Adding to all far scores is taking from all near ones.
                near = self._own_scores(layer, query, text.key, text.length) - (query * far_key).sum(-1, keepdim=True)
                far = torch.baddbmm(padding, query + far_query * self._scale, far_keys)
                to_near, to_far = torch.cat([near, far], -1).softmax(-1).split([near.shape[-1], far.shape[-1]], -1)
                result = torch.baddbmm(to_near @ text.value, to_far, far_values)
                yield result.transpose(0, 1).flatten(1), far[0, :, :length].float() if is_last else None

    def _own_scores(self, layer: int, query: Tensor, key: Tensor, length: int) -> Tensor:
        size = query.shape[1]
        key_table, query_table = self._tables_for(layer, size)
        to_position, from_position = skewed(query @ key_table), skewed(key @ query_table)
        return torch.baddbmm(to_position + from_position.mT + self._padding(size, length), query, key.mT)

    def _sliced_tables(self, layer: int, size: int) -> tuple[Tensor, Tensor]:
        (keys, queries), offsets = self._tables[layer], np.arange(2 * size) - size + 1
        keys, queries = keys[:, self._rows(-offsets)], queries[:, self._rows(offsets)] * self._scale
        return keys.mT.contiguous(), queries.mT.contiguous()

    def _joined(self, texts: list[_Heads]) -> tuple[Tensor, Tensor, int]:
        length = sum(text.length for text in texts)
        filler = texts[0].key.new_zeros(self._heads, -length % _EVIDENCE_STEP, self._width // self._heads)
        keys = torch.cat([*(text.key[:, : text.length] for text in texts), filler], 1)
        return keys.mT, torch.cat([*(text.value[:, : text.length] for text in texts), filler], 1), length

    def _padding(self, size: int, length: int) -> Tensor:
        return (torch.arange(size) >= length).to(self._dtype) * HIDDEN

    def _rows(self, distances: Any) -> Any:
        return position_buckets(distances, self._config["position_buckets"], self._config["max_position_embeddings"])

    def _by_head(self, x: Tensor) -> Tensor:
        return x.unflatten(1, (self._heads, -1)).transpose(0, 1).contiguous()

    def _frozen_parts(self, layer: int, part: str) -> tuple[Tensor, Tensor, Tensor]:
        weight, bias = (self._weights[f"encoder.layer.{layer}.{_PARTS[part]}.{kind}"] for kind in ("weight", "bias"))
        return weight, weight.T.contiguous(), bias

    def _base(self, x: Tensor, layer: int, part: str) -> Tensor:
        _, transposed, bias = self._frozen(layer, part)
        return (x @ transposed).add_(bias)

    def _linear(self, x: Tensor, layer: int, part: str) -> Tensor:
        if layer < FROZEN_LAYERS:
            return self._base(x, layer, part)
        name = f"deberta.encoder.layer.{layer}.{_PARTS[part]}.weight"
        return Adapted.apply(x, self.tuned[f"{name}.down"], self.tuned[f"{name}.up"], self._frozen(layer, part))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        gain, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.layer_norm(x, gain.shape, gain, bias, self._config["layer_norm_eps"])


def fastest_type() -> Any:
    return torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32


def skewed(scores: Tensor) -> Tensor:
    """From scores by offset to scores by token: `result[i, j]` is `scores[i, j - i + size - 1]`."""
    size = scores.shape[-2]
    return scores.flatten(-2)[..., size - 1 : -1].unflatten(-1, (size, 2 * size - 1))[..., :size]


def rounded_up(count: int, step: int) -> int:
    return -(-count // step) * step
