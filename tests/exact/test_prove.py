import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier

from onetree import OneTreeError, distill, exact_tree, prove
from tests.exact.cases import KINDS, TASKS, case, every_cell, predict
from tests.samples import random_tree


def small_tree(model, X, leaves=10, **options):
    return distill(model, X, max_leaves=leaves, synthetic=0, holdout=0, n_jobs=1, **options)


def check_counterexample(leaf, tree, model):
    row = pd.DataFrame([leaf.counterexample]).fillna(np.nan)
    assert tree.apply(row)[0] == leaf.leaf
    assert predict(model, row)[0] == leaf.model_answer != leaf.prediction


def meets(conditions, rows):
    passes = np.ones(len(rows), bool)
    for test in conditions:
        values = rows[test.column.name]
        if test.codes is None:
            known = (values > (-np.inf if test.low is None else test.low)) & (
                values <= (np.inf if test.high is None else test.high)
            )
        else:
            known = values.isin(test.categories) | (~values.isin(test.column.categories) & test.unseen)
        passes &= np.where(values.isna(), test.missing, known)
    return passes


def check_cores(proof, tree, X, cells, wrong):
    for leaf in proof.leaves:
        if leaf.core:
            assert not (wrong & meets(leaf.core, cells) & (tree.apply(cells) == leaf.leaf)).any()
            assert 0 < leaf.core_rows == (meets(leaf.core, X) & (tree.apply(X) == leaf.leaf)).sum()
    assert proof.core_share + proof.proven_share > 0.2


@pytest.mark.parametrize("task", TASKS[:2])
@pytest.mark.parametrize("kind", KINDS)
def test_each_leaf_against_brute_force(kind, task):
    model, X, *_ = case(kind, task)
    tree = small_tree(model, X, 5)
    cells = every_cell(model, X, tree)
    wrong = tree.predict(cells) != predict(model, cells)
    refuted, without_missing = (set(tree.apply(cells[rows])) for rows in (wrong, wrong & cells.notna().all(axis=1)))
    for options, expected in (({}, refuted), ({"X": X}, refuted), ({"missing": False}, without_missing)):
        proof = prove(tree, model, **options)
        assert [leaf.status for leaf in proof.leaves] == [
            "refuted" if i in expected else "proven" for i in range(tree.n_leaves)
        ]
        for i in expected:
            check_counterexample(proof.leaves[i], tree, model)
        if "X" in options:
            check_cores(proof, tree, X, cells, wrong)
        if "missing" not in options:
            assert proof.proven_share == pytest.approx(np.mean(~np.isin(tree.apply(X), list(refuted))))
            assert {leaf.leaf for leaf in proof.leaves if leaf.needs_missing} <= refuted - without_missing


@pytest.mark.parametrize("kind", KINDS)
def test_error_bounds_against_brute_force(kind):
    model, X, *_ = case(kind, "regression")
    tree = small_tree(model, X, 6)
    cells = every_cell(model, X, tree)
    largest = pd.Series(np.abs(tree.predict(cells) - predict(model, cells))).groupby(tree.apply(cells)).max()
    for rows in (None, X):
        proof = prove(tree, model, rows)
        for leaf, error in zip(proof.leaves, largest, strict=True):
            assert leaf.error_at_least <= error <= leaf.error_at_most <= 1.011 * leaf.error_at_least + 1e-4
            if error:
                check_counterexample(leaf, tree, model)
        assert proof.error_at_least <= largest.max() <= proof.error_at_most
    tolerance = float(largest.sort_values().iloc[2])  # right on one leaf's largest error
    proof = prove(tree, model, X, tolerance=tolerance)
    check_cores(proof, tree, X, cells, np.abs(tree.predict(cells) - predict(model, cells)) > tolerance)
    statuses = [leaf.status for leaf in proof.leaves]
    assert statuses == ["proven" if error <= tolerance else "refuted" for error in largest]


@pytest.mark.parametrize("task", TASKS)
def test_an_exact_tree_is_proven(task):
    model, X, *_ = case("xgboost", task)
    proof = prove(exact_tree(model), model, X)
    assert proof.is_proven and proof.proven_share == 1
    assert "for every input" in str(proof)


def test_rows_outside_the_region_do_not_count_as_proven():
    model, X, *_ = case("forest", "binary")
    within = {"a": (0, 0.25)}
    proof = prove(exact_tree(model, within=within), model, X, within=within)
    assert proof.is_proven and proof.proven_share == pytest.approx((X.a <= 0.25).mean())
    assert "0 <= a <= 0.25" in str(proof)


def test_the_trees_threshold_is_followed():
    model = case("lightgbm", "binary").model
    tree = exact_tree(model, threshold=0.2)
    assert prove(tree, model).is_proven
    assert prove(dataclasses.replace(tree, threshold=None), model).counts["refuted"] > 0


@pytest.mark.parametrize("kind", ["pipeline", "xgboost"])
def test_a_tree_that_knows_fewer_categories_than_the_model(kind):
    model, X, *_ = case(kind, "binary")
    tree = random_tree(X[X.job != "nurse"].astype({"job": str}), 30, (0, 1))
    cells = every_cell(model, X, tree)
    refuted = set(tree.apply(cells[tree.predict(cells) != predict(model, cells)]))
    proof = prove(tree, model)
    assert {leaf.leaf for leaf in proof.leaves if leaf.status == "refuted"} == refuted
    for i in refuted:
        check_counterexample(proof.leaves[i], tree, model)


def test_out_of_time_is_undecided_and_still_json():
    model, X, *_ = case("forest", "regression")
    proof = prove(small_tree(model, X), model, time_limit=1e-9)
    assert proof.timed_out and proof.counts == {"proven": 0, "refuted": 0, "undecided": 10}
    assert json.loads(proof.to_json())["error_at_most"] is None
    assert "time limit" in str(proof)


def test_threads_change_nothing():
    X, y = load_wine(return_X_y=True)
    forest = RandomForestClassifier(15, max_depth=3, random_state=0).fit(X, y)
    tree = small_tree(forest, X, 8)
    assert prove(tree, forest, n_jobs=1) == prove(tree, forest, n_jobs=2)


def test_bad_input():
    model, X, *_ = case("forest", "binary")
    tree = exact_tree(model)
    with pytest.raises(OneTreeError, match="Tree and then the model"):
        prove(model, tree)
    with pytest.raises(OneTreeError):
        prove(tree, case("forest", "regression").model)
    with pytest.raises(OneTreeError, match="columns"):
        prove(tree, case("xgboost", "binary").model)
