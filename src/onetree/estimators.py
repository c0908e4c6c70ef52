"""One tree as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, check_consistent_length, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from onetree.data import frames
from onetree.distillation import distill, learn_directly
from onetree.distillation.options import DEFAULT_LEAVES
from onetree.errors import OneTreeError
from onetree.study.training import with_own_labels


class _OneTree(BaseEstimator):
    teacher: Any
    random_state: Any
    _is_regressor: bool

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the teacher, unless it is frozen, and distil it. With no teacher, learn from y."""
        X, is_frozen = self._rows(X, reset=True), isinstance(self.teacher, FrozenEstimator)
        options = self.get_params(deep=False)
        del options["teacher"]
        if options["fidelity"] is not None and options["max_leaves"] == DEFAULT_LEAVES:
            options["max_leaves"] = DEFAULT_LEAVES  # `fidelity` lifts the default limit, as it does in `distill`
        weights = None if sample_weight is None else np.asarray(sample_weight)
        y = None if is_frozen else self._target(X, y)
        if self.teacher is None:
            self.teacher_ = None
            self.tree_ = learn_directly(X, y, regression=self._is_regressor, sample_weight=weights, **options)
        else:
            self.teacher_ = self.teacher.estimator if is_frozen else self._fit_teacher(X, y, weights)
            self.tree_ = distill(self.teacher_, X, sample_weight=weights, **options)
        if (self.tree_.classes is None) != self._is_regressor:
            other = "OneTreeClassifier" if self._is_regressor else "OneTreeRegressor"
            raise OneTreeError(f"The teacher is a {self.tree_.task} model. Use {other}.")
        self.audit_ = self.tree_.audit
        self._keep_labels(y)
        return self

    def apply(self, X: Any) -> np.ndarray:
        """The number of each row's leaf."""
        X = self._rows(X)
        return self.tree_.apply(X)

    def _keep_labels(self, y: np.ndarray | None) -> None:
        pass

    def _rows(self, X: Any, reset: bool = False) -> Any:
        """Frames and arrays of text pass as they are, so that the tree tests the user's own columns and categories."""
        if not reset:
            check_is_fitted(self)
        is_text = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OU"
        if hasattr(X, "columns") or (is_text and any(isinstance(value, str) for value in X[:100].flat)):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def _target(self, X: Any, y: Any) -> np.ndarray:
        if y is None:
            raise OneTreeError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = check_array(y, ensure_2d=False, dtype="numeric" if self._is_regressor else None, input_name="y")
        y = column_or_1d(y, warn=True)
        check_consistent_length(frames.as_table(X), y)
        if not self._is_regressor:
            check_classification_targets(y)
        return y

    def _fit_teacher(self, X: Any, y: Any, weights: np.ndarray | None) -> Any:
        teacher = clone(self.teacher)
        if isinstance(self.random_state, int | np.integer):  # so that one seed settles the whole fit
            given = teacher.get_params()
            seeds = [key for key in given if key.rpartition("__")[2] == "random_state" and given[key] is None]
            teacher.set_params(**dict.fromkeys(seeds, self.random_state))
        last, prefix = teacher, ""
        while isinstance(last, Pipeline):
            last, prefix = last[-1], f"{prefix}{last.steps[-1][0]}__"
        if weights is not None and not has_fit_parameter(last, "sample_weight"):
            raise OneTreeError(f"{type(last).__name__} takes no sample_weight. Fit it yourself, and freeze it.")
        is_xgboost = type(last).__module__.startswith("xgboost") and not self._is_regressor
        if is_xgboost and (y.dtype.kind not in "iu" or not np.array_equal(found := np.unique(y), range(len(found)))):
            if last is teacher:
                teacher = with_own_labels(last)
            else:
                teacher.set_params(**{prefix.removesuffix("__"): with_own_labels(last)})
        return teacher.fit(X, y, **({} if weights is None else {f"{prefix}sample_weight": weights}))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "audit_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        taught = get_tags(self.teacher).input_tags if isinstance(self.teacher, BaseEstimator) else None
        tags.input_tags.allow_nan = taught is None or taught.allow_nan
        tags.input_tags.sparse = taught is None or taught.sparse
        tags.target_tags.required = not isinstance(self.teacher, FrozenEstimator)
        return tags


class OneTreeClassifier(ClassifierMixin, _OneTree):
    """A decision tree that learns from a teacher, or from y if `teacher` is None.

    A teacher is cloned and fitted, unless it is wrapped in `FrozenEstimator`. The other parameters are those of
    `onetree.distill`, but no rows are held out by default. After `fit`, `tree_` is the `Tree`, `teacher_` the fitted
    teacher and `audit_` the audit, if there is a holdout.
    """

    _is_regressor = False

    def __init__(
        self,
        teacher: Any = None,
        *,
        max_leaves: int | None = 32,
        max_depth: int | None = None,
        fidelity: float | None = None,
        match: str = "label",
        threshold: float | None = None,
        exclude: Sequence[str | int] | None = None,
        monotonic: Mapping[Any, int] | None = None,
        min_samples_leaf: int | None = None,
        synthetic: int | str = "auto",
        holdout: float = 0.0,
        criterion: str = "auto",
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.__dict__.update(_arguments(locals()))

    def predict(self, X: Any) -> np.ndarray:
        X = self._rows(X)
        return self.classes_[np.asarray(self.tree_.nodes.label)[self.tree_.router.route(X)]]

    @available_if(lambda self: self.teacher is None or hasattr(self.teacher, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The teacher's mean probabilities in each row's leaf, or with no teacher the shares of y."""
        X = self._rows(X)
        return self.tree_.predict_proba(X)

    def _keep_labels(self, y: np.ndarray | None) -> None:
        labels = getattr(self.teacher_, "classes_", self.tree_.classes) if y is None else np.unique(y)
        self.classes_ = np.asarray(labels)


class OneTreeRegressor(RegressorMixin, _OneTree):
    """`OneTreeClassifier`'s counterpart for a numeric target."""

    _is_regressor = True

    def __init__(
        self,
        teacher: Any = None,
        *,
        max_leaves: int | None = 32,
        max_depth: int | None = None,
        fidelity: float | None = None,
        exclude: Sequence[str | int] | None = None,
        monotonic: Mapping[Any, int] | None = None,
        min_samples_leaf: int | None = None,
        synthetic: int | str = "auto",
        holdout: float = 0.0,
        criterion: str = "auto",
        time_limit: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.__dict__.update(_arguments(locals()))

    def predict(self, X: Any) -> np.ndarray:
        X = self._rows(X)
        return self.tree_.predict(X)


def _arguments(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name != "self"}
