"""A small builder for ONNX graphs, with int8 layers."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Weights = Callable[[str], Array]

_OPSET = 20
_IR_VERSION = 10
_CONTRIB = "com.microsoft"
# On AVX2 without VNNI, products of eight-bit weights saturate. Seven bits are exact everywhere.
_WEIGHT_LIMIT = 63
_BLOCK = 128


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._names = count()
        self._weights: list[onnx.TensorProto] = []

    def constant(self, value: Array) -> str:
        name = f"w{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(value, name))
        return name

    def node(self, operator: str, *inputs: str | Array | Sequence[int], domain: str = "", **attributes: Any) -> str:
        """Add an operator and name its output. Arrays and lists of integers become constants."""
        names = [
            value
            if isinstance(value, str)
            else self.constant(value if isinstance(value, np.ndarray) else np.array(value, np.int64))
            for value in inputs
        ]
        output = f"t{next(self._names)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def folded(self, times: str, first: str | Array, step: Callable[[str, str], str]) -> str:
        """Adds a loop. `step` gets the names of the round's number and of the matrix so far, and names the next."""
        outer, self._nodes = self._nodes, []
        number, goes_on, so_far = (f"t{next(self._names)}" for _ in range(3))
        results = self.node("Identity", goes_on), step(number, so_far)
        flag, matrix = (onnx.TensorProto.BOOL, list[None]()), (onnx.TensorProto.FLOAT, [None, None])
        inputs = {number: (onnx.TensorProto.INT64, []), goes_on: flag, so_far: matrix}
        body = helper.make_graph(
            self._nodes,
            number,
            [helper.make_tensor_value_info(name, *kind) for name, kind in inputs.items()],
            [helper.make_tensor_value_info(name, *kind) for name, kind in zip(results, (flag, matrix), strict=True)],
        )
        self._nodes = outer
        return self.node("Loop", times, "", first, body=body)

    def linear(self, x: str, weight: Array, bias: Array) -> str:
        return self.node("Gemm", x, weight, bias, transB=1)

    def int8_linear(self, x: str, weight: Array, bias: Array) -> str:
        """The fastest kind. One scale serves all of `x`, so it is wrong for inputs with outliers."""
        levels, scales = _quantise(weight, _WEIGHT_LIMIT)
        return self.node("DynamicQuantizeMatMul", x, levels.T.copy(), scales[:, 0], "", bias, domain=_CONTRIB)

    def blockwise_int8_linear(self, x: str, weight: Array, bias: Array) -> str:
        """Each block of each token has its own scale, so an outlier harms only its neighbours."""
        rows, columns = weight.shape
        levels, scales = _quantise(weight.reshape(rows, columns // _BLOCK, _BLOCK), 127)
        return self.node(
            "MatMulNBits",
            *(x, (levels.astype(np.int16) + 128).astype(np.uint8), scales[..., 0], "", "", bias),
            domain=_CONTRIB,
            K=columns,
            N=rows,
            bits=8,
            block_size=_BLOCK,
            accuracy_level=4,
        )

    def int8_embedding(self, ids: str, table: Array) -> str:
        levels, scales = _quantise(table, 127)
        rows = self.node("Cast", self.node("Gather", levels, ids), to=onnx.TensorProto.FLOAT)
        return self.node("Mul", rows, self.node("Gather", scales, ids))

    def model(self, result: str, name: str = "logits") -> onnx.ModelProto:
        """A model of one sequence, with the input and output names of a usual export."""
        return self.model_of(name, {"input_ids": (onnx.TensorProto.INT64, [1, "tokens"])}, {name: result})

    def model_of(
        self, name: str, inputs: Mapping[str, tuple[int, Sequence[int | str]]], outputs: Mapping[str, str]
    ) -> onnx.ModelProto:
        """Each input has its type and shape, and each output is a matrix."""
        self._nodes += [helper.make_node("Identity", [result], [output]) for output, result in outputs.items()]
        graph = helper.make_graph(
            self._nodes,
            name,
            [helper.make_tensor_value_info(each, *kind) for each, kind in inputs.items()],
            [helper.make_tensor_value_info(each, onnx.TensorProto.FLOAT, [None, None]) for each in outputs],
            self._weights,
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _quantise(values: Array, limit: int) -> tuple[Array, Array]:
    """Symmetric, with one scale for each vector along the last axis."""
    scales = (np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-12) / limit).astype(np.float32)
    return np.rint(values / scales).astype(np.int8), scales
