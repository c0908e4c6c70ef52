"""Which leaves of a deferring tree answer, and keeping its bound when it is pruned."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from onetree.tree.splits import LEAF

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def with_answering_leaves(
    tree: Tree, answers: np.ndarray, reach: np.ndarray, missed: np.ndarray, keep_tests: bool
) -> Tree:
    """The tree in which the leaves marked in `answers` answer. The arrays have an entry per leaf: see `Nodes`.

    Every inner node would defer as a leaf. Unless `keep_tests`, a branch whose leaves all defer, or all give one class,
    becomes one leaf.
    """
    splits, nodes = tree.splits, tree.nodes
    per_node = np.zeros((tree.n_nodes, 2))
    per_node[tree.leaves] = np.column_stack([reach, missed])
    reach, missed = splits.add_up(per_node).T
    defers, is_even = np.ones(tree.n_nodes, bool), splits.feature == LEAF
    defers[tree.leaves] = ~answers
    label = np.arange(tree.n_nodes) if nodes.label is None else nodes.label.copy()  # no two values count as the same
    is_free = nodes.are_free(tree.n_nodes)
    for level in () if keep_tests else reversed(splits.levels):
        inner = splits.inner(level)
        left, right = splits.left[inner], splits.right[inner]
        is_alike = (defers[left] == defers[right]) & (defers[left] | (label[left] == label[right]))
        is_even[inner] = is_alike & is_even[left] & is_even[right] & is_free[inner] & is_free[left] & is_free[right]
        merged = inner[is_even[inner] & ~defers[left]]
        defers[merged], label[merged] = False, label[splits.left[merged]]
    nodes = replace(nodes, defers=defers, reach=reach, missed=missed, label=None if nodes.label is None else label)
    splits, kept = splits.cut(is_even)
    return tree.changed(splits=splits, nodes=nodes.take(kept))


def with_pruning_loss(tree: Tree, cost: float) -> Tree:
    """Pruning should keep the most rows answered, and among those the surest. `cost` is that of deferring a row."""
    nodes = tree.nodes
    assert nodes.defers is not None and nodes.reach is not None and nodes.missed is not None
    loss = np.where(nodes.defers, nodes.reach * cost, np.minimum(nodes.missed, 0.9 * cost * nodes.reach))
    return tree.changed(nodes=replace(nodes, loss=loss))


def keep_bound(tree: Tree) -> Tree:
    """A pruned tree may have lost sure leaves that made up for less sure ones. Then the least sure defer too.

    The bound on each class needs no care: it counts wrong answers among all the rows of a class, and those only fall.
    """
    nodes, options = tree.nodes, tree.origin.get("options")
    bound = options.get("defer") if isinstance(options, dict) else None
    if nodes.defers is None or nodes.reach is None or nodes.missed is None or not isinstance(bound, float):
        return tree
    answering = tree.leaves[~nodes.defers[tree.leaves]]
    order = answering[np.argsort(nodes.missed[answering] / nodes.reach[answering].clip(1e-300), kind="stable")]
    holds = nodes.missed[order].cumsum() <= bound * (1 + 1e-6) * nodes.reach[order].cumsum()
    defers = nodes.defers.copy()
    defers[order[~holds]] = True
    return tree.changed(nodes=replace(nodes, defers=defers))
