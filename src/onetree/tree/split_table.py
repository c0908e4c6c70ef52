"""A view of all the splits at once, for work on trees that are too large to read a node at a time."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from onetree.tree.splits import rows_of_nodes

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


class SplitTable:
    """The fields of `Split` as arrays with an entry per split, parents before their children."""

    def __init__(self, tree: Tree) -> None:
        self._tree, splits = tree, tree.splits
        self.node = splits.inner(np.arange(len(splits)))
        self.feature, self.threshold = splits.feature[self.node], splits.threshold[self.node]
        self.left, self.right = splits.left[self.node], splits.right[self.node]
        self.missing_left = splits.missing_left[self.node]
        # Tests of one column with the same number here send the same categories left. It is -1 for a threshold.
        self.set = splits.set_start[self.node]

    def totals(self, by_leaf: np.ndarray) -> np.ndarray:
        """For every node, the sum of the entries of the leaves at or below it."""
        values = np.zeros((self._tree.n_nodes, *by_leaf.shape[1:]), by_leaf.dtype)
        values[self._tree.leaves] = by_leaf
        return self._tree.splits.add_up(values)

    def rows_by_node(self, ends: np.ndarray) -> list[np.ndarray]:
        """For every node, the rows that pass through it. `ends` is the node at which each row ends."""
        return rows_of_nodes(self._tree.splits.left, self._tree.splits.right, ends)
