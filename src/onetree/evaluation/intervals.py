"""Fidelity and its 95% interval, from sums. Uneven weights count as fewer rows (Kish's effective sample size)."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv, stdtrit

from onetree.evaluation.summary import Estimate, Interval

Z = 1.959963984540054
# What an estimate from blended rows may be off by, beyond chance: a share of the infidelity, and a fixed amount.
BLEND_SHARE, BLEND_FLOOR = 0.2, 0.005


def binomial(share: float, rows: float) -> Interval:
    """Clopper and Pearson's. Approximate intervals cover too little near 100%, where fidelity usually is."""
    hits, misses = share * rows, (1 - share) * rows
    low = float(betaincinv(hits, misses + 1, 0.025)) if hits > 1e-3 else 0.0
    return low, float(betaincinv(hits + 1, misses, 0.975)) if misses > 1e-3 else 1.0


def widen(estimate: Estimate, least: float) -> Estimate:
    slack, (low, high) = BLEND_SHARE * (1 - estimate.fidelity) + BLEND_FLOOR, estimate.interval
    return Estimate(estimate.fidelity, (max(least, low - slack), min(1.0, high + slack)))


def agreement_columns(weights: np.ndarray, agrees: np.ndarray) -> list[np.ndarray]:
    return [np.ones(len(weights)), weights, weights**2, weights * agrees]


def agreement(sums: Sequence[float]) -> Estimate:
    _, weight, squares, agreeing = sums
    share = min(1.0, agreeing / weight)
    return Estimate(share, binomial(share, weight * weight / squares))


def r_squared_columns(weights: np.ndarray, values: np.ndarray, errors: np.ndarray) -> list[np.ndarray]:
    """`values` should be centred roughly, so that little is lost when their mean is taken out."""
    e, v2, w2 = errors**2, values**2, weights**2
    first = [np.ones(len(weights)), weights, w2, weights * e, weights * values, weights * v2]
    return first + [w2 * term for term in (e * e, e, e * values, e * v2, values, v2, v2 * values, v2 * v2)]


def is_constant(weight: float, total: float, squares: float) -> bool:
    return squares / weight - (total / weight) ** 2 <= 1e-13 * squares / weight


def r_squared(sums: Sequence[float], tiny: float) -> Estimate:
    """The interval is the delta method's, on the logarithm of 1 - R², with Student's t for few or uneven errors.

    Against a constant, R² is 1 if the mean squared error is within `tiny` and otherwise 0, and says nothing.
    """
    _, weight, w2, e, v, v2 = sums[:6]
    rows, error, mean = weight * weight / w2, e / weight, v / weight
    if is_constant(weight, v, v2):
        return Estimate(float(error <= tiny), (0.0, 1.0))
    variance = v2 / weight - mean * mean
    ratio = error / variance
    # As with classes, a run of rows without error leaves room for a few unseen ones on which the tree is no help.
    unseen = 1 - binomial(1.0, rows)[0]
    ee, e0, ev, ev2, v1, vv, v3, v4 = (term / w2 for term in sums[6:])
    if error <= tiny or not ee:
        return Estimate(1 - ratio, (1 - max(ratio, unseen), 1.0))
    cross = ev2 - 2 * mean * ev + mean**2 * e0
    fourth = v4 - 4 * mean * v3 + 6 * mean**2 * vv - 4 * mean**3 * v1 + mean**4
    peak = ee / error / error
    spread = max(peak - 2 * cross / error / variance + fourth / variance / variance, 1.0)
    # The largest errors carry the sum, so their number sets the degrees of freedom.
    freedom = max(1.0, min(rows - 1, rows / peak))
    reach = min(float(stdtrit(freedom, 0.975)) * math.sqrt(spread / max(rows - 2, 1.0)), 5.0)
    # A sample tends to miss the rare large errors, so the low end allows for a few more of them.
    worst = ratio * math.exp(reach) * (1 + Z * Z * peak / rows)
    return Estimate(1 - ratio, (1 - max(worst, unseen), 1 - ratio * math.exp(-reach)))
