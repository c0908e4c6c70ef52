"""`refit`: the same tests, with new counts, answers and audit."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.distillation.binned.training_data import TrainingData, bin_rows
from onetree.distillation.deadline import Deadline
from onetree.distillation.defer.cost_search import calibrating_rows
from onetree.distillation.deriving.word_columns import with_words_only
from onetree.distillation.finishing.final_audit import with_audit
from onetree.distillation.finishing.provenance import with_provenance
from onetree.distillation.finishing.rounding import with_whole_numbers
from onetree.distillation.hold_out import hold_out
from onetree.distillation.inputs.earlier_tree import column_options, columns_of, model_options, with_earlier_tree
from onetree.distillation.inputs.labelled import LabelledRows, label_rows
from onetree.distillation.inputs.streamed import with_whole_counts
from onetree.distillation.inputs.user_input import open_inputs
from onetree.distillation.learning.constraints import read_constraints
from onetree.distillation.learning.linear_leaves import with_formulas
from onetree.distillation.learning.validation import Fit, synthetic_validation
from onetree.distillation.options import OptionFields, Options
from onetree.distillation.pipeline import Distilled, fit_tree
from onetree.distillation.sampling.sampler import add_synthetic_rows
from onetree.errors import OneTreeError
from onetree.policy.findings import with_edit_cost, with_findings
from onetree.settings import SETTINGS
from onetree.teachers import Teacher
from onetree.tree import Leaf, Split, Tree, monotone
from onetree.tree.counting import fill_leaves, labelled_by_probability

# The tree itself holds these, or they belong to the run that made it.
NOT_INHERITED = ("class_names", "target_name", "labels", "monotonic", "exclude", "holdout", "time_limit", "fidelity")


def refit(
    tree: Tree,
    model: Any,
    X: Any,
    *,
    holdout: float | None = None,
    groups: Any = None,
    future: Any = None,
    by: Any = None,
    sample_weight: Any = None,
    synthetic: int | str | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Tree:
    """Keep a tree's tests, and renew its counts, probabilities, answers and audit.

    Answers that a person set stay as they are. The result warns of leaves that no row can reach or that break a
    constraint. For an edited tree, a note says what the edits cost in fidelity.

    Parameters
    ----------
    tree : Tree
        Fitted, edited or written by hand. Its cut-off, wording and the options that made it carry over.
    model : object
        The model to follow, which may be a later one.
    X : table, path or Dask DataFrame
        Rows like those that the model will meet.
    groups, future, by, sample_weight, n_jobs
        As for `distill`.
    holdout, synthetic, random_state : optional
        As for `distill`. By default they are those that made the tree, so that the same X has the same rows held out.

    Returns
    -------
    Tree

    Examples
    --------
    >>> import onetree, pandas as pd
    >>> X = pd.DataFrame({"age": list(range(20, 70)) * 4})
    >>> draft = onetree.distill(lambda rows: rows.age > 42, X).with_split(0, "age <= 40")
    >>> policy = onetree.refit(draft, lambda rows: rows.age > 42, X, holdout=0)
    >>> [(str(rule.conditions[0]), rule.rows) for rule in policy.rules()]
    [('age <= 40', 84), ('age >= 41', 116)]
    """
    given = {name: value for name, value in locals().items() if name not in ("tree", "model", "X")}
    return run_refit(tree, model, X, {name: value for name, value in given.items() if value is not None}).tree


def run_refit(tree: Tree, model: Any, X: Any, given: dict[str, Any], target: str | None = None) -> Distilled:
    """The stages of `distill`, with `_refitted` in place of learning."""
    if not isinstance(tree, Tree):
        raise OneTreeError(f"refit takes a Tree first, not a {type(tree).__name__}.")
    options, deadline = _options(tree, given), Deadline(None)
    X = frames.rows_for_schema(tree.schema, X)
    with open_inputs(model, X, options, target, columns_of(tree)) as inputs:
        inputs, draft = with_earlier_tree(inputs, tree)
        carried = column_options(tree, draft)
        monotonic = None if options.leaf_model == "linear" else carried["monotonic"]
        options = replace(options, exclude=carried["exclude"], monotonic=monotonic)
        rows = label_rows(inputs, options.n_jobs)
        to_fit, held_out = hold_out(rows, inputs, options)
        fit = _refitted(draft, to_fit, inputs.teacher, options, deadline)
        result = with_provenance(with_findings(fit.tree, options), fit, inputs.teacher, options, deadline)
        result = with_words_only(result, inputs.local_teacher)
        result = with_whole_counts(result.with_origin(method="refit"), inputs)
        result = with_audit(result, inputs, rows, held_out, options, earlier=tree)
        if tree.is_edited and (options.leaf_limit or np.inf) <= SETTINGS.distill.max_searched_leaves:
            # With the same rows, options and seed, this is the tree as it was before the edits.
            unedited = fit_tree(
                to_fit, inputs.teacher, read_constraints(rows, inputs.table, options), options, deadline
            )
            unedited = replace(unedited, classes=result.classes, renamed_from=result.renamed_from)
            result = with_edit_cost(result, with_audit(unedited, inputs, rows, held_out, options), fit.validation)
    return Distilled(result, inputs.local_teacher, inputs.table)


def _refitted(tree: Tree, rows: LabelledRows, teacher: Teacher, options: Options, deadline: Deadline) -> Fit:
    if options.defer is not None:
        data, calibration = calibrating_rows(rows, teacher, options, deadline)
        tree = calibration.calibrate(_refilled(tree, data, options), keep_tests=True).tree
        return Fit(tree, data, options.leaf_limit, calibration)
    data = add_synthetic_rows(bin_rows(rows, teacher, options), teacher, options.leaf_limit, options, deadline)
    return Fit(_refilled(tree, data, options), data, options.leaf_limit, synthetic_validation(data))


def _options(tree: Tree, given: dict[str, Any]) -> Options:
    """Those that made the tree, as far as it records them. The constraints follow once the columns are known."""
    recorded = tree.origin.get("options", {})
    was_learned = "max_leaves" in recorded  # and is not exact, or written by hand
    names = {field.name for field in fields(OptionFields)} - set(NOT_INHERITED)
    inherited = {name: value for name, value in recorded.items() if name in names and was_learned}
    if not was_learned or recorded.get("fidelity") or "pruned_from" in tree.origin:
        inherited["max_leaves"] = tree.n_leaves
    if tree.has_formulas:
        inherited["leaf_model"] = "linear"
    if recorded.get("holdout") and "future" not in given:
        inherited["holdout"] = recorded["holdout"]
    return Options(**(inherited | model_options(tree) | given)).with_fixed_seed()


def _refilled(tree: Tree, data: TrainingData, options: Options) -> Tree:
    """Answers come from the real and synthetic rows together, and counts and probabilities from the real ones."""
    origin = {key: value for key, value in tree.origin.items() if key == "edited"}
    threshold = data.encoder.threshold if tree.classes else None
    tree = replace(tree, notes=[], warnings=[], origin=origin, threshold=threshold)
    for rows, keep_answers in (data.decoded(SETTINGS.linear.decoded_cells), False), (data.rows, True):
        ends = tree.router.route_matrix(rows.matrix, options.n_jobs)
        tree = fill_leaves(tree, ends, *rows.answers, rows.weights, keep_answers=keep_answers)
    if options.match == "probability" and tree.has_probabilities:
        tree = labelled_by_probability(tree, tree.probabilities)
    if options.leaf_model == "linear":
        terms = [_most_terms(node, options) for node in tree.walk()]
        tree = with_formulas(tree, data, np.array(terms), list(map(tree.columns.index, options.excluded)))
    return with_whole_numbers(monotone.enforce(tree) if tree.monotonic else tree, data.rows.matrix)


def _most_terms(node: Split | Leaf, options: Options) -> int:
    """No leaf gets a longer formula than it had. A split's formula is read only after pruning."""
    if node.formula is not None:
        return len(node.formula.terms)
    return options.leaf_terms if isinstance(node, Split) else 0
