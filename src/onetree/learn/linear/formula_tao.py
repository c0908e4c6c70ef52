"""TAO for linear leaves. Only the votes differ from those of constant leaves: a row's loss comes from a formula."""

import numpy as np

from onetree.jit import bare_step, kernel
from onetree.learn.dtypes import Array, Record, i64, u64
from onetree.learn.linear.node_formulas import squared_error
from onetree.learn.node_statistics import partition
from onetree.learn.tao import make_room, refit_test, walk_other_side
from onetree.learn.traversal import descend

KNOWN = np.dtype([("leaf", "i4"), ("error", "f4")])  # a row's squared error in the leaf that it was last seen in


@bare_step
def formula_votes(
    nodes: Array, at: int, formulas: Array, data: tuple, own: Array, objective: Record, room: tuple, known: Array
) -> tuple[int, float, float, float]:
    """As `side_votes`, for the node's `own` rows. ends[1] already has each one's leaf on the other side."""
    targets, right, votes, ends = data[1], nodes[at].right, room[0], room[1]
    n, for_right, every, satisfied = u64(0), 0.0, 0.0, 0.0
    for i in range(len(own)):
        row = own[u64(i)]
        here, there = ends[0, row], ends[1, u64(i)]
        last = known[row]
        if last.leaf != here:
            last.leaf, last.error = here, squared_error(formulas, here, data, row)
        loss_here = objective.defer_cost if nodes[here].defers else 2 * last.error
        loss_there = (
            objective.defer_cost if nodes[there].defers else 2 * np.float32(squared_error(formulas, there, data, row))
        )
        lead = loss_there - loss_here
        lead = targets[row].weight * (lead + objective.row_price * (nodes[there].depth - nodes[here].depth))
        vote, side, size = votes[n], (lead > 0) == (here >= right), abs(lead)
        vote.row, vote.first, vote.a, vote.b = row, side, size, 0.0
        n += u64(size != 0)
        for_right, every, satisfied = for_right + size * side, every + size, satisfied + size * (lead > 0)
    return i64(n), every - for_right, for_right, satisfied


@kernel
def refit_formula_tests(
    nodes: Array,
    formulas: Array,
    data: tuple,
    rows: Array,
    columns: Array,
    cut_prior: Array,
    objectives: Array,
    alpha: float,
    sample: int,
) -> None:
    """One pass of TAO with the leaves' formulas fixed. It asks and gives the same as `refit_tests`."""
    codes, objective = data[0], objectives[0]
    room = make_room(len(rows), codes.shape[1])
    ends, known = room[1], np.empty(len(rows), KNOWN)
    for i in range(len(rows)):
        ends[0, i], known[i].leaf = 0, -1
    descend(nodes, codes, rows, ends[0])
    nodes[0].start, nodes[0].end = 0, len(rows)
    for at in range(len(nodes)):
        node = nodes[at]
        if node.feature < 0:
            continue
        if not node.fixed:
            own = rows[node.start : node.end]
            walk_other_side(nodes, at, codes, own, ends)
            tally = formula_votes(nodes, at, formulas, data, own, objective, room, known)
            refit_test(nodes, at, tally, (codes, rows, columns, cut_prior), (objective, alpha, sample), room)
        partition(nodes, at, codes, rows, ends[1])
