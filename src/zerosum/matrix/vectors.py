"""SIMD vectors for Numba kernels. LLVM maps them onto whatever registers the processor has.

A vector holds WIDTH floats, its lanes. Arithmetic and comparisons work lane by lane, and a number
stands for itself in every lane. A comparison gives a mask. Memory is reached through pointers,
with `p[i]` and `p + i` as in C: they cost nothing to pass, and check no bounds.

The functions here run at compile time. Kernels call them without the first argument, `builder`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

WIDTH = 8  # two AVX2 registers, so that one can work while the other waits

# For annotations. A Pointer leads to floats, and Vectors to vectors.
Vector = Any
Mask = Any
Pointer = Any
Vectors = Any
Emitter = Callable[..., Any]

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class _Lanes(types.Type):
    """The Numba type of vectors and of masks."""


_vector, _mask = _Lanes("vector"), _Lanes("mask")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _vector else _BITS)


def _declare(function: Any, result_of: Callable[..., Any]) -> None:
    """Give `function` the result type `result_of(*argument types)`; None declines the call."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, kinds: Any, _: Any) -> Any:
            result = result_of(*kinds)
            return None if result is None else signature(result, *kinds)

    infer_global(function, types.Function(Template))


def _lowering(emit: Emitter) -> Emitter:
    """Adapt `emit(builder, *values)` to Numba. Numbers become vectors, and arrays pointers."""

    def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
        def convert(value: Any, kind: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Number):
                number = context.cast(builder, value, kind, types.float64)
                first = builder.insert_element(_FLOATS(ir.Undefined), number, _INT32(0))
                return _shuffle(builder, first, [0] * WIDTH)
            return value

        return emit(builder, *map(convert, values, call.args))

    return lower


def _shuffle(builder: Any, vector: Vector, order: list[int]) -> Vector:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, WIDTH)(order))


def _operator(name: str, result: _Lanes, emit: Emitter) -> None:
    function = getattr(operator, name)
    _declare(function, lambda a, b: result if _Lanes in (type(a), type(b)) else None)
    for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
        lower_builtin(function, *kinds)(_lowering(emit))


def _arithmetic(instruction: str) -> Emitter:
    # "contract" lets a product and a sum fuse, and changes nothing about NaN or infinity.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _comparison(sign: str) -> Emitter:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _operator(_name, _vector, _arithmetic(_code))
    _operator("i" + _name, _vector, _arithmetic(_code))
for _name, _code in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _operator(_name, _mask, _comparison(_code))
_operator("and_", _mask, ir.IRBuilder.and_)

_declare(operator.add, lambda start, _: start if isinstance(start, types.CPointer) else None)


@lower_builtin(operator.add, types.CPointer, types.Integer)
def _advance(_context: Any, builder: Any, _call: Any, values: Any) -> Pointer:
    return builder.gep(values[0], values[1:])


def _primitive(result: Any) -> Callable[[Emitter], Emitter]:
    def define(emit: Emitter) -> Emitter:
        _declare(emit, lambda *_: result)
        lower_builtin(emit, types.VarArg(types.Any))(_lowering(emit))
        return emit

    return define


@_primitive(_vector)
def full(builder: Any, number: Vector) -> Vector:
    return number


@_primitive(_vector)
def lane_numbers(builder: Any) -> Vector:
    return _FLOATS([float(lane) for lane in range(WIDTH)])


@_primitive(_vector)
def where(builder: Any, mask: Mask, chosen: Vector, other: Vector) -> Vector:
    return builder.select(mask, chosen, other)


@_primitive(_vector)
def larger(builder: Any, a: Vector, b: Vector) -> Vector:
    """The larger in each lane; `a` if either is NaN."""
    return builder.select(builder.fcmp_ordered(">", b, a), b, a)


@_primitive(_vector)
def smaller(builder: Any, a: Vector, b: Vector) -> Vector:
    """The smaller in each lane; `a` if either is NaN."""
    return builder.select(builder.fcmp_ordered("<", b, a), b, a)


@_primitive(types.boolean)
def some(builder: Any, mask: Mask) -> Any:
    bits = ir.IntType(WIDTH)
    return builder.icmp_unsigned("!=", builder.bitcast(mask, bits), bits(0))


@_primitive(types.int64)
def first(builder: Any, mask: Mask) -> Any:
    """The first lane that is true, or 0 if none is."""
    lane = builder.cttz(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(1)(0))
    return builder.and_(builder.zext(lane, _INT64), _INT64(WIDTH - 1))


def _reduction(combine: Emitter) -> Emitter:
    def reduce(builder: Any, vector: Vector) -> Any:
        for level in reversed(range(WIDTH.bit_length() - 1)):
            partners = _shuffle(builder, vector, [lane ^ (1 << level) for lane in range(WIDTH)])
            vector = combine(builder, vector, partners)
        return builder.extract_element(vector, _INT32(0))

    return _primitive(types.float64)(reduce)


largest, smallest, total = map(_reduction, (larger, smaller, ir.IRBuilder.fadd))


@_primitive(types.CPointer(types.float64))
def floats(builder: Any, memory: Any) -> Pointer:
    """A pointer to the first float of an array, or of some vectors."""
    return builder.bitcast(memory, ir.DoubleType().as_pointer())


@_primitive(types.CPointer(_vector))
def vectors(builder: Any, start: Pointer) -> Vectors:
    """Floats as room for vectors. Aligning them may skip up to WIDTH floats."""
    address = builder.add(builder.ptrtoint(start, _INT64), _INT64(8 * WIDTH - 1))
    return builder.inttoptr(builder.and_(address, _INT64(-8 * WIDTH)), _FLOATS.as_pointer())


@_primitive(_vector)
def load(builder: Any, start: Pointer, mask: Mask, other: Vector) -> Vector:
    """Consecutive floats. Lanes outside the mask touch no memory, and take `other`."""
    values = [builder.bitcast(start, _FLOATS.as_pointer()), _INT32(8), mask, other]
    kind = ir.FunctionType(_FLOATS, [value.type for value in values])
    name = f"llvm.masked.load.v{WIDTH}f64.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _addresses(builder: Any, start: Pointer, offsets: Vector) -> list[Pointer]:
    lanes = [builder.extract_element(offsets, _INT32(lane)) for lane in range(WIDTH)]
    return [builder.gep(start, [builder.fptosi(offset, _INT64)]) for offset in lanes]


@_primitive(_vector)
def gather(builder: Any, start: Pointer, offsets: Vector) -> Vector:
    """`start[offset]` for each lane's offset."""
    vector = _FLOATS(ir.Undefined)
    for lane, address in enumerate(_addresses(builder, start, offsets)):
        vector = builder.insert_element(vector, builder.load(address), _INT32(lane))
    return vector


@_primitive(types.none)
def scatter(builder: Any, start: Pointer, offsets: Vector, vector: Vector) -> None:
    """Write each lane to `start[offset]`."""
    for lane, address in enumerate(_addresses(builder, start, offsets)):
        builder.store(builder.extract_element(vector, _INT32(lane)), address)
