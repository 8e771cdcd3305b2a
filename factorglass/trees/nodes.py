"""The record that kernels read for each node, and the rule that routes a value at a split."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from factorglass.arrays import Floats, Floats32, Ints
from factorglass.errors import InputError

# The bits of a split's rule.
MISSING_LEFT = 1
ZERO_IS_MISSING = 2
CATEGORICAL = 4

CATEGORY_BITS = 32
_LIGHTGBM_ZERO = float(np.float32(1e-35))
# The SHAP kernel reads a row's direction from the sign of (went left - share), which must never be 0.
_LEAST_SHARE = 1e-14

NODE = np.dtype(
    [
        ("feature", np.int32),  # -1 at a leaf
        ("rule", np.int32),
        ("right", np.int32),  # the left child is the next node
        ("parent", np.int32),  # -1 at a root
        ("level", np.int32),
        ("previous", np.int32),  # the nearest ancestor that tests the same feature, or -1
        ("distinct", np.int32),  # features tested from the root down to here
        ("gap_as", np.float32),  # -inf or NaN: what a gap is compared as, to go left or right
        ("threshold", np.float64),
        ("value", np.float64),  # a leaf's output; at a split, the mean below it by cover
        ("share", np.float64),  # of the cover, going left
        ("prior", np.float64),  # the product of the shares taken at ancestors that test the same feature
    ],
    align=True,
)
TREE = np.dtype(
    [
        ("start", np.int64),
        ("stop", np.int64),
        ("depth", np.int64),
        ("distinct", np.int64),
        ("rules", np.int64),
    ]
)
Records = NDArray[Any]
Columns = NDArray[np.floating[Any]]


class Layout(NamedTuple):
    """An ensemble as the kernels take it: a NODE record for each node and a TREE record for each tree."""

    nodes: Records
    trees: Records
    categories: Ints


def as_columns(X: NDArray[Any], width: int) -> Columns:
    """X (rows, features) as a read-only (features, rows) array: no copy of Fortran-ordered floats."""
    if X.ndim != 2 or X.shape[1] != width:
        raise InputError(f"The model takes rows of {width} features, but X has the shape {X.shape}.")
    dtype: Any = np.float32 if X.dtype == np.float32 else np.float64
    columns = np.ascontiguousarray(X.T, dtype).view()
    # Numba compiles apart for writable and read-only arrays; this way it only ever sees one kind.
    columns.flags.writeable = False
    return columns


def round_down(values: Floats) -> Floats32:
    """The largest float32 at or below each value, which a float32 compares with as it does with the value."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32)
        return np.nextafter(rounded, np.float32(-np.inf), out=rounded, where=rounded > values)


def last_double_of(values: Floats32) -> Floats:
    """The largest float64 that rounds to each float32: the threshold of a library that rounds its inputs."""
    with np.errstate(over="ignore"):
        middle = (values.astype(np.float64) + np.nextafter(values, np.float32(np.inf))) / 2
        return np.nextafter(middle, -np.inf, out=middle, where=middle.astype(np.float32) > values)


@njit(nogil=True, cache=True, inline="always")
def below(x: float, threshold: float, gap_as: float) -> bool:
    """Whether x goes left at an ordinary split. Has no branch, so that loops over rows vectorise."""
    return (x if x == x else gap_as) <= threshold


@njit(nogil=True, cache=True, inline="always")
def goes_left(nodes: Records, categories: Ints, at: int, x: float) -> bool:
    """Whether x goes left at node `at`, under any rule."""
    rule = nodes[at].rule
    if rule > MISSING_LEFT and x == x:
        if rule & CATEGORICAL:
            return _is_listed(categories, at, np.float64(x), nodes[at].threshold)
        if abs(x) <= _LIGHTGBM_ZERO:
            return rule & MISSING_LEFT != 0
    return below(x, nodes[at].threshold, nodes[at].gap_as)


@njit(nogil=True, cache=True)
def _is_listed(categories: Ints, at: int, x: float, floor: float) -> bool:
    if not floor < x < 2.0**31:
        return False
    key = (np.int64(at) << CATEGORY_BITS) + int(x)
    low, high = 0, categories.size
    while low < high:  # np.searchsorted would add half a second to every first run's compilation
        middle = (low + high) >> 1
        if categories[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low < categories.size and categories[low] == key


@njit(nogil=True, cache=True, error_model="numpy")
def link_nodes(nodes: Records, cover: Floats, trees: Records) -> None:
    """Derive the trees and the nodes' other fields from the features of whole trees in depth-first order."""
    count, parent = 0, -1
    for at in range(nodes.size):
        node, tree = nodes[at], trees[count]
        node.parent, node.previous, node.prior, node.right = parent, -1, 1.0, -1
        if parent < 0:
            tree.start, node.level, node.distinct = at, 0, 0
        else:
            node.level, node.distinct = nodes[parent].level + 1, nodes[parent].distinct
        if node.feature >= 0:
            above = parent
            while above >= 0 and nodes[above].feature != node.feature:
                above = nodes[above].parent
            node.previous = above
            node.distinct += above < 0
            node.gap_as = -np.inf if node.rule & MISSING_LEFT else np.nan
            tree.rules |= node.rule
            parent = at
            continue
        tree.depth, tree.distinct = max(tree.depth, node.level), max(tree.distinct, node.distinct)
        while parent >= 0 and nodes[parent].right >= 0:
            split = nodes[parent]
            total = cover[parent + 1] + cover[split.right]
            share = cover[parent + 1] / total if total > 0 else 0.5
            split.share = min(max(share, _LEAST_SHARE), 1 - _LEAST_SHARE)
            split.value = share * nodes[parent + 1].value + (1 - share) * nodes[split.right].value
            parent = split.parent
        if parent >= 0:
            nodes[parent].right = at + 1
        else:
            tree.stop = at + 1
            count += 1
    for at in range(nodes.size):
        if nodes[at].previous >= 0:
            split = nodes[nodes[at].previous]
            nodes[at].prior = split.prior * (split.share if at < split.right else 1 - split.share)


@njit(nogil=True, cache=True)
def depth_first(left: Ints, right: Ints, roots: Ints, order: Ints, waiting: Ints) -> int:
    """Fill `order` with the nodes that the roots reach, depth first and left first; return their count."""
    count = 0
    for tree in range(roots.size):
        waiting[0], height = roots[tree], 1
        while height > 0 and count < order.size:
            height -= 1
            at = waiting[height]
            order[count] = at
            count += 1
            if left[at] >= 0:
                waiting[height], waiting[height + 1] = right[at], left[at]
                height += 2
    return count
