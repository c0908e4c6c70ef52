"""The best slanted cut through some rows: which two columns, and at what slope."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from onetree.jit import kernel
from onetree.learn.dtypes import ERROR
from onetree.learn.training_set import TrainingSet, describe_columns
from onetree.settings import SETTINGS

LEVELS = 1024  # to which a sum is rounded while slopes are compared
SPAN = 3.0  # in spreads; values beyond it share the first and the last level


class Slant(NamedTuple):
    """The sum `first + weight * second`."""

    first: int
    second: int
    weight: float


@kernel
def code_sums(values: np.ndarray, pairs: np.ndarray, weights: np.ndarray, codes: np.ndarray) -> None:
    """Fill codes[row, pair, slope] with the level of each weighted sum. weights[pair] is (2, slopes)."""
    scale, middle = np.float32((LEVELS - 1) / (2 * SPAN)), np.float32((LEVELS + 1) / 2)
    for row in range(codes.shape[0]):
        for pair in range(codes.shape[1]):
            a, b = values[row, pairs[pair, 0]] * scale, values[row, pairs[pair, 1]] * scale
            is_known = a == a and b == b
            for slope in range(codes.shape[2]):
                level = a * weights[pair, 0, slope] + b * weights[pair, 1, slope] + middle
                codes[row, pair, slope] = (
                    np.int32(min(max(level, np.float32(1)), np.float32(LEVELS))) if is_known else 0
                )


def best_slant(rows: TrainingSet, columns: Mapping[int, np.ndarray], preferred: Sequence[int]) -> Slant | None:
    """The sum that best parts the targets of `rows`, which have these values. `preferred` columns are always paired."""
    tuned, names = SETTINGS.derived, list(columns)
    values, spreads = _standardised(np.array(list(columns.values())))
    varied = np.flatnonzero(spreads > 0).tolist()
    if len(varied) < 2:
        return None
    leaders = [place for place in varied if names[place] in preferred]
    others = [place for place in varied if place not in leaders]
    while others and len(leaders) < tuned.sum_leaders:
        alone = np.tile(np.array([[1], [0]], np.float32), (len(others), 1, 1))
        leaders.append(others.pop(_best_sum(_as_sums(rows, values, np.column_stack([others, others]), alone)) or 0))

    pairs = np.array([(a, b) for i, a in enumerate(leaders) for b in [*leaders[i + 1 :], *others]])
    axes, step = _axes(values, pairs), np.pi / tuned.slopes
    angles = step * (np.arange(tuned.slopes) + 0.5)
    if (best := _best_sum(_as_sums(rows, values, pairs, _weights(axes, angles)))) is None:
        return None
    pair, angle = slice(best // len(angles), best // len(angles) + 1), angles[best % len(angles)]
    near = _weights(axes[pair], angle + step * np.linspace(-0.7, 0.7, 12))
    (a, b), (of_a, of_b) = pairs[pair][0], near[0, :, _best_of_near_sums(_as_sums(rows, values, pairs[pair], near))]
    if min(abs(of_a), abs(of_b)) <= tuned.least_slope * max(abs(of_a), abs(of_b)):
        return None
    return Slant(names[a], names[b], float(of_b / of_a * spreads[a] / spreads[b]))


def _standardised(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows, columns) around their medians, in spreads that a few outliers do not move, and those spreads."""
    ordered = np.sort(np.where(np.isfinite(columns), columns, np.nan), axis=1)  # NaN comes last
    last = np.isfinite(columns).sum(axis=1, keepdims=True) - 1
    least, low, middle, high, most = np.take_along_axis(
        ordered, (last * [0.01, 0.05, 0.5, 0.95, 0.99]).astype(int), 1
    ).T
    spreads = np.where(high > low, high - low, most - least) / 3  # a column may be zero in nearly every row
    values = (columns.T - middle) / np.where(spreads > 0, spreads, 1)
    return np.ascontiguousarray(values.clip(-1e6, 1e6), np.float32), spreads


def _axes(values: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The spreads of each pair's sum and difference. Between correlated columns, small changes of slope matter most."""
    some = np.nan_to_num(values[:: 1 + len(values) // 300])
    a, b = some[:, pairs[:, 0]], some[:, pairs[:, 1]]
    return np.abs([a + b, a - b]).clip(max=SPAN).mean(axis=1).T.clip(0.02) * 1.5


def _weights(axes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(pairs, 2, angles): the two columns' weights, for even turns from a pair's sum to its difference and on."""
    along, across = np.cos(angles) / axes[:, :1], np.sin(angles) / axes[:, 1:]
    return np.stack([along + across, along - across], axis=1).astype(np.float32)


def _as_sums(rows: TrainingSet, values: np.ndarray, pairs: np.ndarray, weights: np.ndarray) -> TrainingSet:
    """The rows with a column for each sum, counting through the slopes of each pair in turn."""
    codes = np.empty((len(values), len(pairs), weights.shape[2]), np.uint16)
    code_sums(values, pairs, weights, codes)
    flat = codes.reshape(len(values), -1)
    records, prior = describe_columns([False], [np.zeros(LEVELS + 1, int)])
    return replace(rows, codes=flat, columns=np.repeat(records, flat.shape[1]), cut_prior=prior)


def _best_sum(sums: TrainingSet) -> int | None:
    """Which sum has the best cut for the rows' targets."""
    column = int(sums.grow(sums.single_leaf(), splits=1).nodes["feature"][0])
    return column if column >= 0 else None


def _best_of_near_sums(sums: TrainingSet) -> int:
    """Growth compares columns on histograms that are too coarse to tell near slopes apart, so each gets its own cut."""
    if sums.criterion != ERROR:
        sums = replace(sums, soft_targets=True)  # a cut's loss is then its Gini impurity
    leaf = sums.single_leaf()
    return int(np.argmin([sums.grow(leaf, splits=1, first_column=j).loss for j in range(len(sums.columns))]))
