"""The grid of cells that some trees cut the inputs into, every test on it, and boxes of its cells.

Cells and tests are numbered across all the *dimensions*, which are the columns that the trees test. A box is a row
of int32 in which each dimension has its own slots.
"""

import math
from collections.abc import Sequence

import numpy as np

from onetree.exact import box_kernels
from onetree.exact.dimensions import BITS, EMPTY, Categories, Given, Numbers
from onetree.exact.domain import Domain
from onetree.tree.splits import LEAF, Splits

MOST_FOR_SUBSETS = 6  # category cells up to which every subset is a test
MOST_GROUPS_TO_PROVE = 12  # likewise, where the fewest leaves must be proven

DIMENSION = np.dtype([(name, "i4") for name in ("first", "count", "slot", "is_set", "first_test", "n_tests")])
TEST = np.dtype(
    [
        ("dimension", "i4"),
        ("series", "i4"),  # tests of one series are in order, and each sends more to the left than the one before
        ("slot", "i4"),
        ("cut", "i4"),  # the last cell that goes left; for a set, where its words start
        ("n_words", "i4"),  # 0 for numbers
        ("missing_left", "u1"),
        # Where the threshold matters, any tree for the box has a leaf that lies wholly outside that side.
        ("left_is_smaller", "u1"),
        ("right_is_smaller", "u1"),
        ("is_counted", "u1"),  # one test for each threshold
    ]
)


