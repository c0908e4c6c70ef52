"""Tables that are never whole in memory: files, and Dask DataFrames. Work runs on one batch of rows at a time."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import TYPE_CHECKING, Any

from onetree import progress
from onetree.data.paths import find_files, format_of
from onetree.data.schema import Column, Schema
from onetree.data.unknowns import Unknowns, warn
from onetree.errors import OneTreeError

if TYPE_CHECKING:
    import pandas as pd

    from onetree.data.files.table_reader import TableReader

# Takes a batch and the number of rows before it. On a cluster it is pickled, and sent once to each worker.
Work = Callable[["pd.DataFrame", int], Any]
EXAMPLE_ROWS = 10_000
KEPT = "\0"  # before the name of a column's unconverted copy. No name that is read from a text file has it


def is_dask(X: Any) -> bool:
    dask = sys.modules.get("dask.dataframe")
    return dask is not None and isinstance(X, getattr(dask, "DataFrame", ()))


def is_source(X: Any) -> bool:
    return isinstance(X, (str, os.PathLike)) or is_dask(X)


def names_in(table: Any, wanted: str) -> list[str]:
    """The columns of any kind of table. `wanted` is among them if a file spells it nearly alike."""
    from onetree.data import frames
    from onetree.data.files import read_names
    from onetree.data.files.cells import match_names

    if is_dask(table):
        return [str(name) for name in table.columns]
    if not is_source(table):
        return frames.names_of(frames.as_table(table)) or []
    found = read_names(table, [wanted])
    return found + list(match_names(found, [wanted]).values())


def column_names(**options: Any) -> list[str]:
    """The columns that options such as `y` name. An array could not be lined up with a table that is streamed."""
    for option, value in options.items():
        if value is not None and not isinstance(value, str):
            raise OneTreeError(f"For a file or a Dask DataFrame, give {option} as the name of a column.")
    return [name for name in options.values() if name is not None]


def open_source(
    X: Any,
    schema: Schema | Sequence[Column | str] | None = None,
    also: Sequence[Column | str] = (),
    keep: Collection[str] | None = None,
) -> Files | Partitions:
    """The other arguments say how files are read, as in `Files`. A Dask DataFrame has its types already."""
    return Partitions(X) if is_dask(X) else Files(X, schema, also, keep)


@dataclass(frozen=True)
class Files:
    """A file, a folder of Parquet files or a glob. It is always read here, so a cluster needs no shared disk.

    The first four fields are those of `read_table`, but a column whose kind is not given is what pandas makes of it.
    """

    path: str | os.PathLike[str]
    schema: Schema | Sequence[Column | str] | None = None
    also: Sequence[Column | str] = ()
    keep: Collection[str] | None = None
    only: Collection[str] | None = None  # the schema's columns to read, if not all
    gapless: bool = False  # refuse empty rows, where answers are lined up by position
    spelt_as: Sequence[Column] = ()  # a model's own categories, which replace the cells that match them loosely

    def example(self) -> pd.DataFrame:
        """The first rows."""
        return self._respelt(next(self._read()).iloc[:EXAMPLE_ROWS])[0]

    def count(self) -> int:
        self.example()  # a damaged file is named by the reader
        return self._stated_rows() or sum(len(frame) for frame, _ in self._batches("Counting"))

    def whole(self) -> pd.DataFrame:
        progress.tell("Reading")
        frame, changes = self._respelt(self._reader().whole())
        self._tell(changes)
        return frame

    def join(self, pieces: list[pd.DataFrame]) -> pd.DataFrame:
        """Rows picked from the batches, as one frame with the dtypes that `whole` would give."""
        import pandas as pd

        return pd.concat(pieces).infer_objects()

    def map(self, work: Work, stage: str, is_light: bool = False) -> Generator[Any, None, None]:
        """The result for each batch, in order. Light work is not worth sending to a cluster."""
        from onetree.data import cluster

        batches, client = self._batches(stage), None if is_light else cluster.chosen()
        if client is None:
            yield from (work(*batch) for batch in batches)
        else:
            from onetree.data.workers import Workers

            with Workers(client, work) as workers:
                yield from workers.map(batches)

    def total(self, work: Work, stage: str, is_light: bool = False) -> Any:
        """The sum of the results."""
        with closing(self.map(work, stage, is_light)) as results:
            return reduce(add, results)

    def _reader(self) -> TableReader:
        from onetree.data.files.table_reader import TableReader

        style: Any = "tidy" if self.schema is None else "pandas"
        is_for_model = self.only is None
        return TableReader(
            self.path, self.schema, self.also, self.keep, style, self.only, is_for_model, copies_kept=True
        )

    def _read(self) -> Iterator[pd.DataFrame]:
        # Booleans come as objects, to leave room for missing ones, and boosting libraries refuse objects.
        return (frame.infer_objects() for frame in self._reader().batches(self.gapless))

    def _batches(self, stage: str) -> Iterator[tuple[pd.DataFrame, int]]:
        start, count, changes = 0, None, Unknowns()
        for frame in self._read():
            frame, more = self._respelt(frame)
            yield frame, start
            count = count if start else self._stated_rows()
            start, changes = start + len(frame), changes + more
            progress.tell(stage if count else f"{stage}: {start:,} rows", start / count if count else None)
        self._tell(changes)

    def _respelt(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Unknowns]:
        """The rows with the model's own spelling of its categories, and how many cells that changed."""
        from onetree.data import frames, series

        columns = tuple(column for column in self.spelt_as if column.name in frame)
        counts = frames.count_unknowns(Schema(columns), frame, range(len(columns)))
        changed = [
            column for column, found in zip(columns, counts.columns, strict=True) if found.loose or column.aliases
        ]
        return frame.assign(**{column.name: series.respell(column, frame[column.name]) for column in changed}), counts

    def _tell(self, changes: Unknowns) -> None:
        if loose := [replace(column, unseen=0, missing=0) for column in changes.columns if column.loose]:
            warn(f"{self.path}: the model was given its own spelling of some cells: {'; '.join(map(str, loose))}.")

    def _stated_rows(self) -> int | None:
        import pyarrow.parquet as pq

        paths = find_files(self.path)
        return sum(pq.read_metadata(path).num_rows for path in paths) if format_of(paths[0]) == "parquet" else None


