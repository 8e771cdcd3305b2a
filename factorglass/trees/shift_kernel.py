"""How the trees' output moves when one feature at a time is replaced: the work behind permutation and ICE.

Let V(n) be the output of the subtree at n for the unchanged row. The move telescopes into a sum, over the
splits on that feature which the changed row reaches, of V(the child that it now takes) - V(the child that
it took). So each V is computed once, and each replacement costs one comparison for each split on its
feature.
"""

from typing import Any

import numpy as np

from factorglass.arrays import Flags, Floats, Ints
from factorglass.kernels.lanes import pick
from factorglass.trees.blocks import LANES, kernel, load, scratch, spread, stage, step, store
from factorglass.trees.ensemble import TreeEnsemble
from factorglass.trees.nodes import MISSING_LEFT, Columns, Records, as_columns, goes_left

_BLOCK = 7 * LANES
# Larger trees are walked row by row: a sweep's cost grows with the nodes, a walk's only with the depth.
_SWEPT_NODES = 2047


def tree_shifts(ensemble: TreeEnsemble, columns: Columns, features: Ints, values: Columns) -> Floats:
    """At [i, k, row], the change in output when the row's features[i] alone becomes values[i, k, row].

    The features must be distinct.
    """
    out = scratch(features.size * values.shape[1], columns.shape[1])
    swept = _is_swept(ensemble)
    _add_swept(ensemble, swept, columns, features, values, np.empty(0, np.int64), out)
    _add_walked(ensemble, ~swept, columns, features, values, out)
    return out[:, : values.shape[2]].reshape(values.shape)


def tree_curves(ensemble: TreeEnsemble, columns: Columns, feature: int, grid: Columns) -> Floats:
    """At [k, row], the change in output when the feature becomes grid[k]; the grid ascends, without NaN.

    A split moves a whole run of the grid at once, so only the steps between grid points are summed.
    """
    rows, features = columns.shape[1], np.array([feature])
    out, swept = scratch(grid.size + 1, rows), _is_swept(ensemble)
    cuts = np.searchsorted(grid, ensemble.threshold, side="right")
    _add_swept(ensemble, swept, columns, features, np.empty((1, 0, rows), columns.dtype), cuts, out)
    for k in range(1, grid.size):
        out[k] += out[k - 1]
    _add_walked(
        ensemble, ~swept, columns, features, np.broadcast_to(grid[:, None], (1, grid.size, rows)), out
    )
    return out[:-1, :rows]


def _is_swept(ensemble: TreeEnsemble) -> Flags:
    trees = ensemble.layout.trees
    return (trees["rules"] <= MISSING_LEFT) & (trees["stop"] - trees["start"] <= _SWEPT_NODES)


def _replacements(ensemble: TreeEnsemble, features: Ints, values: Columns) -> tuple[Ints, Columns, int]:
    """Each node's place in `features` or -1; the values, a line for each variant; variants per feature."""
    slots = np.full(ensemble.n_features + 1, -1)  # the extra one is what a leaf's feature, -1, looks up
    slots[features] = np.arange(features.size)
    lines = values.shape[0] * values.shape[1]
    return (
        slots[ensemble.feature],
        as_columns(values.reshape(lines, values.shape[2]).T, lines),
        values.shape[1],
    )


def _add_swept(
    ensemble: TreeEnsemble,
    chosen: Flags,
    columns: Columns,
    features: Ints,
    values: Columns,
    cuts: Ints,
    out: Floats,
) -> None:
    if chosen.any():
        nodes, trees = ensemble.layout.nodes, ensemble.layout.trees[chosen]
        slot_of, lines, variants = _replacements(ensemble, features, values)
        size, depth = (trees["stop"] - trees["start"]).max(), trees["depth"].max()
        work = [scratch(n, _BLOCK) for n in (2 * len(columns), 2 * len(lines), size, 2 * depth + 2, len(out))]
        _sweep(
            nodes, trees, columns, slot_of, lines, variants, cuts, np.zeros((2, nodes.size), bool), *work, out
        )


