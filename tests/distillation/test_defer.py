"""Deferring trees, judged by a plain count on many new rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from xgboost import XGBClassifier

import onetree
from onetree.distillation.deriving import finding

QUICK = {"defer": 0.01, "synthetic": 20_000, "effort": 0.2, "holdout": 0}


def table(count, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 4)), columns=list("abcd"))
    return frame.assign(kind=pd.Categorical(rng.choice(["x", "y", "z"], count)))


def score(rows):
    return rows.a + 0.7 * rows.b + 0.4 * rows.c + (rows.kind == "x")


def line(rows):
    return np.where(score(rows) > 0.5, "yes", "no")


X, NEW = table(3000, 0), table(60_000, 1)


def answered_and_wrong(tree, wanted, rows=NEW, weights=None):
    answered = ~tree.defers(rows)
    weights = np.ones(len(rows)) if weights is None else np.asarray(weights)
    wrong = weights[answered] @ (tree.predict(rows)[answered] != np.asarray(wanted)[answered])
    return weights[answered].sum() / weights.sum(), wrong / max(weights[answered].sum(), 1e-9)


@pytest.fixture(scope="module")
def tree():
    return onetree.distill(line, X, max_leaves=16, **QUICK)


@pytest.fixture(scope="module")
def booster():
    noise = np.random.default_rng(0).normal(size=len(X))
    return XGBClassifier(n_estimators=30, max_depth=3, enable_categorical=True).fit(X, score(X) + noise > 0.5)


def test_more_leaves_answer_more_rows_within_the_bound(tree):
    trees = [onetree.distill(line, X, max_leaves=4, **QUICK), tree, onetree.distill(line, X, max_leaves=None, **QUICK)]
    shares, errors = zip(*(answered_and_wrong(each, line(NEW)) for each in trees), strict=True)
    assert 0 < shares[0] < shares[1] < shares[2] and max(errors) <= 0.01
    share, error = answered_and_wrong(onetree.distill(line, X, **QUICK), line(NEW))
    assert share > shares[0] and error <= 0.01


def test_it_answers_more_than_the_surest_leaves_of_a_plain_tree_even_if_those_are_picked_on_the_new_rows(tree):
    plain = onetree.distill(line, X, max_leaves=16, **QUICK | {"defer": None})
    leaves = plain.apply(NEW)
    rows, wrong = np.bincount(leaves), np.bincount(leaves, plain.predict(NEW) != line(NEW))
    order = np.argsort(wrong / rows)
    answered = rows[order].cumsum()
    best = answered[wrong[order].cumsum() <= 0.01 * answered].max(initial=0) / len(NEW)
    assert answered_and_wrong(tree, line(NEW))[0] > best + 0.2


@pytest.mark.parametrize(("count", "noise"), [(150, 1.0), (400, 0.0), (2500, 1.0), (2500, 0.0)])
def test_the_bound_holds_where_x_is_a_forests_training_data(count, noise):
    rows, new = X[list("abcd")][:count], NEW[list("abcd")][:20_000]
    y = rows.a + (rows.b > 0) + noise * np.random.default_rng(count).normal(size=count) > 0.5
    forest = RandomForestClassifier(20, random_state=0).fit(rows, y)
    share, error = answered_and_wrong(onetree.distill(forest, rows, max_leaves=12, **QUICK), forest.predict(new), new)
    assert share > 0.1 and error <= 0.01


def test_a_rare_class_does_not_hide_inside_the_bound():
    def fraud(rows):
        return rows.a + rows.b > 3.64  # 0.5% of rows

    tree = onetree.distill(fraud, table(8000, 2), max_leaves=12, **QUICK)
    is_missed = ~tree.defers(NEW) & (tree.predict(NEW) != fraud(NEW))
    assert is_missed[fraud(NEW)].mean() <= 0.1 and np.mean(tree.defers(NEW)) < 0.1


def test_a_dependence_that_synthetic_rows_break_is_seen_on_the_real_rows():
    def with_copies(rows):
        return rows.assign(d=np.where(np.arange(len(rows)) % 20 == 0, rows.c, rows.d))

    def model(rows):
        return (rows.a > 0) | (rows.c == rows.d)

    tree, new = onetree.distill(model, with_copies(X), max_leaves=8, **QUICK), with_copies(NEW)
    share, error = answered_and_wrong(tree, model(new), new)
    assert share > 0.45 and error <= 0.01


def test_every_pruning_keeps_the_bound_also_after_saving(tree, tmp_path):
    tree.save(tmp_path / "tree.json")
    loaded, wanted = onetree.load(tmp_path / "tree.json"), line(NEW)
    results = [answered_and_wrong(loaded.prune(leaves), wanted) for leaves in range(1, tree.n_leaves + 1)]
    assert max(error for _, error in results) <= 0.01
    assert results[0][0] == 0 and results[-4][0] > 0.3 and results[-1] == answered_and_wrong(tree, wanted)


def test_the_curve_is_what_new_rows_give(tree):
    shares, agreements = np.array(tree.origin["defer_curve"]).T
    share, error = answered_and_wrong(tree, line(NEW))
    nearest = np.abs(shares - share).argmin()
    assert shares[-1] == pytest.approx(1) and (np.diff(shares) >= 0).all() and agreements[-1] < 0.95
    assert shares[nearest] == pytest.approx(share, abs=0.03)
    assert agreements[nearest] == pytest.approx(1 - error, abs=0.004)


def test_with_a_cut_off_constraints_and_weights(booster):
    def weights(rows):
        return np.where(rows.b > 0, 5.0, 1.0)

    options = {"threshold": 0.25, "exclude": ["c"], "monotonic": {"a": 1}, "sample_weight": weights(X)}
    tree = onetree.distill(booster, X, max_leaves=12, **QUICK, **options)
    share, error = answered_and_wrong(tree, booster.predict_proba(NEW)[:, 1] >= 0.25, weights=weights(NEW))
    assert share > 0.45 and error <= 0.01 and "c" not in tree.used_features
    assert "The cost of exclude= (c): the share answered is" in str(tree)


def test_without_synthetic_rows_only_real_ones_confirm_the_bound():
    options = QUICK | {"synthetic": 0, "max_leaves": 8}
    share, error = answered_and_wrong(onetree.distill(line, table(20_000, 3), **options), line(NEW))
    assert share > 0.2 and error <= 0.01
    few = onetree.distill(line, X[:200], **options)
    assert few.defers(NEW).all() and "defers every row" in str(few)


@pytest.mark.parametrize(("tolerance", "options"), [(0.5, {}), (0.1, {"leaf_model": "linear", "max_leaves": 4})])
def test_values_agree_within_the_tolerance(tolerance, options):
    def price(rows):
        return np.maximum(rows.a, 0) * (3 + rows.b)

    tree = onetree.distill(price, X, tolerance=tolerance, **QUICK | {"max_leaves": 16} | options)
    answered = ~tree.defers(NEW)
    errors = np.abs(tree.predict(NEW)[answered].astype(float) - price(NEW)[answered])
    assert 0.45 < answered.mean() < 1 and np.mean(errors > tolerance) <= 0.01


def test_a_tree_that_can_answer_every_row_still_defers_unknown_values():
    tree = onetree.distill(lambda rows: (rows.kind == "x") & (rows.a > 0), X, **QUICK)
    assert tree.n_leaves == 3 and not tree.defers(NEW).any()
    with pytest.warns(onetree.DataWarning):
        assert tree.defers([{"kind": "new", "a": 1.0}, {"kind": "x", "a": None}]).all()


def test_the_fallback_is_asked_about_the_deferred_rows_alone(tree):
    asked = []

    def model(rows):
        asked.extend(rows.index)
        return line(rows)

    rows = NEW[:5000]
    deferred, answers = tree.defers(rows), tree.predict(rows, fallback=model)
    assert (answers[deferred] == line(rows)[deferred]).all()
    assert (answers[~deferred] == tree.predict(rows)[~deferred]).all()
    assert set(asked) == set(rows.index[deferred]) and len(asked) <= deferred.sum() + 32  # and twice 16, to wrap it


def test_a_function_as_fallback_may_give_a_class_that_it_has_not_yet(tree):
    def model(rows):
        return line(rows)

    rows = NEW[tree.defers(NEW)][:20]
    assert [tree.predict(rows[i : i + 1], fallback=model)[0] for i in range(20)] == line(rows).tolist()


def test_the_commands_defer_and_fall_back_on_files(booster, tmp_path, monkeypatch, capsys):
    from onetree.cli.app import main

    monkeypatch.chdir(tmp_path)
    booster.save_model("model.json")
    X.to_csv("old.csv", index=False)
    NEW[:3000].to_csv("new.csv", index_label="id")
    for command in (
        "distill model.json old.csv --defer 0.02 --synthetic 8000 --max-leaves 8 --exclude kind --out made",
        "predict made new.csv --keep id --proba --out alone.csv",
        "predict made new.csv --keep id --proba --fallback model.json --out both.csv",
    ):
        with pytest.raises(SystemExit) as ended:
            main(command.split())
        assert not ended.value.code, capsys.readouterr().err
    alone, both = pd.read_csv("alone.csv"), pd.read_csv("both.csv")
    deferred = both.deferred.to_numpy()
    assert 0.2 < deferred.mean() < 0.8 and (alone.prediction.isna() == deferred).all()
    assert both.probability_1[deferred].to_numpy() == pytest.approx(booster.predict_proba(NEW[:3000])[deferred, 1])
    assert np.mean(both.prediction != booster.predict(NEW[:3000])) <= 0.02


def test_dask_frames_defer_and_fall_back(booster):
    frame = pytest.importorskip("dask.dataframe").from_pandas(X, npartitions=3)
    tree = onetree.distill(booster, frame, max_leaves=6, **QUICK)
    assert tree.to_json() == onetree.distill(booster, X, max_leaves=6, **QUICK).to_json()
    wanted = tree.predict(X, fallback=booster)
    assert (tree.predict(frame, fallback=booster).compute() == wanted).all()
    assert (onetree.predict(tree, frame, fallback=booster).compute().prediction == wanted).all()


def test_an_estimator_falls_back_on_its_teacher():
    rows, new = X[list("abc")], NEW[list("abc")][:5000]
    fitted = onetree.OneTreeClassifier(RandomForestClassifier(10), max_leaves=6, **QUICK).fit(rows, line(X))
    deferred = fitted.tree_.defers(new)
    assert deferred.any() and np.mean(fitted.predict(new) != fitted.teacher_.predict(new)) <= 0.01
    np.testing.assert_allclose(fitted.predict_proba(new)[deferred], fitted.teacher_.predict_proba(new[deferred]))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (line, {"defer": 1}, "between 0 and 1"),
        (line, {"defer": 1e-9}, "the least that can be confirmed"),
        (line, {"tolerance": 1}, "defer=, which was not given"),
        (line, {"defer": 0.01, "tolerance": 1}, "tolerance is for regression"),
        (score, {"defer": 0.01}, "needs tolerance"),
        (line, {"defer": 0.01, "fidelity": 0.9}, "not both"),
        (line, {"defer": 0.01, "match": "probability"}, "cannot go with"),
    ],
)
def test_bad_options_name_the_cause(model, options, message):
    with pytest.raises(onetree.OneTreeError, match=message):
        onetree.distill(model, X, **options)


def test_the_fallback_gets_the_models_categories_however_a_batch_orders_them(booster):
    tree = onetree.distill(booster, X, max_leaves=4, **QUICK)
    rows = NEW[tree.defers(NEW)][:200]
    for given in rows, rows.assign(kind=rows.kind.cat.reorder_categories(["z", "x", "y"])), rows.astype({"kind": str}):
        np.testing.assert_allclose(tree.predict_proba(given, fallback=booster), booster.predict_proba(rows), atol=1e-6)


def test_a_handful_of_rows_supports_no_answer_however_well_they_agree():
    tree = onetree.distill(line, X[line(X) == "no"][:10], **QUICK)
    assert tree.defers(NEW).all() and "too few rows" in str(tree)


def test_weighted_sums_are_searched_for_once_and_answer_more_rows(tree, monkeypatch):
    searches, search = [], finding.sum_columns
    monkeypatch.setattr(finding, "sum_columns", lambda *given: searches.append(1) or search(*given))
    slanted = onetree.distill(line, X, max_leaves=16, derived="search", **QUICK)
    share, error = answered_and_wrong(slanted, line(NEW))
    assert len(searches) == 1 and error <= 0.01 and share > answered_and_wrong(tree, line(NEW))[0]
