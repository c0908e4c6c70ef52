"""A bounded, repeatable sample of the user's rows, from which the summaries are taken."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from onetree.data import frames, zones
from onetree.data.schema import UNSEEN, Column
from onetree.data.sources import column_names, is_dask, is_source, open_source
from onetree.evaluation.auditing import teacher_for
from onetree.tree import Tree
from onetree.tree.answering import Routed

MOST_ROWS, MOST_CELLS = 10_000, 20_000_000
DAY = 86_400
DURATIONS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1}
ALL_CATEGORIES = 50  # past this, a column may hold identifiers, and a page names only those that a test lists
FEWEST = 5  # no bar, point or starting value on the page stands for fewer rows than this


def own_answers(routed: Routed) -> np.ndarray:
    """The tree's class position or value for each row, also where it defers."""
    return routed.answers if routed.labels is None else routed.labels


def answers_of(said: Any) -> np.ndarray:
    """The same from a teacher's `Answers`."""
    return said.scores[:, 0] if said.labels is None else said.labels


class Sample:
    def __init__(self, tree: Tree, model: Any, X: Any, every_column: bool = False) -> None:
        self.truth: np.ndarray | None = None  # of a regression, per sampled row
        table = frames.as_table(X)
        frames.refuse_empty(table)
        total = table.shape[0]
        size = min(total, MOST_ROWS, MOST_CELLS // len(tree.schema))
        self.picked = np.sort(np.random.default_rng(0).choice(total, size, replace=False))
        self.rows = frames.take(table, self.picked)
        self.tree = tree = _with_values(tree, model, self.rows)
        self.teacher = teacher = None if model is None else teacher_for(tree, model, X)
        # Without a model, only the columns that the tree needs have to be there.
        wanted = tree.router.used if teacher is None and not every_column else list(range(len(tree.schema)))
        self.matrix = np.full((size, len(tree.schema)), np.nan, order="F")
        for j, values in zip(wanted, frames.encode_columns(tree.schema, self.rows, wanted), strict=True):
            self.matrix[:, j] = values

    def __len__(self) -> int:
        return len(self.matrix)

    @cached_property
    def columns(self) -> dict[int, np.ndarray]:
        """The raw and the derived columns that the tree reads, by their position in `Tree.columns`."""
        return {j: np.asarray(values, float) for j, values in self.tree.router.read(self.rows)[0].items()}

    @cached_property
    def routed(self) -> Routed:
        return self.tree.route(self.rows)

    @cached_property
    def own_answers(self) -> np.ndarray:
        return own_answers(self.routed)

    @cached_property
    def answers(self) -> np.ndarray:
        """The model's where there is one, and otherwise the tree's."""
        return self.own_answers if self.teacher is None else answers_of(self.teacher.ask(self.rows))

    def known(self, j: int) -> np.ndarray:
        """A column's values, sorted, without the missing, infinite and unseen ones."""
        values = self.matrix[:, j]
        is_category = self.tree.schema[j].kind == "category"
        return np.sort(values[np.isfinite(values) & ((values != UNSEEN) | (not is_category))])

    def typical(self, j: int) -> float:
        """The commonest category, or the middle of the column in round figures."""
        values, kind = self.known(j), self.tree.schema[j].kind
        if not len(values):
            return np.nan
        if kind == "category":
            return float(np.bincount(values.astype(int)).argmax())
        low, middle, high = np.quantile(values, (0.25, 0.5, 0.75), method="lower").tolist()
        if kind == "date":
            offset = zones.offset_at(middle, self.tree.schema[j].zone)
            return (middle + offset) // DAY * DAY - offset
        if kind == "duration":
            unit = duration_unit(middle)[1]
            return float(f"{middle / unit:.2g}") * unit
        if np.count_nonzero(values == middle) >= FEWEST:
            return float(f"{middle:.7g}") if np.float32(middle) == middle != round(middle) else middle
        places = 1 - int(np.floor(np.log10(high - low or abs(middle) or 1) + 0.5))
        return round(middle, min(places, 0) if is_whole(values) else places)


def _with_values(tree: Tree, model: Any, rows: Any) -> Tree:
    """A tree lists no categories of the columns that it does not test. The model needs them, and no page shows them."""
    from onetree.teachers import Teacher

    columns = list(tree.schema)
    needed = tree.router.used if model is None else range(len(columns))
    hidden = [j for j in needed if columns[j].kind == "category" and not columns[j].categories]
    for j, at in zip(hidden, frames.locate(tree.schema, rows, hidden), strict=True):
        if isinstance(model, Teacher):
            columns[j] = model.schema[j]
        else:
            values = rows.iloc[:, [at]].set_axis(["x0"], axis=1) if frames.is_pandas(rows) else rows[:, [at]]
            columns[j] = replace(columns[j], categories=frames.infer_schema(values, None, ["x0"])[0].categories)
    return replace(tree, schema=replace(tree.schema, columns=tuple(columns))) if hidden else tree


def take_sample(tree: Tree, model: Any, X: Any, y: Any = None, others: Sequence[Any] = ()) -> Sample:
    """From a table, files or a Dask DataFrame. `y` is true values; `others` are options that may name columns of X."""
    from onetree.evaluation.rows import read_extras

    if is_source(X):
        from onetree.distillation.inputs.subsample import even_sample
        from onetree.teachers.file_rows import model_rows

        needs_all = model is not None or not tree.schema.named or not tree.router.used
        columns = tree.schema if needs_all else [tree.schema[j] for j in tree.router.used]
        named = [name for name in others if isinstance(name, str) and name != y]
        also: list[Column | str] = [*map(Column, column_names(y=y)), *named]
        if model is None or is_dask(X):
            source = open_source(X, columns, also, keep=())
        else:
            source = model_rows(model, X, also, tree.schema)
        count = source.count()
        X = source.whole() if count <= MOST_ROWS else even_sample(source, MOST_ROWS / count, 0).rows
    truth = None if y is None else read_extras(tree, frames.as_table(X), y, None, None).truth
    if frames.is_pandas(X) and not tree.schema.named and X.shape[1] > len(tree.schema):
        X = X.drop(columns=[name for name in others if isinstance(name, str)], errors="ignore")
    sample = Sample(tree, model, X)
    sample.truth = None if truth is None else truth[sample.picked]
    return sample


def duration_unit(seconds: float) -> tuple[str, int]:
    """The largest unit of which a duration has at least two, with its seconds."""
    return next(((name, size) for name, size in DURATIONS.items() if abs(seconds) >= 2 * size), ("seconds", 1))


def is_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def usual_range(values: np.ndarray) -> tuple[float, float]:
    """The ends of sorted values, once the extremes, which could single out a row, are left out."""
    cut = min(max(FEWEST - 1, len(values) // 100), (len(values) - 1) // 4)
    return float(values[cut]), float(values[-1 - cut])


@dataclass(frozen=True)
class GroupMeans:
    """One quantity against another, over groups of rows that are alike in the first."""

    x: list[float]
    mean: list[float]
    spread: list[float]


def grouped(x: np.ndarray, y: np.ndarray) -> GroupMeans | None:
    order = np.argsort(x, kind="stable")
    order = order[np.isfinite(x[order])]
    if len(order) < 4 * FEWEST:
        return None
    parts = np.array_split(order, min(15, len(order) // (2 * FEWEST)))
    return GroupMeans(
        *([float(take(v[part])) for part in parts] for take, v in ((np.mean, x), (np.mean, y), (np.std, y)))
    )
