"""Setting a tree's counts and answers from the rows that reach each node. `fill_leaves` is the main function."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from onetree.tree.nodes import Nodes, inherit
from onetree.tree.splits import LEAF, Splits

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def fill_leaves(
    tree: Tree,
    ends: np.ndarray,
    labels: np.ndarray | None,
    scores: np.ndarray | None,
    weights: np.ndarray,
    *,
    keep_answers: bool = False,
) -> Tree:
    """The same tests, with every node described by the rows that reach it.

    `ends` is the node at which each row ends, from the tree's router. `labels` and `scores` are the model's answers for
    those rows: class positions and probabilities, or None and a column of values.

    Counts, probabilities and variances always come from these rows. So do answers and losses, unless `keep_answers`
    says that the tree has them from more rows, as it does from the learner. A node that no row reaches keeps what it
    had, and so does an answer that a person set.
    """
    splits, old = tree.splits, tree.nodes
    weight, means = _total(splits, ends, weights), None
    if scores is not None:
        with np.errstate(invalid="ignore"):
            means = np.column_stack([_total(splits, ends, weights * column) for column in scores.T]) / weight[:, None]
    kept = (weight == 0) | keep_answers
    if old.pinned is not None:
        kept |= old.pinned & (splits.feature == LEAF)
    nodes = replace(old, rows=_total(splits, ends, None))
    if labels is None:
        assert scores is not None and means is not None
        centre = means[0, 0]  # squares around the overall mean lose fewer digits
        squares = _total(splits, ends, weights * (scores[:, 0] - centre) ** 2)
        variance = np.nan_to_num(squares / weight.clip(1e-300) - (means[:, 0] - centre) ** 2).clip(0)
        value = inherit(splits, _either(kept, old.value, means))
        nodes = replace(nodes, value=value, variance=variance)
        loss = weight * (variance + np.nan_to_num(value - means)[:, 0] ** 2)
    else:
        nodes, loss = _with_classes(splits, nodes, len(tree.classes or ()), ends, labels, weights, kept)
        nodes = replace(nodes, value=None if means is None else _either(weight == 0, old.value, means))
    if not keep_answers or old.loss is None:
        nodes = replace(nodes, loss=loss / weight[0])
    return tree.changed(nodes=nodes)


def labelled_by_probability(tree: Tree, shares: np.ndarray) -> Tree:
    """With match="probability" a node's label follows its probabilities, unless all its rows have another."""
    nodes = tree.nodes
    assert nodes.rows is not None and nodes.counts is not None
    value = np.where(nodes.rows[:, None] > 0, nodes.scores(), shares[:, : nodes.counts.shape[1]])
    label = value.argmax(axis=1) if tree.threshold is None else value[:, 1] >= tree.threshold
    is_unanimous = (nodes.counts.max(axis=1) == nodes.rows) & (nodes.rows > 0)
    label = np.where(is_unanimous, nodes.counts.argmax(axis=1), label).astype(np.int32)
    if nodes.pinned is not None and nodes.label is not None:
        label = np.where(nodes.pinned, nodes.label, label)
    return tree.changed(nodes=replace(nodes, label=label, value=value))


def with_class_counts(tree: Tree, by_leaf: np.ndarray) -> Tree:
    """The same answers, with other counts of rows: a row for each leaf, and a column for each class."""
    counts = tree.split_table.totals(by_leaf).astype(np.int32)
    return replace(tree, nodes=replace(tree.nodes, rows=counts.sum(axis=1, dtype=np.int64), counts=counts))


def with_fitted_formulas(tree: Tree, values: np.ndarray, formulas: np.ndarray, losses: np.ndarray) -> Tree:
    """The same tests and counts, with each node's value, its `Formula` or None, and its loss as a leaf."""
    nodes = replace(tree.nodes, value=values[:, None], formula=formulas if any(formulas) else None, loss=losses)
    return tree.changed(nodes=nodes)


def _with_classes(
    splits: Splits, nodes: Nodes, k: int, ends: np.ndarray, labels: np.ndarray, weights: np.ndarray, kept: np.ndarray
) -> tuple[Nodes, np.ndarray]:
    """The nodes with their counts and labels, and the weight that each would get wrong."""
    n, cells = len(splits), ends * k + labels
    counts = splits.add_up(np.bincount(cells, minlength=n * k).astype(np.int32).reshape(n, k))
    votes = splits.add_up(np.bincount(cells, weights, n * k).reshape(n, k))
    majority = inherit(splits, np.where(votes.any(axis=1), votes.argmax(axis=1), np.nan)[:, None])[:, 0]
    label = _either(kept, nodes.label, majority).astype(np.int32)
    wrong = (votes.sum(axis=1) - votes[np.arange(n), label]).clip(0)
    return replace(nodes, label=label, counts=counts), wrong


def _total(splits: Splits, ends: np.ndarray, values: np.ndarray | None) -> np.ndarray:
    return splits.add_up(np.bincount(ends, values, len(splits)))


def _either(kept: np.ndarray, old: np.ndarray | None, new: np.ndarray) -> np.ndarray:
    return new if old is None else np.where(kept if new.ndim == 1 else kept[:, None], old, new)
