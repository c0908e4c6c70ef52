"""`Teacher`: any model, asked in the form that it expects, or answered for by its own trees."""

import re
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from onetree import threads
from onetree.data import frames
from onetree.data.layout import Layout
from onetree.data.schema import Label, Schema
from onetree.errors import ModelError, check_choice, check_number
from onetree.teachers import checking, fingerprint, importing
from onetree.teachers.asking import Request, positions
from onetree.teachers.ensemble import Answers, Ensemble
from onetree.teachers.evaluator import MAX_LEVELS, CodeEvaluator, Evaluator
from onetree.teachers.files.notes import notes_on
from onetree.teachers.model_columns import example_row, rows_for
from onetree.teachers.model_warnings import probing
from onetree.teachers.multi_output import checked_output
from onetree.teachers.opening import Opened, open_model
from onetree.teachers.readers.base import ReaderError
from onetree.teachers.vectorisers import Vectoriser
from onetree.tree import Tree

_CELLS_PER_ASK = 4_000_000  # bounds the model's own memory, and how long Ctrl-C waits
MANY_CATEGORIES = 20  # a column with more may name people, so a note never quotes its values


class Teacher:
    """A model that can be asked about rows in any form. It is made by `make_teacher`.

    A *matrix* holds rows as numbers, in the columns and category codes of `schema`.

    Attributes
    ----------
    model : object
        The user's own model.
    schema : Schema
        Its columns.
    classes : tuple or None
        Its classes, or None for regression.
    has_scores : bool
        Whether it gives probabilities or values, and not only classes.
    ensemble : Ensemble or None
        Its trees, if they can be read. Otherwise `why_not` gives the reason.
    notes : list of str
        What its user should know of how it was opened and asked.

    Examples
    --------
    >>> from onetree.teachers import make_teacher
    >>> make_teacher(lambda rows: rows[:, 0] / 3, [[1.0], [2.0]]).why_not
    'a function is not a sum of trees that onetree knows'
    """

    def __init__(self, opened: Opened, X: Any, schema: Schema | None, classes: Sequence[Label] | None) -> None:
        self._opened, own = opened, opened.asker.classes
        self.model, self.threshold, self.has_scores = opened.model, opened.asker.threshold, opened.asker.has_scores
        self.output = opened.asker.output
        self.kind: str = opened.reader.kind
        self.schema = opened.form.schema if schema is None else schema
        self.classes = own if classes is None or own is None else tuple(classes)
        self._places = None
        self._reader_fault: str | None = None
        if own is not None and self.classes is not None and self.classes != own:
            self._places = np.append(positions(self.classes, own), np.int32(-1))
            if self._places.max() < 0:
                raise ModelError(f"The model's classes {list(own[:10])} are not the tree's {list(self.classes[:10])}.")
        # A tree may be audited against a model with other columns, and then its matrices are matched by name.
        self._has_own_columns = self.schema.names == opened.form.schema.names
        table = None if X is None else frames.as_table(X)
        self._sample = None if table is None else frames.take(table, _spread(table.shape[0], checking.REAL_ROWS))

    @property
    def cutoff(self) -> float | None:
        """The probability from which the second class is given: the user's, or the model's own. None if plain."""
        return self._opened.asker.cutoff

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the model's trees, or of its answers on some of the example rows if they cannot be read."""
        if self.ensemble is not None:
            return fingerprint.of_ensemble(self.ensemble)
        return fingerprint.of_answers(self.ask(example_row(self.schema) if self._sample is None else self._sample))

    @property
    def record(self) -> dict[str, Any]:
        """What a tree remembers of its model, as `origin["model"]`."""
        record: dict[str, Any] = {"kind": self.kind, "fingerprint": self.fingerprint}
        if self.output is not None:
            record["output"] = self.output
        if self._opened.asker.predict_gives != "answers":  # a later call may have too few rows to infer it
            record["gives"] = self._opened.asker.predict_gives
        return record

    @property
    def notes(self) -> list[str]:
        """What the user should know about the model so far: how it was opened and read, and what it warned of."""
        asker, notes = self._opened.asker, list(notes_on(self.model))
        if self._reader_fault is not None:
            notes.append(f"The model could not be read, so it was asked about every row: {self._reader_fault}.")
        if asker.predict_gives == "logits":
            notes.append("The model's answers were taken as logits, and turned into probabilities.")
        return notes + sorted(f"The model warned: {self._without_values(text)}" for text in asker.warnings.messages)

    def _without_values(self, text: str) -> str:
        for column in self.schema:
            for value in column.categories if len(column.categories) > MANY_CATEGORIES else ():
                if str(value) in text:
                    text = re.sub(rf"(?<!\w){re.escape(str(value))}(?!\w)", "...", text)
        return text

    @cached_property
    def _imported(self) -> Evaluator | str:
        if not self._has_own_columns:
            return "its columns are not the tree's"
        try:
            with probing():
                return importing.import_trees(self._opened, self._sample)
        except ModelError as error:
            if isinstance(error, ReaderError) or error.__cause__ is not None:
                self._reader_fault = self._without_values(str(error))
            return str(error)

    @property
    def ensemble(self) -> Ensemble | None:
        """The model's trees, checked against its own answers. None if they cannot stand in for it."""
        return None if isinstance(self._imported, str) else self._imported.coded.ensemble

    @property
    def why_not(self) -> str | None:
        """Why there is no `ensemble`, as a clause about the model."""
        return self._imported if isinstance(self._imported, str) else None

    @property
    def computes(self) -> bool:
        """Whether its preprocessing does arithmetic, so that its answers can depend on the dtypes of the rows."""
        return self._opened.form.inputs.computes

    @property
    def dtypes(self) -> list[Any]:
        """The dtype in which the model gets each of its columns."""
        return self._opened.form.dtypes

    @property
    def unlisted_columns(self) -> list[int]:
        """The category columns whose values the model does not list, so that only example rows can show them."""
        return [j for j, values in self._opened.form.inputs.categories.items() if values is None]

    @property
    def vectorisers(self) -> dict[str, list[Vectoriser]]:
        """The text vectorisers that read each column of text, by its name."""
        form = self._opened.form
        return {name: own for j, name in enumerate(form.schema.names) if (own := form.inputs.vectorisers_of(j))}

    @cached_property
    def vocabularies(self) -> dict[str, frozenset[str]]:
        """The words that the model knows in each column of text. One in which any word may count is left out."""
        known = {name: [one.words for one in own] for name, own in self.vectorisers.items()}
        return {name: frozenset().union(*filter(None, own)) for name, own in known.items() if None not in own}

    def as_model_takes(self, X: Any) -> Any:
        """The user's rows in the frame type, column order and dtypes that the model expects."""
        return self._opened.form.select(frames.as_table(X))

    def ask(self, X: Any) -> Answers:
        """The model's own answers on the user's own rows."""
        table = frames.as_table(frames.rows_for_schema(self.schema, X))
        return self._in_pieces(table.shape[0], lambda rows: self.as_model_takes(frames.take(table, rows)))

    def ask_matrix(self, matrix: np.ndarray) -> Answers:
        """The model's own answers on the rows of a matrix."""
        form = self._opened.form
        if self._has_own_columns:
            return self._in_pieces(len(matrix), lambda rows: form.decode(matrix[rows]))
        layout = Layout(self.schema, self._sample)
        return self._in_pieces(len(matrix), lambda rows: form.select(layout.decode(matrix[rows])))

    def answer(self, matrix: np.ndarray, n_jobs: int | None = None) -> Answers:
        """The answers of `ask_matrix`, from the model's trees where they can be read."""
        if isinstance(self._imported, str) or not len(matrix):
            return self.ask_matrix(matrix)
        ensemble = self._imported.coded.ensemble
        sums = self._imported.sums(matrix, n_jobs)

        def finish(rows: slice) -> tuple[Answers, np.ndarray]:
            unsure = ensemble.near_tie(sums[rows]) | importing.refused(ensemble, matrix[rows])
            return self._as_wanted(ensemble.answers(sums[rows])), unsure

        pieces, unsure = zip(*threads.run(finish, threads.blocks(len(sums), 16_384), n_jobs), strict=True)
        answers, rows = Answers.join(pieces), np.flatnonzero(np.concatenate(unsure))
        answers.put(rows, self.ask_matrix(matrix[rows]))
        return answers

    def check_trees(self, matrix: np.ndarray, own: Answers) -> None:
        """Raise a ModelError unless the trees, as read, give these answers of the model's for these rows."""
        if isinstance(self._imported, str):
            raise ModelError(self._imported)
        checking.compare(self._imported.coded.ensemble, self._imported.sums(matrix), own, "rows of X", self._as_wanted)

    def try_answer(self, matrix: np.ndarray) -> Answers | None:
        """`answer` for rows that the model may not accept, such as with missing values. None if it refuses any."""
        ensemble = self.ensemble
        if ensemble is not None and importing.refused(ensemble, matrix).any():
            return None
        try:
            with probing():
                return self.answer(matrix, 1)
        except ModelError:
            return None

    def labeller(self, levels: Sequence[np.ndarray]) -> Callable[[np.ndarray], Answers]:
        """Answers for uint16 codes, where a row's value is `levels[j][code]`. It may be called from many threads.

        `levels[j]` is NaN and then ascending values. Near-ties are not sent to the model.
        """
        if len(levels) != len(self.schema) or not all(0 < len(own) <= MAX_LEVELS for own in levels):
            raise ValueError(f"Expected 1 to {MAX_LEVELS:,} levels for each of {len(self.schema)} columns.")
        if (ensemble := self.ensemble) is not None:
            evaluator = CodeEvaluator(ensemble, levels)
            return lambda codes: self._as_wanted(ensemble.answers(evaluator.sums(codes)))
        lock = threading.Lock()

        def by_asking(codes: np.ndarray) -> Answers:
            matrix = np.array([own[codes[:, j]] for j, own in enumerate(levels)], float).T
            with lock:
                return self.ask_matrix(matrix)

        return by_asking

    def _in_pieces(self, count: int, rows_of: Callable[[slice], Any]) -> Answers:
        if not count:
            scores = np.zeros((0, len(self.classes or [0]))) if self.has_scores else None
            return Answers(None if self.classes is None else np.zeros(0, np.int32), scores)
        size = min(200_000, max(1000, _CELLS_PER_ASK // len(self.schema)))
        with self._opened.asker.warnings.recording():
            pieces = [self._opened.asker(rows_of(rows)) for rows in threads.blocks(count, size)]
        return self._as_wanted(Answers.join(pieces))

    def _as_wanted(self, answers: Answers) -> Answers:
        """From the model's own classes to `classes`."""
        if self._places is None or answers.labels is None or self.classes is None:
            return answers
        scores = None
        if answers.scores is not None:
            scores = np.zeros((len(answers.labels), len(self.classes) + 1))
            scores[:, self._places[:-1]] = answers.scores
        return Answers(self._places[answers.labels], None if scores is None else scores[:, :-1])

    def __getstate__(self) -> dict[str, Any]:
        """The trees are read again where they are needed, which is quicker than sending them."""
        return {name: value for name, value in vars(self).items() if name != "_imported"}


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def make_teacher(
    model: Any,
    X: Any,
    *,
    threshold: float | None = None,
    schema: Schema | None = None,
    classes: Sequence[Label] | None = None,
    task: str | None = None,
    output: int | str | None = None,
) -> Teacher:
    """Wrap any model so that it can be asked about rows in any form.

    Parameters
    ----------
    model : object
        A fitted model with `predict`, a function of the rows, a PyTorch module, an ONNX model or session, or a Tree.
    X : table or None
        Example rows. They may be None if the model knows its columns.
    threshold : float, optional
        A cut-off on a binary model's probability, in place of its `predict`.
    schema, classes : optional
        A tree's columns and classes, to compare that tree with the model.
    task : {"classification", "regression"}, optional
        For a model whose answers could be either.
    output : int or str, optional
        The position or name of one target, for a model with several.

    Returns
    -------
    Teacher

    Examples
    --------
    >>> import numpy as np
    >>> from onetree.teachers import make_teacher
    >>> X = np.array([[1.0], [5.0]])
    >>> teacher = make_teacher(lambda rows: np.where(rows[:, 0] > 3, "high", "low"), X)
    >>> teacher.classes, teacher.ask(X).labels.tolist()
    (('high', 'low'), [1, 0])
    """
    check_choice("task", task, (None, "classification", "regression"))
    if threshold is not None:
        check_number("threshold", threshold, "between 0 and 1", lambda x: 0 < x < 1)
        threshold = float(threshold)
    classes = None if classes is None else tuple(classes)
    return _wrap(model, X, Request(threshold, task, checked_output(output), schema, classes))


def teacher_of(tree: Tree, model: Any, X: Any, output: int | str | None = None) -> Teacher:
    """The model as the tree saw it: in the tree's columns and classes, at its cut-off, and for its target."""
    record = tree.origin.get("model", {})
    output = checked_output(record.get("output") if output is None else output)
    # A tree that shares this one's `class_names` answers with those.
    classes = tree.classes if isinstance(model, Tree) and model.classes == tree.classes else tree.model_classes
    return _wrap(model, X, Request(tree.threshold, None, output, tree.schema, classes, record.get("gives")))


def _wrap(model: Any, X: Any, request: Request) -> Teacher:
    if isinstance(model, Teacher):
        own = {name: getattr(model, name) for name in ("threshold", "output", "schema", "classes")}
        if all(getattr(request, name) in (None, value) for name, value in own.items()):
            return model
        kept = {name: own[name] for name in ("threshold", "output") if getattr(request, name) is None}
        request = request._replace(task="regression" if model.classes is None else "classification", **kept)
        model = model.model
    if request.classes is not None:
        request = request._replace(task="classification")
    X = rows_for(model, X if request.schema is None else frames.rows_for_schema(request.schema, X))
    return Teacher(open_model(model, X, request), X, request.schema, request.classes)


def read_ensemble(model: Any, X: Any = None, threshold: float | None = None) -> Ensemble:
    """A model's trees over its raw columns, or a ModelError that says why they cannot be had.

    Parameters
    ----------
    model, X, threshold
        As for `make_teacher`.

    Returns
    -------
    Ensemble

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestRegressor
    >>> from onetree.teachers import read_ensemble
    >>> read_ensemble(RandomForestRegressor(3).fit([[0], [1]], [0, 1])).n_trees
    3
    """
    teacher = make_teacher(model, X, threshold=threshold)
    if teacher.ensemble is None:
        raise ModelError(f"This model cannot be read as an ensemble of trees: {teacher.why_not}.")
    return teacher.ensemble
