"""A tree as an audit needs it: vectors over its leaves, and its answers for a block of rows."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from onetree.data.schema import Label
from onetree.evaluation.ranks import MAX_GROUPS, score_groups
from onetree.tree import Tree
from onetree.tree.answering import Routed
from onetree.tree.views import Split


class TreeAnswers(NamedTuple):
    """An entry per row. A row that is deferred at a test still has the leaf that it would end in."""

    leaves: np.ndarray
    deferred: np.ndarray
    scores: np.ndarray | None  # probabilities, or one column of values

    def take(self, rows: np.ndarray | slice) -> "TreeAnswers":
        return TreeAnswers(self.leaves[rows], self.deferred[rows], None if self.scores is None else self.scores[rows])


class AuditedTree:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.n_leaves, self.can_defer = tree, tree.n_leaves, tree.can_defer
        self.classes, self.model_classes = tree.classes or (), tree.model_classes or ()
        self.k = len(self.classes)
        self.ranked = [1] if self.k == 2 else list(range(self.k or 1))  # the score columns that are ranked
        self.deferred_code = self.k + 1
        options = tree.origin.get("options")
        options = options if isinstance(options, dict) else {}
        self.follows_scores = options.get("match") == "probability"
        self.bound = _number(options.get("defer"), 0, 1) if tree.can_defer else None
        self.tolerance = _number(options.get("tolerance"), -1, np.inf) if tree.can_defer and not self.k else None

    @cached_property
    def labels(self) -> np.ndarray:
        """The position of each leaf's class. For regression it is 0."""
        labels = self.tree.leaf_table.label
        return np.zeros(self.n_leaves, np.int64) if labels is None else labels.astype(np.int64)

    @cached_property
    def fitted(self) -> np.ndarray | None:
        """The rows in each leaf at the fit."""
        rows = self.tree.leaf_table.rows
        return rows if rows is not None and rows.any() else None

    @cached_property
    def centre(self) -> float:
        """The tree's mean value. Sums are taken around it, so that they lose no digits."""
        return 0.0 if self.k else float(np.average(self.tree.leaf_table.prediction, weights=self.fitted))

    @property
    def curve(self) -> tuple[tuple[float, float], ...]:
        """The share answered against agreement, as the fit of a deferring tree found it."""
        try:
            points = np.array(self.tree.origin.get("defer_curve", ()), float).reshape(-1, 2)
        except (TypeError, ValueError):  # `origin` is free text in a saved file
            return ()
        return tuple(map(tuple, points[np.isfinite(points).all(axis=1)].tolist()))

    @cached_property
    def outcome_classes(self) -> np.ndarray:
        """For each leaf, the class whose true rate is shown: the second of two, and otherwise its own."""
        return np.ones(self.n_leaves, np.int64) if self.k == 2 else self.labels

    def outcome_label(self, leaf: int) -> Label | None:
        return self.classes[self.outcome_classes[leaf]] if self.k else None

    @property
    def read_columns(self) -> list[int]:
        """The raw and derived columns whose values decide an answer."""
        return [*self.tree.router.matched, *self.tree.router.derived]

    @cached_property
    def tests(self) -> np.ndarray:
        """Four lines with an entry per test: its column, and the leaves at which its branches start and end."""
        lines, leaves_before = [], 0
        for node in self.tree.walk():
            if isinstance(node, Split):
                on_left = self.tree.node(node.left).n_leaves
                lines.append((node.feature, leaves_before, leaves_before + on_left, leaves_before + node.n_leaves))
            else:
                leaves_before += 1
        return np.array(lines).T

    def given(self, leaves: np.ndarray, deferred: np.ndarray) -> np.ndarray:
        """The tree's answer as a code: the position of its class, or `deferred_code`."""
        return np.where(deferred, self.deferred_code, self.labels[leaves])

    def answer(self, table: Any, n_jobs: int | None) -> tuple[TreeAnswers, np.ndarray]:
        """The answers, and for each of `read_columns` how many values are missing, unseen and loosely matched."""
        tree = self.tree
        ends, columns, unknowns = tree.router.route_and_count(table, True, n_jobs)
        routed = Routed(tree, ends, columns)
        counted, lines = {own.name: (own.unseen, own.loose) for own in unknowns.columns}, []
        for j in self.read_columns:
            lines.append((np.isnan(columns[j]).sum(), *counted.get(tree.columns[j].name, (0, 0))))
        return self.answers_of(routed), np.array(lines, np.int64).reshape(-1, 3)

    def answers_of(self, routed: Routed) -> TreeAnswers:
        scores = None if self.k else routed.answers[:, None]
        if self.tree.has_probabilities:
            scores = routed.probabilities
        return TreeAnswers(self.tree.leaf_numbers[routed.nodes], routed.deferred, scores)

    def rank_groups(self, answers: TreeAnswers, j: int) -> np.ndarray:
        """The rank of each row's score in column j, among a bounded number that the tree alone decides."""
        if not self.tree.has_formulas:
            return self._leaf_ranks[j][answers.leaves]
        assert answers.scores is not None
        return np.searchsorted(self._value_edges, answers.scores[:, 0])

    @cached_property
    def _leaf_ranks(self) -> dict[int, np.ndarray]:
        leaves = self.tree.leaf_table
        scores = leaves.prediction[:, None] if leaves.probabilities is None else leaves.probabilities
        rows = np.ones(self.n_leaves) if self.fitted is None else self.fitted
        return {j: score_groups(scores[:, j], rows) for j in self.ranked}

    @cached_property
    def _value_edges(self) -> np.ndarray:
        """Quantiles of the tree's values, were each formula's spread evenly from its mean to each of its limits."""
        leaves, steps = self.tree.leaf_table, np.linspace(-1, 1, 65)
        assert leaves.formula is not None
        values = [
            np.interp(steps, (-1, 0, 1), (formula.low, mean, formula.high) if formula else (mean, mean, mean))
            for formula, mean in zip(leaves.formula, leaves.prediction.tolist(), strict=True)
        ]
        points = np.sort(np.ravel(values))
        return np.interp(np.linspace(0, len(points) - 1, MAX_GROUPS - 1), np.arange(len(points)), points)


def _number(value: Any, above: float, below: float) -> float | None:
    return float(value) if isinstance(value, int | float) and above < value < below else None
