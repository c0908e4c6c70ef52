"""Greedy growth, best first: the leaf whose split gains most is split next."""

import numpy as np

from onetree.jit import bare_step, kernel
from onetree.learn.dtypes import VOTE, WINDOW, Array, Record, i64, u64
from onetree.learn.histograms import lay_windows
from onetree.learn.node_statistics import partition, sum_leaf
from onetree.learn.split_search import centre_cut, find_split, make_buffers


@bare_step
def push(heap: Array, gains: Array, size: int, node: int) -> None:
    while size and gains[heap[(size - 1) // 2]] < gains[node]:
        heap[size] = heap[(size - 1) // 2]
        size = (size - 1) // 2
    heap[size] = node


@bare_step
def pop(heap: Array, gains: Array, size: int) -> int:
    """Take the top off a heap, which then has `size` entries."""
    top, last, at = heap[0], heap[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and gains[heap[child + 1]] > gains[heap[child]]:
            child += 1
        if gains[heap[child]] <= gains[last]:
            break
        heap[at], at = heap[child], child
    heap[at] = last
    return top


@bare_step
def may_split(node: Record, objective: Record, alpha: float) -> bool:
    has_room = node.depth < objective.max_depth and node.real >= 2 * objective.min_real_rows
    return node.feature < 0 and not node.fixed and node.loss > alpha and has_room


@bare_step
def split_leaf(nodes: Array, at: int, column: int, count: int, codes: Array, rows: Array, spare: Array) -> None:
    """Give a leaf its test on `column`, and two new leaves after nodes[:count]. Its cut and mask are set already."""
    node = nodes[at]
    node.feature, node.left, node.right, node.source = column, count, count + 1, 0
    partition(nodes, at, codes, rows, spare)
    for new in range(count, count + 2):
        child = nodes[new]
        child.feature, child.left, child.right, child.source, child.fixed = -1, -1, -1, 0, 0


@bare_step
def class_votes(node: Record, rows_and_targets: tuple, objective: Record, sampling: tuple, out: tuple) -> tuple:
    """An even sample of the node's rows, as votes for their classes. Gives the number of votes, and of classes.

    Rows that the node gets wrong are fewer and say more, so they are sampled at a rate of their own. The classes are
    numbered anew from 0, which keeps the histograms of a node with few of them small.
    """
    (rows, targets, surcharges), (sample, offset), (numbers, votes) = rows_and_targets, sampling, out
    count, is_soft = node.end - node.start, objective.soft_targets != 0
    wrong = count if is_soft or node.defers else i64(count * node.loss / node.weight)
    stride, wrong_stride = 1 + count // sample, 1 + min(wrong, count) // sample
    wait, wrong_wait = offset % stride, offset % wrong_stride
    n, k = 0, 2 if objective.classes == 2 else 0
    for c in range(objective.classes):
        numbers[c] = c if objective.classes == 2 else -1
    jump, skipped = (stride, wait) if is_soft else (1, 0)  # with one rate for all, the rows between need no look
    wait -= skipped
    for i in range(node.start + skipped, node.end, jump):
        row = rows[u64(i)]
        target = targets[row]
        is_right = i64((target.first == node.label) | is_soft)
        wait, wrong_wait = wait - jump * is_right, wrong_wait - 1 + is_right
        if (wait | wrong_wait) >= 0:
            continue
        times = stride if is_right else wrong_stride
        wait, wrong_wait = wait + times * is_right, wrong_wait + times * (1 - is_right)
        second = target.second if target.p_second > 0 else target.first
        for c in (target.first, second):
            if numbers[c] < 0:
                numbers[c] = k
                k += 1
        vote, weight = votes[u64(n)], times * target.weight * (1 + surcharges[target.first])
        vote.row, vote.first, vote.second, vote.real = row, numbers[target.first], numbers[second], times * target.real
        vote.a, vote.b = weight * (1 - target.p_second), weight * target.p_second
        n += 1
    return n, k


@kernel
def grow(
    nodes: Array,
    sums: Array,
    count: int,
    codes: Array,
    targets: Array,
    rows: Array,
    columns: Array,
    cut_prior: Array,
    objectives: Array,
    surcharges: Array,
    alpha: float,
    sample: int,
    offset: int,
    first_column: int,
) -> int:
    """Split the leaves of nodes[:count] until `nodes` is full or none is left to split. Gives the new count.

    The rows must be partitioned, and the leaves summed. A leaf is split only if it loses more than `alpha`.
    """
    objective, d = objectives[0], codes.shape[1]
    buffers, windows, ranges = make_buffers(d, objective.classes), np.empty(d, WINDOW), np.empty((3, d), np.uint16)
    votes, spare = np.empty(len(rows) + 1, VOTE), np.empty(len(rows) + 1, np.uint32)
    gains, heap, best = np.empty(len(nodes), np.float64), np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    numbers, examined, waiting = np.empty(objective.classes, np.int64), i64(0), i64(0)
    while count + 2 <= len(nodes):
        for at in range(examined, count):
            node = nodes[at]
            if not may_split(node, objective, alpha):
                continue
            n, k = class_votes(node, (rows, targets, surcharges), objective, (sample, offset), (numbers, votes))
            laid = lay_windows(codes, votes, n, columns, first_column if at == 0 else -1, i64(-1), windows, ranges)
            rule = (objective.criterion, objective.min_real_rows, k, objective.name_price)
            gain, column, cut, mask = find_split(codes, votes, n, columns, windows, laid, rule, buffers)
            if column >= 0:
                gains[at], best[at] = gain, column
                node.cut, node.mask = centre_cut(codes, votes, n, columns, cut_prior, column, cut), mask
                push(heap, gains, waiting, at)
                waiting += 1
        if not waiting:
            break
        waiting -= 1
        at = pop(heap, gains, waiting)
        split_leaf(nodes, at, best[at], count, codes, rows, spare)
        examined, count = count, count + 2
        for at in range(examined, count):
            sum_leaf(nodes[at], sums[at], targets, rows, objective, surcharges)
    return count
