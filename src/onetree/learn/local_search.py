"""Local search for a better tree of a given size than greedy growth finds.

A few trees are improved side by side, on a small sample first, and the better ones go on to more rows. A large tree
starts from a smaller one that was found in the same way. Branches trade leaves through a common alpha, and pruning
holds the whole tree to its limit.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from onetree import progress, threads
from onetree.learn.binned_tree import BinnedTree
from onetree.learn.moves import Moves
from onetree.learn.objective import Summaries, summary_cost
from onetree.learn.training_set import TrainingSet, fewest_leaves, pruner_of
from onetree.settings import SETTINGS
from onetree.settings.for_learning import Stage
from onetree.tree.pruning import Pruner


class Contender(NamedTuple):
    tree: BinnedTree
    alpha: float  # what its last leaf gains


def search_tree(
    data: TrainingSet,
    leaves: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    out_of_time: Callable[[], bool],
    start: BinnedTree | None = None,
    effort: float = 1,
) -> BinnedTree:
    """The cheapest tree of at most that many leaves that the search finds, beginning from `start` if it is given."""
    tree, rivals = start or data.single_leaf(), list[BinnedTree]()
    plan, data = _plan(leaves, effort), grouped(data, rng) if effort else data
    done, total = 0, sum(len(stages) for _, stages in plan)
    for size, stages in plan:
        part = data if size == leaves else data.subsample(SETTINGS.learn.start_rows_per_leaf * size, rng)[0]
        search = LocalSearch(part, size, n_jobs, out_of_time)
        pool = [search.begin(tree, rng, refit=effort > 0)]
        for stage in stages:
            progress.tell("Searching", done / total)
            if size > 2 and pool[0].tree.cost() and not out_of_time():
                pool = search.run(stage, pool, rivals, rng)
                rivals = rivals + [contender.tree for contender in pool]
            done += 1
        tree = pool[0].tree
    return search.finish(tree, effort)


def grouped(data: TrainingSet, rng: np.random.Generator) -> TrainingSet:
    """The same rows, in the order of their leaves in a rough tree.

    The rows of any node then lie close together in memory, and an evenly spaced sample of them is stratified.
    """
    settings = SETTINGS.learn
    if len(data) < 2 * settings.grouping_rows or data.codes.nbytes > settings.most_grouped_bytes:
        return data
    sample = replace(data.subsample(settings.grouping_rows, rng)[0], min_real_rows=0)
    rough = sample.grow(sample.single_leaf(), splits=settings.groups - 1, sample=settings.split_rows)
    depth_first = sample.prune(rough, -1.0 - rough.nodes["loss"][0])  # at this alpha every split stays
    return data.take(np.argsort(depth_first.apply(data.codes).astype(np.uint16), kind="stable"))


def scaled(stages: Sequence[Stage], effort: float) -> list[Stage]:
    """The stages with `effort` times their work, shared between more rounds and more trees."""
    more_trees = max(1.0, effort) ** 0.5
    stages = [
        stage._replace(
            trees=stage.trees if stage.trees == 1 else round(stage.trees * more_trees),
            rounds=round(stage.rounds * (effort if stage.trees == 1 else effort / more_trees)),
        )
        for stage in stages
    ]
    return [stage for stage in stages if stage.rounds]


def _plan(leaves: int, effort: float) -> list[tuple[int, list[Stage]]]:
    """The sizes to go through, each with its stages."""
    stages = scaled(next(stages for most, stages in SETTINGS.learn.stages if leaves <= most), effort)
    if leaves <= SETTINGS.learn.most_leaves_at_once or not stages:
        return [(leaves, stages)]
    # The last stage only fine-tunes, which is wasted on a tree that is about to grow.
    smaller = _plan(leaves // 4, effort)
    return [*smaller[:-1], (smaller[-1][0], smaller[-1][1][:2]), (leaves, stages)]


@dataclass(frozen=True)
class LocalSearch:
    data: TrainingSet
    leaves: int
    n_jobs: int | None
    out_of_time: Callable[[], bool]
    least_alpha: float = 0.0  # what a leaf must gain even when there is room for it
    summaries: Summaries = ()

    def cost(self, tree: BinnedTree) -> float:
        return tree.cost(self.least_alpha) + summary_cost(tree.nodes, self.summaries)

    def begin(self, top: BinnedTree, rng: np.random.Generator, refit: bool = True) -> Contender:
        """Greedy growth from `top`, and then one polish."""
        search, stride = self._on_sample(SETTINGS.learn.start_rows_per_leaf * self.leaves, rng)
        tree = search.data.grow(top, splits=2 * self.leaves, sample=SETTINGS.learn.start_split_rows)
        tree = search.data.prune_to(tree, self.leaves)
        tree, alpha = search.polish(tree) if refit else (tree, 0.0)
        return Contender(self.recount(tree), alpha * stride)

    def run(
        self, stage: Stage, pool: list[Contender], rivals: list[BinnedTree], rng: np.random.Generator
    ) -> list[Contender]:
        """The first trees of the pool after one stage, the cheapest first."""
        tasks = zip(pool * stage.trees, rng.spawn(stage.trees), strict=False)
        improved = threads.run(partial(self._improve, stage, rivals), tasks, self.n_jobs)
        return sorted(improved, key=lambda contender: self.cost(contender.tree))

    def finish(self, tree: BinnedTree, effort: float) -> BinnedTree:
        """Polish on all the rows, with more of them choosing each test, until that gains next to nothing."""
        settings = SETTINGS.learn
        passes = settings.final_passes if self.leaves <= settings.most_leaves_at_once else 1
        for _ in range(math.ceil(passes * min(effort, 1))):
            if self.out_of_time():
                break
            before, tree = tree, min(self.polish(tree, sample=settings.final_split_rows).tree, tree, key=self.cost)
            if self.cost(before) - self.cost(tree) <= settings.final_gain * tree.loss:
                break
        # With no loss left, nothing pushes a misplaced cut to replace the leaves that patch it. Taking them away does.
        while effort and not tree.loss and tree.leaves > max(2, fewest_leaves(tree)) and not self.out_of_time():
            fewer = tree.leaves - 1
            smaller = replace(self, leaves=fewer).polish(self.data.prune_to(tree, fewer)).tree
            if smaller.loss:
                break
            tree = smaller
        return self.data.prune(tree, self.least_alpha)

    def recount(self, tree: BinnedTree) -> BinnedTree:
        return self.data.prune(self.data.count(tree))

    def polish(self, tree: BinnedTree, alpha: float = 0.0, sample: int | None = None) -> Contender:
        """Refit every test, then move leaves to where they gain most. The tree must be counted on these rows."""
        data, leaves, sample = self.data, self.leaves, sample or 2 * SETTINGS.learn.split_rows
        grown = data.prune(data.tao(tree, splits=leaves + 8, sample=sample, alpha=alpha / 4))
        if leaves.bit_length() > data.max_depth:  # the depth is the limit, so branches do not vie for leaves
            alpha = 0.0
        else:
            fewest, step = fewest_leaves(grown), max(1, leaves // 8)
            costs = pruner_of(grown, 2 * max(leaves, fewest)).losses
            fewer, more = costs[np.clip([leaves - 1 - step, leaves - 1 + step], fewest - 1, len(costs) - 1)]
            alpha = float(fewer - more) / (2 * step)
        return Contender(data.prune_to(data.prune(grown, self.least_alpha), leaves), max(alpha, self.least_alpha))

    def _on_sample(self, rows: int, rng: np.random.Generator) -> tuple["LocalSearch", int]:
        sample, stride = self.data.subsample(rows, rng)
        return replace(self, data=sample, least_alpha=self.least_alpha / stride), stride

    def _improve(
        self, stage: Stage, rivals: list[BinnedTree], task: tuple[Contender, np.random.Generator]
    ) -> Contender:
        """The best tree of a few rounds. Each round has a new sample, whose noise lets the tree leave a rut."""
        (tree, alpha), rng = task
        best, n_jobs = tree, self.n_jobs if stage.trees == 1 else 1
        top = min(self.leaves, stage.reach)
        reaches = [top] * (stage.top_sweeps - 1) + [top / 2**i for i in range(int(np.log2(top / 1.5)) or 1)]
        is_large = self.leaves > SETTINGS.learn.most_leaves_at_once
        rows = stage.rows_per_leaf * max(SETTINGS.learn.fewest_sampled_leaves, self.leaves)
        for rounds_left in reversed(range(stage.rounds)):
            search, stride = self._on_sample(rows, rng)
            if is_large:  # or new branches would win merely by being fitted to this sample
                tree, gain = search.polish(search.recount(tree), alpha / stride)
                alpha = (alpha + gain * stride) / 2
            moves = Moves(_narrow(search.data, [tree, *rivals], rng), alpha / stride, rivals, rng)
            for reach in reaches:
                if not self.out_of_time():
                    tree = self._sweep(moves, tree, reach, stage.tries, n_jobs)
            if is_large and rounds_left and not self.out_of_time():
                continue  # passes over a whole large tree take most of the time, and the next round begins with one
            tree, gain = search.polish(tree, alpha / stride)
            alpha = (alpha + gain * stride) / 2
            best = min(best, self.recount(tree) if stride > 1 else tree, key=self.cost)
            if self.out_of_time():
                break
        return Contender(best, alpha)

    def _sweep(self, moves: Moves, tree: BinnedTree, reach: float, tries: int, n_jobs: int | None) -> BinnedTree:
        """Try moves, side by side, on the largest branches that have no more than about `reach` leaves."""
        data, rows = moves.data, moves.data.all_rows()
        tree = data.count(tree, rows)
        nodes = tree.nodes
        small = (nodes["leaves"] <= reach * moves.rng.uniform(1.3, 2)) & (nodes["fixed"] == 0)
        above = ~small & (nodes["feature"] >= 0)
        tops = np.concatenate([[0], nodes["left"][above], nodes["right"][above]])
        tops = tops[small[tops] & (nodes["loss"][tops] > moves.alpha) & (nodes["leaves"][tops] >= 2)]
        tops = tops[np.argsort(nodes["start"][tops] - nodes["end"][tops], kind="stable")].tolist()
        summary_tests = [(_tests_in_summary(tree, size), weight) for size, weight in self.summaries]

        def work(task: tuple[int, np.random.Generator]) -> BinnedTree:
            at, rng = task
            part = data.take(rows[nodes["start"][at] : nodes["end"][at]]) if at else data
            below = slice(at, at + 2 * nodes["leaves"][at] - 1)
            summaries = tuple((1 + int(tests[below].sum()), weight) for tests, weight in summary_tests if tests[at])
            own, branch = replace(moves, data=part, rng=rng, summaries=summaries), data.prune(tree, root=at)
            for _ in range(tries):
                branch = own.improve(branch)
            return branch

        branches = threads.run(work, zip(tops, moves.rng.spawn(len(tops)), strict=True), n_jobs)
        return data.prune(tree.graft(dict(zip(tops, branches, strict=True))))


def _tests_in_summary(tree: BinnedTree, leaves: int) -> np.ndarray:
    """Which nodes are tests in the tree's best pruning to that many leaves."""
    nodes = tree.nodes
    return ~Pruner(nodes["left"], nodes["right"], nodes["loss"], leaves).stops(leaves)


def _narrow(data: TrainingSet, trees: list[BinnedTree], rng: np.random.Generator) -> TrainingSet:
    """Allow only the columns that these trees test, and a few others. Polishing still looks at them all."""
    columns = data.columns.copy()
    others = np.setdiff1d(np.flatnonzero(columns["allowed"]), np.concatenate([tree.nodes["feature"] for tree in trees]))
    columns["allowed"][rng.permutation(others)[SETTINGS.learn.other_columns :]] = False
    return replace(data, columns=columns)
