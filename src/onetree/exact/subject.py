"""The model under study: its trees, which are reasoned about, and its own answers, which have the last word."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from onetree import threads
from onetree.data import frames
from onetree.errors import ModelError, OneTreeError
from onetree.exact.domain import Domain, accepted
from onetree.exact.float32 import float32_columns, on_float32_boundaries
from onetree.exact.proof import first_few
from onetree.teachers import Answers, Ensemble, Teacher, make_teacher, teacher_of
from onetree.teachers.evaluator import Evaluator
from onetree.teachers.readers.own import why_not_plain
from onetree.tree import Tree
from onetree.tree.conditions import readable
from onetree.tree.recoding import without_probabilities
from onetree.tree.splits import Splits

ASK_AT = 2**22  # values in the rows that are put to the model at once


@dataclass(frozen=True, eq=False)
class Subject:
    ensemble: Ensemble
    answers: Callable[[np.ndarray], Answers]  # the model's own, for a matrix
    record: dict[str, Any]  # its kind and fingerprint
    threshold: float | None = None
    teacher: Teacher | None = None
    float32_columns: tuple[int, ...] = ()  # the guarantee is for rows in which these are float32
    conditions: tuple[str, ...] = ()  # in words, what else the guarantee needs of a row
    assumes_float64: bool = False  # the dtypes matter, and there were no rows to show them

    @property
    def notes(self) -> list[str]:
        notes = [] if self.teacher is None else self.teacher.notes
        if self.assumes_float64:
            notes.append(
                "This holds for float64 rows. The pipeline rounds float32 differently, so give X if you use it."
            )
        return notes

    @property
    def domain(self) -> Domain:
        ensemble = self.ensemble
        domain = accepted(ensemble.schema, ensemble.accepts_missing, ensemble.accepts_unseen)
        return replace(domain, conditions=self.conditions)

    def ask_rows(self, X: Any, matrix: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """`ask` for some of the user's rows as they stand. It is refused if the trees do not give the same answers."""
        if self.teacher is None or not len(chosen):
            return self.ask(matrix[chosen])
        own = self.teacher.ask(frames.take(frames.as_table(X), chosen))
        try:
            self.teacher.check_trees(matrix[chosen], own)
        except ModelError as error:
            raise _unreadable(str(error)) from error
        return _as_numbers(own)

    def ask(self, matrix: np.ndarray) -> np.ndarray:
        """The class position or the value for each row, as float64."""
        said = np.empty(len(matrix))
        for block in self._blocks(len(matrix)):
            said[block] = _as_numbers(self.answers(matrix[block]))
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


def _as_numbers(answers: Answers) -> np.ndarray:
    labels, scores = answers
    return np.asarray(labels if labels is not None or scores is None else scores[:, 0], float)


