"""Tree alternating optimisation (TAO): refit each test, from the top down, with the two subtrees below it fixed.

With the subtrees fixed, each row does better on one side, or equally well on both. The best test is then a split
between two classes, "left" and "right", with each row weighted by what is at stake for it.
"""

import numpy as np

from onetree.jit import bare_step, inline_step, kernel
from onetree.learn.dtypes import ALL_CATEGORIES, ERROR, NO_CUT, VOTE, WINDOW, Array, Record, i64, u64
from onetree.learn.histograms import lay_window_near, lay_windows
from onetree.learn.node_statistics import partition
from onetree.learn.objective import own_squares, price_test, score_classes
from onetree.learn.split_search import centre_cut, find_split, make_buffers
from onetree.learn.traversal import descend, goes_left

BETTER = 1 + 1e-7  # a new test must beat the present one by more than rounding
NEAR_SHARE = 48  # the bins near a cut are one in this many of the column's, on each side


@inline_step
def walk_other_side(nodes: Array, at: int, codes: Array, own: Array, ends: Array) -> None:
    """ends[0, row] is each row's leaf as the tree stands. Put its leaf in the node's other subtree in ends[1]."""
    home, away, left, right = ends[0], ends[1], i64(nodes[at].left), i64(nodes[at].right)
    for i in range(len(own)):
        away[u64(i)] = left + (right - left) * (home[own[u64(i)]] < right)  # depth first: left's leaves come first
    descend(nodes, codes, own, away)


@inline_step
def pick_voters(node: Record, column: Record, codes: Array, own: Array, most: int, picked: Array) -> tuple:
    """A stratified sample of a large node's rows: all those near its cut, and about `most` of the others.

    Gives the rows, how many of the others each one stands for, and the first and the number of the near codes.
    """
    stride, reach = 1, 1 + column.levels // NEAR_SHARE
    while 2 * stride * most <= len(own) and not column.is_set:
        stride *= 2
    low, width, feature, count = i64(node.cut) + 1 - reach, u64(2 * reach), u64(node.feature), u64(0)
    for i in range(len(own) if stride > 1 else 0):
        picked[count] = row = own[u64(i)]
        count += u64((u64(codes[row, feature] - low) < width) | (i & (stride - 1) == 0))
    return picked[:count] if stride > 1 else own, np.float32(stride), low, width


@bare_step
def side_votes(nodes: Array, at: int, scores: Array, data: tuple, objective: Record, most: int, room: tuple) -> tuple:
    """The node's rows vote for the subtree that serves each better, by the margin that it does.

    Gives the number of votes, their weight for left and for right, and the weight that the present test satisfies.
    """
    (codes, targets, rows, columns), node, votes, ends = data, nodes[at], room[0], room[1]
    own, times, low, width = pick_voters(node, columns[node.feature], codes, rows[node.start : node.end], most, ends[2])
    home, away, right, feature = ends[0], ends[1], i64(node.right), u64(node.feature)
    is_soft, may_defer = objective.soft_targets, objective.defer_cost < np.inf
    walk_other_side(nodes, at, codes, own, ends)
    n, for_right, every, satisfied = u64(0), 0.0, 0.0, 0.0
    for i in range(len(own)):
        row = own[u64(i)]
        target, here, there = targets[row], home[row], away[u64(i)]
        lead = scores[here, target.first] - scores[there, target.first]
        if is_soft:
            lead += target.p_second * (scores[here, target.second] - scores[there, target.second] - lead)
            if may_defer:
                lead += np.float32(own_squares(target) * (i64(nodes[here].defers) - i64(nodes[there].defers)))
        lead *= target.weight
        if times > 1:
            lead *= np.float32(1) if u64(codes[row, feature] - low) < width else times
        vote, side, size = votes[n], (lead > 0) == (here >= right), abs(lead)
        vote.row, vote.first, vote.a, vote.b = row, side, size, 0.0
        n += u64(size != 0)
        for_right, every, satisfied = for_right + size * side, every + size, satisfied + size * (lead > 0)
    return i64(n), every - for_right, for_right, satisfied


@bare_step
def replace_test(nodes: Array, at: int, test: tuple, data: tuple, votes: Array, n: int, ends: Array) -> None:
    """Give an inner node another test, with its subtrees on the sides that the votes want, and update `ends`."""
    (column, cut, mask), (codes, rows), node = test, data, nodes[at]
    lean, moved, count = 0.0, ends[2], u64(0)
    for i in range(n):
        vote = votes[u64(i)]
        lean += vote.a * (2.0 * (goes_left(cut, mask, codes[vote.row, u64(column)]) != u64(vote.first)) - 1.0)
    for i in range(node.start, node.end):
        moved[count] = row = rows[u64(i)]
        to_old_left = (goes_left(cut, mask, codes[row, u64(column)]) != 0) == (lean >= 0)
        count += u64(to_old_left != (ends[0, row] < node.right))
    walk_other_side(nodes, at, codes, moved[:count], ends)
    for i in range(count):
        ends[0, moved[i]] = ends[1, i]
    node.feature, node.cut, node.mask, node.source = column, cut, mask, 0
    if lean < 0:
        node.left, node.right = node.right, node.left


