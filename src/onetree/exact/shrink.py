"""From any exact tree to a small one, or to the smallest."""

import numpy as np

from onetree import progress
from onetree.exact.clock import Clock
from onetree.exact.diagram import Diagram
from onetree.exact.draft import Draft
from onetree.exact.grid import Grid
from onetree.tree.splits import LEAF

# Work is counted in steps of the search, never in seconds, so that the tree is the same on every machine.
WORK = 80_000_000  # in all
PIECE_WORK = 24_000_000
LOOK_AHEAD = 30  # trying every split costs about this many greedy trees
POLISH = 1_000_000  # for looking further ahead in a small model
MOST_NODES = 2**23  # about 0.8 GB with the other tables
MOST_NODES_TO_PROVE = 2**24  # twice that
SMALLEST_PIECE = 16  # leaves
MOST_PIECES = 2000


def shrink(draft: Draft, grid: Grid, clock: Clock) -> Draft:
    """A tree with the same answers and, as a rule, far fewer leaves. One that is too large is done in pieces."""
    shape = draft.shape
    leaves = shape.add_up((shape.feature == LEAF).astype(np.int64))
    better, done, least = {}, 0, max(SMALLEST_PIECE, leaves[0] // MOST_PIECES)
    waiting = [(0, grid.root, leaves[0])]
    while waiting and not clock.is_up:
        node, box, largest = waiting.pop()
        progress.tell("Making the tree smaller", done / leaves[0])
        if node and leaves[node] < least:
            done += leaves[node]
            continue
        if leaves[node] <= largest:
            piece = draft.below(node, 2 * leaves[node] - 1)
            smaller = _shrink_piece(piece, box[0], grid, clock, leaves[node] / leaves[0])
            if smaller is not None:
                better[node] = smaller
                done += leaves[node]
                continue
            largest = leaves[node] // 2
        halves = grid.halve(box, shape.feature[node : node + 1])
        waiting += (int(shape.right[node]), halves[1:], largest), (int(shape.left[node]), halves[:1], largest)
    return draft.grafted(better)


def _shrink_piece(piece: Draft, box: np.ndarray, grid: Grid, clock: Clock, share: float) -> Draft | None:
    if _is_all_distinct(piece):
        return piece
    diagram, allowed = Diagram(grid, clock, MOST_NODES), min(share * WORK, PIECE_WORK)
    if not (diagram.read(piece, box, allowed / 16) and diagram.improve(1, diagram.work + allowed / LOOK_AHEAD)):
        return None
    if diagram.improve(2, allowed):
        allowed = min(allowed, max(share * POLISH, 1.3 * diagram.work))
        for effort in range(3, 8):
            if diagram.is_fewest or not diagram.improve(effort, allowed):
                break
    if diagram.n_leaves > 4 * piece.n_leaves:
        return piece
    return min(diagram.draft(), piece, key=lambda draft: draft.n_leaves)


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
