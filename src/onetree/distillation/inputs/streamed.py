"""The first stage for files or a Dask DataFrame: every row if they are few, and otherwise a sample of them all."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from onetree import progress
from onetree.data import cluster, frames, memory
from onetree.data.schema import Column
from onetree.data.sources import Files, Partitions, column_names, is_dask, names_in, open_source
from onetree.distillation.inputs.subsample import RowSample, even_sample, with_rare_classes
from onetree.distillation.inputs.wrapped import FutureRows, Inputs, Sampled, check_future, read_future
from onetree.distillation.options import Options
from onetree.distillation.sampling.budget import synthetic_row_count
from onetree.errors import LimitError, OneTreeError, unknown
from onetree.evaluation.auditing import own_names
from onetree.evaluation.rows import column_of, read_weights
from onetree.settings import SETTINGS
from onetree.teachers import Teacher, make_teacher
from onetree.teachers.file_rows import model_rows
from onetree.tree import Tree
from onetree.tree.counting import with_class_counts

# Bytes per cell and per row at the peak of a fit, as measured.
REAL_BYTES, SYNTHETIC_BYTES = (40, 200), (4, 64)


@contextmanager
def open_streamed(
    model: Any, X: Any, options: Options, target: str | None, also: Sequence[Column | str]
) -> Iterator[Inputs]:
    """`target` is a column of true labels, in X or in the future rows."""
    future, target = _place_target(read_future(options.future, options.sample_weight), X, target)
    by = options.by if future is None else None
    named = column_names(groups=options.groups, sample_weight=options.sample_weight, by=by)
    also = list(dict.fromkeys([*named, *also, *filter(None, [target])]))
    source = open_source(X) if is_dask(X) else model_rows(model, X, also, output=options.output)
    sample, count = sample_rows(source, options)

    progress.tell("Reading the model")
    features, local = _teacher(model, sample.rows, options, target, [] if own_names(model) else named)
    check_future(local, future, options.by, options.class_names)
    client = cluster.current() if is_dask(X) else cluster.chosen()
    with ExitStack() as stack:
        teacher = stack.enter_context(_placed(local, client))
        if sample.rate < 1 and local.classes is not None:
            label, is_open = partial(_label, teacher, features), not local.has_scores
            sample = with_rare_classes(source, sample, label, len(local.classes), is_open, options.random_state)
        table = sample.rows[features]
        if sample.weights is not None and (sample.has_new_class or _has_new_values(local, table)):
            # The added rows brought a class or a category that the first teacher has no place for.
            local = make_teacher(model, table, threshold=options.threshold, task=options.task, output=options.output)
            teacher = stack.enter_context(_placed(local, client))
        # The table has only the model's columns, so options that name another column get its values.
        groups = None if options.groups is None else column_of(sample.rows, options.groups, "groups")
        by = options.by if by is None or by in features else column_of(sample.rows, by, "by")
        sampled = Sampled(source, count, sample) if sample.rate < 1 else None
        yield Inputs(table, teacher, local, _weights(sample, options.sample_weight), groups, by, future, sampled)


def with_whole_counts(tree: Tree, inputs: Inputs) -> Tree:
    """For a tree from a sample: say so, and where rare classes were topped up, count the whole table's rows."""
    if inputs.sampled is None:
        return tree
    source, count, sample = inputs.sampled
    note = f"Made from a random sample of {len(sample.rows):,} of the {count:,} rows"
    if sample.weights is None:
        return tree.with_notes(f"{note}.")
    if count < 2**31:
        # The sample's own counts would overstate the rare classes, and later audits would read that as drift.
        work = partial(_count, tree, inputs.teacher, list(inputs.table.columns))
        counts = source.total(work, "Counting each leaf's rows")
        tree = with_class_counts(tree, counts.reshape(tree.n_leaves, -1))
    return tree.with_notes(f"{note}, with more rows of rare classes and weights that undo that.")


