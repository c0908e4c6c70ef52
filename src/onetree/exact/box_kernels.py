"""Kernels over boxes. `bound` is the one that exact trees, proofs and sensitivity all rest on."""

import numpy as np

from onetree.exact.dimensions import BITS, EMPTY
from onetree.jit import kernel


@kernel
def halve(halves: np.ndarray, tests: np.ndarray, words: np.ndarray) -> None:
    """Narrow two copies of each box to the two sides of its test."""
    for i in range(len(tests)):
        test, left, right = tests[i], 2 * i, 2 * i + 1
        slot = test.slot
        for w in range(test.n_words):
            halves[left, slot + w] &= words[test.cut + w]
            halves[right, slot + w] &= ~words[test.cut + w]
        if test.n_words:
            continue
        halves[left, slot + 1] = min(halves[left, slot + 1], test.cut)
        halves[right, slot] = max(halves[right, slot], test.cut + 1)
        halves[right if test.missing_left else left, slot + 2] = 0
        for side in range(left, right + 1):
            if halves[side, slot] > halves[side, slot + 1]:
                halves[side, slot], halves[side, slot + 1] = EMPTY, -1


@kernel
def cheapest(
    boxes: np.ndarray, dimensions: np.ndarray, home: np.ndarray, cost: np.ndarray, cells: np.ndarray, points: np.ndarray
) -> None:
    """The cheapest cell of each box in each dimension, also as a box. The cost of runs rises away from `home`."""
    for i in range(len(boxes)):
        for d in range(len(dimensions)):
            first, slot, best = dimensions[d].first, dimensions[d].slot, -1
            if dimensions[d].is_set:
                for c in range(dimensions[d].count):
                    if boxes[i, slot + c // BITS] >> c % BITS & 1 and (best < 0 or cost[first + c] < cost[best]):
                        best = first + c
                points[i, slot + (best - first) // BITS] = 1 << (best - first) % BITS
            else:
                low, high = boxes[i, slot], boxes[i, slot + 1]
                best = min(max(home[d], low), high)
                points[i, slot] = points[i, slot + 1] = best
                if low > high or (boxes[i, slot + 2] and cost[first] < cost[best]):
                    best = first
                    points[i, slot], points[i, slot + 1], points[i, slot + 2] = EMPTY, -1, 1
            cells[i, d] = best


@kernel
def tighten(boxes: np.ndarray, dimensions: np.ndarray, cost: np.ndarray, cells: np.ndarray, spare: np.ndarray) -> None:
    """Drop from each box the cells that cost more than `spare` above its cheapest, which are given."""
    for i in range(len(boxes)):
        for d in range(len(dimensions)):
            first, slot, most = dimensions[d].first, dimensions[d].slot, cost[cells[i, d]] + spare[i]
            if dimensions[d].is_set:
                for c in range(dimensions[d].count):
                    if cost[first + c] > most:
                        boxes[i, slot + c // BITS] &= ~(1 << c % BITS)
                continue
            low, high = boxes[i, slot], boxes[i, slot + 1]
            while low <= high and cost[low] > most:
                low += 1
            while low <= high and cost[high] > most:
                high -= 1
            boxes[i, slot], boxes[i, slot + 1] = (low, high) if low <= high else (EMPTY, -1)
            if cost[first] > most:
                boxes[i, slot + 2] = 0


@kernel
def bound(
    boxes: np.ndarray,
    found: np.ndarray,
    follow: bool,
    nodes: np.ndarray,
    roots: np.ndarray,
    values: np.ndarray,
    base: np.ndarray,
    slack: float,
    last_wins_ties: bool,
    words: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Bound the lead of each box's `label` over every rival class, and choose the test that would narrow it most.

    Each tree adds the least and the most that any leaf within reach of the box can add. With `follow`, a label that
    loses everywhere gives way to the class that beats it.
    """
    n_trees, n_sums = len(roots), len(base)
    low, high = np.empty((n_trees + 1, n_sums)), np.empty((n_trees + 1, n_sums))  # per tree, then the total
    fork, weight = np.empty(n_trees, np.int64), np.empty(n_trees)  # each tree's first test that the box straddles
    credit = np.zeros(boxes.shape[1])
    i = 0
    while i < len(boxes):
        out = found[i]
        label = out.label
        for k in range(n_sums):
            low[n_trees, k] = high[n_trees, k] = 0.0
        for t in range(n_trees):
            at, waiting, top, first_row, varies = roots[t], 0, -1, -1, False
            while True:
                node = nodes[at]
                if node.test >= 0:
                    slot = node.slot
                    if node.n_words:
                        left = right = False
                        for w in range(node.n_words):
                            left |= boxes[i, slot + w] & words[node.cut + w] != 0
                            right |= boxes[i, slot + w] & ~words[node.cut + w] != 0
                    else:
                        left = (boxes[i, slot] <= node.cut) | (boxes[i, slot + 2] & node.missing_left != 0)
                        right = (boxes[i, slot + 1] > node.cut) | (boxes[i, slot + 2] > node.missing_left)
                    if left & right:
                        top = at if top < 0 else top
                        stack[waiting] = node.right
                        waiting += 1
                    at = node.left if left else node.right
                    continue
                row = node.left
                for k in range(n_sums):
                    lead = values[row, label] - values[row, k]
                    if first_row < 0:
                        low[t, k] = high[t, k] = lead
                    else:
                        low[t, k], high[t, k] = min(low[t, k], lead), max(high[t, k], lead)
                        varies |= values[row, k] != values[first_row, k]
                first_row = row if first_row < 0 else first_row
                if waiting == 0:
                    break
                waiting -= 1
                at = stack[waiting]
            fork[t] = top if varies else -1
            for k in range(n_sums):
                low[n_trees, k] += low[t, k]
                high[n_trees, k] += high[t, k]

        out.least = out.most = np.inf
        out.wins, beaten_by = True, -1
        for k in range(n_sums):
            if k == label:
                continue
            least, most = low[n_trees, k] + (base[label] - base[k]), high[n_trees, k] + (base[label] - base[k])
            takes_ties = (label > k) == last_wins_ties
            if (most < -slack or (slack == 0 and most == 0 and not takes_ties)) and (beaten_by < 0 or most < out.most):
                beaten_by = k
            out.least, out.most = min(out.least, least), min(out.most, most)
            is_safe = least > slack or (slack == 0 and least == 0 and takes_ties)
            out.wins &= is_safe
            low[n_trees, k] = 0.0 if is_safe and n_sums > 2 else 1.0 + abs(least)  # from here on: how much it matters
        out.loses = beaten_by >= 0
        if follow and out.loses:
            out.label = beaten_by
            continue

        # Take the column whose tests leave most open, and of those the one nearest to their weighted middle.
        best = -1
        for t in range(n_trees):
            if fork[t] >= 0:
                weight[t] = 1e-30
                for k in range(n_sums):
                    weight[t] += low[n_trees, k] * (high[t, k] - low[t, k])
                slot = nodes[fork[t]].slot
                credit[slot] += weight[t]
                best = slot if best < 0 or credit[slot] > credit[best] else best
        middle = 0.0
        for t in range(n_trees):
            if fork[t] >= 0 and nodes[fork[t]].slot == best:
                middle += weight[t] / credit[best] * nodes[fork[t]].cut
        out.test, nearest = -1, np.inf
        for t in range(n_trees):
            if fork[t] >= 0:
                node = nodes[fork[t]]
                credit[node.slot] = 0.0
                away = -weight[t] if node.n_words else abs(node.cut - middle)
                if node.slot == best and (out.test < 0 or away < nearest):
                    out.test, nearest = node.test, away
        i += 1
