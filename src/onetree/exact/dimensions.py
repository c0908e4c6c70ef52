"""One column cut into *cells*: runs of numbers, or groups of categories, that no test tells apart.

Each kind also lists every test that a tree could make on its cells, and says which one each given node makes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from onetree.data.schema import UNSEEN, Column
from onetree.exact.domain import Allowed

BITS = 30  # category cells per word of a box
STAND_IN = 1e30  # a threshold past this is a library's way to ask whether a value is missing
EMPTY = 2**31 - 1  # the low end of a range that holds no number


class Given(NamedTuple):
    """The nodes that test one column."""

    threshold: np.ndarray
    missing_left: np.ndarray
    set_start: np.ndarray
    sets: np.ndarray


class Numbers:
    """Cell 0 is the missing value, and the others are runs of numbers in rising order.

    Tests come in three rows of `count`: for boxes with no missing value, with missing sent right, and with missing
    sent left. Test i of a row sends the runs up to cell i left.
    """

    width = 3  # in a box: the first run, the last run, and whether missing is inside

    def __init__(self, column: Column, allowed: Allowed, given: Given, fold: bool) -> None:
        cuts = np.unique(given.threshold)
        cuts = cuts[(cuts >= allowed.low) & (cuts < allowed.high) & np.isfinite(cuts)]
        self.count = len(cuts) + 2
        self.n_tests = 3 * self.count
        above = np.nextafter(cuts, math.inf)
        if column.kind == "date":
            above = np.maximum(above, cuts + 1e-6)
        self.lowest = np.concatenate([[math.nan, allowed.low], above])
        self.highest = np.concatenate([[math.nan], cuts, [allowed.high]])
        self.thresholds = np.concatenate([[-math.inf], cuts, [math.inf]])
        cut = np.searchsorted(cuts, given.threshold, side="right") + (given.threshold >= allowed.high)
        # A missing value that always goes the way of the first or the last run needs no cell of its own.
        like_first, like_last = ((given.missing_left == (cut >= end)).all() for end in (1, self.count - 1))
        self.has_missing = allowed.missing and not (fold and (like_first or like_last))
        self.missing_left = np.repeat([allowed.missing and like_first and not like_last, False, True], self.count)
        is_folded = allowed.missing and not self.has_missing
        self._missing_cell = 0 if not is_folded else self.count - 1 if like_last else 1
        self.given_tests = cut + self.has_missing * (1 + given.missing_left) * self.count

    def whole(self, first: int) -> list[int]:
        return [first + 1, first + self.count - 1, self.has_missing]

    def cells_of(self, values: Any) -> Any:
        """The cell of a value, or of each in an array."""
        return np.where(np.isnan(values), self._missing_cell, np.maximum(1, np.searchsorted(self.thresholds, values)))

    def values(self, near: float) -> np.ndarray:
        """The value of each cell that is nearest to `near`."""
        return np.clip(near, self.lowest, self.highest)


class Categories:
    """Values are numbered unseen, each category, missing. Those that every node treats alike share a cell."""

    def __init__(self, column: Column, allowed: Allowed, given: Given, fold: bool, most_for_subsets: int) -> None:
        size = len(column.categories) + 1
        self.codes = np.append(np.arange(UNSEEN, size - 1), math.nan)
        inside = allowed.holds(self.codes)
        keys, kind = np.unique(2 * given.set_start + given.missing_left, return_inverse=True)
        sides = np.array([np.append(given.sets[key // 2 : key // 2 + size], key % 2 == 1) for key in keys.tolist()])
        sides = sides[:, inside]
        _, examples, group = np.unique(np.packbits(sides, axis=0), axis=1, return_index=True, return_inverse=True)
        if not fold:
            examples = group = np.arange(inside.sum())
        self.cell = np.full(size + 1, -1)  # -1 for values outside the domain
        self.cell[inside] = group.ravel()
        self.count = len(examples)
        self.width = -(-self.count // BITS)
        self.has_every_subset = self.count <= max(3, most_for_subsets)
        tests = [sides[:, examples], np.eye(self.count, dtype=bool)]
        if self.has_every_subset:
            tests.append(np.arange(1, 2 ** (self.count - 1))[:, None] >> np.arange(self.count) & 1 == 1)
        packed, number = np.unique(np.packbits(np.vstack(tests), axis=1), axis=0, return_inverse=True)
        self.members = np.unpackbits(packed, axis=1, count=self.count).view(bool)  # (tests, cells): True is left
        self.n_tests = len(packed)
        self.given_tests = number.ravel()[kind]
        self.single_tests = number.ravel()[len(keys) : len(keys) + self.count]

    def words(self, members: np.ndarray) -> np.ndarray:
        """Rows of cell flags as rows of box words."""
        parts = (members[:, start : start + BITS] for start in range(0, self.count, BITS))
        return np.column_stack([part @ (1 << np.arange(part.shape[1])) for part in parts]).astype(np.int32)

    def whole(self, first: int) -> list[int]:
        return self.words(np.ones((1, self.count), bool))[0].tolist()

    def cells_of(self, values: Any) -> Any:
        return self.cell[np.nan_to_num(values + 1, nan=-1).astype(int)]

    def values(self, near: float) -> np.ndarray:
        """A value of each cell: `near` if it is there, else a real category, else missing, else unseen."""
        values = np.empty(self.count)
        for place in (0, -1, *range(len(self.cell) - 2, 0, -1)):
            if self.cell[place] >= 0:
                values[self.cell[place]] = self.codes[place]
        if self.cells_of(near) >= 0:
            values[self.cells_of(near)] = near
        return values