def _place_target(future: FutureRows | None, X: Any, target: str | None) -> tuple[FutureRows | None, str | None]:
    """The future rows with their labels if they have that column, and the target if X has it."""
    if target is None:
        return future, None
    in_X, in_future = names_in(X, target), [] if future is None else names_in(future.X, target)
    if target not in in_X + in_future:
        raise unknown("column", target, in_X + in_future)
    if future is not None and target in in_future:
        future = future._replace(y=target)
    return future, target if target in in_X else None


def sample_rows(source: Files | Partitions, options: Options) -> tuple[RowSample, int]:
    """The rows to hold in memory, and the number in the whole table."""
    columns, count, tuned = max(1, source.example().shape[1]), source.count(), SETTINGS.distill
    if not count:
        raise OneTreeError("The table has no rows.")
    if options.max_leaves is None:
        wanted, needed = count, _bytes_needed(count, columns, options.synthetic)
        if needed > memory.limit():
            raise LimitError(
                f"With no leaf limit, all {count:,} rows must be in memory. That needs about {needed / 2**30:,.1f} GB, "
                f"and there are {memory.limit() / 2**30:,.1f} GB. Give max_leaves, which fits on a sample."
            )
    else:
        wanted = max(tuned.sample_rows, tuned.sample_rows_per_leaf * (options.leaf_limit or 32))
        wanted = min(wanted, tuned.max_sample_rows, tuned.max_sample_cells // columns)
    if count <= wanted:
        return RowSample(source.whole(), 1.0), count
    return even_sample(source, wanted / count, options.random_state), count


def _bytes_needed(count: int, columns: int, synthetic: int | str) -> int:
    made = synthetic_row_count(None, count, columns, 2, 0) if isinstance(synthetic, str) else synthetic
    return sum(rows * (columns * cell + row) for rows, (cell, row) in ((count, REAL_BYTES), (made, SYNTHETIC_BYTES)))


def _teacher(
    model: Any, rows: pd.DataFrame, options: Options, target: str | None, spare: list[str]
) -> tuple[list[Any], Teacher]:
    """The columns to give the model, and the teacher. It gets the `spare` ones only if it fails without them."""

    def without(*names: str | None) -> tuple[list[Any], Teacher]:
        features = [name for name in rows.columns if str(name) not in names]
        teacher = make_teacher(
            model, rows[features], threshold=options.threshold, task=options.task, output=options.output
        )
        teacher.ask(rows[features].iloc[:100])
        return features, teacher

    if spare:
        with suppress(OneTreeError):
            return without(target, *spare)
    return without(target)


def _placed(teacher: Teacher, client: Any) -> AbstractContextManager[Teacher]:
    if client is None:
        return nullcontext(teacher)
    from onetree.distillation.inputs.remote import on_workers

    return on_workers(client, teacher)


def _has_new_values(teacher: Teacher, rows: pd.DataFrame) -> bool:
    coded = [j for j, column in enumerate(teacher.schema) if column.kind == "category"]
    return any(column.unseen or column.loose for column in frames.count_unknowns(teacher.schema, rows, coded).columns)


def _weights(sample: RowSample, column: str | None) -> np.ndarray | None:
    """The user's weights, times those that undo the topping up of rare classes."""
    if column is None and sample.weights is None:
        return None
    return read_weights(sample.rows, column) * (1.0 if sample.weights is None else sample.weights)


def _label(teacher: Teacher, features: list[Any], rows: pd.DataFrame) -> np.ndarray:
    rows = rows[features]
    # A matrix has no place for a category that the sample lacked, so then the model itself is asked.
    is_new = _has_new_values(teacher, rows)
    labels = (teacher.ask(rows) if is_new else teacher.answer(frames.encode(teacher.schema, rows))).labels
    assert labels is not None
    return labels


def _count(tree: Tree, teacher: Teacher, features: list[Any], batch: pd.DataFrame, start: int) -> np.ndarray:
    """Rows by their leaf and the model's class, flat."""
    k = len(tree.classes or ())
    cells = np.zeros(0, np.intp)
    if len(batch):
        labels = _label(teacher, features, batch)
        cells = (tree.leaf_numbers[tree.router.route(batch[features])] * k + labels)[labels >= 0]
    return np.bincount(cells, minlength=tree.n_leaves * k)
