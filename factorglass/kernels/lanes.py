"""Several neighbouring float64 numbers as one value, for use inside numba kernels.

A compiler vectorises only the innermost loop, and keeps nothing in registers between loops. With lanes, a
loop over a window's days or a tree's nodes works on many stocks at once. They are plain LLVM vectors, so they
run on any processor. They have + - * /, comparisons, `pick` and `root`, and mix with plain numbers.

numba's cache doesn't notice an edit to this file: delete the kernels' `__pycache__` folders after one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes = Any
"""How kernels annotate a value of this type, which exists only in compiled code."""

# numba's own annotation wrongly makes callers pass the first parameter, which is its typing context.
_instruction: Callable[[Any], Any] = intrinsic


class _Vector(types.Type):
    element: ir.Type

    def __init__(self, width: int, fused: bool = False) -> None:
        super().__init__(f"{type(self).__name__}({width}, {fused})")
        self.width, self.fused = width, fused


class _Numbers(_Vector):
    element = ir.DoubleType()


class _Flags(_Vector):
    element = ir.IntType(1)


@register_model(_Numbers)
@register_model(_Flags)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(kind.element, kind.width))


def _as_lanes(context: Any, builder: Any, width: int, kind: Any, value: Any) -> Any:
    """Lanes as they are; a number in every lane."""
    if isinstance(kind, _Numbers):
        return value
    number = context.cast(builder, value, kind, types.float64)
    one = builder.insert_element(ir.VectorType(number.type, width)(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), width)(None))


def _address(context: Any, builder: Any, width: int, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [context.cast(builder, values[at], kinds[at], types.intp) for at in (1, 2)]
    cell = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    return builder.bitcast(cell, ir.VectorType(ir.DoubleType(), width).as_pointer())


def _define(operation: Any, instruction: str, compares: bool = False) -> None:
    def result(a: Any, b: Any) -> _Vector | None:
        lanes = a if isinstance(a, _Numbers) else b if isinstance(b, _Numbers) else None
        return _Flags(lanes.width, lanes.fused) if lanes and compares else lanes

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = signature.return_type
        a, b = (
            _as_lanes(context, builder, kind.width, *pair)
            for pair in zip(signature.args, values, strict=True)
        )
        if compares:
            return builder.fcmp_ordered(instruction, a, b)
        return getattr(builder, instruction)(a, b, flags=("contract",) if kind.fused else ())

    type_callable(operation)(lambda _: result)
    for pair in ((_Numbers, _Numbers), (_Numbers, types.Number), (types.Number, _Numbers)):
        lower_builtin(operation, *pair)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
_define(operator.eq, "==", compares=True)
_define(operator.gt, ">", compares=True)
_define(operator.ge, ">=", compares=True)
_define(operator.le, "<=", compares=True)


def lanes_of(width: int, *, fused: bool) -> tuple[Any, Any, Any]:
    """`load`, `store` and `spread` for that width, in C-ordered float64 arrays without bounds checks.

    `fused` lanes may multiply and add in one step; the others round exactly as plain floats do.
    """
    kind = _Numbers(width, fused)

    @_instruction
    def load(_: Any, array: Any, row: Any, column: Any) -> Any:
        """array[row, column : column + width]."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = _address(context, builder, width, signature.args, values)
            return builder.load(address, typ=ir.VectorType(ir.DoubleType(), width), align=8)

        return kind(array, row, column), emit

    @_instruction
    def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
        """array[row, column : column + width] = value."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            lanes = _as_lanes(context, builder, width, value, values[3])
            builder.store(lanes, _address(context, builder, width, signature.args, values), align=8)

        return types.none(array, row, column, value), emit

    @_instruction
    def spread(_: Any, number: Any) -> Any:
        """The same number in every lane."""
        return kind(number), lambda context, builder, _, values: _as_lanes(
            context, builder, width, number, *values
        )

    return load, store, spread


@_instruction
def pick(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `condition` holds, `otherwise` in the rest. No comparison holds for NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(signature.args[1:], values[1:], strict=True)
        return builder.select(
            values[0], *(_as_lanes(context, builder, condition.width, *pair) for pair in pairs)
        )

    return _Numbers(condition.width, condition.fused)(condition, chosen, otherwise), emit


@_instruction
def root(_: Any, lanes: Any) -> Any:
    """The square root."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{lanes.width}f64"), values
        )

    return lanes(lanes), emit
