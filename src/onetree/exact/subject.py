"""The model under study: its trees, which are reasoned about, and its own answers, which have the last word."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onetree import threads
from onetree.data import frames
from onetree.data.schema import UNSEEN, Schema
from onetree.errors import ModelError, OneTreeError
from onetree.exact.domain import Domain, accepted
from onetree.teachers import Answers, Ensemble, Teacher, make_teacher
from onetree.teachers.evaluator import Evaluator
from onetree.tree import Tree
from onetree.tree.splits import pack_sets

ASK_AT = 2**22  # values in the rows that are put to the model at once


@dataclass(frozen=True, eq=False)
class Subject:
    ensemble: Ensemble
    answers: Callable[[np.ndarray], Answers]  # the model's own, for a matrix
    record: dict[str, str]  # its kind and fingerprint
    threshold: float | None = None

    @property
    def domain(self) -> Domain:
        return accepted(self.ensemble.schema, self.ensemble.accepts_missing, self.ensemble.accepts_unseen)

    def ask(self, matrix: np.ndarray) -> np.ndarray:
        """The class position or the value for each row, as float64."""
        said = np.empty(len(matrix))
        for block in self._blocks(len(matrix)):
            labels, scores = self.answers(matrix[block])
            said[block] = labels if labels is not None or scores is None else scores[:, 0]
        if not np.isfinite(said).all():
            raise ModelError("The model's value is not finite for some inputs, so nothing exact can be said of it.")
        return said

    def ask_changed(self, row: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`ask` for copies of a row with one value changed in each."""
        said = np.empty(len(columns))
        for block in self._blocks(len(columns)):
            said[block] = self.ask(changed(row, columns[block], values[block]))
        return said

    def user_answer(self, answer: float) -> Any:
        return float(answer) if self.ensemble.classes is None else self.ensemble.classes[int(answer)]

    def _blocks(self, count: int) -> list[slice]:
        return threads.blocks(count, min(2**15, 1 + ASK_AT // len(self.ensemble.schema)))


def changed(row: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    rows = np.tile(row, (len(columns), 1))
    rows[np.arange(len(columns)), columns] = values
    return rows


def node_answers(tree: Tree) -> np.ndarray:
    """What each node answers, as `Subject.ask` gives it."""
    return tree.answers if tree.nodes.label is None else tree.nodes.label.astype(float)


def make_subject(model: Any, X: Any = None, *, threshold: float | None = None, tree: Tree | None = None) -> Subject:
    """`X` are example rows. With `tree`, the model is seen through the tree's columns, classes and cut-off."""
    threshold = threshold if tree is None else tree.threshold
    if isinstance(model, Subject):
        subject = model
    elif isinstance(model, Ensemble):
        subject = _from_ensemble(model)
    elif isinstance(model, Tree) and threshold in (None, model.threshold) and tree is None:
        subject = _from_tree(model)
    elif isinstance(model, Teacher):
        subject = _from_teacher(model)
    else:
        known: dict[str, Any] = {} if tree is None else {"schema": tree.schema, "classes": tree.classes}
        subject = _from_teacher(make_teacher(model, _widened(X), threshold=threshold, **known))
    if threshold is not None and threshold != subject.threshold:
        raise OneTreeError(f"This {type(model).__name__} has its cut-off built in, so {threshold:g} cannot be applied.")
    if tree is not None:
        own = subject.ensemble
        columns = [[(column.name, column.kind) for column in schema] for schema in (own.schema, tree.schema)]
        if own.classes != tree.classes or columns[0] != columns[1]:
            raise ModelError("The model does not have the tree's columns and classes.")
    return subject


def recoded(tree: Tree, schema: Schema) -> Tree:
    """The same tree over the model's categories, which may be more than the tree knows."""
    codes = {
        j: np.array([UNSEEN, *map(tree.schema[j].encode, column.categories)], int) + 1
        for j, column in enumerate(schema)
        if column.categories != tree.schema[j].categories
    }
    if not codes:
        return tree
    splits, sets = tree.splits, {}
    for j, known in codes.items():
        if len(np.unique(known)) <= len(tree.schema[j].categories):
            raise ModelError(f"The tree has categories of {schema[j].name!r} that the model does not know.")
    for node in np.flatnonzero(splits.set_start >= 0).tolist():
        j = int(splits.feature[node])
        sets[node] = splits.set_of(node, len(tree.schema[j].categories))[codes.get(j, slice(None))]
    set_start, packed = pack_sets(len(splits), sets)
    return replace(tree, schema=schema, splits=replace(splits, set_start=set_start, sets=packed))


def _widened(X: Any) -> Any:
    """The model is asked in the dtypes of its example rows, and float32 could not hold a value at a boundary."""
    if X is None:
        return None
    table = frames.as_table(X)
    if not frames.is_pandas(table):
        return table.astype(float) if table.dtype.kind == "f" and table.dtype.itemsize < 8 else X
    narrow = {name: float for name, dtype in table.dtypes.items() if dtype.kind == "f" and dtype.itemsize < 8}
    return table.astype(narrow) if narrow else X


def _from_teacher(teacher: Teacher) -> Subject:
    if teacher.ensemble is None:
        raise ModelError(
            f"Exact methods need the model's own trees, and {teacher.why_not}. distill and audit work with any model."
        )
    record = {"kind": teacher.kind, "fingerprint": teacher.fingerprint}
    return Subject(teacher.ensemble, teacher.ask_matrix, record, teacher.threshold)


def _from_ensemble(ensemble: Ensemble) -> Subject:
    evaluator = Evaluator(ensemble)

    def answers(matrix: np.ndarray) -> Answers:
        sums = evaluator.sums(matrix, 1)
        if ensemble.near_tie(sums).any():
            raise ModelError(
                "Some inputs are so near a tie that the model's own rounding decides their class. "
                "Give the model itself, not its Ensemble."
            )
        return ensemble.answers(sums)

    return Subject(ensemble, answers, {"kind": "Ensemble"})


def _from_tree(tree: Tree) -> Subject:
    """One tree that votes for its labels, so that no tie can arise."""
    n, label, zero = len(tree.splits), tree.nodes.label, np.zeros(1, np.int32)
    values = tree.nodes.scores() if tree.classes is None else np.eye(len(tree.classes))
    value_row = np.arange(n, dtype=np.int32) if label is None else label
    everywhere = np.ones(len(tree.schema), bool)
    ensemble = Ensemble(
        *(tree.schema, tree.classes, tree.splits, zero, zero, value_row, values, np.zeros(values.shape[1])),
        *("identity", 1.0, None, 0.0, everywhere, everywhere, tree.depth),
    )

    def answers(matrix: np.ndarray) -> Answers:
        nodes = tree.router.route_matrix(matrix)
        if label is None:
            return Answers(None, values[nodes])
        return Answers(label[nodes], tree.probabilities[nodes] if tree.has_probabilities else None)

    return Subject(ensemble, answers, {"kind": "Tree"}, tree.threshold)
