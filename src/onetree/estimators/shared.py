"""What the classifier and the regressor share: the parameters, `fit`, and the checks on X and y."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from onetree.data import frames
from onetree.distillation import distill, learn_directly
from onetree.distillation.options import OptionFields
from onetree.errors import OneTreeError
from onetree.estimators.teacher_fitting import fit_teacher
from onetree.evaluation.rows import read_weights
from onetree.teachers.multi_output import position_of, split_targets


@dataclass(eq=False, repr=False, kw_only=True)
class BaseOneTree(OptionFields, BaseEstimator):
    """The parameters are the options of `distill`, which come with `OptionFields`, and those below."""

    teacher: Any = field(default=None, kw_only=False)
    holdout: float = 0.0  # cross-validation does the checking
    allow_unknown: bool = False

    _task: ClassVar[str]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the teacher, unless it is frozen, and distil it. With no teacher, learn the tree from y.

        Parameters
        ----------
        X : table of shape (rows, columns)
            It may hold text, dates and missing values, if the teacher takes those.
        y : array of shape (rows,), optional
            The true labels or values. A frozen teacher needs none. With `output`, y has a column for each target.
        sample_weight : array of shape (rows,), optional
            Weights for both the teacher and the tree.
        groups : array of shape (rows,), optional
            Rows that share a value stay on one side of the holdout.

        Returns
        -------
        self

        Examples
        --------
        >>> from onetree import OneTreeClassifier
        >>> OneTreeClassifier().fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"]).tree_.n_leaves
        2
        """
        X, is_frozen = self._rows(X, reset=True), isinstance(self.teacher, FrozenEstimator)
        options = self._options(y, sample_weight=sample_weight, groups=groups)
        target_names = list(getattr(y, "columns", ()))
        y = None if is_frozen else self._target(X, y)
        if self.output in target_names and not is_frozen:  # the teacher is fitted on an array
            options["output"] = target_names.index(self.output)
        if self.teacher is None:
            self.teacher_ = None
            self.tree_ = learn_directly(X, y, regression=self._task == "regression", **options)
        else:
            self.teacher_ = self.teacher.estimator if is_frozen else self._fit_teacher(X, y, options["sample_weight"])
            self.tree_ = distill(self.teacher_, X, **options)
        if self.tree_.task != self._task:
            other = "OneTreeClassifier" if self._task == "regression" else "OneTreeRegressor"
            raise OneTreeError(f"The teacher is a {self.tree_.task} model. Use {other}.")
        self.audit_ = self.tree_.audit
        self._keep_labels(y)
        return self

    def apply(self, X: Any) -> np.ndarray:
        """Give the number of each row's leaf.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> from onetree import OneTreeRegressor
        >>> OneTreeRegressor().fit([[1], [2], [3], [4]], [0, 0, 5, 5]).apply([[1], [4]])
        array([0, 1])
        """
        X = self._rows(X)
        return self.tree_.apply(X, allow_unknown=self.allow_unknown)

    def _options(self, y: Any, **per_row: Any) -> dict[str, Any]:
        """The parameters and the arguments of `fit`, as options of `distill`."""
        options = self.get_params(deep=False)
        del options["teacher"], options["allow_unknown"]
        if self.task not in (None, self._task):
            raise OneTreeError(f"{type(self).__name__} is for {self._task}, but task is {self.task!r}.")
        if self.teacher is None:
            self._refuse_options_that_need_a_teacher()
        if self.target_name is None and isinstance(getattr(y, "name", None), str):
            options["target_name"] = y.name
        for name, values in per_row.items():
            if values is not None and options[name] is not None:
                raise OneTreeError(f"{name} is both a parameter and an argument of fit. Give only one of them.")
            if values is not None:
                options[name] = np.asarray(values)
        return options

    def _refuse_options_that_need_a_teacher(self) -> None:
        given = {
            "holdout": self.holdout != 0,
            "synthetic": self.synthetic not in ("auto", 0),
            "future": self.future is not None,
            "by": self.by is not None,
            "defer": self.defer is not None,
            "output": self.output is not None,
        }
        for name, is_given in given.items():
            if is_given:
                raise OneTreeError(f"{name} needs a model to ask, and there is no teacher. Give one, or leave it out.")

    def _keep_labels(self, y: np.ndarray | None) -> None:
        pass

    def _rows(self, X: Any, reset: bool = False) -> Any:
        """Frames and arrays of text pass as they are, so that the tree tests the user's own columns and categories."""
        if not reset:
            check_is_fitted(self)
        if self.teacher is not None and frames.is_flat_text(X):  # for a teacher that starts with a text vectoriser
            return X
        is_text = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OU"
        if hasattr(X, "columns") or (is_text and any(isinstance(value, str) for value in X[:100].flat)):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def _scored_target(self, y: Any) -> Any:
        """The column `output` of a y that has one for each target, as cross-validation gives it."""
        if self.output is None or np.ndim(y) < 2 or np.shape(y)[1] < 2:
            return y
        targets = split_targets(y if isinstance(y, pd.DataFrame) else np.asarray(y), len(y))
        return list(targets.values())[position_of(self.output, targets)]

    def _target(self, X: Any, y: Any) -> np.ndarray:
        if y is None:
            raise OneTreeError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = check_array(y, ensure_2d=False, dtype="numeric" if self._task == "regression" else None, input_name="y")
        y = column_or_1d(y, warn=True) if self.output is None else y
        check_consistent_length(_as_table(X), y)
        if self._task == "classification" and y.ndim == 1:
            check_classification_targets(y)
        return y

    def _fit_teacher(self, X: Any, y: Any, sample_weight: Any) -> Any:
        weights = None if sample_weight is None else read_weights(_as_table(X), sample_weight)
        return fit_teacher(self.teacher, X, y, weights, self._task, self.random_state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "audit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        taught = get_tags(self.teacher).input_tags if isinstance(self.teacher, BaseEstimator) else None
        tags.input_tags.allow_nan = taught is None or taught.allow_nan
        tags.input_tags.sparse = taught is None or taught.sparse
        tags.target_tags.required = not isinstance(self.teacher, FrozenEstimator)
        return tags


def _as_table(X: Any) -> Any:
    return frames.text_frame(X) if frames.is_flat_text(X) else frames.as_table(X)