def _add_walked(
    ensemble: TreeEnsemble, chosen: Flags, columns: Columns, features: Ints, values: Columns, out: Floats
) -> None:
    if chosen.any():
        nodes, trees, categories = ensemble.layout
        _walk(nodes, trees[chosen], categories, columns, *_replacements(ensemble, features, values), out)


@kernel
def _sweep(
    nodes: Records,
    trees: Records,
    columns: Columns,
    slot_of: Ints,
    values: Columns,
    variants: int,
    cuts: Ints,
    needed: Flags,
    block: Floats,
    new_block: Floats,
    misses: Floats,
    subtree: Floats,
    moves: Floats,
    out: Floats,
) -> None:
    """`misses` counts, for each node of a tree, the ancestors at which the unchanged row turns away from it.

    Lines 2 * level and 2 * level + 1 of `subtree` hold V of a left and of a right child. With a grid in
    place of `values`, `cuts` holds how many of its points go left at each node.
    """
    _mark_needed(nodes, slot_of, needed)
    for first in range(0, columns.shape[1], _BLOCK):
        count = min(_BLOCK, columns.shape[1] - first)
        stage(columns, first, count, block)
        stage(values, first, count, new_block)
        for index in range(trees.size):
            root, stop = trees[index].start, trees[index].stop
            for at in range(root + 1, stop):
                if needed[0, at]:
                    up = nodes[at].parent
                    line, threshold, on_left = (
                        _line(nodes[up], nodes[up].feature),
                        nodes[up].threshold,
                        at == up + 1,
                    )
                    for r in range(0, count, LANES):
                        missed = pick(load(block, line, r) <= threshold, 1.0 - on_left, 1.0 * on_left)
                        store(misses, at - root, r, load(misses, up - root, r) + missed)
            for at in range(stop - 1, root - 1, -1):
                if needed[1, at]:
                    _find_subtree(nodes[at], at, count, block, subtree)
                if slot_of[at] >= 0 and cuts.size:
                    _add_steps(nodes, at, root, cuts, count, block, misses, subtree, moves)
                elif slot_of[at] >= 0:
                    lines = (slot_of[at] * variants, (slot_of[at] + 1) * variants)
                    _add_moves(nodes, at, root, lines, count, block, new_block, misses, subtree, moves)
        for k in range(out.shape[0]):
            for r in range(0, count, LANES):
                store(out, k, first + r, load(moves, k, r))
                store(moves, k, r, 0.0)


@step
def _line(node: Any, source: int) -> int:
    """The staged copy of a line whose gaps go this node's way."""
    return 2 * source + (node.rule & MISSING_LEFT)


@step
def _find_subtree(node: Any, at: int, count: int, block: Floats, subtree: Floats) -> None:
    own, below = 2 * node.level + (at != node.parent + 1), 2 * node.level + 2
    line, threshold, value = _line(node, node.feature), node.threshold, node.value
    if node.feature < 0:
        for r in range(0, count, LANES):
            store(subtree, own, r, value)
        return
    for r in range(0, count, LANES):
        left, right = load(subtree, below, r), load(subtree, below + 1, r)
        store(subtree, own, r, pick(load(block, line, r) <= threshold, left, right))


@step
def _add_moves(
    nodes: Records,
    at: int,
    root: int,
    lines: tuple[int, int],
    count: int,
    block: Floats,
    new_block: Floats,
    misses: Floats,
    subtree: Floats,
    moves: Floats,
) -> None:
    """Add one split's term to each of the lines that replace its feature."""
    threshold, copy, repeated = nodes[at].threshold, _line(nodes[at], 0), nodes[at].previous >= 0
    for r in range(0, count, LANES):
        left, right = _moves_by_side(nodes, at, root, r, block, misses, subtree)
        for k in range(lines[0], lines[1]):
            move = pick(load(new_block, 2 * k + copy, r) <= threshold, left, right)
            if repeated:
                move = pick(_own_misses(nodes, at, new_block, k, r) <= 0.0, move, 0.0)
            store(moves, k, r, load(moves, k, r) + move)


