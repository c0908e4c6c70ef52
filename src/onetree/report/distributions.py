"""The tested column's distribution at each split, coarse enough that no row can be read from it."""

import math
from typing import Any

import numpy as np

from onetree.data.schema import Column
from onetree.export.pictures.cards import busiest, leaves_below
from onetree.report.charts import round_step
from onetree.report.sample import FEWEST, Sample, is_whole, usual_range

MOST_SPLITS = 400
MOST_BARS, MOST_CATEGORIES, MOST_COLOURS = 18, 12, 6
MIXED = -1  # stands for the classes that have too few rows in a bar to be shown
DAY = 86400

Bar = list[list[float]]  # its parts, each [rows, class or mean value]


def distributions(sample: Sample) -> dict[int, dict[str, Any]]:
    """Per inner node: `bars`, of which the first `cut` go left, and `names` for categories or `ends` for numbers."""
    tree = sample.tree
    order = np.argsort(sample.ends, kind="stable")
    ends, below, found = sample.ends[order], leaves_below(tree), {}
    for node in busiest(tree, MOST_SPLITS):
        # Nodes are numbered depth first, so the rows under one are a run of the sorted ones.
        rows = order[slice(*np.searchsorted(ends, (node, node + 2 * below[node] - 1)))]
        j = int(tree.splits.feature[node])
        values = sample.matrix[rows, j]
        known = np.isfinite(values) & ((values >= 0) | (tree.schema[j].kind != "category"))
        values, answers = values[known], sample.answers[rows][known]
        if len(values) < 2 * FEWEST:
            continue
        if tree.schema[j].kind == "category":
            goes_left = tree.splits.set_of(node, len(tree.schema[j].categories))[1:]
            places, shape = _by_category(tree.schema[j], values.astype(int), goes_left)
        elif math.isfinite(threshold := float(tree.splits.threshold[node])):
            places, shape = _by_number(tree.schema[j], values, threshold)
        else:
            continue
        bars = [_bar(answers[places == place], tree.classes is None) for place in range(shape.pop("count"))]
        if any(bars):
            found[node] = shape | {"bars": bars}
    return found


def _by_category(column: Column, codes: np.ndarray, goes_left: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
    counts = np.bincount(codes, minlength=len(goes_left))
    common = [code for code in np.argsort(-counts, kind="stable")[:MOST_CATEGORIES] if counts[code] >= FEWEST]
    place, names, cut = np.full(len(goes_left), -1), list[str](), 0
    for side in goes_left, ~goes_left:
        cut = len(names)
        for code in (code for code in common if side[code]):
            place[code] = len(names)
            names.append(str(column.categories[code]))
        if counts[rest := side & (place < 0)].sum() >= FEWEST:
            place[rest] = len(names)
            names.append("(others)")
    return place[codes], {"count": len(names), "cut": cut, "names": names}


def _by_number(column: Column, values: np.ndarray, threshold: float) -> tuple[np.ndarray, dict[str, Any]]:
    """Bars of one round width with an edge at the threshold. The two outer bars take in all that lies beyond."""
    low, high = usual_range(np.sort(values))
    span = min(max(high, threshold) / 2 - min(low, threshold) / 2, 1e300) * 2
    unit = DAY if column.kind == "date" and span > DAY * MOST_BARS else 1
    # Few rows get wide bars, or most bars would be too small to show.
    step = unit * round_step(max(span / unit / min(MOST_BARS, max(4, len(values) // 8)), 1e-300) if span else 1)
    step = max(step, 1) if is_whole(values) else step
    before, after = (min(MOST_BARS, max(1, math.ceil(x / step))) for x in (threshold - low, high - threshold))
    edges = threshold + step * np.arange(1 - before, after)
    start, stop = threshold - step * before, threshold + step * after
    if column.kind == "number" and math.isfinite(stop - start):  # the ends are a guide, so they need few digits
        places = 0 if is_whole(values) else 1 - math.floor(math.log10(step))
        start, stop = (round(x + inward * (places == 0), places) for x, inward in ((start, 0.01), (stop, -0.01)))
        start = max(start, 0.0) if min(low, threshold) >= 0 else start
    ends = [column.show(start), column.show(stop)]
    return np.searchsorted(edges, values), {"count": before + after, "cut": before, "ends": ends}


def _bar(answers: np.ndarray, is_value: bool) -> Bar:
    if len(answers) < FEWEST:
        return []
    if is_value:
        return [[len(answers), float(f"{answers.mean():.4g}")]]
    labels, counts = np.unique(answers[answers >= 0], return_counts=True)
    shown = sorted(k for k in np.argsort(-counts, kind="stable")[:MOST_COLOURS] if counts[k] >= FEWEST)
    parts: Bar = [[int(counts[k]), int(labels[k])] for k in shown]
    rest = len(answers) - int(counts[shown].sum())
    # A remainder of a few rows is left out, since the bar's height would give its size away.
    return parts + [[rest, MIXED]] * (rest >= FEWEST)
