"""Answering a table a batch at a time, while its unknown values are judged as those of the whole table."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from onetree.data import frames
from onetree.data.sources import KEPT, Files, is_dask, is_source, usual_text
from onetree.data.unknowns import Unknowns
from onetree.errors import DataWarning, unknown
from onetree.tree.answering import Routed, route_and_count

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


@dataclass(frozen=True)
class BatchJob:
    tree: Tree
    answer: Callable[[Routed, Any], Any]  # takes the routed rows of a batch, and their table
    allow_unknown: bool
    keep: Sequence[str] = ()  # columns to put in front of each answer, which is then a frame
    fallback: Any = None  # the model that `answer` asks, which needs its own columns of a file
    from_dask: bool = False

    def __call__(self, table: Any, start: int = 0) -> tuple[Any, Unknowns]:
        names = frames.names_of(table) or []
        if lacking := [name for name in self.keep if name not in names]:
            raise unknown("column", lacking[0], names)
        features = self._features(table)
        routed, unknowns = route_and_count(self.tree, features)
        # A fallback model gets Dask's text as it did when the tree was made.
        result = self.answer(routed, usual_text(features) if self.from_dask and self.tree.can_defer else features)
        for place, name in enumerate(self.keep):
            result.insert(place, name, table.iloc[:, names.index(KEPT + name if KEPT + name in names else name)].array)
        return result, unknowns

    def count(self, table: Any, start: int = 0) -> Unknowns:
        return frames.count_unknowns(self.tree.schema, self._features(table), self.tree.router.matched)

    def _features(self, table: Any) -> Any:
        schema = self.tree.schema
        if self.keep:
            table = table.drop(columns=[name for name in table.columns if str(name).startswith(KEPT)])
        if schema.named or table.shape[1] == len(schema) or not self.keep:
            return table
        return table.loc[:, [str(name) not in self.keep or name in schema.names for name in table.columns]]

    @property
    def _may_refuse(self) -> bool:
        return not self.allow_unknown and not self.tree.can_defer

    def batches(self, X: Any) -> Iterator[Any]:
        """The answers in order. A refusal comes before the first, and a warning after the last."""
        total = Unknowns()
        for number, (result, unknowns) in enumerate(self._each(X, replace(self, from_dask=is_dask(X)))):
            if number == 0 and self._may_refuse and unknowns.may_be_refused:
                (self._look_ahead(X) if is_source(X) else unknowns).refuse()
            total += unknowns
            yield result
        total.check(allow_unknown=True)

    def _look_ahead(self, X: Any) -> Unknowns:
        """The counts as far as it takes to see a known value in every column."""
        total = Unknowns()
        with closing(self._each(X, self.count)) as counts:
            for unknowns in counts:
                if not (total := total + unknowns).may_be_refused:
                    break
        return total

    def _each(self, X: Any, work: Callable[..., Any]) -> Any:
        if is_dask(X):
            task = _as_task(work)
            yield from (task(partition).compute() for partition in X.to_delayed())
        elif is_source(X) and self.fallback is not None:
            yield from self.tree.fallback_files(self.fallback, X, self.keep).map(work, "Predicting")
        elif is_source(X):
            only = self.tree.used_features if self.tree.schema.named else None
            yield from Files(X, self.tree.schema, keep=self.keep, only=only, gapless=not self.keep).map(
                work, "Predicting"
            )
        else:
            yield work(frames.as_table(frames.rows_for_schema(self.tree.schema, X)))

    def lazily(self, X: Any) -> Any:
        """The answers for a Dask DataFrame. Computing any of them first counts the unknown values of every row."""
        import dask
        from dask.dataframe.utils import make_meta

        meta = self(make_meta(X))[0]  # this also finds a missing column now, and not at `compute`
        names = {self.tree.schema.names[j] for j in self.tree.router.matched}
        # With columns of its own, this pass shares no partition with the next, so none has to wait in memory.
        tested = X[[name for name in X.columns if str(name) in names]] if self.tree.schema.named and names else X
        count = _as_task(self.count)
        verdict = dask.delayed(_judge)([count(partition) for partition in tested.to_delayed()], self._may_refuse)
        return X.map_partitions(_answer, _as_task(replace(self, from_dask=True)), verdict, meta=meta)


def _as_task(function: Callable[..., Any]) -> Any:
    """The function as one task of the graph, so that it is not copied into the others."""
    import dask

    return dask.delayed(function, pure=False, traverse=False)


def _judge(counts: list[Unknowns], may_refuse: bool) -> None:
    total = sum(counts, Unknowns())
    if may_refuse:
        total.refuse()
    if "distributed" not in sys.modules:
        total.check(allow_unknown=True)
    elif message := total.warning:
        sys.modules["distributed"].warn(message, DataWarning)  # from a worker, this reaches the user's process


def _answer(partition: Any, job: BatchJob, verdict: None) -> Any:
    return job(partition)[0]
