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
_SLOTS = 2**15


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
    swept &= features.size <= _SLOTS
    if swept.any():
        _sweep(nodes, trees[swept], ensemble.thresholds_for(columns), slot_of, columns, values, out)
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


@njit(nogil=True, cache=True, inline="always")
def _mark(slot: int) -> np.int32:
    """Bits that no other slot's mark contains, so a union of marks shows whether it holds only one."""
    return np.int32(slot << 15 | (_SLOTS - 1 - slot)) if slot >= 0 else np.int32(-1)


@njit(nogil=True, cache=True)
def _sweep(
    nodes: Records, trees: Records, thresholds: Columns, slot_of: Ints, columns: Columns, values: Columns, out: Floats
) -> None:
    rows = columns.shape[1]
    leads, under = np.empty(_SWEPT_NODES, np.int64), np.empty(_SWEPT_NODES, np.int64)
    # For each node, the marks of the features whose splits keep the unchanged row from it.
    blockers = np.empty((_SWEPT_NODES, _BLOCK), np.int32)
    # Rows 2 * level and 2 * level + 1 hold V of a left and of a right child.
    subtree = np.empty((_SWEPT_NODES + 3, _BLOCK))
    if_left, if_right, gated = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(0, rows, _BLOCK):
        first, count = np.uint64(start), np.uint64(min(_BLOCK, rows - start))
        for row in range(count):
            blockers[0, row] = 0
        for index in range(trees.size):
            root, stop = trees[index].start, trees[index].stop
            _mark_needed(nodes, root, stop, slot_of, leads, under)
            for at in range(root + 1, stop):
                if leads[at - root]:
                    up = nodes[at].parent
                    feature, threshold, missing_left = nodes[up].feature, thresholds[up], nodes[up].rule != 0
                    mark, none = _mark(slot_of[up]), np.int32(0)
                    by_left, by_right = (none, mark) if at == up + 1 else (mark, none)
                    for row in range(count):
                        left = below(columns[feature, first + row], threshold, missing_left)
                        blockers[at - root, row] = blockers[up - root, row] | (by_left if left else by_right)
            for at in range(stop - 1, root - 1, -1):
                if not under[at - root]:
                    continue
                node = nodes[at]
                own, low = 2 * node.level + (at != node.parent + 1), 2 * node.level + 2
                feature, threshold, missing_left = node.feature, thresholds[at], node.rule != 0
                if feature < 0:
                    value = node.value
                    for row in range(count):
                        subtree[own, row] = value
                    continue
                for row in range(count):
                    a, b = subtree[low, row], subtree[low + 1, row]
                    subtree[own, row] = a if below(columns[feature, first + row], threshold, missing_left) else b
                slot = slot_of[at]
                if slot < 0:
                    continue
                others = np.int32(~_mark(slot))
                for row in range(count):
                    reachable = 1.0 if np.int32(blockers[at - root, row] & others) == 0 else 0.0
                    a, b, now = subtree[low, row], subtree[low + 1, row], subtree[own, row]
                    if_left[row], if_right[row] = (a - now) * reachable, (b - now) * reachable
                for k in range(values.shape[1]):
                    if node.previous < 0:
                        for row in range(count):
                            a, b = if_left[row], if_right[row]
                            left = below(values[slot, k, first + row], threshold, missing_left)
                            out[slot, k, first + row] += a if left else b
                        continue
                    for row in range(count):
                        a, b = if_left[row], if_right[row]
                        gated[row] = a if below(values[slot, k, first + row], threshold, missing_left) else b
                    above = node.previous
                    while above >= 0:  # the new value must also pass the earlier splits on its feature
                        limit, gap_left = thresholds[above], nodes[above].rule != 0
                        a, b = (1.0, 0.0) if at < nodes[above].right else (0.0, 1.0)
                        for row in range(count):
                            gated[row] *= a if below(values[slot, k, first + row], limit, gap_left) else b
                        above = nodes[above].previous
                    for row in range(count):
                        out[slot, k, first + row] += gated[row]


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
