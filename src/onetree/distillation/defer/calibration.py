"""Deciding which leaves answer, so that the bounds hold on new rows.

One set of rows puts the leaves in order, from the surest. Another then finds the longest run of them for which an upper
confidence limit of the disagreement is within the bound, overall and for each class. Since the order is fixed before
that test, leaves that merely look good on the test's rows are not favoured.
"""

from typing import NamedTuple

import numpy as np

from onetree.distillation.defer.calibration_rows import CalibrationRows
from onetree.distillation.inputs.labelled import LabelledRows
from onetree.distillation.learning.validation import Validation
from onetree.distillation.options import Options
from onetree.evaluation.summary import CLASS_ALLOWANCE
from onetree.settings import SETTINGS
from onetree.tree import Tree
from onetree.tree.deferral import with_answering_leaves, with_pruning_loss
from onetree.tree.tree import FrontierPoint

CURVE_POINTS = 20


class LeafErrors(NamedTuple):
    """Sums over each leaf's rows, by the model's class: (leaves, classes). Regression has one class."""

    weight: np.ndarray
    wrong: np.ndarray  # the weight of the rows on which the leaf's answer is not the model's
    variance: np.ndarray  # of that: the sum of their squared weights
    row_weight: float  # of a typical row

    def upper_limits(self, order: np.ndarray, z: float, hidden: float = 0) -> np.ndarray:
        """Rates of wrong answers plus `z` standard errors, if the first leaf in that order answers, the first two, ...

        The first column is among the answered rows, with `hidden` more of them wrong. The others are among all the rows
        of each class.
        """
        weight, wrong, variance = (sums[order].cumsum(axis=0) for sums in (self.weight, self.wrong, self.variance))
        # z squared rows more keep a few rows from passing just because none of them happened to differ.
        upper = wrong.sum(axis=1) + z * np.sqrt(variance.sum(axis=1)) + (z**2 + hidden) * self.row_weight
        overall = _share(upper, weight.sum(axis=1), if_empty=1.0 * (z > 0))
        return np.column_stack([overall, _share(wrong + z * np.sqrt(variance), self.weight.sum(axis=0), if_empty=0)])


class Calibrated(NamedTuple):
    tree: Tree
    answered: float  # the share of the rows
    # How much of each bound the search's own choice of leaves would have used: over 1 breaks it.
    overall_use: float
    class_use: np.ndarray

    @property
    def worst_use(self) -> float:
        return max(self.overall_use, *self.class_use)


