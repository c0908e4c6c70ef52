"""Small models from each library, and a row from every cell of their grids, for brute force."""

import itertools
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from onetree.teachers import read_ensemble

JOBS = ["clerk", "nurse", "pilot", "smith"]
KINDS = ["forest", "pipeline", "extra", "boosting", "histogram", "xgboost", "lightgbm", "catboost"]
TASKS = ["binary", "multiclass", "regression"]
WITH_JOB = {"pipeline", "histogram", "xgboost", "lightgbm"}


class Case(NamedTuple):
    model: Any
    X: pd.DataFrame
    y: np.ndarray
    cells: pd.DataFrame
    said: np.ndarray  # the model's own answer for each cell


def table(task, with_job=True, with_missing=True, seed=0, n=300):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"a": rng.integers(0, 6, n) / 10, "b": rng.integers(-2, 3, n) * 1.7, "c": rng.integers(0, 4, n) + 0.0}
    )
    job = rng.integers(0, 4, n)
    score = 6 * X.a - X.b * (X.c > 1) / 2 + (job % 2) * with_job + rng.normal(0, 0.7, n)
    if with_missing:
        X.loc[rng.random(n) < 0.15, "b"] = np.nan
    if with_job:
        X["job"] = pd.Categorical.from_codes(job, JOBS)
    y = {"binary": score > 2, "multiclass": np.digitize(score, [1.2, 2.6]), "regression": score}[task]
    return X, np.asarray(y, float if task == "regression" else int)


def unfitted(kind, task, seed):
    end = "Regressor" if task == "regression" else "Classifier"
    small = {"n_estimators": 4, "max_depth": 3, "random_state": seed}
    if kind == "pipeline":
        steps = (OneHotEncoder(handle_unknown="ignore"), ["job"]), (StandardScaler(), ["a", "b", "c"])
        return make_pipeline(make_column_transformer(*steps), getattr(ensemble, "RandomForest" + end)(**small))
    if kind == "histogram":
        return getattr(ensemble, "HistGradientBoosting" + end)(max_iter=4, max_depth=3, learning_rate=0.5)
    if kind == "xgboost":
        return getattr(pytest.importorskip(kind), "XGB" + end)(**small, enable_categorical=True, n_jobs=1)
    if kind == "lightgbm":
        loose = {"min_data_per_group": 5, "learning_rate": 0.5, "verbose": -1, "n_jobs": 1}
        return getattr(pytest.importorskip(kind), "LGBM" + end)(**small, **loose)
    if kind == "catboost":
        return getattr(pytest.importorskip(kind), "CatBoost" + end)(
            **small, verbose=0, allow_writing_files=False, thread_count=1
        )
    name = {"forest": "RandomForest", "extra": "ExtraTrees", "boosting": "GradientBoosting"}[kind]
    return getattr(ensemble, name + end)(**small)


def every_cell(model, X, *trees):
    """Each threshold and the float64 just above it, a missing value, and each category, in all combinations."""
    read, axes = read_ensemble(model, X), []
    for j, column in enumerate(read.schema):
        if column.kind == "category":
            axes.append(list(column.categories) + ["other"] * int(read.accepts_unseen[j]))
        else:
            cuts = np.concatenate(
                [read.thresholds(j), *(t.splits.threshold[t.splits.feature == j] for t in trees), [0]]
            )
            cuts = np.unique(cuts[np.abs(cuts) < 1e30])
            axes.append([*cuts, *np.nextafter(cuts, np.inf)])
        axes[-1] += [np.nan] * int(read.accepts_missing[j])
    return pd.DataFrame(itertools.product(*axes), columns=read.schema.names)


def predict(model, rows):
    if "job" in rows and not hasattr(model, "steps"):
        rows = rows.assign(job=pd.Categorical(rows.job.where(rows.job.isin(JOBS)), JOBS))
    numbers = {name: float for name in rows if name != "job"}
    return np.asarray(model.predict(rows.astype(numbers))).ravel()


@cache
def case(kind, task, seed=0):
    X, y = table(task, kind in WITH_JOB, kind != "boosting", seed)
    model = unfitted(kind, task, seed).fit(X, y)
    cells = every_cell(model, X)
    return Case(model, X, y, cells, predict(model, cells))
