"""Choosing a source's columns, and the converter for each."""

import glob
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from onetree.atomic import StrPath
from onetree.data import text_parsing, words
from onetree.data.files import converters
from onetree.data.files.cells import Cells, check_names, match_names
from onetree.data.files.decoding import undecodable
from onetree.data.files.header import has_no_header
from onetree.data.files.row_checks import refuse_gaps
from onetree.data.paths import find_files, format_of
from onetree.data.schema import Column, Notation, Schema
from onetree.data.sources import KEPT
from onetree.errors import OneTreeError, unknown

Wanted = Sequence[Column | str]  # a bare name leaves the kind to the cells


@contextmanager
def naming(source: StrPath) -> Iterator[None]:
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


@dataclass
class TableReader:
    """One reading of a source. The first four fields are the arguments of `read_table`.

    `style` says what becomes of a column of text that the schema names without giving its kind:
    - "tidy": it gets the kind that its cells show, and what stays text is tidied;
    - "raw": the same, but what stays text stays as it is written;
    - "pandas": it is what `pandas.read_csv` gives. In this style alone, dtypes may differ between batches.
    """

    source: StrPath
    schema: Schema | Wanted | None = None
    also: Wanted = ()
    keep: Collection[str] | None = None
    style: Literal["tidy", "raw", "pandas"] = "tidy"
    only: Collection[str] | None = None  # the schema's columns to read. The others just help to find them
    leaves_text: bool = False  # whether numbers and dates that a tree found as text stay text, as its model takes them
    as_pandas: Collection[str] = ()  # columns that are to be what pandas gives, whatever their kind
    copies_kept: bool = False  # whether a kept column that is converted also comes unchanged, as KEPT + its name
    advice: str = ""  # added to the error for a cell that its column cannot take
    _names: dict[str, str] = field(default_factory=dict)  # the columns to read: the file's name for each, and ours
    _folders: dict[str, list[str]] = field(default_factory=dict)
    _deciding_rows: int | None = None
    _parsers: dict[str, text_parsing.Parser] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._also = {_name(column): column for column in self.also}
        self._wanted = self._also | {_name(column): column for column in self.schema or ()}

    def whole(self) -> pd.DataFrame:
        with naming(self.source):
            batches = list(self.cells())
            table = pa.concat_tables(cells.table for cells in batches)
            cells = Cells(table, np.concatenate([cells.rows for cells in batches]), batches[0].separator)
            # A model must get the same kinds as from the batches, which it was tried on.
            self._deciding_rows = len(batches[0].rows) if self.style == "pandas" else None
            frame = next(self._frames(iter([cells]), is_whole=True))
            return pd.DataFrame({ours: self._final(cells, name, frame[ours]) for name, ours in self._names.items()})

    def batches(self, gapless: bool = False) -> Iterator[pd.DataFrame]:
        """Empty rows are skipped. With `gapless`, one above the last row is an error."""
        with naming(self.source):
            yield from self._frames(self.cells(gapless), is_whole=False)

    @property
    def notations(self) -> dict[str, Notation]:
        """After reading: how each column was written that pandas would have left as text, and that we have not."""
        return {name: parser.notation for name, parser in self._parsers.items() if parser.notation}

    def hidden_kinds(self) -> tuple[dict[str, Any], bool]:
        """The columns that pandas leaves as text though they hold numbers, dates or durations, each with that kind.

        Only those count that the schema names without a kind. Also gives whether the file has decimal commas.
        """
        with naming(self.source):
            first, kinds = next(self.cells()), {}
            for name, ours in self._names.items() if self._format != "parquet" else ():
                array = converters.flat(first.table[name])
                if ours in (self.schema or ()) and converters.pandas_kind(array) == "text":
                    kinds[ours] = converters.kind_of(array)[0]
            hidden = {name: kind for name, kind in kinds.items() if kind in ("number", "date", "duration")}
            return hidden, converters.decimal_mark(first) == ","

    def written_zones(self, name: str) -> set[str | None]:
        """The offsets from UTC in a column of dates. All rows are read, unless the first show a date with none."""
        found: set[str | None] = set()
        with naming(self.source):
            for cells in self.cells():
                own = next(own for own, ours in self._names.items() if ours == name)
                found |= converters.written_zones(converters.flat(cells.table[own]))
                if None in found:
                    break
        return found

    def cells(self, gapless: bool = False) -> Iterator[Cells]:
        """The columns to read, as the format gives them."""
        source, paths = Path(self.source), find_files(self.source)
        if len(formats := set(map(format_of, paths))) > 1:
            raise OneTreeError("The files are of different formats.")
        self._format = formats.pop()
        module = import_module(f"onetree.data.files.{self._format}")
        if self._format == "parquet":
            root = Path(*takewhile(lambda part: not glob.has_magic(part), source.parts))
            dataset = module.Dataset(paths, None if source.is_file() else root)
            self._folders = {name: dataset.folder_values(name) for name in dataset.folder_names}
            self._choose(dataset.names)
            yield from dataset.read(list(self._names))
            return
        first: list[str] = []
        for path in paths:
            batches = module.read(path, {*self._wanted, *(self.keep or ()), *first})
            for cells in refuse_gaps(batches) if gapless else batches:
                if not first:
                    self._choose(first := cells.table.column_names)
                own = {name: found for found, name in match_names(cells.table.column_names, first).items()}
                if lacking := [name for name in self._names if name not in own]:
                    raise OneTreeError(f"Column {lacking[0]!r} is in {paths[0]}, but not in {path}.")
                cells.table = cells.table.select([own[name] for name in self._names]).rename_columns(list(self._names))
                yield cells

    def _choose(self, found: list[str]) -> None:
        needed = [*self._also, *(self.keep or ())]
        matches = match_names(found, [*self._wanted, *needed])
        for name in needed:
            if name not in matches.values():
                raise unknown("column", name, found)
        rest = [name for name in found if matches.get(name) not in needed]
        if not any(name in matches for name in rest):
            matches |= self._by_position(rest)
        if self.only is not None and any(ours in self.only for ours in matches.values()):
            matches = {name: ours for name, ours in matches.items() if ours in self.only or ours in needed}
        is_all = self.keep is None or self.schema is None or not matches
        self._names = {name: matches.get(name, name) for name in found if is_all or name in matches}
        check_names(list(self._names.values()))

    def _by_position(self, found: list[str]) -> dict[str, str]:
        """Where the model saw no names, or the user says that the file has none, its columns are taken in order."""
        if isinstance(self.schema, Schema) and not self.schema.named:
            kinds = self.schema if len(found) == len(self.schema) else found
            self._wanted |= dict(zip(found, kinds, strict=True))
            return {name: name for name in found}
        if has_no_header() and self._format in ("delimited", "excel") and len(found) == len(self.schema or ()):
            return dict(zip(found, map(_name, self.schema or ()), strict=True))
        return {}

    def _frames(self, batches: Iterator[Cells], is_whole: bool) -> Iterator[pd.DataFrame]:
        first = next(batches)
        mark = converters.decimal_mark(first)
        made = {name: self._converter(first, name, mark, is_whole) for name in self._names}
        start = 0
        for cells in chain([first], batches):
            columns = {
                ours: converters.convert(cells, name, made[name], self.advice) for name, ours in self._names.items()
            }
            frame = pd.DataFrame(columns, copy=False)
            for name, ours in self._names.items() if self.copies_kept else ():
                if ours in (self.keep or ()) and self._asked(name) is not None:
                    frame[KEPT + ours] = converters.as_given(converters.flat(cells.table[name]))
            frame.index = pd.RangeIndex(start, start := start + len(frame))
            yield frame

    def _asked(self, name: str) -> Column | str | None:
        """The column's kind, its bare name if the cells decide, or None if it is passed through."""
        ours = self._names[name]
        is_open = self.schema is None and ours not in (self.keep or ())
        asked = self._wanted.get(ours, ours if is_open else None)
        return ours if asked is not None and _name(asked) in self.as_pandas else asked

    def _converter(self, first: Cells, name: str, mark: str | None, is_whole: bool) -> converters.Converter:
        asked, given, array = self._asked(name), first.table[name], converters.flat(first.table[name])
        steady = self.style != "pandas"
        if asked is None:
            return converters.as_given
        if self.leaves_text and isinstance(asked, Column) and _is_still_text(asked, array):
            return converters.for_categories(Column(asked.name, "category"))
        if isinstance(asked, Column) and asked.kind == "category" and not asked.categories and self.style != "raw":
            asked, as_pandas = asked.name, True  # a saved tree lists no categories for a column that it never tests
        else:
            as_pandas = self.style == "pandas" and (asked not in self._also or asked in (self.schema or ()))

        def parsed(kind: str, notation: Notation | None = None, zone: str | None = None) -> converters.Converter:
            parser = self._parsers[self._names[name]] = text_parsing.parser_for(kind, notation, mark, first.separator)
            return converters.for_parser(parser, steady, zone)

        is_typed = self._format == "parquet" and name not in self._folders
        if isinstance(asked, Column) and asked.kind != "category":
            is_ready = is_typed and _kind_of_type(array.type) == asked.kind
            return (
                converters.for_type(array.type, steady) if is_ready else parsed(asked.kind, asked.notation, asked.zone)
            )
        if is_typed:
            if pa.types.is_dictionary(given.type) and given.type.ordered:
                return converters.for_ordered(given)
            # Large codes would be rounded as floats.
            is_code = isinstance(asked, Column) and pa.types.is_integer(array.type) and steady
            return converters.as_given if is_code else converters.for_type(array.type, steady)
        if isinstance(asked, Column):
            return converters.for_categories(asked) if asked.categories else converters.as_given

        array = self._telling_cells(name, array, is_whole)
        kind, sample = (converters.pandas_kind(array), []) if as_pandas else converters.kind_of(array)
        if kind == "boolean":
            return converters.for_booleans()
        if kind != "text":
            return parsed(kind)
        if as_pandas:
            return converters.for_categories(Column(asked, "category"))
        return converters.as_given if self.style == "raw" else converters.for_tidy_text(sample)

    def _telling_cells(self, name: str, first: pa.Array, is_whole: bool) -> pa.Array:
        """The cells that decide a column's kind: those of the first batch that has any values."""
        if name in self._folders:
            return pa.array(self._folders[name])
        if _has_values(deciding := first[: self._deciding_rows]):
            return deciding
        if is_whole:
            return first
        return next(filter(_has_values, (converters.flat(cells.table[name]) for cells in self.cells())), first)

    def _final(self, cells: Cells, name: str, column: pd.Series) -> pd.Series:
        """With every row at hand, a column can have the dtype that it was saved with."""
        asked, given = self._asked(name), cells.table[name]
        if asked is None or pa.types.is_floating(given.type) or isinstance(column.dtype, pd.CategoricalDtype):
            return column
        is_open = not isinstance(asked, Column)
        if pa.types.is_dictionary(given.type) and is_open:
            return given.to_pandas()
        if pa.types.is_integer(given.type) and not given.null_count and column.dtype.kind in "iuf":
            return given.to_pandas()
        return column.infer_objects() if self.style == "pandas" else converters.narrow(column)


def _is_still_text(column: Column, array: pa.Array) -> bool:
    """Whether a column that the tree found as text is text in this file too, and not plain numbers."""
    if column.notation is None or not converters.is_text(array.type):
        return False
    return column.notation.thousands == "." or converters.pandas_kind(array) == "text"


def _kind_of_type(kind: pa.DataType) -> str | None:
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "date"
    return "duration" if pa.types.is_duration(kind) else "number" if converters.is_number(kind) else None


def _name(column: Column | str) -> str:
    return column.name if isinstance(column, Column) else column


def _has_values(array: pa.Array) -> bool:
    return any(words.fold(text) not in words.MISSING for text in pc.unique(array)[:50].to_pylist())
