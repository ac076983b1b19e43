"""A numba type for 32 numbers that are worked on at once.

A kernel written with `Lanes` reads like scalar code and runs 32 networks or robots side by side,
in whatever SIMD registers the processor has. Left to find that by itself, LLVM spills every
partial sum to memory and checks for aliasing before every short loop, at 1.7 times the cost.

Arithmetic, comparisons, `abs`, `&`, `|` and `~` work as on arrays. A scalar operand takes the
lanes' element type. The functions here can be called from kernels only.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 32
_CACHE_LINE_BYTES = 64

Lanes: TypeAlias = Any
"""In annotations: one value per lane. It has no counterpart outside a kernel."""

Record: TypeAlias = Any
"""In annotations: one element of a structured array, whose fields hold one value per lane."""

_Emit: TypeAlias = Callable[..., ir.Value]


def aligned_zeros(shape: tuple[int, ...], dtype: npt.DTypeLike) -> npt.NDArray[Any]:
    """An array that starts on a cache line, so that no load of lanes straddles two."""
    size_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size_bytes + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[start : start + size_bytes].view(dtype).reshape(shape)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


register_model(_LanesType)(_LanesModel)
_MASK = _LanesType(types.boolean)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, element: Any) -> ir.Value:
    if isinstance(given, _LanesType):
        return value
    vector = ir.Constant(context.get_value_type(_LanesType(element)), None)
    scalar = context.cast(builder, value, given, element)
    vector = builder.insert_element(vector, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, LANES)(None))


def _elementwise(emit: _Emit, *operands: Any, result: _LanesType | None = None) -> Any:
    """The signature and code of an operation whose scalar operands are broadcast."""
    elements = {operand.element for operand in operands if isinstance(operand, _LanesType)}
    if len(elements) != 1:
        return None
    (element,) = elements

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> ir.Value:
        pairs = zip(values, operands, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair, element) for pair in pairs))

    return (result or _LanesType(element))(*operands), generate


def _instruction(on_floats: str, on_integers: str = "") -> _Emit:
    def emit(builder: Any, *vectors: Any) -> ir.Value:
        is_float = vectors[0].type.element == ir.FloatType()
        return getattr(builder, on_floats if is_float else on_integers)(*vectors)

    return emit


def _float_function(name: str) -> _Emit:
    def emit(builder: Any, *vectors: Any) -> ir.Value:
        signature = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
        full_name = f"llvm.{name}.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, signature, full_name)
        return builder.call(function, vectors)

    return emit


def _comparison(symbol: str) -> _Emit:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _choice(symbol: str) -> _Emit:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _unary(emit: _Emit) -> Any:
    return intrinsic(lambda _context, a: _elementwise(emit, a))


def _binary(emit: _Emit, result: _LanesType | None = None) -> Any:
    return intrinsic(lambda _context, a, b: _elementwise(emit, a, b, result=result))


def _reduction(emit: _Emit) -> Any:
    """All the lanes into one scalar, by folding them in half again and again."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> ir.Value:
        (vector,), half = values, LANES
        while half := half // 2:
            order = ir.VectorType(cgutils.int32_t, LANES)([lane ^ half for lane in range(LANES)])
            vector = emit(builder, vector, builder.shuffle_vector(vector, vector, order))
        return builder.extract_element(vector, cgutils.int32_t(0))

    return intrinsic(lambda _context, a: (a.element(a), generate))


def _overload_unary(symbol: Any, operation: Any) -> None:
    overload(symbol)(lambda a: (lambda a: operation(a)) if isinstance(a, _LanesType) else None)


def _overload_binary(operation: Any, *symbols: Any) -> None:
    def choose(a, b):  # type: ignore[no-untyped-def]  # numba wants the lambda's very signature
        applies = isinstance(a, _LanesType) or isinstance(b, _LanesType)
        return (lambda a, b: operation(a, b)) if applies else None

    for symbol in symbols:
        overload(symbol)(choose)


