"""`max_leaves=None` promises the model's class on every fitted row. This grows the leaves that still miss one."""

from dataclasses import replace

import numpy as np

from onetree.distillation.binned.coding import code_matrix
from onetree.distillation.binned.training_data import TrainingData
from onetree.distillation.deadline import Deadline
from onetree.distillation.finishing.assembly import assemble
from onetree.distillation.finishing.thresholds import place_thresholds
from onetree.distillation.learning.constraints import Constraints
from onetree.distillation.options import Options
from onetree.learn.training_set import BinnedTree

KEEP_EVERY_LEAF = -1e300  # as alpha


def fit_every_row(
    binned: BinnedTree, data: TrainingData, constraints: Constraints, options: Options, deadline: Deadline
) -> BinnedTree:
    """Split leaves until every real row has the model's class.

    Full growth can miss a row if two values share a bin, if only an identifier separates it, or on soft targets.
    """
    shares_bins = any((bins.low < bins.high).any() for bins in data.coding.bins)
    if options.defer is not None or not (shares_bins or constraints.identifiers or data.real.soft_targets):
        return binned
    while True:
        branches = {}
        for node, rows in _leaves_that_miss(binned, data, options.n_jobs):
            if deadline.passed():
                break
            branch = _grow_on(rows, binned.nodes["depth"][node], data, constraints, shares_bins)
            if branch.leaves > 1:
                # Its losses count real rows alone. Pruning needs them on the scale of the rest of the tree.
                branch.nodes["loss"] *= binned.nodes["loss"][node] / branch.nodes["loss"][0] or 1e-9
                branches[node] = branch
        if not branches:
            return binned
        binned = data.training.prune(binned.graft(branches), KEEP_EVERY_LEAF)


def _leaves_that_miss(binned: BinnedTree, data: TrainingData, n_jobs: int | None) -> list[tuple[int, np.ndarray]]:
    """Each leaf that may still be split and gives a real row the wrong class, with all its real rows."""
    tree = assemble(binned, data, n_jobs)
    routed = tree.route_matrix(data.rows.matrix, n_jobs)
    ends = routed.nodes
    wrong = np.unique(ends[routed.labels != data.rows.answers.labels])
    wrong = wrong[binned.nodes["depth"][wrong] < data.real.max_depth]
    order = np.argsort(ends, kind="stable")
    starts, stops = np.searchsorted(ends[order], [wrong, wrong + 1])
    return [(node, order[start:stop]) for node, start, stop in zip(wrong.tolist(), starts, stops, strict=True)]


def _grow_on(rows: np.ndarray, depth: int, data: TrainingData, constraints: Constraints, rebin: bool) -> BinnedTree:
    """A full tree on these real rows, with its thresholds placed. `rebin` gives them bins of their own."""
    coding, part = data.coding, replace(data.real.take(rows), soft_targets=False)
    if rebin:
        coding, codes = code_matrix(coding.schema, data.rows.matrix[rows], data.ensemble, False, 1)
        coding = replace(coding, category_orders=data.coding.category_orders)
        part = replace(part, codes=coding.for_learner(codes), cut_prior=coding.cut_prior)
    part = replace(part, columns=constraints.applied_to(coding.columns))
    return place_thresholds(part.grow(part.single_leaf(depth), splits=len(rows)), coding)