class Partitions:
    """A Dask DataFrame. Work goes to the rows: on the current client's workers, or else on Dask's local threads.

    Until `count` has been called, which costs a pass, each partition is said to start at row 0.
    """

    def __init__(self, frame: Any) -> None:
        from onetree.data import cluster

        self.frame, self._client, self._sizes = frame, cluster.current(), [0] * frame.npartitions

    def example(self) -> pd.DataFrame:
        for number in range(self.frame.npartitions):
            rows = self.frame.partitions[number].map_partitions(_head, meta=self.frame, enforce_metadata=False)
            if len(rows := rows.compute(scheduler=self._client)):
                break
        return usual_text(rows)

    def count(self) -> int:
        self._sizes = self.frame.map_partitions(len).compute(scheduler=self._client).tolist()
        return sum(self._sizes)

    def whole(self) -> pd.DataFrame:
        return usual_text(self.frame.compute(scheduler=self._client))

    def join(self, pieces: list[pd.DataFrame]) -> pd.DataFrame:
        from dask.dataframe.dispatch import concat

        return concat(pieces)  # unlike pandas, it unites the categories of different partitions

    def total(self, work: Work, stage: str, is_light: bool = False) -> Any:
        """The sum of the results."""
        from onetree.data import cluster

        progress.tell(stage)
        return cluster.add_partitions(self._client, self.frame, partial(_on_partition, work), self._sizes)


def _head(partition: pd.DataFrame) -> pd.DataFrame:
    return partition.iloc[:EXAMPLE_ROWS]


def _on_partition(work: Work, partition: pd.DataFrame, start: int) -> Any:
    return work(usual_text(partition), start)


def usual_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Dask gives text a dtype whose missing value is `pd.NA`, which scikit-learn's encoders refuse."""
    import numpy as np
    import pandas as pd

    frame = frame.copy(deep=False)
    for j, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
            frame.isetitem(j, frame.iloc[:, j].to_numpy(object, na_value=np.nan))
    return frame
