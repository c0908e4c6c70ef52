"""The tests of one tree or of many, as flat arrays with an entry per node."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

LEAF = -1


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def make_read_only(record: Any) -> None:
    """Give a frozen dataclass read-only copies of its arrays, so that nothing computed from them can go stale."""
    for field in fields(record):
        array = getattr(record, field.name)
        if array is not None and (array.flags.writeable or array.base is not None):
            object.__setattr__(record, field.name, read_only(array.copy()))


@dataclass(frozen=True, eq=False)
class Splits:
    """A row goes left if its value is missing and `missing_left`, is in the node's set, or is `<= threshold`.

    Children come after their parent. A threshold of +inf asks only whether the value is missing.
    """

    feature: np.ndarray  # int32: the column tested, or LEAF
    threshold: np.ndarray  # float64: 0 at leaves and category tests
    missing_left: np.ndarray  # bool
    left: np.ndarray  # int32: LEAF at leaves
    right: np.ndarray  # int32
    set_start: np.ndarray  # int64: where the node's set starts in `sets`, or -1
    sets: np.ndarray  # bool: sets[start] for an unseen category, sets[start + 1 + code] for the others; True is left

    def __len__(self) -> int:
        return len(self.feature)

    def frozen(self) -> "Splits":
        """A copy whose arrays are read-only."""
        if not any(getattr(self, field.name).flags.writeable for field in fields(self)):
            return self
        copy = replace(self)
        make_read_only(copy)
        return copy

    def set_of(self, node: int, n_categories: int) -> np.ndarray:
        """Which values go left at a category test: unseen first, then each category."""
        start = self.set_start[node]
        return self.sets[start : start + 1 + n_categories]

    def goes_left(self, node: int, value: float) -> bool:
        if value != value:
            return bool(self.missing_left[node])
        start = self.set_start[node]
        return bool(value <= self.threshold[node] if start < 0 else self.sets[start + 1 + int(value)])

    @cached_property
    def parent(self) -> np.ndarray:
        parent = np.full(len(self), -1, np.int32)
        inner = np.flatnonzero(self.feature != LEAF)
        parent[self.left[inner]] = parent[self.right[inner]] = inner
        return read_only(parent)

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The nodes at each depth, so that NumPy can work through a tree a level at a time."""
        levels = [np.flatnonzero(self.parent < 0)]
        while len(inner := self.inner(levels[-1])):
            levels.append(np.concatenate([self.left[inner], self.right[inner]]))
        return levels

    def inner(self, nodes: np.ndarray) -> np.ndarray:
        return nodes[self.feature[nodes] != LEAF]

    def below_tests_on(self, column: int) -> np.ndarray:
        """For each node, whether a test on the way to it looks at this column."""
        below = np.zeros(len(self), bool)
        for level in self.levels[1:]:
            above = self.parent[level]
            below[level] = below[above] | (self.feature[above] == column)
        return below

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """Set each inner node's entry to the sum over its leaves, in place."""
        for level in reversed(self.levels):
            inner = self.inner(level)
            values[inner] = values[self.left[inner]] + values[self.right[inner]]
        return values

    def cut(self, stop: np.ndarray) -> tuple["Splits", np.ndarray]:
        """One tree with the `stop` nodes as leaves, numbered depth first, and the old number of each node."""
        stop = stop | (self.feature == LEAF)
        levels = [np.zeros(1, np.intp)]
        while len(inner := levels[-1][~stop[levels[-1]]]):
            levels[-1:] = inner, np.concatenate([self.left[inner], self.right[inner]])
        size, place = np.ones(len(self), np.int32), np.full(len(self), -1, np.int32)
        for inner in reversed(levels[:-1]):
            size[inner] += size[self.left[inner]] + size[self.right[inner]]
        place[0] = 0
        for inner in levels[:-1]:
            place[self.left[inner]] = place[inner] + 1
            place[self.right[inner]] = place[inner] + 1 + size[self.left[inner]]
        old = np.empty(size[0], np.intp)
        old[place[place >= 0]] = np.flatnonzero(place >= 0)
        leaf = stop[old]
        splits = replace(
            self,
            feature=np.where(leaf, LEAF, self.feature[old]),
            threshold=np.where(leaf, 0.0, self.threshold[old]),
            missing_left=self.missing_left[old] & ~leaf,
            left=np.where(leaf, LEAF, place[self.left[old]]),
            right=np.where(leaf, LEAF, place[self.right[old]]),
            set_start=np.where(leaf, -1, self.set_start[old]),
        )
        return splits, old


def pack_sets(n_nodes: int, sets: dict[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """`set_start` and `sets` from each category node's own array. Equal sets are stored once."""
    starts, packed, known = np.full(n_nodes, -1, np.int64), bytearray(), dict[bytes, int]()
    for node, members in sets.items():
        key = np.asarray(members, bool).tobytes()
        if key not in known:
            known[key] = len(packed)
            packed += key
        starts[node] = known[key]
    return starts, np.frombuffer(packed, bool).copy()


def rows_of_nodes(left: np.ndarray, right: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    """The rows that pass through each node, from the node at which each row ends. Children follow their parent."""
    inner = np.flatnonzero(left >= 0).tolist()
    sizes, starts = np.bincount(ends, minlength=len(left)), np.zeros(len(left), int)
    for at in reversed(inner):
        sizes[at] = sizes[left[at]] + sizes[right[at]]
    for at in inner:
        starts[left[at]], starts[right[at]] = starts[at], starts[at] + sizes[left[at]]
    order = np.argsort(starts[ends], kind="stable")
    return [order[start : start + size] for start, size in zip(starts, sizes, strict=True)]
