"""A sample of the training rows, on which derived columns are tried before the real search is given any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from onetree.data.schema import Schema
from onetree.distillation.binned.added_columns import widened
from onetree.distillation.binned.coding import code_matrix
from onetree.distillation.binned.training_data import TrainingData
from onetree.learn.training_set import BinnedTree, TrainingSet
from onetree.tree.derived import DerivedColumn
from onetree.tree.expressions import evaluate


@dataclass(frozen=True, eq=False)
class TrialRows:
    schema: Schema
    rows: TrainingSet
    values: dict[int, np.ndarray]  # of the number and date columns that may be inputs, as in a matrix

    def inputs(self, kind: str) -> list[int]:
        return [j for j in self.values if self.schema[j].kind == kind]

    def computed(self, column: DerivedColumn) -> np.ndarray:
        return evaluate(column.expression, self.schema, self.values.__getitem__)

    def with_columns(self, columns: Sequence[DerivedColumn]) -> TrainingSet:
        """The rows with these columns after their own."""
        if not columns:
            return self.rows
        matrix = np.array([self.computed(column) for column in columns]).T
        return widened(self.rows, *code_matrix(Schema(tuple(columns)), matrix, None, False, 1))

    def used(self, tree: BinnedTree, columns: Sequence[DerivedColumn]) -> list[DerivedColumn]:
        """Those of the added columns that a tree tests, the one that gains most first."""
        own = gains_by_column(tree, len(self.schema) + len(columns))[len(self.schema) :]
        return [columns[j] for j in np.argsort(-own, kind="stable").tolist() if own[j] > 0]


def make_trial(data: TrainingData, training: TrainingSet, count: int, with_flags: bool = False) -> TrialRows:
    """`training` is the rows of `data` with their constraints. A column that has one is no input."""
    picked = np.arange(0, len(training), max(1, len(training) // count))
    rows = replace(training.take(picked), min_real_rows=0, defer_cost=np.inf, surcharges=None)
    is_free = (rows.columns["allowed"] > 0) & (rows.columns["direction"] == 0)
    values = {
        j: data.values_by_code(j)[rows.codes[:, j]]
        for j, column in enumerate(data.rows.schema)
        if is_free[j] and column.kind in ("number", "date") and not isinstance(column, DerivedColumn)
    }
    # Arithmetic on a column of two values says nothing that two tests would not, but it saves a leaf.
    varied = {j: own for j, own in values.items() if with_flags or len(data.coding.bins[j]) > 3}
    return TrialRows(data.rows.schema, rows, varied)


def gains_by_column(tree: BinnedTree, columns: int) -> np.ndarray:
    """How much loss the tests on each column take away. One that only leads to a gain counts a little."""
    nodes = tree.nodes
    inner = nodes[nodes["feature"] >= 0]
    gains = inner["loss"] - nodes["loss"][inner["left"]] - nodes["loss"][inner["right"]]
    return np.bincount(inner["feature"], gains.clip(0) + 0.01 * inner["loss"], columns)
