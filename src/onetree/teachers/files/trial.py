"""Letting a native library try a model in a process of its own, where a damaged one can crash without harm.

Run as a script, this file is that process. It imports nothing of onetree, so that it starts quickly.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

MAX_COLUMNS = 10_000_000
MAX_THREADS = 4_096
_BASE_SECONDS, _BYTES_PER_SECOND = 60, 1e6
_BASE_MEMORY, _MEMORY_PER_BYTE = 4 * 2**30, 100


class TrialError(ValueError):
    """The library refused the model, or crashed on it."""


def try_out(models: Sequence[tuple[str, bytes]]) -> None:
    """Each model is a kind that `_exercise` knows, and its bytes."""
    if not models:
        return
    seconds = _BASE_SECONDS + sum(len(data) for _, data in models) / _BYTES_PER_SECOND
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        for number, (kind, data) in enumerate(models):
            try:
                Path(folder, f"{number}.{kind}").write_bytes(data)
            except OSError as error:
                raise OSError(f"a copy to check cannot be written in {tempfile.gettempdir()} ({error})") from error
        try:
            command = [sys.executable, "-P", __file__, folder]
            done = subprocess.run(
                command, capture_output=True, stdin=subprocess.DEVNULL, timeout=seconds, env=one_thread
            )
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"its library did not finish reading it in {seconds:.0f} seconds") from None
        if done.returncode:
            said = Path(folder, "error")
            raise TrialError(said.read_text(errors="replace") if said.exists() else "it crashes its library")


def _rows(width: int) -> Any:
    import numpy as np

    if not 0 < width <= MAX_COLUMNS:
        raise ValueError("its number of columns is absurd")
    rng, shape = np.random.default_rng(0), (max(2, min(500, 1_000_000 // width)), width)
    return rng.normal(size=shape) * 10.0 ** rng.integers(-2, 7, shape)


def _try_xgboost(path: Path) -> None:
    import xgboost

    data = bytearray(path.read_bytes())
    booster = xgboost.Booster(model_file=data if path.suffix == ".xgboost" else None)
    if path.suffix == ".xgboost-state":
        booster.__setstate__({"handle": data})
    config = json.loads(booster.save_config())["learner"]
    if any(abs(int(config["generic_param"][key])) > MAX_THREADS for key in ("nthread", "n_jobs")):
        raise ValueError("it wants too many threads")
    rows = _rows(booster.num_features())
    try:
        booster.get_dump()  # which walks every node, and so crashes at once where predict would loop
    except xgboost.core.XGBoostError as error:
        if "not yet implemented" not in str(error):  # XGBoost 3.1 cannot dump a tree with several targets
            raise
    booster.save_raw("ubj")
    booster.predict(xgboost.DMatrix(rows), validate_features=False)


def _try_lightgbm(path: Path) -> None:
    import lightgbm

    booster = lightgbm.Booster(model_str=path.read_bytes().decode())
    rows = _rows(booster.num_feature())
    booster.predict(rows[:1], pred_contrib=b"is_linear=1" not in path.read_bytes())  # which walks every node
    booster.model_to_string()
    booster.predict(rows)


def _try_catboost(path: Path) -> None:
    import catboost

    model = catboost.CatBoost().load_model(str(path), format=path.suffix.removeprefix(".catboost-"))
    table = _rows(len(model.feature_names_)).astype(object)
    for j in model.get_cat_feature_indices() + model.get_text_feature_indices():
        table[:, j] = "a"
    if not model.get_embedding_feature_indices():
        model.predict(table)
    if not model.get_text_feature_indices() + model.get_embedding_feature_indices():
        model.save_model(f"{path}.json", format="json")  # which follows every index in the model
    model.get_leaf_values(), model.get_tree_leaf_counts(), model.classes_, model.copy()


def _exercise(paths: list[Path]) -> None:
    if sys.platform == "linux":  # a damaged count must not take the machine's memory
        import resource

        limit = _BASE_MEMORY + _MEMORY_PER_BYTE * sum(path.stat().st_size for path in paths)
        if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The libraries do without these, which would take most of the time.
    absent: Any = None
    sys.modules["sklearn"] = absent
    if not any("catboost" in path.suffix for path in paths):
        sys.modules["pandas"] = absent
    trials = {".xgboost": _try_xgboost, ".lightgbm": _try_lightgbm, ".catboost": _try_catboost}
    for path in paths:
        trials[path.suffix.partition("-")[0]](path)


if __name__ == "__main__":
    try:
        _exercise(sorted(Path(sys.argv[1]).iterdir()))
    except Exception as error:
        Path(sys.argv[1], "error").write_text(str(error).strip().partition("\n")[0][-300:], errors="replace")
        sys.exit(1)
