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
from typing import Any

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.kernels.lanes import pick
from factorglass.trees.blocks import LANES, kernel, load, scratch, spread, stage, step, store
from factorglass.trees.ensemble import TreeEnsemble
from factorglass.trees.nodes import MISSING_LEFT, Columns, Records, goes_left

Work = tuple[Floats, Floats, Floats, Floats]
_BLOCK = 15 * LANES
_TINY = 1e-300  # keeps 0 / 0 out of a held feature's splits where the prior underflows


def tree_shap(ensemble: TreeEnsemble, columns: Columns, held: int = -1, known: bool = False) -> Floats:
    """The trees' SHAP values, (features, rows).

    With `held`, only the trees that test that feature count, in the game where it is always known, or never.
    """
    nodes, trees, categories = ensemble.layout
    if held >= 0 and trees.size:
        trees = trees[np.logical_or.reduceat(ensemble.feature == held, trees["start"])]
    out = scratch(*columns.shape)
    if trees.size:
        points, weights = _quadratures((int(trees["distinct"].max()) + 1) // 2)
        depth, most = int(trees["depth"].max()), points.shape[1]
        # Each level has one line for each point. A parent for the root, which every row reaches, comes first.
        reach, pull = scratch((depth + 1) * most, _BLOCK), scratch(depth + 2, _BLOCK)
        reach[:most] = 1.0
        # A left and a right child's means for each level. The root's right stays 0, and stands in for leaves.
        means = scratch((2 * depth + 2) * most, _BLOCK)
        work = (points, weights, scratch(2 * len(columns), _BLOCK), pull, reach, means, np.zeros((4, most)))
        _add_shap(nodes, trees, categories, columns, *work, int(held), float(known), out)
    return out[:, : columns.shape[1]]


@cache
def _quadratures(most: int) -> tuple[Floats, Floats]:
    """Row n of each holds the n Gauss-Legendre points on [0, 1], and their weights."""
    points, weights = np.zeros((2, most + 1, most))
    for n in range(1, most + 1):
        x, w = np.polynomial.legendre.leggauss(n)
        points[n, :n], weights[n, :n] = (x + 1) / 2, w / 2
    return points, weights


@kernel
def _add_shap(
    nodes: Records,
    trees: Records,
    categories: Ints,
    columns: Columns,
    points: Floats,
    weights: Floats,
    block: Floats,
    pull: Floats,
    reach: Floats,
    means: Floats,
    rates: Floats,
    held: int,
    held_at: float,
    out: Floats,
) -> None:
    work = (rates, pull, reach, means)
    for first in range(0, columns.shape[1], _BLOCK):
        count = min(_BLOCK, columns.shape[1] - first)
        stage(columns, first, count, block)
        for index in range(trees.size):
            n = (trees[index].distinct + 1) // 2
            for at in range(trees[index].start, trees[index].stop):
                if nodes[at].feature >= 0:
                    _find_pull(nodes, categories, at, block, count, pull)
                    parent = nodes[at].parent if nodes[at].parent >= 0 else at
                    _find_rates(nodes[parent], points, weights, n, held, held_at, rates, 0)
                    if _is_twig(nodes, at):
                        _find_rates(nodes[at], points, weights, n, held, held_at, rates, 2)
                        _finish_twig(nodes, at, n, first, count, work, out)
                    else:
                        _descend(nodes, at, n, count, rates, pull, reach)
                    continue
                done = at  # a leaf completes every split whose right subtree ends with it
                while nodes[done].parent >= 0 and nodes[nodes[done].parent].right == done:
                    done = nodes[done].parent
                    if not _is_twig(nodes, done):
                        _find_rates(nodes[done], points, weights, n, held, held_at, rates, 2)
                        _finish_split(nodes, done, n, first, count, work, out)


@step
def _is_twig(nodes: Records, at: int) -> bool:
    return (nodes[at + 1].feature < 0) & (nodes[at + 2].feature < 0)


@step
def _find_rates(
    node: Any, points: Floats, weights: Floats, n: int, held: int, held_at: float, rates: Floats, line: int
) -> None:
    """For a pull of 1, at each point: m - share in rates[line], and the weighted dm/dt in the next line."""
    fixed, free = (held_at, 0.0) if node.feature == held else (0.0, 1.0)
    for q in range(n):
        t = fixed + free * points[n, q]
        inverse = 1 / (node.prior * (1 - t) + t + _TINY)
        rates[line, q] = t * inverse
        rates[line + 1, q] = free * weights[n, q] * node.prior * inverse * inverse


@step
def _find_pull(nodes: Records, categories: Ints, at: int, block: Floats, count: int, pull: Floats) -> None:
    node = nodes[at]
    feature, line, share = node.feature, node.level + 1, node.share
    if node.rule > MISSING_LEFT:
        for r in range(count):
            pull[line, r] = goes_left(nodes, categories, at, block[2 * feature, r]) - share
    else:
        source, threshold = 2 * feature + (node.rule & MISSING_LEFT), node.threshold
        for r in range(0, count, LANES):
            store(pull, line, r, pick(load(block, source, r) <= threshold, 1 - share, -share))
    if node.previous >= 0:
        earlier, side = nodes[node.previous].level + 1, 1.0 if at < nodes[node.previous].right else -1.0
        for r in range(0, count, LANES):
            store(pull, line, r, load(pull, line, r) * pick(load(pull, earlier, r) * side <= 0.0, 0.0, 1.0))


@step
def _branch(nodes: Records, at: int) -> tuple[float, float]:
    """The share of its parent's cover that a node has, and 1 for a left child or a root, else -1."""
    parent = nodes[at].parent
    if parent < 0:
        return 1.0, 1.0
    return (nodes[parent].share, 1.0) if at == parent + 1 else (1 - nodes[parent].share, -1.0)


@step
def _descend(nodes: Records, at: int, n: int, count: int, rates: Floats, pull: Floats, reach: Floats) -> None:
    level, most = nodes[at].level, rates.shape[1]
    taken, side = _branch(nodes, at)
    for r in range(0, count, LANES):
        lean = load(pull, level, r) * side
        for q in range(n):
            arriving = load(reach, level * most + q, r) * (taken + lean * rates[0, q])
            store(reach, (level + 1) * most + q, r, arriving)


@step
def _finish_twig(nodes: Records, at: int, n: int, first: int, count: int, work: Work, out: Floats) -> None:
    """`_descend` and `_finish_split` in one pass for a split with two leaves, as nearly half of them are."""
    rates, pull, reach, means = work
    level, feature, mean, most = nodes[at].level, nodes[at].feature, nodes[at].value, rates.shape[1]
    taken, side = _branch(nodes, at)
    own, gap = (2 * level + (side < 0)) * most, nodes[at + 1].value - nodes[at + 2].value
    for r in range(0, count, LANES):
        steady, leaning, moved = spread(0.0), spread(0.0), load(pull, level + 1, r) * gap
        for q in range(n):
            arriving = load(reach, level * most + q, r) * rates[3, q]
            steady, leaning = steady + arriving, leaning + arriving * rates[0, q]
            store(means, own + q, r, mean + moved * rates[2, q])
        total = steady * taken + leaning * side * load(pull, level, r)
        store(out, feature, first + r, load(out, feature, first + r) + moved * total)


@step
def _finish_split(nodes: Records, at: int, n: int, first: int, count: int, work: Work, out: Floats) -> None:
    """Add the split's term to its feature, and pass its mean up."""
    rates, pull, reach, means = work
    level, feature, share, most = nodes[at].level, nodes[at].feature, nodes[at].share, rates.shape[1]
    own = (2 * level + (_branch(nodes, at)[1] < 0)) * most
    left, right = nodes[at + 1], nodes[nodes[at].right]
    left_line, left_leaf = (most, left.value) if left.feature < 0 else ((2 * level + 2) * most, 0.0)
    right_line, right_leaf = (most, right.value) if right.feature < 0 else ((2 * level + 3) * most, 0.0)
    for r in range(0, count, LANES):
        pulled, total = load(pull, level + 1, r), spread(0.0)
        for q in range(n):
            low = load(means, right_line + q, r) + right_leaf
            gap = load(means, left_line + q, r) + left_leaf - low
            total = total + gap * load(reach, (level + 1) * most + q, r) * rates[3, q]
            store(means, own + q, r, low + gap * (share + pulled * rates[2, q]))
        store(out, feature, first + r, load(out, feature, first + r) + pulled * total)
