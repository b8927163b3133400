"""Builds the reader's ONNX graph: DeBERTa-v3's layers, with another pattern of attention and a head on each token.

Each block of evidence attends to itself and to the exchange, and the exchange to itself and to all blocks. Across the
two sides every distance is the same. `training/reader/network.py` is the same network in PyTorch.
"""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx

from dlos.inference.deberta import DebertaBuilder, position_buckets
from dlos.inference.graph import Array, Weights

_BLOCKS, _EXCHANGE = 0, 1
_END = 2**62
_INTEGERS, _FLOATS = onnx.TensorProto.INT64, onnx.TensorProto.FLOAT
_INPUTS: dict[str, tuple[int, list[int | str]]] = {
    # The blocks' tokens, and then the exchange's.
    "input_ids": (_INTEGERS, ["tokens"]),
    # The blocks side by side, as indexes of their tokens; what to add to the scores of those that only pad a block;
    # and each token's place in that grid.
    "grid": (_INTEGERS, ["blocks", "longest"]),
    "padding": (_FLOATS, ["blocks", 1, 1, "longest"]),
    "places": (_INTEGERS, ["evidence"]),
}


class _Heads(NamedTuple):
    """Each is texts × heads × tokens × width."""

    query: str
    key: str
    value: str


def build_reader(
    config: Mapping[str, Any], weights: Weights, untuned: Weights, outliers: Collection[str], *, int8: bool = True
) -> onnx.ModelProto:
    """The tables of distances are projected with the `untuned` weights."""
    return _ReaderBuilder(config, weights, untuned, outliers, int8=int8).build()


class _ReaderBuilder(DebertaBuilder):
    def __init__(
        self, config: Mapping[str, Any], weights: Weights, untuned: Weights, outliers: Collection[str], *, int8: bool
    ) -> None:
        super().__init__(config, weights, outliers, int8=int8)
        self.untuned = untuned
        self.scale = np.float32(1 / math.sqrt(3 * self.head_width))
        node = self.graph.node
        self.boundary = node("Shape", "places")
        self.lengths = node("Shape", "grid", start=1), node("Sub", node("Shape", "input_ids"), self.boundary)

    def build(self) -> onnx.ModelProto:
        graph, layers = self.graph, self.config["num_hidden_layers"]
        hidden = self.embedded("input_ids")
        for layer in range(layers):
            is_last = layer == layers - 1
            mixed, far = self._attended(layer, hidden, is_last=is_last)
            hidden = self.after_attention(layer, mixed, self._side(hidden, _EXCHANGE) if is_last else hidden)
        logits = graph.linear(hidden, *self.dense("head"))
        pointer = graph.node("Squeeze", graph.node("Slice", far, [0], [1], [1]), [0, 1])
        return graph.model_of("reader", _INPUTS, {"logits": logits, "pointer": pointer})

    def _attended(self, layer: int, hidden: str, *, is_last: bool) -> tuple[str, str]:
        """Also gives the exchange's scores over the evidence. The last layer runs for the exchange alone."""
        node, name = self.graph.node, f"deberta.encoder.layer.{layer}.attention.self"
        projected = []
        for part, scale in (("query", self.scale), ("key", np.float32(1)), ("value", np.float32(1))):
            weight, bias = self.dense(f"{name}.{part}_proj")
            flat = self.linear(f"{layer}.attention.self", hidden, weight * scale, bias * scale)
            projected.append(node("Reshape", flat, [-1, self.heads, self.head_width]))
        tables = self._table(f"{name}.key_proj"), self._table(f"{name}.query_proj") * self.scale

        def by_head(texts: str) -> str:
            return node("Transpose", texts, perm=[0, 2, 1, 3])

        def as_one(side: int, tensor: str) -> str:
            return by_head(node("Unsqueeze", self._side(tensor, side), [0]))

        def by_token(texts: str) -> str:
            return node("Reshape", by_head(texts), [-1, self.width])

        exchange = _Heads(*(as_one(_EXCHANGE, tensor) for tensor in projected))
        evidence = _Heads("", *(as_one(_BLOCKS, tensor) for tensor in projected[1:]))
        constants = [self.graph.constant(table) for table in tables]
        mixed, far = self._mixed(layer, _EXCHANGE, exchange, evidence, constants)
        if is_last:
            return by_token(mixed), far
        blocks = _Heads(*(by_head(node("Gather", tensor, "grid")) for tensor in projected))
        in_grid, _ = self._mixed(layer, _BLOCKS, blocks, exchange, constants)
        return node("Concat", node("Gather", by_token(in_grid), "places"), by_token(mixed), axis=0), far

    def _mixed(self, layer: int, side: int, own: _Heads, other: _Heads, tables: list[str]) -> tuple[str, str]:
        node, length = self.graph.node, self.lengths[side]
        far_key, far_query = (self.weights(f"far.{layer}.{part}")[side][:, None] for part in ("key", "query"))
        # Adding to all far scores is taking from all near ones.
        key_rows = node("Sub", node("Gather", tables[0], self._rows(length, -1), axis=1), far_key)
        to_position = self._skewed(self.times_transposed(own.query, key_rows), length)
        query_rows = node("Gather", tables[1], self._rows(length, 1), axis=1)
        from_position = self._skewed(self.times_transposed(own.key, query_rows), length)
        near = node("Add", self.times_transposed(own.query, own.key), to_position)
        near = node("Add", near, node("Transpose", from_position, perm=[0, 1, 3, 2]))
        near = node("Add", near, "padding") if side == _BLOCKS else near
        far = self.times_transposed(node("Add", own.query, far_query * self.scale), other.key)
        shares = node("Softmax", node("Concat", near, far, axis=3))
        to_near, to_far = node("Slice", shares, [0], length, [3]), node("Slice", shares, length, [_END], [3])
        return node("Add", node("MatMul", to_near, own.value), node("MatMul", to_far, other.value)), far

    def _side(self, tensor: str, side: int) -> str:
        bounds = ([0], self.boundary) if side == _BLOCKS else (self.boundary, [_END])
        return self.graph.node("Slice", tensor, *bounds, [0])

    def _table(self, name: str) -> Array:
        projected = self.positions @ self.untuned(f"{name}.weight").T + self.untuned(f"{name}.bias")
        return np.ascontiguousarray(projected.reshape(-1, self.heads, self.head_width).transpose(1, 0, 2))

    def _rows(self, length: str, sign: int) -> str:
        """Those of the table for the offsets from 1 - length to length."""
        node, limit = self.graph.node, self.config["max_position_embeddings"]
        rows = position_buckets(sign * np.arange(-limit, limit + 1), self.config["position_buckets"], limit)
        return node("Slice", rows, node("Sub", [limit + 1], length), node("Add", [limit + 1], length))

    def _skewed(self, scores: str, length: str) -> str:
        """From scores by offset to scores by token: `result[i, j]` is `scores[i, j - i + length - 1]`."""
        node = self.graph.node
        flat = node("Slice", node("Reshape", scores, [0, 0, -1]), node("Sub", length, [1]), [-1], [2])
        return node("Slice", node("Reshape", flat, node("Concat", [0, 0], length, [-1], axis=0)), [0], length, [3])
