"""The scores by which models are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

from onetree.errors import OneTreeError, unknown


@dataclass(frozen=True)
class Metric:
    title: str
    function: Callable[..., Any]
    takes: str = "labels"  # or "probabilities", or "values"
    higher_is_better: bool = True
    is_binary: bool = False

    def __call__(self, y: np.ndarray, said: np.ndarray, weights: np.ndarray | None, threshold: float | None) -> float:
        """`said` has a value per row, or a probability per row and class."""
        if self.takes == "labels":
            said = said.argmax(axis=1) if threshold is None else (said[:, 1] >= threshold).astype(int)
        return float(self.function(y, said, **({} if weights is None else {"sample_weight": weights})))


def _per_class(function: Callable[..., Any], y: np.ndarray, said: np.ndarray, **weights: Any) -> float:
    """The mean of a ranking score over the classes that are present; with two classes, the second's."""
    present = np.unique(y)
    if len(present) < 2:
        return np.nan
    return np.mean([function(y == k, said[:, k], **weights) for k in ([1] if said.shape[1] == 2 else present)])


def _log_loss(y: np.ndarray, said: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
    return np.average(-np.log(np.maximum(said[np.arange(len(y)), y], np.finfo(float).eps)), weights=sample_weight)


def _balanced_accuracy(y: np.ndarray, said: np.ndarray, **weights: Any) -> float:
    return metrics.recall_score(y, said, labels=np.unique(y), average="macro", zero_division=0, **weights)


def _labels(title: str, function: Callable[..., Any], average: str) -> Metric:
    return Metric(title, partial(function, average=average, zero_division=0), is_binary=average == "binary")


CLASSIFICATION = {
    "f1_macro": _labels("macro F1", metrics.f1_score, "macro"),
    "accuracy": Metric("accuracy", metrics.accuracy_score),
    "balanced_accuracy": Metric("balanced accuracy", _balanced_accuracy),
    "f1_weighted": _labels("weighted F1", metrics.f1_score, "weighted"),
    "f1": _labels("F1", metrics.f1_score, "binary"),
    "precision": _labels("precision", metrics.precision_score, "binary"),
    "recall": _labels("recall", metrics.recall_score, "binary"),
    "matthews_corrcoef": Metric("Matthews correlation", metrics.matthews_corrcoef),
    "roc_auc": Metric("ROC AUC", partial(_per_class, metrics.roc_auc_score), "probabilities"),
    "average_precision": Metric("PR AUC", partial(_per_class, metrics.average_precision_score), "probabilities"),
    "log_loss": Metric("log loss", _log_loss, "probabilities", higher_is_better=False),
}
REGRESSION = {
    "r2": Metric("R²", metrics.r2_score, "values"),
    "rmse": Metric("RMSE", metrics.root_mean_squared_error, "values", higher_is_better=False),
    "mse": Metric("MSE", metrics.mean_squared_error, "values", higher_is_better=False),
    "mae": Metric("MAE", metrics.mean_absolute_error, "values", higher_is_better=False),
    "mape": Metric("MAPE", metrics.mean_absolute_percentage_error, "values", higher_is_better=False),
}
_ALIASES = {
    "auc": "roc_auc",
    "roc_auc_ovr": "roc_auc",
    "pr_auc": "average_precision",
    "mcc": "matthews_corrcoef",
    "root_mean_squared_error": "rmse",
    "mean_squared_error": "mse",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
}


def choose_metric(name: str | None, n_classes: int) -> Metric:
    """The default, macro F1, counts every class alike, so a model gains nothing by ignoring a rare one."""
    known = CLASSIFICATION if n_classes else REGRESSION
    key = str(name).lower().replace("-", "_").removeprefix("neg_") if name is not None else next(iter(known))
    if (key := _ALIASES.get(key, key)) not in known:
        raise unknown(f"{'classification' if n_classes else 'regression'} metric", name, known)
    if known[key].is_binary and n_classes > 2:
        raise OneTreeError(f"The metric {name!r} is for two classes, and the target has {n_classes}. Try f1_macro.")
    return known[key]


def shown_metrics(chosen: Metric, n_classes: int) -> list[Metric]:
    """What the final comparison shows."""
    usual = ["f1_macro", "accuracy", "balanced_accuracy", "roc_auc"] if n_classes else ["r2", "rmse", "mae"]
    return list(dict.fromkeys([chosen, *((CLASSIFICATION | REGRESSION)[name] for name in usual)]))
