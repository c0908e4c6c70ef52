"""Which columns the model and the tree lean on."""

from dataclasses import dataclass

import numpy as np

from onetree.data.schema import UNSEEN
from onetree.errors import ModelError
from onetree.export.pictures.cards import default_impurity, impurity_of, leaves_below
from onetree.report.sample import Sample
from onetree.tree import Tree

ASKED_ROWS = 15_000  # in all, over the columns
MOST_COLUMNS = 300
BATCH_CELLS = 5_000_000


@dataclass(frozen=True)
class Importance:
    """Each column's share of the whole effect, for the columns in `names`, most important first."""

    names: list[str]
    tree: list[float]
    model: list[float] | None
    method: str  # a sentence


def importance(tree: Tree, sample: Sample | None) -> Importance:
    refusal = ""
    if sample is not None and sample.teacher is not None:
        is_category = np.array([column.kind == "category" for column in tree.schema])
        matrix = sample.matrix[~(sample.matrix[:, is_category] == UNSEEN).any(axis=1)]
        if len(matrix) > 1:
            try:
                return _by_shuffling(sample, matrix)
            except ModelError:  # a model may check that its columns fit together, which shuffled ones do not
                refusal = " The model refused rows with a shuffled column, so its own importances are not shown."
    splits, nodes = tree.splits, tree.nodes
    inner = splits.inner(np.arange(len(splits)))
    if nodes.rows is not None and (nodes.counts is not None or nodes.variance is not None):
        mixed = nodes.variance if nodes.counts is None else impurity_of(nodes.counts, default_impurity(tree))
        total = nodes.rows * mixed
        gains = np.maximum(0, total[inner] - total[splits.left[inner]] - total[splits.right[inner]])
        method = "Each column's share of the impurity that the tree's tests remove."
    else:
        gains, method = leaves_below(tree)[inner], "Each column's share of the tests on the paths to the leaves."
    used = np.array(tree.router.used, int)
    return _ranked(
        tree, used, np.bincount(splits.feature[inner], gains, len(tree.schema))[used], None, method + refusal
    )


def _by_shuffling(sample: Sample, matrix: np.ndarray) -> Importance:
    """One measure for both, so that they can be compared: how far the answers move when a column is shuffled."""
    tree, teacher, rng = sample.tree, sample.teacher, np.random.default_rng(0)
    assert teacher is not None
    columns = np.argsort(~np.isin(range(len(tree.schema)), tree.router.used), kind="stable")[:MOST_COLUMNS]
    rows = matrix[rng.permutation(len(matrix))[: min(2000, ASKED_ROWS // len(columns))]]
    by_scores = tree.classes is None or (teacher.has_scores and tree.has_probabilities)

    def ask(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        said, ends = teacher.ask_matrix(rows), tree.router.route_matrix(rows)
        if not by_scores:
            return np.asarray(tree.nodes.label)[ends][:, None], np.asarray(said.labels)[:, None]
        return (tree.probabilities if tree.classes else tree.nodes.scores())[ends], np.asarray(said.scores)

    before, effects = ask(rows), np.zeros((2, len(columns)))
    batches = min(len(columns), 1 + rows.size * len(columns) // BATCH_CELLS)
    for batch in np.array_split(np.arange(len(columns)), batches):
        copies = np.repeat(rows[None], len(batch), axis=0)
        for copy, j in zip(copies, columns[batch], strict=True):
            copy[:, j] = np.roll(rows[:, j], 1)  # the rows are in random order already
        for effect, old, new in zip(effects, before, ask(copies.reshape(-1, rows.shape[1])), strict=True):
            moved = np.abs(new.reshape(len(batch), *old.shape) - old)
            # Sums on several threads differ in their last digits, which is no effect.
            moved[moved <= 1e-12 * np.abs(old)] = 0
            effect[batch] = (moved if by_scores else moved > 0).sum(axis=(1, 2))
    what = "values" if tree.classes is None else "probabilities" if by_scores else "answers"
    method = f"How far the {what} move when one column is shuffled, as a share of the total, on {len(rows):,} rows."
    if len(columns) < len(tree.schema):
        method += f" Only {len(columns):,} of the {len(tree.schema):,} columns were tried, the tree's own first."
    return _ranked(tree, columns, effects[0], effects[1], method)


def _ranked(tree: Tree, columns: np.ndarray, own: np.ndarray, model: np.ndarray | None, method: str) -> Importance:
    own = np.round(own / (own.sum() or 1), 6)
    model = None if model is None else np.round(model / (model.sum() or 1), 6)
    order = np.argsort(-(own if model is None else own + model), kind="stable")
    names = [tree.schema.names[j] for j in columns[order]]
    return Importance(names, own[order].tolist(), None if model is None else model[order].tolist(), method)
