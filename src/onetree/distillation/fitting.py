"""From answered rows to a finished tree: its size, its constraints and what they cost, and its frontier."""

from dataclasses import replace
from typing import Any

import numba
import numpy as np

from onetree.data import frames
from onetree.data.schema import Label, Schema
from onetree.distillation.budget import Clock
from onetree.distillation.coding import is_identifier
from onetree.distillation.frontier import Validation
from onetree.distillation.options import Options
from onetree.distillation.rows import Rows, set_aside
from onetree.distillation.sizing import smallest_tree
from onetree.distillation.student import Student
from onetree.errors import ModelError, OneTreeError
from onetree.evaluation.text import percent
from onetree.teachers import Teacher
from onetree.tree import Tree
from onetree.version import __version__

VALIDATION_SHARE, MOST_VALIDATION_ROWS = 0.2, 50_000  # real rows, for `fidelity=`
FRONTIER_ROWS = 10_000  # made-up rows, otherwise
ROW_NAMES = {"validation": "validation rows", "synthetic": "fresh made-up rows", "fitted": "the fitted rows"}


def fit_tree(teacher: Teacher, table: Any, rows: Rows, options: Options, started: float) -> Tree:
    labels = rows.answers.labels
    if labels is not None and labels.min() < 0:
        raise ModelError("The model gave a class that is not among those that it lists.")
    tree = fit_rows(teacher.schema, teacher.classes, table, rows, teacher, options, started)
    tree.origin["model"] = {"kind": teacher.kind, "fingerprint": teacher.fingerprint}
    return tree


def fit_rows(
    schema: Schema,
    classes: tuple[Label, ...] | None,
    table: Any,
    rows: Rows,
    teacher: Teacher | None,
    options: Options,
    started: float,
) -> Tree:
    exclude, monotonic = _constraints(schema, classes, table, options)
    clock, aside = Clock(started, options.time_limit), np.zeros(len(rows), bool)
    if options.fidelity is not None:
        share = min(VALIDATION_SHARE, MOST_VALIDATION_ROWS / len(rows))
        aside = set_aside(rows, share, np.random.default_rng([options.random_state, 5]))
    student = Student(schema, classes, rows.where(~aside), teacher, options, clock)
    if (least := options.min_samples_leaf or 0) > len(student.rows):
        raise OneTreeError(f"min_samples_leaf is {least:,}, but there are only {len(student.rows):,} rows to fit.")
    if aside.any():
        tree, validation = smallest_tree(student, table, rows.where(aside), exclude, monotonic)
        leaves: int | None = tree.n_leaves
        source = "validation"
    else:
        leaves = options.leaf_limit
        student.gather(leaves)
        tree = student.learn(leaves, exclude, monotonic)
        source = "fitted" if student.sampler is None else "synthetic"
        count = min(FRONTIER_ROWS, student.made_rows // 4 + 100)
        validation = Validation(rows if student.sampler is None else student.sampler.fresh(count))
    tree.frontier = validation.frontier(tree)
    # What a constraint costs is seen by fitting once more without it.
    for name, given, others in ("exclude", exclude, ([], monotonic)), ("monotonic", monotonic, (exclude, {})):
        if given and not clock.past(0.7):
            bound, free = validation.fidelity(tree), validation.fidelity(student.learn(leaves, *others))
            shown = percent if classes is not None else "{:.3f}".format
            constraint = f"{name}= ({', '.join(schema.names[j] for j in given)})"
            figures = f"{shown(bound)} with it and {shown(free)} without, on {ROW_NAMES[source]}"
            tree.notes.append(f"The cost of {constraint}: fidelity is {figures}.")
    if clock.ran_out:
        tree.notes.append(
            f"The time limit of {options.time_limit:g} s cut the work short. This is the best tree so far."
        )
    tree.origin = {
        "method": "direct" if teacher is None else "distill",
        "options": options.record(),
        "versions": {"onetree": __version__, "numpy": np.__version__, "numba": numba.__version__},
        "synthetic_rows": student.made_rows,
        "frontier_rows": source,
    }
    return tree


def _constraints(
    schema: Schema, classes: tuple[Label, ...] | None, table: Any, options: Options
) -> tuple[list[int], dict[int, int]]:
    monotonic = {schema.index(name): int(sign) for name, sign in (options.monotonic or {}).items() if sign}
    if monotonic and len(classes or ()) > 2:
        raise OneTreeError(f"monotonic needs values or two classes, but there are {len(classes or ())} classes.")
    for j in monotonic:
        if schema[j].kind == "category":
            raise OneTreeError(f"monotonic needs a column with an order, but {schema.names[j]!r} holds categories.")
    unread = set(frames.names_of(table) or ()) - set(schema.names)  # the model does not take them, so nor does the tree
    return [schema.index(name) for name in options.excluded if str(name) not in unread], monotonic


def without_identifiers(tree: Tree, rows: int) -> Tree:
    """The values of an identifier are the user's rows, so a tree that does not test it does not list them."""
    columns = tuple(
        replace(column, categories=())
        if is_identifier(column, rows) and column.name not in tree.used_features
        else column
        for column in tree.schema
    )
    return replace(tree, schema=replace(tree.schema, columns=columns))
