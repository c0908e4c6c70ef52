"""From trees over a model's inner features to an `Ensemble` over the user's raw columns.

The preprocessing is probed, not read: rows are sent through the real transformers to see what each column becomes.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from onetree.data.schema import Label
from onetree.errors import ModelError
from onetree.teachers.ensemble import Ensemble
from onetree.teachers.probing import Probe
from onetree.teachers.readers.base import Trees
from onetree.tree.splits import LEAF, Splits


def fold(trees: Trees, probe: Probe, classes: tuple[Label, ...] | None) -> Ensemble:
    schema = probe.schema
    if (tiny := trees.dense_zero_width) and not probe.is_sparse:
        edge = np.where(trees.threshold < 0, np.nextafter(-tiny, -1), tiny)
        is_tiny = (np.abs(trees.threshold) <= tiny) & (trees.feature != LEAF)
        trees = replace(trees, threshold=np.where(is_tiny, edge, trees.threshold))
    owner = np.append(probe.owners(), LEAF).astype(np.int32)
    if trees.feature.max() >= len(owner) - 1:
        raise ModelError("its trees test more features than it is given")
    is_category = np.array([column.kind == "category" for column in schema])
    on_category = np.append(is_category[owner[:-1]], False)[trees.feature]
    set_nodes = np.array([test.node for test in trees.sets], int)
    if not on_category[set_nodes].all():
        raise ModelError("it takes a number column for categories")
    missing = [trees.missing_value]
    missing += [0.0] if trees.sparse_zero_is_missing and probe.is_sparse else []
    set_start, sets, missing_left = _fold_categories(trees, probe, owner, on_category, missing)
    threshold = np.where(on_category, 0.0, trees.threshold) if on_category.any() else trees.threshold
    for value in missing:
        if not np.isnan(value):
            _check_missing_value(trees, np.flatnonzero((trees.feature != LEAF) & ~on_category), value)
    numbers = np.flatnonzero(~is_category[owner[:-1]])
    threshold = _fold_numbers(trees, probe, numbers, threshold, missing_left, missing)
    splits = Splits(owner[trees.feature], threshold, missing_left, trees.left, trees.right, set_start, sets)
    leaves = (np.diff(trees.roots, append=len(splits)) + 1) / 2
    return Ensemble(
        *(schema, classes, splits, trees.roots, trees.outputs, trees.value_row, trees.values, trees.base),
        *(trees.link, trees.scale, trees.cut, _tolerance(trees), probe.accepts_missing, probe.accepts_unseen),
        visits=float(np.log2(leaves).sum()),
    )


def _goes_left(trees: Trees, nodes: np.ndarray, values: np.ndarray, missing: list[float]) -> np.ndarray:
    """For number tests, and values with a row per node."""
    is_missing = np.isnan(values) | np.isin(values, missing)
    return np.where(is_missing, trees.missing_left[nodes, None], values <= trees.threshold[nodes, None])


def _check_missing_value(trees: Trees, nodes: np.ndarray, value: float) -> None:
    """One number in the middle of a column that goes its own way is more than a threshold can say."""
    if ((value <= trees.threshold[nodes]) != trees.missing_left[nodes]).any():
        raise ModelError(f"it takes {value:g} in a number column for missing")


def _fold_categories(
    trees: Trees, probe: Probe, owner: np.ndarray, on_category: np.ndarray, missing: list[float]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    set_start, missing_left = np.full(len(on_category), -1, np.int64), trees.missing_left.copy()
    if not on_category.any():
        return set_start, np.zeros(0, bool), missing_left
    table = probe.table  # what each feature is for missing, for unseen, and for each category of its column
    nodes = np.flatnonzero(on_category)
    # A forest repeats the same few tests many times, so each is worked out once.
    seen = np.unique(table)
    key = (trees.feature[nodes] * np.int64(len(seen) + 1) + np.searchsorted(seen, trees.threshold[nodes], "right")) * 2
    key += trees.missing_left[nodes]
    by_node = {test.node: test for test in trees.sets}
    key[np.searchsorted(nodes, list(by_node))] = -1 - np.arange(len(by_node))
    distinct, kind = np.unique(key, return_inverse=True)
    chosen = np.empty(len(distinct), np.intp)
    chosen[kind] = nodes
    starts, sides, sets, used = np.empty(len(chosen), np.int64), np.empty(len(chosen), bool), [], 0
    columns = owner[trees.feature[chosen]]
    for j in np.unique(columns):
        places = np.flatnonzero(columns == j)
        values = table[: len(probe.schema[j].categories) + 2].T[trees.feature[chosen[places]]]
        left = _goes_left(trees, chosen[places], values, missing)
        for i in np.flatnonzero(distinct[places] < 0):
            test = by_node[chosen[places[i]]]
            is_listed = (np.trunc(values[i, :, None]) == test.codes).any(axis=1)
            is_there = ~np.isnan(values[i]) & (values[i] != missing[0]) & (values[i] != missing[-1])
            left[i, is_there] = is_listed[is_there] == test.go_left
        starts[places], sides[places] = used + (left.shape[1] - 1) * np.arange(len(places)), left[:, 0]
        sets.append(left[:, 1:].ravel())
        used += len(sets[-1])
    set_start[nodes], missing_left[nodes] = starts[kind], sides[kind]
    return set_start, np.concatenate(sets), missing_left


def _fold_numbers(
    trees: Trees, probe: Probe, features: np.ndarray, threshold: np.ndarray, missing_left: np.ndarray, missing: list
) -> np.ndarray:
    """The thresholds in raw units. `missing_left` is changed in place."""
    filled = probe.table[0]  # what an imputer puts for missing
    changed = np.setdiff1d(features, probe.unchanged())
    wanted = np.zeros(len(filled) + 1, bool)
    wanted[features] = ~np.isnan(filled[features]) & probe.accepts_missing[probe.owners()[features]]
    if wanted.any():
        nodes = np.flatnonzero(wanted[trees.feature])
        missing_left[nodes] = _goes_left(trees, nodes, filled[trees.feature[nodes], None], missing)[:, 0]
    groups = {f: nodes for f in changed.tolist() if len(nodes := np.flatnonzero(trees.feature == f))}
    cuts = {f: np.unique(trees.threshold[nodes], return_inverse=True) for f, nodes in groups.items()}
    threshold = threshold.copy() if cuts else threshold
    for f, raw in probe.invert({f: distinct for f, (distinct, _) in cuts.items()}).items():
        threshold[groups[f]] = raw[cuts[f][1]]
    return threshold


def _tolerance(trees: Trees) -> float:
    """How far the model's own rounding may move a sum. Whole votes, and halves of them, add up exactly."""
    sizes = np.abs(trees.values).max(axis=1) if trees.values.shape[1] > 1 else np.abs(trees.values[:, 0])
    if trees.link in ("identity", "none") and trees.precision < 1e-10 and sizes.max() <= 1 and not trees.base.any():
        fine = trees.values * 2**20
        if np.array_equal(fine, np.round(fine)):
            return 0.0
    is_leaf = trees.left < 0
    leaves = np.array([np.count_nonzero(own) for own in np.split(is_leaf, trees.roots[1:])])
    if trees.values.shape[1] > 1:  # only then do leaves share rows
        sizes = sizes[trees.value_row[is_leaf]]
    largest = np.maximum.reduceat(sizes, np.cumsum(leaves) - leaves)
    reach = np.bincount(trees.outputs, largest).max() + np.abs(trees.base).max()
    reach += 0 if trees.link == "identity" else 1 / trees.scale  # probabilities round too
    roundings = np.bincount(trees.outputs).max() + 2
    # The worst case for float64, which costs nothing. For float32 it would make near-ties of many rows.
    return float(trees.precision * reach * (roundings if trees.precision < 1e-10 else np.sqrt(roundings)))


def with_cut_off(ensemble: Ensemble, is_second: Callable[[np.ndarray, float], bool], precision: float) -> Ensemble:
    """The ensemble whose class is the second where `is_second(probabilities, slack)`, a rising rule."""
    is_forest = len(ensemble.base) == 2 and ensemble.link == "identity"
    if len(ensemble.base) > 1 and not is_forest:
        raise ModelError("its cut-off is on a probability that is made from two sums")

    def least_sum(slack: float) -> float:
        low, high = -1e6 / ensemble.scale, 1e6 / ensemble.scale
        while low < (middle := (low + high) / 2) < high and high - low > 1e-30:
            scores = ensemble.scores(np.array([[ensemble.n_trees - middle, middle] if is_forest else [middle]]))
            assert scores is not None
            low, high = (low, middle) if is_second(scores[0], slack) else (middle, high)
        return high

    cut = least_sum(0.0)
    blur = ensemble.tolerance and max(least_sum(-2 * precision) - cut, cut - least_sum(2 * precision))
    return replace(ensemble, cut=cut, tolerance=ensemble.tolerance + blur)
