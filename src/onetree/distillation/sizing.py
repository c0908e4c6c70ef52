"""`fidelity=`: the smallest tree that reaches it on validation rows, overall and on each class."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.distillation.frontier import Validation
from onetree.distillation.rows import Rows
from onetree.distillation.student import Student
from onetree.evaluation import audit_rows
from onetree.evaluation.blending import blend
from onetree.evaluation.holdout import POOL
from onetree.teachers import Answers
from onetree.tree import Tree

SIZES = (8, 32, 128, 512, None)  # tried in turn
FEW_ROWS = 10  # a class with fewer validation rows is judged on its fitted rows too


def smallest_tree(
    student: Student, table: Any, aside: Rows, exclude: Sequence[int], monotonic: Mapping[int, int]
) -> tuple[Tree, Validation]:
    wanted, limit = student.options.fidelity, student.options.leaf_limit
    assert wanted is not None
    best, emphasis, validation = None, None, None
    learn = partial(student.learn, exclude=exclude, monotonic=monotonic)
    sizes = [size for size in SIZES if limit is None or (size is not None and size < limit)]
    for leaves in sizes if limit is None else [*sizes, limit]:
        student.gather(leaves)
        for _ in range(3):
            tree = learn(leaves, emphasis=emphasis)
            validation = validation or _validation(student, table, aside, tree)
            worst, pruned = validation.smallest(tree, wanted)
            if worst >= wanted:
                return _shrink(pruned, wanted, validation, partial(learn, emphasis=emphasis), student), validation
            best = max(best or (worst, pruned), (worst, pruned), key=lambda entry: entry[0])
            overall, per_class = validation.agreement(tree)
            if overall < wanted or leaves is None or student.clock.past():
                break
            # Enough rows agree, but a class is left behind: weigh each class by how far it falls short.
            short = np.ones(student.targets.slots)
            short[: len(per_class)] = ((1 - per_class) / max(1e-3, 1 - wanted)).clip(1, 4)
            emphasis = short if emphasis is None else emphasis * short
        if student.clock.past():
            break
    assert best is not None and validation is not None
    missed = f"No tree reached a fidelity of {wanted:g}{' on every class' if student.classes else ''}"
    best[1].notes.append(f"{missed}. This is the best one found, at {best[0]:.3f} on validation rows.")
    return best[1], validation


def _shrink(tree: Tree, wanted: float, validation: Validation, learn: Callable[[int], Tree], student: Student) -> Tree:
    """A tree that is searched for at its own size beats a pruned one, so a still smaller one may do."""
    for _ in range(2):
        if not 2 < tree.n_leaves <= 64 or student.clock.past():
            break
        worst, smaller = validation.smallest(learn(tree.n_leaves - 1), wanted)
        if worst < wanted:
            break
        tree = smaller
    return tree


def _validation(student: Student, table: Any, aside: Rows, tree: Tree) -> Validation:
    """The rows set aside or, where the model repeats their noise, blends of them: the same choice as the audit's."""
    teacher, seed = student.teacher, student.options.random_state
    if teacher is not None and aside.places is not None:
        audit = audit_rows(tree, teacher, frames.take(table, aside.places), source="holdout", random_state=seed)
        if audit.estimated:
            rng, parts = np.random.default_rng([seed, 6]), []
            for rows in np.array_split(rng.permutation(len(aside)), -(-len(aside) // POOL)):
                matrix = blend(tree.schema, aside.matrix[rows], tree.router.used, 2, rng)
                parts.append(Rows(matrix, teacher.answer(matrix), np.tile(aside.weights[rows], 2)))
            aside = _joined(parts)
    fitted, labels = student.rows, aside.answers.labels
    if labels is not None and fitted.answers.labels is not None:
        scarce = np.bincount(labels[labels >= 0], minlength=student.targets.slots) < FEW_ROWS
        extra = fitted.where(scarce[fitted.answers.labels])
        aside = _joined([aside, Rows(extra.matrix, extra.answers, extra.weights * len(aside) / len(fitted))])
    return Validation(aside)


def _joined(parts: list[Rows]) -> Rows:
    return Rows(
        np.vstack([part.matrix for part in parts]),
        Answers.join(part.answers for part in parts),
        np.concatenate([part.weights for part in parts]),
    )
