"""Pipelines and wrappers are read in the user's raw columns."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

import onetree
from onetree.data import frames
from onetree.data.schema import UNSEEN
from onetree.study.encoding import Form, make_encoder
from onetree.teachers import known_columns, make_teacher, read_ensemble, take_apart
from tests.teachers.models import (
    NUMBERS,
    TEXTS,
    assert_asked,
    assert_read,
    assert_same,
    at_thresholds,
    cat,
    lgbm,
    numeric,
    one_hot,
    table,
    xgb,
)

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:Found unknown categ")


def forest(n=6):
    return RandomForestClassifier(n, random_state=0)


def both(texts, numbers):
    return make_column_transformer((texts, TEXTS), (numbers, NUMBERS))


def ordinal():
    return pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)


STEPS = {
    "one-hot": lambda: [one_hot()],
    "dropped and rare": lambda: [one_hot(drop="first", max_categories=3, handle_unknown="infrequent_if_exist")],
    "scaled": lambda: [one_hot(pre.StandardScaler())],
    "scaled afterwards": lambda: [one_hot(), SimpleImputer(add_indicator=True), pre.MinMaxScaler(clip=True)],
    "imputed": lambda: [
        both(
            make_pipeline(SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder(handle_unknown="ignore")),
            make_pipeline(SimpleImputer(strategy="median"), pre.RobustScaler()),
        )
    ],
    "ordinal": lambda: [both(ordinal(), "passthrough")],
    "target": lambda: [both(pre.TargetEncoder(), pre.MaxAbsScaler())],
    "binned": lambda: [both(ordinal(), make_pipeline(SimpleImputer(), pre.KBinsDiscretizer(encode="ordinal")))],
    "selected": lambda: [one_hot(), SimpleImputer(), SelectKBest(k=6)],
    "as frames": lambda: [one_hot(pre.StandardScaler()).set_output(transform="pandas")],
}


@pytest.mark.parametrize(
    ("name", "final"), [*((name, forest) for name in STEPS), ("scaled", xgb), ("imputed", lgbm), ("as frames", cat)]
)
def test_column_wise_steps_are_folded(name, final):
    X, y = table()
    model = make_pipeline(*STEPS[name](), final()).fit(X, y["binary"])
    new = table(seed=1)[0].astype({"region": str})
    new.loc[::5, "region"] = "atlantis"
    assert assert_read(model, X, new).schema.names == list(X)


def test_sparse_one_hot_before_xgboost():
    X, y = table()
    X = X[TEXTS]
    model = make_pipeline(pre.OneHotEncoder(handle_unknown="ignore"), xgb()).fit(X, y["binary"])
    assert_read(model, X)


def test_codes_from_an_encoder_as_native_categories():
    X, y = table()
    for final in (
        xgb(feature_types=list("ccqqq")),
        HistGradientBoostingClassifier(max_iter=5, categorical_features=[0]),
    ):
        codes = pre.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        assert_read(make_pipeline(both(codes, pre.StandardScaler()), final).fit(X, y["binary"]), X)


def test_float32_columns_behind_a_scaler():
    X, y = numeric()
    X = X.astype(np.float32)
    model = make_pipeline(pre.StandardScaler(), forest()).fit(X, y["binary"])
    teacher = make_teacher(model, X)
    rows = at_thresholds(teacher.ensemble, X).astype(np.float32)
    assert_same(teacher, teacher.answer(frames.encode(teacher.schema, rows)), model, rows)


@pytest.mark.parametrize("step", [PCA(2), pre.Normalizer(), pre.FunctionTransformer(np.sin)])
def test_other_steps_are_asked(step):
    X, y = numeric(missing=False)
    X = X.astype(float)
    assert_asked(make_pipeline(step, forest()).fit(X, y["binary"]), X, type(step).__name__)


def test_an_encoded_integer_column_is_a_category_and_rows_need_not_show_every_value():
    X = pd.DataFrame({"shop": [10, 20, 30, 40] * 20, "size": np.arange(80.0)})
    encoder = make_column_transformer((pre.OneHotEncoder(), ["shop"]), remainder="passthrough")
    model = make_pipeline(encoder, forest()).fit(X, X.shop.isin([20, 40]))
    ensemble = assert_read(model, X[:2], X).ensemble
    assert ensemble.schema[0].categories == (10, 20, 30, 40)
    assert not ensemble.accepts_unseen[0]
    assert ensemble.accepts_missing.tolist() == [False, True]


def test_unseen_reaches_the_model_as_a_new_value_and_not_as_missing():
    X, y = table()
    model = make_pipeline(one_hot(), forest()).fit(X, X.job.isna())
    teacher = make_teacher(model, X)
    matrix = frames.encode(teacher.schema, X)
    matrix[:, 3] = UNSEEN
    assert_same(teacher, teacher.ask_matrix(matrix), model, X.assign(job="astronaut"))
    assert_same(teacher, teacher.answer(matrix), model, X.assign(job="astronaut"))


def test_an_encoder_that_knows_missing_as_none():
    X = pd.DataFrame({"job": pd.Series(["a", None, "b", "c"] * 10, dtype=object)})
    model = make_pipeline(pre.OneHotEncoder(handle_unknown="ignore"), forest()).fit(X, X.job.isna())
    teacher = assert_read(model, X)
    assert_same(teacher, teacher.ask(X.astype("str").where(X.notna())), model, X)


@pytest.mark.parametrize("make", [lambda: make_pipeline(one_hot(pre.StandardScaler()), forest()), xgb, lgbm])
def test_no_rows_are_needed_where_the_model_knows_its_columns(make):
    X, y = table()
    X = X.rename(columns={"debt ratio": "debt"})
    model = make().fit(X, y["multi"])
    teacher = make_teacher(model, None)
    assert read_ensemble(model).schema.names == list(X)
    assert [column.name for column in known_columns(model)] == TEXTS
    assert_same(teacher, teacher.answer(frames.encode(teacher.schema, X)), model, X)


def test_searches_frozen_models_and_a_vote_of_one():
    X, y = table()
    pipeline = make_pipeline(one_hot(), forest())
    search = GridSearchCV(pipeline, {"randomforestclassifier__max_depth": [2, 4]}, cv=2).fit(X, y["binary"])
    assert_read(search, X)
    assert_read(FrozenEstimator(search), X)
    assert take_apart(FrozenEstimator(search)).final is search.best_estimator_[-1]
    voted = make_pipeline(one_hot(), VotingClassifier([("only", xgb())], voting="soft"))
    assert assert_read(voted.fit(X, np.array(["low", "mid", "high"])[y["multi"]]), X).classes == ("high", "low", "mid")


def test_a_calibrated_model_is_asked_with_the_categories_that_it_needs():
    X, y = table()
    model = CalibratedClassifierCV(xgb(), cv=2).fit(X, y["binary"])
    assert_asked(model, X, "Calibrated")
    text = X.astype({"job": "str", "region": "str"}).where(X.notna())
    teacher = make_teacher(model, text)
    assert_same(teacher, teacher.ask(text), model, X)


@pytest.mark.parametrize("make", [lambda: forest(10), xgb])
def test_thresholded_models(make):
    X, y = numeric()
    for model in (
        FixedThresholdClassifier(make(), threshold=0.3),
        FixedThresholdClassifier(make(), threshold=0.3, pos_label=0),
        TunedThresholdClassifierCV(make(), cv=2, thresholds=10),
    ):
        teacher = assert_read(model.fit(X, y["binary"]), X, numeric(seed=1)[0])
        clear = np.abs(model.predict_proba(X)[:, 1] - teacher.cutoff) > 1e-6
        assert ((model.predict_proba(X)[:, 1] >= teacher.cutoff) == model.predict(X))[clear].all()


@pytest.mark.parametrize(
    "make", [lambda: forest(49), lambda: forest(10), xgb, lambda: CalibratedClassifierCV(xgb(), cv=2)]
)
@pytest.mark.parametrize("threshold", [0.3, 9 / 49])
def test_the_users_threshold(make, threshold):
    X, y = numeric()
    model, new = make().fit(X, y["binary"]), numeric(seed=1)[0]
    teacher = make_teacher(model, X, threshold=threshold)
    expected = model.predict_proba(new)[:, 1].astype(float) >= threshold
    assert (teacher.ensemble is None) == isinstance(model, CalibratedClassifierCV)
    assert (teacher.answer(frames.encode(teacher.schema, new)).labels == expected).all()
    assert (teacher.ask(new).labels == expected).all()


def test_a_threshold_needs_two_classes_and_a_probability():
    X, y = numeric()
    with pytest.raises(onetree.ModelError, match="two classes"):
        make_teacher(forest().fit(X, y["multi"]), X, threshold=0.3)
    with pytest.raises(onetree.OneTreeError, match="between 0 and 1"):
        make_teacher(forest().fit(X, y["binary"]), X, threshold=30)


def test_missing_values_are_accepted_column_by_column_without_a_call_for_each():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 60))).add_prefix("c")
    steps = make_column_transformer((SimpleImputer(), list(X)[:20]), remainder=pre.StandardScaler())
    model = make_pipeline(steps, AdaBoostClassifier(n_estimators=4)).fit(X, X.c0 + X.c59 > 0)
    with mock.patch.object(model, "predict_proba", wraps=model.predict_proba) as asked:
        assert read_ensemble(model, X).accepts_missing.tolist() == [True] * 20 + [False] * 40
    assert asked.call_count < 10


def test_dates_behind_the_encoder_that_fit_uses():
    X, y = table()
    X["opened"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * y["value"], unit="D")).as_unit("s").where(X.owner)
    model = make_pipeline(make_encoder(X, Form("onehot", True, True)), forest()).fit(X, y["binary"])
    assert len(assert_read(model, X).ensemble.thresholds(6))
    assert read_ensemble(model).schema[6].kind == "date"
