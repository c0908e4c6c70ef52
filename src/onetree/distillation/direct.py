"""A tree straight from true labels, with no model between."""

from dataclasses import replace
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.data.schema import plain
from onetree.distillation.deadline import Deadline
from onetree.distillation.finishing.user_words import read_wording
from onetree.distillation.inputs.earlier_tree import aligned, asking_as_start_did, with_start
from onetree.distillation.inputs.labelled import LabelledRows, per_row, scaled_weights
from onetree.distillation.learning.constraints import read_constraints
from onetree.distillation.options import Options
from onetree.distillation.pipeline import fit_tree
from onetree.errors import OneTreeError
from onetree.evaluation.rows import column_of
from onetree.teachers import Answers
from onetree.tree import Tree


def learn_directly(X: Any, y: Any, *, regression: bool, **given: Any) -> Tree:
    """Takes the options of `distill` that shape a tree. The tree has no audit, as there is no model to follow."""
    options = asking_as_start_did(Options(**given).with_fixed_seed())
    options = replace(options, synthetic=0, holdout=0, defer=None, tolerance=None)
    if options.groups is not None and options.fidelity is None:
        raise OneTreeError("groups= keeps rows together when some are set aside, and with no teacher none are.")
    deadline, table = Deadline(options.time_limit), frames.as_table(X)
    rows = _with_true_labels(table, y, regression, options)
    if options.start is not None:
        start = aligned(options.start, rows.schema, rows.classes, table)
        options = with_start(options, start)
        rows = replace(rows, schema=start.schema, matrix=frames.encode(start.schema, table))
        if start.model_classes != rows.classes:
            raise OneTreeError(f"start has the classes {start.model_classes}, and y has only {rows.classes}.")
    if options.threshold is not None:
        if len(rows.classes or ()) != 2:
            raise OneTreeError("threshold needs two classes.")
        options = replace(options, match="probability")  # a cut-off needs accurate class shares
    constraints, wording = read_constraints(rows, table, options), read_wording(rows, table, y, options)
    return fit_tree(rows.where(rows.weights > 0), None, constraints, options, deadline).with_wording(**wording)


def _with_true_labels(table: Any, y: Any, regression: bool, options: Options) -> LabelledRows:
    schema, truth = frames.infer_schema(table), column_of(table, np.asarray(y), "y")
    if truth.isna().any():
        raise OneTreeError("y has missing values. Drop those rows.")
    if regression:
        classes, answers = None, Answers(None, truth.to_numpy(float)[:, None])
    else:
        distinct, labels = np.unique(truth.to_numpy(), return_inverse=True)
        classes = tuple(map(plain, distinct))
        answers = Answers(labels.astype(np.int32), (labels[:, None] == np.arange(len(classes))).astype(np.float32))
    weights, groups = scaled_weights(table, options.sample_weight), per_row(table, options.groups, "groups")
    matrix = frames.encode(schema, table, narrow=True, n_jobs=options.n_jobs)
    return LabelledRows(schema, classes, matrix, answers, weights, groups)
