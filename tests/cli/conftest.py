from types import SimpleNamespace

import pytest

import onetree
from onetree.cli import main
from tests.samples import loans


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its exit code and output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A saved XGBoost model with a category column, its tree, and its old and new rows as CSV and Parquet."""
    from xgboost import XGBClassifier

    folder = tmp_path_factory.mktemp("saved")
    X, risk = loans(2400)
    X = X.astype({"region": "category"})
    table = X.assign(bad=(risk > 0.7).astype(int), id=[f"{n:05}" for n in range(len(X))], amount=X.age * 10.0)
    old, new = table[:1600], table[1600:].reset_index(drop=True)
    model = XGBClassifier(n_estimators=20, max_depth=3, enable_categorical=True, n_jobs=1).fit(X[:1600], old.bad)
    model.save_model(folder / "model.json")
    for name, rows in ("old", old), ("new", new):
        rows.to_csv(folder / f"{name}.csv", index=False)
        rows.to_parquet(folder / f"{name}.parquet")
    tree = onetree.distill(model, old, max_leaves=8, synthetic=0)
    tree.save(folder / "tree.json")
    paths = {path.name.replace(".", "_"): path for path in folder.iterdir()}
    return SimpleNamespace(model=model, tree=tree, old=old, new=new, columns=list(X), **paths)
