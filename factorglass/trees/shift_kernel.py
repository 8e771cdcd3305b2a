"""How the trees' output moves when one feature at a time is replaced: the work behind permutation and ICE.

Let V(n) be the output of the subtree at n for the unchanged row. The move telescopes into a sum, over the splits on
that feature which the changed row reaches, of V(the child that it now takes) - V(the child that it took). So each
V is computed once, and each replacement costs one comparison for each split on its feature.
"""

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.trees.ensemble import TreeEnsemble
from factorglass.trees.nodes import MISSING_LEFT, Columns, Records, below, goes_left

_BLOCK = 256
# Larger trees are walked row by row: a sweep's cost grows with the nodes, a walk's only with the depth.
_SWEPT_NODES = 1023
# What keeps a row from a node: nothing, splits on several features, or else the one feature whose splits do.
_NOTHING, _SEVERAL = -1, -2


def add_shifts(
    ensemble: TreeEnsemble, columns: Columns, features: Ints, values: Columns, out: Floats
) -> None:
    """out[i, k, row] += the change in output when the row's features[i] alone becomes values[i, k, row].

    The features must be distinct.
    """
    nodes, trees, categories = ensemble.layout
    slots = np.full(ensemble.n_features + 1, -1)  # the extra one is what a leaf's feature, -1, looks up
    slots[features] = np.arange(features.size)
    slot_of = slots[ensemble.feature]
    swept = (trees["rules"] <= MISSING_LEFT) & (trees["stop"] - trees["start"] <= _SWEPT_NODES)
    if swept.any():
        _sweep(nodes, trees[swept], slot_of, columns, values, out)
    if not swept.all():
        _walk(nodes, trees[~swept], categories, slot_of, columns, values, out)


@njit(nogil=True, cache=True, inline="always")
def _mark_needed(nodes: Records, root: int, stop: int, slot_of: Ints, leads: Ints, under: Ints) -> None:
    """Flag the nodes at or above a replaced feature's split (`leads`), and those at or below one (`under`)."""
    for at in range(root, stop):
        leads[at - root] = slot_of[at] >= 0
        under[at - root] = slot_of[at] >= 0 or (at > root and under[nodes[at].parent - root] != 0)
    for at in range(stop - 1, root, -1):
        leads[nodes[at].parent - root] |= leads[at - root]


@njit(nogil=True, cache=True)
def _sweep(
    nodes: Records, trees: Records, slot_of: Ints, columns: Columns, values: Columns, out: Floats
) -> None:
    rows = columns.shape[1]
    leads, under = np.empty(_SWEPT_NODES, np.int64), np.empty(_SWEPT_NODES, np.int64)
    blocker = np.empty((_SWEPT_NODES, _BLOCK), np.int32)
    # Rows 2 * level and 2 * level + 1 hold V of a left and of a right child.
    subtree = np.empty((_SWEPT_NODES + 3, _BLOCK))
    moves, gated = np.empty((2, _BLOCK)), np.empty((1, _BLOCK))
    for start in range(0, rows, _BLOCK):
        first, count = np.uint64(start), np.uint64(min(_BLOCK, rows - start))
        for row in range(count):
            blocker[0, row] = _NOTHING
        for index in range(trees.size):
            root, stop = trees[index].start, trees[index].stop
            _mark_needed(nodes, root, stop, slot_of, leads, under)
            for at in range(root + 1, stop):
                if leads[at - root]:
                    parent = nodes[nodes[at].parent]
                    feature, threshold, missing_left = parent.feature, parent.threshold, parent.rule != 0
                    here, up, side = at - root, nodes[at].parent - root, at < parent.right
                    for row in range(count):
                        was = blocker[up, row]
                        blocked = feature if (was == _NOTHING) | (was == feature) else np.int32(_SEVERAL)
                        agrees = below(columns[feature, first + row], threshold, missing_left) == side
                        blocker[here, row] = was if agrees else blocked
            for at in range(stop - 1, root - 1, -1):
                if not under[at - root]:
                    continue
                node = nodes[at]
                own, low = 2 * node.level + (at != node.parent + 1), 2 * node.level + 2
                feature, threshold, missing_left, slot = (
                    node.feature,
                    node.threshold,
                    node.rule != 0,
                    slot_of[at],
                )
                if feature < 0:
                    value = node.value
                    for row in range(count):
                        subtree[own, row] = value
                    continue
                for row in range(count):
                    a, b = subtree[low, row], subtree[low + 1, row]
                    subtree[own, row] = (
                        a if below(columns[feature, first + row], threshold, missing_left) else b
                    )
                if slot < 0:
                    continue
                for side_row in range(2):
                    for row in range(count):
                        was, move = blocker[at - root, row], subtree[low + side_row, row] - subtree[own, row]
                        moves[side_row, row] = move if (was == _NOTHING) | (was == feature) else 0.0
                for k in range(values.shape[1]):
                    if node.previous < 0:
                        for row in range(count):
                            a, b = moves[0, row], moves[1, row]
                            left = below(values[slot, k, first + row], threshold, missing_left)
                            out[slot, k, first + row] += a if left else b
                        continue
                    for row in range(count):
                        a, b = moves[0, row], moves[1, row]
                        gated[0, row] = (
                            a if below(values[slot, k, first + row], threshold, missing_left) else b
                        )
                    above = node.previous
                    while above >= 0:  # the new value must also pass the earlier splits on its feature
                        limit, gap_left, side = (
                            nodes[above].threshold,
                            nodes[above].rule != 0,
                            at < nodes[above].right,
                        )
                        for row in range(count):
                            gated[0, row] *= (
                                1.0 if below(values[slot, k, first + row], limit, gap_left) == side else 0.0
                            )
                        above = nodes[above].previous
                    for row in range(count):
                        out[slot, k, first + row] += gated[0, row]


@njit(nogil=True, cache=True)
def _walk(
    nodes: Records,
    trees: Records,
    categories: Ints,
    slot_of: Ints,
    columns: Columns,
    values: Columns,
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
                    for k in range(values.shape[1]):
                        at = split
                        while nodes[at].feature >= 0:
                            x = (
                                values[slot, k, row]
                                if slot_of[at] == slot
                                else columns[nodes[at].feature, row]
                            )
                            at = at + 1 if goes_left(nodes, categories, at, x) else nodes[at].right
                        out[slot, k, row] += nodes[at].value - value
                split = nodes[split].parent
