"""The tree that answers the most rows within the bound.

The learner gets one more choice for a leaf: defer, at a fixed cost for each row. That cost is a Lagrange multiplier. A
low one gives a cautious tree and a high one a bold tree, so a few searches move it until the bound is just met. The
bound itself does not rest on the search: `calibration.py` decides which leaves answer, on other rows.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from onetree.distillation.binned.training_data import TrainingData, bin_rows
from onetree.distillation.deadline import Deadline
from onetree.distillation.defer.calibration import Calibrated, Calibration
from onetree.distillation.defer.calibration_rows import real_calibration_rows, synthetic_calibration_rows
from onetree.distillation.deriving.finding import found_columns
from onetree.distillation.hold_out import set_aside
from onetree.distillation.inputs.labelled import LabelledRows
from onetree.distillation.learning.constraints import Constraints
from onetree.distillation.learning.learner import constrained, learn_binned, learn_tree
from onetree.distillation.learning.validation import Fit
from onetree.distillation.options import Options, Stream
from onetree.distillation.sampling.sampler import add_synthetic_rows
from onetree.errors import OneTreeError
from onetree.learn.dtypes import ENTROPY
from onetree.learn.training_set import BinnedTree, TrainingSet
from onetree.settings import SETTINGS
from onetree.teachers import Teacher


class DeferCosts(NamedTuple):
    """What deferring a row costs, as a share of what a wrong answer costs."""

    overall: float
    per_class: np.ndarray  # against a wrong answer on a row of each class: lower for a class whose own bound is tight

    @property
    def surcharges(self) -> np.ndarray:
        return self.overall / self.per_class - 1


class _WarmStart:
    """`learn_binned`, which with `is_warm` goes on from the tree that it found last, and so only adjusts that."""

    def __init__(self) -> None:
        self.is_warm = False
        self._last: BinnedTree | None = None

    def __call__(
        self,
        training: TrainingSet,
        leaves: int | None,
        has_synthetic: bool,
        options: Options,
        deadline: Deadline,
        start: BinnedTree | None,
    ) -> BinnedTree:
        if self.is_warm and options.start is None and self._last is not None and self._last.leaves > 1:
            start = self._last
        self._last = learn_binned(training, leaves, has_synthetic, options, deadline, start)
        return self._last


def deferring_tree(
    rows: LabelledRows, teacher: Teacher | None, constraints: Constraints, options: Options, deadline: Deadline
) -> Fit:
    """Search at a few costs, calibrate each tree, and keep the one that then answers most."""
    tuned, leaves = SETTINGS.distill, options.leaf_limit
    data, calibration = calibrating_rows(rows, teacher, options, deadline)
    if options.derived == "search":  # the sums do not depend on the cost, so one search for them serves every step
        found = found_columns(data, constrained(data, constraints), leaves, options, deadline)
        constraints, options = replace(constraints, derived=tuple(found.columns)), replace(options, derived="auto")

    costs, boldness, attempts, learner = _first_costs(data.rows, calibration.bound), 1, [], _WarmStart()
    steps = tuned.defer_steps if leaves and leaves <= tuned.max_tuned_leaves else tuned.large_defer_steps
    for share, is_warm in steps:
        priced, learner.is_warm = _with_costs(data, costs, options), is_warm
        tree = learn_tree(
            priced, leaves, constraints, replace(options, effort=share * options.effort), deadline, learner
        )
        calibrated = calibration.calibrate(tree, costs.surcharges)
        attempts.append((calibrated, priced))
        if calibrated.answered > 1 - calibration.bound or deadline.passed():
            break
        # A tree that is only adjusted may not move for a small change of cost, so such changes grow.
        is_stuck = is_warm and (attempts[-2][0].worst_use - 1) * (calibrated.worst_use - 1) > 0
        boldness = 2 * boldness if is_stuck else 1
        costs = _next_costs(costs, calibrated, calibration.bound, boldness, rows.classes is None)

    best, priced = max(attempts, key=lambda attempt: attempt[0].answered)
    tree = best.tree
    if not best.answered:
        tree = tree.with_warnings(f"The tree defers every row: {calibration.why_nothing_is_answered()}")
    return Fit(tree, priced, leaves, calibration)


def calibrating_rows(
    rows: LabelledRows, teacher: Teacher | None, options: Options, deadline: Deadline
) -> tuple[TrainingData, Calibration]:
    """The rows to learn from, and the calibration on other rows."""
    _check_tolerance(rows, options)
    # Synthetic rows have the texts of the fitted ones, so they cannot show that the bound holds on new texts.
    if options.synthetic == 0 or any(column.is_text for column in rows.schema):
        aside = set_aside(rows, SETTINGS.distill.defer_real_share, options.rng(Stream.VALIDATION))
        data = bin_rows(rows.where(~aside), teacher, options)
        chosen_by = real_calibration_rows(data.rows, rows.where(aside))
    else:
        data = add_synthetic_rows(bin_rows(rows, teacher, options), teacher, options.leaf_limit, options, deadline)
        assert teacher is not None
        chosen_by = synthetic_calibration_rows(data, teacher, options)
    return data, Calibration(chosen_by, options)


def _check_tolerance(rows: LabelledRows, options: Options) -> None:
    if rows.classes is None and options.tolerance is None:
        raise OneTreeError(
            "For regression, defer needs tolerance= (--tolerance): how far from the model's value still counts as "
            "agreeing, in the units of that value."
        )
    if rows.classes is not None and options.tolerance is not None:
        raise OneTreeError("tolerance is for regression. With classes, an answer agrees if it is the model's class.")


def _first_costs(rows: LabelledRows, bound: float) -> DeferCosts:
    tuned = SETTINGS.distill
    overall = min(tuned.first_defer_cost * bound, _highest_cost(bound))
    if rows.answers.labels is None:
        return DeferCosts(overall, np.full(2, overall))
    shares = np.bincount(rows.answers.labels, rows.weights, max(2, len(rows.classes or ()))) / rows.weights.sum()
    # A class's own bound is the tighter of the two where it has under a tenth of the rows, and under an even share.
    rarity = np.where(shares > 0, shares / min(0.1, 1 / np.count_nonzero(shares)), 1)
    return DeferCosts(overall, overall * rarity.clip(1 / tuned.max_defer_surcharge, 1))


def _next_costs(
    costs: DeferCosts, calibrated: Calibrated, bound: float, boldness: int, is_regression: bool
) -> DeferCosts:
    """Lower each cost whose bound the search overshot, and raise each that left room."""
    tuned = SETTINGS.distill
    step = tuned.max_defer_cost_step
    power = boldness * (tuned.defer_cost_power_for_values if is_regression else tuned.defer_cost_power)

    def factor(use: np.ndarray | float) -> np.ndarray:
        with np.errstate(over="ignore"):  # an infinite factor is clipped like any other
            return np.clip((tuned.aimed_use / np.maximum(use, 1e-9)) ** power, 1 / step, step)

    overall = costs.overall * float(factor(calibrated.overall_use))
    if is_regression:
        return DeferCosts(overall, np.full(2, overall))
    overall = min(overall, _highest_cost(bound))
    per_class = costs.per_class * factor(calibrated.class_use)
    return DeferCosts(overall, per_class.clip(overall / tuned.max_defer_surcharge, overall))


def _highest_cost(bound: float) -> float:
    return min(1.0, max(SETTINGS.distill.max_defer_cost, 3 * bound))


def _with_costs(data: TrainingData, costs: DeferCosts, options: Options) -> TrainingData:
    if options.tolerance is None:
        training = replace(data.training, defer_cost=costs.overall, surcharges=costs.surcharges)
        if options.criterion == "auto":
            training = replace(training, criterion=ENTROPY)  # it looks for nearly pure leaves, which Gini does not
        return replace(data, training=training)
    # Values are fitted by squared error. A leaf pays if normal errors of its size would miss at the first cost's rate.
    assert options.defer is not None
    first = _first_costs(data.rows, options.defer).overall
    deviation = options.tolerance / -ndtri(min(first, 0.5) / 2) / data.encoder.span
    cost = max(2 * deviation**2 * costs.overall / first, SETTINGS.distill.min_defer_variance)
    return replace(data, training=replace(data.training, defer_cost=cost))
