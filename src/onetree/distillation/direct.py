"""A tree straight from true labels, with no model between."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.data.schema import plain
from onetree.distillation.fitting import fit_rows, without_identifiers
from onetree.distillation.options import Options
from onetree.distillation.rows import Rows, per_row, scaled_weights
from onetree.errors import OneTreeError
from onetree.teachers import Answers
from onetree.tree import Tree


def learn_directly(X: Any, y: Any, *, regression: bool, **options: Any) -> Tree:
    """Takes the options of `distill` that shape a tree. The tree has no audit, as there is no model to follow."""
    started, settings = time.monotonic(), Options(**options)
    settings = replace(settings, random_state=settings.seed(), synthetic=0, holdout=0)
    table = frames.as_table(X)
    schema, truth = frames.infer_schema(table), per_row(table, np.asarray(y), "y")
    assert truth is not None
    if (truth != truth).any() or (truth.dtype == object and None in truth):
        raise OneTreeError("y has missing values. Drop those rows.")
    classes = None
    if regression:
        answers = Answers(None, truth.astype(float)[:, None])
    else:
        distinct, labels = np.unique(truth, return_inverse=True)
        classes = tuple(map(plain, distinct))
        answers = Answers(labels.astype(np.int32), (labels[:, None] == np.arange(len(classes))).astype(np.float32))
    if settings.threshold is not None:
        if len(classes or ()) != 2:
            raise OneTreeError("threshold needs two classes.")
        # A cut-off on the leaves' shares needs those shares to be good.
        settings = replace(settings, match="probability")
    weights = scaled_weights(table, settings.sample_weight)
    rows = Rows(frames.encode(schema, table), answers, weights, per_row(table, settings.groups, "groups"))
    tree = fit_rows(schema, classes, table, rows.where(weights > 0), None, settings, started)
    return without_identifiers(tree, len(rows))
