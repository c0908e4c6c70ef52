import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import onetree
from tests.samples import loans

QUICK = ["--grid", "depth=2,4", "--grid", "trees=3,6", "--folds", 2, "--synthetic", 300, "--n-jobs", 1]


@pytest.fixture
def table(run):
    X, risk = loans(300)
    table = X.assign(
        since=pd.date_range("2020-01-13", periods=300), zone=X.age % 3, y=np.where(risk > 1, "bad", "good")
    )
    table.to_csv("loans.csv", sep=";", decimal=",", index=False, date_format="%d/%m/%Y")
    return table


@pytest.mark.parametrize("family", ["random_forest", "xgboost"])
def test_from_a_file_to_results_that_the_other_commands_open(run, table, family):
    pytest.importorskip("xgboost" if family == "xgboost" else "sklearn")
    options = ["--threshold", 0.6, "--exclude", "job", "--monotonic", "debt ratio=-1", "--categorical", "zone"]
    command = ["fit", "loans.csv", "--target", "Y", "--families", family, "--out", "out", *QUICK, *options]
    done = run(*command, "--grid", f"{family}.depth=none,3")
    assert done.code == 0, done.err
    assert all(words in done.out for words in ("Leaderboard", "(winner)", "distilled tree", "direct tree"))
    assert "Leaderboard" in Path("out/report.html").read_text(encoding="utf-8")
    grid = json.loads(Path("out/study.json").read_text())["grid"]
    assert [tuple(trial["settings"].values()) for trial in grid] == [(None, 3), (None, 6), (3, 3), (3, 6)]
    tree, model = onetree.load("out/tree.json"), onetree.load_model("out/model.skops")
    assert (tree.threshold, tree.monotonic) == (0.6, {"debt ratio": -1})

    agreement = np.mean((tree.predict(table) == "good") == (model.predict_proba(table)[:, 1] >= 0.6))
    assert ((model.predict(table) == "good") == (model.predict_proba(table)[:, 1] >= 0.6)).all()
    audited = run("audit", "out/tree.json", "out/model.skops", "loans.csv", "--json")
    assert json.loads(audited.out)["fidelity"] == pytest.approx(agreement)
    assert run("distill", "out/model.skops", "loans.csv", "--synthetic", 0, "--out", "again").code == 0
    assert [column.kind for column in onetree.load("again/tree.json").schema] == [column.kind for column in tree.schema]
    assert onetree.load("again/tree.json").threshold == 0.6
    assert "--force" in run(*command).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--target", "regoin"], "Nearest: 'region'"), (["--target", "y", "--grid", "depth"], "--grid takes")],
)
def test_bad_input_writes_nothing(run, table, arguments, message):
    done = run("fit", "loans.csv", *arguments)
    assert (done.code, done.out) == (2, "")
    assert message in done.err
    assert [path.name for path in Path().iterdir()] == ["loans.csv"]


def test_cross_validation_on_a_cluster_gives_the_same_study(run, table):
    distributed = pytest.importorskip("distributed")
    command = ["fit", "loans.csv", "--target", "y", "--families", "tree,random_forest", *QUICK]
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "dashboard_address": None}
    with distributed.LocalCluster(
        host="127.0.0.1", scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
    ) as cluster:
        done = run(*command, "--scheduler", cluster.scheduler_address, "--out", "there")
        assert done.code == 0, done.err
        assert sum(prefix.state_counts["memory"] for prefix in cluster.scheduler.task_prefixes.values()) >= 12
    assert run(*command, "--out", "here").code == 0
    for name in "study.json", "tree.json":
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes()


POSTS = "Page total likes,Type,Category,Post Month,Post Weekday,Post Hour,Paid"


@pytest.mark.parametrize(
    ("name", "arguments", "features"),
    [
        ("dataset_Facebook.csv", ["--target", "Lifetime Post Total Reach", "--features", POSTS], 7),
        ("bank.csv", ["--target", "y"], 16),
        ("titanic.csv", ["--target", "Survived"], 7),
    ],
)
def test_published_files_go_to_a_report(run, data_folder, name, arguments, features):
    done = run("fit", data_folder / "raw" / name, *arguments, "--families", "tree,gradient_boosting", *QUICK)
    assert done.code == 0, done.err
    assert len(json.loads(Path("onetree-out/study.json").read_text(encoding="utf-8"))["features"]) == features
    assert onetree.load("onetree-out/tree.json").audit.fidelity > 0.7
