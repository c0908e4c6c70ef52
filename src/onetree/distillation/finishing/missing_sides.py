"""Where X has no missing values, the rows cannot say which way one should go. So the model is asked.

Some rows get a gap in one column at a time. The tree then treats a missing value there as it treats the real value that
best gives the model's answers for those rows. That finds a booster's default direction and an imputer's mean alike. And
since a missing value acts as one real value throughout, a monotonic tree stays monotonic.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.data.schema import UNSEEN
from onetree.distillation.inputs.labelled import LabelledRows
from onetree.distillation.options import Options, Stream
from onetree.settings import SETTINGS
from onetree.teachers import Answers, Teacher
from onetree.tree import Split, Tree
from onetree.tree.answering import Routed
from onetree.tree.missing_values import with_missing_as


def with_missing_sides(tree: Tree, rows: LabelledRows, teacher: Teacher, table: Any, options: Options) -> Tree:
    """The tree with a side for missing values in each tested column that had none.

    If the model refuses them, they keep the side of most rows. A deferring tree defers such rows instead.
    """
    if tree.can_defer:
        return tree
    picked = options.rng(Stream.MISSING_SIDES).permutation(len(rows))[: SETTINGS.distill.probe_rows]
    columns, stand_ins = list(tree.columns), {}
    for j in tree.router.tested:
        derived = tree.router.derived.get(j)
        inputs = [j] if derived is None else list(map(tree.schema.index, derived.inputs))
        if tree.columns[j].has_missing or not inputs or not _can_have_gaps(teacher, table, inputs[0]):
            continue
        if _is_word(tree, j):  # a missing text has no words
            stand_ins[j] = 0.0
            continue
        matrix = rows.matrix[picked]
        matrix[:, inputs[0]] = np.nan
        if (answers := teacher.try_answer(matrix)) is None:
            continue
        loss, stand_ins[j] = _best_stand_in(tree, j, matrix, answers, rows.weights[picked])
        # Other models may merely fail to notice a gap, so for them an empty column stays a reason to refuse a table.
        if teacher.ensemble is not None and loss <= SETTINGS.distill.known_missing_loss * _scale(rows.answers):
            columns[j] = replace(columns[j], knows_missing=True)
    return with_missing_as(tree, stand_ins, keep_pinned=True).with_columns(columns)


def _scale(answers: Answers) -> float:
    """What a loss is a share of: all rows for classes, and the variance for values."""
    return 1.0 if answers.labels is not None or answers.scores is None else float(answers.scores.var())


def _is_word(tree: Tree, j: int) -> bool:
    column = tree.router.derived.get(j)
    return column is not None and [call.op for call in column.calls] == ["contains"]


def _can_have_gaps(teacher: Teacher, table: Any, column: int) -> bool:
    """A plain function cannot say what it accepts, so it is only ever given the dtypes of X."""
    if teacher.kind != "function":
        return True
    dtype = (
        table.dtypes.iloc[frames.locate(teacher.schema, table, [column])[0]] if frames.is_pandas(table) else table.dtype
    )
    return not (isinstance(dtype, np.dtype) and dtype.kind in "iub")


def _best_stand_in(
    tree: Tree, j: int, matrix: np.ndarray, answers: Answers, weights: np.ndarray
) -> tuple[float, float]:
    """For rows that lack column `j`: the least mean loss against these answers, and the value there that gives it."""
    columns, weights = tree.router.read_matrix(matrix), weights / weights.sum()

    def loss(value: float) -> float:
        ends = tree.router.route_columns({**columns, j: np.full(len(matrix), value)}, len(matrix), 1)
        routed = Routed(tree, ends, columns)
        if answers.labels is None:
            assert answers.scores is not None
            return float(weights @ (routed.answers - answers.scores[:, 0]) ** 2)
        wrong = 1.0 * (routed.labels != answers.labels)
        if answers.scores is not None and tree.has_probabilities:  # they decide where the labels tie
            wrong += 1e-3 * ((routed.probabilities - answers.scores) ** 2).sum(axis=1)
        return float(weights @ wrong)

    return min((loss(value), value) for value in _candidates(tree, j))


def _candidates(tree: Tree, j: int) -> list[float]:
    """A value for each way through the tests on the column, or for some of them, evenly spread."""
    splits = tree.split_table
    if tree.columns[j].kind == "category":
        first = splits.node[splits.feature == j][:64].tolist()  # the first tests tell most categories apart
        every = np.arange(UNSEEN, len(tree.columns[j].categories), dtype=float)
        sides = np.array([Split(tree, node).goes_left(every) for node in first])
        values = UNSEEN + np.sort(np.unique(sides, axis=1, return_index=True)[1])
    else:
        values = np.append(np.unique(splits.threshold[splits.feature == j]), np.inf)
    spread = np.linspace(0, len(values) - 1, min(len(values), SETTINGS.distill.max_stand_ins))
    return values[spread.round().astype(int)].astype(float).tolist()
