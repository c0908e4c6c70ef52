"""Greedy growth, best first, where a split is scored by the formulas that its two sides could have."""

import numpy as np

from onetree.jit import bare_step, kernel
from onetree.learn.dtypes import VOTE, WINDOW, Array, Record, i64, u64
from onetree.learn.growing import may_split, pop, push, split_leaf
from onetree.learn.histograms import lay_windows
from onetree.learn.linear.formula_splits import FLOAT32_PRECISION, find_formula_split, make_split_room, standardise
from onetree.learn.linear.moments import node_moments
from onetree.learn.linear.node_formulas import fit_node, make_fitting_room
from onetree.learn.split_search import centre_cut


@bare_step
def draw_shortlist(formula: Array, terms: int, seed: int, shortlist: Array) -> None:
    """The node's own terms, then the others in order of importance.

    With a seed other than 0, a quarter of those are passed over, so that a search of many tries gives all a chance.
    """
    own = count = min(i64(formula[0]), len(shortlist))
    for i in range(own):
        shortlist[i] = formula[2 + 2 * i]
    state = u64(seed)
    for term in range(terms):
        is_new = True
        for i in range(own):
            is_new &= shortlist[i] != term
        state = state * u64(6364136223846793005) + u64(1442695040888963407)  # Knuth's linear generator
        is_passed_over = seed != 0 and state >> u64(62) == 0 and terms - term - own > len(shortlist) - count
        if is_new and not is_passed_over and count < len(shortlist):
            shortlist[count] = term
            count += 1


@bare_step
def sample_rows(node: Record, targets: Array, rows: Array, stride: int, offset: int, scale: float, votes: Array) -> int:
    """One of the node's rows in `stride`, with its weight over `scale`. Gives how many."""
    n = 0
    for i in range(node.start + offset % stride, node.end, stride):
        vote, target = votes[n], targets[rows[i]]
        vote.row, vote.a, vote.real = rows[i], target.weight / scale, stride * target.real
        n += 1
    return n


@kernel
def grow_formulas(
    nodes: Array,
    formulas: Array,
    count: int,
    data: tuple,
    rows: Array,
    columns: Array,
    cut_prior: Array,
    objectives: Array,
    all_rules: Array,
    choices: tuple,
) -> int:
    """Split the leaves of nodes[:count] until `nodes` is full or none is left to split. Gives the new count.

    The rows must be partitioned, and the leaves fitted. `choices` is (alpha, the most rows that choose a split, which
    rows they are, the root's only column or -1, how many times to look closer at a cut).
    """
    (codes, targets, terms, _), (alpha, sample, offset, first_column, closer_looks) = data, choices
    objective, rules, d, sample = objectives[0], all_rules[0], codes.shape[1], min(sample, len(rows))
    moments, block, chosen, scratch = make_fitting_room(len(terms), rules, 1)
    room, shortlist = make_split_room(sample, d, rules), np.empty(rules.shortlist, np.int64)
    windows, ranges = np.empty(d, WINDOW), np.empty((3, d), np.uint16)
    votes, spare = np.empty(sample, VOTE), np.empty(len(rows) + 1, np.uint32)
    gains, heap, best = np.empty(len(nodes), np.float64), np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    examined, waiting = i64(0), i64(0)
    while count + 2 <= len(nodes):
        for at in range(examined, count):
            node = nodes[at]
            if not may_split(node, objective, alpha):
                continue
            stride = 1 + (node.end - node.start - 1) // sample
            n = sample_rows(node, targets, rows, stride, offset, rules.weight, votes)
            draw_shortlist(formulas[at], len(terms), offset * (at + 1), shortlist)
            unit = 2 * standardise(votes, n, data, shortlist, room[0]) ** 2 * rules.weight * stride
            laid = lay_windows(codes, votes, n, columns, first_column if at == 0 else -1, i64(-1), windows, ranges)
            rule = (rules.most_terms, rules.price / unit, rules.rows_per_term, FLOAT32_PRECISION)
            limits = (rule, objective.min_real_rows, unit, objective.name_price, closer_looks)
            gain, column, cut, mask = find_formula_split(codes, votes, n, columns, windows, laid, limits, room)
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
            node_moments(nodes[at], data, rows, rules, block, moments[0])
            fit_node(nodes[at], moments[0], rules, chosen, scratch, formulas[at])
    return count
