"""A numba value that holds LANES float64 numbers, one for each of several rows, and computes on all at once.

LLVM's own vectoriser guards each short loop over rows with overlap checks and keeps nothing in registers
between loops, so the tree kernels spell their vectors out. These are plain LLVM vectors, so they run on any
processor. Lanes add, subtract and multiply with each other and with floats.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

from factorglass.arrays import Floats
from factorglass.trees.nodes import Columns

# Retyped for mypy: numba passes an intrinsic's first argument itself.
intrinsic: Callable[..., Callable[..., Any]] = numba_intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)

# Kernels allocate nothing, so they do without reference counts, which every step would otherwise pay for.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
kernel: Callable[..., Any] = njit(nogil=True, cache=True, **_OPTIONS)
# A part of a kernel, compiled into it. Python never calls one, and its wrappers would take long to compile.
_STEP_OPTIONS: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
step: Callable[..., Any] = njit(**_STEP_OPTIONS, **_OPTIONS)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def scratch(lines: int, width: int) -> Floats:
    """Zeros that start on a cache line, with room for `width` numbers in whole Lanes on each line."""
    # An odd number of Lanes keeps the lines from competing for the same cache sets.
    width = (-(-width // LANES) | 1) * LANES
    room = np.zeros(lines * width + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + lines * width].reshape(lines, width)


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Lanes as they are; a number in every lane."""
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float64)
    one = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [context.cast(builder, values[at], kinds[at], types.intp) for at in (1, 2)]
    pointer = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@intrinsic
def load(typing: Any, array: Any, line: Any, start: Any) -> Any:
    """array[line, start : start + LANES], of a C-ordered float64 array."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=8)

    return _lanes(array, line, start), build


@intrinsic
def store(typing: Any, array: Any, line: Any, start: Any, value: Any) -> Any:
    """array[line, start : start + LANES] = value, in a C-ordered float64 array."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _spread(context, builder, value, values[3])
        builder.store(vector, _address(context, builder, signature.args, values), align=8)

    return types.none(array, line, start, value), build


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """A number in every lane."""
    return _lanes(value), lambda context, builder, _, values: _spread(context, builder, value, values[0])


@intrinsic
def if_below(typing: Any, x: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where x <= limit, and `otherwise` in the rest, those with NaN included."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = (_spread(context, builder, *pair) for pair in zip(signature.args, values, strict=True))
        return builder.select(builder.fcmp_ordered("<=", a, b), c, d)

    return _lanes(x, limit, then, otherwise), build


def _define(function: Callable[[Any, Any], Any], instruction: str) -> None:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (_spread(context, builder, *pair) for pair in zip(signature.args, values, strict=True))
        return getattr(builder, instruction)(a, b, flags=("contract",))

    type_callable(function)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
    for pair in ((_Lanes, _Lanes), (_Lanes, types.Float), (types.Float, _Lanes)):
        lower_builtin(function, *pair)(build)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


@step
def stage(columns: Columns, first: int, count: int, block: Floats) -> None:
    """Copy some rows of each line i to block[2 * i], and to block[2 * i + 1] with -inf for each gap.

    A split reads the copy whose gaps go its way, so that one comparison routes all the lanes.
    """
    for line in range(columns.shape[0]):
        for r in range(np.uint64(count)):
            x = columns[line, np.uint64(first) + r]
            block[2 * line, r], block[2 * line + 1, r] = x, x if x == x else -np.inf
