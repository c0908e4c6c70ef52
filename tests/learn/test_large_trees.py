"""Greedy growth to a limit, coarse bins, and trees that grow from a searched top."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import onetree
from onetree.learn import full_growth
from onetree.learn.binning import bin_columns
from onetree.learn.dtypes import GINI
from onetree.learn.large_trees import greedy_tree, unlimited_tree
from onetree.settings import SETTINGS
from tests.learn.naive import make

ROWS = np.random.default_rng(0).normal(size=(6000, 5))
NEW = np.random.default_rng(1).normal(size=(6000, 5))


def product(X):
    X = np.asarray(X)
    return X[:, 1] * X[:, 2] + 0.5 * X[:, 0]


def error(tree):
    return np.mean((tree.predict(NEW) - product(NEW)) ** 2)


def distil(model=product, **options):
    return onetree.distill(model, ROWS, **{"synthetic": 0, "holdout": 0, "derived": None} | options)


@pytest.fixture(autouse=True)
def small_scale(monkeypatch):
    monkeypatch.setattr(SETTINGS.large, "top_leaves", 8)
    monkeypatch.setattr(SETTINGS.large, "searched_branch_leaves", 16)
    monkeypatch.setattr(SETTINGS.large, "split_rows", 500)
    monkeypatch.setattr(full_growth, "BRANCH_ROWS", 1000)


def test_leaves_that_would_only_fit_noise_are_left_unused_and_others_are_not():
    def rough(X):
        return product(X) + np.sin(1e4 * np.asarray(X)[:, 3])  # no tree of these rows can follow the second term

    fair, ample = (distil(rough, max_leaves=leaves) for leaves in (100, 5000))
    errors = [np.mean((tree.predict(NEW) - rough(NEW)) ** 2) for tree in (fair, ample)]
    assert errors[1] < 1.05 * errors[0]
    assert distil(lambda X: np.sin(np.asarray(X)[:, 0]), max_leaves=1000).n_leaves > 900


def test_a_larger_budget_is_never_much_worse():
    errors = [error(distil(max_leaves=leaves, effort=0.5)) for leaves in (8, 9, 32, 33, 63, 64, 200)]
    assert all(later <= 1.03 * min(errors[:place]) for place, later in enumerate(errors) if place)
    assert errors[4] < 0.9 * error(distil(max_leaves=63, effort=0))


@pytest.mark.parametrize(
    "options", [{"max_leaves": 70}, {"max_leaves": 70, "effort": 0}, {"max_leaves": None, "synthetic": 3000}]
)
def test_limits_hold_on_any_number_of_threads(options):
    options = {"effort": 0.5, "max_depth": 9, "min_samples_leaf": 25, "monotonic": {"x0": 1}} | options
    one, many = distil(n_jobs=1, **options), distil(n_jobs=3, **options)
    assert np.array_equal(one.predict(NEW), many.predict(NEW))
    assert 8 < one.n_leaves <= (options["max_leaves"] or 240) and one.depth <= 9
    assert np.unique(one.apply(ROWS), return_counts=True)[1].min() >= 25
    assert (one.predict(NEW + np.eye(5)[0]) >= one.predict(NEW)).all()


@pytest.mark.parametrize("effort", [0, 0.5])
def test_large_trees_take_linear_leaves_and_defer(effort):
    options = {"max_leaves": 24, "effort": effort}
    assert error(distil(leaf_model="linear", **options)) < 0.6 * error(distil(**options))
    tree = distil(lambda X: product(X) > 0, defer=0.02, synthetic=10_000, **options)
    answered = ~tree.defers(NEW)
    assert answered.mean() > 0.1
    assert np.mean(tree.predict(NEW)[answered] != (product(NEW) > 0)[answered]) < 0.03


def test_a_tree_is_still_given_when_the_time_is_up():
    tree = distil(max_leaves=500, time_limit=1e-6)
    assert 1 < tree.n_leaves <= 500 and "time limit" in " ".join(tree.notes)


def test_greedy_growth_gives_a_branch_the_leaves_that_it_can_use():
    """Half of the rows are noise, which has most of the loss. The other half needs most of the leaves."""
    rng = np.random.default_rng(0)
    codes = np.column_stack([rng.integers(1, 3, 8000), rng.integers(1, 61, 8000)])
    y = np.where(codes[:, 0] == 1, 0.5 * rng.integers(2, size=8000), 0.7 + 0.005 * codes[:, 1])
    data = make(codes, y)
    tree = greedy_tree(data, 40, 1, bool)
    best_first = DecisionTreeRegressor(max_leaf_nodes=40).fit(codes, y)
    assert tree.leaves == 40
    assert tree.loss / 2 <= 1.001 * np.sum((best_first.predict(codes) - y) ** 2)
    assert np.allclose(tree.sums, data.count(tree).sums)


def test_leaves_for_lone_synthetic_rows_go_and_real_rows_keep_their_class():
    rng = np.random.default_rng(0)
    codes = rng.integers(1, 5000, (4000, 3))
    y = ((codes[:, 0] > 2500) ^ (rng.random(4000) < 0.05)).astype(int)
    data = make(codes, y)
    data.targets["real"][400:] = 0
    tree = unlimited_tree(data, 0.0, GINI, rng, 1, bool, 0.1)
    assert (tree.nodes["label"][tree.apply(data.codes[:400])] == y[:400]).all()
    assert tree.leaves < full_growth.grow_fully(data).leaves / 2


SHAPES = {
    "normal": lambda x: x.astype(np.float32),
    "skewed": lambda x: np.exp(5 * x),
    "times": lambda x: 1.7e9 + (1000 * x).round(),
    "mostly zero": lambda x: np.where(x < 1, 0, x),
    "sentinel": lambda x: np.where(x < 0.5, -1e9, x),
    "odd values": lambda x: np.select([x < -2, x < -1.8, x > 2.5, x > 2], [np.nan, -np.inf, np.inf, 1e308], x),
    "few values": lambda x: x.round(),
    "all missing": lambda x: x * np.nan,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_coarse_bins_are_ordered_tight_and_small(shape):
    values = SHAPES[shape](np.random.default_rng(0).normal(size=60_000))
    codes, (bins,) = bin_columns([values], [0], False, 1, coarse=True)
    codes, known = codes[:, 0], ~np.isnan(values)
    assert np.array_equal(codes > 0, known) and np.array_equal(np.bincount(codes), bins.counts)
    assert (bins.low[codes] <= values)[known].all() and (values <= bins.high[codes])[known].all()
    assert (bins.high[1:-1] < bins.low[2:]).all() and np.isin([bins.low[1:], bins.high[1:]], values).all()
    assert (bins.counts[bins.low < bins.high] < len(values) / 200).all()


def test_greedy_growth_on_coarse_bins_is_as_good_as_cart():
    X = np.random.default_rng(0).normal(size=(60_000, 3))
    y = np.sin(2 * X[:, 0]) + np.abs(X[:, 1])
    ours, cart = onetree.OneTreeRegressor(max_leaves=50, effort=0), DecisionTreeRegressor(max_leaf_nodes=50)
    own, theirs = (np.mean((model.fit(X, y).predict(X) - y) ** 2) for model in (ours, cart))
    assert own < 1.05 * theirs
