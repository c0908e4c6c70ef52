import runpy
from pathlib import Path

import pytest
from sklearn.metrics import root_mean_squared_error

import onetree


def run(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"), run_name="__main__")


def test_distil_models(tmp_path, monkeypatch):
    pytest.importorskip("xgboost")
    run("distil_models", tmp_path, monkeypatch)
    assert all(onetree.load(f"{name}.json").audit.fidelity > 0.9 for name in ("forest", "xgboost"))


def test_imbalanced_table(tmp_path, monkeypatch):
    study = run("imbalanced_table", tmp_path, monkeypatch)["study"]
    assert study.comparison.loc["distilled tree", "balanced accuracy"] > 0.75
    assert "The classes are imbalanced" in (tmp_path / "claims.html").read_text(encoding="utf-8")


def test_regression_curves(tmp_path, monkeypatch):
    study = run("regression_curves", tmp_path, monkeypatch)["study"]
    curve = study.summary.curves[0]
    assert curve.rows == [39, 77, 154, 309]
    for part in "training", "validation":
        X, y = study.rows(part)
        assert getattr(curve, part)[-1] == pytest.approx(root_mean_squared_error(y, study.winner.predict(X)))
    assert (tmp_path / "learning_curves.png").read_bytes().startswith(b"\x89PNG")
