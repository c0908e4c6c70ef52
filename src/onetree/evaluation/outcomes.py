"""True outcomes per leaf or segment, and where the model itself is clearly wrong."""

import math
from collections.abc import Callable, Sequence

from onetree.data.schema import Label
from onetree.evaluation import intervals
from onetree.evaluation.audited_tree import AuditedTree
from onetree.evaluation.counts import Counts
from onetree.evaluation.summary import Interval, Outcome
from onetree.settings import SETTINGS


def outcomes_of(
    tree: AuditedTree, counts: Counts, part: str, label_of: Callable[[int], Label | None]
) -> dict[int, Outcome]:
    """The outcome for each key of that part of the counts."""
    if part not in counts.parts:
        return {}
    tally = counts.parts[part]
    _, weight, _, total, squares, _, residuals = tally.totals()[:, 0].tolist()
    material = SETTINGS.audit.material_gap * math.sqrt(max(squares / weight - (total / weight) ** 2, 0.0))
    tail = intervals.TAIL / len(tally.keys)  # Bonferroni: a sound model gets a mark in one audit of twenty
    centre, found = 0.0 if tree.k else tree.centre, {}
    for key, sums in zip(tally.keys.tolist(), tally.sums().T.tolist(), strict=True):
        rows, observed, expected = intervals.effective_rows(sums), sums[3] / sums[1], sums[5] / sums[1]
        interval: Interval | None
        if not tree.k:
            interval = intervals.student(centre + observed, sums[4] / sums[1] - observed**2, rows)
            is_off = _mean_differs(sums, residuals / weight, tail)
        else:
            observed = min(observed, 1.0)
            interval, (low, high) = intervals.binomial(observed, rows), intervals.binomial(observed, rows, tail)
            # A model without probabilities claims only that its class is the likelier one.
            is_off = (
                not low <= expected <= high
                if counts.parts["has scores"]
                else (high < 0.5 < expected or expected < 0.5 < low)
            )
        is_off = is_off and rows >= SETTINGS.audit.rows_to_blame
        is_off = is_off and abs(observed - expected) > max(material, 1e-7 * abs(centre))
        found[key] = Outcome(round(sums[0]), label_of(key), centre + observed, interval, centre + expected, is_off)
    return found


def _mean_differs(sums: Sequence[float], overall_variance: float, tail: float) -> bool:
    """Whether the residuals' mean is beyond chance.

    A few rows of a skewed outcome often miss its large values, so their variance is taken to be at least that of all.
    """
    mean = (sums[3] - sums[5]) / sums[1]
    variance = max(sums[6] / sums[1] - mean**2, overall_variance)
    interval = intervals.student(mean, variance, intervals.effective_rows(sums), tail)
    return interval is not None and not interval[0] <= 0 <= interval[1]
