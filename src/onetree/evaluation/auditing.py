"""`audit`: ask the user's own model and the tree about the same rows, and compare."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from onetree.data import frames
from onetree.data.schema import Column, Schema
from onetree.data.sources import Files, Partitions, column_names, is_source, open_source
from onetree.errors import ModelError, OneTreeError, check_choice
from onetree.evaluation.summary import Audit, Source
from onetree.tree import Tree

if TYPE_CHECKING:
    from onetree.evaluation.counts import Counter, Counts
    from onetree.teachers import Teacher


def audit(
    tree: Tree,
    model: Any,
    X: Any,
    y: Any = None,
    by: Any = None,
    sample_weight: Any = None,
    *,
    n_jobs: int | None = None,
) -> Audit:
    """Measure how far `tree` follows `model` on every row of X, which should be new to both.

    X is a table, a file, a folder of Parquet files, a glob or a Dask DataFrame. `y` (true labels), `by` (segments;
    dates count by month) and `sample_weight` are each a column's name or, for a table in memory, an array.
    """
    if not isinstance(tree, Tree):
        raise OneTreeError(f"audit takes a Tree first, not {type(tree).__name__}. Open a saved one with onetree.load.")
    example = _open(tree, model, X, y, by, sample_weight).example() if is_source(X) else X
    teacher = teacher_for(tree, model, _features(tree.schema, example, (y, by, sample_weight)))
    return audit_rows(tree, teacher, X, y, source="given", by=by, sample_weight=sample_weight, n_jobs=n_jobs)


def teacher_for(tree: Tree, model: Any, X: Any) -> Teacher:
    """The model, set to answer in the tree's columns and classes and at its cut-off."""
    from onetree.data.layout import Layout
    from onetree.teachers import Teacher, make_teacher

    if isinstance(model, Teacher):
        return model
    if X is not None and tree.schema.named and own_names(model) is None:
        # A model that knows its columns by position alone gets the tree's, in the tree's order.
        table = frames.as_table(X)
        if frames.names_of(table) not in (None, tree.schema.names):
            X = Layout(tree.schema, X).select(X)
    return make_teacher(model, X, threshold=tree.threshold, schema=tree.schema, classes=tree.classes)


def own_names(model: Any) -> list[str] | None:
    """`model_names`, for a ready teacher too."""
    from onetree.teachers import Teacher, model_names

    return model_names(model.model if isinstance(model, Teacher) else model)


def audit_rows(
    tree: Tree,
    teacher: Teacher,
    X: Any,
    y: Any = None,
    *,
    source: Source,
    by: Any = None,
    sample_weight: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Audit:
    """`audit` with a ready teacher. Held-out rows may be the model's training rows, so their `y` is not used."""
    from onetree.evaluation.counts import Counter
    from onetree.evaluation.figures import Figures
    from onetree.evaluation.holdout import audit_holdout
    from onetree.evaluation.rows import read_extras

    check_choice("source", source, ("holdout", "future", "given"))
    if (teacher.classes is None) != (tree.classes is None):
        gives = "values" if teacher.classes is None else "classes"
        raise ModelError(f"This is a {tree.task} tree, but the model gives {gives}. Is it this tree's model?")
    counter, title, weighted = Counter(tree), _title(by), sample_weight is not None
    if source == "holdout":
        table = frames.as_table(X)
        extras, table = (
            read_extras(tree, table, None, by, sample_weight),
            _features(tree.schema, table, (by, sample_weight)),
        )
        plain = Figures(counter, counter.count_table(teacher, table, extras, n_jobs))
        return audit_holdout(plain, teacher, table, extras, title, weighted, random_state)
    work = partial(_count, counter, teacher, (y, by, sample_weight), n_jobs)
    counts = _open(tree, teacher, X, y, by, sample_weight).total(work, "Auditing") if is_source(X) else work(X, 0)
    return Figures(counter, counts).audit(source, title, weighted)


def _count(counter: Counter, teacher: Teacher, options: tuple[Any, ...], n_jobs: int | None, X: Any, _: int) -> Counts:
    from onetree.evaluation.rows import read_extras

    table = frames.as_table(X)
    extras = read_extras(counter.tree, table, *options)
    return counter.count_table(teacher, _features(counter.tree.schema, table, options), extras, n_jobs)


def check_rows(teacher: Teacher, X: Any, y: Any, by: Any, sample_weight: Any) -> None:
    """Raise now what an audit of these rows would raise at their start."""
    from onetree.evaluation.rows import column_of, foreign_labels, read_truth, read_weights

    table = _open(teacher, teacher, X, y, by, sample_weight).example() if is_source(X) else frames.as_table(X)
    if not table.shape[0]:
        raise OneTreeError("There are no rows to audit: the table is empty.")
    if by is not None:
        column_of(table, by, "by")
    read_weights(table, sample_weight)
    if y is not None:
        truth = read_truth(teacher.classes, table, y)
        # The start of a file may hold just one label, and that one unknown.
        is_telling = not is_source(X) or column_of(table, y, "y").nunique() > 1
        if teacher.classes is not None and is_telling and not (truth >= 0).any():
            raise foreign_labels(teacher.classes)
    frames.encode(teacher.schema, _features(teacher.schema, frames.take(table, slice(1000)), (y, by, sample_weight)))


def _open(known: Tree | Teacher, model: Any, X: Any, y: Any, by: Any, sample_weight: Any) -> Files | Partitions:
    schema, classes = known.schema, known.classes
    also: list[Column | str] = [*column_names(by=by)]
    also += [Column(name) for name in column_names(sample_weight=sample_weight)]
    also += [Column(name, "category", classes) if classes else Column(name) for name in column_names(y=y)]
    # A later model may take columns that the tree's own did not.
    more = [name for name in own_names(model) or () if name not in schema.names]
    return open_source(X, [*schema, *more] if more and schema.named else schema, also, keep=())


def _features(schema: Schema, X: Any, options: tuple[Any, ...]) -> Any:
    """Columns that match by position must not count those that the options name."""
    if schema.named or not frames.is_pandas(X) or X.shape[1] == len(schema):
        return X
    named = {option for option in options if isinstance(option, str)} - set(schema.names)
    return X.loc[:, [str(name) not in named for name in X.columns]]


def _title(by: Any) -> str | None:
    if by is None or isinstance(by, str):
        return by
    name = getattr(by, "name", None)
    return name if isinstance(name, str) and name else "segment"
