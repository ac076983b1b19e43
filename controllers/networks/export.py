"""Running a network's definition on symbols gives its ONNX graph.

`onnx` is imported only to write one. Its import holds the window still for most of a second.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.networks.model import VERSION

_OPSET, _IR_VERSION = 20, 9
RUNTIME_DOMAIN = "com.microsoft"
"""The `domain` of the fused operators that only ONNX Runtime has."""


class GraphPort(NamedTuple):
    """An input or output of a graph. A word in its shape stands for a size that is free."""

    shape: Sequence[int | str]
    dtype: npt.DTypeLike = np.float32


class _Node(NamedTuple):
    operator: str
    inputs: list[str]
    output: str
    attributes: Mapping[str, Any]


def _onnx_type(dtype: npt.DTypeLike) -> int:
    from onnx import helper

    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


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
        self._nodes: list[_Node] = []
        self._constants: dict[object, tuple[str, npt.NDArray[Any]]] = {}
        self._inputs: dict[str, GraphPort] = {}
        self._outputs: dict[str, GraphPort] = {}

    def input(self, name: str, port: GraphPort) -> Symbol:
        self._inputs[name] = port
        return Symbol(self, name)

    def output(self, name: str, value: Symbol, port: GraphPort) -> None:
        self._nodes.append(_Node("Identity", [value.name], name, {}))
        self._outputs[name] = port

    def as_onnx(self, facts: Mapping[str, str]) -> bytes:
        from onnx import helper, numpy_helper

        def declared(ports: dict[str, GraphPort]) -> list[Any]:
            info = helper.make_tensor_value_info
            return [info(name, _onnx_type(port.dtype), port.shape) for name, port in ports.items()]

        nodes = [
            helper.make_node(n.operator, n.inputs, [n.output], **n.attributes) for n in self._nodes
        ]
        constants = [
            numpy_helper.from_array(array, name) for name, array in self._constants.values()
        ]
        opsets = [helper.make_opsetid("", _OPSET)]
        if any(node.domain == RUNTIME_DOMAIN for node in nodes):
            opsets.append(helper.make_opsetid(RUNTIME_DOMAIN, 1))
        ports = declared(self._inputs), declared(self._outputs)
        model = helper.make_model(
            helper.make_graph(nodes, "lobula", *ports, constants),
            opset_imports=opsets,
            ir_version=_IR_VERSION,
            producer_name="Lobula",
        )
        helper.set_model_props(model, {"lobula_version": str(VERSION), **facts})
        return bytes(model.SerializeToString())

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Symbol:
        names, output = [self._name(each) for each in inputs], f"{operator}_{len(self._nodes)}"
        self._nodes.append(_Node(operator, names, output, attributes))
        return Symbol(self, output)

    def constant(self, value: Any) -> Symbol:
        return Symbol(self, self._name(value))

    def _name(self, value: Any) -> str:
        if value is None or isinstance(value, Symbol):
            return value.name if value else ""
        keeps_type = isinstance(value, np.ndarray) and value.dtype in (np.int64, np.int8)
        array = value if keeps_type else np.asarray(value, np.float32)
        content = array.dtype, array.shape, hashlib.sha1(array.tobytes()).digest()
        # By their content, so that a network that runs twice holds its weights once.
        return self._constants.setdefault(content, (f"constant_{len(self._constants)}", array))[0]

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

    def slice(self, x: Symbol, axis: int, start: int, stop: int = 2**31) -> Symbol:
        return self.node("Slice", x, indices(start), indices(stop), indices(axis))

    def transpose(self, x: Symbol, *order: int) -> Symbol:
        return self.node("Transpose", x, perm=order)

    def cast(self, x: Symbol, dtype: npt.DTypeLike) -> Symbol:
        return self.node("Cast", x, to=_onnx_type(dtype))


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
