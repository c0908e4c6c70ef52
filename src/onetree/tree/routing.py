"""Finding each row's leaf: in plain Python for a few rows, where starting a kernel would cost more than the work."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from onetree import threads
from onetree.data import frames, series, zones
from onetree.data.schema import UNSEEN, Schema, name_of
from onetree.data.unknowns import Unknowns, all_known
from onetree.errors import unknown
from onetree.tree.derived import DerivedColumn
from onetree.tree.expressions import evaluate
from onetree.tree.expressions.syntax import DATE_PARTS
from onetree.tree.splits import LEAF, Splits

FEW_ROWS = 16
ZONE_ROWS = 200  # the rows, spread over a table, that show whether its dates have a time zone
BLOCK = 16384
STEP = np.dtype([("threshold", "f8"), ("left", "u4"), ("column", "u2"), ("missing_right", "u1"), ("is_set", "u1")])

# Values as they stand in a matrix, by the column's position among the raw and derived ones. A few rows are lists.
Columns = dict[int, Any]
Matches = Unknowns | list[frames.Matched]  # the counts for a few rows, or what the counts for many are made from


def _is_one_row(cells: dict[Any, Any]) -> bool:
    return not any(np.ndim(value) for value in cells.values() if not isinstance(value, (float, int, str)))


class Router:
    """`also` are the columns that are needed beside the tested ones: those in the leaves' formulas."""

    def __init__(
        self, schema: Schema, splits: Splits, derived: Sequence[DerivedColumn] = (), also: Iterable[int] = ()
    ) -> None:
        self.schema, self.splits, self._all_derived, self._also = schema, splits.frozen(), derived, list(also)
        self.tested: list[int] = np.unique(splits.feature[splits.feature != LEAF]).tolist()
        needed = sorted({*self.tested, *self._also})
        self.derived = {j: derived[j - len(schema)] for j in needed if j >= len(schema)}
        direct = {j for j in needed if j < len(schema)}
        inputs = {schema.index(name) for column in self.derived.values() for name in column.inputs}
        listed = {schema.index(name) for column in self.derived.values() for name in column.inputs_of("in", "not in")}
        self.used: list[int] = sorted(direct | inputs)  # the raw columns that a row must have
        # Those of them whose own values matter. Of the others, only the words are looked at.
        self.matched = [j for j in self.used if schema[j].kind != "category" or j in direct or j in listed]
        dates = {name for column in self.derived.values() for name in column.inputs_of(*DATE_PARTS)}
        self.taken_apart = sorted(map(schema.index, dates))  # the dates whose hour, day or other parts are needed
        self._tests_raw_only = not self.derived and self.matched == self.tested
        self._has_categories = any(column.kind == "category" for column in schema)

    def route(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """The node at which each row of a user's table ends."""
        return self.route_matrix(X, n_jobs) if self.is_matrix(X) else self.route_columns(*self.read(X), n_jobs)

    def is_matrix(self, X: Any) -> bool:
        """Whether a user's table can be routed as it is."""
        if type(X) is not np.ndarray or X.ndim != 2 or X.dtype.kind != "f" or not self.schema.all_numbers:
            return False
        if X.shape[1] != len(self.schema):
            frames.locate(self.schema, X, ())  # it words the error
        return True

    def route_matrix(self, matrix: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """The node at which each row of a matrix of the raw columns ends."""
        if self.derived:
            return self.route_columns(self.read_matrix(matrix), len(matrix), n_jobs)
        return self._walk_matrix(matrix, n_jobs)[0]

    def route_columns(self, columns: Columns, count: int, n_jobs: int | None = None) -> np.ndarray:
        """The node at which each row ends, from what `read` gave."""
        return self._walk_columns(columns, count, n_jobs)[0]

    def route_and_count(self, X: Any, with_columns: bool, n_jobs: int | None) -> tuple[np.ndarray, Columns, Unknowns]:
        """`route`, the columns if they are wanted, and how many values were unseen, newly missing or matched loosely.

        Counting is one more pass over the table, so it is skipped where the walk shows that every value is known.
        """
        if self._tests_raw_only and self.is_matrix(matrix := self._few_as_array(X)):
            ends, has_gaps = self._walk_matrix(matrix, n_jobs)
            unknowns = frames.count_unknowns(self.schema, matrix, self.matched) if has_gaps else all_known(len(ends))
            return ends, self.read_matrix(matrix) if with_columns else {}, unknowns
        columns, count, matches = self._read(X)
        ends, has_gaps = self._walk_columns(columns, count, n_jobs)
        if isinstance(matches, Unknowns):
            return ends, columns, matches
        if self._tests_raw_only and not has_gaps and all(counts is None for _, counts in matches):
            return ends, columns, all_known(count)
        return ends, columns, frames.count_matched(self.schema, self.matched, matches)

    def _few_as_array(self, X: Any) -> Any:
        """A frame of a few rows as an array, if it has just the tree's columns. Any other X is returned as it is."""
        if type(X) is np.ndarray or not self.schema.all_numbers or not frames.is_pandas(X) or len(X) > FEW_ROWS:
            return X
        return X.to_numpy() if X.columns.tolist() == self.schema.names else X

    def _walk_matrix(self, matrix: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, bool]:
        """Each row's end, and whether a tested value may be missing."""
        if len(matrix) <= FEW_ROWS:
            ends, total = [], 0.0
            for row in matrix.tolist():
                ends.append(self.path(row)[-1])
                total += sum(row)
            return np.array(ends, np.intp), total != total
        if matrix.dtype not in (np.float32, np.float64):
            matrix = matrix.astype(float)
        return self._in_blocks(len(matrix), matrix.__getitem__, np.array(self.tested), n_jobs)

    def _walk_columns(self, columns: Columns, count: int, n_jobs: int | None) -> tuple[np.ndarray, bool]:
        if count <= FEW_ROWS:
            rows = [{j: float(columns[j][i]) for j in self.tested} for i in range(count)]
            return np.array([self.path(row)[-1] for row in rows], np.intp), True

        def gather(block: slice) -> np.ndarray:
            matrix = np.empty((block.stop - block.start, len(self.tested)), order="F")
            for place, j in enumerate(self.tested):
                matrix[:, place] = columns[j][block]
            return matrix

        return self._in_blocks(count, gather, np.arange(len(self.tested)), n_jobs)

    def read(self, X: Any) -> tuple[Columns, int]:
        """The columns that the tree needs from a user's table, and the number of rows."""
        return self._read(X)[:2]

    def _read(self, X: Any) -> tuple[Columns, int, Matches]:
        raw, count, texts_of, matches = self._read_raw(X)
        return self._with_derived(raw, texts_of), count, matches

    def read_matrix(self, matrix: np.ndarray) -> Columns:
        return self._with_derived({j: matrix[:, j] for j in self.used}, None)

    def _read_raw(self, X: Any) -> tuple[Columns, int, Callable[[int], Sequence[Any]], Matches]:
        schema = self.schema
        if type(X) is dict and schema.named and _is_one_row(X):
            row = {name if type(name) is str else name_of(name): value for name, value in X.items()}
            for j in self.used:
                if schema.names[j] not in row:
                    raise unknown("column", schema.names[j], row)
            for column in map(schema.__getitem__, self.taken_apart):
                zones.refuse_other_clock(column.name, column.zone, [row[column.name]])
            raw, unknowns = self._match_few({j: [row[schema.names[j]]] for j in self.matched})
            return raw, 1, lambda j: [row[schema.names[j]]], unknowns
        table = frames.as_table(frames.rows_for_schema(schema, X))
        places = dict(zip(self.used, frames.locate(schema, table, self.used), strict=True))
        self.check_zones(table)

        def texts_of(j: int) -> Sequence[Any]:
            return (table.iloc[:, places[j]] if frames.is_pandas(table) else table[:, places[j]]).tolist()

        if table.shape[0] <= FEW_ROWS and frames.is_pandas(table):
            cells = self._cells(table, places)
            # What a number or date that is written as text means can depend on the other cells.
            if not any(type(cell) is str for j in self._uncoded for cell in cells[j]):
                raw, unknowns = self._match_few(cells)
                return raw, len(table), texts_of, unknowns
        matches = frames.match_columns(schema, table, self.matched)
        raw = {j: numbers for j, (numbers, _) in zip(self.matched, matches, strict=True)}
        return raw, table.shape[0], texts_of, matches

    def _cells(self, table: Any, places: dict[int, int]) -> dict[int, list[Any]]:
        """The matched columns of a frame of a few rows, as lists."""
        if len(table) == 1 and self._has_categories:  # pandas is slow to make one array of such a frame
            cell_at = table.iat
            return {j: [cell_at[0, places[j]]] for j in self.matched}
        rows = table.to_numpy(object).tolist()  # a shared number type would round large whole categories
        return {j: [row[places[j]] for row in rows] for j in self.matched}

    def check_zones(self, table: Any) -> None:
        """Refuse dates that lack a time zone where the tree's had one, and the other way round."""
        for j in self.taken_apart:
            [place] = frames.locate(self.schema, table, [j])
            some = frames.take(table, slice(None, None, 1 + table.shape[0] // ZONE_ROWS))
            values = some.iloc[:, place] if frames.is_pandas(table) else some[:, place]
            zones.refuse_other_clock(self.schema.names[j], self.schema[j].zone, values)

    @cached_property
    def _uncoded(self) -> list[int]:
        return [j for j in self.matched if self.schema[j].kind != "category"]

    def _match_few(self, cells: dict[int, list[Any]]) -> tuple[Columns, Unknowns]:
        """`frames.match_columns` for lists of a few values. Counting is skipped where every value is plainly known."""
        columns, raw, are_known = self.schema.columns, Columns(), True
        for j, values in cells.items():
            raw[j] = numbers = []
            for value in values:
                number, is_loose = columns[j].match(value)
                numbers.append(number)
                if is_loose or number != number or number == UNSEEN:
                    are_known = False
        if are_known:
            return raw, all_known(len(next(iter(cells.values()), ())))
        counts = (
            series.count_matches(columns[j], values, list(map(columns[j].match, values)), [1] * len(values))
            for j, values in cells.items()
        )
        return raw, Unknowns(tuple(counts))

    def _with_derived(self, raw: Columns, texts_of: Callable[[int], Sequence[Any]] | None) -> Columns:
        for j, column in self.derived.items():
            raw[j] = evaluate(column.expression, self.schema, raw.__getitem__, texts_of)
        return raw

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
        return Router, (self.schema, self.splits, self._all_derived, self._also)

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
        steps["column"] = np.searchsorted(self.tested, s.feature)
        steps["missing_right"] = ~s.missing_left & ~leaf
        steps["is_set"] = s.set_start >= 0
        return steps[order], order

    def _in_blocks(self, count: int, rows_of: Any, places: np.ndarray, n_jobs: int | None) -> tuple[np.ndarray, bool]:
        ends = np.zeros(count, np.intp)
        if not self.tested:
            return ends, False
        from onetree.tree.kernels import descend

        steps, order = self._steps

        def work(block: slice) -> bool:
            rows = rows_of(block)
            if min(rows.strides) <= 0 or rows.strides[0] % rows.itemsize or rows.strides[1] % rows.itemsize:
                rows = np.array(rows, order="C")
            down, across = (stride // rows.itemsize for stride in rows.strides)
            # One flat view serves every memory order, so the kernel compiles once per dtype.
            span = (rows.shape[0] - 1) * down + (rows.shape[1] - 1) * across + 1
            flat = np.lib.stride_tricks.as_strided(rows, (span,), (rows.itemsize,), writeable=False)
            descend(flat, down, (places * across).astype(np.uint64), steps, self.splits.sets, order, ends[block])
            # The rows are still in the cache. One pass through them all is quicker than picking out many columns.
            is_whole = rows.flags.forc and 16 * len(places) >= rows.shape[1]
            return math.isnan((rows if is_whole else rows[:, places]).min())

        return ends, any(threads.run(work, threads.blocks(count, BLOCK), n_jobs))
