"""From the leaf that a row reaches to its answer: formulas, deferred rows, and the model that answers those."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from onetree.data.schema import UNSEEN
from onetree.data.unknowns import Unknowns
from onetree.tree.routing import Columns

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


@dataclass(eq=False)
class Routed:
    """Some rows in a tree. Each property has an entry per row."""

    tree: Tree
    nodes: np.ndarray  # where each row ends, also if it was deferred on the way
    columns: Columns  # may be empty, unless the tree defers or has formulas
    are_known: bool = False  # no raw value is unseen or newly missing

    @cached_property
    def stopped(self) -> np.ndarray:
        """Whether a deferring tree tested the row on an unseen category or a new missing value."""
        stopped = np.zeros(len(self.nodes), bool)
        tree = self.tree
        doubtful = [j for j in tree.router.derived if j in tree.router.tested] if self.are_known else tree.router.tested
        for j in doubtful if tree.can_defer else ():
            column, values = tree.columns[j], self.columns[j]
            is_new = np.zeros(len(stopped), bool) if column.has_missing else np.isnan(values)
            if column.kind == "category":
                is_new |= np.equal(values, UNSEEN)
            if is_new.any():
                stopped |= is_new & tree.splits.below_tests_on(j)[self.nodes]
        return stopped

    @cached_property
    def deferred(self) -> np.ndarray:
        defers = self.tree.nodes.defers
        return self.stopped if defers is None else self.stopped | defers[self.nodes]

    @property
    def leaves(self) -> np.ndarray:
        """The leaf's number, or -1 for a row that was deferred at a test."""
        numbers = self.tree.leaf_numbers[self.nodes]
        return np.where(self.stopped, -1, numbers) if self.tree.can_defer else numbers

    @property
    def labels(self) -> np.ndarray | None:
        """The position of the leaf's class, also for deferred rows. None for regression."""
        label = self.tree.nodes.label
        return None if label is None else label[self.nodes]

    @property
    def answers(self) -> np.ndarray:
        """The leaf's class or value, also for deferred rows."""
        answers, formulas = self.tree.answers.take(self.nodes), self.tree.nodes.formula
        if formulas is not None:
            for node, rows in self.by_node():
                if formulas[node] is not None:
                    answers[rows] = formulas[node](self.columns, rows)
        return answers

    @property
    def probabilities(self) -> np.ndarray:
        """The leaf's probabilities, also for deferred rows."""
        return self.tree.probabilities.take(self.nodes, axis=0)

    def by_node(self) -> list[tuple[int, np.ndarray]]:
        """Each node that some row ends in, with those rows."""
        order = np.argsort(self.nodes.astype(np.min_scalar_type(len(self.tree.splits))), kind="stable")
        starts = np.flatnonzero(np.diff(self.nodes[order], prepend=-1))
        return list(zip(self.nodes[order[starts]].tolist(), np.split(order, starts[1:]), strict=False))


def route_and_count(tree: Tree, X: Any) -> tuple[Routed, Unknowns]:
    """`Tree.route`, and how many values were unseen, newly missing or matched loosely."""
    ends, columns, unknowns = tree.router.route_and_count(X, tree.can_defer or tree.has_formulas, None)
    return Routed(tree, ends, columns, not any(unknowns.columns)), unknowns


# Each of the rest takes the routed rows and the user's table that they came from.


def predictions(routed: Routed, X: Any, fallback: Any = None) -> np.ndarray:
    tree, answers = routed.tree, routed.answers
    if not tree.can_defer:
        return answers
    if fallback is None:
        return np.where(routed.deferred, None, answers)  # type: ignore[call-overload]
    if routed.deferred.any():
        rows = np.flatnonzero(routed.deferred)
        labels, scores = tree.ask_fallback(fallback, X, rows)
        answers[rows] = scores[:, 0] if labels is None else tree.class_array[labels]
    return answers


def probabilities(routed: Routed, X: Any, fallback: Any = None) -> np.ndarray:
    tree, result = routed.tree, routed.probabilities
    if tree.can_defer and routed.deferred.any():
        rows = np.flatnonzero(routed.deferred)
        result[rows] = np.nan if fallback is None else tree.ask_fallback(fallback, X, rows, needs_scores=True)[1]
    return result


def leaves(routed: Routed, X: Any) -> np.ndarray:
    return routed.leaves


def deferred(routed: Routed, X: Any) -> np.ndarray:
    return routed.deferred