class Grid:
    def __init__(self, domain: Domain, trees: Sequence[Splits], fold: bool = True, optimal: bool = False) -> None:
        """Without `fold`, the missing value and each category keep cells of their own."""
        self.domain = domain
        feature = np.concatenate([splits.feature for splits in trees])
        offsets = np.cumsum([0, *(len(splits.sets) for splits in trees)])
        threshold = np.concatenate([splits.threshold for splits in trees])
        missing_left = np.concatenate([splits.missing_left for splits in trees])
        set_start = np.concatenate([splits.set_start + offsets[i] for i, splits in enumerate(trees)])
        sets = np.concatenate([splits.sets for splits in trees])
        uses = np.bincount(feature + 1, minlength=len(domain.schema) + 1)
        nodes_of = np.split(np.argsort(feature, kind="stable"), np.cumsum(uses))[1:]
        # With the most tested columns first, diagrams are small and the complete search is fast. With them last,
        # a diagram's size is a better guide to good splits.
        busiest = np.argsort(-uses[1:], kind="stable")[: np.count_nonzero(uses[1:])].tolist()
        self.columns: list[int] = busiest if optimal else busiest[::-1]
        most_for_subsets = MOST_GROUPS_TO_PROVE if optimal else MOST_FOR_SUBSETS
        self.parts: list[Numbers | Categories] = []
        self.dimensions = np.zeros(len(self.columns), DIMENSION)
        test_of = np.full(len(feature), LEAF, np.int32)
        self.n_cells = self.width = n_tests = 0
        for d, j in enumerate(self.columns):
            nodes, column, allowed = nodes_of[j], domain.schema[j], domain.columns[j]
            given = Given(threshold[nodes], missing_left[nodes], set_start[nodes], sets)
            is_set = column.kind == "category"
            part = (
                Categories(column, allowed, given, fold, most_for_subsets)
                if is_set
                else Numbers(column, allowed, given, fold)
            )
            self.parts.append(part)
            self.dimensions[d] = self.n_cells, part.count, self.width, is_set, n_tests, part.n_tests
            test_of[nodes] = n_tests + part.given_tests
            self.n_cells += part.count
            self.width += part.width
            n_tests += part.n_tests
        self.test_of = np.split(test_of, np.cumsum([len(splits) for splits in trees]))[:-1]  # per tree, per node
        self.firsts: list[int] = self.dimensions["first"].tolist()
        whole = [slot for part, first in zip(self.parts, self.firsts, strict=True) for slot in part.whole(first)]
        self.root = np.array([whole], np.int32)
        self._list_tests(n_tests)

    def _list_tests(self, count: int) -> None:
        self.tests = np.zeros(count, TEST)
        self.own_test = np.zeros(self.n_cells, np.int32)  # the test that parts each cell from the cells after it
        words, n_words = [np.zeros(0, np.int32)], 0
        for d, (first, size, slot, _, start, n_tests) in enumerate(self.dimensions.tolist()):
            part, tests = self.parts[d], self.tests[start : start + n_tests]
            tests["dimension"], tests["slot"] = d, slot
            if isinstance(part, Categories):
                tests["series"], tests["n_words"] = start + np.arange(n_tests), part.width
                tests["cut"] = n_words + part.width * np.arange(n_tests)
                words.append(part.words(part.members).ravel())
                n_words += len(words[-1])
                self.own_test[first : first + size] = start + part.single_tests
                continue
            row, cell = np.divmod(np.arange(n_tests), size)
            real = (cell > 0) & (cell < size - 1)
            tests["series"], tests["cut"], tests["missing_left"] = start + row, first + cell, part.missing_left
            tests["left_is_smaller"] = tests["is_counted"] = real & (row != 2)
            tests["right_is_smaller"] = real & (row != 1)
            self.own_test[first : first + size] = start + cell[:size]
            self.own_test[first] = start + 2 * size
        self.words = np.concatenate(words)

    def halve(self, boxes: np.ndarray, tests: np.ndarray) -> np.ndarray:
        """Each box's left part, followed by its right part."""
        halves = np.repeat(boxes, 2, axis=0)
        box_kernels.halve(halves, self.tests[tests], self.words)
        return halves

    def leaf_boxes(self, shape: Splits, tests: np.ndarray) -> np.ndarray:
        """The box of each leaf of one tree, in the order of its nodes. Some may be empty."""
        is_leaf = shape.feature == LEAF
        place, found = np.cumsum(is_leaf) - 1, np.empty((is_leaf.sum(), self.width), np.int32)
        nodes, boxes = np.zeros(1, np.intp), self.root
        while len(nodes):
            done = is_leaf[nodes]
            found[place[nodes[done]]] = boxes[done]
            inner = nodes[~done]
            boxes = self.halve(boxes[~done], tests[inner])
            nodes = np.column_stack([shape.left[inner], shape.right[inner]]).ravel()
        return found

    def is_empty(self, boxes: np.ndarray) -> np.ndarray:
        empty = np.zeros(len(boxes), bool)
        for part, slot in zip(self.parts, self.dimensions["slot"].tolist(), strict=True):
            own = boxes[:, slot : slot + part.width]
            empty |= ~own.any(axis=1) if isinstance(part, Categories) else (own[:, 0] == EMPTY) & (own[:, 2] == 0)
        return empty

    def cells_in(self, box: np.ndarray) -> np.ndarray:
        """A flag for each cell of each dimension."""
        flags = np.zeros(self.n_cells, bool)
        for first, count, slot, is_set, *_ in self.dimensions.tolist():
            if is_set:
                word, bit = np.divmod(np.arange(count), BITS)
                flags[first : first + count] = box[slot + word] >> bit & 1
            else:
                flags[box[slot] : box[slot + 1] + 1], flags[first] = True, box[slot + 2]
        return flags

    def cells_of(self, matrix: np.ndarray) -> np.ndarray:
        """Each row's cell in each dimension. The rows must be in the domain."""
        cells = np.empty((len(matrix), len(self.parts)), np.int32)
        for d, (j, part) in enumerate(zip(self.columns, self.parts, strict=True)):
            cells[:, d] = self.firsts[d] + part.cells_of(matrix[:, j])
        return cells

    def box_of(self, flags: np.ndarray) -> np.ndarray:
        """The smallest box around some cells, the reverse of `cells_in`."""
        box: list[int] = []
        for part, first in zip(self.parts, self.firsts, strict=True):
            own = flags[first : first + part.count]
            if isinstance(part, Categories):
                box += part.words(own[None])[0].tolist()
            else:
                runs = first + 1 + np.flatnonzero(own[1:])
                box += [runs[0], runs[-1], own[0]] if len(runs) else [EMPTY, -1, own[0]]
        return np.array([box], np.int32)

    def splits(self, shape: Splits) -> Splits:
        """Tests on the user's columns, for a tree whose `feature` holds this grid's test numbers."""
        n = len(self.tests) + 1  # the last entry serves the leaves
        feature, threshold = np.full(n, LEAF, np.int32), np.zeros(n)
        missing_left, set_start = np.zeros(n, bool), np.full(n, -1, np.int64)
        sets, used = [np.zeros(0, bool)], np.unique(shape.feature)
        for j, part, start in zip(self.columns, self.parts, self.dimensions["first_test"].tolist(), strict=True):
            own = slice(start, start + part.n_tests)
            feature[own] = j
            if isinstance(part, Numbers):
                threshold[own], missing_left[own] = np.tile(part.thresholds, 3), part.missing_left
                continue
            chosen = used[(used >= start) & (used < own.stop)]
            sides = part.members[chosen - start][:, part.cell] & (part.cell >= 0)
            missing_left[chosen] = sides[:, -1]
            set_start[chosen] = sum(map(len, sets)) + (sides.shape[1] - 1) * np.arange(len(chosen))
            sets.append(sides[:, :-1].ravel())
        test = shape.feature
        turned = threshold[test] == -math.inf  # "is missing" is written with missing on the right
        return Splits(
            feature[test],
            np.where(turned, math.inf, threshold[test]),
            missing_left[test] ^ turned,
            np.where(turned, shape.right, shape.left),
            np.where(turned, shape.left, shape.right),
            set_start[test],
            np.concatenate(sets),
        )
