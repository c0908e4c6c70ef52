"""A part of a leaf that is proven, where the whole is not: peel its box until the bounds hold, then widen it again."""

from collections.abc import Callable

import numpy as np

from onetree.exact.clock import Clock
from onetree.exact.dimensions import BITS, EMPTY, Categories
from onetree.exact.grid import Grid
from onetree.tree.conditions import Condition

PEELS = (0.02, 0.1, 0.3)  # shares of the rows to try cutting off
MOST_PEELS = 200
MOST_CATEGORIES = 8  # the rarest of a column are tried


def find_core(
    grid: Grid, leaf: np.ndarray, cells: np.ndarray, excess: Callable[[np.ndarray], np.ndarray], clock: Clock
) -> np.ndarray | None:
    """A box inside `leaf` whose `excess` is at most 0, and that holds many of the rows with these cells."""
    for _ in range(MOST_PEELS):
        counts = np.bincount(cells.ravel(), minlength=grid.n_cells)
        box = grid.box_of(counts > 0)[0]
        now = excess(box[None])[0]
        if now <= 0:
            return _widen(grid, box, leaf, excess)
        trials, lost = _peels(grid, box, counts)
        if not len(trials) or clock.is_up:
            break
        gain = now - np.maximum(0, excess(trials))
        best = np.argmax((gain + 1e-9 * now) / -np.log1p(-lost / len(cells)))
        cells = cells[grid.cells_in(trials[best])[cells].all(axis=1)]
    return None


def _peels(grid: Grid, box: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Boxes with one slice cut off, and how many rows each loses. Each loses some, and none loses all."""
    cuts: list[tuple[int, int, int]] = []  # the slot, its new value, and the rows lost
    for first, size, slot, is_set, *_ in grid.dimensions.tolist():
        own = counts[first : first + size]
        held = np.flatnonzero(own)
        if len(held) < 2:
            continue
        if is_set:
            for cell in held[np.argsort(own[held], kind="stable")[:MOST_CATEGORIES]].tolist():
                word = slot + cell // BITS
                cuts.append((word, box[word] & ~(1 << cell % BITS), own[cell]))
            continue
        if own[0]:
            cuts.append((slot + 2, 0, own[0]))
        runs = held[held > 0]
        below = np.cumsum(own[runs])
        if len(runs) > 1:
            for share in PEELS:
                low, high = np.searchsorted(below, [share * below[-1], (1 - share) * below[-1]]).tolist()
                low, high = min(low, len(runs) - 2), max(high, 1)
                cuts.append((slot, first + runs[low + 1], below[low]))
                cuts.append((slot + 1, first + runs[high - 1], below[-1] - below[high - 1]))
    slots, values, lost = np.unique(np.array(cuts, np.int64).reshape(-1, 3), axis=0).T
    trials = np.tile(box, (len(slots), 1))
    trials[np.arange(len(slots)), slots] = values
    return trials, lost


def _widen(grid: Grid, box: np.ndarray, leaf: np.ndarray, excess: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Give back whole limits, the cheapest first, for a short rule; then as much of the others as can be."""
    ends = [slot + end for _, _, slot, is_set, *_ in grid.dimensions.tolist() if not is_set for end in (0, 1)]
    frozen = [slot for slot in ends if box[slot] in (EMPTY, -1)]
    while len(slots := np.setdiff1d(np.flatnonzero(box != leaf), frozen)):
        trials = np.tile(box, (len(slots), 1))
        trials[np.arange(len(slots)), slots] = leaf[slots]
        after = excess(trials)
        frozen += slots[after > 0].tolist()
        if after.min() <= 0:
            box = trials[after.argmin()]
    for slot in ends:
        if box[slot] != leaf[slot] and box[slot] not in (EMPTY, -1):
            steps = np.unique(np.linspace(box[slot], leaf[slot], 32).astype(np.int32))
            trials = np.tile(box, (len(steps), 1))
            trials[:, slot] = steps
            box = max(trials[excess(trials) <= 0], key=lambda trial: -abs(trial[slot] - leaf[slot]))
    return box


def conditions(grid: Grid, core: np.ndarray, leaf: np.ndarray) -> tuple[Condition, ...]:
    """What a core asks beyond its leaf, the most tested columns first."""
    found, flags = [], grid.cells_in(core)
    for j, part, (first, size, slot, *_) in zip(grid.columns, grid.parts, grid.dimensions.tolist(), strict=True):
        column, own = grid.domain.schema[j], slice(slot, slot + part.width)
        if (core[own] == leaf[own]).all():
            continue
        if isinstance(part, Categories):
            passes = flags[first : first + size][part.cell] & (part.cell >= 0)
            codes = frozenset((np.flatnonzero(passes[:-1]) - 1).tolist())
            found.append(Condition(column, bool(passes[-1]), codes=codes))
        elif core[slot] == EMPTY:
            found.append(Condition(column, True, low=np.inf))
        else:
            low = float(part.thresholds[core[slot] - first - 1]) if core[slot] != leaf[slot] else None
            high = float(part.thresholds[core[slot + 1] - first]) if core[slot + 1] != leaf[slot + 1] else None
            found.append(Condition(column, bool(flags[first + part.cells_of(np.nan)]), low, high))
    return tuple(reversed(found))
