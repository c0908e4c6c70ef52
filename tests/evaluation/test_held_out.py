"""The headline must hold for new rows, whether or not the model was trained on the held-out ones."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import onetree
from onetree.data import frames
from onetree.evaluation import audit_rows, blending
from onetree.evaluation.held_out import design_effects, stand_ins
from onetree.evaluation.intervals import binomial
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
    assert "Estimated" in str(audit) and "Plain count" in str(audit) and "future=" in str(audit)
    assert audit == audit_rows(tree, teacher, seen, source="holdout")


def test_the_parts_of_an_estimate_add_up_to_its_headline(monkeypatch):
    tree, teacher, seen, _ = fitted(False)
    monkeypatch.setattr(blending, "MOST_ROWS", 700)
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


def test_the_plain_count_leads_unless_it_is_below_the_blends_interval():
    tree, teacher, seen, _ = fitted(False)
    audits = [audit_rows(tree, teacher, seen[start : start + 40], source="holdout") for start in range(0, 800, 40)]
    assert {audit.estimated for audit in audits} == {False, True}
    for audit in audits:
        plain, blended = audit.plain, audit.blended
        assert audit.estimated == (plain.fidelity < blended.interval[0])
        if not audit.estimated:
            assert (audit.fidelity, audit.interval[0]) == (plain.fidelity, plain.interval[0])
            assert audit.interval[1] >= max(plain.interval[1], blended.fidelity)


def test_blends_that_are_merely_easier_than_new_rows_do_not_lead():
    """Between two images of a digit lies a clearer one, so a tree follows the model better there than on real rows."""
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    fitted_rows, new = X[order[:700]], X[order[700:]]
    forest = RandomForestClassifier(30, random_state=0).fit(fitted_rows, y[order[:700]])
    tree = onetree.distill(forest, fitted_rows, max_leaves=24, effort=0, synthetic=0, holdout=0)
    audit = audit_rows(tree, make_teacher(forest, X), new, source="holdout")
    assert audit.plain.fidelity < audit.blended.interval[0]
    assert not audit.estimated and audit.fidelity == pytest.approx(np.mean(tree.predict(new) == forest.predict(new)))


def test_blends_are_new_and_legal_and_keep_each_column_and_its_correlations():
    X = loans(400)[0].assign(twice=lambda rows: 2 * rows["debt ratio"])
    X = pd.concat([X.drop(columns="region"), pd.get_dummies(X.region, dtype=int)], axis=1)
    schema = frames.infer_schema(X)
    matrix = frames.encode(schema, X)
    rows, blends = blending.blend_matrix(schema, matrix, [0], np.random.default_rng(0))
    assert (blends[:, -4:].sum(axis=1) == 1).all()
    real, made = np.nan_to_num(matrix, nan=-9), np.nan_to_num(blends, nan=-9)
    assert all(np.isin(made[:, j], real[:, j]).all() for j in range(len(schema)))
    np.testing.assert_array_equal(np.sort(made[:, :3], axis=0), np.sort(real[rows, :3], axis=0))
    assert len({*map(tuple, made)} & {*map(tuple, real)}) < 0.01 * len(made)
    assert np.corrcoef(blends[:, 0], matrix[rows, 0])[0, 1] > 0.8
    assert np.corrcoef(blends[:, 2], blends[:, 5])[0, 1] > 0.999

    ((again, donors),) = blending.blend_rows(schema, matrix, [0], np.random.default_rng(0))
    table = blending.blended_table(schema, X.assign(extra=1), again, donors)
    assert table.dtypes.iloc[:-1].tolist() == X.dtypes.tolist()
    np.testing.assert_array_equal(frames.encode(schema, table), blends)
    numbers = frames.infer_schema(real)
    np.testing.assert_array_equal(
        blending.blended_table(numbers, sparse.csr_matrix(real), again, donors).toarray(), made
    )


def test_duplicates_are_not_blended_with_each_other():
    tree, teacher, seen, _ = fitted(False)
    once = audit_rows(tree, teacher, seen[:300], source="holdout")
    clusters = np.tile(np.arange(300), 5)
    fivefold = audit_rows(tree, teacher, seen[clusters], source="holdout", clusters=clusters)
    assert (fivefold.rows, fivefold.effective_rows) == (1500, pytest.approx(300))
    for ours, theirs in (fivefold.plain, once.plain), (fivefold.blended, once.blended):
        assert (ours.fidelity, *ours.interval) == pytest.approx((theirs.fidelity, *theirs.interval))


@pytest.mark.parametrize("spread", [0, 1.5])
def test_the_interval_covers_when_rows_come_in_groups(spread):
    rng, clusters, covered, worth = np.random.default_rng(0), np.repeat(np.arange(20), 30), 0, []
    for _ in range(300):
        losses = 1.0 * (spread * rng.normal(size=20)[clusters] + rng.normal(size=600) > np.hypot(spread, 1) * 0.8416)
        worth.append(600 / design_effects(clusters, np.ones(600), losses).mean())
        low, high = binomial(losses.mean(), worth[-1])
        covered += low <= 0.2 <= high
    assert covered >= 0.93 * 300
    assert np.median(worth) < 60 if spread else np.median(worth) > 500


def test_stand_ins_are_blends_only_for_rows_that_the_model_has_memorised():
    tree, teacher, seen, truth = fitted(False)
    for rows, is_blended in (seen, True), (noisy(800, 5)[0], False):
        rng = np.random.default_rng(0)
        matrix, answers, weights = stand_ins(tree, teacher, rows, teacher.answer(rows), np.ones(800), rng)
        assert (matrix is not rows) == is_blended and weights.sum() == pytest.approx(800)
        assert np.mean(tree.predict(matrix) == answers.labels) == pytest.approx(truth, abs=0.04)


def test_a_model_that_refuses_made_up_rows_keeps_the_plain_figure():
    tree, _, seen, _ = fitted(False)
    table = {tuple(row): answer for row, answer in zip(seen, tree.predict(seen), strict=True)}
    teacher = make_teacher(lambda X: [table[tuple(row)] for row in X], seen, classes=tree.classes)
    audit = audit_rows(tree, teacher, seen, source="holdout")
    assert (audit.fidelity, audit.blended, audit.estimated) == (1, None, False)
