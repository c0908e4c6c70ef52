"""Carrying tests, and what a person set, from an earlier tree into a new one."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from onetree.tree.editing.node_edits import with_entries
from onetree.tree.nodes import Nodes
from onetree.tree.splits import pack_sets
from onetree.tree.views import Leaf, Split

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def with_tests_of(tree: Tree, start: Tree, copied: Mapping[int, Split]) -> Tree:
    """The tree in which each node of `copied` has that test of `start`. Both number their columns alike."""
    splits, sets = tree.splits, {}
    feature, threshold, missing_left = splits.feature.copy(), splits.threshold.copy(), splits.missing_left.copy()
    for node in tree.split_table.node.tolist():
        test = copied.get(node) or Split(tree, node)
        feature[node], threshold[node], missing_left[node] = test.feature, test.threshold or 0.0, test.missing_left
        if test.categories_left is not None:
            sets[node] = np.append(test.unseen_left, test.categories_left)
    set_start, packed = pack_sets(tree.n_nodes, sets)
    splits = replace(
        splits, feature=feature, threshold=threshold, missing_left=missing_left, set_start=set_start, sets=packed
    )
    return replace(tree, splits=splits, nodes=_with_marks(tree, start, copied))


def _with_marks(tree: Tree, start: Tree, copied: Mapping[int, Split]) -> Nodes:
    """The tree's nodes with what a person set in `start`."""
    nodes, pairs = tree.nodes, [(0, 0)]
    while pairs:  # down both trees, as far as they are the same
        at, earlier = pairs.pop()
        own, view = tree.node(at), start.node(earlier)
        if isinstance(own, Split) and isinstance(view, Split) and at in copied and copied[at].node == earlier:
            nodes = with_entries(nodes, tree.n_nodes, at, pinned=view.pinned)
            pairs += (own.left, view.left), (own.right, view.right)
        elif isinstance(view, Leaf) and view.unsplit:
            nodes = with_entries(nodes, tree.n_nodes, at, unsplit=True, name=view.name, **_set_answer(view))
    return nodes


def _set_answer(leaf: Leaf) -> dict[str, object]:
    if not leaf.pinned:
        return {}
    answer = {"formula": leaf.formula, "value": leaf.prediction or 0.0} if leaf.label is None else {"label": leaf.label}
    return {"pinned": True, "defers": leaf.defers, **answer}
