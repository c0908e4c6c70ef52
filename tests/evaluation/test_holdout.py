"""The headline must hold for new rows, whether or not the model was trained on the held-out ones."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import onetree
from onetree.data import frames
from onetree.evaluation import audit_rows, holdout
from onetree.evaluation.blending import blend
from onetree.teachers import make_teacher
from tests.samples import loans


def noisy(count, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 8))
    return X, X[:, 0] + X[:, 1] * (X[:, 2] > 0) + rng.normal(size=count)


@cache
def fitted(is_regression):
    """A tree, its forest, training rows that the tree never saw, and the fidelity on new rows."""
    X, y = noisy(4000, 0)
    forest = (RandomForestRegressor if is_regression else RandomForestClassifier)(40, max_features=3, random_state=0)
    forest.fit(X, y if is_regression else y > 0)
    tree = onetree.distill(forest, noisy(5000, 1)[0], max_leaves=16, synthetic=0, holdout=0)
    return tree, make_teacher(forest, X), X[:800], onetree.audit(tree, forest, noisy(20_000, 2)[0]).fidelity


@pytest.mark.parametrize("is_regression", [False, True])
def test_on_training_rows_the_blended_estimate_leads(is_regression):
    tree, teacher, seen, truth = fitted(is_regression)
    audit = audit_rows(tree, teacher, seen, np.zeros(len(seen)), source="holdout")
    assert audit.estimated and audit.fidelity == audit.blended.fidelity and audit.truth is None
    assert audit.plain.interval[1] < truth and audit.interval[0] < truth < audit.interval[1]
    assert abs(audit.fidelity - truth) < abs(audit.plain.fidelity - truth) / 2
    assert "Estimated" in str(audit) and "future=" in str(audit)
    assert audit == audit_rows(tree, teacher, seen, source="holdout")


def test_the_parts_of_an_estimate_add_up_to_its_headline(monkeypatch):
    tree, teacher, seen, _ = fitted(False)
    monkeypatch.setattr(holdout, "MOST_ROWS", 700)
    audit = audit_rows(tree, teacher, seen, source="holdout", by=seen[:, 7] > 0)
    assert audit.estimated and "random part of the 800" in audit.notes[-1]
    for parts in audit.per_class, audit.per_leaf:
        assert sum(part.share * (part.agreement or 0) for part in parts) == pytest.approx(audit.fidelity)
        assert sum(part.rows for part in parts) == audit.rows == 700
    assert sum(s.rows * s.fidelity for s in audit.segments) / audit.rows == pytest.approx(audit.fidelity)


def test_on_new_rows_the_plain_figure_leads_and_covers():
    tree, teacher, _, truth = fitted(False)
    audits = [audit_rows(tree, teacher, noisy(300, seed)[0], source="holdout") for seed in range(10, 40)]
    assert not any(audit.estimated for audit in audits)
    assert sum(audit.interval[0] <= truth <= audit.interval[1] for audit in audits) >= 26


def test_when_in_doubt_the_interval_reaches_up_to_the_blended_figure(monkeypatch):
    tree, teacher, seen, _ = fitted(False)
    monkeypatch.setattr(holdout, "INFIDELITY_RATIO", 100)
    audit = audit_rows(tree, teacher, seen, source="holdout")
    assert not audit.estimated and audit.fidelity == audit.plain.fidelity
    assert audit.interval == (audit.plain.interval[0], audit.blended.fidelity)


def test_blended_rows_are_new_and_legal():
    X = loans(400)[0]
    X = pd.concat([X.drop(columns="region"), pd.get_dummies(X.region, dtype=int)], axis=1)
    schema = frames.infer_schema(X)
    matrix = frames.encode(schema, X)
    blended = blend(schema, matrix, [0], 3, np.random.default_rng(0))
    assert (blended[:, -4:].sum(axis=1) == 1).all()
    real, made = np.nan_to_num(matrix, nan=-9), np.nan_to_num(blended, nan=-9)
    assert all(np.isin(made[:, j], real[:, j]).all() for j in range(len(schema)))
    assert len({*map(tuple, made)} & {*map(tuple, real)}) < 0.1 * len(made)
    assert np.corrcoef(blended[:400, 0], matrix[:, 0])[0, 1] > 0.6


def test_a_model_that_refuses_made_up_rows_keeps_the_plain_figure():
    tree, _, seen, _ = fitted(False)
    table = {tuple(row): answer for row, answer in zip(seen, tree.predict(seen), strict=True)}
    teacher = make_teacher(lambda X: [table[tuple(row)] for row in X], seen, classes=tree.classes)
    audit = audit_rows(tree, teacher, seen, source="holdout")
    assert (audit.fidelity, audit.blended, audit.estimated) == (1, None, False)
