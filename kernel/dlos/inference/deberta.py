"""Builds the ONNX graph of a DeBERTa-v3 classifier from its weights, with no PyTorch.

The graph reads one sequence, so there is no padding and no score can depend on a batch. It is faster than the stock
export because the relative-position tables are projected once, here, and only the rows in use are read, and because
the last layer runs for the first token alone.
"""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import onnx

from dlos.inference.graph import Array, Graph, Weights


def build_deberta(
    config: Mapping[str, Any], weights: Weights, outliers: Collection[str] = (), *, int8: bool = True
) -> onnx.ModelProto:
    """`outliers` names the layers, such as `3.output.dense`, whose inputs need a scale for each block."""
    return DebertaBuilder(config, weights, outliers, int8=int8).build()


class DebertaBuilder:
    def __init__(self, config: Mapping[str, Any], weights: Weights, outliers: Collection[str], *, int8: bool) -> None:
        self.config = config
        self.weights = weights
        self.outliers = outliers
        self.int8 = int8
        self.graph = Graph()
        self.width: int = config["hidden_size"]
        self.heads: int = config["num_attention_heads"]
        self.head_width = self.width // self.heads
        self.positions = self._position_embeddings()

    def build(self) -> onnx.ModelProto:
        graph, layers = self.graph, self.config["num_hidden_layers"]
        ids = graph.node("Reshape", "input_ids", [-1])
        hidden = self.embedded(ids)
        rows, index = self._distances(graph.node("Shape", ids))
        for layer in range(layers - 1):
            hidden = self._layer(layer, hidden, hidden, rows, index)
        first_token = graph.node("Slice", hidden, [0], [1], [0])
        hidden = self._layer(layers - 1, first_token, hidden, rows, graph.node("Slice", index, [0], [1], [1]))
        pooled = graph.node("Gelu", graph.linear(hidden, *self.dense("pooler.dense")))
        return graph.model(graph.linear(pooled, *self.dense("classifier")))

    def embedded(self, ids: str) -> str:
        table = self.weights("deberta.embeddings.word_embeddings.weight")
        words = self.graph.int8_embedding(ids, table) if self.int8 else self.graph.node("Gather", table, ids)
        return self._norm(words, "deberta.embeddings.LayerNorm")

    def _distances(self, length: str) -> tuple[str, str]:
        """The position-table rows for the distances 1-n to n-1, and each pair of tokens' index among them."""
        graph, limit = self.graph, self.config["max_position_embeddings"]
        buckets = position_buckets(np.arange(1 - limit, limit), self.config["position_buckets"], limit)
        rows = graph.node("Slice", buckets, graph.node("Sub", [limit], length), graph.node("Add", [limit - 1], length))
        tokens = graph.node("Slice", np.arange(limit), [0], length)
        shifted = graph.node("Add", tokens, graph.node("Sub", length, [1]))
        distance = graph.node("Sub", graph.node("Unsqueeze", shifted, [1]), tokens)
        return rows, graph.node("Expand", distance, [self.heads, 1, 1])

    def _layer(self, layer: int, queried: str, hidden: str, rows: str, index: str) -> str:
        graph, name = self.graph, f"deberta.encoder.layer.{layer}"
        scale = np.float32(math.sqrt(3 * self.head_width))
        query_weights, key_weights, value_weights = (
            self.dense(f"{name}.attention.self.{part}_proj") for part in ("query", "key", "value")
        )
        query_weights = (query_weights[0] / scale, query_weights[1] / scale)

        def heads(x: str, weights: tuple[Array, Array], order: list[int]) -> str:
            projected = self.linear(f"{layer}.attention.self", x, *weights)
            return graph.node(
                "Transpose", graph.node("Reshape", projected, [-1, self.heads, self.head_width]), perm=order
            )

        def table(weight: Array, bias: Array) -> str:
            projected = (self.positions @ weight.T + bias).reshape(-1, self.heads, self.head_width)
            return graph.node("Gather", projected.transpose(1, 0, 2).copy(), rows, axis=1)

        times_transposed = self.times_transposed
        query = heads(queried, query_weights, [1, 0, 2])
        key = heads(hidden, key_weights, [1, 0, 2])
        value = heads(hidden, value_weights, [1, 0, 2])
        to_position = graph.node("GatherElements", times_transposed(query, table(*key_weights)), index, axis=2)
        from_position = graph.node("GatherElements", times_transposed(table(*query_weights), key), index, axis=1)
        scores = graph.node("Add", graph.node("Add", times_transposed(query, key), to_position), from_position)
        mixed = graph.node("MatMul", graph.node("Softmax", scores), value)
        mixed = graph.node("Reshape", graph.node("Transpose", mixed, perm=[1, 0, 2]), [-1, self.width])
        return self.after_attention(layer, mixed, queried)

    def after_attention(self, layer: int, mixed: str, queried: str) -> str:
        graph, name = self.graph, f"deberta.encoder.layer.{layer}"
        attended = graph.node("Add", self._through(layer, "attention.output.dense", mixed), queried)
        attended = self._norm(attended, f"{name}.attention.output.LayerNorm")
        return self._norm(graph.node("Add", self.feed_forward(layer, attended), attended), f"{name}.output.LayerNorm")

    def feed_forward(self, layer: int, x: str) -> str:
        expanded = self.graph.node("Gelu", self._through(layer, "intermediate.dense", x))
        return self._through(layer, "output.dense", expanded)

    def _through(self, layer: int, part: str, x: str) -> str:
        return self.linear(f"{layer}.{part}", x, *self.dense(f"deberta.encoder.layer.{layer}.{part}"))

    def times_transposed(self, left: str, right: str) -> str:
        return self.graph.node("FusedMatMul", left, right, domain="com.microsoft", transB=1)

    def linear(self, name: str, x: str, weight: Array, bias: Array) -> str:
        linear = self.graph.blockwise_int8_linear if name in self.outliers else self.graph.int8_linear
        return (linear if self.int8 else self.graph.linear)(x, weight, bias)

    def dense(self, name: str) -> tuple[Array, Array]:
        return self.weights(f"{name}.weight"), self.weights(f"{name}.bias")

    def _norm(self, x: str, name: str) -> str:
        return self.graph.node("LayerNormalization", x, *self.dense(name), epsilon=self.config["layer_norm_eps"])

    def _position_embeddings(self) -> Array:
        table = self.weights("deberta.encoder.rel_embeddings.weight")
        gain, bias = self.dense("deberta.encoder.LayerNorm")
        spread = np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        return np.asarray((table - table.mean(axis=1, keepdims=True)) / spread * gain + bias, np.float32)


def position_buckets(distances: Array, buckets: int, limit: int) -> Array:
    """Near distances each have a row of the position table; far ones share rows, on a log scale."""
    near = buckets // 2
    size = np.abs(distances)
    far = near + np.ceil(np.log(np.maximum(size, near) / near) / math.log((limit - 1) / near) * (near - 1))
    bucket = np.where(size <= near, distances, np.sign(distances) * far)
    return np.asarray(np.clip(bucket + buckets, 0, 2 * buckets - 1), np.int64)
