"""From any exact tree to a small one, or to the smallest."""

import numpy as np

from onetree import progress
from onetree.exact.clock import Clock
from onetree.exact.diagram import Diagram
from onetree.exact.draft import Draft
from onetree.exact.grid import Grid
from onetree.tree.splits import LEAF

# Work is counted in steps of the search, never in seconds, so that the tree is the same on every machine.
WORK = 60_000_000  # in all, for a greedy tree and one look ahead
POLISH = 1_500_000  # for looking further ahead
MOST_NODES = 2**23  # about 0.8 GB with the other tables
MOST_NODES_TO_PROVE = 2**25
SMALLEST_PIECE = 16


def shrink(draft: Draft, grid: Grid, clock: Clock) -> Draft:
    """A tree with the same answers and, as a rule, far fewer leaves. One that is too large is done in pieces."""
    shape = draft.shape
    leaves = shape.add_up((shape.feature == LEAF).astype(np.int64))
    better, largest, done = {}, int(leaves[0]), 0
    waiting = [(0, grid.root)]
    while waiting and not clock.is_up:
        node, box = waiting.pop()
        progress.tell("Making the tree smaller", done / leaves[0])
        if leaves[node] <= largest:
            piece = draft.below(node, 2 * leaves[node] - 1)
            smaller = _shrink_piece(piece, box[0], grid, clock, leaves[node] / leaves[0])
            if smaller is not None:
                better[node] = smaller
                done += leaves[node]
                continue
            largest = leaves[node] // 4
            if largest < SMALLEST_PIECE:
                break
        halves = grid.halve(box, shape.feature[node : node + 1])
        waiting += (int(shape.right[node]), halves[1:]), (int(shape.left[node]), halves[:1])
    return draft.grafted(better)


def _shrink_piece(piece: Draft, box: np.ndarray, grid: Grid, clock: Clock, share: float) -> Draft | None:
    if _is_all_distinct(piece):
        return piece
    diagram = Diagram(grid, clock, MOST_NODES)
    if not (diagram.read(piece, box, share * WORK / 4) and diagram.improve(1, share * WORK / 4)):
        return None
    effort = 2
    while not diagram.is_fewest and effort < 8 and diagram.improve(effort, share * (WORK if effort == 2 else POLISH)):
        effort += 1
    return diagram.draft() if diagram.n_leaves <= piece.n_leaves else piece


def smallest(draft: Draft, grid: Grid, clock: Clock) -> Draft | None:
    """The tree with the fewest leaves, or None if time or room ran out before that was proven."""
    if _is_all_distinct(draft):
        return draft
    progress.tell("Searching for the fewest leaves")
    diagram = Diagram(grid, clock, MOST_NODES_TO_PROVE)
    is_proven = diagram.read(draft, grid.root[0], np.inf) and diagram.improve(2, np.inf) and diagram.minimise()
    return diagram.draft() if is_proven else None


def _is_all_distinct(draft: Draft) -> bool:
    """A tree with a leaf for each answer cannot shrink."""
    return len(np.unique(draft.answer[draft.shape.feature == LEAF])) == draft.n_leaves
