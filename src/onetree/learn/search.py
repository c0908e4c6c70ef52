"""Looking for a better tree of a given size than greedy growth finds.

A few trees are improved side by side, on a thin sample first; the better ones go on to more rows. One step reworks a
branch: it starts the branch anew, refits its tests with their subtrees fixed, and keeps it if it pays. Branches trade
leaves through a common price per leaf, and pruning holds the whole to its budget.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from onetree import progress, threads
from onetree.learn.problem import Draft, Problem, join
from onetree.tree.pruning import Pruner

S = dict(
    tops=4,
    others=4,
    sample=500,
    per_leaf=1000,
    copy=0.4,
    borrow=0.3,
    over=2.0,
    margin=0.02,
    passes=2,
    rand=0.4,
    gprice=0.7,
    first=3,
    pop=(6, 2, 1),
    rounds=(3, 3, 3),
    thin=(9, 3, 1),
    least=3,
    minrows=150,
    small=0.001,
    crit=0,
)


@dataclass(frozen=True)
class Search:
    problem: Problem
    leaves: int
    price: float  # what a leaf must gain, on this problem's rows
    donors: list[Draft]
    rng: np.random.Generator
    n_jobs: int | None


def best_tree(
    problem: Problem, leaves: int, rng: np.random.Generator, n_jobs: int | None, out_of_time: Callable[[], bool]
) -> Draft:
    progress.tell("Searching", 0)
    first = _thin(problem, max(1, len(problem) // (2000 * leaves)), rng)
    start = first.prune(first.develop(first.stump(), splits=2 * leaves, sample=4000), leaves)
    best, price = polish(problem, start, leaves, 0)
    pool, donors = [(best, price)] * S["pop"][0], []
    for stage, (size, rounds, stride) in enumerate(zip(S["pop"], S["rounds"], S["thin"], strict=True)):
        if not best.loss or leaves < 3 or out_of_time():
            break
        pool = pool[:size]
        stride = max(1, min(stride, len(problem) // (S["minrows"] * leaves)))

        def evolve(task: tuple[tuple[Draft, float], np.random.Generator]) -> tuple[Draft, float]:
            (tree, price), rng = task
            kept = None
            for turn in range(rounds):
                part = _thin(problem, stride, rng)
                search = Search(
                    _narrow(part, [tree, *donors], rng),
                    leaves,
                    price / stride,
                    donors,
                    rng,
                    n_jobs if len(pool) == 1 else 1,
                )
                reach = float(leaves)
                for _ in range(S["tops"] - 1):
                    tree = sweep(search, tree, reach, 1)
                while reach >= S["least"] and not out_of_time():
                    tree = sweep(search, tree, reach, S["first"] if stage == turn == 0 else 1)
                    reach /= 2
                tree, worth = polish(part, tree, leaves, price / stride)
                price = (price + worth * stride) / 2
                whole = problem.trim(problem.develop(tree)) if stride > 1 else tree
                kept = whole if kept is None or whole.loss < kept.loss else kept
            return kept, price

        pool = sorted(
            threads.run(evolve, zip(pool, rng.spawn(len(pool)), strict=True), n_jobs), key=lambda entry: entry[0].loss
        )
        donors = donors + [tree for tree, _ in pool]
        best = min(best, pool[0][0], key=lambda tree: tree.loss)
        progress.tell("Searching", (stage + 1) / len(S["pop"]))
    if not out_of_time():
        best = min(polish(problem, best, leaves, 0)[0], best, key=lambda tree: tree.loss)
    return best


def _thin(problem: Problem, stride: int, rng: np.random.Generator) -> Problem:
    if stride == 1:
        return problem
    part = problem.take(np.arange(rng.integers(stride), len(problem), stride))
    return replace(part, min_real=problem.min_real / stride)


def _narrow(problem: Problem, trees: list[Draft], rng: np.random.Generator) -> Problem:
    """Allow only the columns that these trees test, and a few others. Polishing still looks at them all."""
    columns = problem.columns.copy()
    others = np.setdiff1d(np.flatnonzero(columns["allowed"]), np.concatenate([tree.nodes["feature"] for tree in trees]))
    columns["allowed"][rng.permutation(others)[S["others"] :]] = False
    return replace(problem, columns=columns)


def polish(problem: Problem, tree: Draft, leaves: int, price: float) -> tuple[Draft, float]:
    """Refit every test, move leaves to where they gain most, and say what the last leaf is worth."""
    if price == 0:
        tree = problem.trim(problem.develop(tree))
    grown = problem.trim(problem.develop(tree, refit=True, splits=leaves + 8, sample=2 * S["sample"], price=price / 4))
    losses = Pruner(grown.nodes["left"], grown.nodes["right"], grown.nodes["loss"], 2 * leaves).losses
    step = max(1, leaves // 8)
    fewer, more = losses[np.clip([leaves - 1 - step, leaves - 1 + step], 0, len(losses) - 1)]
    return problem.prune(grown, leaves), float(fewer - more) / (2 * step)


def sweep(search: Search, tree: Draft, reach: float, tries: int) -> Draft:
    """Rework, side by side, the largest branches that have no more than about `reach` leaves."""
    problem, rng = search.problem, search.rng
    rows = problem.all_rows()
    tree = problem.develop(tree, rows)
    nodes = tree.nodes
    small = nodes["leaves"] <= reach * rng.uniform(1.3, 2)
    tops = np.concatenate([[0], nodes["left"][~small], nodes["right"][~small]])
    tops = tops[small[tops] & (nodes["loss"][tops] > search.price)]
    tops = tops[np.argsort(nodes["start"][tops] - nodes["end"][tops], kind="stable")].tolist()

    def work(task: tuple[int, np.random.Generator]) -> Draft:
        at, rng = task
        part = problem.take(rows[nodes["start"][at] : nodes["end"][at]]) if at else problem
        return rework(replace(search, problem=part, rng=rng), problem.trim(tree, root=at), tries)

    branches = threads.run(work, zip(tops, rng.spawn(len(tops)), strict=True), search.n_jobs)
    return problem.trim(tree.graft(dict(zip(tops, branches, strict=True))))


def rework(search: Search, branch: Draft, tries: int) -> Draft:
    """The branch, or a new one that is cheaper. New ones are tried on a sample, and judged on all the rows."""
    problem, price = search.problem, search.price
    stride = 1 + len(problem) // (S["per_leaf"] * (branch.leaves + 2))
    few, cheap, found = _thin(problem, stride, search.rng), price / stride, []
    for _ in range(tries):
        draft = few.trim(propose(few, branch, cheap, search), cheap * S["gprice"])
        for _ in range(S["passes"] - 1):
            draft = few.develop(
                draft, refit=True, price=cheap * S["gprice"], splits=branch.leaves // 2 + 2, sample=S["sample"]
            )
            draft = few.trim(draft, cheap * S["gprice"])
        found.append((few.trim(draft, cheap).cost(cheap), draft))
    cost, draft = min(found, key=lambda entry: entry[0])
    if cost > (1 + S["margin"]) * (few.develop(branch) if stride > 1 else branch).cost(cheap):
        return branch
    draft = problem.trim(problem.develop(draft, refit=True, price=price, sample=2 * S["sample"]), price)
    return draft if draft.cost(price) < branch.cost(price) else branch


def propose(problem: Problem, branch: Draft, price: float, search: Search) -> Draft:
    """Another start for a branch: a rival tree's part of it, one of its own tests lifted to the top, or a new first test."""
    rng, nodes = search.rng, branch.nodes
    inner, depth = np.flatnonzero(nodes["feature"] >= 0), nodes["depth"][0]
    if search.donors and rng.random() < S["borrow"]:
        donor = problem.develop(search.donors[rng.integers(len(search.donors))])
        donor = replace(problem, max_depth=Problem.max_depth).trim(donor)
        donor.nodes["depth"] += depth
        return donor
    if len(inner) > 1 and rng.random() < S["copy"]:
        weights = np.cumsum(nodes["weight"][inner[1:]])
        lifted = inner[1:][np.searchsorted(weights, rng.random() * weights[-1])]
        both = join([nodes[lifted : lifted + 1], nodes, nodes])
        shift = np.repeat([0, 1, 1 + len(nodes)], [1, len(nodes), len(nodes)]) * (both["feature"] >= 0)
        both["left"] += shift
        both["right"] += shift
        both["left"][0], both["right"][0], both["depth"][0] = 1, 1 + len(nodes), depth
        return problem.develop(Draft(both, np.empty((len(both), problem.classes + 1))))
    own = len(inner) and rng.random() < 0.6
    column = nodes["feature"][inner[rng.integers(len(inner))]] if own else rng.integers(len(problem.columns))
    start, offset = problem.stump(depth), int(rng.integers(2**30))
    if S["crit"] and rng.random() < S["crit"]:
        problem = replace(problem, criterion=1)
    if rng.random() < S["rand"]:  # a handful of rows gives a cut that greedy growth would not
        start, column = problem.develop(start, splits=1, first_column=column, sample=30, offset=offset), -1
    splits = int(S["over"] * branch.leaves) + 3
    return problem.develop(start, splits=splits, price=price, sample=S["sample"], first_column=column, offset=offset)