class Calibration(Validation):
    """Judges trees by the share of rows that they can answer within the bound."""

    measure = "the share answered"

    def __init__(self, chosen_by: CalibrationRows, options: Options) -> None:
        super().__init__(chosen_by.testing, "validation" if chosen_by.real is None else "synthetic")
        assert options.defer is not None
        self.chosen_by, self.bound, self.tolerance = chosen_by, options.defer, options.tolerance

    def fidelity(self, tree: Tree) -> float:
        return self.calibrate(tree).answered

    def frontier(self, tree: Tree) -> list[FrontierPoint]:
        return []  # every pruning keeps the bound, so fidelity does not tell them apart

    def calibrate(self, tree: Tree, surcharges: np.ndarray | None = None, keep_tests: bool = False) -> Calibrated:
        """`surcharges` make a wrong answer on some classes count for more. A leaf that a person set stays as it is.

        Unless `keep_tests`, a branch whose leaves all defer or all give one class becomes one leaf.
        """
        surcharges = np.zeros(max(2, len(tree.classes or ()))) if surcharges is None else surcharges
        proposed, is_set = ~tree.leaf_table.defers, tree.leaf_table.pinned
        order = _surest_first(self._errors(tree, self.chosen_by.ranking), proposed, surcharges)
        order = np.concatenate([np.flatnonzero(is_set & proposed), order[~is_set[order]]])
        tested = self._errors(tree, self.chosen_by.testing)
        others = self.chosen_by.real, self.chosen_by.blends
        errors = [tested, *(None if rows is None else self._errors(tree, rows) for rows in others)]

        use = self._use_of_bounds(errors, order, tree.n_leaves)
        holds = np.flatnonzero(use.max(axis=1, initial=0) <= 1)
        within_bound = holds[-1] + 1 if len(holds) else 0
        count = int(max(within_bound, np.count_nonzero(is_set & proposed)))
        if count > within_bound:
            tree = tree.with_warnings("The answers that a person set do not keep the bound of defer= by themselves.")
        answers = np.isin(np.arange(tree.n_leaves), order[:count])

        weight, wrong = (sums.sum(axis=1) / (tested.weight.sum() or 1) for sums in (tested.weight, tested.wrong))
        curve = _curve(weight[order], wrong[order], count)
        # Pruning takes leaves away, and must then hold the rest to the bound with the same margin as here.
        one_row = tested.row_weight / (tested.weight.sum() or 1)
        missed = wrong + one_row
        if count:
            missed *= use[count - 1, 0] * self.bound * weight[answers].sum() / missed[answers].sum()
        calibrated = with_answering_leaves(tree, answers, weight, missed, keep_tests)
        cost = min(1.0, SETTINGS.distill.first_defer_cost * self.bound)
        calibrated = with_pruning_loss(calibrated, cost).with_origin(defer_curve=curve)

        own_use = np.zeros(1 + len(surcharges))
        if proposed.any():
            own_use[: use.shape[1]] = self._use_of_bounds(errors, np.flatnonzero(proposed), tree.n_leaves)[-1]
        return Calibrated(calibrated, float(weight[answers].sum()), float(own_use[0]), own_use[1:])

    def why_nothing_is_answered(self) -> str:
        if self.chosen_by.real is None:
            return "with synthetic=0 the bound rests on real rows, which confirm it for no leaf."
        if len(self.chosen_by.real) * self.bound < SETTINGS.distill.unseen_rows_wrong:
            return f"X has too few rows to support a bound of {100 * self.bound:g}%. Give more, or raise defer."
        wider = "defer" if self.tolerance is None else "defer or tolerance"
        return f"no leaf was sure enough. Give more leaves or more rows, or raise {wider}."

    def _errors(self, tree: Tree, rows: LabelledRows) -> LeafErrors:
        routed, (labels, scores) = tree.route_matrix(rows.matrix), rows.answers
        if labels is None:
            assert scores is not None
            labels, is_wrong = np.zeros(len(rows), int), np.abs(routed.answers - scores[:, 0]) > self.tolerance
        else:
            is_wrong = routed.labels != labels
        k = len(tree.classes or [0])
        cells, wrong = tree.leaf_numbers[routed.nodes] * k + labels, rows.weights * is_wrong
        weight, wrong, variance = (
            np.bincount(cells, values, tree.n_leaves * k).reshape(-1, k) for values in (rows.weights, wrong, wrong**2)
        )
        return LeafErrors(weight, wrong, variance, float((rows.weights**2).sum() / (rows.weights.sum() or 1)))

    def _use_of_bounds(self, errors: list[LeafErrors | None], order: np.ndarray, n_leaves: int) -> np.ndarray:
        """For each run of leaves in this order, its disagreement over the bound: overall, and then for each class.

        `errors` are those on the testing rows, the real rows and their blends.
        """
        tuned, (tested, real, blended) = SETTINGS.distill, errors
        assert tested is not None
        bounds = np.append(self.bound, np.full(tested.weight.shape[1], CLASS_ALLOWANCE * self.bound))
        rates = tested.upper_limits(order, tuned.defer_confidence)
        if real is not None:
            real_rows = np.append(real.weight.sum(), real.weight.sum(axis=0)) / real.row_weight
            on_blends = rates if blended is None else blended.upper_limits(order, tuned.defer_confidence)
            may_relax = self.chosen_by.of_ensemble & (real_rows * bounds >= tuned.min_real_errors)
            on_blends = np.where(may_relax, on_blends, np.inf)
            # Synthetic rows stray from the data to where an ensemble is rough, and overstate the disagreement.
            rates = (rates - tuned.blend_weight * (rates - on_blends).clip(0)) * _caution(real_rows * bounds)
            rates[:, 0] += tuned.unseen_rows_wrong / (real_rows[0] + 1)  # a kind of row that X does not show at all
            if blended is not None:
                # Where the data is tightly packed, they overstate it many times. Then the real rows confirm the bound,
                # with an allowance for the tree's being fitted to them, provided that the blends do too.
                on_real = real.upper_limits(order, tuned.defer_confidence, tuned.hidden_errors_per_leaf * n_leaves)
                rates[:, 0] = np.minimum(rates[:, 0], np.maximum(on_real[:, 0], on_blends[:, 0]))
                # Near its training rows, a forest can be rougher than synthetic rows show.
                plain, upper = (blended.upper_limits(order, z)[:, 0] for z in (0, tuned.defer_confidence))
                has_memorised = real.upper_limits(order, 0)[:, 0] > tuned.memorised_ratio * plain
                rates[:, 0] = np.maximum(rates[:, 0], np.where(has_memorised, upper, plain))
            if not self.chosen_by.of_ensemble:
                rates = np.maximum(rates, real.upper_limits(order, 0))
        is_binding = bounds < 1
        is_binding[1:] &= self.tolerance is None
        return np.where(is_binding, rates / bounds, 0)


def _surest_first(ranking: LeafErrors, proposed: np.ndarray, surcharges: np.ndarray) -> np.ndarray:
    """The leaves by their rate of wrong answers. One imagined row decides for leaves that few rows reach."""
    wrong = ranking.wrong @ (1 + surcharges[: ranking.wrong.shape[1]])
    imagined = np.where(proposed, SETTINGS.distill.prior_leaf_error, 1.0) * ranking.row_weight
    return np.argsort((wrong + imagined) / (ranking.weight.sum(axis=1) + ranking.row_weight), kind="stable")


def _caution(allowed_errors: np.ndarray | float) -> np.ndarray:
    """Synthetic rows know only what the real ones show. This factor grows as the bound allows fewer real errors."""
    errors, (for_bias, for_chance) = np.maximum(allowed_errors, 0.25), SETTINGS.distill.small_table_caution
    return 1 + for_bias / errors + for_chance / np.sqrt(errors)


def _share(part: np.ndarray, whole: np.ndarray, if_empty: float) -> np.ndarray:
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), if_empty)


def _curve(weight: np.ndarray, wrong: np.ndarray, count: int) -> list[list[float]]:
    """The share answered and the agreement, if more or fewer leaves answered. The first `count` do."""
    answered, errors = weight.cumsum(), wrong.cumsum()
    if not len(answered):
        return []
    stops = np.searchsorted(answered, np.linspace(0, 1, CURVE_POINTS + 1)[1:]).clip(max=len(answered) - 1)
    stops = np.union1d(stops, [max(0, count - 1)])
    stops = stops[answered[stops] > 0]
    return np.column_stack([answered[stops].clip(max=1), 1 - errors[stops] / answered[stops]]).round(6).tolist()
