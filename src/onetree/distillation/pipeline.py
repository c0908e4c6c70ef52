"""The stages of `distill`, in order. Each takes values and returns values.

read rows -> wrap the model -> hold out -> bin -> sample and label -> learn -> finish the tree -> audit
"""

from typing import Any, NamedTuple

from onetree.data import frames
from onetree.distillation.binned.training_data import bin_rows
from onetree.distillation.deadline import Deadline
from onetree.distillation.defer.cost_search import deferring_tree
from onetree.distillation.deriving.word_columns import refuse_other_words, with_words_only
from onetree.distillation.finishing.final_audit import with_audit
from onetree.distillation.finishing.larger_tree import with_larger_tree_note
from onetree.distillation.finishing.missing_sides import with_missing_sides
from onetree.distillation.finishing.provenance import with_constraint_costs, with_provenance
from onetree.distillation.finishing.user_words import read_wording
from onetree.distillation.hold_out import hold_out
from onetree.distillation.inputs.earlier_tree import asking_as_start_did, columns_of, with_start_aligned
from onetree.distillation.inputs.labelled import LabelledRows, label_rows
from onetree.distillation.inputs.streamed import with_whole_counts
from onetree.distillation.inputs.user_input import open_inputs
from onetree.distillation.learning.constraints import Constraints, read_constraints
from onetree.distillation.learning.from_start import with_start_note
from onetree.distillation.learning.identifiers import with_identifier_warnings
from onetree.distillation.learning.learner import learn_tree
from onetree.distillation.learning.sizing import smallest_tree
from onetree.distillation.learning.validation import Fit, synthetic_validation
from onetree.distillation.options import Options
from onetree.distillation.sampling.sampler import add_synthetic_rows
from onetree.teachers import Teacher
from onetree.tree import Tree


class Distilled(NamedTuple):
    """A tree, with the teacher and the rows in memory that it came from. A report needs all three."""

    tree: Tree
    teacher: Teacher
    table: Any


def run_distill(model: Any, X: Any, options: Options, target: str | None = None) -> Distilled:
    """`distill` itself. `target` names a column of true labels in a file, which the model is not given."""
    options, deadline = asking_as_start_did(options.with_fixed_seed()), Deadline(options.time_limit)
    X = X if options.start is None else frames.rows_for_schema(options.start.schema, X)
    with open_inputs(model, X, options, target, columns_of(options.start)) as inputs:
        inputs, options = with_start_aligned(inputs, options)
        refuse_other_words(inputs.local_teacher, options)
        rows = label_rows(inputs, options.n_jobs)
        constraints = read_constraints(rows, inputs.table, options)
        wording = read_wording(rows, inputs.table, target if inputs.future is None else inputs.future.y, options)

        to_fit, held_out = hold_out(rows, inputs, options)
        tree = fit_tree(to_fit, inputs.teacher, constraints, options, deadline)

        tree = with_missing_sides(tree, to_fit, inputs.local_teacher, inputs.table, options)
        tree = with_identifier_warnings(tree, constraints.identifiers, to_fit, inputs.local_teacher, options)
        tree = with_words_only(tree, inputs.local_teacher)
        tree = with_whole_counts(tree, inputs).with_wording(**wording)
        tree = with_audit(tree, inputs, rows, held_out, options, earlier=options.start)
    return Distilled(tree, inputs.local_teacher, inputs.table)


def fit_tree(
    rows: LabelledRows, teacher: Teacher | None, constraints: Constraints, options: Options, deadline: Deadline
) -> Tree:
    """From labelled rows to a finished tree. With no teacher, the labels are true ones and no rows are added."""
    if options.defer is not None:
        fit = deferring_tree(rows, teacher, constraints, options, deadline)  # the same stages, at several costs
    elif options.fidelity is not None and len(rows) > 1:
        fit = smallest_tree(rows, teacher, constraints, options, deadline)  # the same stages, at several sizes
    else:
        data = bin_rows(rows, teacher, options)
        data = add_synthetic_rows(data, teacher, options.leaf_limit, options, deadline)
        tree = learn_tree(data, options.leaf_limit, constraints, options, deadline)
        fit = Fit(tree, data, options.leaf_limit, synthetic_validation(data))
    tree = with_start_note(with_constraint_costs(fit, constraints, options, deadline), options.start)
    tree = with_larger_tree_note(tree, fit, constraints, options, deadline)
    return with_provenance(tree, fit, teacher, options, deadline)
