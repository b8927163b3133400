"""Builds the reader's ONNX graph: DeBERTa-v3's layers, with another pattern of attention and a head on each token.

Each block of evidence attends to itself and to the exchange, and the exchange to itself and to all blocks. Across the
two sides every distance is the same. `training/reader/network.py` is the same network in PyTorch, and
`training/jobs/network.py` is it at one of its jobs.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from dlos.inference.deberta import DebertaBuilder, position_buckets
from dlos.inference.graph import Array, Weights
from dlos.inference.reader_jobs import FIRST_LAYER, RANK

_BLOCKS, _EXCHANGE = 0, 1
_END = 2**62
_INPUTS: dict[str, tuple[int, list[int | str]]] = {
    # The blocks' tokens, and then the exchange's.
    "input_ids": (onnx.TensorProto.INT64, ["tokens"]),
    # Where each block starts, and then the exchange.
    "starts": (onnx.TensorProto.INT64, ["texts"]),
    # The first of the jobs to do, and the end of them: one job, or none.
    "jobs": (onnx.TensorProto.INT64, [2]),
}

LoudUnits = Sequence[Sequence[int]]
Jobs = Sequence[Mapping[str, Array]]


class _Heads(NamedTuple):
    """Each is heads × tokens × width."""

    query: str
    key: str
    value: str


class _Far(NamedTuple):
    """The other side, as one side attends to it."""

    key: str
    bias: str
    value: str


def build_reader(
    config: Mapping[str, Any],
    weights: Weights,
    untuned: Weights,
    loud_units: LoudUnits,
    jobs: Jobs,
    *,
    int8: bool = True,
) -> onnx.ModelProto:
    """The tables of distances are projected with the `untuned` weights."""
    return _ReaderBuilder(config, weights, untuned, loud_units, jobs, int8=int8).build()


class _ReaderBuilder(DebertaBuilder):
    def __init__(
        self,
        config: Mapping[str, Any],
        weights: Weights,
        untuned: Weights,
        loud_units: LoudUnits,
        jobs: Jobs,
        *,
        int8: bool,
    ) -> None:
        super().__init__(config, weights, (), int8=int8)
        self.untuned, self.loud_units, self.jobs = untuned, loud_units, jobs
        self.scale = np.float32(1 / math.sqrt(3 * self.head_width))
        node = self.graph.node
        self.boundary = node("Slice", "starts", [-1], [_END])
        self.block_count = node("Sub", node("Size", "starts"), np.array(1))
        self.job_rows = [node("Mul", node("Gather", "jobs", [end]), [RANK]) for end in (0, 1)]

    def build(self) -> onnx.ModelProto:
        graph, layers = self.graph, self.config["num_hidden_layers"]
        hidden = self.embedded("input_ids")
        for layer in range(layers):
            is_last = layer == layers - 1
            mixed, far = self._attended(layer, hidden, is_last=is_last)
            queried = graph.node("Slice", hidden, self.boundary, [_END], [0]) if is_last else hidden
            hidden = self.after_attention(layer, mixed, queried)
        outputs = {
            "logits": graph.linear(hidden, *self.dense("head")),
            "pointer": graph.node("Gather", far, np.array(0)),
            "sketch": graph.linear(hidden, *self.dense("sketch")),
        }
        if self.jobs:
            outputs["scores"] = graph.linear(hidden, *(self._of_jobs(f"head.{part}") for part in ("weight", "bias")))
        # The graph's name is its sketches', so a head that was fitted for other weights finds none.
        digest = hashlib.sha256(self.weights("head.weight").tobytes() + self.weights("sketch.weight").tobytes())
        return graph.model_of(f"reader-{digest.hexdigest()[:6]}", _INPUTS, outputs)

    def feed_forward(self, layer: int, x: str) -> str:
        """A few units give outputs twenty times as large. With those in full precision, one scale serves the rest."""
        graph, name, loud = self.graph, f"deberta.encoder.layer.{layer}", list(self.loud_units[layer])
        (up, up_bias), (down, down_bias) = self.dense(f"{name}.intermediate.dense"), self.dense(f"{name}.output.dense")
        apart = graph.node("Gelu", graph.linear(x, up[loud], up_bias[loud])), down[:, loud].copy()
        up[loud] = up_bias[loud] = down[:, loud] = 0
        rest = self.linear("", graph.node("Gelu", self.linear("", x, up, up_bias)), down, down_bias)
        return self._with_job(layer, "beside", x, graph.node("Gemm", *apart, rest, transB=1))

    def _with_job(self, layer: int, part: str, x: str, result: str, scale: float = 1) -> str:
        """With no job the thin layer has no rows, and the result is as it was."""
        if layer < FIRST_LAYER or not self.jobs:
            return result
        node, up = self.graph.node, np.concatenate([job[f"{layer}.{part}.up"].T for job in self.jobs])
        down, up = self._of_jobs(f"{layer}.{part}.down"), up.astype(np.float32) * np.float32(scale)
        low = node("Gemm", x, node("Slice", down, *self.job_rows), transB=1)
        return node("Gemm", node("Gelu", low) if part == "beside" else low, node("Slice", up, *self.job_rows), result)

    def _of_jobs(self, name: str) -> Array:
        return np.concatenate([job[name] for job in self.jobs]).astype(np.float32)

    def _attended(self, layer: int, hidden: str, *, is_last: bool) -> tuple[str, str]:
        """Also gives the exchange's scores over the evidence. The last layer runs for the exchange alone."""
        node, name = self.graph.node, f"deberta.encoder.layer.{layer}.attention.self"
        projected = []
        for part, scale in (("query", self.scale), ("key", np.float32(1)), ("value", np.float32(1))):
            weight, bias = self.dense(f"{name}.{part}_proj")
            flat = self.linear("", hidden, weight * scale, bias * scale)
            flat = flat if part == "key" else self._with_job(layer, part, hidden, flat, float(scale))
            projected.append(
                node("Transpose", node("Reshape", flat, [-1, self.heads, self.head_width]), perm=[1, 0, 2])
            )
        tables = self._table(f"{name}.key_proj"), self._table(f"{name}.query_proj") * self.scale
        constants = [self.graph.constant(table) for table in tables]

        def between(start: str | list[int], end: str | list[int]) -> _Heads:
            return _Heads(*(node("Slice", tensor, start, end, [1]) for tensor in projected))

        exchange = between(self.boundary, [_END])
        mixed, far = self._mixed(exchange, self._far(layer, _EXCHANGE, between([0], self.boundary)), constants)
        if is_last:
            return mixed, far
        seen = self._far(layer, _BLOCKS, exchange)

        # One at a time, since a block's scores fit the processor's cache, and none needs padding.
        def with_block(number: str, so_far: str) -> str:
            start, end = (node("Gather", "starts", node("Add", number, [step])) for step in (0, 1))
            return node("Concat", so_far, self._mixed(between(start, end), seen, constants)[0], axis=0)

        blocks = self.graph.folded(self.block_count, np.zeros((0, self.width), np.float32), with_block)
        return node("Concat", blocks, mixed, axis=0), far

    def _far(self, layer: int, side: int, other: _Heads) -> _Far:
        far_key, far_query = (self.weights(f"far.{layer}.{part}")[side][:, None] for part in ("key", "query"))
        bias = self.times_transposed(self.graph.constant(far_query * self.scale), other.key)
        return _Far(self.graph.node("Add", other.key, far_key), bias, other.value)

    def _mixed(self, own: _Heads, other: _Far, tables: list[str]) -> tuple[str, str]:
        node = self.graph.node
        length = node("Shape", own.query, start=1, end=2)
        key_rows = node("Gather", tables[0], self._rows(length, -1), axis=1)
        to_position = self._skewed(self.times_transposed(own.query, key_rows), length)
        query_rows = node("Gather", tables[1], self._rows(length, 1), axis=1)
        from_position = self._skewed(self.times_transposed(own.key, query_rows), length)
        near = node("Add", self.times_transposed(own.query, own.key), to_position)
        near = node("Add", near, node("Transpose", from_position, perm=[0, 2, 1]))
        far = node("Add", self.times_transposed(own.query, other.key), other.bias)
        shares = node("Softmax", node("Concat", near, far, axis=2))
        mixed = node("MatMul", shares, node("Concat", own.value, other.value, axis=1))
        return node("Reshape", node("Transpose", mixed, perm=[1, 0, 2]), [-1, self.width]), far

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
        flat = node("Slice", node("Reshape", scores, [0, -1]), node("Sub", length, [1]), [-1], [1])
        return node("Slice", node("Reshape", flat, node("Concat", [0], length, [-1], axis=0)), [0], length, [2])
