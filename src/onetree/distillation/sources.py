"""`distill` on files or a Dask DataFrame: on every row if they are few, and otherwise on a sample of them all."""

from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from onetree import progress
from onetree.data import cluster, frames, memory
from onetree.data.files import read_names
from onetree.data.files.cells import match_names
from onetree.data.schema import UNSEEN
from onetree.data.sources import Files, Partitions, column_names, is_dask, names_in, open_source
from onetree.distillation.api import distill_table
from onetree.distillation.budget import synthetic_rows
from onetree.distillation.options import Options
from onetree.distillation.subsample import Sample, even_sample, with_rare_classes
from onetree.errors import LimitError, OneTreeError, unknown
from onetree.evaluation.auditing import check_rows, own_names
from onetree.evaluation.rows import column_of, read_weights
from onetree.teachers import Teacher, known_columns, make_teacher, model_names
from onetree.tree import Tree

SAMPLE_ROWS, ROWS_PER_LEAF, MOST_ROWS, MOST_CELLS = 250_000, 200, 2_000_000, 25_000_000
REAL_BYTES, MADE_BYTES = (40, 200), (4, 64)  # per cell and per row, at the peak of a fit on every row


def distill_source(model: Any, source: Any, options: Options) -> Tree:
    return distill_stream(model, source, options)[0]


def distill_stream(model: Any, X: Any, options: Options, target: str | None = None) -> tuple[Tree, Teacher, Any]:
    """The tree, its teacher and the rows in memory. `target` is a column of true labels, in X or the future rows."""
    seed = options.seed()
    options, target = _with_target(replace(options, random_state=seed), X, target)
    by = options.by if options.future is None else None
    named = column_names(groups=options.groups, sample_weight=options.sample_weight, by=by)
    source = open_source(X) if is_dask(X) else model_rows(model, X, [*named, target] if target else named)
    sample, count = _sample(source, options)

    progress.tell("Reading the model")
    features, local = _teacher(model, sample.rows, options, target, [] if own_names(model) else named)
    weight = options.future_weight()
    if options.future is not None:  # a fault in these rows should not cost a whole fit
        check_rows(local, *options.future_rows, options.by, weight)
    client = cluster.current() if is_dask(X) else cluster.chosen()
    with ExitStack() as stack:
        teacher = stack.enter_context(_placed(local, client))
        if sample.rate < 1 and local.classes is not None:
            label = partial(_label, teacher, features)
            sample = with_rare_classes(source, sample, label, len(local.classes), not local.has_scores, seed)
        rows = sample.rows[features]
        if sample.weights is not None and (sample.has_new_class or _has_new_values(local, rows)):
            local = make_teacher(model, rows, threshold=options.threshold, task=options.task)
            teacher = stack.enter_context(_placed(local, client))
        tree = distill_table(teacher, rows, _per_row(options, sample, features), weight)
        if sample.weights is not None and count < 2**31:
            # The sample's own counts would overstate the rare classes, and later audits would read that as drift.
            counts = source.total(partial(_count, tree, teacher, features), "Counting each leaf's rows")
            counts = tree.splits.add_up(counts.reshape(len(tree.splits), -1)).astype(np.int32)
            tree = replace(tree, nodes=replace(tree.nodes, rows=counts.sum(axis=1, dtype=np.int64), counts=counts))
    if sample.rate < 1:
        more = ", with more rows of rare classes and weights that undo that" * (sample.weights is not None)
        tree.notes.append(f"Made from a random sample of {len(rows):,} of the {count:,} rows{more}.")
    return tree, local, rows


def model_rows(model: Any, path: Any, also: list[str]) -> Files:
    """Only the model's columns if the file has them by name, and their categories as the model spells them."""
    model = model.model if isinstance(model, Teacher) else model
    own = model_names(model)
    found = read_names(path, [*(own or ()), *also])
    own = own and model_names(model, found)  # LightGBM rewrites names, and the tree should have the file's
    known = {column.name: column for column in known_columns(model, found)}
    names = own if own and len(match_names(found, own)) == len(own) else found
    if names is found:  # a name of ours, in another case, stands for the file's
        spellings = match_names(found, [*known, *also])
        names = [spellings.get(name, name) for name in found]
    return Files(path, [known.get(name, name) for name in names], also, keep=())


