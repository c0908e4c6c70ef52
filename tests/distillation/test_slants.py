"""Slanted cuts, against plain NumPy and a scan of every slope."""

import numpy as np
import pytest

from onetree.distillation.deriving.slants import LEVELS, SPAN, best_slant, code_sums
from onetree.learn.dtypes import TARGET
from onetree.learn.training_set import TrainingSet


def test_the_levels_of_sums_are_those_that_numpy_gives():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 4)).astype(np.float32) * 2
    values[rng.random(values.shape) < 0.1] = np.nan
    pairs, weights = np.array([[0, 1], [3, 2], [1, 1]]), rng.normal(size=(3, 2, 5)).astype(np.float32)
    codes = np.empty((300, 3, 5), np.uint16)
    code_sums(values, pairs, weights, codes)

    sums = np.einsum("rpc,pcs->rps", values[:, pairs].astype(float), weights)
    levels = np.interp(sums, [-SPAN, SPAN], [1, LEVELS])
    assert np.array_equal(codes == 0, np.isnan(sums))
    # A sum in float32 may fall on the other side of a level's edge.
    assert np.nanmax(np.abs(levels - 0.5 - codes)) < 0.501


def labelled(labels):
    targets = np.zeros(len(labels), TARGET)
    targets["first"] = targets["second"] = labels
    targets["weight"] = 1
    return TrainingSet(codes=None, columns=None, cut_prior=None, targets=targets, classes=2, soft_targets=False)


def least_wrong(values, labels):
    """The share of the labels that the best cut of these values gets wrong."""
    ordered = labels[np.argsort(values)]
    wrong = np.cumsum(ordered) + np.cumsum(~ordered[::-1])[::-1] - ~ordered
    return min(wrong.min(), len(labels) - wrong.max()) / len(labels)


@pytest.mark.parametrize("seed", range(8))
def test_the_slant_is_as_good_as_the_best_of_every_slope_whatever_the_units(seed):
    rng = np.random.default_rng(seed)
    plain = rng.normal(size=(5, 1500))
    plain[3] += 3 * plain[1] * (seed % 2)  # between correlated columns, few slopes are any good
    units = 10.0 ** rng.integers(-3, 5, size=5)
    columns = dict(enumerate(units[:, None] * (plain + 7)))
    labels = plain[1] - rng.uniform(0.3, 0.5) * plain[3] > 0.1

    slant = best_slant(labelled(labels), columns, [1])
    assert {slant.first, slant.second} == {1, 3}
    angles = np.linspace(0, np.pi, 500)
    scanned = min(least_wrong(np.cos(angle) * plain[1] + np.sin(angle) * plain[3], labels) for angle in angles)
    assert least_wrong(columns[slant.first] + slant.weight * columns[slant.second], labels) <= scanned + 0.01


def test_one_column_that_decides_alone_gives_no_slant():
    plain = np.random.default_rng(0).normal(size=(3, 1500))
    assert best_slant(labelled(plain[1] > 0.3), dict(enumerate(plain)), []) is None
