"""Thresholds as people say them: as round as the data allows, and in whole numbers where a column has only those."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from onetree import threads
from onetree.data import zones
from onetree.distillation.binned.coding import Coding
from onetree.distillation.finishing.thresholds import readings_agree
from onetree.learn.training_set import BinnedTree, TrainingSet
from onetree.learn.traversal import descend
from onetree.settings import SETTINGS
from onetree.tree import Tree
from onetree.tree.conditions import DAY

TIME_STEPS = (DAY, 3600, 60, 1)  # in seconds
READ_LEAVES = 32  # fewer people read a larger tree, so it gives up less for round numbers


def round_thresholds(binned: BinnedTree, training: TrainingSet, coding: Coding, n_jobs: int | None) -> BinnedTree:
    """Move each threshold to the roundest number that costs next to no fidelity."""
    rounded, rows = binned.nodes.copy(), training.all_rows()
    counted = training.count(binned, rows)
    allowance = SETTINGS.distill.rounding_loss * binned.loss / binned.leaves * min(1, READ_LEAVES / binned.leaves)
    if np.isfinite(training.defer_cost):
        allowance *= SETTINGS.distill.defer_rounding
    inner = np.flatnonzero((rounded["feature"] >= 0) & np.isfinite(rounded["threshold"])).tolist()
    tests = [at for at in inner if not coding.is_category[rounded["feature"][at]]]

    def room(at: int) -> list[int | None]:
        return [_last_bin(counted, training, rows, at, side, allowance) for side in ("left", "right")]

    for at, (lowest, highest) in zip(tests, threads.run(room, tests, n_jobs), strict=True):
        if lowest is None or highest is None:
            continue
        j, threshold = int(rounded["feature"][at]), float(rounded["threshold"][at])
        bins, is_time = coding.bins[j], coding.schema[j].kind != "number"
        zone = coding.schema[j].zone
        options = np.array(list(_round_times(threshold, zone) if is_time else _round_numbers(threshold)))
        is_allowed = (bins.high[lowest] <= options) & (options < bins.low[highest])
        if not is_time:
            is_allowed &= readings_agree(options, bins)
        if is_allowed.any():
            rounded["threshold"][at] = threshold = options[is_allowed.argmax()]
            rounded["cut"][at] = np.searchsorted(bins.low[1:], threshold, side="right")
    binned = binned._replace(nodes=rounded)
    return training.count(binned) if training.soft_targets else binned  # a leaf's mean moves with its edges


def _last_bin(
    binned: BinnedTree, training: TrainingSet, rows: np.ndarray, at: int, side: str, allowance: float
) -> int | None:
    """Send one side's rows across the cut, the nearest first. Gives the first bin that costs too much to move."""
    nodes, sign = binned.nodes, -1 if side == "left" else 1
    home, away = nodes[side][at], nodes["right" if side == "left" else "left"][at]
    own = rows[nodes["start"][home] : nodes["end"][home]]
    codes = training.codes[:, nodes["feature"][at]][own]
    if not codes.all():  # missing values do not move
        own, codes = own[codes > 0], codes[codes > 0]
    distances = sign * codes.astype(np.int32)
    if not len(own):
        return None
    last = min(SETTINGS.distill.rounding_rows, len(own) // 4)
    near = np.flatnonzero(distances <= np.partition(distances, last)[last])
    near = near[np.argsort(distances[near], kind="stable")]

    def losses(start: int) -> np.ndarray:
        ends = np.full(len(near), start, np.uint32)
        descend(nodes, training.codes, own[near], ends)
        return training.row_losses(binned, own[near], ends)

    costs = np.cumsum(losses(away) - losses(home))
    stop = np.append(costs[:-1] > allowance, True).argmax()
    return int(sign * distances[near[stop]])


def _round_numbers(value: float) -> Iterator[float]:
    """Numbers near a value, the roundest first: 0, then multiples of ever smaller steps, down to the value itself."""
    if value.is_integer() and float(f"{value:.2g}") == value:
        yield value  # 27 is as easy to read as 25
    yield 0.0
    top = math.floor(math.log10(abs(value) or 1))
    for power in range(top, top - 16, -1):
        for digits, exponent in (1, power), (5, power - 1):
            if (step := float(f"{digits}e{exponent}")) > 0:
                # Reading the decimal gives the float that is nearest to it, which multiplying may not.
                near = [float(f"{count * digits}e{exponent}") for count in _nearest_counts(value / step)]
                yield from near
                if value in near:
                    return


def _round_times(seconds: float, zone: str | None) -> Iterator[float]:
    offset = zones.offset_at(seconds, zone)
    for step in TIME_STEPS:
        yield from (count * step - offset for count in _nearest_counts((seconds + offset) / step))


def _nearest_counts(steps: float) -> list[int]:
    """Two whole numbers on each side, the nearest first. That one may be unfit for float32."""
    return sorted(range(math.floor(steps) - 1, math.ceil(steps) + 2), key=lambda count: abs(count - steps))


def with_whole_numbers(tree: Tree, matrix: np.ndarray) -> Tree:
    """The tree, knowing which of its tested columns have only whole numbers or days in these rows."""
    columns, values = list(tree.columns), tree.router.read_matrix(matrix)
    splits = tree.split_table
    for j in tree.router.tested:
        column = columns[j]
        if column.kind not in ("number", "date"):
            continue
        step, first = DAY if column.kind == "date" else 1, values[j][:100]
        if (first[np.isfinite(first)] % step).any():  # most columns show at once that they have fractions
            continue
        seen = values[j][np.isfinite(values[j])]
        if len(seen) and (np.floor(seen / step) * step == seen).all():
            least = float(seen.min())
            is_picked_out = column.kind == "number" and (splits.threshold[splits.feature == j] == least).any()
            columns[j] = replace(column, whole=True, least=least if is_picked_out else None)
    return tree.with_columns(columns)
