"""Each feature through each interface, on generated tables: small, large, ten times as large, and wide."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from xgboost import XGBClassifier, XGBRegressor

import onetree
from benchmarks.common import command, markdown, timed

SHAPES = (150, 9), (50_000, 9), (500_000, 9), (5_000, 200)  # rows and columns


def table(rows, columns):
    rng = np.random.default_rng(7)
    X = pd.DataFrame(rng.lognormal(size=(rows, columns - 1)).round(2)).add_prefix("sensor ")
    X["site"] = pd.Categorical.from_codes(rng.integers(12, size=rows), [f"site {i}" for i in range(12)])
    X.loc[rng.random(rows) < 0.05, "sensor 1"] = np.nan
    wear = X["sensor 0"] * X["sensor 1"].fillna(2) - X["sensor 2"] + X.site.cat.codes % 3 + rng.normal(size=rows)
    return X, wear


def features(folder, rows, columns):
    """Seconds for each feature: in the library, in the estimator and as a command."""
    X, wear = table(rows, columns)
    y = (wear > 1.5).astype(int)
    values = XGBRegressor(enable_categorical=True).fit(X[:50_000], wear[:50_000])
    values.save_model(folder / "values.ubj")
    model = XGBClassifier(enable_categorical=True).fit(X[:50_000], y[:50_000])
    small = XGBClassifier(n_estimators=5, max_depth=3, enable_categorical=True).fit(X[:50_000], y[:50_000])
    model.save_model(folder / "model.ubj")
    small.save_model(folder / "small.ubj")
    X.assign(worn=y).to_parquet(folder / "rows.parquet")
    tree, estimator = onetree.distill(model, X[:2000]), onetree.OneTreeClassifier(FrozenEstimator(model))
    rough = onetree.distill(small, X[:2000], max_leaves=8)
    rough.save(folder / "rough.json")
    tree.save(folder / "first.json")

    def variant(teacher, path, flags, **options):
        kind = onetree.OneTreeRegressor if teacher is values else onetree.OneTreeClassifier
        return (
            lambda: onetree.distill(teacher, X, **options),
            lambda: kind(FrozenEstimator(teacher), **options).fit(X),
            f"distill {path} rows.parquet --out other --force {flags}",
        )

    jobs = {
        "distill": (
            lambda: onetree.distill(model, X),
            lambda: estimator.fit(X),
            "distill model.ubj rows.parquet --out tree --force",
        ),
        "`defer=0.01`": variant(model, "model.ubj", "--defer 0.01", defer=0.01),
        '`derived="search"`': variant(model, "model.ubj", "--derived search", derived="search"),
        '`leaf_model="linear"`': variant(values, "values.ubj", "--leaf-model linear", leaf_model="linear"),
        "`start=`": variant(model, "model.ubj", "--start first.json", start=tree),
        "refit": (
            lambda: onetree.refit(tree, model, X),
            None,
            "refit first.json model.ubj rows.parquet --out other --force",
        ),
        "compare": (lambda: onetree.compare(model, small, X), None, "compare model.ubj small.ubj rows.parquet"),
        "predict": (
            lambda: tree.predict(X),
            lambda: estimator.predict(X),
            "predict tree rows.parquet --out out.parquet --force",
        ),
        "audit": (lambda: onetree.audit(tree, model, X, y), None, "audit tree model.ubj rows.parquet --target worn"),
        "report": (
            lambda: onetree.make_report(tree, model, X, y).save(folder / "r.html"),
            None,
            "report tree model.ubj rows.parquet --target worn --out r.html --force",
        ),
        "export": (lambda: tree.export("sql"), None, "export tree --to sql"),
        "explain": (
            lambda: (tree.explain(X[:1]), onetree.sensitivity(model, X[:1])),
            None,
            "explain tree rows.parquet --model model.ubj --row 1",
        ),
        "exact (5 small trees)": (lambda: onetree.exact_tree(small), None, "exact small.ubj --out exact --force"),
        "prove (5 small trees)": (
            lambda: onetree.prove(rough, small, X),
            None,
            "prove rough.json small.ubj rows.parquet",
        ),
        "fit": (
            lambda: onetree.fit(X.assign(worn=y), target="worn"),
            None,
            "fit rows.parquet --target worn --out fit --force",
        ),
    }
    seconds = {}
    for name, (library, in_estimator, line) in jobs.items():
        calls = [f"{timed(call, 2 if rows < 1000 else 1)[1]:.2f}" if call else "-" for call in (library, in_estimator)]
        seconds[name] = " / ".join([*calls, f"{command(folder, line):.1f}"])
        print(rows, columns, name, seconds[name], flush=True)
    return seconds


def run(data, out, quick):
    shapes = SHAPES[: 2 if quick else None]
    with tempfile.TemporaryDirectory() as name:
        found = [features(Path(name), *shape) for shape in shapes]
    header = ["Seconds: library / estimator / command", *(f"{rows:,} × {columns}" for rows, columns in shapes)]
    return markdown(header, [[name, *(own[name] for own in found)] for name in found[0]])
