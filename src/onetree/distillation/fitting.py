"""From answered rows to a finished tree: its size, its constraints and what they cost, and its frontier."""

from importlib import metadata

import numpy as np

from onetree.data.schema import Label, Schema
from onetree.distillation.budget import Clock
from onetree.distillation.frontier import Validation
from onetree.distillation.options import Options
from onetree.distillation.rows import Rows, set_aside
from onetree.distillation.student import Student
from onetree.errors import ModelError, OneTreeError
from onetree.evaluation.blending import blend
from onetree.evaluation.text import percent
from onetree.teachers import Teacher
from onetree.tree import Tree
from onetree.version import __version__

VALIDATION_SHARE = 0.2
VALIDATION_ROWS = 10_000
SIZES = (8, 32, 128, 512, None)  # tried in turn for `fidelity=`


def fit_tree(teacher: Teacher, rows: Rows, options: Options, started: float) -> Tree:
    labels = rows.answers.labels
    if labels is not None and labels.min() < 0:
        raise ModelError("The model gave a class that is not among those that it lists.")
    tree = fit_rows(teacher.schema, teacher.classes, rows, teacher, options, started)
    tree.origin["model"] = {"kind": teacher.kind, "fingerprint": teacher.fingerprint}
    return tree


def fit_rows(
    schema: Schema,
    classes: tuple[Label, ...] | None,
    rows: Rows,
    teacher: Teacher | None,
    options: Options,
    started: float,
) -> Tree:
    exclude, monotonic = _constraints(schema, classes, options)
    if (options.min_samples_leaf or 0) > len(rows):
        raise OneTreeError(
            f"min_samples_leaf is {options.min_samples_leaf:,}, but there are only {len(rows):,} rows to fit."
        )
    clock, rng = Clock(started, options.time_limit), np.random.default_rng([options.random_state, 5])
    aside = np.zeros(len(rows), bool)
    if options.fidelity is not None:
        aside = set_aside(rows, min(VALIDATION_SHARE, 5 * VALIDATION_ROWS / len(rows)), rng)
    student = Student(schema, classes, rows.where(~aside), teacher, options, clock)
    if aside.any():
        leaves, validation, source = options.leaf_limit, _validation(student, rows.where(aside), rng), "validation"
        tree = _smallest(student, validation, exclude, monotonic)
        leaves = tree.n_leaves
    else:
        leaves = options.leaf_limit
        student.gather(leaves)
        tree = student.learn(leaves, exclude, monotonic)
        source = "fitted" if student.sampler is None else "synthetic"
        count = min(VALIDATION_ROWS, (len(student.problem) - len(rows)) // 4 + 100)
        validation = Validation(rows if student.sampler is None else student.sampler.fresh(count))
    tree.frontier = validation.frontier(tree)
    # What a constraint costs is seen by fitting once more without it.
    for name, given, others in (("exclude", exclude, ([], monotonic)), ("monotonic", monotonic, (exclude, {}))):
        if given and not clock.past(0.7):
            free, bound = (validation.fidelity(t) for t in (student.learn(leaves, *others), tree))
            shown = percent if classes is not None else "{:.3f}".format
            names = ", ".join(schema.names[j] for j in given)
            cost = f"{shown(bound)} with it, {shown(free)} without" if free > bound else "it cost nothing"
            tree.notes.append(f"Fidelity on {source} rows under {name}= ({names}): {cost}.")
    if clock.ran_out:
        tree.notes.append(
            f"The time limit of {options.time_limit:g} s cut the work short. This is the best tree so far."
        )
    versions = {"onetree": __version__} | {name: metadata.version(name) for name in ("numpy", "numba")}
    method = "direct" if teacher is None else "distill"
    tree.origin = {"method": method, "options": options.record(), "versions": versions, "frontier_rows": source}
    tree.origin["synthetic_rows"] = len(student.problem) - len(student.real)
    return tree


def _constraints(
    schema: Schema, classes: tuple[Label, ...] | None, options: Options
) -> tuple[list[int], dict[int, int]]:
    monotonic = {schema.index(name): int(sign) for name, sign in (options.monotonic or {}).items() if sign}
    if monotonic and len(classes or ()) > 2:
        raise OneTreeError(f"monotonic needs values or two classes, but there are {len(classes or ())} classes.")
    for j in monotonic:
        if schema[j].kind == "category":
            raise OneTreeError(f"monotonic needs a column with an order, but {schema.names[j]!r} holds categories.")
    return [schema.index(name) for name in options.excluded], monotonic


def _validation(student: Student, aside: Rows, rng: np.random.Generator) -> Validation:
    return Validation(aside)


def _smallest(student: Student, validation: Validation, exclude: list[int], monotonic: dict[int, int]) -> Tree:
    """The smallest tree that reaches the wanted fidelity, overall and on each class."""
    options, best, emphasis = student.options, None, None
    assert options.fidelity is not None
    limit = options.leaf_limit
    for leaves in [size for size in SIZES if limit is None or (size is not None and size < limit)] + [limit] * bool(
        limit
    ):
        student.gather(leaves)
        for _ in range(3):
            tree = student.learn(leaves, exclude, monotonic, emphasis)
            worst, pruned = validation.smallest(tree, options.fidelity)
            if worst >= options.fidelity:
                return pruned
            if best is None or worst > best[0]:
                best = worst, pruned
            overall, per_class = validation.agreement(tree)
            if overall < options.fidelity or student.clock.past():
                break
            # Enough rows agree, but a class is left behind: weigh each class by how far it falls short.
            short = ((1 - per_class) / max(1e-3, 1 - options.fidelity)).clip(1, 4)
            emphasis = short if emphasis is None else emphasis * short
        if student.clock.past():
            break
    assert best is not None
    wanted = f"No tree reached a fidelity of {options.fidelity:g}{' on every class' if student.classes else ''}"
    best[1].notes.append(f"{wanted}. This is the best one found, at {best[0]:.3f} on validation rows.")
    return best[1]
