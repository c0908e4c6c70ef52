"""Kernels that find a small tree, or the smallest, for a function on the grid.

The function is held as a reduced ordered decision diagram, in which equal functions are one node. Narrowing a node
to one side of a test gives another node, so the many boxes on which the ensemble looks the same are solved once, and
a threshold that no longer matters is gone from the diagram.

A node asks about one cell, and leads to `yes`, which tests only later dimensions, or to `no`:
- a run of numbers: is the value in this run or an earlier one?
- the missing value: is it missing? The node is absent where no missing value can come.
- a category: is it this one? Every category that can come has a node, and the last one's `no` is NOTHING.
  Such a chain stands for its `whole`, which is the common `yes` where the categories make no difference.

Kernels return PAUSED or FULL between steps, and go on from their stacks when called again.
"""

from typing import Any

import numpy as np

from onetree.exact.dimensions import BITS
from onetree.jit import kernel, step

Record = Any  # one entry of a table, whose fields Numba gives as attributes
wide: Any = np.int64  # steps take int64 only, so that each compiles once

NOTHING = 0
FAR = 2**31 - 1  # the dimension of an answer
MANY = 2**29  # leaves
DONE, PAUSED, FULL = 0, 1, 2
RUN, MISSING, CATEGORY = 0, 1, 2


def _record(*names: str) -> np.dtype:
    return np.dtype([(name, "i4") for name in names])


# `lower` and `upper` bound the fewest leaves. The node's splits are `count` from `start`, and `best` reaches `upper`.
NODE = _record("cell", "dimension", "yes", "no", "whole", "lower", "upper", "start", "count", "best", "effort")
SPLIT = _record("test", "left", "right")
CELL = _record("dimension", "kind", "test")
JOINED = _record("test", "a", "b", "node")
FRAME = _record("node", "aim", "place", "chosen", "a", "b", "rest_a", "rest_b", "cell", "last")
TALLY = np.dtype([(name, "i8") for name in ("nodes", "splits", "work", "frames", "next")])


@step
def _slot(cell: int, yes: int, no: int, size: int) -> int:
    return (yes * 0x1E3779B97F4A7C15 + no * 0x42B2AE3D27D4EB4F + cell * 0x165667B19E3779F9) >> 32 & size - 1


@kernel
def index_nodes(nodes: np.ndarray, first: int, count: int, slots: np.ndarray) -> None:
    for n in range(first, count):
        slot = _slot(wide(nodes[n].cell), wide(nodes[n].yes), wide(nodes[n].no), len(slots))
        while slots[slot]:
            slot = slot + 1 & len(slots) - 1
        slots[slot] = n


@step
def _node(nodes: np.ndarray, slots: np.ndarray, tally: Record, about: Record, cell: int, yes: int, no: int) -> int:
    """The one node for this function. `about` is the cell's record."""
    yes = nodes[yes].whole
    if about.kind != CATEGORY:
        no = nodes[no].whole
        if yes == no or (about.kind == RUN and nodes[no].dimension == about.dimension and nodes[no].yes == yes):
            return no
    slot = _slot(cell, yes, no, len(slots))
    while slots[slot]:
        node = nodes[slots[slot]]
        if node.yes == yes and node.no == no and node.cell == cell:
            return slots[slot]
        slot = slot + 1 & len(slots) - 1
    slots[slot] = new = tally.nodes
    tally.nodes += 1
    node, rest = nodes[new], nodes[no].whole
    node.cell, node.dimension, node.yes, node.no = cell, about.dimension, yes, no
    node.whole = yes if (rest == NOTHING) | (rest == yes) else new
    node.lower = max(2, max(nodes[yes].lower, nodes[rest].lower) + (about.kind == RUN))
    node.upper = min(MANY, nodes[yes].upper + nodes[rest].upper)
    node.start, node.count, node.best, node.effort = -1, 0, -1, 0
    return new


