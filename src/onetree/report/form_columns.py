"""The columns that the tree reads, as the page's form and search need them. No other column's values are here."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from onetree.data import zones
from onetree.data.schema import Column
from onetree.export.pictures.clauses import column_label
from onetree.export.pictures.lettering import name
from onetree.report.charts import round_step
from onetree.report.sample import ALL_CATEGORIES, DAY, FEWEST, Sample, duration_unit
from onetree.tree import Tree
from onetree.tree.expressions import Name
from onetree.tree.views import Split

FAR = 0.5  # a value is far outside the data once it is this share of their range beyond it
FAR_FROM_TESTS = 10  # with no rows at hand, the same from the range of the thresholds


class FormColumns:
    """`smaller` are the slider's trees, whose formulas may read columns that the whole tree does not."""

    def __init__(self, tree: Tree, splits: Sequence[Split], smaller: Sequence[Tree]) -> None:
        self.tree, self.splits = tree, splits
        trees = [tree, *smaller] if tree.has_formulas or any(one.has_formulas for one in smaller) else [tree]
        self.terms = [term for one in trees for formula in one.leaf_formulas for term in formula.terms]
        self.derived = {j: column for one in trees for j, column in one.router.derived.items()}
        self.used = sorted({j for one in trees for j in one.router.used})
        self.matched = {j for one in trees for j in one.router.matched}  # of the others, only the words are looked at

    @cached_property
    def named(self) -> dict[int, list[int]]:
        """For each column, the codes that the page may name: all of a few, or else those that the tree singles out."""
        schema, singled_out = self.tree.schema, defaultdict[int, set[int]](set)
        for split in self.splits:
            if split.threshold is None:
                singled_out[split.feature].update(np.flatnonzero(split.categories_left != split.unseen_left).tolist())
        for term in self.terms:
            if term.code is not None:
                singled_out[term.feature].add(term.code)
        for call in (call for column in self.derived.values() for call in column.calls):
            if call.op in ("in", "not in") and isinstance(subject := call.args[0], Name):
                j = schema.index(subject.name)
                singled_out[j].update(int(code) for code in map(schema[j].encode, call.values) if code >= 0)
        whole = [j for j in self.tree.router.matched if len(schema[j].categories) <= ALL_CATEGORIES]
        return {
            j: list(range(len(schema[j].categories))) if j in whole else sorted(singled_out[j]) for j in self.matched
        }

    def describe(self, sample: Sample | None) -> dict[int, dict[str, Any]]:
        tree, landmarks = self.tree, defaultdict[int, list[float]](list)
        for split in self.splits:
            if (threshold := split.threshold) is not None and math.isfinite(threshold):
                landmarks[split.feature].append(threshold)
        for term in self.terms:
            landmarks[term.feature] += term.fill, term.low, term.high
        described = {}
        for j in (*self.used, *self.derived):
            column = tree.columns[j]
            entry: dict[str, Any] = {"name": name(column.name), "label": column_label(tree, j), "kind": column.kind}
            entry |= {"hasMissing": column.has_missing, "whole": column.whole, "categories": {}, "start": None}
            if derived := self.derived.get(j):
                entry |= {"definition": str(derived.expression), "inputs": list(map(tree.schema.index, derived.inputs))}
            elif j not in self.matched:
                entry["kind"] = "text"
            elif column.kind == "category":
                entry |= _category(tree, j, self.named[j], sample)
            else:
                entry |= _number(column, j, landmarks[j], sample)
            described[j] = entry
        return described


def _has_rows(sample: Sample | None, j: int) -> bool:
    return sample is not None and len(sample.known(j)) >= 4 * FEWEST


def _category(tree: Tree, j: int, codes: list[int], sample: Sample | None) -> dict[str, Any]:
    categories = {code: name(tree.schema[j].categories[code]) for code in codes}
    commonest = sample.typical(j) if sample is not None and _has_rows(sample, j) else None
    entry = {"categories": categories, "start": int(commonest) if commonest in categories else min(codes, default=None)}
    # The others all go the way of a new value, unless the tree leaves a new value to the model.
    others = [code for code in range(len(tree.schema[j].categories)) if code not in categories]
    return entry | {"unlisted": others[0]} if others and tree.can_defer else entry


def _number(column: Column, j: int, landmarks: list[float], sample: Sample | None) -> dict[str, Any]:
    """`landmarks` are the column's thresholds and the limits of its terms, which stand in where there are no rows."""
    if sample is not None and _has_rows(sample, j):
        start, usual = sample.typical(j), _usual_in_rows(column, sample.known(j))
    elif landmarks:
        start, usual = landmarks[0], _usual_in_tests(column, min(landmarks), max(landmarks))
    else:
        start, usual = float(column.kind == "number"), None
    entry: dict[str, Any] = {"start": start + 0.0 if math.isfinite(start) else None}
    if usual is not None and math.isfinite(usual["most"] - usual["least"]):
        entry["usual"] = usual
    if column.zone:
        entry["zone"] = {"name": column.zone, "offset": zones.fixed_offset(column.zone)}
    if column.kind == "duration":
        entry["unit"] = dict(zip(("name", "seconds"), duration_unit(start or 2 * DAY), strict=True))
    return entry


def _usual_in_rows(column: Column, values: np.ndarray) -> dict[str, Any]:
    """Neither end is a row's own value: the few most extreme are left out, and the rest is rounded outwards."""
    low, high = _rounded(column, float(values[FEWEST - 1]), float(values[-FEWEST]))
    reach = FAR * (high - low)
    least = max(low - reach, 0) if low >= 0 else low - reach
    remark = f"Far outside the data: nearly all rows are from {column.show(low + 0.0)} to {column.show(high + 0.0)}."
    return {"least": least, "most": high + reach, "remark": remark}


def _usual_in_tests(column: Column, low: float, high: float) -> dict[str, Any]:
    scale = max(high - low, 365 * DAY) if column.kind == "date" else max(-low, high, high - low, 1)
    ends = " to ".join(dict.fromkeys(column.show(end + 0.0) for end in (low, high)))
    remark = f"Far from the values that the tree tests ({ends})."
    return {"least": low - FAR_FROM_TESTS * scale, "most": high + FAR_FROM_TESTS * scale, "remark": remark}


def _rounded(column: Column, low: float, high: float) -> tuple[float, float]:
    span = high / 2 - low / 2 or abs(high) or 1
    if span > 1e300:
        return -math.inf, math.inf
    unit = DAY if column.kind != "number" and span > 10 * DAY else 1
    step = unit * round_step(span / unit / 10)
    step = max(step, 1) if column.whole else step
    return float(f"{math.floor(low / step) * step:.12g}"), float(f"{math.ceil(high / step) * step:.12g}")
