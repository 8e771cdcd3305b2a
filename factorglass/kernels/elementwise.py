"""Cell-by-cell arithmetic on chosen rows, in one pass that also turns every non-finite result into NaN."""

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.kernels.layout import asked_rows, kernel_input

COPY, ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE, ABSOLUTE, SIGN, ROOT, LOG, SIGMOID, SIGNED_POWER = range(12)
SMALLEST_DIVISOR = 1e-12


@njit(nogil=True, cache=True, error_model="numpy")
def _combine(
    operation: int, x: Floats, rows: Ints, y: Floats, y_rows: Ints, number: float, out: Floats
) -> None:
    stocks = out.shape[1]
    for position in range(len(rows)):
        result = out[position]
        if min(rows[position], y_rows[position]) < 0:
            for j in range(stocks):
                result[j] = np.nan
            continue
        a, b = x[rows[position]], y[y_rows[position]]
        if operation in (COPY, NEGATE):
            sign = 1.0 if operation == COPY else -1.0
            for j in range(stocks):
                result[j] = a[j] * sign
        elif operation in (ADD, SUBTRACT):
            sign = 1.0 if operation == ADD else -1.0
            for j in range(stocks):
                result[j] = a[j] + b[j] * sign
        elif operation == MULTIPLY:
            for j in range(stocks):
                result[j] = a[j] * b[j]
        elif operation == DIVIDE:
            for j in range(stocks):
                result[j] = a[j] / (b[j] if abs(b[j]) >= number else np.nan)
        elif operation == ABSOLUTE:
            for j in range(stocks):
                result[j] = abs(a[j])
        elif operation == SIGN:
            for j in range(stocks):
                result[j] = np.copysign(1.0, a[j]) if abs(a[j]) > 0 else a[j]
        elif operation == LOG:
            for j in range(stocks):
                result[j] = np.log(abs(a[j]))
        elif operation == SIGMOID:
            for j in range(stocks):
                result[j] = np.exp(-a[j])
            for j in range(stocks):
                result[j] = 1.0 / (1.0 + result[j])
        elif operation == ROOT or number == 0.5:
            for j in range(stocks):
                result[j] = np.copysign(np.sqrt(abs(a[j])), 1.0 if operation == ROOT else a[j])
        elif number == 2 or number == 3:
            for j in range(stocks):
                result[j] = a[j] * (abs(a[j]) if number == 2 else a[j] * a[j])
        else:
            for j in range(stocks):
                result[j] = np.copysign(abs(a[j]) ** number, a[j])
        for j in range(stocks):
            result[j] += result[j] - result[j]


def combine(operation: int, x: Floats, rows: Ints, y: Floats, y_rows: Ints, number: float = 0.0) -> Floats:
    """`operation` on x[rows] and y[y_rows], with NaN for a negative row. Unary operations ignore y's values.

    `number` is the exponent of SIGNED_POWER, or the smallest absolute divisor that DIVIDE accepts. ROOT and
    LOG work on absolute values.
    """
    if x.shape[1] != y.shape[1] or len(rows) != len(y_rows):
        raise ValueError(f"Shapes {x.shape} and {y.shape} don't match.")
    out = np.empty((len(rows), x.shape[1]))
    rows, y_rows = asked_rows(rows, len(x)), asked_rows(y_rows, len(y))
    _combine(operation, kernel_input(x), rows, kernel_input(y), y_rows, float(number), out)
    return out
