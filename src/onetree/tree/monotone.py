"""Making a tree's answers rise or fall with a column, for every input."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from onetree.tree.nodes import inherit
from onetree.tree.splits import LEAF, Splits

if TYPE_CHECKING:
    from onetree.tree.tree import Tree

OVERWHELMING = 1e30  # a weight so large that pooling does not move the answer


def neighbours(tree: Tree) -> np.ndarray:
    """Pairs of leaves (a, b) where a step in one constrained column alone leads from a to b, so a must not exceed b."""
    signs = np.zeros(len(tree.columns) + 1, int)
    signs[[tree.columns.index(name) for name in tree.monotonic]] = list(tree.monotonic.values())
    splits, used = _ranges_as_thresholds(tree, signs), tree.router.tested
    tests = np.flatnonzero(signs[splits.feature] * np.isfinite(splits.threshold))
    is_set = [tree.columns[j].kind == "category" and not signs[j] for j in used]
    widths = [len(tree.columns[j].categories) + 2 if flag else 1 for j, flag in zip(used, is_set, strict=True)]
    low, high, members = _boxes(splits, used, widths)
    place = np.searchsorted(used, splits.feature)
    # Walk down both sides of each constrained test at once, keeping the pairs of boxes that face each other across it.
    test, a, b, pairs = tests, splits.left[tests], splits.right[tests], [np.empty((0, 2), int)]
    while len(test):
        rows, column, cut = np.arange(len(test)), place[test], splits.threshold[test]
        meet = np.maximum(low[a], low[b]) < np.minimum(high[a], high[b])
        for j, allowed in members.items():
            meet[:, j] = (allowed[a] & allowed[b]).any(axis=1) | (meet[:, j] & (not is_set[j]))
        meet[rows, column] = (
            (low[a, column] < cut) & (high[a, column] >= cut) & (low[b, column] <= cut) & (high[b, column] > cut)
        )
        test, a, b = (part[meet.all(axis=1)] for part in (test, a, b))
        open_a = splits.feature[a] != LEAF
        open_b = ~open_a & (splits.feature[b] != LEAF)
        done = ~open_a & ~open_b
        found = np.column_stack([a[done], b[done]])
        pairs.append(np.where(signs[splits.feature[test[done]]][:, None] > 0, found, found[:, ::-1]))
        test = np.tile(test[~done], 2)
        a, b = (
            np.concatenate([np.where(opened, side[node], node)[~done] for side in (splits.left, splits.right)])
            for opened, node in ((open_a, a), (open_b, b))
        )
    return np.concatenate(pairs)


def _ranges_as_thresholds(tree: Tree, signs: np.ndarray) -> Splits:
    """A constrained test on ordered categories sends the lower ones to one side, so it is a cut between two codes."""
    splits = tree.splits
    threshold, left, right, missing_left = (
        array.copy() for array in (splits.threshold, splits.left, splits.right, splits.missing_left)
    )
    for node in np.flatnonzero((signs[splits.feature] != 0) & (splits.set_start >= 0)).tolist():
        members = splits.set_of(node, len(tree.columns[splits.feature[node]].categories))[1:]
        lower = members == members[0]
        threshold[node] = np.inf if lower.all() else lower.argmin() - 0.5
        if not members[0]:
            left[node], right[node], missing_left[node] = right[node], left[node], not missing_left[node]
    return replace(splits, threshold=threshold, left=left, right=right, missing_left=missing_left)


def _boxes(splits: Splits, used: list[int], widths: list[int]) -> tuple[np.ndarray, np.ndarray, dict[int, np.ndarray]]:
    """Per node and tested column: bounds, and which of missing, unseen and each category can reach it."""
    low, high = np.full((len(splits), len(used)), -np.inf), np.full((len(splits), len(used)), np.inf)
    members = {j: np.ones((len(splits), width), bool) for j, width in enumerate(widths)}
    for level in splits.levels:
        inner = splits.inner(level)
        left, right, place = splits.left[inner], splits.right[inner], np.searchsorted(used, splits.feature[inner])
        for table in (low, high, *members.values()):
            table[left] = table[right] = table[inner]
        high[left, place] = np.minimum(high[left, place], splits.threshold[inner])
        low[right, place] = np.maximum(low[right, place], splits.threshold[inner])
        for j in np.unique(place).tolist():
            nodes = inner[place == j]
            sets = splits.sets[splits.set_start[nodes, None] + np.arange(widths[j] - 1)]
            goes_left = np.column_stack([splits.missing_left[nodes], sets])
            members[j][splits.left[nodes]] &= goes_left
            members[j][splits.right[nodes]] &= ~goes_left
    return low, high, members


def pool(values: np.ndarray, weights: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Values in the order of every pair: leaves that break it are merged into their weighted mean, worst first."""
    block, values, weights = np.arange(len(values)), values.astype(float), weights.astype(float)
    while True:
        a, b = block[pairs].T
        broken = np.flatnonzero(values[a] > values[b])
        if not len(broken):
            return values[block]
        merged, touched = np.arange(len(values)), set()
        for i in broken[np.argsort(values[b[broken]] - values[a[broken]], kind="stable")].tolist():
            first, second = a[i], b[i]
            if first not in touched and second not in touched:
                both = [first, second]
                values[first], weights[first] = np.average(values[both], weights=weights[both]), weights[both].sum()
                merged[second] = first
            touched |= {first, second}
        block = merged[block]


