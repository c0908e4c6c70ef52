"""Trees that are too large to search as a whole.

Greedy growth is blind to interactions, and does most harm at the top. So a large tree grows from a searched one, a
few times larger in each step, and after each step its branches are searched side by side. They share one alpha, which
stands in for the leaf limit.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from onetree import progress, threads
from onetree.learn.full_growth import alpha_for, cheapest_leaves, grow_fully, grow_to
from onetree.learn.local_search import Contender, LocalSearch, scaled, search_tree
from onetree.learn.training_set import BinnedTree, TrainingSet
from onetree.settings import SETTINGS
from onetree.settings.for_learning import Stage


def greedy_tree(data: TrainingSet, leaves: int, n_jobs: int | None, out_of_time: Callable[[], bool]) -> BinnedTree:
    """Greedy growth past the limit, and pruning back to it."""
    return data.prune_to(grow_to(data, leaves, n_jobs, out_of_time), leaves)


def large_tree(
    data: TrainingSet,
    leaves: int,
    least_alpha: float,
    rng: np.random.Generator,
    n_jobs: int | None,
    out_of_time: Callable[[], bool],
    effort: float,
    has_synthetic: bool,
) -> BinnedTree:
    """A tree of at most that many leaves, which is more than the searched top has. Each must gain `least_alpha`."""
    settings = SETTINGS.large

    def grow(top: BinnedTree, size: int) -> Contender:
        grown = data.prune(grow_to(data, size, n_jobs, out_of_time, top), least_alpha)
        return Contender(data.prune_to(grown, size), max(least_alpha, alpha_for(grown, size)))

    tree = search_tree(data, settings.top_leaves, rng, n_jobs, out_of_time, effort=effort)
    if not has_synthetic and leaves * settings.safe_rows_per_leaf > len(data) and not out_of_time():
        leaves = _before_overfitting(data, tree, leaves, rng, n_jobs, out_of_time)
    for size in _sizes(leaves):
        tree, alpha = grow(tree, size)
        for stage in scaled(settings.stages, effort * min(1.0, settings.full_effort_leaves / size) ** 0.5):
            if not tree.loss or out_of_time():
                break
            searched = _search_branches(data, tree, alpha, stage, rng, n_jobs, out_of_time)
            new, alpha = grow(searched, size)
            tree = min(new, tree, key=lambda option: option.cost(least_alpha))
        if tree.leaves < size // 2:  # something other than the limit has stopped it
            break
    return tree


def _before_overfitting(
    data: TrainingSet,
    top: BinnedTree,
    leaves: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    out_of_time: Callable[[], bool],
) -> int:
    """The limit, or fewer leaves if a greedy tree of that size does clearly better on validation rows."""
    is_aside = rng.random(len(data)) < SETTINGS.large.validation_share
    fitted, aside = data.take(np.flatnonzero(~is_aside)), data.take(np.flatnonzero(is_aside))
    grown = fitted.prune(grow_to(fitted, leaves, n_jobs, out_of_time, fitted.prune(fitted.count(top))))
    sizes, losses = [min(leaves, grown.leaves)], []
    while sizes[-1] / 1.5 > SETTINGS.large.top_leaves:
        sizes.append(int(sizes[-1] / 1.5))
    for size in sizes:
        grown = fitted.prune(grown, alpha_for(grown, size))
        losses.append(aside.row_losses(grown, aside.all_rows(), grown.apply(aside.codes)))
    best = int(np.argmin([own.sum() for own in losses]))
    gains = losses[0] - losses[best]
    return sizes[best] if gains.sum() > 2 * np.sqrt(np.square(gains).sum()) else leaves


def _sizes(leaves: int) -> list[int]:
    """The steps from the top to this size. A larger tree takes the same ones, and then more."""
    settings = SETTINGS.large
    sizes, size = [], settings.top_leaves * settings.early_step
    while 2 * size <= leaves:
        sizes.append(size)
        size *= settings.early_step if size < settings.full_effort_leaves else settings.step
    return [*sizes, leaves]


def _search_branches(
    data: TrainingSet,
    tree: BinnedTree,
    alpha: float,
    stage: Stage,
    rng: np.random.Generator,
    n_jobs: int | None,
    out_of_time: Callable[[], bool],
) -> BinnedTree:
    """The tree after one stage of local search on each of its largest branches that are small enough."""
    rows, done = data.all_rows(), 0
    tree = data.count(tree, rows)
    nodes = tree.nodes
    is_small = nodes["leaves"] <= SETTINGS.large.searched_branch_leaves * rng.uniform(1, 2)
    tops = np.concatenate([[0], nodes["left"][~is_small], nodes["right"][~is_small]])
    tops = tops[is_small[tops] & (nodes["leaves"][tops] > 2)]
    tops = tops[np.argsort(-nodes["leaves"][tops], kind="stable")].tolist()  # the longest tasks first

    def search(task: tuple[int, np.random.Generator]) -> BinnedTree:
        nonlocal done
        at, own_rng = task
        below = slice(at, at + 2 * nodes["leaves"][at] - 1)
        branch = BinnedTree(nodes[below].copy(), tree.sums[below])
        for side in ("left", "right"):
            branch.nodes[side] -= at * (branch.nodes["feature"] >= 0)
        if out_of_time():
            return branch
        part = data.take(rows[nodes["start"][at] : nodes["end"][at]])
        room = branch.leaves + branch.leaves // 4 + 2
        best = LocalSearch(part, room, 1, out_of_time, alpha).run(stage, [Contender(branch, alpha)], [], own_rng)[0]
        done += len(part)
        progress.tell("Searching", done / len(data))
        return best.tree

    branches = threads.run(search, zip(tops, rng.spawn(len(tops)), strict=True), n_jobs)
    return data.prune(tree.graft(dict(zip(tops, branches, strict=True))))


def unlimited_tree(
    data: TrainingSet,
    alpha: float,
    criterion: int,
    rng: np.random.Generator,
    n_jobs: int | None,
    out_of_time: Callable[[], bool],
    effort: float,
) -> BinnedTree:
    """Full growth by `criterion`, below a top that is searched with this effort. A leaf must gain `alpha`."""
    settings, top = SETTINGS.large, None
    size = min(settings.top_leaves, len(data) // settings.rows_per_top_leaf)
    if effort and size > 2:
        top = search_tree(data, size, rng, n_jobs, out_of_time, effort=effort)
    real = float(data.targets["real"].sum(dtype=float))
    trim = None
    if not data.soft_targets and real < len(data) and data.defer_cost == np.inf:
        mean_weight = float(data.targets["weight"].mean(dtype=float))
        trim = partial(_without_lone_rows, settings.least_leaf_rows * mean_weight)
    return grow_fully(replace(data, criterion=criterion), alpha, n_jobs, out_of_time, top, trim)


def _without_lone_rows(alpha: float, data: TrainingSet, tree: BinnedTree) -> BinnedTree:
    """Prune the leaves that gain less than `alpha`, unless a real row needs them for its class."""
    real = data.take(np.flatnonzero(data.targets["real"]))
    real.targets["weight"] = 1
    counted = real.count(tree)
    missed = counted.nodes["weight"] - counted.sums[np.arange(len(tree.nodes)), tree.nodes["label"]]
    runner_up, winner = np.sort(tree.sums[:, :-1], axis=1)[:, -2:].T
    is_tied = (winner - runner_up < 1e-3 * alpha) & (tree.nodes["feature"] >= 0)
    missed += is_tied * counted.nodes["weight"]  # the next pruning would see no gain in such a leaf
    more_than_all = tree.nodes["loss"][0] + alpha * tree.leaves
    stops, _ = cheapest_leaves(tree, tree.nodes["loss"] + alpha + more_than_all * missed)
    tree.nodes["feature"][stops] = -1
    return data.prune(tree)
