"""Node statistics, pruning and TAO against their naive twins, under every part of the objective."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onetree.learn.objective import Prices
from tests.learn import naive
from tests.learn.naive import make, seeds


def small_case(seed, regression):
    """A few rows, an objective with a random choice of its parts, and a poor tree."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, [12, 12, 7], (150, 3))
    y = (codes[:, 0] / 12 + (codes[:, 2] % 3 == 1) + (codes[:, 1] > codes[:, 0]) + rng.random(150)) / 4
    data = make(codes, y if regression else np.digitize(y, [0.4, 0.7]), rng.integers(1, 9, 150) / 4, is_set=[2])
    tree = data.prune(data.grow(data.single_leaf(), splits=7, sample=12), -1e9)
    tree.nodes["source"] = rng.integers(2, size=len(tree.nodes))
    unit = 0.1 if regression else 1
    data.columns["price"] = unit * rng.random(3) * rng.integers(2)
    data = replace(
        data,
        prices=Prices(*unit * rng.random(3) * [2, 0.03, 2] * rng.integers(2, size=3)),
        defer_cost=rng.choice([np.inf, 0.25 * unit]),
        surcharges=None if regression else rng.random(3) * rng.integers(2),
    )
    return data, data.count(tree)


@given(seeds, st.booleans())
def test_statistics_match_a_naive_count(seed, regression):
    data, tree = small_case(seed, regression)
    rows, visits = data.all_rows(), naive.reach(tree.nodes, data.codes)
    tree = data.count(tree, rows)
    assert tree.apply(data.codes).tolist() == [naive.path(tree.nodes, row)[-1] for row in data.codes]
    for node, members in zip(tree.nodes, visits, strict=True):
        assert sorted(rows[node["start"] : node["end"]]) == np.flatnonzero(members).tolist()
        assert (node["real"], node["weight"]) == pytest.approx((members.sum(), data.targets["weight"][members].sum()))
        assert node["loss"] == pytest.approx(naive.row_losses(data, members)[members].sum(), abs=1e-5)
        answered = naive.row_losses(replace(data, defer_cost=np.inf), members)[members].sum()
        assert node["defers"] == (answered > data.defer_cost * node["weight"])
    assert tree.cost() == pytest.approx(naive.subtrees(data, tree.nodes, visits)[-1][0], abs=1e-5)


@given(seeds, st.booleans(), st.floats(0, 3), st.integers(1, 8))
def test_pruning_finds_the_cheapest_of_all_subtrees(seed, regression, alpha, leaves):
    data, tree = small_case(seed, regression)
    options = naive.subtrees(data, tree.nodes, naive.reach(tree.nodes, data.codes))
    pruned, small = data.prune(tree, alpha), data.prune_to(tree, leaves)
    assert pruned.cost(alpha) == pytest.approx(min(cost + alpha * size for cost, size in options), abs=1e-5)
    assert small.cost() == pytest.approx(min(cost for cost, size in options if size <= leaves), abs=1e-5)
    assert small.leaves <= leaves and data.count(pruned).cost() == pytest.approx(pruned.cost())


@given(seeds, st.booleans())
def test_tao_gives_the_root_the_best_of_all_tests(seed, regression):
    data, tree = small_case(seed, regression)
    data = replace(data, prices=data.prices._replace(change=0.0))
    tree = data.prune(tree, -1e9)
    nodes, visits = tree.nodes, naive.reach(tree.nodes, data.codes)
    tolls = data.prices.row * nodes["depth"][:, None] * data.targets["weight"]
    losses = np.array([naive.row_losses(data, members) for members in visits]) + tolls

    def below(at):
        return np.array([losses[naive.path(nodes, row, at)[-1], i] for i, row in enumerate(data.codes)])

    a, b = below(nodes["left"][0]), below(nodes["right"][0])
    best = min(
        price + min(np.where(side, a, b).sum(), np.where(side, b, a).sum())
        for side, price in naive.every_test(data)
        if len(set(side[a != b])) == 2
    )
    refitted = data.tao(tree, alpha=-1e9).nodes  # at this alpha, no subtree is dropped
    side = naive.reach(refitted, data.codes)[nodes["left"][0]]
    assert np.where(side, a, b).sum() + naive.price(data, refitted[0], []) <= best + 1e-4


@given(seeds, st.booleans())
def test_tao_never_raises_the_cost(seed, regression):
    data, tree = small_case(seed, regression)
    tree = data.prune(tree)
    assert data.prune(data.tao(tree, sample=10)).cost() <= tree.cost() + 1e-5


@pytest.mark.parametrize(("first_column", "first_cut"), [(0, 497), (0, 100), (1, 500)])
def test_tao_on_a_sample_of_a_large_nodes_rows_ends_as_it_does_on_all(first_column, first_cut):
    rng = np.random.default_rng(first_cut)
    codes = rng.integers(1, 1000, (100_000, 3))
    data = make(codes, 1 * np.where(codes[:, 0] <= 503, codes[:, 1] > 300, codes[:, 2] > 800), np.ones(len(codes)))
    exact = data.prune(data.tao(data.prune(data.grow(data.single_leaf(), splits=3, first_column=0))))
    tree = exact._replace(nodes=exact.nodes.copy())
    tree.nodes["feature"][0], tree.nodes["cut"][0] = first_column, first_cut
    for _ in range(2):  # the first pass brings a far cut near
        tree = data.prune(data.tao(tree, sample=300))
    assert exact.loss == tree.loss == 0 and tree.nodes["cut"][0] == 503
