import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

import onetree
from tests.samples import loans

X, RISK = loans(3000)
NEW = loans(3000, seed=1)[0]
QUICK = {"synthetic": 6000, "n_jobs": 1}


def score(rows):
    return 4 * rows["debt ratio"] - rows.owner - 1.0


def segment(rows):
    return (rows.region == "east") & (rows.age >= 60)


def test_a_planted_change_comes_out_as_its_segment():
    def old(rows):
        return np.where(score(rows) > 0, "refer", "accept")

    def new(rows):
        return np.where(segment(rows), "refer", old(rows))

    comparison = onetree.compare(old, new, X, **QUICK)
    assert comparison.share == (old(X) != new(X)).mean() and list(comparison.changes) == ["accept -> refer"]
    wanted = np.where(old(NEW) != new(NEW), "accept -> refer", "same")
    assert (comparison.tree.predict(NEW) == wanted).mean() > 0.998 and comparison.tree.audit.fidelity > 0.99
    assert "region is east" in str(comparison) and "age >= 60" in str(comparison) and "Warning" not in str(comparison)


def test_a_segment_is_found_where_few_of_its_rows_change():
    def old(rows):
        return (rows["debt ratio"] * 7919 + rows.age * 0.618) % 1 > 0.5  # no small tree follows this

    def new(rows):
        return (rows["debt ratio"] * 7919 + rows.age * 0.618) % 1 > 0.5 - 0.2 * segment(rows)

    comparison = onetree.compare(old, new, X, **QUICK)
    assert comparison.share < 0.03
    changed = 1 - comparison.tree.predict_proba(NEW)[:, 0]
    assert changed[segment(NEW)].mean() == pytest.approx(0.2, abs=0.05) and changed[~segment(NEW)].mean() < 0.002
    assert "region is east" in str(comparison).split("Where they differ most:\n")[1].splitlines()[0]


@pytest.mark.parametrize("tolerance", [None, 0.5])
def test_values_give_the_size_of_the_difference(tolerance):
    comparison = onetree.compare(score, lambda rows: score(rows) - 3 * segment(rows), X, tolerance=tolerance, **QUICK)
    assert comparison.share == pytest.approx(segment(X).mean()) == comparison.changes["lower"]
    assert comparison.mean_difference == pytest.approx(-3 * segment(X).mean()) == -comparison.mean_absolute_difference
    answers = comparison.tree.predict(NEW)
    if tolerance is None:
        np.testing.assert_allclose(answers, -3 * segment(NEW), atol=1e-4)
    else:
        assert answers.tolist() == np.where(segment(NEW), "lower", "same").tolist()


@pytest.fixture(scope="module")
def model():
    return HistGradientBoostingClassifier(max_iter=15, random_state=0).fit(X[["age", "debt ratio", "job"]], RISK > 0.7)


def test_a_tree_against_its_model_in_a_frame_a_file_and_dask(model, tmp_path):
    columns = ["age", "debt ratio", "job"]
    tree = onetree.distill(model, X, max_leaves=3, class_names={False: "accept", True: "refer"}, **QUICK)
    wanted = ((tree.predict(NEW) == "refer") != model.predict(NEW[columns])).mean()
    NEW.to_csv(tmp_path / "new.csv", index=False)
    for rows in NEW, tmp_path / "new.csv", dd.from_pandas(NEW[columns], npartitions=3):
        comparison = onetree.compare(tree, model, rows, max_leaves=3, synthetic=0)
        assert comparison.share == wanted and set(comparison.changes) == {"accept -> refer", "refer -> accept"}
        assert set(comparison.tree.feature_names) == set(columns)


def test_the_same_model_twice_differs_nowhere(model):
    comparison = onetree.compare(model, model, X, **QUICK)
    assert comparison.share == 0 and comparison.tree.n_leaves == 1 and len(str(comparison).splitlines()) == 1


def test_many_classes_name_their_commonest_changes():
    rows = pd.DataFrame({"age": np.arange(600) % 60})
    comparison = onetree.compare(lambda f: f.age // 10, lambda f: np.minimum(f.age // 10, 4), rows, synthetic=0)
    assert comparison.changes == {"5 -> 4": pytest.approx(1 / 6)}


def test_unlike_models_are_refused(model):
    with pytest.raises(onetree.OneTreeError, match="first gives classes and the second gives values"):
        onetree.compare(model, score, X)
    with pytest.raises(onetree.OneTreeError, match="no class in common"):
        onetree.compare(model, lambda rows: np.where(rows.age > 40, "old", "young"), X)


def test_a_small_difference_between_large_values_counts():
    comparison = onetree.compare(
        lambda rows: 1.7e9 + score(rows), lambda rows: 1.7e9 + 600 + score(rows), X, synthetic=0
    )
    assert comparison.share == 1 and comparison.mean_difference == pytest.approx(600)


def test_options_may_name_columns_that_neither_reads(model):
    tree = onetree.compare(
        model, model, X, exclude=["region", 0], labels={"owner": "-", "age": "years"}, synthetic=0
    ).tree
    assert tree.origin["options"]["exclude"] == ["age"] and tree.labels == {"age": "years"}
    with pytest.raises(onetree.OneTreeError, match="no column 'outcom'"):
        onetree.compare(model, model, X, target="outcom")


def test_a_comparison_of_values_says_its_means_in_words():
    rows = pd.DataFrame({"age": np.arange(400.0)})
    first, second = (lambda f: f.age + 0.5), (lambda f: f.age + 0.5 + np.where(f.age < 100, -8, 1))
    text = str(onetree.compare(first, second, rows, synthetic=0, holdout=0))
    assert "On average the second is 1.25 lower than the first, and the two are 2.75 apart." in text
    assert "The second averages 8 lower on 100 rows." in text
