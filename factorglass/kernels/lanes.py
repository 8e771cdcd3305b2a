"""Eight neighbouring stocks as one number, for use inside numba kernels.

A compiler vectorises only the innermost loop, which here runs over a window's days. With `Lanes` that loop
works on eight stocks at once and keeps its sums in registers. The type has + - * /, comparisons, `pick` and
`root`, mixes with plain floats, and rounds exactly as they do on every processor.

numba's cache doesn't notice an edit to this file: delete the kernels' `__pycache__` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_NUMBERS = ir.VectorType(ir.DoubleType(), WIDTH)

Lanes = Any
"""How kernels annotate a value of this type, which exists only in compiled code."""

# numba's own annotation wrongly makes callers pass the first parameter, which is its typing context.
_instruction: Callable[[Any], Any] = intrinsic


class _LanesType(types.Type):
    def __init__(self, name: str, vector: ir.VectorType) -> None:
        super().__init__(name)
        self.vector = vector


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


_lanes = _LanesType("Lanes", _NUMBERS)
_flags = _LanesType("LaneFlags", ir.VectorType(ir.IntType(1), WIDTH))


def _as_lanes(builder: Any, value: Any) -> Any:
    if value.type == _NUMBERS:
        return value
    first = builder.insert_element(_NUMBERS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)([0] * WIDTH))


def _define(operation: Any, result: _LanesType, emit: Callable[..., Any]) -> None:
    operands = [(_lanes, _lanes), (_lanes, types.float64), (types.float64, _lanes)]
    type_callable(operation)(lambda _: lambda a, b: result if (a, b) in operands else None)
    for pair in operands:
        lower_builtin(operation, *pair)(
            lambda _, builder, __, values: emit(builder, *(_as_lanes(builder, value) for value in values))
        )


_define(operator.add, _lanes, ir.IRBuilder.fadd)
_define(operator.sub, _lanes, ir.IRBuilder.fsub)
_define(operator.mul, _lanes, ir.IRBuilder.fmul)
_define(operator.truediv, _lanes, ir.IRBuilder.fdiv)
_define(operator.eq, _flags, lambda builder, a, b: builder.fcmp_ordered("==", a, b))
_define(operator.gt, _flags, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.ge, _flags, lambda builder, a, b: builder.fcmp_ordered(">=", a, b))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    cell = cgutils.get_item_pointer(context, builder, kind, array, values[1:3])
    return builder.bitcast(cell, _NUMBERS.as_pointer())


@_instruction
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + WIDTH] of a C-ordered float64 array. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), typ=_NUMBERS, align=8)

    return _lanes(array, types.intp, types.intp), emit


@_instruction
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write array[row, column : column + WIDTH], with NaN in place of an infinity."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero_if_finite = builder.fsub(values[3], values[3])
        builder.store(
            builder.fadd(values[3], zero_if_finite), _address(context, builder, signature, values), 8
        )

    return types.void(array, types.intp, types.intp, _lanes), emit


@_instruction
def spread(_: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _lanes(types.float64), lambda _, builder, __, values: _as_lanes(builder, values[0])


@_instruction
def pick(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `condition` holds, `otherwise` in the rest. No comparison holds for NaN."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(values[0], _as_lanes(builder, values[1]), _as_lanes(builder, values[2]))

    return _lanes(
        _flags, *(_lanes if kind == _lanes else types.float64 for kind in (chosen, otherwise))
    ), emit


@_instruction
def root(_: Any, lanes: Any) -> Any:
    """The square root."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(_NUMBERS, [_NUMBERS])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f64"), values
        )

    return _lanes(_lanes), emit
