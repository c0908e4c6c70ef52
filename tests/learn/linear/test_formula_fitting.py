"""Finished formulas: short, in the user's units, clipped, and stable on awkward columns."""

import numpy as np
import pytest

from onetree.learn.linear.candidates import Regression
from onetree.learn.linear.formula_fitting import fit_formula, shortest
from onetree.tree.splits import rows_of_nodes


def fit(columns, y, most_terms=3, categories=(), weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    data = Regression(dict(enumerate(columns)), frozenset(categories), np.asarray(y, float), weights)
    return fit_formula(data, np.arange(len(y)), most_terms)


def coefficients(formula):
    return {(term.feature, term.code): term.coefficient for term in formula.terms}


def apply(formula, columns):
    return formula(dict(enumerate(columns)), np.arange(len(columns[0])))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_an_exact_formula_comes_back_as_it_was_written(rng):
    area, age, other, kind = (
        rng.uniform(30, 200, 500),
        rng.uniform(0, 80, 500),
        rng.random(500),
        rng.integers(5, size=500),
    )
    formula, _ = fit([area, age, other, kind], 1200 + 85 * area - 900 * age + 0.5e4 * (kind == 3), 4, [3])
    assert formula.constant == 1200
    assert coefficients(formula) == {(0, None): 85, (1, None): -900, (3, 3): 5000}


@pytest.mark.parametrize("seed", range(10))
def test_rounding_is_short_and_costs_little(seed):
    rng = np.random.default_rng(seed)
    scales, standard = 10.0 ** rng.integers(-6, 9, size=(3, 1)), rng.normal(size=(3, 2000))
    columns, weights = (standard + rng.integers(2000, size=(3, 1))) * scales, rng.uniform(0.2, 3, 2000)
    y = rng.uniform(1, 3, 3) @ standard + rng.normal(size=2000)
    formula, error = fit(columns, y, weights=weights)
    design, roots = np.column_stack([np.ones(2000), *standard]), np.sqrt(weights)
    least = np.linalg.lstsq(design * roots[:, None], y * roots, rcond=None)[1][0]
    assert error == pytest.approx(np.sum(weights * (apply(formula, columns) - y) ** 2))
    assert error < 1.011 * least
    assert [term.coefficient for term in formula.terms] == [float(f"{term.coefficient:.3g}") for term in formula.terms]


def test_a_formula_never_runs_away(rng):
    columns = rng.uniform(10, 20, (2, 300))
    y = 3 * columns[0] - 2 * columns[1] + rng.normal(size=300)
    formula, _ = fit(columns, y)
    wild = apply(formula, rng.choice([-np.inf, -1e300, 0, 15, 1e9, np.inf, np.nan], (2, 200)))
    assert y.min() <= wild.min() < wild.max() <= y.max()
    assert [(term.low, term.high) for term in formula.terms] == [(10, 20), (10, 20)]


def test_a_formula_stops_at_a_floor_that_noise_hides(rng):
    x = rng.uniform(-1, 9, 5000)
    y = x.clip(0) + 0.3 * rng.normal(size=5000)
    assert y.min() < -0.7
    assert abs(fit([x], y)[0].low) < 0.15


def test_a_missing_number_stands_for_the_value_that_the_model_gives_it(rng):
    x, z = rng.uniform(0, 100, (2, 1000))
    x[:150] = np.nan
    formula, error = fit([x, z], 2 * np.where(np.isnan(x), 80, x) + z)
    assert {term.feature: term.fill for term in formula.terms}[0] == 80
    assert error < 1e-3


def test_collinear_and_constant_columns_are_left_out(rng):
    x = rng.normal(size=2000)
    columns = [x, 1.8 * x + 32, x + 1e-6 * rng.normal(size=2000), np.full(2000, 7.0), np.full(2000, np.nan)]
    formula, _ = fit(columns, 5 * x + 1e6 * (columns[2] - x))
    assert len(formula.terms) == 1
    assert abs(formula.terms[0].coefficient) <= 5.1


def test_infinite_and_outlying_inputs_do_not_flatten_a_slope(rng):
    x = rng.uniform(0, 10, 2000)
    x[:4] = np.inf, -np.inf, 999_999, 1e200
    formula, _ = fit([x], 4 * x.clip(0, 10) + 0.3 * rng.normal(size=2000))
    assert coefficients(formula) == {(0, None): 4}
    assert formula.terms[0].high <= 10.2


@pytest.mark.parametrize("rows", [1, 2, 6])
def test_a_tiny_leaf_keeps_a_constant(rng, rows):
    x = rng.normal(size=(2, rows))
    assert fit(x, x[0])[0] is None


def test_noise_seldom_earns_a_term(rng):
    assert sum(fit(rng.normal(size=(5, 60)), rng.normal(size=60))[0] is not None for _ in range(100)) <= 15


def test_a_term_must_take_a_share_off_the_error(rng):
    x, noise = rng.normal(size=(2, 10_000)), rng.normal(size=10_000)
    assert [len(fit(x, x[0] + weak * x[1] + noise)[0].terms) for weak in (0.04, 0.12)] == [1, 2]


def test_terms_are_found_among_many_columns_and_categories(rng):
    columns = [*rng.normal(size=(150, 3000)), rng.integers(200, size=3000)]
    formula, _ = fit(columns, 100 * columns[77] + columns[149] + 7 * (columns[150] == 123), categories=[150])
    assert coefficients(formula) == {(77, None): 100, (149, None): 1, (150, 123): 7}


def test_shortest_is_the_number_with_fewest_digits(rng):
    assert [shortest(1234.5, 1190, 1260), shortest(0.31, -0.1, 0.4), shortest(-0.987, -1.01, -0.9)] == [1200, 0, -1]
    for _ in range(200):
        low, value, high = np.sort(rng.integers(1, 3000) + rng.integers(0, 10 ** rng.integers(1, 4), 3)).tolist()
        digits = [len(str(number).rstrip("0")) for number in range(low, high + 1)]
        found = shortest(value, low, high)
        assert low <= found <= high
        assert len(str(int(found)).rstrip("0")) == min(digits)


def test_each_node_gets_the_rows_of_the_leaves_below_it():
    left, right, ends = np.array([1, 3, -1, -1, -1]), np.array([2, 4, -1, -1, -1]), np.array([2, 4, 3, 2, 4])
    assert [sorted(rows) for rows in rows_of_nodes(left, right, ends)] == [
        [0, 1, 2, 3, 4],
        [1, 2, 4],
        [0, 3],
        [2],
        [1, 4],
    ]