def changed(row: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    rows = np.tile(row, (len(columns), 1))
    rows[np.arange(len(columns)), columns] = values
    return rows


def leaf_answers(tree: Tree) -> np.ndarray:
    """What each leaf answers, as `Subject.ask` gives it."""
    leaves = tree.leaf_table
    return leaves.prediction if leaves.label is None else leaves.label.astype(float)


def refuse_unless_plain(tree: Tree) -> None:
    if (reason := why_not_plain(tree)) is not None:
        raise OneTreeError(f"Exact methods need tests on raw columns and constant leaves, but this tree {reason}.")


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
        subject = _from_teacher(model, X is not None)
    else:
        if isinstance(model, Tree) and threshold in (None, model.threshold):
            # A leaf's class need not be its likeliest, so a tree that stands as the model is read by its classes.
            model, threshold = without_probabilities(model), None
            tree = tree and replace(tree, threshold=None)
        wrap = partial(make_teacher, model, threshold=threshold) if tree is None else partial(teacher_of, tree, model)
        teacher = wrap(X)
        if not teacher.computes and (wide := _widened(X)) is not X:
            teacher = wrap(wide)
        subject = _from_teacher(teacher, X is not None)
    if threshold is not None and threshold != subject.threshold:
        raise OneTreeError(f"This {type(model).__name__} has its cut-off built in, so {threshold:g} cannot be applied.")
    if tree is not None:
        own = subject.ensemble
        columns = [[(column.name, column.kind) for column in schema] for schema in (own.schema, tree.schema)]
        if own.classes not in (tree.classes, tree.model_classes) or columns[0] != columns[1]:
            raise ModelError("The model does not have the tree's columns and classes.")
        subject = replace(subject, ensemble=replace(own, classes=tree.classes))
    return subject


def given_rows(X: Any, within: Any) -> list[Any]:
    """The tables among a call's arguments."""
    return [rows for rows in (X, None if within is X or isinstance(within, Mapping) else within) if rows is not None]


def example_rows(X: Any, within: Any) -> Any:
    """Without `X`, rows given as `within` still show that the user's numbers are float32."""
    tables = given_rows(X, within)
    return tables[0] if tables and X is None and _widened(tables[0]) is not tables[0] else X


def _widened(X: Any) -> Any:
    """The rows in float64. A model that only compares gives them the same answers, so the result covers both."""
    if X is None:
        return None
    table = frames.as_table(X)
    if not frames.is_pandas(table):
        return table.astype(float) if table.dtype.kind == "f" and table.dtype.itemsize < 8 else X
    narrow = {name: float for name, dtype in table.dtypes.items() if dtype.kind == "f" and dtype.itemsize < 8}
    return table.astype(narrow) if narrow else X


def _unreadable(why: str | None) -> ModelError:
    return ModelError(f"Exact methods need the model's own trees, and {why}. distill and audit work with any model.")


def _from_teacher(teacher: Teacher, has_rows: bool) -> Subject:
    narrow = float32_columns(teacher)
    if (ensemble := teacher.ensemble) is None:
        raise _unreadable(teacher.why_not)
    names, conditions = [readable(name) for name in teacher.schema.names], []
    if narrow:
        ensemble = replace(ensemble, splits=on_float32_boundaries(ensemble.splits, narrow))
        conditions.append(f"these columns are float32: {first_few([names[j] for j in narrow], ', ', 8)}")
    conditions += [f"{names[j]} has a value that the example rows have" for j in teacher.unlisted_columns]
    return Subject(
        ensemble,
        teacher.ask_matrix,
        teacher.record,
        teacher.threshold,
        teacher=teacher,
        float32_columns=narrow,
        conditions=tuple(conditions),
        assumes_float64=teacher.computes and not has_rows and not narrow,
    )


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
    refuse_unless_plain(tree)
    if tree.can_defer:
        raise OneTreeError("A tree made with defer= has no answer for some rows. Give the model in its place.")
    leaves, zero, everywhere = tree.leaf_table, np.zeros(1, np.int32), np.ones(len(tree.schema), bool)
    values = leaves.prediction[:, None] if tree.classes is None else np.eye(len(tree.classes))
    value_row = np.zeros(tree.n_nodes, np.int32)
    value_row[leaves.node] = np.arange(tree.n_leaves) if leaves.label is None else leaves.label
    # Copies, since the kernels would be compiled a second time for read-only arrays.
    splits = Splits(*(getattr(tree.router.splits, field.name).copy() for field in fields(Splits)))
    ensemble = Ensemble(
        *(tree.schema, tree.classes, splits, zero, zero, value_row, values, np.zeros(values.shape[1])),
        *("identity", 1.0, None, 0.0, everywhere, everywhere, tree.depth),
    )

    def answers(matrix: np.ndarray) -> Answers:
        routed = tree.route_matrix(matrix)
        if tree.classes is None:
            return Answers(None, routed.answers[:, None])
        return Answers(routed.labels, routed.probabilities if tree.has_probabilities else None)

    return Subject(ensemble, answers, {"kind": "Tree"}, tree.threshold)
