import runpy
from pathlib import Path

import pytest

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
    curve = run("regression_curves", tmp_path, monkeypatch)["study"].summary.curves[0]
    assert curve.rows == sorted(curve.rows)
    assert curve.training[-1] < curve.validation[-1] < curve.validation[0]
    assert (tmp_path / "learning_curves.png").read_bytes().startswith(b"\x89PNG")
