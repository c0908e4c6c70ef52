"""What the tree for a reader gives up: the fidelity that a larger tree reaches. The audit's rows play no part."""

from dataclasses import replace

import numpy as np

from onetree.distillation.deadline import Deadline
from onetree.distillation.learning.constraints import Constraints
from onetree.distillation.learning.learner import learn_tree
from onetree.distillation.learning.validation import Fit, Validation
from onetree.distillation.options import Options, Stream
from onetree.evaluation.text import percent
from onetree.settings import SETTINGS
from onetree.tree import Tree

FEWEST_ROWS = 50  # with fewer real rows and no synthetic ones, the comparison is only noise


def with_larger_tree_note(tree: Tree, fit: Fit, constraints: Constraints, options: Options, deadline: Deadline) -> Tree:
    """The tree with a note on a larger one's fidelity. That one has a short search, so the figure is a little low."""
    data, validation, leaves = fit.data, fit.validation, SETTINGS.learn.larger_leaves
    if not options.has_auto_size or tree.can_defer or deadline.passed(SETTINGS.distill.constraint_cost_by):
        return tree
    small, hasty = tree, replace(options, effort=min(options.effort, SETTINGS.learn.larger_effort), start=None)
    if validation.fidelity(tree) >= 1:
        return tree
    if options.derived == "search":  # the tree's own sums will do, and searching again would double the time
        hasty, constraints = replace(hasty, derived="auto"), replace(constraints, derived=tree.derived)
    if validation.source == "fitted":  # a larger tree always fits its own rows better, so both are tried on others
        if len(data.rows) < max(FEWEST_ROWS, 2 * (options.min_samples_leaf or 0)):
            return tree
        draws = options.rng(Stream.VALIDATION).random(len(data.rows)) * max(
            1, len(data.rows) / SETTINGS.learn.trial_rows
        )
        aside = draws < SETTINGS.distill.validation_share
        kept = ~aside & (draws < 1)
        validation, part = Validation(data.rows.where(aside), "validation"), data.real.take(np.flatnonzero(kept))
        data = replace(data, rows=data.rows.where(kept), codes=data.codes[kept], real=part, training=part)
        small = learn_tree(data, fit.leaves, constraints, hasty, deadline)
    large = learn_tree(data, leaves, constraints, replace(hasty, max_leaves=leaves), deadline)

    shown = "{:.3f}".format if tree.classes is None else percent
    before, after = validation.fidelity(small), validation.fidelity(large)
    measure = f"fidelity on {validation.source} rows"
    if after <= before or shown(after) == shown(before):
        return tree.with_notes(f"A larger tree, such as max_leaves={leaves}, would not raise {measure}.")
    return tree.with_notes(f"With max_leaves={leaves}, {measure} rises from {shown(before)} to about {shown(after)}.")
