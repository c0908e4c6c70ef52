"""Small real models of each library, and the comparison that most tests here make."""

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier, XGBRegressor

from onetree.data import frames
from onetree.teachers import make_teacher
from tests.samples import loans

NUMBERS, TEXTS = ["age", "income", "debt ratio"], ["job", "region"]


def table(n=400, seed=0):
    """Loans with pandas categories, and a target for each task."""
    X, risk = loans(n, seed)
    targets = {"value": risk, "binary": (risk > 0.5).astype(int), "multi": np.digitize(risk, [0, 1.2])}
    return X.astype({"region": "category"}), targets | {"positive": np.exp(risk / 2)}


def numeric(n=400, seed=0, missing=True):
    X, targets = table(n, seed)
    X = X[[*NUMBERS, "owner"]]
    return X if missing else X.fillna(2e4), targets


def xgb(task="binary", **options):
    kind = XGBClassifier if task in ("binary", "multi") else XGBRegressor
    return kind(**{"n_estimators": 6, "max_depth": 4, "n_jobs": 1, "enable_categorical": True} | options)


def lgbm(task="binary", **options):
    kind = LGBMClassifier if task in ("binary", "multi") else LGBMRegressor
    small = {"n_estimators": 6, "min_child_samples": 5, "min_data_per_group": 5, "learning_rate": 0.3}
    return kind(**small | {"n_jobs": 1, "verbose": -1} | options)


def cat(task="binary", **options):
    kind = CatBoostClassifier if task in ("binary", "multi") else CatBoostRegressor
    return kind(
        **{"iterations": 6, "depth": 4, "thread_count": 1, "verbose": 0, "allow_writing_files": False} | options
    )


def one_hot(remainder="passthrough", **options):
    encoder = OneHotEncoder(**{"handle_unknown": "ignore", "sparse_output": False} | options)
    return make_column_transformer((encoder, TEXTS), remainder=remainder)


def at_thresholds(ensemble, X, count=150):
    """Copies of X's rows with one number column just on, below or above a threshold."""
    rng, pieces = np.random.default_rng(1), [X]
    for j, column in enumerate(ensemble.schema):
        cuts = ensemble.thresholds(j)
        if column.kind == "number" and len(cuts := cuts[np.abs(cuts) < 1e30]):
            chosen = rng.choice(cuts, count)
            for values in (chosen, np.nextafter(chosen, np.inf), np.nextafter(chosen, -np.inf)):
                pieces.append(X.iloc[rng.integers(len(X), size=count)].assign(**{column.name: values}))
    return pd.concat(pieces, ignore_index=True)


def assert_same(teacher, answers, model, rows):
    said = np.ravel(model.predict(rows))
    if teacher.classes is None:
        np.testing.assert_allclose(answers.scores[:, 0], said, rtol=1e-5, atol=1e-5)
        return
    assert [teacher.classes[i] for i in answers.labels] == said.tolist()
    if teacher.has_scores:
        scores = model.predict_proba(rows)
        np.testing.assert_allclose(answers.scores, scores / scores.sum(axis=1, keepdims=True), atol=1e-5)


def assert_read(model, X, new=None):
    """The model is read, and its trees give what the library gives on new rows and around every kind of threshold."""
    teacher = make_teacher(model, X)
    assert teacher.why_not is None, teacher.why_not
    rows = at_thresholds(teacher.ensemble, X if new is None else new)
    assert_same(teacher, teacher.answer(frames.encode(teacher.schema, rows)), model, rows)
    return teacher


def assert_asked(model, X, reason):
    teacher = make_teacher(model, X)
    assert teacher.ensemble is None
    assert reason in teacher.why_not
    assert_same(teacher, teacher.answer(frames.encode(teacher.schema, X)), model, X)
    return teacher
