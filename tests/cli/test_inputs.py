"""What reaches the results from a file is what the file holds: its names, its text and its rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

import onetree
from onetree.teachers import save_model
from tests.samples import loans


def test_a_tree_from_lightgbm_has_the_names_of_the_file(run):
    lightgbm = pytest.importorskip("lightgbm")
    X, risk = loans(600)
    X = X[["debt ratio", "job"]].rename(columns={"job": "job title"})
    model = lightgbm.LGBMClassifier(n_estimators=4, num_leaves=4, n_jobs=1, verbose=-1).fit(X, risk > 0.7)
    model.booster_.save_model("model.txt")
    X.assign(id=range(600)).to_csv("loans.csv", index=False)
    for command in (["distill", "--synthetic", 0], ["exact"]):
        done = run(command[0], "model.txt", "loans.csv", *command[1:], "--out", command[0])
        assert done.code == 0, done.err
        tree = onetree.load(f"{command[0]}/tree.json")
        assert sorted(tree.used_features) == list(X)
        assert np.mean(tree.predict(X) == model.predict(X)) > 0.97
        assert run("audit", command[0], "model.txt", "loans.csv", "--min-fidelity", 0.9).code == 0


@pytest.mark.parametrize(("encoding", "town"), [("cp1250", "Łódź"), ("cp1252", "Zürich"), ("cp932", "東京")])
def test_a_code_page_is_named_and_never_guessed(run, encoding, town):
    X = pd.DataFrame({"town": [town, "Lyon"] * 20})
    save_model(make_pipeline(OrdinalEncoder(), DecisionTreeClassifier()).fit(X, ["far", "near"] * 20), "model.skops")
    X.to_csv("towns.csv", index=False, encoding=encoding)
    assert run("distill", "model.skops", "towns.csv", "--encoding", encoding, "--out", "tree").code == 0
    done = run("predict", "tree", "towns.csv", "--keep", "town", "--encoding", encoding)
    assert done.out.splitlines()[1:3] == [f"{town},far", "Lyon,near"]

    refused = run("predict", "tree", "towns.csv")
    assert (refused.code, refused.out) == (2, "") and "--encoding cp1252" in refused.err
    assert "not a text encoding" in run("predict", "tree", "towns.csv", "--encoding", "zip").err


@pytest.mark.parametrize("name", ["rows.csv", "rows.xlsx"])
@pytest.mark.parametrize("empty", [0, 3])
def test_an_empty_row_cannot_shift_the_answers(run, saved, name, empty):
    rows = saved.new[:6].astype(object)
    rows.iloc[[empty, 5]] = None
    write = pd.DataFrame.to_csv if name.endswith("csv") else pd.DataFrame.to_excel
    write(rows, name, index=False)
    refused = run("predict", saved.tree_json, name, "--out", "scored.csv")
    assert refused.code == 2 and f"Row {empty + 2} is empty" in refused.err and not Path("scored.csv").exists()
    with pytest.raises(onetree.OneTreeError, match="is empty"):
        saved.tree.predict(name)

    whole = saved.new[:5].drop(index=empty)
    keyed = run("predict", saved.tree_json, name, "--keep", "id").out.splitlines()[1:]
    assert keyed == [f"{key},{answer}" for key, answer in zip(whole.id, saved.tree.predict(whole), strict=True)]

    write(rows.drop(index=empty), name, index=False)  # an empty row at the end shifts nothing
    assert list(saved.tree.predict(name)) == list(saved.tree.predict(whole))
