"""Finding each row's leaf: in plain Python for a few rows, where starting a kernel would cost more than the work."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from onetree import threads
from onetree.data import frames
from onetree.data.schema import Schema
from onetree.errors import unknown
from onetree.tree.splits import LEAF, Splits

FEW_ROWS = 16
BLOCK = 16384
STEP = np.dtype([("threshold", "f8"), ("left", "u4"), ("column", "u2"), ("missing_right", "u1"), ("is_set", "u1")])


class Router:
    def __init__(self, schema: Schema, splits: Splits) -> None:
        self.schema, self.splits = schema, splits
        self.used: list[int] = np.unique(splits.feature[splits.feature != LEAF]).tolist()

    def route(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """The node at which each row of a user's table ends."""
        if type(X) is dict and not any(np.ndim(value) for value in X.values()) and self.schema.named:
            return np.array([self.path(self.read_row(X))[-1]])
        table = frames.as_table(X)
        count = table.shape[0]
        if type(table) is np.ndarray and table.dtype.kind == "f" and self.schema.all_numbers:
            frames.locate(self.schema, table, ())
            return self.route_matrix(table, n_jobs)
        if count <= FEW_ROWS and frames.is_pandas(table):
            places = frames.locate(self.schema, table, self.used)
            cells = list(zip(self.used, places, strict=True))
            values = table.to_numpy(object).tolist()  # a shared number type would round large whole categories
            rows = [{j: self.schema.columns[j].encode(row[place]) for j, place in cells} for row in values]
            return np.array([self.path(row)[-1] for row in rows], np.intp)
        columns = frames.encode_columns(self.schema, table, self.used)

        def gather(block: slice) -> np.ndarray:
            matrix = np.empty((block.stop - block.start, max(1, len(columns))), order="F")
            for place, values in enumerate(columns):
                matrix[:, place] = values[block]
            return matrix

        return self._in_blocks(count, gather, np.arange(len(self.used)), n_jobs)

    def route_matrix(self, matrix: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """The node at which each row of a matrix ends."""
        if len(matrix) <= FEW_ROWS:
            return np.array([self.path(row)[-1] for row in matrix.tolist()], np.intp)
        if matrix.dtype not in (np.float32, np.float64):
            matrix = matrix.astype(float)
        return self._in_blocks(len(matrix), matrix.__getitem__, np.array(self.used), n_jobs)

    def read_row(self, row: dict[Any, Any]) -> dict[int, float]:
        row = {str(name): value for name, value in row.items()}
        for j in self.used:
            if self.schema.names[j] not in row:
                raise unknown("column", self.schema.names[j], row)
        return {j: self.schema[j].encode(row[self.schema.names[j]]) for j in self.used}

    def path(self, row: Sequence[float] | dict[int, float]) -> list[int]:
        """The nodes that one encoded row passes, from the root to its leaf."""
        feature, threshold, left, right, set_start = self._views
        node, path = 0, [0]
        while (j := feature[node]) != LEAF:
            value = row[j]
            plain = value == value and set_start[node] < 0
            goes_left = value <= threshold[node] if plain else self.splits.goes_left(node, value)
            node = left[node] if goes_left else right[node]
            path.append(node)
        return path

    def __reduce__(self) -> tuple[Any, ...]:
        return Router, (self.schema, self.splits)

    @cached_property
    def _views(self) -> tuple[Any, ...]:
        # A memoryview gives Python numbers several times faster than an array does.
        s = self.splits
        return tuple(array.data for array in (s.feature, s.threshold, s.left, s.right, s.set_start))

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        """Nodes packed for the kernel, and the tree's node for each. Siblings are adjacent; a leaf leads to itself."""
        s = self.splits
        inner = np.flatnonzero(s.feature != LEAF)
        order = np.concatenate([[0], np.column_stack([s.left[inner], s.right[inner]]).ravel()])
        place = np.empty(len(s), np.uint32)
        place[order] = np.arange(len(s))
        leaf = s.feature == LEAF
        steps = np.zeros(len(s), STEP)
        steps["threshold"] = np.where(leaf, np.inf, np.where(s.set_start < 0, s.threshold, s.set_start + 1))
        steps["left"] = np.where(leaf, place, place[s.left])
        steps["column"] = np.searchsorted(self.used, s.feature)
        steps["missing_right"] = ~s.missing_left & ~leaf
        steps["is_set"] = s.set_start >= 0
        return steps[order], order

    def _in_blocks(self, count: int, rows_of: Any, places: np.ndarray, n_jobs: int | None) -> np.ndarray:
        ends = np.zeros(count, np.intp)
        if not self.used:
            return ends
        from onetree.tree.kernels import descend

        steps, order = self._steps

        def work(block: slice) -> None:
            rows = rows_of(block)
            if min(rows.strides) <= 0 or rows.strides[0] % rows.itemsize or rows.strides[1] % rows.itemsize:
                rows = np.array(rows, order="C")
            down, across = (stride // rows.itemsize for stride in rows.strides)
            # One flat view serves every memory order, so the kernel compiles once per dtype.
            span = (rows.shape[0] - 1) * down + (rows.shape[1] - 1) * across + 1
            flat = np.lib.stride_tricks.as_strided(rows, (span,), (rows.itemsize,), writeable=False)
            descend(flat, down, (places * across).astype(np.uint64), steps, self.splits.sets, order, ends[block])

        threads.run(work, threads.blocks(count, BLOCK), n_jobs)
        return ends