@inline_step
def make_room(rows: int, columns: int) -> tuple:
    """The arrays that `refit_test` works in. The votes and the ends come first."""
    votes, ends = np.empty(2 * rows + 2, VOTE), np.empty((3, rows + 1), np.uint32)
    return votes, ends, np.empty(columns + 2, WINDOW), np.empty((3, columns), np.uint16), make_buffers(columns, i64(2))


@inline_step
def refit_test(nodes: Array, at: int, tally: tuple, data: tuple, choices: tuple, room: tuple) -> None:
    """Replace a node's test if another satisfies more of the votes for its price. `tally` is from `side_votes`."""
    (n, for_left, for_right, satisfied), (codes, rows, columns, cut_prior) = tally, data
    (objective, alpha, sample), (votes, ends, windows, ranges, buffers) = choices, room
    node, rule = nodes[at], (i64(ERROR), 0.0, i64(2), objective.name_price)
    own, present = i64(node.feature), satisfied - price_test(node, columns, objective)
    needed = present + satisfied * (BETTER - 1)
    gain, column, cut, mask = -np.inf, i64(-1), i64(0), u64(0)
    if n and present < (for_left + for_right) * (1 - 1e-9):
        # A sample of the votes chooses a column. All of them then settle between that and the present column.
        stride = 1 + n // (2 * sample)
        some, few = (votes[n:], n // stride) if stride > 1 else (votes, n)
        for i in range(few if stride > 1 else 0):
            some[i] = votes[i * stride]
        laid = lay_windows(codes, some, few, columns, i64(-1), own, windows, ranges)
        sample_rule = (rule[0], rule[1], rule[2], rule[3] / stride)
        gain, column, cut, mask = find_split(codes, some, few, columns, windows, laid, sample_rule, buffers)
        lay_window_near(windows[0], columns, own, i64(node.cut))
        lay_window_near(windows[1], columns, max(column, 0), cut)
        found = find_split(codes, votes, n, columns, windows, 1 + (column >= 0 and stride > 1), rule, buffers)
        if found[0] > gain or stride > 1:
            gain, column, cut, mask = found
        if gain > needed:
            cut = centre_cut(codes, votes, n, columns, cut_prior, column, cut)

    left, right, spared = nodes[node.left], nodes[node.right], objective.row_price * node.weight
    only_left = for_left + alpha * right.leaves + right.price + spared
    only_right = for_right + alpha * left.leaves + left.price + spared
    if max(only_left, only_right) > max(gain, present):
        cut, mask = (NO_CUT, u64(ALL_CATEGORIES)) if only_left > only_right else (0, u64(0))
        column, n, gain = own, 0, np.inf
    if gain > needed:
        replace_test(nodes, at, (column, cut, mask), (codes, rows), votes, n, ends)


@kernel
def refit_tests(
    nodes: Array,
    sums: Array,
    codes: Array,
    targets: Array,
    rows: Array,
    columns: Array,
    cut_prior: Array,
    objectives: Array,
    surcharges: Array,
    alpha: float,
    sample: int,
    most_voters: int,
) -> None:
    """One pass of TAO, which leaves the rows partitioned. The leaves answer as `sums` and their labels say.

    The nodes must be in depth-first order, and `rows` must be all the rows in order. If a subtree is not worth its
    leaves at `alpha`, its test sends every row the other way, and the next pruning removes both.
    """
    objective, room = objectives[0], make_room(len(rows), codes.shape[1])
    ends, scores = room[1], np.empty((len(nodes), objective.classes), np.float32)
    for at in range(len(nodes)):
        score_classes(nodes[at], sums[at], objective, surcharges, scores[at])
    for i in range(len(rows)):
        ends[0, i] = 0
    descend(nodes, codes, rows, ends[0])
    nodes[0].start, nodes[0].end = 0, len(rows)
    for at in range(len(nodes)):
        node = nodes[at]
        if node.feature < 0:
            continue
        if not node.fixed:
            tally = side_votes(nodes, at, scores, (codes, targets, rows, columns), objective, most_voters, room)
            refit_test(nodes, at, tally, (codes, rows, columns, cut_prior), (objective, alpha, sample), room)
        partition(nodes, at, codes, rows, ends[1])
