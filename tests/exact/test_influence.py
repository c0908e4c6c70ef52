import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from onetree import ModelError, OneTreeError, influence
from tests.exact.cases import case, table
from tests.versions import is_at_least

FORESTS = [
    ensemble.RandomForestRegressor(5, min_samples_leaf=3),
    ensemble.RandomForestRegressor(5, max_samples=0.5),
    ensemble.ExtraTreesRegressor(5, max_depth=3),
    ensemble.BaggingRegressor(DecisionTreeRegressor(max_depth=3), 5, max_features=2),
    ensemble.RandomForestClassifier(5, max_depth=3),
    ensemble.RandomForestClassifier(5, max_depth=3, class_weight="balanced"),
    ensemble.RandomForestClassifier(5, max_depth=3, class_weight="balanced_subsample"),
    ensemble.ExtraTreesClassifier(5, max_depth=3, class_weight={"x": 1, "y": 3, "z": 2}),
    ensemble.BaggingClassifier(DecisionTreeClassifier(max_depth=3), 5, bootstrap=False, max_samples=0.6),
    DecisionTreeClassifier(max_depth=3),
]


@pytest.mark.filterwarnings("ignore:When fitting Bagging")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("forest", FORESTS)
def test_weights_reproduce_the_prediction(forest, weighted):
    task = "multiclass" if is_classifier(forest) else "regression"
    X, y = table(task, with_job=False, with_missing=is_at_least("sklearn", "1.8"))
    y = np.array(["x", "y", "z"])[y] if is_classifier(forest) else y
    given = {"sample_weight": np.random.default_rng(0).uniform(0.5, 1.5, len(y))} if weighted else {}
    forest = clone(forest).set_params(random_state=0).fit(X, y, **given)
    row = X.iloc[[7]] + 0.01
    result = influence(forest, X, y, row[["c", "a", "b"]], **given)
    assert result.weights.min() >= 0 and result.weights.sum() == pytest.approx(1)
    assert result.prediction == forest.predict(row)[0]
    if is_classifier(forest):
        shares = [result.weights[y == label].sum() for label in forest.classes_]
        np.testing.assert_allclose(shares, forest.predict_proba(row)[0], atol=1e-12)
        np.testing.assert_allclose(shares, list(result.probabilities.values()))
    else:
        assert result.weights @ y == pytest.approx(result.prediction, abs=1e-12)
    assert result.top(1).row.item() == result.weights.argmax()


def test_pipelines_sparse_rows_and_a_row_by_hand():
    model, X, y, *_ = case("pipeline", "regression")
    result = influence(model, X, y, {"a": 0.1, "b": None, "c": 2, "job": "nurse"})
    assert result.weights @ y == pytest.approx(result.prediction)
    rows = sparse.csr_matrix(X[["a", "c"]].to_numpy())
    forest = ensemble.RandomForestRegressor(3, random_state=0).fit(rows, y)
    assert influence(forest, rows, y, rows[4]).weights @ y == pytest.approx(forest.predict(rows[4])[0])


def test_reach_against_leaving_the_row_out():
    X, y = table("regression", with_job=False)
    X, i = X.to_numpy(), 5
    forest = ensemble.RandomForestRegressor(6, min_samples_leaf=4, random_state=0).fit(X, y)
    without = np.zeros(40)
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        kept = drawn[drawn != i]
        without += [y[kept][tree.apply(X[kept]) == leaf].mean() / 6 for leaf in tree.apply(X[:40])]
    reach = influence(forest, X, y, X[:40], training_row=i)
    np.testing.assert_allclose(reach.shifts, forest.predict(X[:40]) - without, atol=1e-12)
    assert reach.weights[5] == pytest.approx(influence(forest, X, y, X[5]).weights[i]) and reach.weights[5] > 0
    assert "Training row 5" in str(reach)


def test_a_row_alone_in_its_leaf_gives_way_to_its_neighbours():
    X, y = np.arange(4.0)[:, None], np.array([0, 2, 20, 26.0])
    reach = influence(DecisionTreeRegressor().fit(X, y), X, y, X, training_row=3)
    assert reach.shifts.tolist() == [0, 0, 0, 6]


def test_other_rows_are_refused():
    model, X, y, *_ = case("forest", "regression")
    for rows, labels in ((X[::-1], y[::-1]), (X[:200], y[:200]), (X, y + (np.arange(len(y)) < 9))):
        with pytest.raises(OneTreeError, match="same order"):
            influence(model, rows, labels, X[:1])
    with pytest.raises(OneTreeError, match="position from 0 to 299"):
        influence(model, X, y, X, training_row=300)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (ensemble.GradientBoostingRegressor(n_estimators=2), "boosted"),
        (ensemble.BaggingRegressor(KNeighborsRegressor(), 2), "means"),
        (ensemble.RandomForestRegressor(2, criterion="absolute_error"), "absolute_error"),
    ],
)
def test_other_models_are_refused(model, reason):
    X, y = table("regression", with_job=False, with_missing=False)
    with pytest.raises(ModelError, match=reason):
        influence(model.fit(X, y), X, y, X[:1])
