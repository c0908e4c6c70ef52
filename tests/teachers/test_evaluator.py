"""The compiled evaluator against a naive twin that walks one row down one tree."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from onetree.data import frames
from onetree.data.schema import UNSEEN
from onetree.teachers import make_teacher, read_ensemble
from onetree.teachers.evaluator import CodeEvaluator, Evaluator
from onetree.tree.splits import LEAF
from tests.samples import random_tree
from tests.teachers.models import assert_same, one_hot, table, xgb


def naive_sums(ensemble, matrix):
    splits, sums = ensemble.splits, []
    for row in matrix:
        leaves = []
        for node in ensemble.roots:
            while splits.feature[node] != LEAF:
                node = (splits.left if splits.goes_left(node, row[splits.feature[node]]) else splits.right)[node]
            leaves.append(node)
        sums.append(ensemble.base + ensemble.leaf_values(np.array(leaves)).sum(axis=0))
    return np.array(sums)


def random_codes(schema, matrix, rng, count):
    levels = []
    for column, values in zip(schema, matrix.T, strict=True):
        few = np.unique(rng.choice(values[~np.isnan(values)], rng.choice([1, 3, 200])))
        levels.append(np.r_[np.nan, np.arange(len(column.categories)) if column.kind == "category" else few])
    codes = np.column_stack([rng.integers(len(own), size=count) for own in levels]).astype(np.uint16)
    return levels, codes, np.column_stack([own[codes[:, j]] for j, own in enumerate(levels)])


@pytest.mark.parametrize("seed", range(12))
def test_random_trees(seed):
    rng = np.random.default_rng(seed)
    X = table(300, seed)[0].assign(shop=rng.integers(rng.choice([2, 31, 33, 100]), size=300).astype(str))
    tree = random_tree(X, rng.choice([1, 2, 30, 300]), rng.choice([None, "abc"]), seed, chain=rng.choice([0, 100]))
    ensemble = read_ensemble(tree, X)
    count = [1, 63, 64, 65, 2048, 2049][seed % 6]
    levels, codes, matrix = random_codes(ensemble.schema, frames.encode(ensemble.schema, X), rng, count)
    assert np.array_equal(CodeEvaluator(ensemble, levels).sums(codes), naive_sums(ensemble, matrix))
    matrix[::3, 3], matrix[::5, 1], matrix[::7, 2] = UNSEEN, np.inf, -np.inf
    assert np.array_equal(Evaluator(ensemble).sums(matrix), naive_sums(ensemble, matrix))


@pytest.mark.parametrize(
    "model", [xgb("multi", n_estimators=50), make_pipeline(one_hot(), RandomForestClassifier(90, random_state=0))]
)
def test_many_rows_on_any_number_of_threads(model):
    X, y = table()
    teacher = make_teacher(model.fit(X, y["multi"]), X)
    levels, codes, matrix = random_codes(
        teacher.schema, frames.encode(teacher.schema, X), np.random.default_rng(0), 20_000
    )
    one, three, coded = teacher.answer(matrix, 1), teacher.answer(matrix, 3), teacher.labeller(levels)(codes)
    assert CodeEvaluator(teacher.ensemble, levels).keys  # so that sorting the rows is tested too
    assert np.array_equal(one.scores, three.scores)
    np.testing.assert_allclose(coded.scores, one.scores, atol=1e-6)
    np.testing.assert_allclose(teacher.ask_matrix(matrix).scores, one.scores, atol=1e-5)
    assert np.array_equal(teacher.ask_matrix(matrix).labels, one.labels)
    assert teacher.answer(matrix[:0]).scores.shape == teacher.labeller(levels)(codes[:0]).scores.shape == (0, 3)


def test_more_thresholds_than_sixteen_bits_hold():
    X = pd.DataFrame({"x": np.arange(140_000.0)})
    model = DecisionTreeRegressor().fit(X, X.x)
    teacher = make_teacher(model, X)
    assert len(teacher.ensemble.thresholds(0)) == len(X) - 1
    assert_same(teacher, teacher.answer(X.to_numpy()), model, X)
    assert np.array_equal(teacher.answer(X.to_numpy() + 0.6).scores[:-1, 0], X.x[1:])


def test_thresholds_come_once_per_use():
    X, y = table()
    model = RandomForestClassifier(3, random_state=0).fit(X[["age", "debt ratio"]], y["binary"])
    theirs = np.concatenate([member.tree_.threshold[member.tree_.feature == 1] for member in model])
    np.testing.assert_allclose(read_ensemble(model).thresholds(1), np.sort(theirs), rtol=1e-6)
