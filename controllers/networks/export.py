"""Running a network's definition on symbols gives its ONNX graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from lobula.controllers.networks.model import VERSION

_OPSET, _IR_VERSION = 20, 9


class Symbol:
    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    def __add__(self, other: Any) -> "Symbol":
        return self.graph.node("Add", self, other)

    def __sub__(self, other: Any) -> "Symbol":
        return self.graph.node("Sub", self, other)

    def __mul__(self, other: Any) -> "Symbol":
        return self.graph.node("Mul", self, other)

    def __truediv__(self, other: Any) -> "Symbol":
        return self.graph.node("Div", self, other)

    def __matmul__(self, other: Any) -> "Symbol":
        return self.graph.node("MatMul", self, other)


def _indices(*values: int) -> Any:
    return np.array(values, np.int64)


class Graph:
    """The `Ops` that export. With `node`, a part that is never trained can use any operator."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Symbol:
        names, output = [self._name(each) for each in inputs], f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return Symbol(self, output)

    def _name(self, value: Any) -> str:
        if value is None or isinstance(value, Symbol):
            return value.name if value else ""
        is_index = isinstance(value, np.ndarray) and value.dtype == np.int64
        array = value if is_index else np.asarray(value, np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def conv(self, x: Symbol, kernel: Any, bias: Any, stride: int = 1, dilation: int = 1) -> Symbol:
        pads = [kernel.shape[-1] // 2 * dilation] * 4
        return self.node(
            "Conv", x, kernel, bias, strides=[stride] * 2, dilations=[dilation] * 2, pads=pads
        )

    def relu(self, x: Symbol) -> Symbol:
        return self.node("Relu", x)

    def tanh(self, x: Symbol) -> Symbol:
        return self.node("Tanh", x)

    def max_pool(self, x: Symbol, size: int) -> Symbol:
        return self.node("MaxPool", x, kernel_shape=[size] * 2, strides=[size] * 2)

    def mean_pool(self, x: Symbol, size: int) -> Symbol:
        return self.node("AveragePool", x, kernel_shape=[size] * 2, strides=[size] * 2)

    def mean(self, x: Symbol, axes: Sequence[int]) -> Symbol:
        return self.node("ReduceMean", x, _indices(*axes))

    def resize(self, x: Symbol, height: int, width: int) -> Symbol:
        return self.node(
            "Resize", x, None, None, _indices(height, width), mode="linear", axes=[2, 3]
        )

    def concat(self, parts: Sequence[Symbol], axis: int = 1) -> Symbol:
        return self.node("Concat", *parts, axis=axis)

    def reshape(self, x: Symbol, *shape: int) -> Symbol:
        return self.node("Reshape", x, _indices(*shape))

    def rows_from(self, x: Symbol, first: int) -> Symbol:
        return self.node("Slice", x, _indices(first), _indices(2**31), _indices(0))


def to_onnx(
    network: Callable[[Graph, Symbol], Symbol],
    input_shape: Sequence[int | str],
    output_shape: Sequence[int | str],
    facts: Mapping[str, str],
) -> bytes:
    graph = Graph()
    result = network(graph, Symbol(graph, "input"))
    nodes = [*graph.nodes, helper.make_node("Identity", [result.name], ["output"])]
    inputs, outputs = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("input", input_shape), ("output", output_shape))
    )
    model = helper.make_model(
        helper.make_graph(nodes, "lobula", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="Lobula",
    )
    helper.set_model_props(model, {"lobula_version": str(VERSION), **facts})
    return bytes(model.SerializeToString())
