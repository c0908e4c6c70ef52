"""The best smaller trees inside a tree."""

import numpy as np

from onetree.tree import kernels

TABLE_WORK = 500_000_000  # nodes times leaves that the exact table may cost


class Pruner:
    """Exact by dynamic programming. Past what that can afford, the best tree of a size just under the limit."""

    def __init__(self, left: np.ndarray, right: np.ndarray, loss: np.ndarray, most: int) -> None:
        self._links = np.array(left, np.int32), np.array(right, np.int32)
        self._loss = np.array(loss)  # copies, since a read-only array would compile each kernel again
        self._most = int(min(most, max(64, TABLE_WORK // len(left))))
        self._table = kernels.fill_table(*self._links, self._loss, self._most)

    @property
    def losses(self) -> np.ndarray:
        """The least loss with at most 1, 2, 3, ... leaves."""
        table, start, width = self._table
        return table[start[0] : start[0] + width[0]]

    def stops(self, leaves: int) -> np.ndarray:
        """Which nodes are leaves in the best tree of at most that many."""
        stop = np.empty(len(self._loss), bool)
        if leaves > len(stop) // 2:
            return self._links[0] < 0
        if leaves <= self._most:
            kernels.trace_table(*self._links, *self._table, int(leaves), stop)
            return stop
        low, high, free = self._loss[0] * 1e-15, self._loss[0], np.zeros(len(stop))
        for _ in range(24):  # bisect for the least alpha at which the tree is small enough
            alpha = float(np.sqrt(low * high))
            fits = kernels.cheapest_subtree(*self._links, self._loss + alpha, free, stop) <= leaves
            low, high = (low, alpha) if fits else (alpha, high)
        kernels.cheapest_subtree(*self._links, self._loss + high, free, stop)
        return stop

    def leaves(self, stop: np.ndarray) -> np.ndarray:
        """The nodes that are the leaves of that pruning, the shallowest first. Only its own nodes are visited."""
        (left, right), leaves, level = self._links, [], np.zeros(1, int)
        while len(level):
            leaves.append(level[stop[level]])
            inner = level[~stop[level]]
            level = np.concatenate([left[inner], right[inner]])
        return np.concatenate(leaves)
