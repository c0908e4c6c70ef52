"""Calling the user's own model, and making sure of what it says."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd
from joblib import parallel_config

from onetree import threads
from onetree.data import frames
from onetree.data.schema import UNSEEN, Column, Label, Schema, plain
from onetree.errors import ModelError
from onetree.teachers.ensemble import Answers
from onetree.teachers.meaning import Meaning, are_probabilities, from_logits, look_like_classes, meaning_of
from onetree.teachers.model_warnings import WarningLog
from onetree.teachers.multi_output import SEVERAL_TARGETS, as_array, position_of, split_targets
from onetree.teachers.parts import Parts
from onetree.teachers.readers.base import ModelReader

_FEW_ROWS = 2000  # up to here a model is asked on one thread
_ROUNDING = 1e-11


class Request(NamedTuple):
    """How the caller wants a model to answer. The last three are a tree's, when the model is compared with one."""

    threshold: float | None = None
    task: str | None = None
    output: int | str | None = None
    schema: Schema | None = None
    classes: tuple[Label, ...] | None = None
    meaning: Meaning | None = None


class Asker:
    """Gives a model's answers on rows that are already in its form. `settle` must come first."""

    def __init__(self, model: Any, parts: Parts, reader: ModelReader, request: Request) -> None:
        self.warnings = WarningLog()
        # The model is asked as a whole, pipeline and all, while `reader` knows its last step.
        self.reader, self.outer = reader, reader if model is parts.final else ModelReader(model)
        self.threshold, self.task, self.output = request.threshold, reader.task, request.output
        self.classes: tuple[Label, ...] | None = None
        self.has_scores = self.task == "regression" or self.outer.has_probabilities
        self.likeliest = reader.predicts_likeliest and parts.thresholded is None
        self.predict_gives: Meaning = "answers"
        self.cutoff = _cutoff(parts, reader) if self.threshold is None else self.threshold
        self._position: int | None = None  # of `output` among the model's targets
        # Boosting libraries give each thread its own rows, so their sums repeat. An unknown model may hold a forest.
        is_serial = reader.takes_numbers and getattr(reader.model, "n_jobs", None) in (None, 1)
        self._has_threads = not reader.is_native and not is_serial

    def settle(self, rows: Any, request: Request) -> None:
        """Settle the target, task and classes from the answers on example rows, where the model does not say."""
        if request.task is not None and self.task not in (None, request.task):
            raise ModelError(f"The model is for {self.task}, not for {request.task}.")
        if self.output is not None:  # a tree's own output may be asked of a model that has only that one
            self._find_output(rows, self.output, is_needed=request.schema is None)
        elif self.reader.has_several_targets:  # two would pass for the probabilities of two classes
            raise ModelError(SEVERAL_TARGETS)
        self.classes = self._listed_classes()
        if self.classes is None and self.task != "regression":
            self._infer(rows, request)
        elif self.classes is not None and self.has_scores and not self.likeliest:
            self.has_scores = are_probabilities(self._call(self.outer.probabilities, rows), nan_too=True)
        if self.threshold is not None and (self.classes is None or len(self.classes) != 2 or not self.has_scores):
            raise ModelError("threshold needs a model with two classes and probabilities.")
        self(rows)

    def _find_output(self, rows: Any, output: int | str, is_needed: bool) -> None:
        targets = split_targets(self._call_as_is(self.outer.predict, rows), rows.shape[0])
        if len(targets) > 1:
            self._position = position_of(output, targets)
        elif is_needed:
            raise ModelError("output= picks one of several targets, but the model has only one.")
        else:
            self.output = None

    def _listed_classes(self) -> tuple[Label, ...] | None:
        classes = self.reader.classes if self.outer.classes is None else self.outer.classes
        if classes is None or self.task == "regression":
            return None
        if self._position is None:
            return _labels(classes)
        # A multi-label classifier lists its targets, each of which is 0 or 1, where others list each one's classes.
        return _labels(classes[self._position]) if np.ndim(classes[0]) else (0, 1)

    def _infer(self, rows: Any, request: Request) -> None:
        # A tree with columns and no classes is for regression.
        task = self.task or request.task or (None if request.schema is None else "regression")
        said = self._call(self.outer.predict, rows)
        if task is None and self.reader.gives_logits and said.size > len(said):
            task = "classification"
        if not self.has_scores:
            self.predict_gives = meaning_of(said, task, self.threshold is not None, request.meaning)
        if self.predict_gives != "answers":
            self.classes = tuple(range(max(2, said.size // len(said))))
            self.has_scores = self.likeliest = True
            return
        said = _one_each(said)
        distinct = pd.unique(said)
        if said.dtype.kind in "iuf" and task is None and not self.has_scores:
            task = None if look_like_classes(distinct, len(said)) else "regression"
        if task == "regression":
            self.has_scores = True
            return
        self.classes = tuple(sorted(_labels(distinct), key=lambda label: (isinstance(label, str), label)))
        if request.classes and (places := positions(request.classes, self.classes)).max() >= 0:
            # These rows may be few, and the next may have any class of the tree's.
            others = (label for label, place in zip(self.classes, places, strict=True) if place < 0)
            self.classes = (*request.classes, *others)
        if self.has_scores:
            scores = self._call(self.outer.probabilities, rows)
            width = np.atleast_2d(scores).shape[1]
            if len(self.classes) < width and set(self.classes) <= set(range(width)):
                self.classes = tuple(range(width))
            self.has_scores = len(self.classes) == width and are_probabilities(scores)
            if self.has_scores:
                self.classes = _in_order_of(scores, self.classes, _labels(said))

    def __call__(self, rows: Any) -> Answers:
        answers = self._answers(rows)
        if rows.shape[0] > _FEW_ROWS and self._has_threads and answers.labels is not None:
            ties = np.flatnonzero(self._near_ties(answers.scores))
            for part in threads.blocks(len(ties), _FEW_ROWS):
                answers.put(ties[part], self._answers(_take(rows, ties[part])))
        return answers

    def _near_ties(self, scores: np.ndarray | None) -> np.ndarray:
        """The rows whose class the order of a sum could change."""
        if scores is None or scores.shape[1] < 2:
            return np.zeros(0, bool)
        if self.cutoff is not None:
            return np.abs(scores[:, 1] - self.cutoff) < _ROUNDING
        return (scores > scores.max(axis=1, keepdims=True) - _ROUNDING).sum(axis=1) > 1

    def _answers(self, rows: Any) -> Answers:
        if self.classes is None:
            said = _one_each(self._call(self.outer.predict, rows))
            if said.dtype.kind not in "iufb":
                raise ModelError("The model gave answers that are not numbers, for a regression.")
            return Answers(None, said.astype(float)[:, None])
        scores = self._scores(rows, len(self.classes)) if self.has_scores else None
        if scores is not None and self.threshold is not None:
            return Answers((scores[:, 1] >= self.threshold).astype(np.int32), scores)
        if scores is not None and self.likeliest:
            return Answers(scores.argmax(axis=1).astype(np.int32), scores)
        codes, distinct = pd.factorize(_one_each(self._call(self.outer.predict, rows)))
        return Answers(positions(self.classes, _labels(distinct))[codes], scores)

    def _scores(self, rows: Any, width: int) -> np.ndarray:
        scores = self._call(self.outer.probabilities if self.predict_gives == "answers" else self.outer.predict, rows)
        if self.predict_gives == "logits":
            scores = from_logits(scores)
        if not are_probabilities(scores):
            raise ModelError("The model gave probabilities that are NaN or not between 0 and 1.")
        scores = scores.astype(float).reshape(len(scores), -1)
        if scores.shape[1] == 1 and width == 2:
            scores = np.hstack([1 - scores, scores])
        if scores.shape[1] == 2 and width == 1:  # a booster that was fitted on one class
            scores = np.ones((len(scores), 1))
        if scores.shape[1] != width:
            raise ModelError(f"The model gave {scores.shape[1]} probabilities per row for {width} classes.")
        total = scores.sum(axis=1, keepdims=True)
        if not total.all():
            raise ModelError("The model gave probabilities that are all 0.")
        return scores / np.where(np.abs(total - 1) > 1e-6, total, 1)  # one-against-all scores do not add up

    def _call(self, method: Any, rows: Any) -> np.ndarray:
        """The model's answers for the chosen target, as an array with an entry for each row."""
        count, said = rows.shape[0], self._call_as_is(method, rows)
        try:
            if self._position is not None:
                said = list(split_targets(said, count).values())[self._position]
            said = as_array(said)
        except ModelError:
            raise
        except (TypeError, ValueError, IndexError) as error:
            raise ModelError(f"The model's answers are not one array: {_first_line(error)}") from None
        if said.shape[:1] != (count,):
            raise ModelError(f"The model gave answers of shape {said.shape} for {count} rows.")
        return np.asarray(pd.Series(said).infer_objects()) if said.dtype == object and said.ndim == 1 else said

    def _call_as_is(self, method: Any, rows: Any) -> Any:
        try:
            # A forest on threads adds its trees in any order, so near-ties come back here a few at a time.
            with parallel_config("sequential") if rows.shape[0] <= _FEW_ROWS else nullcontext():
                # A function of the user's own may write into its argument.
                return method(rows.copy() if type(self.outer) is ModelReader and hasattr(rows, "copy") else rows)
        except Exception as error:
            raise ModelError(f"The model failed when asked: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0][:400]


def _in_order_of(scores: np.ndarray, classes: tuple[Label, ...], labels: tuple[Label, ...]) -> tuple[Label, ...]:
    """A model that lists no classes may give probabilities in any order. Its labels show which, if they can."""
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (scores.reshape(len(labels), -1).argmax(axis=1), positions(classes, labels)), 1)
    order = counts.argmax(axis=1)
    return tuple(classes[i] for i in order) if counts.any(axis=1).all() and len(set(order)) == len(order) else classes


def _cutoff(parts: Parts, reader: ModelReader) -> float | None:
    """The model's own cut-off on the second class's probability, unless it is the plain one."""
    if parts.thresholded is None:
        return reader.cutoff
    own, is_on_first = parts.cut_off() or (np.nan, False)
    own = float(np.nextafter(1 - own, 1)) if is_on_first else own
    return own if 0 < own < 1 else None


def _take(rows: Any, places: np.ndarray) -> Any:
    """Some rows of a table in the model's own form."""
    if isinstance(rows, np.ndarray):  # it may be flat texts
        return rows[places]
    frame = nw.from_native(rows, pass_through=True)
    if isinstance(frame, nw.DataFrame) and not frames.is_pandas(rows):
        return frame[places].to_native()
    return frames.take(frames.as_table(rows), places)


def positions(classes: tuple[Label, ...], labels: tuple[Label, ...]) -> np.ndarray:
    """Where each label stands among the classes, however a file spelt it, or -1."""
    column = Column("class", "category", classes)
    return np.array([max(column.encode(label), UNSEEN) for label in labels], np.int32)


def _labels(values: Any) -> tuple[Label, ...]:
    if any(np.ndim(value) for value in values):
        raise ModelError(SEVERAL_TARGETS)
    return tuple(map(plain, values))


def _one_each(said: np.ndarray) -> np.ndarray:
    if said.size != len(said):
        raise ModelError(
            f"The model gave answers of shape {said.shape}. If they are logits, give task='classification'. "
            "If it has several targets, pick one with output= (--output)."
        )
    if pd.isna(said).any():
        raise ModelError(f"The model gave NaN or None for {pd.isna(said).sum():,} of {len(said):,} rows.")
    if said.dtype.kind == "f" and np.isinf(said).any():
        raise ModelError("The model gave answers that are not finite.")
    return said.ravel()
