import json

import numpy as np
import pytest

import onetree
from onetree.cli import main
from onetree.teachers import save_model
from tests.exact.cases import case
from tests.versions import is_at_least


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds model.skops, data.csv and a small tree.json."""
    monkeypatch.chdir(tmp_path)
    model, X, y, *_ = case("pipeline", "binary")
    save_model(model, "model.skops")
    X.assign(y=y).to_csv("data.csv", index=False)
    onetree.distill(model, X, max_leaves=4, synthetic=0).save("tree.json")

    def run(line, code=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        printed = capsys.readouterr()
        assert (stop.value.code or 0) == code, printed.err
        return printed.err if code == 2 else printed.out

    return run


def test_exact_then_prove(command, tmp_path):
    _, _, _, cells, said = case("pipeline", "binary")
    assert command("exact model.skops --optimal --out all").startswith("Exact tree with")
    np.testing.assert_array_equal(onetree.load("all/tree.json").predict(cells), said)
    assert "--force" in command("exact model.skops --out all", 2)
    assert "100.0% of the real rows" in command("prove all model.skops data.csv --require")
    region = "--within a=0.1:0.3 --within b=:0 --within job=nurse,pilot --no-missing"
    assert "0.1 <= a <= 0.3; b <= 0; job in {nurse, pilot}" in command(f"exact model.skops {region} --threshold 0.3")
    assert onetree.load("onetree-exact/tree.json").threshold == 0.3
    command(f"prove onetree-exact model.skops {region} --require")
    command("prove onetree-exact model.skops --require", 1)
    assert "distill" in command("exact model.skops data.csv --within-data --max-leaves 2 --out none", 2)
    assert not (tmp_path / "none").exists()
    assert "LOW:HIGH" in command("exact model.skops --within a=3", 2)


def test_prove_as_json_with_a_report(command, tmp_path):
    model, X, *_ = case("pipeline", "binary")
    printed = json.loads(command("prove tree.json model.skops data.csv --json --report proof.html"))
    assert printed == onetree.prove(onetree.load("tree.json"), model, X).to_dict()
    assert "What is proven" in (tmp_path / "proof.html").read_text(encoding="utf-8")
    assert "input" in command("prove tree.json model.skops --report tree.json --force", 2)


@pytest.mark.parametrize(
    "line",
    [
        "distill old.skops data.csv --max-leaves 2 --synthetic 0",
        "audit tree.json old.skops data.csv",
        "report tree.json old.skops data.csv",
        "exact old.skops",
        "prove tree.json old.skops",
        "explain tree.json data.csv --model old.skops",
    ],
)
def test_every_command_refuses_another_version_unless_allowed(command, line, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.2.2")
        save_model(case("pipeline", "binary")[0], "old.skops")
    printed = command(f"{line} --allow-other-version")
    assert "scikit-learn 1.2.2" in printed or line.startswith(("audit", "report", "explain"))
    assert "pip install scikit-learn==1.2.2" in command(line + " --force" * line.startswith("report"), 2)


@pytest.mark.skipif(not is_at_least("sklearn", "1.8"), reason="influence needs it where values are missing")
def test_explain(command):
    model, X, y, *_ = case("pipeline", "binary")
    assert str(onetree.load("tree.json").explain(X.iloc[[3]])) in command("explain tree.json data.csv --row 3")
    line = "explain tree.json data.csv --row 3 --model model.skops --train data.csv --target y --fixed job"
    assert command(line).count("== The") == 3
    printed = json.loads(command(f"{line} --json"))
    assert printed["sensitivity"] == {
        "of": "model",
        **onetree.sensitivity(model, X.iloc[[3]], X, fixed="job").to_dict(),
    }
    assert printed["influence"]["rows"][0]["row"] == onetree.influence(model, X, y, X.iloc[[3]]).weights.argmax()
    assert "no row 300" in command("explain tree.json data.csv --row 300", 2)
    assert "--model" in command("explain tree.json data.csv --train data.csv", 2)
