"""Tables that are never whole in memory: files, and Dask DataFrames. Work runs on one batch of rows at a time."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import TYPE_CHECKING, Any

from onetree import progress
from onetree.errors import OneTreeError

if TYPE_CHECKING:
    import pandas as pd

    from onetree.data.schema import Column, Schema

# Takes a batch and the number of rows before it. On a cluster it is pickled, and sent once to each worker.
Work = Callable[["pd.DataFrame", int], Any]
EXAMPLE_ROWS = 10_000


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
    """The other arguments say how files are read, as in `read_batches`. A Dask DataFrame has its types already."""
    return Partitions(X) if is_dask(X) else Files(X, schema, also, keep)


@dataclass(frozen=True)
class Files:
    """A file, a folder of Parquet files or a glob. It is always read here, so a cluster needs no shared disk."""

    path: str | os.PathLike[str]
    schema: Schema | Sequence[Column | str] | None = None
    also: Sequence[Column | str] = ()
    keep: Collection[str] | None = None
    gapless: bool = False  # refuse empty rows, where answers are lined up by position

    def example(self) -> pd.DataFrame:
        """The first rows."""
        return next(self._read()).iloc[:EXAMPLE_ROWS]

    def count(self) -> int:
        self.example()  # a damaged file is named by the reader
        return self._stated_rows() or sum(len(frame) for frame, _ in self._batches("Counting"))

    def whole(self) -> pd.DataFrame:
        from onetree.data.files import read_table

        progress.tell("Reading")
        return read_table(self.path, self.schema, also=self.also, keep=self.keep)

    def join(self, pieces: list[pd.DataFrame]) -> pd.DataFrame:
        """Rows picked from the batches, as one frame with the dtypes that `whole` would give."""
        import pandas as pd

        from onetree.data.files.columns import narrow

        return pd.DataFrame({name: narrow(column) for name, column in pd.concat(pieces).items()}, copy=False)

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

    def _read(self) -> Iterator[pd.DataFrame]:
        from onetree.data.files import read_batches

        batches = read_batches(self.path, self.schema, also=self.also, keep=self.keep, gapless=self.gapless)
        # Booleans come as objects, to leave room for missing ones, and boosting libraries refuse objects.
        return (frame.infer_objects() for frame in batches)

    def _batches(self, stage: str) -> Iterator[tuple[pd.DataFrame, int]]:
        start, count = 0, None
        for frame in self._read():
            yield frame, start
            count = count if start else self._stated_rows()
            start += len(frame)
            progress.tell(stage if count else f"{stage}: {start:,} rows", start / count if count else None)

    def _stated_rows(self) -> int | None:
        import pyarrow.parquet as pq

        from onetree.data.files.reading import find_files, format_of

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
        return _usual_text(rows)

    def count(self) -> int:
        self._sizes = self.frame.map_partitions(len).compute(scheduler=self._client).tolist()
        return sum(self._sizes)

    def whole(self) -> pd.DataFrame:
        return _usual_text(self.frame.compute(scheduler=self._client))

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
    return work(_usual_text(partition), start)


def _usual_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Dask gives text a dtype whose missing value is `pd.NA`, which scikit-learn's encoders refuse."""
    import numpy as np
    import pandas as pd

    frame = frame.copy(deep=False)
    for j, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
            frame.isetitem(j, frame.iloc[:, j].to_numpy(object, na_value=np.nan))
    return frame
