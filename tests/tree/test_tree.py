import itertools
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse

import onetree
from onetree.tree import pruning
from onetree.tree.counting import fill_leaves
from onetree.tree.nodes import agreeing
from tests.samples import loans, random_tree

pytestmark = pytest.mark.filterwarnings("ignore::onetree.DataWarning")
X, _ = loans(400)
NEW = loans(300, seed=1)[0].assign(
    region=lambda f: f.region.where(f.index % 7 > 0, "abroad"), age=lambda f: f.age.where(f.index % 9 > 0)
)


def holds(condition, value):
    if pd.isna(value):
        return condition.missing
    if condition.codes is not None:
        return value in condition.categories if value in condition.column.categories else condition.unseen
    return (condition.low is None or value > condition.low) and (condition.high is None or value <= condition.high)


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_each_row_meets_exactly_the_rule_of_its_leaf(seed, leaves):
    tree = random_tree(X, leaves, seed=seed)
    rules = tree.rules()
    for row, leaf in zip(NEW[:60].to_dict("records"), tree.apply(NEW[:60]), strict=True):
        assert [r.leaf for r in rules if all(holds(c, row[c.column.name]) for c in r.conditions)] == [leaf]
        assert tree.apply(row) == [leaf]
    assert all(len({c.column.name for c in rule.conditions}) == len(rule.conditions) for rule in rules)


def test_every_kind_of_table_gives_the_same_answers():
    tree = random_tree(X, 60, ("a", "b", "c"))
    wanted = tree.predict(NEW).tolist()
    shuffled = NEW[NEW.columns[::-1]].assign(extra=1)
    forms = [
        shuffled,
        pl.from_pandas(NEW),
        pa.Table.from_pandas(NEW),
        NEW.to_numpy(),
        NEW.to_dict("records"),
        NEW.convert_dtypes(),
    ]
    for form in forms:
        assert tree.predict(form).tolist() == wanted
    for i in range(20):
        assert (
            tree.predict(NEW.iloc[[i]])[0]
            == tree.predict(NEW.iloc[i])[0]
            == tree.explain(NEW.iloc[i]).prediction
            == wanted[i]
        )
    assert tree.predict(NEW[:0]).shape == (0,)
    assert pickle.loads(pickle.dumps(tree)).predict(NEW).tolist() == wanted


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_arrays_of_any_memory_order(dtype):
    array = np.random.default_rng(0).integers(-3, 9, (40_000, 5)).astype(dtype)
    tree = random_tree(array[:500], 50, None)
    wanted = np.array([tree.answers[tree.router.path(row)[-1]] for row in array.tolist()])
    for form in array, np.asfortranarray(array), np.repeat(array, 2, axis=1)[:, ::2], sparse.csr_array(array):
        np.testing.assert_array_equal(tree.predict(form), wanted)
    np.testing.assert_array_equal(tree.predict(array[::-1]), wanted[::-1])


@pytest.mark.parametrize("rows", [1, 100])
def test_bad_rows_name_the_cause(rows):
    tree = random_tree(X, 60)
    with pytest.raises(onetree.OneTreeError, match="no column 'income'.*'Income '"):
        tree.predict(X[:rows].rename(columns={"income": "Income "}))
    with pytest.raises(onetree.OneTreeError, match="'age' must hold a number, but has 'old'"):
        tree.predict(X[:rows].assign(age="old"))
    with pytest.raises(onetree.OneTreeError, match="Expected 6 columns, but the rows have 2"):
        tree.predict(np.zeros((rows, 2)))
    with pytest.raises(onetree.OneTreeError, match="2 columns are named 'age'"):
        tree.predict(pd.concat([X[:rows], X[:rows].age], axis=1))


def prunings(tree, node=0):
    yield 1, tree.nodes.loss[node]
    if tree.splits.feature[node] >= 0:
        sides = (list(prunings(tree, side[node])) for side in (tree.splits.left, tree.splits.right))
        yield from ((a[0] + b[0], a[1] + b[1]) for a, b in itertools.product(*sides))


@given(st.integers(0, 10**6), st.sampled_from([None, ("a", "b", "c")]))
def test_pruning_equals_brute_force(seed, classes):
    tree = random_tree(X, 12, classes, seed)
    options = list(prunings(tree))
    for most in range(1, 12):
        pruned = tree.prune(most)
        assert pruned.n_leaves <= most and pruned.audit is None
        assert pruned.nodes.loss[pruned.leaves].sum() == pytest.approx(min(loss for n, loss in options if n <= most))


