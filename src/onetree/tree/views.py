"""How code outside this package reads a tree: a node at a time, or a vector over all leaves."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from onetree.data.schema import Column, Label
from onetree.tree.conditions import Condition, sides
from onetree.tree.formulas import Formula

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def _entry(array: np.ndarray | None, node: int) -> Any:
    return None if array is None else array.item(node)


class Node:
    """What splits and leaves have in common. A split has the answer that it would give as a leaf."""

    __slots__ = ("_node", "_tree")

    def __init__(self, tree: Tree, node: int) -> None:
        self._tree, self._node = tree, node

    @property
    def node(self) -> int:
        """The node's number, as `print(tree)` shows it. The root is 0."""
        return self._node

    @property
    def parent(self) -> int | None:
        return self._tree.splits.parent.item(self._node) if self._node else None

    @property
    def n_leaves(self) -> int:
        """The leaves at or below this node."""
        return self._tree.leaves_below.item(self._node)

    @property
    def label(self) -> int | None:
        """The position of the predicted class in `Tree.classes`. None for regression."""
        return _entry(self._tree.nodes.label, self._node)

    @property
    def prediction(self) -> Any:
        """The class or the value. It is None where the node defers, and the mean where it has a formula."""
        return None if self.defers else self._tree.answers.item(self._node)

    @property
    def probabilities(self) -> np.ndarray | None:
        """The model's mean probability of each class."""
        return self._tree.probabilities[self._node] if self._tree.has_probabilities else None

    @property
    def probability_of(self) -> Label | None:
        """The class whose probability people are shown: always the second of two, and otherwise the predicted one."""
        classes = self._tree.classes
        return None if classes is None else classes[self._shown_class]

    @property
    def probability(self) -> float | None:
        """The probability of the class `probability_of`."""
        tree = self._tree
        return tree.probabilities.item(self._node, self._shown_class) if tree.has_probabilities else None

    @property
    def _shown_class(self) -> int:
        return 1 if len(self._tree.classes or ()) == 2 else self.label or 0

    @property
    def formula(self) -> Formula | None:
        return _entry(self._tree.nodes.formula, self._node)

    @property
    def defers(self) -> bool:
        """Whether the node, as a leaf, leaves its rows to the model."""
        return bool(_entry(self._tree.nodes.defers, self._node))

    @property
    def pinned(self) -> bool:
        """Whether a person set this split's test, or this leaf's answer."""
        return bool(_entry(self._tree.nodes.pinned, self._node))

    @property
    def rows(self) -> int | None:
        """The real rows that reached the node in the fit. Exact trees and edited tests have no counts."""
        return _entry(self._tree.nodes.rows, self._node)

    @property
    def counts(self) -> np.ndarray | None:
        """Those rows by the model's class."""
        counts = self._tree.nodes.counts
        return None if counts is None else counts[self._node]

    @property
    def variance(self) -> float | None:
        """The variance of the model's values over those rows."""
        return _entry(self._tree.nodes.variance, self._node)

    @property
    def loss(self) -> float | None:
        """What the fit would lose if the node were a leaf."""
        return _entry(self._tree.nodes.loss, self._node)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: node {self._node}>"


class Leaf(Node):
    """A node that answers: with a class, a value, a formula, or by deferring to the model."""

    __slots__ = ()

    @property
    def number(self) -> int:
        """Its place among the leaves, as `Tree.apply` gives it."""
        return self._tree.leaf_numbers.item(self._node)

    @property
    def name(self) -> str | None:
        return _entry(self._tree.nodes.name, self._node)

    @property
    def unsplit(self) -> bool:
        """Whether a person made, named or set this leaf, so that no search may split it."""
        return self.pinned or bool(_entry(self._tree.nodes.unsplit, self._node))


class Split(Node):
    """A node that tests one column. A number goes left if it is at most `threshold`."""

    __slots__ = ()

    @property
    def feature(self) -> int:
        """The position of the tested column in `Tree.columns`."""
        return self._tree.splits.feature.item(self._node)

    @property
    def column(self) -> Column:
        return self._tree.columns[self.feature]

    @property
    def left(self) -> int:
        return self._tree.splits.left.item(self._node)

    @property
    def right(self) -> int:
        return self._tree.splits.right.item(self._node)

    @property
    def threshold(self) -> float | None:
        """None for categories. Infinity sends every number left, so the test asks only whether it is missing."""
        splits = self._tree.splits
        return splits.threshold.item(self._node) if splits.set_start.item(self._node) < 0 else None

    @property
    def categories_left(self) -> np.ndarray | None:
        """For each of the column's categories, whether it goes left. None for numbers."""
        if self.threshold is not None:
            return None
        return self._tree.splits.set_of(self._node, len(self.column.categories))[1:]

    @property
    def unseen_left(self) -> bool:
        splits = self._tree.splits
        start = splits.set_start.item(self._node)
        return start >= 0 and splits.sets.item(start)

    @property
    def missing_left(self) -> bool:
        return self._tree.splits.missing_left.item(self._node)

    def goes_left(self, values: np.ndarray) -> np.ndarray:
        """For each value of the tested column, as it stands in a matrix."""
        is_missing, categories = np.isnan(values), self.categories_left
        if categories is None:
            return np.where(is_missing, self.missing_left, values <= np.float64(self.threshold))
        codes = np.where(is_missing, -1, values).astype(int)  # an unseen one is -1, and so takes the last entry
        return np.where(is_missing, self.missing_left, np.append(categories, self.unseen_left)[codes])

    @property
    def defers_missing(self) -> bool:
        """Whether a row that comes here with a missing value is left to the model, whichever leaf it ends in."""
        return self._tree.can_defer and not self.column.has_missing

    @property
    def defers_unseen(self) -> bool:
        """The same for a row with an unseen category."""
        return self._tree.can_defer and self.threshold is None

    @property
    def conditions(self) -> tuple[Condition, Condition]:
        """The conditions for going left and right, in the tree's wording."""
        tree = self._tree
        return sides(tree.columns, tree.splits, self._node, tree.wording(self.feature))

    @property
    def left_first(self) -> bool:
        """Whether the left branch is written first. The smaller branch is, so that a chain of tests stays flat."""
        left, right = (self._tree.leaves_below.item(child) for child in (self.left, self.right))
        if left != right:
            return left < right
        on_left, on_right = self.conditions
        return on_right.is_negative or not on_left.is_negative


class LeafTable:
    """The leaves' fields as arrays with an entry per leaf, from left to right. None where the tree has none."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self.node = tree, tree.leaves
        nodes = tree.nodes.take(tree.leaves)
        self.label, self.rows, self.counts, self.variance = nodes.label, nodes.rows, nodes.counts, nodes.variance
        self.formula, self.name = nodes.formula, nodes.name
        self.defers = np.zeros(len(self.node), bool) if nodes.defers is None else nodes.defers
        self.pinned = np.zeros(len(self.node), bool) if nodes.pinned is None else nodes.pinned

    @cached_property
    def prediction(self) -> np.ndarray:
        """The class or the value, also where the leaf defers. With a formula it is the mean."""
        return self._tree.answers[self.node]

    @cached_property
    def probabilities(self) -> np.ndarray | None:
        return self._tree.probabilities[self.node] if self._tree.has_probabilities else None
