"""Binned rows with their objective, and the few operations that every search is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from onetree.learn import cost_complexity, growing, node_statistics, tao
from onetree.learn.binned_tree import BinnedTree
from onetree.learn.dtypes import COLUMN, GINI, NODE
from onetree.learn.objective import OBJECTIVE, Prices
from onetree.settings import SETTINGS
from onetree.tree.pruning import Pruner
from onetree.tree.storage import MAX_DEPTH

__all__ = ["BinnedTree", "TrainingSet", "describe_columns"]

EVERY_ROW = 2**40


@dataclass(frozen=True)
class TrainingSet:
    """The search reaches the rows only through these methods, so a subclass can give it another kind of leaf."""

    codes: np.ndarray  # uint16 (rows, columns)
    targets: np.ndarray  # TARGET
    columns: np.ndarray  # COLUMN
    cut_prior: np.ndarray  # int64: see describe_columns
    classes: int
    soft_targets: bool  # the loss is the squared error of the probabilities, not the weight with a wrong label
    criterion: int = GINI  # what growth scores a split by
    max_depth: int = MAX_DEPTH
    min_real_rows: float = 0  # in each leaf
    defer_cost: float = np.inf  # a leaf may defer, and then loses this much for each unit of weight
    prices: Prices = Prices()
    surcharges: np.ndarray | None = None  # for each class, the extra cost of a wrong label that involves it

    def __len__(self) -> int:
        return len(self.targets)

    def all_rows(self) -> np.ndarray:
        return np.arange(len(self), dtype=np.uint32)

    def take(self, rows: np.ndarray) -> "TrainingSet":
        return replace(self, codes=self.codes.take(rows, axis=0), targets=self.targets.take(rows))

    def subsample(self, count: int, rng: np.random.Generator) -> tuple["TrainingSet", int]:
        """About `count` evenly spaced rows, and their spacing. Losses on them are that many times smaller."""
        stride = max(1, round(len(self) / count))
        if stride == 1:
            return self, 1
        part, columns = self.take(np.arange(rng.integers(stride), len(self), stride)), self.columns.copy()
        columns["price"] /= stride
        least, prices = self.min_real_rows / stride, self.prices.on_sample(stride)
        return replace(part, columns=columns, min_real_rows=least, prices=prices), stride

    @property
    def readable_leaves(self) -> int:
        """How many leaves of this kind fill a printed page."""
        return SETTINGS.learn.readable_leaves

    def priced(self, alpha: float) -> "TrainingSet":
        """These rows, with each term beyond a test's first priced at `alpha`."""
        return replace(self, prices=self.prices._replace(name=alpha))

    def single_leaf(self, depth: int = 0) -> BinnedTree:
        nodes = np.zeros(1, NODE)
        nodes["feature"] = nodes["left"] = nodes["right"] = -1
        nodes["leaves"], nodes["depth"] = 1, depth
        return BinnedTree(nodes, np.zeros((1, self.classes + 1)))

    def count(self, tree: BinnedTree, rows: np.ndarray | None = None) -> BinnedTree:
        """The same tests, with the statistics of these rows.

        `rows`, all by default, is reordered in place so that each node's rows are `rows[start:end]`.
        """
        return self.grow(tree, rows, splits=0)

    def graft(self, top: BinnedTree, branches: Mapping[int, BinnedTree]) -> BinnedTree:
        """A counted tree from a top whose leaves are all replaced by counted branches. No row need be read again."""
        tree = top.graft(branches)
        node_statistics.sum_inner_nodes(tree.nodes, tree.sums, len(top.nodes), self.columns, *self._objective)
        return tree

    def grow(
        self,
        tree: BinnedTree,
        rows: np.ndarray | None = None,
        *,
        splits: int,
        alpha: float = 0.0,
        sample: int = EVERY_ROW,
        first_column: int = -1,
        offset: int = 0,
    ) -> BinnedTree:
        """Count the rows through the tree, and make up to `splits` more splits in leaves that lose over `alpha`.

        About `sample` rows choose each split, and `offset` varies which. `first_column` is the root's only choice.
        """
        rows = self.all_rows() if rows is None else rows
        grown = _with_room(tree, min(splits, len(rows)))
        node_statistics.partition_rows(grown.nodes[: len(tree.nodes)], self.codes, rows)
        return self._sum_and_grow(grown, len(tree.nodes), rows, alpha, sample, offset, first_column)

    def tao(self, tree: BinnedTree, *, splits: int = 0, alpha: float = 0.0, sample: int = EVERY_ROW) -> BinnedTree:
        """Refit each test with the subtrees below it fixed, and then grow. The tree must come from `prune`."""
        rows, count = self.all_rows(), len(tree.nodes)
        grown = _with_room(tree, min(splits, len(rows)))
        self._refit_tests(grown.nodes[:count], tree.sums, rows, float(alpha), self._sample(sample))
        refitted = self._sum_and_grow(grown, count, rows, alpha, sample, 0, -1)
        if not self.min_real_rows:
            return refitted
        # Moving a test can starve a leaf below it, and pruning that leaf can cost more than the move gained.
        unchanged = self.grow(tree, splits=splits, alpha=alpha, sample=sample)
        return min(refitted, unchanged, key=lambda option: self.prune(option, alpha).cost(alpha))

    def prune(self, tree: BinnedTree, alpha: float = 0.0, root: int = 0) -> BinnedTree:
        """The cheapest part of the tree below `root` when each leaf costs `alpha`, numbered depth first."""
        nodes, old = np.empty(len(tree.nodes), NODE), np.empty(len(tree.nodes), np.int64)
        count = cost_complexity.prune(tree.nodes, int(root), float(alpha), self.columns, self._objective[0], nodes, old)
        return BinnedTree(nodes[:count], tree.sums[old[:count]])

    def prune_to(self, tree: BinnedTree, leaves: int) -> BinnedTree:
        """The cheapest tree of at most that many leaves inside this one. Fixed tests stay, however many they are."""
        tree = self.prune(tree)
        nodes = tree.nodes
        if tree.leaves > leaves:
            leaves = max(leaves, fewest_leaves(tree))
            nodes["feature"][pruner_of(tree, leaves).stops(leaves)] = -1
        return self.prune(tree)

    def row_losses(self, tree: BinnedTree, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """What each row would lose in the given leaf of a counted tree, less an amount that is the same in all."""
        targets, defers = self.targets[rows], tree.nodes["defers"][ends] > 0
        if not self.soft_targets:
            surcharges, label = self._objective[1], tree.nodes["label"][ends]
            losses = np.where(label == targets["first"], -1.0, surcharges[label] + surcharges[targets["first"]])
            return targets["weight"] * np.where(defers, self.defer_cost - 1, losses)
        shares, p = tree.sums[:, :-1] / tree.nodes["weight"][:, None], targets["p_second"]
        scores = 2 * shares - (shares**2).sum(axis=1, keepdims=True)
        first, second = scores[ends, targets["first"]], scores[ends, targets["second"]]
        own_squares = p.astype(float) ** 2 + (1 - p.astype(float)) ** 2
        return targets["weight"] * np.where(defers, self.defer_cost - own_squares, -(first + p * (second - first)))

    @cached_property
    def _objective(self) -> tuple[np.ndarray, np.ndarray]:
        limits = self.criterion, self.max_depth, self.min_real_rows, self.defer_cost
        record = np.array([(self.classes, self.soft_targets, *limits, *self.prices)], OBJECTIVE)
        return record, np.zeros(self.classes) if self.surcharges is None else self.surcharges

    def _sample(self, sample: int) -> int:
        return EVERY_ROW if self.min_real_rows else sample  # a sample cannot vouch for the real rows on each side

    def _refit_tests(self, nodes: np.ndarray, sums: np.ndarray, rows: np.ndarray, alpha: float, sample: int) -> None:
        data = self.codes, self.targets, rows, self.columns, self.cut_prior
        voters = max(SETTINGS.learn.fewest_voters, SETTINGS.learn.voters_per_split_row * sample)
        tao.refit_tests(nodes, sums, *data, *self._objective, alpha, sample, voters)

    def _sum_and_grow(
        self, tree: BinnedTree, known: int, rows: np.ndarray, alpha: float, sample: int, offset: int, first_column: int
    ) -> BinnedTree:
        """The first `known` nodes have their rows partitioned. The rest is room to grow in."""
        (nodes, sums), count = tree, known
        node_statistics.sum_leaves(nodes[:known], sums, self.targets, rows, *self._objective)
        if len(nodes) > known:
            data = self.codes, self.targets, rows, self.columns, self.cut_prior
            choices = float(alpha), self._sample(sample), int(offset), int(first_column)
            count = growing.grow(nodes, sums, known, *data, *self._objective, *choices)
        node_statistics.sum_inner_nodes(nodes[:count], sums, known, self.columns, *self._objective)
        return BinnedTree(nodes[:count], sums[:count])


def _with_room(tree: BinnedTree, splits: int) -> BinnedTree:
    count = len(tree.nodes)
    nodes, sums = np.empty(count + 2 * splits, NODE), np.empty((count + 2 * splits, tree.sums.shape[1]))
    nodes[:count].view(np.uint8)[:] = tree.nodes.view(np.uint8)  # NumPy copies bytes many times faster than records
    return BinnedTree(nodes, sums)


def fewest_leaves(tree: BinnedTree) -> int:
    """How far the tree can be pruned."""
    return 1 + int(np.count_nonzero(tree.nodes["fixed"] & (tree.nodes["feature"] >= 0)))


def pruner_of(tree: BinnedTree, most: int) -> Pruner:
    """The cheapest subtree of each size up to `most`, for a pruned tree. Its losses are costs, less a constant."""
    nodes = tree.nodes
    losses = nodes["loss"] - nodes["price"]  # making a leaf of a node saves the price of the tests below it
    if nodes["fixed"][0]:
        losses += (nodes["fixed"] & (nodes["feature"] >= 0)) * 4 * (np.abs(losses).sum() + 1)
    return Pruner(nodes["left"], nodes["right"], losses, most)


def describe_columns(is_set: Sequence[bool], likings: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """`columns` and `cut_prior`, from how many of the model's own thresholds follow each code.

    `cut_prior` is a running total over all columns. Where rows leave a gap, it moves a cut to the model's thresholds.
    """
    columns = np.zeros(len(likings), COLUMN)
    columns["is_set"], columns["allowed"] = is_set, True
    columns["levels"] = [len(liking) for liking in likings]
    columns["start"] = np.cumsum(columns["levels"]) - columns["levels"]
    return columns, np.cumsum(1 + 4096 * np.concatenate(likings), dtype=np.int64)
