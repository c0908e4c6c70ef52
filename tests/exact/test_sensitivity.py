import json

import numpy as np
import pandas as pd
import pytest

from onetree import OneTreeError, exact_tree, sensitivity
from tests.exact.cases import JOBS, KINDS, TASKS, case, predict
from tests.samples import random_tree


def rows_to_try(X):
    return [X.iloc[[i]] for i in (0, 1, int(X.b.isna().to_numpy().argmax()))]


def nearest_changes(model, row, cells):
    """By brute force: {(column, direction): value} for numbers, and a key for each other change."""
    now, found = predict(model, row)[0], {}
    for name, current in row.iloc[0].items():
        values = JOBS if name == "job" else np.sort(cells[name].dropna().unique())
        values = [*values, *[np.nan] * int(cells[name].isna().any())]
        said = predict(model, row.iloc[[0] * len(values)].assign(**{name: values}))
        for value in (value for value, answer in zip(values, said, strict=True) if answer != now):
            if name == "job" or np.isnan(value):
                found[name, "to", value if value == value else None] = None
            elif value < current:
                found[name, "down"] = value
            elif value > current:
                found.setdefault((name, "up"), value)
    return found


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kind", KINDS)
def test_single_changes_against_brute_force(kind, task):
    model, X, _, cells, _ = case(kind, task)
    for row in rows_to_try(X)[1:]:
        result, found = sensitivity(model, row), {}
        for change in result.changes:
            changed = row.assign(**{change.column: np.nan if change.value is None else change.value})
            if change.column == "job":
                changed = changed.astype({"job": object})
            assert predict(model, changed)[0] == change.prediction != result.prediction
            if task == "regression":
                assert change.shift == pytest.approx(change.prediction - result.prediction)
            if change.direction != "to":
                found[change.column, change.direction] = change.value
                assert change.distance == abs(change.value - row[change.column].iloc[0])
            elif change.current is not None:
                found[change.column, "to", change.value] = None
        assert found == nearest_changes(model, row, cells)
        assert len(result.to_frame()) == len(result.changes)
        json.dumps(result.to_dict(), allow_nan=False)


def distances(row, cells, X):
    total = 0
    for name, current in row.iloc[0].items():
        if name == "job":
            total += np.where(cells.job == current, 0, np.where(cells.job.isin(JOBS), 1, np.inf))
        elif np.isnan(current):
            total += cells[name].notna()
        else:
            total += (np.abs(cells[name] - current) / (X[name].max() - X[name].min())).fillna(np.inf)
    return total


@pytest.mark.parametrize("task", TASKS[:2])
@pytest.mark.parametrize("kind", KINDS)
def test_smallest_flip_against_brute_force(kind, task):
    model, X, _, cells, _ = case(kind, task)
    for row, fixed in zip(rows_to_try(X), ([], ["a"], ["c"]), strict=True):
        axes = [[*cells[n].unique()] * (n not in fixed) + [row[n].iloc[0]] for n in X]
        around = pd.MultiIndex.from_product(axes, names=list(X)).to_frame(index=False)
        other = predict(model, around) != predict(model, row)[0]
        least = np.where(other, distances(row, around, X), np.inf).min()
        result = sensitivity(model, row, X, fixed=fixed)
        assert result.can_flip == (least < np.inf)
        assert not {change.column for change in result.changes} & set(fixed)
        if result.can_flip:
            flip = result.flip
            assert flip.is_smallest and flip.distance == pytest.approx(least)
            assert flip.row == result.row | flip.changes and not set(flip.changes) & set(fixed)
            assert predict(model, pd.DataFrame([flip.row]))[0] == flip.prediction != result.prediction


def test_a_tree_gives_what_its_model_gives():
    model, X, *_ = case("pipeline", "multiclass")
    tree = exact_tree(model)
    for row in rows_to_try(X)[:2]:
        ours, theirs = sensitivity(tree, row.iloc[0].to_dict(), X), sensitivity(model, row, X)
        found = [{(c.column, c.direction, c.value, c.prediction) for c in each.changes} for each in (ours, theirs)]
        assert found[0] == found[1]
        assert ours.flip.distance == pytest.approx(theirs.flip.distance)


def test_dates():
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=50), "x": np.arange(50.0) % 7})
    tree = random_tree(X, 12, seed=1)
    result = sensitivity(tree, X.iloc[[20]])
    assert any(change.column == "day" for change in result.changes)
    for change in result.changes:
        assert tree.predict(result.row | {change.column: change.value})[0] == change.prediction != result.prediction


def test_threshold_and_shift():
    model, X, *_ = case("forest", "binary")
    scores = model.predict_proba(X)[:, 1]
    i = int(np.argmin(np.abs(scores - 0.4)))
    result = sensitivity(model, X.iloc[i], threshold=0.25)
    assert result.prediction == 1 and result.probability == scores[i] and result.changes
    for change in result.changes:
        after = model.predict_proba(X.iloc[[i]].assign(**{change.column: change.value}).astype(float))[0, 1]
        assert after < 0.25 and change.shift == pytest.approx(after - scores[i])


def test_nothing_free_and_bad_input():
    model, X, *_ = case("boosting", "binary")
    assert "No change of the free columns" in str(sensitivity(model, X[:1], fixed=["a", "b", "c"]))
    with pytest.raises(OneTreeError, match="one row"):
        sensitivity(model, X)
    with pytest.raises(OneTreeError, match="no column 'z'"):
        sensitivity(model, X[:1], fixed="z")
    with pytest.raises(OneTreeError, match="'a' is missing"):
        sensitivity(model, X[:1].assign(a=np.nan))
