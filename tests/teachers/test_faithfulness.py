"""The model that is opened and asked is the user's own, and whatever casts doubt on that is said."""

import json
import pickle
import re
import sys
import warnings

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
import xgboost
from scipy import special
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import onetree
from onetree import ModelError
from onetree.data import frames
from onetree.teachers import load_model, make_teacher, save_model, teacher_of
from onetree.teachers.readers import scikit
from tests.teachers.models import assert_same, lgbm, numeric, one_hot, table, xgb
from tests.versions import is_at_least

SAVERS = {
    "model.skops": skops.io.dump,
    "model.pkl": lambda model, path: path.write_bytes(pickle.dumps(model)),
    "model.joblib": lambda model, path: joblib.dump(model, path, compress=3),
}


def forest():
    return RandomForestClassifier(3, random_state=0)


def saved_by(version, name, folder, monkeypatch):
    X, y = numeric(100)
    model = forest().fit(X, y["binary"])
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", version)
        SAVERS[name](model, folder / name)
    return model, X


@pytest.mark.parametrize("name", SAVERS)
def test_another_minor_version_is_refused_unless_allowed(name, tmp_path, monkeypatch):
    model, X = saved_by("1.2.2", name, tmp_path, monkeypatch)
    with pytest.raises(ModelError, match=r"pip install scikit-learn==1\.2\.2.*--allow-other-version"):
        load_model(tmp_path / name, trust_pickle=True)
    with pytest.warns(UserWarning, match=r"1\.2\.2"):
        teacher = make_teacher(load_model(tmp_path / name, trust_pickle=True, allow_other_version=True), X)
    assert_same(teacher, teacher.ask(X), model, X)
    assert len(teacher.notes) == 1 and "1.2.2" in teacher.notes[0]


@pytest.mark.parametrize("name", SAVERS)
def test_another_patch_version_opens_with_the_librarys_warning(name, tmp_path, monkeypatch):
    version = ".".join([*sklearn.__version__.split(".")[:2], "99"])
    _, X = saved_by(version, name, tmp_path, monkeypatch)
    with pytest.warns(sklearn.exceptions.InconsistentVersionWarning):
        (note,) = make_teacher(load_model(tmp_path / name, trust_pickle=True), X).notes
    assert version in note


def test_a_pickle_whose_code_has_gone_is_not_called_damaged(tmp_path, monkeypatch):
    saved_by("1.2.2", "model.pkl", tmp_path, monkeypatch)
    path = tmp_path / "model.pkl"
    path.write_bytes(path.read_bytes().replace(b"RandomForestClassifier", b"RandomForestClassifieR"))
    for allowed in (False, True):
        with pytest.raises(ModelError, match=r"scikit-learn==1\.2\.2"):
            load_model(path, trust_pickle=True, allow_other_version=allowed)
    path.write_bytes(b"\x80\x04cno_such_library\nModel\n.")
    with pytest.raises(ModelError, match="Cannot open.*no_such_library"):
        load_model(path, trust_pickle=True)


def test_the_settings_in_a_file_of_xgboost_1_are_kept(tmp_path):
    X, y = numeric()
    X = X.fillna(-999)
    model = xgb("multi", missing=-999).fit(X, y["multi"])
    booster, labels = model.get_booster().copy(), np.array(["low", "mid", "top"])
    settings = {"missing": -999, "n_estimators": 6, "classes_": labels.tolist(), "_estimator_type": "classifier"}
    booster.set_attr(scikit_learn=json.dumps(settings))
    booster.save_model(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert loaded.predict(X).tolist() == labels[model.predict(X)].tolist()
    teacher = make_teacher(loaded, X)
    assert_same(teacher, teacher.answer(frames.encode(teacher.schema, X)), loaded, X)
    assert teacher.notes == []


def test_what_a_format_loses_is_said(tmp_path):
    X, y = numeric()
    held = [(X[300:], 1 - y["binary"][300:])]
    model = xgb(early_stopping_rounds=2).fit(X[:300], y["binary"][:300], eval_set=held, verbose=False)
    model.save_model(tmp_path / "wrapper.ubj")
    model.get_booster().save_model(tmp_path / "booster.json")
    save_model(model, tmp_path / "ours.json")
    lgbm().fit(X, y["binary"] + 5).booster_.save_model(tmp_path / "lightgbm.txt")
    notes = {path.stem: " ".join(make_teacher(load_model(path), X).notes) for path in tmp_path.iterdir()}
    assert "missing=" in notes["wrapper"] and "early stopping" not in notes["wrapper"]
    assert "early stopping chose 1" in notes["booster"] and "class labels" in notes["lightgbm"]
    assert notes["ours"] == ""


def test_a_file_laid_out_as_lightgbm_2_wrote_it(tmp_path):
    X, y = numeric()
    model = lgbm().fit(X, y["binary"])
    text = re.sub(r"(?m)^(tree_sizes|leaf_weight|internal_weight|is_linear)=.*\n", "", model.booster_.model_to_string())
    (tmp_path / "old.txt").write_text(re.sub(r"version=v\d", "version=v2", text))
    teacher = make_teacher(loaded := load_model(tmp_path / "old.txt"), X)
    assert isinstance(loaded, lightgbm.Booster) and teacher.why_not is None
    assert_same(teacher, teacher.answer(frames.encode(teacher.schema, X)), model, X)


def test_a_file_that_this_xgboost_cannot_read_names_the_one_that_wrote_it(tmp_path):
    X, y = numeric()
    document = json.loads(xgb().fit(X, y["binary"]).get_booster().save_raw("json"))
    document["learner"]["objective"]["name"], document["version"] = "binary:yet-to-come", [99, 1, 0]
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ModelError, match=r"saved by XGBoost 99\.1\.0"):
        load_model(tmp_path / "model.json")


