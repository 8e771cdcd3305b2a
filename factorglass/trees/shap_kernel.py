"""Exact path-dependent SHAP values of trees of any depth, vectorised across rows.

Reveal each feature with probability t. The tree's expected output is then multilinear in those probabilities,
and a feature's Shapley value is the integral of its partial derivative along t = 0..1 (Owen's formula). The
integrand is a polynomial of degree below d, the number of distinct features on a path, so ceil(d / 2)
Gauss-Legendre points are exact.

At a split, a row is sent left with probability m = share + pull * t / (prior * (1 - t) + t). Here `pull` is
(1 if the row goes left else 0) - share, or 0 if the row left the path at an earlier split on that feature.
The split adds reach * dm/dt * (the left subtree's mean - the right one's) to its feature's derivative, where
`reach` is the probability of arriving. One walk over the tree passes `reach` down and the means up.
"""

from functools import cache

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.trees.ensemble import TreeEnsemble
from factorglass.trees.nodes import MISSING_LEFT, Columns, Records, below, goes_left

_BLOCK = 128
_TINY = 1e-300  # keeps 0 / 0 out of a held feature's splits where the prior underflows


def add_shap(ensemble: TreeEnsemble, columns: Columns, out: Floats, held: int = -1, known: bool = False) -> None:
    """out (features, rows) += the trees' SHAP values.

    With `held`, only the trees that test that feature count, in the game where it is always known, or never.
    """
    nodes, trees, categories = ensemble.layout
    if held >= 0 and trees.size:
        trees = trees[np.logical_or.reduceat(ensemble.feature == held, trees["start"])]
    if trees.size:
        rules = _quadratures((int(trees["distinct"].max()) + 1) // 2)
        depth = int(trees["depth"].max())
        _add_shap(nodes, trees, categories, columns, *rules, depth, int(held), float(known), out)


@cache
def _quadratures(most: int) -> tuple[Floats, Floats]:
    """Row n of each holds the n Gauss-Legendre points on [0, 1], and their weights."""
    points, weights = np.zeros((2, most + 1, most))
    for n in range(1, most + 1):
        x, w = np.polynomial.legendre.leggauss(n)
        points[n, :n], weights[n, :n] = (x + 1) / 2, w / 2
    return points, weights


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
def _add_shap(
    nodes: Records,
    trees: Records,
    categories: Ints,
    columns: Columns,
    points: Floats,
    weights: Floats,
    depth: int,
    held: int,
    held_at: float,
    out: Floats,
) -> None:
    # One function, because passing arrays between numba's functions costs as much as these short loops do.
    width, rows = columns.shape
    most = points.shape[1]
    # A node of level l uses row l + 1. Row 0 is a parent for the root, which every row reaches.
    pull, reach = np.zeros((depth + 2, _BLOCK)), np.zeros((depth + 2, most, _BLOCK))
    for q in range(most):
        for r in range(_BLOCK):
            reach[0, q, r] = 1.0
    # Rows 2 * l and 2 * l + 1 hold a left and a right child's means. Row 1 stays 0, and stands in for leaves.
    means = np.zeros((2 * depth + 2, most, _BLOCK))
    found = np.zeros((width, _BLOCK))
    for start in range(0, rows, _BLOCK):
        first, count = np.uint64(start), np.uint64(min(_BLOCK, rows - start))
        for index in range(trees.size):
            n = (trees[index].distinct + 1) // 2
            for at in range(trees[index].start, trees[index].stop):
                node = nodes[at]
                if node.feature >= 0:
                    up, level, feature = np.uint64(node.level), np.uint64(node.level + 1), np.uint64(node.feature)
                    share, threshold, missing_left = node.share, node.threshold, node.rule != 0
                    if node.rule > MISSING_LEFT:
                        for row in range(count):
                            left = goes_left(nodes, categories, at, columns[feature, first + row])
                            pull[level, row] = left - share
                    else:
                        for row in range(count):
                            left = below(columns[feature, first + row], threshold, missing_left)
                            pull[level, row] = 1 - share if left else -share
                    if node.previous >= 0:
                        earlier = np.uint64(nodes[node.previous].level + 1)
                        side = 1.0 if at < nodes[node.previous].right else -1.0
                        for r in range(_BLOCK):
                            pull[level, r] *= 1.0 if pull[earlier, r] * side > 0 else 0.0
                    parent = nodes[node.parent if node.parent >= 0 else at]
                    side = 1.0 if at < parent.right else -1.0
                    taken = 1.0 if node.parent < 0 else parent.share if side > 0 else 1 - parent.share
                    own = np.uint64(2 * node.level + (side < 0))
                    for q in range(n):
                        t = held_at if parent.feature == held else points[n, q]
                        lean = side * t / (parent.prior * (1 - t) + t + _TINY)
                        if not _is_twig(nodes, at):
                            for r in range(_BLOCK):
                                reach[level, q, r] = reach[up, q, r] * (taken + lean * pull[up, r])
                            continue
                        # Nearly half of all splits have two leaves, and are finished here in one pass.
                        slope, weight = _rates(node, points[n, q], weights[n, q], held, held_at)
                        middle, gap = node.value, nodes[at + 1].value - nodes[at + 2].value
                        slope, steady, lean = slope * gap, taken * weight * gap, lean * weight * gap
                        for r in range(_BLOCK):
                            e = pull[level, r]
                            found[feature, r] += e * reach[up, q, r] * (steady + lean * pull[up, r])
                            means[own, q, r] = middle + slope * e
                    continue
                # A leaf completes every split whose right subtree ends with it.
                done = at
                while nodes[done].parent >= 0 and nodes[nodes[done].parent].right == done:
                    done = nodes[done].parent
                    if _is_twig(nodes, done):
                        continue
                    node = nodes[done]
                    level, feature, share = np.uint64(node.level + 1), np.uint64(node.feature), node.share
                    own = np.uint64(2 * node.level + (node.parent >= 0 and done != node.parent + 1))
                    low, high = nodes[done + 1], nodes[node.right]
                    low_row = np.uint64(1 if low.feature < 0 else 2 * node.level + 2)
                    high_row = np.uint64(1 if high.feature < 0 else 2 * node.level + 3)
                    low_leaf = low.value if low.feature < 0 else 0.0
                    high_leaf = high.value if high.feature < 0 else 0.0
                    for q in range(n):
                        slope, weight = _rates(node, points[n, q], weights[n, q], held, held_at)
                        for r in range(_BLOCK):
                            e, right = pull[level, r], means[high_row, q, r] + high_leaf
                            gap = means[low_row, q, r] + low_leaf - right
                            found[feature, r] += weight * e * reach[level, q, r] * gap
                            means[own, q, r] = right + (share + slope * e) * gap
        for column in range(width):
            for row in range(count):
                out[column, first + row] += found[column, row]
            for r in range(_BLOCK):
                found[column, r] = 0.0


@njit(nogil=True, cache=True, inline="always")
def _is_twig(nodes: Records, at: int) -> bool:
    return (nodes[at + 1].feature < 0) & (nodes[at + 2].feature < 0)


@njit(nogil=True, cache=True, inline="always")
def _rates(node: np.record, point: float, weight: float, held: int, held_at: float) -> tuple[float, float]:
    """For a pull of 1: m - share, and the quadrature weight times dm/dt."""
    t = held_at if node.feature == held else point
    inverse = 1 / (node.prior * (1 - t) + t + _TINY)
    return t * inverse, 0.0 if node.feature == held else weight * node.prior * inverse * inverse
