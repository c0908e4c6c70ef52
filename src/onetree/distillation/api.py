"""`distill`: from a model and its rows to an audited tree."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from onetree import progress
from onetree.data import frames
from onetree.data.sources import is_source
from onetree.distillation.fitting import fit_tree, without_identifiers
from onetree.distillation.options import DEFAULT_LEAVES, Options
from onetree.distillation.rows import Rows, per_row, scaled_weights, set_aside
from onetree.errors import OneTreeError
from onetree.evaluation import audit_rows
from onetree.evaluation.auditing import check_rows
from onetree.teachers import Teacher, make_teacher
from onetree.tree import Tree


def distill(
    model: Any,
    X: Any,
    *,
    max_leaves: int | None = DEFAULT_LEAVES,
    max_depth: int | None = None,
    fidelity: float | None = None,
    match: str = "label",
    threshold: float | None = None,
    exclude: Sequence[str | int] | str | None = None,
    monotonic: Mapping[Any, int] | None = None,
    min_samples_leaf: int | None = None,
    synthetic: int | str = "auto",
    holdout: float = 0.15,
    groups: Any = None,
    future: Any = None,
    by: Any = None,
    criterion: str = "auto",
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
    task: str | None = None,
    time_limit: float | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Tree:
    """One decision tree that follows a fitted model, with an audit of how well it does.

    Args:
        model: Anything fitted that has `predict`, or a function of the rows. It is never altered.
        X: Rows like those that the model will meet: a frame, an array, a sparse matrix, a path or a Dask frame.
        max_leaves: The most leaves. None is as faithful as possible, and repeats the model's class on the fitted rows.
        max_depth: The most tests on a path.
        fidelity: Give the smallest tree that reaches this, overall and on each class, in place of the default limit.
        match: "label" follows the model's class, "probability" its scores.
        threshold: Your cut-off on a binary model's probability, in place of its `predict`.
        exclude: Columns that the tree may not test. The model still gets them.
        monotonic: {column: 1 or -1}: the answer may only rise, or only fall, with the column.
        min_samples_leaf: The fewest real rows in a leaf.
        synthetic: How many made-up rows are added, for the model to label.
        holdout: The share of X that is set aside for the audit. With 0 there is no audit.
        groups: A value per row, or a column's name. Rows that share one stay on one side of the holdout.
        future: X or (X, y), new to both model and tree. It is audited in place of a holdout.
        by: A column's name, or a value per audited row, to give the audit per segment.
        criterion: "gini", "entropy" or "squared_error", for growing.
        sample_weight: A weight per row, or a column's name.
        class_weight: {class: weight} or "balanced", over the model's classes.
        task: "classification" or "regression", for a function whose answers could be either.
        time_limit: Seconds, after which the best tree so far is returned.
        random_state: The seed.
        n_jobs: Threads; all cores by default. It does not change the tree.
    """
    options = Options(**{name: value for name, value in locals().items() if name not in ("model", "X")})
    if is_source(X):
        return import_module("onetree.distillation.sources").distill_source(model, X, options)
    return distill_table(model, X, options, options.future_weight())


def distill_table(model: Any, X: Any, options: Options, future_weight: str | None) -> Tree:
    """`distill` on rows in memory. `model` may be a ready `Teacher`, and `future_weight` names a column."""
    started, options = time.monotonic(), replace(options, random_state=options.seed())
    progress.tell("Reading the model")
    table = frames.as_table(X)
    teacher = model
    if not isinstance(model, Teacher):
        teacher = make_teacher(model, X, threshold=options.threshold, task=options.task)
    future, truth = options.future_rows
    if future is not None:  # a fault in these rows should not cost a whole fit
        check_rows(teacher, future, truth, options.by, future_weight)

    progress.tell("Asking the model")
    matrix = frames.encode(teacher.schema, table, narrow=True, n_jobs=options.n_jobs)
    weights = scaled_weights(table, options.sample_weight)
    groups = per_row(table, options.groups, "groups")
    rows = Rows(matrix, teacher.answer(matrix, options.n_jobs), weights, groups, np.arange(len(matrix)))
    held = np.zeros(len(rows), bool)
    if future is None and options.holdout:
        held = set_aside(rows, options.holdout, np.random.default_rng([options.random_state, 0]))
    elif future is None and options.by is not None:
        raise OneTreeError("by= divides the audit, and with holdout=0 there is none. Give future= or a holdout.")
    segments = per_row(table, options.by, "by") if held.any() else None

    tree = fit_tree(teacher, table, rows.where(~held & (weights > 0)), options, started)
    progress.tell("Auditing")
    common = {"random_state": options.random_state, "n_jobs": options.n_jobs}
    if future is not None:
        audit = audit_rows(
            tree, teacher, future, truth, source="future", by=options.by, sample_weight=future_weight, **common
        )
        tree.audit_record = audit.to_dict()
    elif held.any():
        at = np.flatnonzero(held)
        by = options.by
        if segments is not None and not isinstance(by, str):
            by = by.iloc[at] if hasattr(by, "iloc") else segments[at]
        weighted = None if options.sample_weight is None else weights[at]
        audit = audit_rows(
            tree, teacher, frames.take(table, at), source="holdout", by=by, sample_weight=weighted, **common
        )
        tree.audit_record = audit.to_dict()
    elif options.holdout:
        tree.notes.append("There is no audit: one row cannot be both fitted and held out.")
    return without_identifiers(tree, len(rows))