@step
def _goes_left(test: Record, words: np.ndarray, first: int, cell: int) -> bool:
    if test.n_words:
        return words[test.cut + (cell - first) // BITS] >> (cell - first) % BITS & 1 == 1
    return test.missing_left == 1 if cell == first else cell <= test.cut


@kernel
def read_tree(
    nodes: np.ndarray,
    slots: np.ndarray,
    tallies: np.ndarray,
    frames: np.ndarray,
    cells: np.ndarray,
    dimensions: np.ndarray,
    tests: np.ndarray,
    words: np.ndarray,
    pause_at: int,
    tree: np.ndarray,
    made: np.ndarray,
    next_cell: np.ndarray,
    known: np.ndarray,
    pieces: np.ndarray,
) -> int:
    """Set `made` for each inner node of a depth-first tree, by joining its children's diagrams under its test.

    A frame walks the cells of one dimension and gathers `pieces` (cell, diagram), which then become a chain.
    `next_cell[c]` is the first cell from c on that is inside the tree's box.
    """
    tally = tallies[0]
    while tally.next >= 0:
        at = tally.next
        if tree[at].test < 0:
            tally.next -= 1
            continue
        if tally.work >= pause_at:
            return PAUSED
        tally.work += 1
        number = tree[at].test
        test, frame = tests[number], frames[max(0, tally.frames - 1)]
        a, b, result, top = wide(made[tree[at].left]), wide(made[tree[at].right]), -1, 0
        if tally.frames:
            d = frame.aim
            first, end, top = dimensions[d].first, dimensions[d].first + dimensions[d].count, frame.last
            cell = wide(next_cell[frame.cell])
            if cell >= end:
                if tally.nodes + top > len(nodes):
                    return FULL
                result = NOTHING if dimensions[d].is_set else wide(pieces[top - 1, 1])
                for p in range(top - 2 + dimensions[d].is_set, frame.place - 1, -1):
                    cell = wide(pieces[p, 0])
                    result = _node(nodes, slots, tally, cells[cell], cell, wide(pieces[p, 1]), result)
                result = wide(nodes[result].whole)
                memo = known[_slot(wide(number), wide(frame.a), wide(frame.b), len(known))]
                memo.test, memo.a, memo.b, memo.node = number, frame.a, frame.b, result
                tally.frames -= 1
            else:
                while nodes[frame.rest_a].dimension == d and nodes[frame.rest_a].cell < cell:
                    frame.rest_a = nodes[frame.rest_a].no
                while nodes[frame.rest_b].dimension == d and nodes[frame.rest_b].cell < cell:
                    frame.rest_b = nodes[frame.rest_b].no
                a, b = wide(frame.rest_a), wide(frame.rest_b)
                last = end - 1 if cells[cell].kind == RUN else cell  # neither diagram changes before this cell
                if nodes[a].dimension == d:
                    a, last = wide(nodes[a].yes), min(last, nodes[a].cell)
                if nodes[b].dimension == d:
                    b, last = wide(nodes[b].yes), min(last, nodes[b].cell)
                if d == test.dimension:
                    result = a if _goes_left(test, words, wide(first), cell) else b
                    if cells[cell].kind == RUN and cell <= test.cut:
                        last = min(last, test.cut)
                pieces[top, 0], frame.cell = last, last + 1
                top += 1
                frame.last = top
        if result < 0:
            memo = known[_slot(wide(number), a, b, len(known))]
            if a == b:
                result = a
            elif memo.test == number and memo.a == a and memo.b == b:
                result = wide(memo.node)
            else:
                frame = frames[tally.frames]
                tally.frames += 1
                frame.aim = min(test.dimension, min(nodes[a].dimension, nodes[b].dimension))
                frame.a, frame.b, frame.rest_a, frame.rest_b = a, b, a, b
                frame.cell, frame.place, frame.last = dimensions[frame.aim].first, top, top
                continue
        if tally.frames:
            pieces[frames[tally.frames - 1].last - 1, 1] = result
        else:
            made[at] = result
            tally.next -= 1
    return DONE


@step
def _add(splits: Any, tally: Record, test: int, left: int, right: int) -> None:
    split = splits[tally.splits]
    split.test, split.left, split.right = test, left, right
    tally.splits += 1


@step
def _list_splits(
    nodes: np.ndarray,
    slots: np.ndarray,
    tally: Record,
    splits: np.ndarray,
    about: Record,
    dimension: Record,
    tests: np.ndarray,
    words: np.ndarray,
    at: int,
) -> None:
    """List each test that matters to a node, with the two nodes that it leaves, by merging its children's lists."""
    node = nodes[at]
    cell, yes, no = wide(node.cell), wide(node.yes), wide(node.no)
    own, end = wide(nodes[no].start), nodes[no].start + nodes[no].count
    later = own
    while later < end and tests[splits[later].test].dimension == about.dimension:
        later += 1
    start, first_test, row = tally.splits, wide(dimension.first_test), dimension.count

    if about.kind == CATEGORY and no != NOTHING:
        for test in range(first_test, first_test + dimension.n_tests):
            left, right = no, wide(NOTHING)
            if own < later and splits[own].test == test:
                left, right = wide(splits[own].left), wide(splits[own].right)
                own += 1
            elif not _goes_left(tests[test], words, wide(dimension.first), wide(nodes[no].cell)):
                left, right = right, left
            if not _goes_left(tests[test], words, wide(dimension.first), cell):
                if left != NOTHING:
                    _add(splits, tally, test, left, _node(nodes, slots, tally, about, cell, yes, right))
            elif right != NOTHING:
                _add(splits, tally, test, _node(nodes, slots, tally, about, cell, yes, left), right)
    elif about.kind != CATEGORY:
        shift = 0
        if about.kind == MISSING:
            for s in range(own, later):
                right = _node(nodes, slots, tally, about, cell, yes, wide(splits[s].right))
                _add(splits, tally, splits[s].test + row, wide(splits[s].left), right)
            _add(splits, tally, first_test + 2 * row - 1, no, yes)
            shift = 2 * row
        _add(splits, tally, wide(about.test), yes, no)
        for s in range(own, later):
            left = _node(nodes, slots, tally, about, cell, yes, wide(splits[s].left))
            _add(splits, tally, splits[s].test + shift, left, wide(splits[s].right))

    # To a child that lacks a test, its left side looks as the next test's does, and its right side as the last one's.
    y, n, y_first, y_end = wide(nodes[yes].start), later, nodes[yes].start, nodes[yes].start + nodes[yes].count
    while y < y_end or n < end:
        test = min(splits[y].test if y < y_end else FAR, splits[n].test if n < end else FAR)
        series = tests[test].series
        yes_left = splits[y].left if y < y_end and tests[splits[y].test].series == series else yes
        no_left = splits[n].left if n < end and tests[splits[n].test].series == series else no
        y += y < y_end and splits[y].test == test
        n += n < end and splits[n].test == test
        yes_right = splits[y - 1].right if y > y_first and tests[splits[y - 1].test].series == series else yes
        no_right = splits[n - 1].right if n > later and tests[splits[n - 1].test].series == series else no
        left = _node(nodes, slots, tally, about, cell, wide(yes_left), wide(no_left))
        _add(splits, tally, wide(test), left, _node(nodes, slots, tally, about, cell, wide(yes_right), wide(no_right)))
    node.start, node.count = start, tally.splits - start
    tally.work += node.count


@step
def _review(nodes: np.ndarray, splits: np.ndarray, tests: np.ndarray, node: Record, aim: int) -> int:
    """Update a node's bounds from its splits. Gives the most promising split that could come under `aim`, or -1."""
    start, end = node.start, node.start + node.count
    # Part of a box never needs more leaves than all of it, so lower bounds carry along a series.
    carried, thresholds = 0, 0
    for s in range(start, end):
        test, left = tests[splits[s].test], nodes[nodes[splits[s].left].whole]
        if s > start and tests[splits[s - 1].test].series == test.series:
            left.lower = max(left.lower, carried)
        carried = left.lower + test.left_is_smaller
        node.lower = max(node.lower, carried)
        thresholds += test.is_counted
    least, chosen, promise = MANY, -1, 2 * MANY + 1
    for s in range(end - 1, start - 1, -1):
        test = tests[splits[s].test]
        left, right = nodes[nodes[splits[s].left].whole], nodes[nodes[splits[s].right].whole]
        if s < end - 1 and tests[splits[s + 1].test].series == test.series:
            right.lower = max(right.lower, carried)
        carried = right.lower + test.right_is_smaller
        node.lower = max(node.lower, carried)
        least = min(least, left.lower + right.lower)
        size = left.upper + right.upper
        # Of equal trees, prefer the one that parts its leaves more evenly.
        if size < node.upper or (
            size == node.upper and (node.best < 0 or 2 * min(left.upper, right.upper) > size // 2)
        ):
            node.upper, node.best = size, s
        if (left.upper == 1 and test.right_is_smaller) or (right.upper == 1 and test.left_is_smaller):
            size = 0  # cutting off a side with one answer is never a mistake
        if size < promise and left.lower + right.lower < aim:
            chosen, promise = s, size
    node.lower = max(node.lower, max(least, thresholds + 1))
    return chosen


@kernel
def search(
    nodes: np.ndarray,
    slots: np.ndarray,
    tallies: np.ndarray,
    frames: np.ndarray,
    cells: np.ndarray,
    dimensions: np.ndarray,
    tests: np.ndarray,
    words: np.ndarray,
    pause_at: int,
    splits: np.ndarray,
    proving: bool,
) -> int:
    """Work off the frames. One with an `aim` of 0 only lists its node's splits.

    When `proving`, a frame ends once its node's fewest leaves are known, or known to be at least `aim`. Otherwise
    `aim` is an effort: at 1 the split that looks best is followed, and above it every split is first tried with less.
    """
    tally = tallies[0]
    while tally.frames:
        if tally.work >= pause_at:
            return PAUSED
        if tally.frames == len(frames):
            return FULL
        tally.work += 1
        frame = frames[tally.frames - 1]
        node = nodes[frame.node]
        child, aim = -1, 0
        if frame.aim and (
            node.lower >= node.upper or (node.lower >= frame.aim if proving else node.effort >= frame.aim)
        ):
            pass
        elif node.start < 0:
            if nodes[node.yes].start < 0 or nodes[node.no].start < 0:
                child = node.yes if nodes[node.yes].start < 0 else node.no
            else:
                dimension = dimensions[node.dimension]
                room = 2 * (nodes[node.yes].count + nodes[node.no].count + dimension.n_tests)
                if tally.nodes + room > len(nodes) or tally.splits + room > len(splits):
                    return FULL
                at = wide(frame.node)
                _list_splits(nodes, slots, tally, splits, cells[node.cell], dimension, tests, words, at)
                continue
        elif frame.aim and proving:
            limit = wide(min(frame.aim, node.upper))
            s = _review(nodes, splits, tests, node, limit)
            tally.work += node.count // 4
            if node.upper < limit or node.lower >= limit:
                continue
            child, other = nodes[splits[s].left].whole, nodes[splits[s].right].whole
            if nodes[child].upper > nodes[other].upper:
                child, other = other, child
            if nodes[child].lower == nodes[child].upper:
                child, other = other, child
            aim = limit - nodes[other].lower
        elif frame.aim:
            # `place` counts through both sides of every split, then through those of the chosen one.
            tried = 2 * node.count
            if (frame.place == 0) | (frame.place == tried) | (frame.place == tried + 2):
                s = _review(nodes, splits, tests, node, wide(2 * MANY))
                tally.work += node.count // 4
                frame.chosen = s
                is_plain = min(nodes[nodes[splits[s].left].whole].upper, nodes[nodes[splits[s].right].whole].upper) == 1
                if frame.place == 0 and (frame.aim == 1 or (is_plain and not tests[splits[s].test].n_words)):
                    frame.place = tried
            if frame.place == tried + 2:
                node.effort = frame.aim
                continue
            s = node.start + frame.place // 2 if frame.place < tried else frame.chosen
            child = nodes[splits[s].right if frame.place % 2 else splits[s].left].whole
            aim = frame.aim - (frame.place < tried)
            frame.place += 1
        if child < 0:
            tally.frames -= 1
        else:
            frame = frames[tally.frames]
            frame.node, frame.aim, frame.place = child, aim, 0
            tally.frames += 1
    return DONE
