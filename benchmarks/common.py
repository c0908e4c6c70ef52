"""What every benchmark needs: the tables, the teachers, a stopwatch and a way to write results."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

NOT_FOR_FIDELITY = ("covertype", "facebook_metrics")


@dataclass
class Table:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    is_regression: bool

    def split(self):
        """The first 70% and the rest: X, y, X_new, y_new."""
        n = int(0.7 * len(self.X))
        return self.X.iloc[:n], self.y[:n], self.X.iloc[n:], self.y[n:]


def catalogue(folder):
    return {entry["name"]: entry for entry in json.loads((Path(folder) / "datasets.json").read_text())}


def table_names(folder):
    return [name for name in catalogue(folder) if name not in NOT_FOR_FIDELITY]


def load_table(folder, name):
    """Shuffled, with float64 numbers, text as categories, and classes coded in sorted order."""
    entry = catalogue(folder)[name]
    frame = pd.read_parquet(Path(folder) / entry["file"])
    frame = frame.iloc[np.random.default_rng(0).permutation(len(frame))].reset_index(drop=True)
    y = frame.pop(entry["target"]).to_numpy()
    X = frame.astype({c: float if pd.api.types.is_numeric_dtype(frame[c]) else "category" for c in frame})
    is_regression = entry["task"] == "regression"
    return Table(name, X, y.astype(float) if is_regression else np.unique(y, return_inverse=True)[1], is_regression)


def one_hot(X):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((encoder, list(X.select_dtypes("category"))), remainder="passthrough")


def train_teacher(kind, X, y, is_regression):
    """A default "forest" behind a one-hot pipeline, or a default "xgboost"."""
    if kind == "forest":
        forest = (RandomForestRegressor if is_regression else RandomForestClassifier)(random_state=0)
        return make_pipeline(one_hot(X), forest).fit(X, y)
    from xgboost import XGBClassifier, XGBRegressor

    return (XGBRegressor if is_regression else XGBClassifier)(enable_categorical=True, random_state=0).fit(X, y)


def infidelity(answers, model_answers, is_regression):
    if is_regression:
        return float(np.mean((answers - model_answers) ** 2) / np.var(model_answers, dtype=float))
    return (int(np.sum(answers != model_answers)) + 1) / (len(answers) + 1)


def timed(work, repeat=1):
    """The result, and the least wall time in seconds."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def command(folder, line, **variables):
    """Seconds for a whole process."""
    arguments = [sys.executable, *(line if isinstance(line, list) else ["-m", "onetree", *line.split()])]
    return timed(
        lambda: subprocess.run(arguments, cwd=folder, env=os.environ | variables, check=True, capture_output=True)
    )[1]


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(list(values)))))


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
