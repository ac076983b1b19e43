"""Running a network's definition on symbols gives its ONNX graph."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

from lobula.controllers.networks.model import VERSION

_OPSET, _IR_VERSION = 20, 9
RUNTIME_DOMAIN = "com.microsoft"
"""The `domain` of the fused operators that only ONNX Runtime has."""


class GraphPort(NamedTuple):
    """An input or output of a graph. A word in its shape stands for a size that is free."""

    shape: Sequence[int | str]
    dtype: npt.DTypeLike = np.float32

    @property
    def onnx_type(self) -> int:
        return int(helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype)))


class Symbol:
    """A value in a `Graph`, which stands in for an array."""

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


def indices(*values: int) -> Any:
    return np.array(values, np.int64)


class Graph:
    """The `Ops` that export. With `node`, a part that is never trained can use any operator."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants: dict[object, onnx.TensorProto] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, port: GraphPort) -> Symbol:
        self._inputs.append(helper.make_tensor_value_info(name, port.onnx_type, port.shape))
        return Symbol(self, name)

    def output(self, name: str, value: Symbol, port: GraphPort) -> None:
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, port.onnx_type, port.shape))

    def as_onnx(self, facts: Mapping[str, str]) -> bytes:
        opsets = [helper.make_opsetid("", _OPSET)]
        if any(node.domain == RUNTIME_DOMAIN for node in self.nodes):
            opsets.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))
        constants = list(self._constants.values())
        model = helper.make_model(
            helper.make_graph(self.nodes, "lobula", self._inputs, self._outputs, constants),
            opset_imports=opsets,
            ir_version=_IR_VERSION,
            producer_name="Lobula",
        )
        helper.set_model_props(model, {"lobula_version": str(VERSION), **facts})
        return bytes(model.SerializeToString())

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Symbol:
        names, output = [self._name(each) for each in inputs], f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return Symbol(self, output)

    def constant(self, value: Any) -> Symbol:
        return Symbol(self, self._name(value))

    def _name(self, value: Any) -> str:
        if value is None or isinstance(value, Symbol):
            return value.name if value else ""
        keeps_type = isinstance(value, np.ndarray) and value.dtype in (np.int64, np.int8)
        array = value if keeps_type else np.asarray(value, np.float32)
        content = array.dtype, array.shape, hashlib.sha1(array.tobytes()).digest()
        if content not in self._constants:  # a network that runs twice holds its weights once
            name = f"constant_{len(self._constants)}"
            self._constants[content] = numpy_helper.from_array(array, name)
        return self._constants[content].name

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
        return self.node("ReduceMean", x, indices(*axes))

    def resize(self, x: Symbol, height: int, width: int) -> Symbol:
        return self.node(
            "Resize", x, None, None, indices(height, width), mode="linear", axes=[2, 3]
        )

    def concat(self, parts: Sequence[Symbol], axis: int = 1) -> Symbol:
        return self.node("Concat", *parts, axis=axis)

    def reshape(self, x: Symbol, *shape: int) -> Symbol:
        return self.node("Reshape", x, indices(*shape))

    def rows_from(self, x: Symbol, first: int) -> Symbol:
        return self.slice(x, 0, first)

    def slice(self, x: Symbol, axis: int, start: int, stop: int = 2**31) -> Symbol:
        return self.node("Slice", x, indices(start), indices(stop), indices(axis))

    def transpose(self, x: Symbol, *order: int) -> Symbol:
        return self.node("Transpose", x, perm=order)

    def cast(self, x: Symbol, dtype: npt.DTypeLike) -> Symbol:
        return self.node("Cast", x, to=GraphPort((), dtype).onnx_type)


def to_onnx(
    network: Callable[[Graph, Symbol], Symbol],
    input_shape: Sequence[int | str],
    output_shape: Sequence[int | str],
    facts: Mapping[str, str],
) -> bytes:
    graph = Graph()
    result = network(graph, graph.input("input", GraphPort(input_shape)))
    graph.output("output", result, GraphPort(output_shape))
    return graph.as_onnx(facts)
