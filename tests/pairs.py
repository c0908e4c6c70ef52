"""The options of `distill` in pairs, with two models and their rows."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import onetree
from tests.samples import loans

QUICK = {"synthetic": 2000, "effort": 0.1, "n_jobs": 1}
X = loans(700)[0].assign(weight=np.arange(700) % 3 + 1.0)
NEW = loans(150, seed=1)[0].assign(weight=1.0, region=lambda rows: rows.region.where(rows.index % 9 > 0, "abroad"))


def value(rows):
    return (4 * rows["debt ratio"] - rows.age / 40 + rows.job.isin(["clerk"]) + (rows.region == "east")).to_numpy(float)


def probabilities(rows):
    positive = 1 / (1 + np.exp(-4 * (value(rows) - 0.5)))
    return np.column_stack([1 - positive, positive])


@cache
def boosting(model):
    """A pipeline that has learned one of those two, and that can be saved."""
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["job", "region", "owner"]),
        (SimpleImputer(), ["age", "income", "debt ratio"]),
    )
    kind, y = (GradientBoostingRegressor, value(X)) if model is value else (GradientBoostingClassifier, value(X) > 0.5)
    return make_pipeline(encoder, kind(n_estimators=30, random_state=0)).fit(X, y * 1)


SHARED = {
    "declared": {"derived": {"load": "`debt ratio` * 100 / age"}},
    "search": {"derived": "search"},
    "monotonic": {"monotonic": {"debt ratio": 1}},
    "exclude": {"exclude": "age"},
    "least rows": {"min_samples_leaf": 30},
    "depth": {"max_depth": 2},
    "fidelity": {"fidelity": 0.7},
    "greedy": {"effort": 0},
    "weights": {"sample_weight": "weight"},
    "no limit": {"max_leaves": None},
    "leaves": {"max_leaves": 5},
    "real rows": {"synthetic": 0},
}
OWN = {
    probabilities: {
        "defer": {"defer": 0.05},
        "start": {
            "start": onetree.from_text("if owner: return 1, name='Owner'\nelse: return 0", X).with_split(
                2, "income < 9e4"
            )
        },
        "threshold": {"threshold": 0.3},
        "scores": {"match": "probability"},
        "names": {"class_names": {0: "accept", 1: "refer"}, "labels": {"age": "years"}},
        "class weights": {"class_weight": "balanced"},
    },
    value: {
        "defer": {"defer": 0.1, "tolerance": 0.5},
        "start": {
            "start": onetree.from_text("if owner: return 2.5\nelse: return 0.5", X).with_split(2, "income < 9e4")
        },
        "linear": {"leaf_model": "linear"},
    },
}
NEW_OPTIONS = {"declared", "search", "greedy", "defer", "start", "linear", "names"}
REFUSED = [
    {"start", "fidelity"},
    {"start", "no limit"},
    {"defer", "fidelity"},
    {"defer", "scores"},
    {"linear", "monotonic"},
]
PAIRS = [
    pytest.param(model, {a, b}, (SHARED | own)[a] | (SHARED | own)[b], id=f"{model.__name__}, {a}, {b}")
    for model, own in OWN.items()
    for a, b in combinations(SHARED | own, 2)
    if NEW_OPTIONS & {a, b}
]


def _mixes(model, size=4):
    """Sets of options that go together, and that between them hold every pair that works."""
    options = SHARED | OWN[model]
    keys = {name: set(own) for name, own in options.items()}
    allowed = [{a, b} for a, b in combinations(options, 2) if {a, b} not in REFUSED and not keys[a] & keys[b]]
    left = [pair for pair in allowed if pair & NEW_OPTIONS]
    while left:
        mix = set(left[0])
        while len(mix) < size and (more := [n for n in options if all({n, own} in allowed for own in mix)]):
            mix.add(max(more, key=lambda name: sum({name, own} in left for own in mix)))
        left = [pair for pair in left if not pair <= mix]
        merged = {key: value for name in sorted(mix) for key, value in options[name].items()}
        yield pytest.param(model, QUICK | merged, id=", ".join([model.__name__, *sorted(mix)]))


MIXES = [mix for model in OWN for mix in _mixes(model)]


def same(answers, wanted):
    pd.testing.assert_series_equal(
        *(pd.Series(list(part)).infer_objects() for part in (answers, wanted)), check_dtype=False
    )
