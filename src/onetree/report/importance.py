"""Which columns the model and the tree lean on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from onetree.data.schema import UNSEEN
from onetree.errors import ModelError
from onetree.export.pictures.cards import busiest, default_impurity, impurity_of
from onetree.report.sample import Sample
from onetree.tree import Tree
from onetree.tree.views import Split

ASKED_ROWS = 15_000  # in all, over the columns
MOST_COLUMNS = 300
MOST_SPLITS = 5_000  # those with the most rows; the others split few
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
    gains, has_counts = np.zeros(len(tree.schema)), tree.node(0).rows is not None
    for j, gain in _own_gains(tree, has_counts):
        derived = tree.router.derived.get(j)
        sources = [j] if derived is None else list(map(tree.schema.index, derived.inputs))
        gains[sources] += gain / max(1, len(sources))
    method = "Each column's share of the tests on the paths to the leaves."
    if has_counts:
        method = "Each column's share of how far the tree's tests part rows with different answers (impurity removed)."
    method += " The columns of a formula share its leaf's part by the size of their terms." * tree.has_formulas
    used = np.array(tree.router.used, int)
    return _ranked(tree, used, gains[used], None, method + refusal)


def _own_gains(tree: Tree, has_counts: bool) -> Iterator[tuple[int, float]]:
    """A column and what it adds, for each test and each term. With no counts, each leaf below it counts as 1."""
    for split in map(tree.node, busiest(tree, MOST_SPLITS)):
        assert isinstance(split, Split)
        yield split.feature, _gain(tree, split) if has_counts else split.n_leaves
    for leaf in map(tree.node, tree.leaf_table.node.tolist() if tree.has_formulas else ()):
        terms = () if leaf.formula is None else leaf.formula.terms
        sizes = [(term.coefficient * (term.high - term.low)) ** 2 for term in terms]
        spread = (leaf.rows or 0) * (leaf.variance or 0) if has_counts else 1
        yield from ((term.feature, spread * size / (sum(sizes) or 1)) for term, size in zip(terms, sizes, strict=True))


def _gain(tree: Tree, split: Split) -> float:
    """The impurity, or the squared error, that a split removes."""
    sides = [side for side in map(tree.node, (split.left, split.right)) if side.rows]
    if len(sides) < 2:
        return 0.0
    if tree.classes is not None:
        kind = default_impurity(tree)
        totals = [0 if v.counts is None else (v.rows or 0) * impurity_of(v.counts, kind) for v in (split, *sides)]
        return max(0.0, totals[0] - totals[1] - totals[2])
    if split.variance is not None:
        totals = [(view.rows or 0) * (view.variance or 0) for view in (split, *sides)]
        return max(0.0, totals[0] - totals[1] - totals[2])
    return sum((side.rows or 0) * (side.prediction - split.prediction) ** 2 for side in sides)


def _by_shuffling(sample: Sample, matrix: np.ndarray) -> Importance:
    """One measure for both, so that they can be compared: how far the answers move when a column is shuffled."""
    tree, teacher, rng = sample.tree, sample.teacher, np.random.default_rng(0)
    assert teacher is not None
    columns = np.argsort(~np.isin(range(len(tree.schema)), tree.router.used), kind="stable")[:MOST_COLUMNS]
    rows = matrix[rng.permutation(len(matrix))[: min(2000, ASKED_ROWS // len(columns))]]
    by_scores = tree.classes is None or (teacher.has_scores and tree.has_probabilities)

    def ask(rows: np.ndarray) -> tuple[np.ndarray, ...]:
        said, routed = teacher.ask_matrix(rows), tree.route_matrix(rows)
        if not by_scores:
            return np.asarray(routed.labels)[:, None], np.asarray(said.labels)[:, None]
        return routed.probabilities if tree.classes else routed.answers[:, None], np.asarray(said.scores)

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
