import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from onetree import OneTreeClassifier, OneTreeError, OneTreeRegressor, distill
from tests.samples import loans

X, RISK = loans(400)
Y = np.where(RISK > 1, "bad", "good")


def forest():
    encoder = make_column_transformer((OneHotEncoder(), ["job", "region"]), remainder="passthrough")
    return make_pipeline(encoder, RandomForestClassifier(10))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        OneTreeClassifier(),
        OneTreeRegressor(),
        OneTreeClassifier(RandomForestClassifier(3), synthetic=100),
        OneTreeRegressor(RandomForestRegressor(3), synthetic=100),
    ],
    ids=["direct classifier", "direct regressor", "taught classifier", "taught regressor"],
)
def test_scikit_learn_checks(estimator):
    results = check_estimator(estimator.set_params(effort=0.1), on_fail=None)  # they fit a hundred times
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert len(results) > 40
    # Random forests fail these too: a weight of 2 and a repeated row draw different samples.
    assert {name: why for name, why in failed.items() if "sample_weight_equivalence" not in name} == {}


def test_a_teacher_is_cloned_seeded_and_distilled():
    teacher = forest()
    model = OneTreeClassifier(teacher, max_leaves=6, synthetic=500).fit(X, Y)
    assert not hasattr(teacher[-1], "estimators_")
    assert str(model.tree_) == str(distill(model.teacher_, X, max_leaves=6, synthetic=500, holdout=0))
    for copy in clone(model).fit(X, Y), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
    assert model.classes_.tolist() == ["bad", "good"]
    assert model.score(X, Y) > 0.75


def test_a_frozen_teacher_is_not_refitted_and_needs_no_labels():
    teacher = forest().fit(X, Y)
    model = OneTreeClassifier(FrozenEstimator(teacher), max_leaves=None, synthetic=0)
    assert clone(model).fit(X, Y[::-1]).teacher_ is teacher
    np.testing.assert_array_equal(model.fit(X).predict(X), teacher.predict(X))
    assert model.set_params(holdout=0.25).fit(X).audit_.rows == 100
    with pytest.raises(OneTreeError, match="Use OneTreeClassifier"):
        OneTreeRegressor(FrozenEstimator(teacher), synthetic=0).fit(X)


def test_in_a_pipeline_under_a_grid_search():
    data, target = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), OneTreeClassifier(RandomForestClassifier(5), synthetic=0))
    grid = {"onetreeclassifier__max_leaves": [2, 4], "onetreeclassifier__teacher__max_depth": [3]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(data, target)
    assert search.best_params_["onetreeclassifier__max_leaves"] == 4
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("teacher", [None, forest()], ids=["direct", "taught"])
def test_cut_off_and_constraints(teacher):
    options = {"threshold": 0.8, "exclude": ["job"], "monotonic": {"debt ratio": -1}, "match": "probability"}
    model = OneTreeClassifier(teacher, max_leaves=12, synthetic=500 if teacher else 0, **options).fit(X, Y)
    assert "job" not in model.tree_.used_features
    np.testing.assert_array_equal(model.predict(X) == "good", model.predict_proba(X)[:, 1] >= 0.8)
    good = np.array([model.predict_proba(X.assign(**{"debt ratio": r}))[:, 1] for r in np.linspace(0, 1, 30)])
    assert np.diff(good, axis=0).max() <= 1e-12 < np.ptp(good, axis=0).max()


def test_fidelity_lifts_the_default_limit():
    data, target = load_diabetes(return_X_y=True)
    model = OneTreeRegressor(RandomForestRegressor(10, max_depth=5), fidelity=0.99, synthetic=2000, effort=0)
    assert (
        clone(model).fit(data, target).tree_.n_leaves
        > 32
        >= model.set_params(max_leaves=32).fit(data, target).tree_.n_leaves
    )


def test_xgboost_takes_labels_of_any_kind():
    xgboost = pytest.importorskip("xgboost")
    teacher = forest().set_params(randomforestclassifier=xgboost.XGBClassifier(n_estimators=5, n_jobs=1))
    model = OneTreeClassifier(teacher, synthetic=0).fit(X, Y, sample_weight=np.ones(len(Y)))
    assert np.mean(model.predict(X) == Y) > 0.8


def test_a_teacher_without_probabilities_gives_none():
    model = OneTreeClassifier(LinearSVC(), synthetic=0).fit(*load_iris(return_X_y=True))
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("option", [{"holdout": 0.2}, {"synthetic": 500}, {"by": "age"}, {"groups": "age"}])
def test_with_no_teacher_an_option_that_needs_one_is_refused(option):
    with pytest.raises(OneTreeError, match=f"{min(option)}.* no teacher"):
        OneTreeRegressor(**option).fit(X, RISK)


def test_one_of_a_teachers_targets_is_followed():
    rows = X[["age", "debt ratio"]]
    targets = rows.assign(age=rows.age * 2.0).set_axis(["twice", "ratio"], axis=1)
    model = OneTreeRegressor(RandomForestRegressor(3), output="twice", max_leaves=8, synthetic=0).fit(rows, targets)
    assert model.score(rows, targets.twice) > 0.95