def test_pruning_past_the_table_is_best_for_its_size(monkeypatch):
    tree = random_tree(X, 600, None)
    monkeypatch.setattr(pruning, "TABLE_WORK", 1)
    quick = tree.prune(200)
    monkeypatch.undo()
    exact = tree.prune(quick.n_leaves)
    assert 190 <= quick.n_leaves <= 200
    assert quick.nodes.loss[quick.leaves].sum() == pytest.approx(exact.nodes.loss[exact.leaves].sum())


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_probabilities_move_the_least_that_agrees_with_the_label(seed, k):
    rng = np.random.default_rng(seed)
    means, label = rng.dirichlet(np.ones(k)), int(rng.integers(k))
    moved = agreeing(means[None], np.array([label]), None)[0]
    limits = [
        {"type": "eq", "fun": lambda p: p.sum() - 1},
        {"type": "ineq", "fun": lambda p: p[label] - np.delete(p, label)},
    ]
    nearest = optimize.minimize(lambda p: ((p - means) ** 2).sum(), means, constraints=limits, tol=1e-12).x
    assert moved.argmax() == label
    np.testing.assert_allclose(moved, nearest, atol=1e-5)


def test_reasons_are_the_conditions_that_moved_the_score_most():
    grid = pd.DataFrame(itertools.product(range(10), repeat=3), columns=["small", "large", "none"])
    tree = onetree.distill(lambda f: 1.5 * (f.small > 4) + 10.0 * (f.large > 4), grid, synthetic=0, holdout=0)
    assert tree.reasons(grid.iloc[[999, 0]]).tolist() == [
        ["large >= 5", "small >= 5", None],
        ["large <= 4", "small <= 4", None],
    ]
    assert tree.regions().loc[3, ["large >", "small >", "prediction"]].tolist() == [4, 4, 11.5]


def test_a_region_of_a_deferring_tree_leaves_out_the_values_that_are_deferred_on_the_way():
    rows = pd.DataFrame({"age": [20, 40, 60], "debt": [1, 9, np.nan], "job": ["clerk", "nurse", "pilot"]})
    text = """
    if age <= 30: return "yes"
    elif debt > 5: return defer
    elif job == "clerk": return "yes"
    else: return "no"
    """
    tree = onetree.from_text(text, rows)
    regions = tree.regions()
    assert regions["age missing"].tolist() == [False] * 4
    assert sorted(regions["debt missing"]) == [False, True, True, True]
    assert sorted(regions["job unseen"]) == [False, False, True, True]
    last = tree.apply({"age": 60, "debt": np.nan, "job": "pilot"})[0]
    assert regions.loc[last, ["debt missing", "job unseen"]].tolist() == [True, False]
    assert tree.defers({"age": 60, "debt": np.nan, "job": "baker"})[0]


def test_an_explanation_rounds_a_derived_value_but_not_across_its_threshold():
    tree = onetree.from_text('if a * b > 0.3: return "high"\nelse: return "low"', pd.DataFrame({"a": [1], "b": [2]}))
    assert tree.explain({"a": 0.1, "b": 7}).values == ("0.7",)
    assert tree.explain({"a": 0.1, "b": 3}).values == ("0.30000000000000004",)


def test_odd_text_stays_on_its_line():
    frame = pd.DataFrame({"a\nb": ["x, y", "\x1b[2J", "z"] * 9})
    text = str(onetree.distill(lambda f: np.where(f["a\nb"] == "z", "no\r", "sí"), frame, synthetic=0))
    assert '"a\\nb"' in text and "sí" in text and not re.search("[\r\x1b]", text)


def test_loading_printing_and_exporting_need_numpy_alone(tmp_path):
    onetree.distill(lambda f: f.age > 40, X, synthetic=0).save(tmp_path / "tree.json")
    code = (
        "import onetree, sys; t = onetree.load('tree.json'); str(t), str(t.audit), t.export('python'), t.export('sql');"
    )
    code += "t.predict({'age': 3}); print({'numba', 'pandas', 'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "set()"


def test_a_tree_cannot_be_changed_in_place():
    made = onetree.distill(lambda f: f.age > 40, X, synthetic=0)
    for tree in made, pickle.loads(pickle.dumps(made)):
        for array in tree.splits.threshold, tree.nodes.label, tree.answers, tree.leaves:
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1
        with pytest.raises(AttributeError):
            tree.classes = ("a", "b")
        tree.predict(X)[:] = True  # the answers are the caller's own
        assert tree.predict(X).tolist() == (X.age > 40).tolist()


@given(st.integers(0, 10**6), st.sampled_from([None, ("a", "b", "c")]))
def test_counting_rows_equals_a_group_by(seed, classes):
    rng, tree = np.random.default_rng(seed), random_tree(X, 8, classes, seed)
    scores, weights = rng.dirichlet(np.ones(3), len(X)), rng.uniform(0.5, 2, len(X))
    answers = (None, scores[:, :1]) if classes is None else (scores.argmax(axis=1), scores)
    ends = tree.router.route(X)
    filled = fill_leaves(tree, ends, *answers, weights)
    for node in tree.leaves:
        own, leaf = ends == node, filled.node(node)
        assert leaf.rows == own.sum()
        if not own.any():
            assert leaf.prediction == tree.node(node).prediction
        elif classes is None:
            assert leaf.prediction == pytest.approx(np.average(scores[own, 0], weights=weights[own]))
        else:
            assert leaf.label == np.bincount(answers[0][own], weights[own]).argmax()
            np.testing.assert_allclose(leaf.probabilities, np.average(scores[own], axis=0, weights=weights[own]))
