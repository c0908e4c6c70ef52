"""Fitting a copy of the estimator that is to be the teacher."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from onetree.errors import OneTreeError
from onetree.study.training import with_own_labels


def fit_teacher(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray | None, task: str, random_state: Any) -> Any:
    teacher = clone(estimator)
    if isinstance(random_state, int | np.integer):  # so that one seed settles the whole fit
        given = teacher.get_params()
        seeds = [key for key in given if key.rpartition("__")[2] == "random_state" and given[key] is None]
        teacher.set_params(**dict.fromkeys(seeds, random_state))
    last, prefix = teacher, ""
    while isinstance(last, Pipeline):
        last, prefix = last[-1], f"{prefix}{last.steps[-1][0]}__"
    if weights is not None and not has_fit_parameter(last, "sample_weight"):
        raise OneTreeError(f"{type(last).__name__} takes no sample_weight. Fit it yourself, and freeze it.")
    is_xgboost = type(last).__module__.startswith("xgboost")
    if is_xgboost and task == "classification" and y.ndim == 1 and not _counts_from_zero(y):
        if last is teacher:
            teacher = with_own_labels(last)
        else:
            teacher.set_params(**{prefix.removesuffix("__"): with_own_labels(last)})
    return teacher.fit(X, y, **({} if weights is None else {f"{prefix}sample_weight": weights}))


def _counts_from_zero(y: np.ndarray) -> bool:
    """XGBoost takes no other labels than 0, 1, 2 and so on."""
    if y.dtype.kind not in "iu":
        return False
    classes = np.unique(y)
    return np.array_equal(classes, range(len(classes)))
