"""Small made-up tables and trees that many tests share."""

import numpy as np
import pandas as pd

from onetree.data import frames
from onetree.tree import Tree
from onetree.tree.nodes import Nodes
from onetree.tree.splits import LEAF, Splits, pack_sets


def loans(n=1000, seed=0):
    """Numbers, integers, missing values, text, categories and booleans, and a risk that depends on them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(10.5, 0.5, n).round(2)),
            "debt ratio": rng.beta(2, 4, n).round(3),
            "job": pd.Categorical(rng.choice(["clerk", "nurse", "pilot", "smith", None], n)),
            "region": rng.choice(["north", "south", "east", "west"], n),
            "owner": rng.random(n) < 0.4,
        }
    )
    risk = 4 * X["debt ratio"] - X.income.fillna(2e4) / 4e4 + (X.age < 30) + X.job.isin(["clerk", "smith"]) - X.owner
    return X, (risk + 0.5 * (X.region == "east") + rng.normal(0, 0.3, n)).to_numpy()


def random_tree(X, leaves, classes=("no", "yes"), seed=0, chain=0):
    """A tree of random tests on X's columns; `classes=None` for regression. Its first `chain` tests form one path."""
    rng = np.random.default_rng(seed)
    schema = frames.infer_schema(X)
    matrix = frames.encode(schema, X)
    n = 2 * leaves - 1
    feature, left, right = (np.full(n, LEAF, np.int32) for _ in range(3))
    threshold, sets, open_nodes = np.zeros(n), {}, [(0, matrix)]
    for child in range(1, n, 2):
        if child // 2 < chain:
            node, rows = open_nodes.pop(
                int(np.argmax([len(rows) for _, rows in open_nodes[-2:]])) - len(open_nodes[-2:])
            )
        else:
            node, rows = open_nodes.pop(rng.integers(len(open_nodes)))
        j = feature[node] = rng.integers(len(schema))
        left[node], right[node] = child, child + 1
        values = np.nan_to_num(rows[:, j], nan=-1)
        if schema[j].kind == "category":
            sets[node] = rng.random(len(schema[j].categories) + 1) < 0.5
            goes_left = sets[node][values.astype(int) + 1]
        else:
            threshold[node] = np.inf if rng.random() < 0.05 else rng.choice(values if len(rows) else [0.5])
            goes_left = values <= threshold[node]
        open_nodes += (child, rows[goes_left]), (child + 1, rows[~goes_left])
    splits = Splits(feature, threshold, rng.random(n) < 0.5, left, right, *pack_sets(n, sets)).cut(feature == LEAF)[0]
    if classes is None:
        rows, mean = splits.add_up(rng.integers(1, 50, n)), rng.normal(100, 30, n)
        total, squares = (splits.add_up(rows * mean**power) for power in (1, 2))
        loss = np.maximum(0, squares - total**2 / rows)
        return Tree(schema, splits, Nodes(value=(total / rows)[:, None], rows=rows, variance=loss / rows, loss=loss))
    counts = splits.add_up(rng.integers(1, 50, (n, len(classes)), dtype=np.int32))
    rows = counts.sum(axis=1)
    label, loss = counts.argmax(axis=1).astype(np.int32), (rows - counts.max(axis=1)).astype(float)
    return Tree(schema, splits, Nodes(label, counts / rows[:, None], rows, counts, loss=loss), tuple(classes))


def clock_changes(zone):
    """Local times on each side of every change of the clocks from 1975 to 2030, some others, and a missing one."""
    grid = pd.date_range("1975-01-01", "2030-01-01", freq="30min", tz="UTC").tz_convert(zone)
    offsets = grid.tz_localize(None) - grid.tz_convert(None)
    moments = grid[1:][offsets[1:] != offsets[:-1]].append(grid[::4801])
    near = [moments + pd.Timedelta(seconds=shift) for shift in (-3600, -0.5, 0, 3599)]
    return pd.Series([*near[0].append(near[1:]).sort_values(), pd.NaT]).dt.as_unit("us")
