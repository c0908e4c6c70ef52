"""Predictions as a table, for inputs of any size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from onetree.atomic import StrPath
from onetree.data import frames
from onetree.data.files import find_files, write_batches
from onetree.data.sources import Files, is_dask, is_source
from onetree.errors import OneTreeError, check_count, unknown
from onetree.tree.rules import leaf_reasons

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def predict(
    tree: Tree,
    X: Any,
    out: StrPath | None = None,
    *,
    keep: str | Sequence[str] = (),
    probabilities: bool = False,
    leaf: bool = False,
    reasons: int = 0,
) -> Any:
    """A row per row of X, in order: the `keep` columns, `prediction`, and whichever others are asked for.

    X is a table, a file, a folder of Parquet files, a glob or a Dask DataFrame. The result is a pandas frame, or for
    Dask a lazy frame. With `out` it is written to that file instead, a batch at a time.
    """
    columns = Predictions(tree, keep, probabilities, leaf, reasons)
    if out is None:
        return _lazily(columns, X) if is_dask(X) else pd.concat(columns.batches(X))
    if is_source(X) and not is_dask(X):
        refuse_overwrite(X, out)
    write_batches(columns.batches(X), out)
    return None


def refuse_overwrite(source: StrPath, out: StrPath) -> None:
    if Path(out).exists() and any(map(Path(out).samefile, find_files(source))):
        raise OneTreeError(f"{out} is one of the files to predict. Write to another file.")


class Predictions:
    """The output columns, worked out once per leaf."""

    def __init__(
        self,
        tree: Tree,
        keep: str | Sequence[str] = (),
        probabilities: bool = False,
        leaf: bool = False,
        reasons: int = 0,
    ) -> None:
        check_count("reasons", reasons, least=0)
        self.tree, self.keep = tree, [keep] if isinstance(keep, str) else list(dict.fromkeys(map(str, keep)))
        columns: dict[str, Any] = {"prediction": tree.answers[tree.leaves]}
        if probabilities:
            table = tree.probabilities[tree.leaves]
            columns |= {f"probability_{label}": table[:, j] for j, label in enumerate(tree.classes or ())}
        if leaf:
            columns["leaf"] = np.arange(tree.n_leaves)
        if reasons:
            # A path has no more conditions than the tree has columns.
            texts = leaf_reasons(tree, min(reasons, max(10, len(tree.router.used)))).T
            columns |= {f"reason_{j + 1}": pd.array(column, "string") for j, column in enumerate(texts)}
        if clashes := [name for name in self.keep if name in columns]:
            raise OneTreeError(f"The kept column {clashes[0]!r} has the name of an output column. Rename it.")
        self._by_leaf = pd.DataFrame(columns)

    def __call__(self, table: Any, start: int = 0) -> pd.DataFrame:
        names = frames.names_of(table) or []
        if lacking := [name for name in self.keep if name not in names]:
            raise unknown("column", lacking[0], names)
        result = self._by_leaf.take(self.tree.apply(self._features(table)))
        result.index = table.index if frames.is_pandas(table) else pd.RangeIndex(len(result))
        for place, name in enumerate(self.keep):
            result.insert(place, name, table.iloc[:, names.index(name)].array)
        return result

    def _features(self, table: Any) -> Any:
        schema = self.tree.schema
        if schema.named or table.shape[1] == len(schema) or not self.keep:
            return table
        return table.loc[:, [str(name) not in self.keep or name in schema.names for name in table.columns]]

    def batches(self, X: Any) -> Iterator[pd.DataFrame]:
        if is_dask(X):
            yield from (part.compute() for part in _lazily(self, X).partitions)
        elif is_source(X):
            yield from _files(self.tree, X, self.keep).map(self, "Predicting")
        else:
            yield self(frames.as_table(X))


def _files(tree: Tree, path: Any, keep: Sequence[str] = ()) -> Files:
    used = [tree.schema[j] for j in tree.router.used]
    return Files(path, used if tree.schema.named else tree.schema, keep=keep, gapless=not keep)


def _lazily(function: Any, X: Any) -> Any:
    """`function` on each partition. It is one task of the graph, and is not copied into the others."""
    import dask
    from dask.dataframe.utils import make_meta

    meta = function(make_meta(X))  # this also finds a missing column now, and not at `compute`
    return X.map_partitions(_apply, dask.delayed(function, pure=False, traverse=False), meta=meta)


def _apply(partition: pd.DataFrame, function: Any) -> Any:
    return function(partition)


def per_row(tree: Tree, by_node: np.ndarray, X: Any) -> Any:
    """`by_node[node of each row]`: an array for files, and a lazy Series or frame for a Dask DataFrame."""
    if is_dask(X):
        return _lazily(partial(_labelled, tree, by_node), X)
    return by_node[np.concatenate(list(_files(tree, X).map(partial(_route, tree), "Predicting")))]


def _route(tree: Tree, batch: pd.DataFrame, start: int) -> np.ndarray:
    return tree.router.route(batch)


def _labelled(tree: Tree, by_node: np.ndarray, partition: pd.DataFrame) -> Any:
    values = by_node[tree.router.route(partition)]
    if values.ndim == 1:
        return pd.Series(values, partition.index, dtype=values.dtype)
    return pd.DataFrame(values, partition.index, tree.classes)
