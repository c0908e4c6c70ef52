"""Branch and bound over boxes, for the largest value of some measure. It can be stopped after any step."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from onetree.exact.bounds import Bounds

WIDEST = 512  # boxes split in one step
MEMORY = 2**29  # bytes for the open boxes of all the searches of one job


class Verdict(NamedTuple):
    """For each box."""

    boxes: np.ndarray  # as given, or narrowed to the part that matters
    hope: np.ndarray  # no point of it is better than this
    sure: np.ndarray  # its witness is at least this good
    lean: np.ndarray  # a guess, to choose where to look first
    tests: np.ndarray  # where to split it, or -1 if only the model itself can say more


class Search:
    """Dives, which find good points, alternate with work on the most hopeful boxes, which lowers the ceiling."""

    def __init__(
        self, bounds: Bounds, root: np.ndarray, judge: Callable[[np.ndarray], Verdict], floor: float, gap: float = 0.0
    ) -> None:
        """Boxes are dropped when their hope is at most `floor`, or within the share `gap` of the best."""
        self.bounds, self.judge, self.floor, self.gap = bounds, judge, floor, gap
        self.best, self.best_box = -math.inf, root
        self.doubts: list[np.ndarray] = []  # boxes to put to the model; pass its answers to `offer`
        self._root, self._steps, self._size, self._dropped = root, 0, 0, -math.inf
        self._open = np.empty(0, [("hope", "f8"), ("test", "i4"), ("box", "i4", root.shape)])

    @property
    def is_done(self) -> bool:
        return self._steps > 0 and not self.doubts and (self._size == 0 or self.best == math.inf)

    @property
    def ceiling(self) -> float:
        if self._steps == 0 or self.doubts:
            return math.inf
        return float(self._open["hope"][: self._size].max(initial=max(self.best, self._dropped)))

    @property
    def _bar(self) -> float:
        return max(self.floor, self.best * (1 + self.gap))

    def offer(self, boxes: np.ndarray, values: np.ndarray) -> None:
        if len(values) and values.max() > self.best:
            self.best, self.best_box = float(values.max()), boxes[values.argmax()].copy()

    def step(self, memory: int = MEMORY) -> None:
        self._steps += 1
        if self._steps == 1:
            return self._add(self._root[None])
        # Phases double in length. The last quarter of each is spent on the most hopeful boxes, memory permitting.
        phase = 1 << self._steps.bit_length() - 1
        width = min(WIDEST, self.bounds.batch // 2, 4 + self._steps // 8)
        is_late = self._steps >= 32 and self._steps >= phase + phase * (0.25 if self.gap else 0.75)
        if is_late and self._steps % 4 == 0 and width < self._size < memory // (2 * self._open.itemsize):
            width = max(width, min(self.bounds.batch // 2, self._size // 32))
            self._raise_best(min(4 * width, self._size))
        taken = self._open[max(0, self._size - width) : self._size]
        self._size -= len(taken)
        taken = taken[self._keep(taken["hope"])]
        return self._add(self.bounds.grid.halve(taken["box"], taken["test"]))

    def _raise_best(self, count: int) -> None:
        """Bring the most hopeful boxes to the top of the pile."""
        hope, start = self._open["hope"][: self._size], self._size - count
        best = np.argsort(hope, kind="stable")[start:]
        displaced = np.setdiff1d(np.arange(start, self._size), best)
        top = self._open[best]
        self._open[best[best < start]] = self._open[displaced]
        self._open[start : self._size] = top

    def _keep(self, hope: np.ndarray) -> np.ndarray:
        keep = hope > self._bar
        self._dropped = hope.max(initial=self._dropped, where=~keep)
        return keep

    def _add(self, boxes: np.ndarray) -> None:
        boxes, hope, sure, lean, tests = self.judge(boxes)
        self.offer(boxes, sure)
        keep = self._keep(hope)
        if (keep & (tests < 0)).any():
            self.doubts.append(boxes[keep & (tests < 0)])
        order = np.flatnonzero(keep & (tests >= 0))
        order = order[np.argsort(lean[order], kind="stable")]
        end = self._size + len(order)
        if end > len(self._open):
            self._open = np.concatenate([self._open[: self._size], np.empty(end, self._open.dtype)])
        new = self._open[self._size : end]
        new["hope"], new["test"], new["box"] = hope[order], tests[order], boxes[order]
        self._size = end

    def take_doubts(self) -> np.ndarray:
        boxes = np.concatenate([self._root[None][:0], *self.doubts])
        self.doubts = []
        return boxes
