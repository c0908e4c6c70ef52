"""Fidelity on validation rows, for a tree and for every smaller tree inside it. The audit's rows are never used."""

from typing import NamedTuple

import numpy as np

from onetree.distillation.binned.training_data import TrainingData
from onetree.distillation.inputs.labelled import LabelledRows
from onetree.settings import SETTINGS
from onetree.tree import Tree
from onetree.tree.node_errors import node_errors
from onetree.tree.tree import FrontierPoint

EVERY_SIZE = 64  # past this, the frontier has a few sizes for each doubling


class Validation:
    """Rows to compare trees on. `source` is "validation" (real rows set aside), "synthetic" or "fitted"."""

    measure = "fidelity"  # what `fidelity` gives, in words

    def __init__(self, rows: LabelledRows, source: str) -> None:
        labels = rows.answers.labels
        self.rows = rows if labels is None else rows.where(labels >= 0)
        self.source = source

    def fidelity(self, tree: Tree) -> float:
        return self.agreement(tree)[0]

    def agreement(self, tree: Tree) -> tuple[float, np.ndarray]:
        """Overall, and on each class. A class with no rows has 1."""
        misses, totals = self._misses(tree)
        return _rates(misses[tree.leaves].sum(axis=0), totals)

    def frontier(self, tree: Tree) -> list[FrontierPoint]:
        return [FrontierPoint(size, overall) for size, overall, _ in self._curve(tree, 2**0.25, 4096)]

    def smallest(self, tree: Tree, wanted: float) -> tuple[float, Tree]:
        """The smallest pruning whose worst figure reaches `wanted`, or else the best, with that figure.

        The overall figure counts one standard error lower, since the first of many prunings to reach `wanted` tends
        to be one whose figure is high by chance.
        """
        points = self._curve(tree, 1.05, tree.n_leaves)
        curve = [(min(overall - self._standard_error(overall), *each), size) for size, overall, each in points]
        worst, size = next((point for point in curve if point[0] >= wanted), max(curve, key=lambda point: point[0]))
        return worst, tree if size == tree.n_leaves else tree.cut(tree.pruner(size).stops(size))

    def _standard_error(self, fidelity: float) -> float:
        weights, missed = self.rows.weights, max(0.0, 1 - fidelity)
        # For R², this is the standard error if the tree's errors are normal.
        variance = 2 * missed**2 if self.rows.classes is None else missed * (1 - missed)
        return float(np.sqrt(max(0.0, variance) * (weights**2).sum()) / weights.sum())

    def _curve(self, tree: Tree, step: float, most: int) -> list[tuple[int, float, np.ndarray]]:
        """Leaves, fidelity and fidelity per class of each best pruning. Past EVERY_SIZE, sizes grow by `step`."""
        misses, totals = self._misses(tree)
        most = min(most, tree.n_leaves, max(EVERY_SIZE, int(4000 * most / tree.n_leaves)))  # bounds the pruner's table
        larger = (EVERY_SIZE * step ** np.arange(np.log(max(1, most / EVERY_SIZE)) / np.log(step) + 1e-9)).round()
        pruner, curve = tree.pruner(most), {}
        for size in [*range(1, min(EVERY_SIZE, tree.n_leaves)), *larger[larger < tree.n_leaves].astype(int)]:
            stop = pruner.stops(size)
            ends = pruner.leaves(stop)
            if len(ends) not in curve:
                own = self.agreement(tree.cut(stop)) if tree.monotonic else None
                curve[len(ends)] = own or _rates(misses[ends].sum(axis=0), totals)
        curve[tree.n_leaves] = _rates(misses[tree.leaves].sum(axis=0), totals)
        return [(size, *rates) for size, rates in sorted(curve.items())]

    def _misses(self, tree: Tree) -> tuple[np.ndarray, np.ndarray]:
        return node_errors(tree, self.rows.matrix, *self.rows.answers, self.rows.weights)


class Fit(NamedTuple):
    """A tree, with what it was learned from and the rows that it can be judged on."""

    tree: Tree
    data: TrainingData
    leaves: int | None  # the limit under which to learn a tree for comparison
    validation: Validation


def synthetic_validation(data: TrainingData) -> Validation:
    """Fresh synthetic rows or, where there is no sampler, the fitted rows."""
    if data.fresh_rows is None:
        return Validation(data.rows, "fitted")
    count = min(SETTINGS.distill.frontier_rows, data.n_synthetic // 4 + 100)
    return Validation(data.fresh_rows(count), "synthetic")


def _rates(misses: np.ndarray, totals: np.ndarray) -> tuple[float, np.ndarray]:
    overall = 1 - misses.sum() / totals.sum() if totals.sum() > 0 else 1.0
    return float(overall), 1 - misses / np.where(totals > 0, totals, np.inf)