@pytest.mark.parametrize("name", ["model.json", "model.skops"])
def test_a_library_that_cannot_load_is_not_the_files_fault(name, tmp_path, monkeypatch):
    X, y = numeric()
    save_model(xgb().fit(X, y["binary"]), tmp_path / name)
    (tmp_path / "xgboost.py").write_text("raise ValueError('XGBoost Library could not be loaded.\\nInstall libomp.')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, xgboost.__name__)
    with pytest.raises(ModelError, match="cannot be loaded on this machine.*libomp"):
        load_model(tmp_path / name)


def test_a_models_warning_is_given_once_and_noted_without_identifiers():
    X = pd.DataFrame({"x": np.arange(50.0), "email": [f"p{i}@example.com" for i in range(50)]})

    def model(rows):
        warnings.warn("Calibration is stale for p7@example.com", stacklevel=1)
        warnings.warn("This spelling will go", FutureWarning, stacklevel=1)
        return rows.x > 9

    with warnings.catch_warnings(record=True, action="always") as caught:
        teacher = make_teacher(model, X)
        teacher.ask(X)
    assert [str(warning.message) for warning in caught] == ["Calibration is stale for p7@example.com"]
    assert teacher.notes == ["The model warned: Calibration is stale for ..."]


def test_warnings_about_our_own_probes_are_dropped():
    X, y = table()
    model = make_pipeline(one_hot(drop="first"), forest()).fit(X, y["binary"])
    with warnings.catch_warnings(action="error"):
        teacher = make_teacher(model, X)
        assert teacher.ensemble.accepts_unseen.any() and teacher.notes == []
    with pytest.warns(UserWarning, match="unknown categories"):
        teacher.ask(X.assign(job="astronaut"))
    assert "unknown categories" in teacher.notes[0]


@pytest.mark.parametrize("fault", ["raises", "misreads"])
def test_a_reader_that_breaks_shows_in_the_notes(fault, monkeypatch):
    X, y = numeric()
    model, read = forest().fit(X, y["binary"]), scikit.ForestReader.read

    def broken(self):
        trees = read(self)
        trees.threshold += 5 if fault == "misreads" else self.model.gone_
        return trees

    monkeypatch.setattr(scikit.ForestReader, "read", broken)
    teacher = make_teacher(model, X)
    assert_same(teacher, teacher.answer(frames.encode(teacher.schema, X)), model, X)
    assert ("gone_" if fault == "raises" else "differ") in teacher.notes[0]


def test_rows_that_a_model_may_refuse_can_be_tried():
    X, y = numeric(missing=False)
    matrix = frames.encode(frames.infer_schema(X), X)
    matrix[:, 0] = np.nan
    strict = sklearn.ensemble.GradientBoostingClassifier(n_estimators=2).fit(X, y["binary"])
    for model in (strict, strict.predict, lambda rows: rows.age * 1.5):
        assert make_teacher(model, X).try_answer(matrix) is None
    model = xgb().fit(X, y["binary"])
    assert make_teacher(model, X).try_answer(matrix).labels.tolist() == model.predict(X.assign(age=np.nan)).tolist()


@pytest.mark.parametrize("formula", [False, True])
def test_statsmodels_gets_its_columns_by_name(formula):
    sm = pytest.importorskip("statsmodels.api")
    X, y = numeric(missing=False)
    X = X[["age", "income"]].assign(const=1.0)
    model = sm.Logit.from_formula("y ~ income + age", X.assign(y=y["binary"])) if formula else sm.Logit(y["binary"], X)
    fitted, shuffled = model.fit(disp=False), X.iloc[:, ::-1].assign(other=2.0)
    np.testing.assert_allclose(make_teacher(fitted, shuffled).ask(shuffled).scores[:, 0], fitted.predict(X))
    with pytest.raises(ModelError, match="not fitted"):
        make_teacher(model, X)


def test_a_foreign_model_that_lists_its_columns_gets_them_in_order():
    class Weights:
        feature_names_ = ["a", "b"]

        def predict(self, rows):
            return np.asarray(rows) @ [1.5, 0]

    X = pd.DataFrame({"b": [1.0, 2, 3], "a": [4.0, 5, 6]})
    assert make_teacher(Weights(), X).ask(X).scores[:, 0].tolist() == [6, 7.5, 9]


@pytest.mark.skipif(not is_at_least("sklearn", "1.7"), reason="it records no names for a Polars frame")
def test_a_step_of_the_users_own_gets_the_frame_that_it_was_written_for():
    import polars as pl

    X, y = numeric(missing=False)
    cases = [
        (pl.from_pandas(X), lambda rows: rows.select(pl.col("age") / pl.col("income"))),
        (X.set_axis(range(4), axis=1), lambda rows: rows[[0, 1]]),
    ]
    for rows, step in cases:
        model = make_pipeline(FunctionTransformer(step), forest()).fit(rows, y["binary"])
        teacher = make_teacher(model, rows)
        assert_same(teacher, teacher.ask(rows), model, rows)


@pytest.mark.parametrize("options", [{"task": "classification"}, {"threshold": 0.5}, {"classes": (0, 1)}])
@pytest.mark.parametrize(
    "outputs",
    [
        lambda z: special.expit(z)[:, None],
        special.expit,
        lambda z: z[:, None],
        lambda z: np.column_stack([7 - z / 2, 7 + z / 2]),
        lambda z: special.log_softmax(np.column_stack([0 * z, z]), axis=1),
    ],
    ids=["sigmoid column", "sigmoid", "one logit", "logits", "log probabilities"],
)
def test_a_networks_outputs_become_probabilities(outputs, options):
    X = np.random.default_rng(0).normal(size=(300, 2))
    teacher = make_teacher(lambda rows: outputs(3 * rows[:, 0]), X, **options)
    answers = teacher.ask(X)
    assert teacher.classes == (0, 1) and answers.labels.tolist() == (X[:, 0] > 0).tolist()
    np.testing.assert_allclose(answers.scores[:, 1], special.expit(3 * X[:, 0]))


def test_probabilities_in_an_order_of_the_models_own():
    class Unlisted:
        def predict_proba(self, rows):
            return special.softmax(rows, axis=1)

        def predict(self, rows):
            return np.array(["low", "mid", "high"])[rows.argmax(axis=1)]

    X = np.random.default_rng(0).normal(size=(50, 3))
    teacher = make_teacher(Unlisted(), X)
    assert_same(teacher, teacher.ask(X), Unlisted(), X)
    assert teacher.classes == ("low", "mid", "high")


@pytest.mark.parametrize(
    "model",
    [
        lambda rows: rows[:, 0],
        lambda rows: np.column_stack([rows[:, 0] ** 2, rows[:, 0] ** 2 + rows[:, 0]]),
        lambda rows: np.clip(0.5 + rows[:, 0], 0, 1),
        lambda rows: np.where(rows[:, 0] > 0, 1, 0),
    ],
    ids=["one logit", "logits", "probabilities", "labels"],
)
@pytest.mark.parametrize("first", [0.3, -2.0])
def test_a_function_is_understood_as_in_the_fit_when_first_shown_one_row(model, first):
    X = np.random.default_rng(0).normal(size=(200, 1))
    tree = onetree.distill(model, X, task="classification", max_leaves=2, synthetic=0, holdout=0)
    assert teacher_of(tree, model, np.array([[first]])).ask(X).labels.tolist() == (X[:, 0] > 0).tolist()


def test_the_models_notes_reach_the_tree_and_a_later_audit(tmp_path):
    X, y = numeric()
    xgb().fit(X, y["binary"]).save_model(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    tree = onetree.distill(model, X, max_leaves=2, synthetic=0)
    assert "missing=" in str(tree) and "missing=" in str(onetree.audit(tree, model, X))
