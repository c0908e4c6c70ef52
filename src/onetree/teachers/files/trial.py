"""Trying a model in a process of its own, for the formats that cannot be checked by reading them.

Run as a script, this file is that process. It imports nothing of onetree, so that it starts quickly.
"""

import subprocess
import sys
import tempfile
from pathlib import Path


def try_out(kind: str, data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_bytes(data)
        command = [sys.executable, "-P", __file__, kind, str(path)]
        try:
            done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=30 + len(data) / 1e6)
        except subprocess.TimeoutExpired:
            raise ValueError("its library does not finish reading it") from None
    if done.returncode:
        raise ValueError(done.stdout.decode(errors="replace").strip()[-300:] or "it crashes its library")


def _exercise(kind: str, path: str) -> None:
    import numpy as np

    def rows(width: int) -> np.ndarray:
        rng, shape = np.random.default_rng(0), (max(2, min(500, 1_000_000 // width)), width)
        return rng.normal(size=shape) * 10.0 ** rng.integers(-2, 7, shape)

    if kind.startswith("xgboost"):
        import xgboost

        data = bytearray(Path(path).read_bytes())
        booster = xgboost.Booster(model_file=data if kind == "xgboost" else None)
        if kind == "xgboost state":
            booster.__setstate__({"handle": data})
        booster.inplace_predict(rows(booster.num_features()))
    elif kind == "lightgbm":
        import lightgbm

        model = lightgbm.Booster(model_file=path)
        model.predict(rows(model.num_feature()))
    else:
        import catboost

        fitted = catboost.CatBoost().load_model(path, format=kind)
        table = rows(len(fitted.feature_names_)).astype(object)
        for j in fitted.get_cat_feature_indices() + fitted.get_text_feature_indices():
            table[:, j] = "a"
        if not fitted.get_embedding_feature_indices():
            fitted.predict(table)
        if not fitted.get_text_feature_indices() + fitted.get_embedding_feature_indices():
            fitted.save_model(path + ".json", format="json")  # which follows every index in the model
        fitted.get_leaf_values(), fitted.get_tree_leaf_counts(), fitted.classes_, fitted.copy()


if __name__ == "__main__":
    try:
        _exercise(*sys.argv[1:])
    except Exception as error:
        print(error)
        sys.exit(1)
