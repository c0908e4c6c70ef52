"""The tables behind `diagram_kernels`: growing them, keeping to limits, and reading a tree back out."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from onetree.exact import diagram_kernels as kernels
from onetree.exact.clock import Clock
from onetree.exact.draft import Draft
from onetree.exact.grid import Grid
from onetree.tree.splits import LEAF

STRIDE = 1_000_000  # work between looks at the clock
FIRST_SIZE = 2**15


class Diagram:
    """The function that a draft computes on a box. Each step gives False if it ran out of work, room or time."""

    def __init__(self, grid: Grid, clock: Clock, most_nodes: int) -> None:
        self.grid, self.clock, self.most_nodes = grid, clock, most_nodes
        self.cells = np.zeros(grid.n_cells, kernels.CELL)
        dimensions = grid.dimensions
        self.cells["dimension"] = np.repeat(np.arange(len(dimensions)), dimensions["count"])
        self.cells["kind"][dimensions["first"]] = kernels.MISSING
        self.cells["kind"][dimensions["is_set"][self.cells["dimension"]] == 1] = kernels.CATEGORY
        self.cells["test"] = grid.own_test
        self.tallies = np.zeros(1, kernels.TALLY)
        self.frames = np.zeros(len(dimensions) + 1, kernels.FRAME)
        self.splits = np.empty(2 * FIRST_SIZE, kernels.SPLIT)
        self.root = kernels.NOTHING

    @property
    def work(self) -> int:
        return int(self.tallies["work"][0])

    @property
    def n_leaves(self) -> int:
        """At most this many are in the best tree so far."""
        return int(self.nodes["upper"][self.root])

    @property
    def is_fewest(self) -> bool:
        return self.nodes["lower"][self.root] >= self.n_leaves

    def read(self, draft: Draft, box: np.ndarray, most_work: float) -> bool:
        shape = draft.shape
        self.answers, numbers = np.unique(draft.answer[shape.feature == LEAF], return_inverse=True)
        count = len(self.answers) + 1
        self.nodes = np.empty(max(FIRST_SIZE, 1 << count.bit_length()), kernels.NODE)
        self.nodes[:count] = (0, kernels.FAR, 0, 0, 0, 1, 1, 0, 0, -1, 0)
        self.nodes["whole"][:count] = np.arange(count)
        self.slots = np.zeros(2 * len(self.nodes), np.int32)
        self.tallies[0] = count, 0, 0, 0, len(shape) - 1
        tree, made = np.empty(len(shape), kernels.SPLIT), np.zeros(len(shape), np.int32)
        tree["test"], tree["left"], tree["right"] = shape.feature, shape.left, shape.right
        made[shape.feature == LEAF] = numbers + 1
        inside = np.append(np.flatnonzero(self.grid.cells_in(box)), self.grid.n_cells)
        next_cell = inside[np.searchsorted(inside, np.arange(self.grid.n_cells + 1))]
        known = np.zeros(1 << min(20, len(shape).bit_length() + 3), kernels.JOINED)
        pieces = np.empty((self.grid.n_cells, 2), np.int32)
        done = self._run(kernels.read_tree, most_work, lambda: (tree, made, next_cell, known, pieces))
        self.root = int(made[0])
        return done

    def improve(self, effort: int, most_work: float) -> bool:
        """Small subtrees first, so that stopping early still leaves a gain."""
        size = 32 if effort > 1 else kernels.MANY
        while self._search(self._subtrees(size), effort, False, most_work):
            if size >= self.n_leaves:
                return True
            size *= 4
        return False

    def minimise(self) -> bool:
        return self._search(np.array([self.root]), kernels.MANY, True, np.inf)

    def _subtrees(self, size: int) -> np.ndarray:
        """The largest subtrees of the best tree that have at most so many leaves."""
        found, level = [], np.array([self.root])
        while len(level):
            is_small = self.nodes["upper"][level] <= size
            found.append(level[is_small])
            level = np.unique(self._step(level[~is_small])[1])
        return np.concatenate(found)

    def _search(self, starts: np.ndarray, aim: int, proving: bool, most_work: float) -> bool:
        self.frames = np.zeros(len(starts) + 256, kernels.FRAME)
        self.frames["node"][: len(starts)], self.frames["aim"] = starts, aim
        self.tallies["frames"] = len(starts)
        return self._run(kernels.search, most_work, lambda: (self.splits, proving))

    def _run(self, kernel: Any, most_work: float, own: Callable[[], tuple[Any, ...]]) -> bool:
        grid = self.grid
        while self.work < most_work and not self.clock.is_up:
            tables = self.nodes, self.slots, self.tallies, self.frames, self.cells
            pause_at = math.ceil(min(most_work, self.work + STRIDE))
            state = kernel(*tables, grid.dimensions, grid.tests, grid.words, pause_at, *own())
            if state == kernels.DONE:
                return True
            if state == kernels.FULL and not self._grow():
                break
        return False

    def _grow(self) -> bool:
        """Enlarge the table that is shortest of room."""
        n_nodes, n_splits, _, n_frames, _ = self.tallies[0].tolist()
        if n_frames == len(self.frames):
            self.frames = _longer(self.frames, n_frames, 2)
        elif len(self.splits) - n_splits < len(self.nodes) - n_nodes:
            if len(self.splits) >= 4 * self.most_nodes:
                return False
            self.splits = _longer(self.splits, n_splits, 4 if n_splits < 2**21 else 2)
        else:
            if len(self.nodes) >= self.most_nodes:
                return False
            self.nodes = _longer(self.nodes, n_nodes, 4 if n_nodes < 2**19 else 2)
            self.slots = np.zeros(2 * len(self.nodes), np.int32)
            kernels.index_nodes(self.nodes, len(self.answers) + 1, n_nodes, self.slots)
        return True

    def _step(self, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best test of each inner node, and its two children. A node never searched asks its own question."""
        nodes = self.nodes[level]
        searched, best = nodes["best"] >= 0, self.splits[np.maximum(nodes["best"], 0)]
        sides = np.where(searched, [best["left"], best["right"]], [nodes["yes"], nodes["no"]])
        return np.where(searched, best["test"], self.grid.own_test[nodes["cell"]]), self.nodes["whole"][sides.T.ravel()]

    def draft(self) -> Draft:
        """The best tree so far."""
        tests, answers, level = [], [], np.array([self.root])
        while len(level):
            inner = level > len(self.answers)
            answers.append(self.answers[np.where(inner, 0, level - 1)])
            tests.append(np.full(len(level), LEAF))
            tests[-1][inner], level = self._step(level[inner])
        test = np.concatenate(tests)
        return Draft.of(test, 2 * np.cumsum(test != LEAF) - 1, np.concatenate(answers))


def _longer(table: np.ndarray, used: int, factor: int) -> np.ndarray:
    longer = np.empty(factor * len(table), table.dtype)
    longer[:used].view(np.int32)[:] = table[:used].view(np.int32)  # far faster than a copy field by field
    return longer
