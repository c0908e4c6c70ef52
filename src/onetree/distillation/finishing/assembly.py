"""A tree on codes, with its thresholds placed, becomes a `Tree` on the user's values."""

from dataclasses import replace

import numpy as np

from onetree.distillation.binned.coding import Coding
from onetree.distillation.binned.training_data import TrainingData
from onetree.learn.dtypes import LAST_BIT
from onetree.learn.training_set import BinnedTree
from onetree.tree import Tree, monotone
from onetree.tree.counting import fill_leaves, labelled_by_probability
from onetree.tree.nodes import Nodes
from onetree.tree.splits import LEAF, Splits, pack_sets


def assemble(binned: BinnedTree, data: TrainingData, n_jobs: int | None) -> Tree:
    """The `Tree` for a learned tree.

    Its answers and losses come from the learner, which saw the synthetic rows too. Its counts and probabilities come
    from the real rows.
    """
    rows, splits = data.rows, to_splits(binned, data.coding)
    shares = binned.sums[:, :-1] / binned.nodes["weight"][:, None]
    nodes = Nodes(loss=binned.nodes["loss"] / binned.nodes["weight"][0])
    if np.isfinite(data.training.defer_cost):
        nodes = replace(nodes, defers=binned.nodes["defers"].astype(bool))
    if rows.classes is not None:
        nodes = replace(nodes, label=binned.nodes["label"].copy())
    elif data.n_synthetic:  # without any, `fill_leaves` gives the real rows' means, which are more precise
        nodes = replace(nodes, value=data.encoder.values(shares[:, 1:]))
    tree = Tree(rows.schema, splits, nodes, rows.classes, None if rows.classes is None else data.encoder.threshold)
    ends = tree.router.route_matrix(rows.matrix, n_jobs)
    tree = fill_leaves(tree, ends, *rows.answers, rows.weights, keep_answers=True)
    return labelled_by_probability(tree, shares) if rows.classes is not None and data.encoder.soft_targets else tree


def to_splits(binned: BinnedTree, coding: Coding) -> Splits:
    """The tests in the user's values. A missing or unseen value that the rows never had goes the way of most rows."""
    nodes = binned.nodes
    feature, left, right = (nodes[name].copy() for name in ("feature", "left", "right"))
    left_is_heavier = nodes["weight"][left] >= nodes["weight"][right]
    # The entry that is appended to each list is for the leaves, whose column is -1.
    is_set = np.append(coding.is_category, False)[feature]
    had_missing = np.array([bins.counts[0] > 0 for bins in coding.bins] + [False])[feature]
    missing_left = np.where(had_missing, nodes["mask"] & np.uint64(1), left_is_heavier).astype(bool) & (feature != LEAF)
    sets = {}
    for at in np.flatnonzero(is_set).tolist():
        j = feature[at]
        codes = coding.category_orders.get(j, np.arange(len(coding.bins[j])))
        in_mask = (nodes["mask"][at] >> np.minimum(codes, LAST_BIT).astype(np.uint64)) % np.uint64(2) == 1
        members = in_mask | (codes <= nodes["cut"][at])
        members[0] = left_is_heavier[at]  # the first entry of a set is for unseen categories
        sets[at] = members
    threshold = np.where(is_set | (feature == LEAF), 0, nodes["threshold"])
    return Splits(feature, threshold, missing_left, left, right, *pack_sets(len(nodes), sets))


def with_monotonic(tree: Tree, monotonic: dict[int, int], soft_targets: bool) -> Tree:
    """Pool the leaves that are out of order. The search orders each test's sides, but not leaves across branches."""
    if not monotonic:
        return tree
    tree = replace(tree, monotonic={tree.schema.names[j]: sign for j, sign in monotonic.items()})
    tree = monotone.enforce(tree)
    return tree if tree.can_defer else monotone.merge_equal(tree, not soft_targets)
