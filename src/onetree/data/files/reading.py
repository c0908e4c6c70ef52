"""From a file, a folder or a pattern to pandas frames."""

import glob
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import chain, takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from onetree.atomic import StrPath
from onetree.data.files import columns
from onetree.data.files.cells import Cells, check_names, fold, match_names
from onetree.data.files.header import refuse_gaps
from onetree.data.files.text import undecodable
from onetree.data.files.values import MISSING, Numbers
from onetree.data.schema import Column, Schema
from onetree.errors import OneTreeError, unknown

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm"], "excel"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "records"),
}
Wanted = Sequence[Column | str]  # a bare name leaves the kind to the cells


def read_table(
    source: StrPath,
    schema: Schema | Wanted | None = None,
    *,
    also: Wanted = (),
    keep: Collection[str] | None = None,
    advice: str = "",
) -> pd.DataFrame:
    """A whole table. The arguments are those of `read_batches`; whole numbers with none missing become integers."""
    with _naming(source):
        reader = _Reader(source, schema, also, keep, advice)
        batches = list(reader.cells())
        table = pa.concat_tables(cells.table for cells in batches)
        whole = Cells(table, np.concatenate([cells.rows for cells in batches]), batches[0].separator)
        return next(reader.frames(iter([whole]), is_whole=True))


def read_batches(
    source: StrPath,
    schema: Schema | Wanted | None = None,
    *,
    also: Wanted = (),
    keep: Collection[str] | None = None,
    gapless: bool = False,
) -> Iterator[pd.DataFrame]:
    """A table in order, in frames of bounded size with the same dtypes. A table with no rows gives one empty frame.

    `source` is a file, a folder of Parquet files or a pattern. Columns of `schema` get its spelling and their kind;
    one that the file lacks is left out. Columns in `also`, such as a target, are treated alike, but must exist.
    Other columns keep their text: all of them, or just those named in `keep`. With no schema, every column gets
    the kind that its cells show. Empty rows are skipped; with `gapless`, one above the last row is an error.
    """
    with _naming(source):
        reader = _Reader(source, schema, also, keep, "")
        yield from reader.frames(reader.cells(gapless), is_whole=False)


def read_names(source: StrPath, expected: Sequence[str] = ()) -> list[str]:
    """The names of the columns as the file spells them. Expected names help to find the header."""
    with _naming(source):
        return next(_Reader(source, expected, (), None, "").cells()).table.column_names


def format_of(path: Path) -> str:
    is_packed = path.suffix.lower() == ".gz"
    format = FORMATS.get((path.with_suffix("") if is_packed else path).suffix.lower())
    if format is None or (is_packed and format in ("excel", "parquet")):
        raise OneTreeError(f"The name {path.name!r} does not end in a known suffix: {', '.join(FORMATS)}.")
    return format


def find_files(source: StrPath) -> list[Path]:
    """The files that a source stands for, with part-2 before part-10."""
    path = Path(source)
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [file for file in path.rglob("*") if FORMATS.get(file.suffix.lower()) == "parquet"]
        found = [file for file in found if not any(part[0] in "._" for part in file.relative_to(path).parts)]
    else:
        found = [Path(name) for name in glob.glob(str(source), recursive=True)]
    if not (found := [file for file in found if file.is_file()]):
        raise OneTreeError("The folder has no Parquet files." if path.is_dir() else "There is no such file.")
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


@contextmanager
def _naming(source: StrPath) -> Iterator[None]:
    try:
        yield
    except OneTreeError as error:
        raise type(error)(f"{source}: {error}") from None
    except UnicodeDecodeError as error:
        raise OneTreeError(f"{source}: {undecodable(error)}") from None
    except MemoryError:
        raise
    except Exception as error:  # the parsers of zip, XML and Parquet raise many types for a damaged file
        raise OneTreeError(f"{source}: The file cannot be read: {error or type(error).__name__}") from error


