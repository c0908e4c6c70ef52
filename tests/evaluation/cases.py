"""Small models and their trees, made once."""

from functools import cache

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import onetree
from tests.samples import loans


def rows(kind, count, seed):
    X, risk = loans(count, seed)
    labels = {"binary": np.where(risk > 0.7, "yes", "no"), "many": 10 * np.digitize(risk, [0, 1]), "values": risk + 1e4}
    return X, labels[kind]


def new_rows(kind):
    return rows(kind, 1000, seed=1)


def encoded(model):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((encoder, ["job", "region"]), remainder="passthrough"), model)


@cache
def case(kind):
    """A tree and its model, for two classes ("binary"), three ("many") or "values"."""
    X, y = rows(kind, 1500, seed=0)
    booster = HistGradientBoostingRegressor if kind == "values" else HistGradientBoostingClassifier
    model = encoded(booster(max_iter=15, learning_rate=0.3)).fit(X, y)
    return onetree.distill(model, X, max_leaves=12, synthetic=0, holdout=0), model
