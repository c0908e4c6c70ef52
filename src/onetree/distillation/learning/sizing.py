"""`fidelity=`: the smallest tree that reaches it on validation rows, overall and on each class."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from onetree.distillation.binned.training_data import TrainingData, bin_rows
from onetree.distillation.deadline import Deadline
from onetree.distillation.hold_out import set_aside
from onetree.distillation.inputs.labelled import LabelledRows, join_rows
from onetree.distillation.learning.constraints import Constraints
from onetree.distillation.learning.learner import learn_tree
from onetree.distillation.learning.validation import Fit, Validation
from onetree.distillation.options import Options, Stream
from onetree.distillation.sampling.sampler import add_synthetic_rows
from onetree.evaluation.held_out import stand_ins
from onetree.settings import SETTINGS
from onetree.teachers import Teacher
from onetree.tree import Tree


def smallest_tree(
    rows: LabelledRows, teacher: Teacher | None, constraints: Constraints, options: Options, deadline: Deadline
) -> Fit:
    """Learn larger and larger trees, until a pruning of one reaches the fidelity."""
    tuned, wanted = SETTINGS.distill, options.fidelity
    assert wanted is not None
    share = min(tuned.validation_share, tuned.max_validation_rows / len(rows))
    aside = set_aside(rows, share, options.rng(Stream.VALIDATION))
    real = bin_rows(rows.where(~aside), teacher, options)
    learn = partial(learn_tree, constraints=constraints, options=options, deadline=deadline)
    attempts, emphasis, validation = list[tuple[float, Tree]](), np.ones(real.encoder.n_classes), None

    for leaves in _sizes(options.leaf_limit):
        data = add_synthetic_rows(real, teacher, leaves, options, deadline)
        for _ in range(tuned.reweighting_rounds):
            weighted = _with_class_weights(data, emphasis)
            tree = learn(weighted, leaves)
            validation = validation or _validation(rows.where(aside), real.rows, tree, teacher, options)
            worst, pruned = validation.smallest(tree, wanted)
            if worst >= wanted:
                tree = _shrink(pruned, wanted, validation, partial(learn, weighted), deadline)
                return Fit(tree, data, tree.n_leaves, validation)
            attempts.append((worst, pruned))
            overall, per_class = validation.agreement(tree)
            if overall < wanted or leaves is None or deadline.passed():
                break
            # Enough rows agree, but a class is left behind: weigh each class by how far it falls short.
            shortfall = (1 - per_class) / max(1e-3, 1 - wanted)
            emphasis[: len(per_class)] *= shortfall.clip(1, tuned.max_reweighting)
        if deadline.passed():
            break

    assert validation is not None
    worst, tree = max(attempts, key=lambda attempt: attempt[0])
    missed = f"No tree reached a fidelity of {wanted:g}{' on every class' if rows.classes else ''}"
    note = f"{missed}. This is the best one found, at {worst:.3f} on validation rows, with a margin for chance."
    return Fit(tree.with_notes(note), data, tree.n_leaves, validation)


def _sizes(limit: int | None) -> list[int | None]:
    return [*(size for size in SETTINGS.distill.sizes_to_try if limit is None or size < limit), limit]


def _with_class_weights(data: TrainingData, weights: np.ndarray) -> TrainingData:
    if (weights == 1).all():
        return data
    targets = data.training.targets.copy()
    targets["weight"] *= weights[targets["first"]]
    return replace(data, training=replace(data.training, targets=targets))


def _shrink(
    tree: Tree, wanted: float, validation: Validation, learn: Callable[[int], Tree], deadline: Deadline
) -> Tree:
    """Try fewer leaves. A tree that is searched for at its own size beats a pruned one, so a smaller one may do."""
    for _ in range(SETTINGS.distill.shrinking_rounds):
        if not 2 < tree.n_leaves <= SETTINGS.distill.max_shrunk_leaves or deadline.passed():
            break
        worst, smaller = validation.smallest(learn(tree.n_leaves - 1), wanted)
        if worst < wanted:
            break
        tree = smaller
    return tree


def _validation(
    aside: LabelledRows, fitted: LabelledRows, tree: Tree, teacher: Teacher | None, options: Options
) -> Validation:
    """The rows set aside, or their blends. A class of which they have few gets its fitted rows too."""
    if teacher is not None:
        rng = options.rng(Stream.BLENDS)
        aside = aside.other_rows(*stand_ins(tree, teacher, aside.matrix, aside.answers, aside.weights, rng))
    labels = aside.answers.labels
    if labels is not None and fitted.answers.labels is not None:
        counts = np.bincount(labels[labels >= 0], minlength=len(fitted.classes or ()))
        extra = fitted.where((counts < SETTINGS.distill.min_validation_rows_per_class)[fitted.answers.labels])
        aside = join_rows([aside, replace(extra, weights=extra.weights * len(aside) / len(fitted))])
    return Validation(aside, "validation")
