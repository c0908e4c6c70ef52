"""`start=`: a search that stays close to an earlier tree.

Each of that tree's tests becomes a column of two values, which says where it sends a row. So the search can keep any
test exactly, whatever its threshold, its list or its expression. It cannot make new tests on those columns.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from onetree.data.schema import Column
from onetree.distillation.binned.added_columns import with_added_columns
from onetree.distillation.binned.training_data import TrainingData
from onetree.errors import OneTreeError
from onetree.learn.training_set import BinnedTree, TrainingSet
from onetree.settings import SETTINGS
from onetree.tree import Leaf, Split, Tree
from onetree.tree.editing.copying import with_tests_of
from onetree.tree.wording import counted

Search = Callable[[TrainingSet, BinnedTree], BinnedTree]  # it takes the rows and a starting tree


def _tests(start: Tree) -> list[Split]:
    return [node for node in start.walk() if isinstance(node, Split)]


def with_test_columns(data: TrainingData, start: Tree, n_jobs: int | None) -> TrainingData:
    """The rows with a last column for each test. `start` must refer to its columns as `data` does."""
    tests = _tests(start)
    # No column of a table has a NUL in its name, so these cannot clash.
    columns = [Column(f"\0{test.node}", "category", ("left", "right"), ordered=True) for test in tests]
    values = {j: data.values(j) for j in start.router.tested}
    return with_added_columns(data, columns, [~test.goes_left(values[test.feature]) for test in tests], n_jobs)


def set_by_person(start: Tree) -> np.ndarray:
    """The nodes that must stay: what a person set, and every test above it."""
    stays = np.array([node.unsplit if isinstance(node, Leaf) else node.pinned for node in start.walk()])
    for test in reversed(_tests(start)):
        stays[test.node] |= stays[test.left] or stays[test.right]
    return stays


def permitted_part(start: Tree, exclude: list[int]) -> Tree:
    """The tree without the branches that begin with a test on an excluded column."""
    stays, stop = set_by_person(start), np.zeros(start.n_nodes, bool)
    for test in _tests(start):
        stop[test.node] = test.feature in exclude
        if stop[test.node] and stays[test.node]:
            raise OneTreeError(
                f"Node {test.node} of start tests {test.column.name!r}, which exclude or monotonic rules out, and it "
                "must stay for what a person set. Change the tree, or the option."
            )
    return replace(start, monotonic={}).cut(stop) if stop.any() else start


def learn_near(training: TrainingSet, start: Tree, learn: Search) -> BinnedTree:
    """The tree that keeps most of `start` and is about as faithful as one that keeps only what a person set."""
    stays, tuned = set_by_person(start), SETTINGS.start
    fresh = _recounted(training, learn(training, _binned(training, start, stays, keep=stays)))
    whole = _binned(training, start, stays, keep=np.ones(start.n_nodes, bool))
    if all(stays[test.node] for test in _tests(start)) and len(whole.nodes) == len(fresh.nodes):
        return fresh
    for share in tuned.change_prices:
        # An old test earns this much, and a new one pays it. The small constant settles ties for the old tree.
        price = share * fresh.loss + 1e-9 * fresh.nodes["loss"][0]
        columns = training.columns.copy()
        columns["price"] += price * columns["allowed"]
        priced = replace(training, columns=columns, prices=training.prices._replace(change=price))
        near = _recounted(training, learn(priced, whole))
        if near.loss <= (1 + tuned.tolerance) * fresh.loss + 1e-9 * fresh.nodes["loss"][0]:
            return near
    return fresh


def _recounted(training: TrainingSet, binned: BinnedTree) -> BinnedTree:
    """With its true losses, and without the tests that only their bonus kept."""
    return training.prune(training.count(binned))


def _binned(training: TrainingSet, start: Tree, stays: np.ndarray, keep: np.ndarray) -> BinnedTree:
    """The tests of `start` that are marked in `keep`, on their own columns."""
    leaf, tests = training.single_leaf(), _tests(start)
    column = {test.node: j for j, test in enumerate(tests, len(training.columns) - len(tests))}
    old = start.kept_nodes(~keep).tolist()
    place = {node: i for i, node in enumerate(old)}
    nodes = np.repeat(leaf.nodes, len(old))
    nodes["fixed"] = stays[old]
    for i, view in enumerate(map(start.node, old)):
        if isinstance(view, Split) and keep[view.node]:
            children = [place[view.left], place[view.right]]
            nodes["feature"][i], nodes["cut"][i] = column[view.node], 1  # code 1 is "left"
            nodes["source"][i] = 1 + view.node  # above 0, it marks an old test, which earns the bonus
            nodes["left"][i], nodes["right"][i] = children
            nodes["depth"][children] = nodes["depth"][i] + 1
    for i in reversed(np.flatnonzero(nodes["feature"] >= 0).tolist()):
        nodes["leaves"][i] = nodes["leaves"][nodes["left"][i]] + nodes["leaves"][nodes["right"][i]]
    return BinnedTree(nodes, np.repeat(leaf.sums, len(old), axis=0))


def with_empty_leaves_filled(binned: BinnedTree) -> BinnedTree:
    """A person's test may send no row to one side. That side answers as the node above it does."""
    if binned.nodes["weight"].all():
        return binned
    nodes, sums = binned.nodes.copy(), binned.sums.copy()
    for at in np.flatnonzero(nodes["feature"] >= 0).tolist():
        for child in nodes["left"][at], nodes["right"][at]:
            if not nodes["weight"][child]:
                sums[child], nodes["weight"][child], nodes["label"][child] = (
                    sums[at],
                    nodes["weight"][at],
                    nodes["label"][at],
                )
    return BinnedTree(nodes, sums)


def with_start_tests(tree: Tree, start: Tree) -> Tree:
    """A tree that was learned on the columns of `with_test_columns`, with the tests that they stand for."""
    tests = _tests(start)
    first = len(tree.schema) - len(tests)
    copied = {split.node: tests[split.feature - first] for split in _tests(tree) if split.feature >= first}
    return with_tests_of(tree, start, copied)


def with_start_note(tree: Tree, start: Tree | None) -> Tree:
    """Say how much of the earlier tree is left."""
    if start is None:
        return tree
    kept = len(rule_keys(tree) & rule_keys(start))
    rules, verb = counted(start.n_leaves, "rule"), "is" if kept == 1 else "are"
    note = f"{kept:,} of the {rules} of the earlier tree {verb} unchanged."
    return tree.with_notes(note).with_origin(**({"edited": True} if set_by_person(start).any() else {}))


def rule_keys(tree: Tree) -> set[tuple[object, ...]]:
    """What makes two rules the same: their conditions and their class. A value is expected to move."""
    keys = set[tuple[object, ...]]()
    for rule in tree.rules():
        tests = frozenset((c.column.name, c.low, c.high, frozenset(c.categories)) for c in rule.conditions)
        keys.add((tests, rule.defers, None if rule.defers else tree.node(rule.node).label))
    return keys
