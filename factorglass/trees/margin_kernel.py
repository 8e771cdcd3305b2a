"""Prediction. Each row's terms are added in one fixed order, so its result depends on no other row."""

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.trees.nodes import MISSING_LEFT, Columns, Records, below, goes_left

_BLOCK = 1024
# Up to this many nodes, testing every split on all rows with vector instructions beats walking each path.
_SWEPT_NODES = 600


@njit(nogil=True, cache=True)
def add_linear(columns: Columns, coefficients: Floats, centre: Floats, out: Floats) -> None:
    """out += (X - centre) @ coefficients, a gap counting as the centre."""
    for feature in range(coefficients.size):
        slope, middle = coefficients[feature], centre[feature]
        if slope != 0:
            for row in range(out.size):
                x = columns[feature, row]
                out[row] += (x - middle) * slope if x == x else 0.0


@njit(nogil=True, cache=True)
def add_trees(
    nodes: Records, trees: Records, categories: Ints, thresholds: Columns, columns: Columns, out: Floats
) -> None:
    """out += the leaf values that each row reaches. `thresholds` has the type of `columns`."""
    reached = np.empty(_BLOCK, np.int32)
    for start in range(0, out.size, _BLOCK):
        first, count = np.uint64(start), np.uint64(min(_BLOCK, out.size - start))
        for index in range(trees.size):
            tree = trees[index]
            root = np.int32(tree.start)
            for row in range(count):
                reached[row] = root
            if tree.rules <= MISSING_LEFT and tree.stop - tree.start <= _SWEPT_NODES:
                for at in range(tree.start, tree.stop):
                    node = nodes[at]
                    if node.feature < 0:
                        continue
                    feature, threshold, gap_as = node.feature, thresholds[at], node.gap_as
                    here, left, right = np.int32(at), np.int32(at + 1), node.right
                    for row in range(count):
                        child = left if below(columns[feature, first + row], threshold, gap_as) else right
                        now = reached[row]
                        # Written as arithmetic, since a conditional store becomes a slow masked one.
                        reached[row] = now ^ ((here ^ child) if now == here else 0)
            else:
                for _ in range(tree.depth):  # level by level, so that the rows' memory reads overlap
                    for row in range(count):
                        at = reached[row]
                        if nodes[at].feature >= 0:
                            x = columns[nodes[at].feature, first + row]
                            reached[row] = at + 1 if goes_left(nodes, categories, at, x) else nodes[at].right
            for row in range(count):
                out[first + row] += nodes[np.uint32(reached[row])].value
