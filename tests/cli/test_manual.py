"""The manual's commands run as they are written, and its reference lists what there is."""

import inspect
import re
import shlex
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import onetree
from onetree.teachers import save_model
from tests.samples import loans

DOCS = Path(__file__).parents[2] / "docs"


def test_the_shell_examples_run(run):
    xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
    X, _ = loans(900)
    X = X.assign(sex=["f", "m"] * 450).astype({"region": "category", "sex": "category"})
    y = (X["debt ratio"] > 0.4) & (X.age < 60)
    table = X.assign(default=y.astype(int), id=range(900), opened=pd.date_range("2024-01-01", periods=900, freq="3h"))
    table[:600].to_csv("loans.csv", index=False)
    table[600:].to_csv("next-month.csv", index=False)
    Path("loans").mkdir()
    for path in "this-month.parquet", "loans/part-1.parquet":
        table[600:].to_parquet(path)
    small = {"n_estimators": 12, "max_depth": 2, "n_jobs": 1, "random_state": 0}
    X, y = X[:600], table.default[:600]
    xgboost.XGBClassifier(enable_categorical=True, **small).fit(X, y).save_model("model.json")
    save_model(lightgbm.LGBMClassifier(verbose=-1, **small).fit(X, y), "model.skops")
    joblib.dump(RandomForestClassifier(**small).fit(X[["age", "income", "debt ratio"]], y), "forest.joblib")

    blocks = re.findall(r"^```sh\n(.*?)^```", (DOCS / "commands.md").read_text(encoding="utf-8"), re.S | re.M)
    for line in "".join(blocks).splitlines():
        program, *arguments = shlex.split(line)
        done = run(*arguments)
        assert (program, done.code) == ("onetree", 0), f"{line}\n{done.err}"
    assert list(pd.read_excel("scored.xlsx").id.astype(int)) == list(table.id[600:])
    assert '"debt ratio"' in Path("score.sql").read_text(encoding="utf-8")


def test_the_reference_has_every_public_name_with_its_real_parameters():
    page = (DOCS / "reference.md").read_text(encoding="utf-8")
    assert [name for name in onetree.__all__ if not re.search(rf"`{name}[`(]", page)] == []
    for heading, home in ("Names in `onetree`", onetree), ("`Tree`", onetree.Tree), ("`plot`", onetree.plot):
        section = page.partition(f"## {heading}\n")[2].partition("\n## ")[0]
        for name, listed in re.findall(r"^\| \[?`(\w+)\((.*?)\)`", section, re.M):
            real = inspect.signature(getattr(home, name)).parameters
            for parameter, _, default in (part.partition("=") for part in listed.split(", ") if part[:1].isalpha()):
                assert parameter in real and default in ("", repr(real[parameter].default)), (name, parameter)
