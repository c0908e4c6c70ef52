"""Finding the table in a grid of text: titles above it, empty margins beside it and totals below it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from onetree.data.files.cells import PLAIN_NUMBER, Cells, check_names, fold, match_names, text_table
from onetree.data.files.values import tidy
from onetree.errors import OneTreeError

HEAD_ROWS = 200  # the header is looked for among these
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt|totale|totaal|итого|合计|合計")
_UNIT = re.compile(r"-+|\(\D+\)|\[\D+\]")  # a row of these below the names belongs to the header
Row = Sequence[str]


@dataclass
class Header:
    skip: int  # rows before the first row of data
    names: list[str]  # one per column of the grid, "" for an empty margin

    def cells(self, rows: Iterable[Row], first: int, separator: str | None = None) -> Cells:
        """Rows of the grid, the first of which has the number `first`, cut or padded to the header's width."""
        width, even = len(self.names), []
        for number, row in enumerate(rows, first):
            is_short = separator is not None and any(self.names[len(row) :]) and any(map(str.strip, row))
            if is_short or any(map(str.strip, row[width:])):
                raise OneTreeError(
                    f"Row {number} has {len(row)} cells, but the header has {width}: {', '.join(row)[:80]!r}. "
                    "Complete or remove the row, and put quotes around a value that holds the separator."
                )
            even.append([*row[:width], *[""] * (width - len(row))])
        return self.trim(text_table(self.names, even), first, separator)

    def trim(self, table: pa.Table, first: int, separator: str | None) -> Cells:
        """The grid without its margins and empty rows."""
        for place, name in enumerate(self.names):
            if not name and not (blank := _is_blank(table[place])).all():
                row = int(blank.argmin())
                raise OneTreeError(f"Row {first + row} has {table[place][row].as_py()!r} in a column with no name.")
        table = table.rename_columns(self.names).select([place for place, name in enumerate(self.names) if name])
        rows, empty = np.arange(len(table)) + first, np.ones(len(table), bool)
        if table.num_columns == 1:  # an empty row is the only way to write a missing value here
            return Cells(table, rows, separator, self.skip + 1)
        for column in table.columns:
            empty &= _is_blank(column)
            if not empty.any():
                return Cells(table, rows, separator, self.skip + 1)
        return Cells(table.filter(~empty), rows[~empty], separator, self.skip + 1)


def _is_blank(column: pa.ChunkedArray) -> np.ndarray:
    return pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy()


def find_header(head: Sequence[Row], known: Collection[str]) -> Header:
    """The header among the first rows. `known` are names that the caller expects in it."""
    rows = [[cell.strip() for cell in row] for row in head]
    uses = Counter(place for row in rows for place, cell in enumerate(row) if cell)
    if not uses:
        raise OneTreeError("The file is empty.")
    at = _by_shape(rows, sum(count > 1 for count in uses.values()))
    if known and not match_names(rows[at], known):
        at = next((i for i, row in enumerate(rows[:30]) if len(match_names(row, known)) >= min(2, len(known))), at)
    below = [row for row in rows[at + 1 :] if any(row)]
    if below and not match_names(rows[at], known) and _is_data(rows[at], below[0]):
        return Header(at, [f"x{place}" if place in uses else "" for place in range(len(rows[at]))])
    used = {place for row in below for place, cell in enumerate(row) if cell}
    names = [
        # A name that the caller knows with its spaces keeps them, in case another differs only by those.
        raw if raw in known else tidy(name) or (f"Unnamed: {place}" if place in used else "")
        for place, (raw, name) in enumerate(zip(head[at], rows[at], strict=True))
    ]
    check_names([name for name in names if name])
    units = [cell for cell in rows[at + 1] if cell] if below else []
    return Header(at + 1 + bool(len(below) > 1 and len(units) > 1 and all(map(_UNIT.fullmatch, units))), names)


def _by_shape(rows: Sequence[Row], width: int) -> int:
    """The first row that spans the table, unless it is a row of details or group names above a fuller one."""
    # A table saved with its row labels leaves the first name out.
    filled = [sum(map(bool, row)) + (len(row) > 1 and not row[0] and all(row[1:])) for row in rows]
    at = next((i for i, count in enumerate(filled) if count > width / 2), int(np.argmax(filled)))
    full = next((i for i in range(at, len(rows) - 1) if filled[i] >= width), at)
    if full == at:
        is_repeating = len(set(rows[at])) < filled[at] and at + 2 < len(rows)
        full = at + 1 if is_repeating and len(set(rows[at + 1])) >= filled[at] else at
    if full == at or _numbers(rows[full]) or any(_numbers(row) and filled[at] > 2 for row in rows[at + 1 : full]):
        return at
    is_apart = not any(rows[full - 1]) or len(rows[at]) < len(rows[full])
    return full if is_apart or (_numbers(rows[full + 1]) and filled[at] <= filled[full]) else at


def _numbers(row: Row) -> dict[int, float]:
    pointed = (cell.replace(",", ".") for cell in row)
    return {place: float(cell) for place, cell in enumerate(pointed) if re.fullmatch(PLAIN_NUMBER, cell[:400])}


def _is_data(row: Row, below: Row) -> bool:
    """Whether the first row is like the second. Names that are numbers, such as years, go up from left to right."""
    numbers = _numbers(row)
    is_series = len(numbers) > 1 and all(a < b for a, b in pairwise(numbers.values()))
    is_series &= len(numbers) > 8 or all(row[place].isdigit() for place in numbers)
    return bool(numbers) and numbers.keys() >= _numbers(below).keys() and not is_series


def refuse_totals(batches: Iterable[Cells]) -> Iterator[Cells]:
    """The batches that have rows, or one that has none. A last row of totals would pass for data, so it is an error."""
    last = None
    for cells in batches:
        if last is not None and len(last.rows) and len(cells.rows):
            yield last
        if last is None or len(cells.rows):
            last = cells
    if last is None:
        return
    if last.table.num_columns == 1:
        last = last.head(int(np.flatnonzero(~_is_blank(last.table[0])).max(initial=-1)) + 1)
    elif len(last.rows) > 2:
        column = next(column for column in last.table.columns if column[-1].as_py().strip())
        label = column[-1].as_py()
        if _TOTAL.fullmatch(fold(label)) and pc.sum(pc.equal(column, label)).as_py() == 1:
            raise OneTreeError(f"Row {last.rows[-1]} starts with {label!r}, like a row of totals. Remove it.")
    yield last


def refuse_gaps(batches: Iterable[Cells]) -> Iterator[Cells]:
    """The batches of one file. An empty row may be a spacer or a row of missing values, so it is an error."""
    count = 0
    for cells in batches:
        if cells.start is not None:
            expected = np.arange(len(cells.rows)) + cells.start + count
            if len(gaps := expected[expected != cells.rows]):
                raise OneTreeError(
                    f"Row {gaps[0]} is empty, so the answers might not line up with your rows. Remove it, write NA in "
                    "one of its cells to have it answered, or copy a key column with --keep to have it skipped."
                )
        count += len(cells.rows)
        yield cells