def broken(tree: Tree) -> np.ndarray:
    """The pairs of neighbouring leaves, as nodes, whose answers are in the wrong order."""
    if not tree.monotonic:
        return np.empty((0, 2), int)
    pairs, nodes = neighbours(tree), tree.nodes
    answers = nodes.scores()[:, 0] if nodes.label is None else nodes.label
    is_wrong = answers[pairs[:, 0]] > answers[pairs[:, 1]]
    return pairs[is_wrong if nodes.defers is None else is_wrong & ~nodes.defers[pairs].any(axis=1)]


def enforce(tree: Tree) -> Tree:
    """The tree with its labels and its scores both in the order that `tree.monotonic` asks for.

    An answer that a person set stays, and the others give way to it. Two such answers can still break the order.
    """
    pairs, nodes, splits = neighbours(tree), tree.nodes, tree.splits
    if not len(pairs) or (tree.classes is not None and len(tree.classes) < 2):
        return tree
    weights = np.ones(len(splits)) if nodes.rows is None else nodes.rows + 0.1
    is_set = np.zeros(len(splits), bool) if nodes.pinned is None else nodes.pinned

    def pooled_answers(answers: np.ndarray) -> np.ndarray:
        return np.where(is_set, answers, pool(answers, np.where(is_set, OVERWHELMING, weights), pairs))

    label, value = nodes.label, None if nodes.value is None else inherit(splits, nodes.value)
    if label is None:
        assert value is not None
        return replace(tree, nodes=replace(nodes, value=pooled_answers(value[:, 0])[:, None]))
    if value is not None:
        second = pool(value[:, 1], weights, pairs)
        value = np.column_stack([np.where(second == value[:, 1], value[:, 0], 1 - second), second])
    return replace(tree, nodes=replace(nodes, label=(pooled_answers(label) >= 0.5).astype(np.int32), value=value))


def merge_equal(tree: Tree, by_label: bool) -> Tree:
    """Pooling leaves neighbours with one answer. Make a leaf of each such branch, unless a person set it."""
    splits, nodes = tree.splits, tree.nodes
    answer = nodes.label.copy() if by_label and nodes.label is not None else inherit(splits, nodes.scores())
    is_even, is_free = splits.feature == LEAF, nodes.are_free(len(splits))
    for level in reversed(splits.levels):
        inner = splits.inner(level)
        left, right = splits.left[inner], splits.right[inner]
        same = (answer[left] == answer[right]).reshape(len(inner), answer[0].size).all(axis=1)
        same &= is_even[left] & is_even[right] & is_free[inner] & is_free[left] & is_free[right]
        is_even[inner[same]], answer[inner[same]] = True, answer[left[same]]
    return replace(tree, nodes=replace(nodes, label=answer) if by_label else replace(nodes, value=answer)).cut(is_even)
