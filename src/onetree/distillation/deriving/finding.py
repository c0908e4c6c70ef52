"""The derived columns that `derived="auto"` and `derived="search"` add."""

import numpy as np

from onetree.distillation.binned.coding import Coding
from onetree.distillation.binned.training_data import TrainingData
from onetree.distillation.deadline import Deadline
from onetree.distillation.deriving.plain_forms import plain_columns
from onetree.distillation.deriving.trials import make_trial
from onetree.distillation.deriving.weighted_sums import Found, sum_columns
from onetree.distillation.options import Options, Stream
from onetree.learn.local_search import search_tree
from onetree.learn.training_set import BinnedTree, TrainingSet
from onetree.settings import SETTINGS
from onetree.tree.expressions.syntax import ARITHMETIC


def found_columns(
    data: TrainingData, training: TrainingSet, leaves: int | None, options: Options, deadline: Deadline
) -> Found:
    """`training` is the rows of `data` with their constraints."""
    tuned, is_search = SETTINGS.derived, options.derived == "search"
    # A model whose trees test the raw columns needs none, and with none its tree can be proven.
    if not (is_search or (options.derived == "auto" and data.ensemble is None)) or len(training) < tuned.least_rows:
        return Found([])
    operators: tuple[str, ...] = ARITHMETIC
    if options.leaf_model == "linear":  # a formula adds by itself
        operators = ("/", "*")
    if not (data.has_model or is_search):  # among dozens of candidates, true labels would favour one by chance
        operators = ()
    if not (options.effort or is_search):  # their trials would take longer than greedy growth
        operators = ()
    trial = make_trial(data, training, tuned.trial_rows, with_flags=is_search)
    plain = plain_columns(trial, operators, must_pay=not is_search)
    plain = [column for column in plain if column.name not in data.rows.schema.names]
    if not is_search:
        return Found(plain)
    size, rng = min(leaves or tuned.sum_leaves, tuned.sum_leaves), options.rng(Stream.DERIVED)

    def search(rows: TrainingSet, start: BinnedTree | None, share: float) -> BinnedTree:
        return search_tree(rows, size, rng, options.n_jobs, deadline.passed, start, effort=share * options.effort)

    found = sum_columns(make_trial(data, training, tuned.sum_rows, with_flags=True), plain, search, options.n_jobs)
    has_same_objective = options.leaf_model == "constant" and options.defer is None and not options.has_auto_size
    return found if has_same_objective and size == leaves else Found(found.columns)


def on_bins(tree: BinnedTree, coding: Coding) -> BinnedTree:
    """A tree that was found with the columns, with its cuts on the bins that they have on all the rows."""
    nodes = tree.nodes.copy()
    for node in nodes:
        if not np.isnan(node["threshold"]):
            node["cut"] = np.searchsorted(coding.bins[node["feature"]].low[1:], node["threshold"], side="right")
    return tree._replace(nodes=nodes)