_overload_unary(operator.neg, _unary(_instruction("fneg", "neg")))
_overload_unary(operator.invert, _unary(_instruction("", "not_")))
_overload_unary(abs, _unary(_float_function("fabs")))
_overload_binary(_binary(_instruction("fadd", "add")), operator.add, operator.iadd)
_overload_binary(_binary(_instruction("fsub", "sub")), operator.sub, operator.isub)
_overload_binary(_binary(_instruction("fmul", "mul")), operator.mul, operator.imul)
_overload_binary(_binary(_instruction("fdiv")), operator.truediv)
_overload_binary(_binary(_instruction("", "and_")), operator.and_)
_overload_binary(_binary(_instruction("", "or_")), operator.or_)
_overload_binary(_binary(_comparison("<"), _MASK), operator.lt)
_overload_binary(_binary(_comparison(">"), _MASK), operator.gt)

sqrt, rint = (_unary(_float_function(name)) for name in ("sqrt", "rint"))
exp, log = (_unary(_float_function(name)) for name in ("exp", "log"))
"""The C library's, so they take one lane at a time."""
minimum, maximum = _binary(_choice("<")), _binary(_choice(">"))
total, least = _reduction(_instruction("fadd", "add")), _reduction(_choice("<"))
fma = intrinsic(lambda _context, a, b, c: _elementwise(_float_function("fma"), a, b, c))
"""`a * b + c` in one instruction."""


def _intrinsic(define: Callable[..., Any]) -> Any:
    return intrinsic(define)


@_intrinsic
def where(_context: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where the mask holds. Two scalars give float32."""
    lanes = [kind for kind in (chosen, otherwise) if isinstance(kind, _LanesType)]
    result = lanes[0] if lanes else _LanesType(types.float32)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> ir.Value:
        pairs = zip(values[1:], (chosen, otherwise), strict=True)
        return builder.select(
            values[0], *(_as_vector(context, builder, *pair, result.element) for pair in pairs)
        )

    return result(mask, chosen, otherwise), generate


@_intrinsic
def full(_context: Any, value: Any, dtype: Any) -> Any:
    """The same scalar in every lane."""
    element = dtype.instance_type

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> ir.Value:
        return _as_vector(context, builder, values[0], value, element)

    return _LanesType(element)(value, dtype), generate


@_intrinsic
def convert(_context: Any, value: Any, dtype: Any) -> Any:
    """Signed integers to float32 or back, or a mask to integers: -1 where it holds, else 0."""
    result = _LanesType(dtype.instance_type)
    name = {types.float32: "fptosi", types.boolean: "sext"}.get(value.element, "sitofp")

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> ir.Value:
        return getattr(builder, name)(values[0], context.get_value_type(result))

    return result(value, dtype), generate


def _row_pointer(context: Any, builder: Any, array: Any, value: Any, row: Any) -> ir.Value:
    data = context.make_array(array)(context, builder, value).data
    vector = context.get_value_type(_LanesType(array.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


@_intrinsic
def load_row(_context: Any, array: Any, row: Any) -> Any:
    """One row of a contiguous array whose last axis is the lanes. Bounds are not checked."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> ir.Value:
        return builder.load(_row_pointer(context, builder, array, *values), align=1)

    return (_LanesType(array.dtype)(array, types.intp), generate) if array.is_c_contig else None


@_intrinsic
def store_row(_context: Any, array: Any, row: Any, value: Any) -> Any:
    """The counterpart of `load_row`. A scalar goes to every lane."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        vector = _as_vector(context, builder, values[2], value, array.dtype)
        builder.store(vector, _row_pointer(context, builder, array, *values[:2]), align=1)

    return (types.void(array, types.intp, value), generate) if array.is_c_contig else None


@_intrinsic
def look_up(_context: Any, tables: Any, index: Any) -> Any:
    """`tables[lane, index[lane]]` of a contiguous uint8 array, as float32."""
    result = _LanesType(types.float32)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> ir.Value:
        array = context.make_array(tables)(context, builder, values[0])
        length = builder.extract_value(array.shape, 1)
        found = ir.VectorType(cgutils.int8_t, LANES)(None)
        for lane in range(LANES):
            place = builder.extract_element(values[1], cgutils.int32_t(lane))
            row = builder.gep(array.data, [builder.mul(length, length.type(lane))])
            entry = builder.load(builder.gep(row, [place]))
            found = builder.insert_element(found, entry, cgutils.int32_t(lane))
        return builder.uitofp(found, context.get_value_type(result))

    return result(tables, index), generate
