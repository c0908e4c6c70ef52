"""`audit`: ask the user's own model and the tree about the same rows, and compare."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from onetree.data import frames
from onetree.errors import ModelError, OneTreeError, check_choice
from onetree.evaluation.summary import Audit, Source
from onetree.tree import Tree

if TYPE_CHECKING:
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
    return audit_rows(
        tree, teacher_for(tree, model, X), X, y, source="given", by=by, sample_weight=sample_weight, n_jobs=n_jobs
    )


def teacher_for(tree: Tree, model: Any, X: Any) -> Teacher:
    """The model, set to answer in the tree's columns and classes and at its cut-off."""
    from onetree.teachers import Teacher, make_teacher

    if isinstance(model, Teacher):
        return model
    return make_teacher(model, X, threshold=tree.threshold, schema=tree.schema, classes=tree.classes)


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
    counter, table = Counter(tree), frames.as_table(X)
    extras = read_extras(tree, table, None if source == "holdout" else y, by, sample_weight)
    figures = Figures(counter, counter.count_table(teacher, table, extras, n_jobs))
    if source == "holdout":
        return audit_holdout(figures, teacher, table, extras, _title(by), sample_weight is not None, random_state)
    return figures.audit(source, _title(by), sample_weight is not None)


def _title(by: Any) -> str | None:
    if by is None or isinstance(by, str):
        return by
    name = getattr(by, "name", None)
    return name if isinstance(name, str) and name else "segment"