class _Reader:
    def __init__(
        self, source: StrPath, schema: Schema | Wanted | None, also: Wanted, keep: Collection[str] | None, advice: str
    ) -> None:
        self._source, self._schema, self._keep, self._advice = Path(source), schema, keep, advice
        self._paths = find_files(source)
        formats = set(map(format_of, self._paths))
        if len(formats) > 1:
            raise OneTreeError("The files are of different formats.")
        self._format = formats.pop()
        self._also = {_name(column): column for column in also}
        self._wanted = self._also | {_name(column): column for column in schema or ()}
        self._names: dict[str, str] = {}  # the columns to read: the file's name for each, and ours
        self._folders: dict[str, list[str]] = {}

    def cells(self, gapless: bool = False) -> Iterator[Cells]:
        module = import_module(f"onetree.data.files.{self._format}")
        if self._format == "parquet":
            root = Path(*takewhile(lambda part: not glob.has_magic(part), self._source.parts))
            dataset = module.Dataset(self._paths, None if self._source.is_file() else root)
            self._folders = {name: dataset.folder_values(name) for name in dataset.folder_names}
            self._choose(dataset.names)
            yield from dataset.read(list(self._names))
            return
        first: list[str] = []
        for path in self._paths:
            batches = module.read(path, {*self._wanted, *(self._keep or ()), *first})
            for cells in refuse_gaps(batches) if gapless else batches:
                if not first:
                    self._choose(first := cells.table.column_names)
                own = {name: found for found, name in match_names(cells.table.column_names, first).items()}
                if lacking := [name for name in self._names if name not in own]:
                    raise OneTreeError(f"Column {lacking[0]!r} is in {self._paths[0]}, but not in {path}.")
                cells.table = cells.table.select([own[name] for name in self._names]).rename_columns(list(self._names))
                yield cells

    def _choose(self, found: list[str]) -> None:
        needed = [*self._also, *(self._keep or ())]
        matches = match_names(found, [*self._wanted, *needed])
        for name in needed:
            if name not in matches.values():
                raise unknown("column", name, found)
        rest = [name for name in found if matches.get(name) not in needed]
        if isinstance(self._schema, Schema) and not self._schema.named and not any(name in matches for name in rest):
            # The model saw no names, so its columns are the file's, in order.
            kinds = self._schema if len(rest) == len(self._schema) else rest
            self._wanted |= dict(zip(rest, kinds, strict=True))
            matches |= {name: name for name in rest}
        is_all = self._keep is None or self._schema is None or not matches
        self._names = {name: matches.get(name, name) for name in found if is_all or name in matches}
        check_names(list(self._names.values()))

    def frames(self, batches: Iterator[Cells], is_whole: bool) -> Iterator[pd.DataFrame]:
        first = next(batches)
        style = columns.number_style(first)
        converters = {name: self._converter(first, name, style(), is_whole) for name in self._names}
        start = 0
        for cells in chain([first], batches):
            frame = pd.DataFrame(
                {
                    ours: columns.convert(cells, name, converters[name], self._advice)
                    for name, ours in self._names.items()
                },
                copy=False,
            )
            if is_whole:
                frame = pd.DataFrame(
                    {ours: self._final(cells, name, frame[ours]) for name, ours in self._names.items()}
                )
            frame.index = pd.RangeIndex(start, start := start + len(frame))
            yield frame

    def _asked(self, name: str) -> Column | str | None:
        """The column's kind, its bare name if the cells decide, or None if it is passed through."""
        ours = self._names[name]
        is_open = self._schema is None and ours not in (self._keep or ())
        return self._wanted.get(ours, ours if is_open else None)

    def _converter(self, first: Cells, name: str, numbers: Numbers, is_whole: bool) -> columns.Convert:
        asked, array = self._asked(name), columns.flat(first.table[name])
        if asked is None:
            return columns.as_given
        if isinstance(asked, Column):
            return columns.for_column(asked, array.type, numbers)
        if name in self._folders:
            return columns.for_text(pa.array(self._folders[name]), numbers)
        if self._format == "parquet":
            return columns.for_type(array.type)
        if not is_whole and not _has_values(array):
            later = (columns.flat(cells.table[name]) for cells in self.cells())
            array = next(filter(_has_values, later), array)
        return columns.for_text(array, numbers)

    def _final(self, cells: Cells, name: str, column: pd.Series) -> pd.Series:
        """With every row at hand, a column can have the dtype that it was saved with."""
        asked, given = self._asked(name), cells.table[name]
        if asked is None or pa.types.is_floating(given.type):
            return column
        is_open = not isinstance(asked, Column)
        if pa.types.is_dictionary(given.type) and is_open:
            return given.to_pandas()
        if pa.types.is_integer(given.type) and not given.null_count and (is_open or column.dtype == float):
            return given.to_pandas()
        return columns.narrow(column)


def _name(column: Column | str) -> str:
    return column.name if isinstance(column, Column) else column


def _has_values(array: pa.Array) -> bool:
    return any(fold(text) not in MISSING for text in pc.unique(array)[:50].to_pylist())
