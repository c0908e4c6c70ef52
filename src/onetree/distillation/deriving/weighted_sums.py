"""`derived="search"`: weighted sums of two columns, which let a test cut at a slant.

A tree is searched for on a sample. At each of its nodes, pairs of columns are tried at a dozen slopes, and the best
slant joins the columns for the next search. Sums that no search uses are dropped. Some rounds start afresh, since the
best tree with sums can be quite unlike the best one without.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from onetree import progress, threads
from onetree.distillation.deriving.slants import best_slant
from onetree.distillation.deriving.trials import TrialRows, gains_by_column
from onetree.learn.dtypes import ERROR, GINI, TARGET
from onetree.learn.training_set import BinnedTree, TrainingSet
from onetree.learn.traversal import descend
from onetree.settings import SETTINGS
from onetree.tree.derived import DerivedColumn
from onetree.tree.expressions import Call, Name, Number

Search = Callable[[TrainingSet, BinnedTree | None, float], BinnedTree]  # from rows, a tree to go on from, and an effort


class Found(NamedTuple):
    columns: list[DerivedColumn]
    tree: BinnedTree | None = None  # the best on them so far. Its tests on these columns have thresholds


def sum_columns(trial: TrialRows, first: list[DerivedColumn], search: Search, n_jobs: int | None) -> Found:
    """The `first` columns, the sums that some round's tree used, and those that the last tree suggests."""
    steps, used, columns, start = SETTINGS.derived.sum_steps, first, first, None
    if len(trial.inputs("number")) < 2:
        return Found(columns)
    for turn, (effort, is_warm) in enumerate(steps):
        progress.tell("Trying sums of columns", turn / len(steps))
        rows = trial.with_columns(columns)
        trees = [search(rows, start, effort)] if is_warm else [search(rows, None, effort), search(rows, start, 0.01)]
        used = list(dict.fromkeys([*used, *(column for tree in trees for column in trial.used(tree, columns))]))
        best = _with_thresholds(min(trees, key=BinnedTree.cost), trial, rows, columns)
        kept = list(dict.fromkeys([*used, *_suggested(trial, rows, best, columns, n_jobs)]))
        start, columns = _renumbered(best, len(trial.schema), columns, kept), kept
    return Found(columns, start)


def _suggested(
    trial: TrialRows, rows: TrainingSet, tree: BinnedTree, columns: list[DerivedColumn], n_jobs: int | None
) -> list[DerivedColumn]:
    """The best sums at the nodes that have the most loss."""
    order = rows.all_rows()
    tree = rows.count(tree, order)
    inputs = [[j] for j in range(len(trial.schema))] + [list(map(trial.schema.index, c.inputs)) for c in columns]
    gains = np.zeros(len(trial.schema))
    for own, gain in zip(inputs, gains_by_column(tree, len(inputs)), strict=True):
        gains[own] += gain
    finder = _Finder(trial, rows, tree, order, inputs, gains)
    nodes = np.argsort(-tree.nodes["loss"], kind="stable")[: SETTINGS.derived.sum_nodes].tolist()
    found = [column for some in threads.run(finder.at_node, nodes, n_jobs) for column in some]
    return [column for column in found if column.name not in trial.schema.names]


def _with_thresholds(tree: BinnedTree, trial: TrialRows, rows: TrainingSet, columns: list[DerivedColumn]) -> BinnedTree:
    """Added columns get other bins on all the rows, so each cut on one is also kept as the last value on its left."""
    nodes, raw = tree.nodes.copy(), len(trial.schema)
    nodes["threshold"] = np.nan
    for node in nodes:
        if node["feature"] >= raw:
            values, codes = trial.computed(columns[node["feature"] - raw]), rows.codes[:, node["feature"]]
            node["threshold"] = values[(codes > 0) & (codes <= node["cut"])].max(initial=-np.inf)
    return tree._replace(nodes=nodes)


def _renumbered(tree: BinnedTree, raw: int, old: list[DerivedColumn], new: list[DerivedColumn]) -> BinnedTree:
    """The tree where its added columns have moved. Their bins stay the same, since the rows do."""
    places = [*range(raw), *(raw + new.index(column) if column in new else -1 for column in old), -1]
    nodes = tree.nodes.copy()
    nodes["feature"] = np.array(places)[nodes["feature"]]
    return tree._replace(nodes=nodes)


class _Finder:
    def __init__(
        self,
        trial: TrialRows,
        rows: TrainingSet,
        tree: BinnedTree,
        order: np.ndarray,
        inputs: list[list[int]],
        gains: np.ndarray,
    ) -> None:
        self.trial, self.rows, self.tree, self.order, self.inputs = trial, rows, tree, order, inputs
        self.numbers = sorted(trial.inputs("number"), key=lambda j: -gains[j])[: SETTINGS.derived.sum_partners]

    def at_node(self, at: int) -> list[DerivedColumn]:
        """The slant that best parts the node's answers and, for a test, the one that best serves its two subtrees."""
        node = self.tree.nodes[at]
        own = self.order[node["start"] : node["end"]]
        if len(own) < SETTINGS.derived.sum_least_rows or not node["loss"]:
            return []
        tested = self.inputs[node["feature"]] if node["feature"] >= 0 else []
        found = [self._best(own, self.rows.targets[own], self.rows.classes, GINI, tested)]
        if tested:
            own, votes = self._votes(own, node)
            found.append(self._best(own, votes, 2, ERROR, tested))
        return [column for column in found if column is not None]

    def _votes(self, own: np.ndarray, node: np.void) -> tuple[np.ndarray, np.ndarray]:
        """As in TAO: the rows that care which way they go, each with its better side as its class."""
        losses = []
        for child in node["left"], node["right"]:
            ends = np.full(len(own), child, np.uint32)
            descend(self.tree.nodes, self.rows.codes, own, ends)
            losses.append(self.rows.row_losses(self.tree, own, ends))
        lead = losses[0] - losses[1]
        votes = np.zeros(np.count_nonzero(lead), TARGET)
        votes["first"] = votes["second"] = lead[lead != 0] > 0
        votes["weight"] = np.abs(lead[lead != 0])
        return own[lead != 0], votes

    def _best(
        self, own: np.ndarray, targets: np.ndarray, classes: int, criterion: int, tested: list[int]
    ) -> DerivedColumn | None:
        tuned = SETTINGS.derived
        some = slice(0, None, 1 + len(own) // tuned.sum_node_rows)
        own, targets = own[some], targets[some]
        if len(own) < tuned.sum_least_rows:
            return None
        rows = replace(self.rows, targets=targets, classes=classes, criterion=criterion)
        rows = replace(rows, soft_targets=rows.soft_targets and criterion != ERROR)
        numbers = sorted({*self.numbers, *tested} & set(self.trial.inputs("number")))
        slant = best_slant(rows, {j: self.trial.values[j][own] for j in numbers}, tested)
        names = self.trial.schema.names
        return None if slant is None else _sum(names[slant.first], names[slant.second], slant.weight)


def _sum(first: str, second: str, weight: float) -> DerivedColumn | None:
    """`first + weight * second`, with two digits in the weight. A tiny weight is turned round, to read 250."""
    if 0 < abs(weight) < 0.01:
        first, second, weight = second, first, 1 / weight
    size = float(f"{abs(weight):.2g}")
    if not 0 < size < np.inf:
        return None
    term = Name(second) if size == 1 else Call("*", (Number(size), Name(second)))
    return DerivedColumn.of(Call("+" if weight > 0 else "-", (Name(first), term)))
