"""`Teacher`: any model, asked in the form that it expects."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.data.layout import Layout
from onetree.data.schema import Label, Schema, plain
from onetree.errors import ModelError
from onetree.teachers.ensemble import Answers, Ensemble
from onetree.teachers.parts import take_apart

_ASKING = threading.RLock()


class Teacher:
    def __init__(self, model: Any, X: Any, threshold: Any, schema: Any, classes: Any) -> None:
        self.model, self.threshold = model, threshold
        names = getattr(model, "feature_names_in_", None)
        self.schema = schema or frames.infer_schema(X, None if names is None else list(map(str, names)))
        self.layout = Layout(self.schema, X)
        own = getattr(model, "classes_", None)
        self.classes = classes or (None if own is None else tuple(map(plain, own)))
        self.has_scores = self.classes is None or hasattr(model, "predict_proba")
        self.kind = type(take_apart(model).final).__name__
        self.fingerprint = ""
        self.ensemble: Ensemble | None = None
        self.why_not = "it is not read yet"

    def ask(self, X: Any) -> Answers:
        return self._ask(self.layout.select(X))

    def ask_matrix(self, matrix: np.ndarray) -> Answers:
        return self._ask(self.layout.decode(matrix))

    def answer(self, matrix: np.ndarray, n_jobs: int | None = None) -> Answers:
        return self.ask_matrix(matrix)

    def labeller(self, levels: Sequence[np.ndarray]) -> Callable[[np.ndarray], Answers]:
        return lambda codes: self.ask_matrix(np.column_stack([v[codes[:, j]] for j, v in enumerate(levels)]))

    def _ask(self, rows: Any) -> Answers:
        with _ASKING:
            said = np.asarray(getattr(self.model, "predict", self.model)(rows)).ravel()
            if self.classes is None:
                return Answers(None, said.astype(float)[:, None])
            scores = self.model.predict_proba(rows).astype(float) if self.has_scores else None
        if self.threshold is not None and scores is not None:
            return Answers((scores[:, 1] >= self.threshold).astype(np.int32), scores)
        distinct, codes = np.unique(said, return_inverse=True)
        places = [self.classes.index(plain(v)) if plain(v) in self.classes else -1 for v in distinct]
        return Answers(np.array(places, np.int32)[codes], scores)


def make_teacher(
    model: Any,
    X: Any,
    *,
    threshold: float | None = None,
    schema: Schema | None = None,
    classes: Sequence[Label] | None = None,
    task: str | None = None,
) -> Teacher:
    return Teacher(model, X, threshold, schema, classes)


def read_ensemble(model: Any, X: Any = None, threshold: float | None = None) -> Ensemble:
    raise ModelError("The model's trees cannot be read yet.")
