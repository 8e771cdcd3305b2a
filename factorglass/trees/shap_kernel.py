"""Exact path-dependent SHAP values of trees of any depth, vectorised across rows.

Reveal each feature with probability t. The tree's expected output F is then multilinear in those probabilities, and
a feature's Shapley value is the integral of F's partial derivative along t = 0..1 (Owen's formula). The integrand is
a polynomial of degree below d, the number of distinct features on a path, so ceil(d / 2) Gauss-Legendre points are exact.

At a split, a row is sent left with probability m = share + pull * t / (prior * (1 - t) + t). Here `pull` is
(1 if the row goes left else 0) - share, or 0 if the row left the path at an earlier split on the same feature.
The split adds reach * dm/dt * (mean of the left subtree - mean of the right) to its feature's derivative, where `reach`
is the probability of arriving. One walk over the tree passes `reach` down and the means up.
"""

from functools import cache

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.trees.ensemble import TreeEnsemble
from factorglass.trees.nodes import MISSING_LEFT, Columns, Records, below, goes_left

_BLOCK = 128


def add_shap(
    ensemble: TreeEnsemble, columns: Columns, out: Floats, held: int = -1, known: bool = False
) -> None:
    """out (features, rows) += the trees' SHAP values.

    With `held`, they are those of the trees that test that feature, in the game where it is always known or never.
    """
    nodes, trees, categories = ensemble.layout
    if held >= 0 and trees.size:
        trees = trees[np.logical_or.reduceat(ensemble.feature == held, trees["start"])]
    if trees.size:
        points, weights = _quadratures((int(trees["distinct"].max()) + 1) // 2)
        depth = int(trees["depth"].max())
        _add_shap(nodes, trees, categories, columns, points, weights, depth, int(held), float(known), out)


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
    # One function, because numba's calls cost as much as these short loops do.
    width, rows = columns.shape
    most = points.shape[1]
    pull = np.zeros((depth + 1, 1, _BLOCK))
    reach = np.zeros((depth + 1, most, _BLOCK))
    # Rows 2 * level and 2 * level + 1 hold a left and a right child's means. Row 1 stays 0, and stands in for leaves.
    means = np.zeros((2 * depth + 2, most, _BLOCK))
    found = np.zeros((width, 1, _BLOCK))
    for start in range(0, rows, _BLOCK):
        first, count = np.uint64(start), np.uint64(min(_BLOCK, rows - start))
        for index in range(trees.size):
            n = (trees[index].distinct + 1) // 2
            for at in range(trees[index].start, trees[index].stop):
                node = nodes[at]
                if node.feature >= 0:
                    level, feature = np.uint64(node.level), np.uint64(node.feature)
                    share, threshold, missing_left = node.share, node.threshold, node.rule != 0
                    if node.rule > MISSING_LEFT:
                        for row in range(count):
                            left = goes_left(nodes, categories, at, columns[feature, first + row])
                            pull[level, 0, row] = left - share
                    else:
                        for row in range(count):
                            left = below(columns[feature, first + row], threshold, missing_left)
                            pull[level, 0, row] = 1 - share if left else -share
                    if node.previous >= 0:
                        earlier = np.uint64(nodes[node.previous].level)
                        side = 1.0 if at < nodes[node.previous].right else -1.0
                        for r in range(_BLOCK):
                            pull[level, 0, r] *= 1.0 if pull[earlier, 0, r] * side > 0 else 0.0
                    if node.parent < 0:
                        for q in range(n):
                            for r in range(_BLOCK):
                                reach[0, q, r] = 1.0
                        continue
                    parent = nodes[node.parent]
                    up = np.uint64(parent.level)
                    side = 1.0 if at < parent.right else -1.0
                    share = parent.share if at < parent.right else 1 - parent.share
                    for q in range(n):
                        t = held_at if parent.feature == held else points[n, q]
                        slope = side * t / (parent.prior * (1 - t) + t + 1e-300)
                        for r in range(_BLOCK):
                            reach[level, q, r] = reach[up, q, r] * (share + slope * pull[up, 0, r])
                    continue
                # A leaf completes every split whose right subtree ends with it.
                done = at
                while nodes[done].parent >= 0 and nodes[nodes[done].parent].right == done:
                    done = nodes[done].parent
                    node = nodes[done]
                    level, feature, share = np.uint64(node.level), np.uint64(node.feature), node.share
                    own = np.uint64(2 * node.level + (node.parent >= 0 and done != node.parent + 1))
                    low, high = nodes[done + 1], nodes[node.right]
                    low_row = np.uint64(1 if low.feature < 0 else 2 * node.level + 2)
                    high_row = np.uint64(1 if high.feature < 0 else 2 * node.level + 3)
                    high_leaf = high.value if high.feature < 0 else 0.0
                    leaf_gap = (low.value if low.feature < 0 else 0.0) - high_leaf
                    for q in range(n):
                        t = held_at if node.feature == held else points[n, q]
                        inverse = 1 / (node.prior * (1 - t) + t + 1e-300)
                        slope = t * inverse
                        weight = (
                            0.0 if node.feature == held else weights[n, q] * node.prior * inverse * inverse
                        )
                        if low.feature < 0 and high.feature < 0:
                            middle, slope, weight = node.value, slope * leaf_gap, weight * leaf_gap
                            for r in range(_BLOCK):
                                e = pull[level, 0, r]
                                found[feature, 0, r] += weight * e * reach[level, q, r]
                                means[own, q, r] = middle + slope * e
                        else:
                            for r in range(_BLOCK):
                                e, right = pull[level, 0, r], means[high_row, q, r]
                                gap = means[low_row, q, r] - right + leaf_gap
                                found[feature, 0, r] += weight * e * reach[level, q, r] * gap
                                means[own, q, r] = right + high_leaf + (share + slope * e) * gap
        for column in range(width):
            for row in range(count):
                out[column, first + row] += found[column, 0, row]
                found[column, 0, row] = 0.0
