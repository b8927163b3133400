"""Builds the ONNX graph of a BERT sentence encoder from its weights. It reads one sequence, and gives its mean."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from dlos.inference.graph import Array, Graph, Weights


def build_bert(config: Mapping[str, Any], weights: Weights, *, int8: bool = True) -> onnx.ModelProto:
    graph = Graph()
    linear = graph.int8_linear if int8 else graph.linear
    width, heads = config["hidden_size"], config["num_attention_heads"]

    def dense(name: str) -> tuple[Array, Array]:
        return weights(f"{name}.weight"), weights(f"{name}.bias")

    def norm(x: str, residual: str, name: str) -> str:
        total = graph.node("Add", x, residual)
        return graph.node("LayerNormalization", total, *dense(f"{name}.LayerNorm"), epsilon=config["layer_norm_eps"])

    def attend(x: str, name: str) -> str:
        parts = [dense(f"{name}.{part}") for part in ("query", "key", "value")]
        projected = linear(x, *(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
        by_head = graph.node(
            "Transpose", graph.node("Reshape", projected, [-1, 3, heads, width // heads]), perm=[1, 2, 0, 3]
        )
        query, key, value = (graph.node("Gather", by_head, np.array(part, np.int64)) for part in range(3))
        scale = 1 / math.sqrt(width // heads)
        scores = graph.node("FusedMatMul", query, key, domain="com.microsoft", transB=1, alpha=scale)
        mixed = graph.node("MatMul", graph.node("Softmax", scores), value)
        return graph.node("Reshape", graph.node("Transpose", mixed, perm=[1, 0, 2]), [-1, width])

    ids = graph.node("Reshape", "input_ids", [-1])
    table = weights("embeddings.word_embeddings.weight")
    words = graph.int8_embedding(ids, table) if int8 else graph.node("Gather", table, ids)
    places = weights("embeddings.position_embeddings.weight") + weights("embeddings.token_type_embeddings.weight")[0]
    hidden = norm(words, graph.node("Slice", places, [0], graph.node("Shape", ids)), "embeddings")
    for layer in range(config["num_hidden_layers"]):
        name = f"encoder.layer.{layer}"
        mixed = linear(attend(hidden, f"{name}.attention.self"), *dense(f"{name}.attention.output.dense"))
        hidden = norm(mixed, hidden, f"{name}.attention.output")
        expanded = graph.node("Gelu", linear(hidden, *dense(f"{name}.intermediate.dense")))
        hidden = norm(linear(expanded, *dense(f"{name}.output.dense")), hidden, f"{name}.output")
    return graph.model(graph.node("ReduceMean", hidden, [0]), "sentence_embedding")
