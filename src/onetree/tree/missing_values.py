"""Choosing the side that a missing value takes at each test."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def with_missing_as(tree: Tree, stand_ins: Mapping[int, float], *, keep_pinned: bool) -> Tree:
    """The tree in which a missing value in column j goes where `stand_ins[j]` does, given as in a matrix.

    With `keep_pinned`, a test that a person set keeps its side. The tree keeps its counts, frontier and audit, so no
    row that they were measured on may have such a missing value.
    """
    splits, missing_left = tree.splits, tree.splits.missing_left.copy()
    may_change = ~tree.nodes.pinned if keep_pinned and tree.nodes.pinned is not None else True
    for j, value in stand_ins.items():
        if np.isnan(value):
            continue
        nodes = np.flatnonzero((splits.feature == j) & may_change)
        if tree.columns[j].kind == "category":
            missing_left[nodes] = splits.sets[splits.set_start[nodes] + 1 + int(value)]
        else:
            missing_left[nodes] = value <= splits.threshold[nodes]
    return replace(tree, splits=replace(splits, missing_left=missing_left))
