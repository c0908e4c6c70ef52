"""How each library decides, against the library itself."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoost
from scipy import sparse
from sklearn import ensemble as sk
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import onetree
from onetree.data import frames
from onetree.data.schema import UNSEEN
from onetree.teachers import make_teacher, read_ensemble
from onetree.teachers.readers import base
from tests.samples import random_tree
from tests.teachers.models import TEXTS, assert_asked, assert_read, assert_same, cat, lgbm, numeric, table, xgb
from tests.versions import is_at_least

FEW = {"n_estimators": 6, "random_state": 0}
SCIKIT = [  # the model, its task, and whether it takes missing values
    (DecisionTreeClassifier(random_state=0), "multi", True),
    (DecisionTreeRegressor(random_state=0), "value", True),
    (ExtraTreeClassifier(random_state=0), "binary", True),
    (sk.RandomForestClassifier(**FEW), "binary", True),
    (sk.RandomForestClassifier(max_depth=4, class_weight="balanced", **FEW), "multi", True),
    (sk.RandomForestRegressor(**FEW), "value", True),
    (sk.ExtraTreesClassifier(**FEW), "multi", True),
    (sk.ExtraTreesRegressor(**FEW), "value", True),
    (sk.BaggingClassifier(max_features=0.6, bootstrap_features=True, **FEW), "multi", True),
    (sk.BaggingRegressor(max_features=2, **FEW), "value", True),
    (sk.AdaBoostClassifier(**FEW), "binary", False),
    (sk.AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), **FEW), "multi", False),
    (sk.GradientBoostingClassifier(**FEW), "binary", False),
    (sk.GradientBoostingClassifier(loss="exponential", **FEW), "binary", False),
    (sk.GradientBoostingClassifier(init="zero", **FEW), "multi", False),
    (sk.GradientBoostingRegressor(loss="huber", **FEW), "value", False),
    (sk.HistGradientBoostingRegressor(max_iter=6, loss="poisson"), "positive", True),
]


@pytest.mark.parametrize(("model", "task", "missing"), SCIKIT, ids=lambda v: type(v).__name__)
def test_scikit_learn(model, task, missing):
    X, y = numeric(missing=missing)
    ensemble = assert_read(model.fit(X, y[task]), X, numeric(seed=1, missing=missing)[0]).ensemble
    assert ensemble.accepts_missing[1] == missing


BOOSTERS = [
    *((make(task), task) for make in (xgb, lgbm) for task in ("binary", "multi", "value")),
    (sk.HistGradientBoostingClassifier(max_iter=6), "binary"),
    (sk.HistGradientBoostingClassifier(max_iter=6), "multi"),
    (xgb(booster="dart", rate_drop=0.5), "binary"),
    (xgb("multi", num_parallel_tree=2, subsample=0.7), "multi"),
    (xgb("multi", objective="multi:softmax"), "multi"),
    (xgb(max_cat_to_onehot=10), "binary"),
    (xgb("value", objective="count:poisson"), "positive"),
    (xgb("value", objective="reg:gamma"), "positive"),
    (xgb("value", objective="reg:logistic"), "binary"),
    (xgb("value", objective="reg:absoluteerror"), "value"),
    (lgbm(sigmoid=2.5), "binary"),
    (lgbm("value", reg_sqrt=True), "value"),
    (lgbm("value", objective="tweedie"), "positive"),
    (lgbm("value", objective="cross_entropy"), "binary"),
    (lgbm("multi", objective="multiclassova"), "multi"),
    (lgbm("multi", boosting_type="rf", subsample=0.7, subsample_freq=1), "multi"),
    (lgbm(boosting_type="dart"), "binary"),
    (lgbm(min_child_samples=1000), "binary"),
]


@pytest.mark.parametrize(("model", "task"), BOOSTERS, ids=lambda v: v if isinstance(v, str) else type(v).__name__)
def test_boosters_with_categories(model, task):
    X, y = table()
    new = table(seed=1)[0]
    new.loc[::7, ["debt ratio", "region"]] = np.nan  # where the model has met no missing value
    assert_read(model.fit(X, y[task]), X, new)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {}),
        ("multi", {"nan_mode": "Max"}),
        ("multi", {"loss_function": "MultiClassOneVsAll"}),
        ("value", {"grow_policy": "Lossguide"}),
        ("multi", {"grow_policy": "Depthwise"}),
        ("positive", {"loss_function": "Poisson"}),
    ],
)
def test_catboost(task, options):
    X, y = numeric()
    assert_read(cat(task, **options).fit(X, y[task]), X, numeric(seed=1)[0])


def test_catboost_one_hot_is_read_and_its_statistics_are_asked():
    X, y = table()
    X["job"] = X.job.astype(object).fillna("none")
    assert_read(cat(cat_features=TEXTS, one_hot_max_size=10).fit(X, y["binary"]), X)
    assert_asked(cat(cat_features=TEXTS).fit(X, y["binary"]), X, "statistics")


def test_catboost_probability_threshold():
    X, y = numeric()
    model = cat(learning_rate=0.5).fit(X, np.array(["no", "yes"])[y["binary"]])
    plain = model.predict(X)
    model.set_probability_threshold(0.7)
    assert (model.predict(X) != plain).any()
    assert assert_read(model, X).cutoff == 0.7


@pytest.mark.parametrize("or_equal", [True, False])
def test_float32_rounding_is_undone_exactly(or_equal):
    rng = np.random.default_rng(0)
    given = np.r_[rng.normal(size=2000) * 10.0 ** rng.integers(-44, 38, 2000), 0, 1, -1, 2**24, 0.5, 3.4028234e38]
    given = np.r_[given, given.astype(np.float32)] if or_equal else given.astype(np.float32).astype(float)
    zeros = np.zeros(len(given), np.int32)
    trees = base.join([len(given)], zeros, given.copy(), zeros, zeros.copy(), zeros.copy(), np.zeros((1, 1)))
    base.undo_float32(trees, or_equal)
    goes_left = np.less_equal if or_equal else np.less
    with np.errstate(over="ignore"):
        assert goes_left(trees.threshold.astype(np.float32), given).all()
        assert not goes_left(np.nextafter(trees.threshold, np.inf).astype(np.float32), given).any()


def test_integers_that_float32_merges():
    X = pd.DataFrame({"stamp": 1_700_000_000 + np.arange(0, 4000, 7)})
    for model in (DecisionTreeClassifier(), xgb(), lgbm()):
        assert_read(model.fit(X, X.stamp // 500 % 2), X)


def test_a_test_of_missing_alone_has_an_infinite_threshold():
    X = pd.DataFrame({"x": [1, 2, 3, np.nan, np.nan]})
    ensemble = assert_read(DecisionTreeClassifier().fit(X, X.x.isna()), X).ensemble
    assert ensemble.splits.threshold[0] == np.inf
    assert len(ensemble.thresholds(0)) == 0


@pytest.mark.parametrize(
    ("model", "winner"),
    [
        (sk.RandomForestClassifier(2, bootstrap=False), 0),
        (sk.GradientBoostingClassifier(n_estimators=2), 1),
        (sk.HistGradientBoostingClassifier(max_iter=2), 0),
        (xgb(), 0),
        (lgbm(), 0),
    ],
    ids=lambda v: type(v).__name__,
)
def test_who_wins_a_tie(model, winner):
    X = pd.DataFrame({"x": [0.0, 0, 1, 1] * 10})
    ensemble = read_ensemble(model.fit(X, [0, 1] * 20), X)
    assert model.predict(X)[0] == winner
    tie = np.ones((1, 2)) if len(ensemble.base) == 2 else np.zeros((1, 1))
    assert ensemble.decide(tie)[0] == winner


def test_whole_votes_are_exact_and_other_near_ties_go_to_the_model():
    X, y = numeric()
    forest = sk.RandomForestClassifier(**FEW).fit(X, y["binary"])
    assert read_ensemble(forest).tolerance == 0
    # A margin of 1e-9 is a probability of exactly 0.5 in float32, which XGBoost calls class 0.
    model = xgb(n_estimators=1, learning_rate=1e-9, base_score=0.5).fit(X, y["binary"])
    teacher = assert_read(model, X)
    assert teacher.ensemble.values.max() > 0
    assert not teacher.answer(frames.encode(teacher.schema, X)).labels.any()


def test_bagging_members_that_miss_a_class():
    X, y = numeric(missing=False)
    labels = np.where(np.arange(len(X)) < 2, 0, y["binary"] + 1)
    assert_read(sk.BaggingClassifier(max_samples=0.2, **FEW).fit(X, labels), X)


@pytest.mark.parametrize(
    ("model", "task", "reason"),
    [
        (sk.AdaBoostRegressor(**FEW), "value", "median"),
        (sk.BaggingClassifier(LogisticRegression(solver="liblinear"), **FEW), "binary", "not single trees"),
        (sk.GradientBoostingRegressor(init=LinearRegression(), **FEW), "value", "another model"),
        (xgb("multi", multi_strategy="multi_output_tree"), "multi", "vectors"),
        (xgb(booster="gblinear", max_depth=None), "binary", "linear"),
        (lgbm("value", linear_tree=True), "value", "linear"),
    ],
    ids=lambda v: type(v).__name__,
)
def test_what_is_not_a_sum_of_trees_is_asked(model, task, reason):
    X, y = numeric(missing=False)
    assert_asked(model.fit(X, y[task]), X, reason)
    with pytest.raises(onetree.ModelError, match=reason):
        read_ensemble(model, X)


def test_a_model_that_refuses_missing_values_is_left_to_say_so():
    X, y = numeric(missing=False)
    teacher = make_teacher(sk.GradientBoostingClassifier(**FEW).fit(X, y["binary"]), X)
    with pytest.raises(onetree.ModelError, match="NaN"):
        teacher.answer(np.array([[30, np.nan, 0.2, 1]]))


@pytest.mark.parametrize("model", [sk.HistGradientBoostingClassifier(max_iter=6), xgb(), lgbm()])
def test_an_unknown_category_is_missing(model):
    X, y = table()
    teacher = make_teacher(model.fit(X, y["binary"]), X)
    matrix = frames.encode(teacher.schema, X)
    matrix[:, 3] = UNSEEN
    blank = X.assign(job=X.job.where(X.age < 0))
    assert teacher.ensemble.accepts_unseen[3]
    assert_same(teacher, teacher.answer(matrix), model, blank)
    assert_same(teacher, teacher.ask(X.assign(job="astronaut")), model, blank)


def test_zero_as_missing():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(400, 3)) * (rng.random((400, 3)) < 0.6)
    y = (dense[:, 0] == 0) | (dense[:, 0] > 1)
    rows = sparse.csr_matrix(dense)
    model = xgb().fit(rows, y)
    assert (model.predict(rows) != model.predict(dense)).any()
    assert_asked(model, rows, "takes 0")
    assert_asked(xgb(missing=0).fit(dense, y), dense, "takes 0")
    assert_asked(lgbm(zero_as_missing=True).fit(dense, y), dense, "takes 0")
    for model in (sk.RandomForestClassifier(**FEW).fit(rows, y), lgbm().fit(rows, y)):
        teacher = make_teacher(model, rows)
        assert teacher.why_not is None
        assert_same(teacher, teacher.answer(dense), model, rows)


def test_early_stopping():
    X, y = table()
    held = [(X[300:], np.random.default_rng(0).permutation(y["binary"][300:]))]
    model = xgb(n_estimators=30, early_stopping_rounds=4).fit(X[:300], y["binary"][:300], eval_set=held, verbose=False)
    booster = model.get_booster()
    assert assert_read(model, X).ensemble.n_trees == model.best_iteration + 1 < booster.num_boosted_rounds()
    bare = make_teacher(booster, X)
    assert bare.ensemble.n_trees == booster.num_boosted_rounds()
    expected = booster.predict(xgboost.DMatrix(X, enable_categorical=True))
    np.testing.assert_allclose(bare.answer(frames.encode(bare.schema, X)).scores[:, 1], expected, atol=1e-6)
    stop = [lightgbm.early_stopping(4, verbose=False)]
    data = lightgbm.Dataset(X[:300], y["binary"][:300])
    valid = [lightgbm.Dataset(*held[0], reference=data)]
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(settings, data, 30, valid, callbacks=stop, keep_training_booster=True)
    assert read_ensemble(booster, X).n_trees == booster.best_iteration < booster.num_trees()


def test_xgboost_trees_with_pruned_nodes():
    X, y = numeric()
    model = xgb(tree_method="exact", gamma=4, max_depth=6, enable_categorical=False).fit(X, y["binary"])
    assert b'"num_deleted":"0"' not in model.get_booster()[:1].save_raw("json")
    assert_read(model, X)


@pytest.mark.parametrize("task", ["binary", "multi", "value"])
def test_native_boosters(task):
    X, y = table()
    numbers = numeric()[0]
    first, second, third = xgb(task).fit(X, y[task]), lgbm(task).fit(X, y[task]), cat(task).fit(numbers, y[task])
    bare = CatBoost(third.get_params() | {"loss_function": third.get_all_params()["loss_function"]})
    for wrapper, native, rows in (
        (first, first.get_booster(), X),
        (second, second.booster_, X),
        (third, bare.fit(numbers, y[task]), numbers),
    ):
        teacher = make_teacher(native, rows)
        assert teacher.why_not is None
        assert_same(teacher, teacher.answer(frames.encode(teacher.schema, rows)), wrapper, rows)
        assert_same(teacher, teacher.ask(rows), wrapper, rows)


def test_integer_columns_that_the_model_takes_for_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice([2, 5, 7, 40, 41, 90], 500), "size": rng.normal(size=500)})
    y = X.shop.isin([5, 40, 90]) ^ (X["size"] > 1)
    for model in (
        lgbm().fit(X, y, categorical_feature=["shop"]),
        sk.HistGradientBoostingClassifier(max_iter=6, categorical_features=["shop"]).fit(X, y),
        cat(cat_features=["shop"], one_hot_max_size=10).fit(X, y),
    ):
        assert set(assert_read(model, X).schema[0].categories) == {2, 5, 7, 40, 41, 90}
    model = xgb(feature_types=["c", "q"]).fit(X.to_numpy(), y)
    teacher = make_teacher(model, X)
    assert (teacher.why_not, teacher.schema[0].kind) == (None, "category")
    assert_same(teacher, teacher.answer(frames.encode(teacher.schema, X)), model, X.to_numpy())


@pytest.mark.parametrize("classes", [None, ("a", "b", "c")])
def test_a_tree_of_ours(classes):
    X, _ = table()
    assert_read(random_tree(X, 40, classes), X)


def test_a_wrong_reading_is_caught_at_the_thresholds(monkeypatch):
    X, y = numeric()
    monkeypatch.setattr("onetree.teachers.readers.scikit.undo_float32", lambda trees: None)
    model = sk.RandomForestRegressor(**FEW).fit(X, y["value"])
    assert_asked(model, X, "differ from its own answers")
    assert "at its thresholds" in make_teacher(model, None).why_not


def test_a_subclass_with_its_own_answers_is_asked():
    class Cautious(sk.RandomForestClassifier):
        def predict(self, X):
            return super().predict(X) * (np.asarray(X)[:, 0] != 44)

    X, y = numeric()
    assert_asked(Cautious(**FEW).fit(X, y["binary"]), X, "Cautious")


@pytest.mark.parametrize("model", [sk.RandomForestClassifier(**FEW), xgb(), lgbm()])
def test_one_class(model):
    if isinstance(model, xgboost.XGBModel) and not is_at_least("xgboost", "3.2"):
        pytest.skip("this XGBoost cannot fit one class")
    X, _ = numeric()
    teacher = make_teacher(model.fit(X, np.zeros(len(X), int)), X)
    answers = teacher.answer(frames.encode(teacher.schema, X))
    assert teacher.classes == (0,)
    assert (answers.labels == 0).all() and (answers.scores == 1).all()