def _with_target(options: Options, X: Any, target: str | None) -> tuple[Options, str | None]:
    """The options with the future's labels if it has them, and the target if X has it."""
    if target is None:
        return options, None
    ours, theirs = ([] if table is None else names_in(table, target) for table in (X, options.future))
    if target not in ours + theirs:
        raise unknown("column", target, ours + theirs)
    future = (options.future, target) if target in theirs else options.future
    return replace(options, future=future), target if target in ours else None


def _sample(source: Files | Partitions, options: Options) -> tuple[Sample, int]:
    columns, count = max(1, source.example().shape[1]), source.count()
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
        wanted = min(max(SAMPLE_ROWS, ROWS_PER_LEAF * options.max_leaves), MOST_ROWS, MOST_CELLS // columns)
    if count <= wanted:
        return Sample(source.whole(), 1.0), count
    return even_sample(source, wanted / count, options.random_state), count


def _bytes_needed(count: int, columns: int, synthetic: int | str) -> int:
    made = synthetic_rows(None, count, columns, 2, 0) if isinstance(synthetic, str) else synthetic
    return sum(rows * (columns * cell + row) for rows, (cell, row) in ((count, REAL_BYTES), (made, MADE_BYTES)))


def _teacher(
    model: Any, rows: pd.DataFrame, options: Options, target: str | None, spare: list[str]
) -> tuple[list[Any], Teacher]:
    """The columns to give the model, and the teacher. It gets the `spare` ones only if it fails without them."""

    def without(*names: str | None) -> tuple[list[Any], Teacher]:
        features = [name for name in rows.columns if str(name) not in names]
        teacher = make_teacher(model, rows[features], threshold=options.threshold, task=options.task)
        teacher.ask(rows[features].iloc[:100])
        return features, teacher

    if spare:
        with suppress(OneTreeError):
            return without(target, *spare)
    return without(target)


def _placed(teacher: Teacher, client: Any) -> AbstractContextManager[Teacher]:
    if client is None:
        return nullcontext(teacher)
    from onetree.distillation.remote import on_workers

    return on_workers(client, teacher)


def _has_new_values(teacher: Teacher, rows: pd.DataFrame) -> bool:
    coded = [j for j, column in enumerate(teacher.schema) if column.kind == "category"]
    return any((codes == UNSEEN).any() for codes in frames.encode_columns(teacher.schema, rows, coded))


def _per_row(options: Options, sample: Sample, features: list[Any]) -> Options:
    """The options with values in place of the names of columns that the model is not given."""
    rows, found = sample.rows, dict[str, Any]()
    if options.groups is not None:
        found["groups"] = column_of(rows, options.groups, "groups")
    if options.future is None and options.by is not None and options.by not in features:
        found["by"] = column_of(rows, options.by, "by")
    if options.sample_weight is not None or sample.weights is not None:
        undo = 1.0 if sample.weights is None else sample.weights
        found["sample_weight"] = read_weights(rows, options.sample_weight) * undo
    return replace(options, **found)


def _label(teacher: Teacher, features: list[Any], rows: pd.DataFrame) -> np.ndarray:
    rows = rows[features]
    # A matrix has no place for a category that the sample lacked, so then the model itself is asked.
    is_new = _has_new_values(teacher, rows)
    labels = (teacher.ask(rows) if is_new else teacher.answer(frames.encode(teacher.schema, rows))).labels
    assert labels is not None
    return labels


def _count(tree: Tree, teacher: Teacher, features: list[Any], batch: pd.DataFrame, start: int) -> np.ndarray:
    """Rows by the node at which they end and the model's class, flat."""
    k = len(tree.classes or ())
    cells = np.zeros(0, np.intp)
    if len(batch):
        labels = _label(teacher, features, batch)
        cells = (tree.router.route(batch[features]) * k + labels)[labels >= 0]
    return np.bincount(cells, minlength=len(tree.splits) * k)