@step
def _add_steps(
    nodes: Records,
    at: int,
    root: int,
    cuts: Ints,
    count: int,
    block: Floats,
    misses: Floats,
    subtree: Floats,
    steps: Floats,
) -> None:
    """Add one split's term at the ends of the runs of grid points that go left and right there."""
    low, high, above = 0, steps.shape[0] - 1, nodes[at].previous
    while above >= 0:
        if at < nodes[above].right:
            high = min(high, cuts[above])
        else:
            low = max(low, cuts[above])
        above = nodes[above].previous
    middle = min(max(cuts[at], low), high)
    for r in range(0, count if low < high else 0, LANES):
        left, right = _moves_by_side(nodes, at, root, r, block, misses, subtree)
        store(steps, low, r, load(steps, low, r) + left)
        store(steps, middle, r, load(steps, middle, r) + (right - left))
        store(steps, high, r, load(steps, high, r) - right)


@step
def _moves_by_side(
    nodes: Records, at: int, root: int, r: int, block: Floats, misses: Floats, subtree: Floats
) -> tuple[Any, Any]:
    """The split's term if the changed row goes left, and if right; 0 where another feature keeps it away."""
    node = nodes[at]
    own, below = 2 * node.level + (at != node.parent + 1), 2 * node.level + 2
    others = load(misses, at - root, r)
    if node.previous >= 0:
        others = others - _own_misses(nodes, at, block, node.feature, r)
    left, right, now = load(subtree, below, r), load(subtree, below + 1, r), load(subtree, own, r)
    return pick(others <= 0.0, left - now, 0.0), pick(others <= 0.0, right - now, 0.0)


@step
def _mark_needed(nodes: Records, slot_of: Ints, needed: Flags) -> None:
    """Flag the nodes at or above a replaced feature's split in line 0, and at or below one in line 1."""
    for at in range(nodes.size):
        needed[0, at] = slot_of[at] >= 0
        needed[1, at] = slot_of[at] >= 0 or (nodes[at].parent >= 0 and needed[1, nodes[at].parent])
    for at in range(nodes.size - 1, -1, -1):
        if nodes[at].parent >= 0:
            needed[0, nodes[at].parent] |= needed[0, at]


@step
def _own_misses(nodes: Records, at: int, block: Floats, source: int, r: int) -> Any:
    """At how many earlier splits on the node's own feature the staged values turn away from it."""
    total, above = spread(0.0), nodes[at].previous
    while above >= 0:
        split = nodes[above]
        on_left = 1.0 if at < split.right else 0.0
        total = total + pick(load(block, _line(split, source), r) <= split.threshold, 1 - on_left, on_left)
        above = split.previous
    return total


@kernel
def _walk(
    nodes: Records,
    trees: Records,
    categories: Ints,
    columns: Columns,
    slot_of: Ints,
    values: Columns,
    variants: int,
    out: Floats,
) -> None:
    for index in range(trees.size):
        for row in range(columns.shape[1]):
            at = trees[index].start
            while nodes[at].feature >= 0:
                left = goes_left(nodes, categories, at, columns[nodes[at].feature, row])
                at = at + 1 if left else nodes[at].right
            value, split = nodes[at].value, nodes[at].parent
            while split >= 0:
                slot = slot_of[split]
                if slot >= 0 and nodes[split].previous < 0:
                    for k in range(slot * variants, (slot + 1) * variants):
                        at = split
                        while nodes[at].feature >= 0:
                            x = values[k, row] if slot_of[at] == slot else columns[nodes[at].feature, row]
                            at = at + 1 if goes_left(nodes, categories, at, x) else nodes[at].right
                        out[k, row] += nodes[at].value - value
                split = nodes[split].parent
