"""From a cut between two bins to a threshold in the user's units."""

import numpy as np

from onetree.distillation.binned.coding import Coding
from onetree.learn.binning import Bins, grain
from onetree.learn.training_set import BinnedTree
from onetree.tree.conditions import DAY


def place_thresholds(tree: BinnedTree, coding: Coding) -> BinnedTree:
    """The tree with each cut on a number or a date also written in the user's units."""
    nodes = tree.nodes.copy()
    feature = nodes["feature"]
    for j in np.unique(feature[feature >= 0]).tolist():
        if not coding.is_category[j]:
            at = np.flatnonzero(feature == j)
            cuts, places = np.unique(nodes["cut"][at], return_inverse=True)
            nodes["threshold"][at] = between_bins(coding.bins[j], cuts, coding.model_thresholds[j])[places]
    return tree._replace(nodes=nodes)


def between_bins(bins: Bins, cuts: np.ndarray, own: np.ndarray) -> np.ndarray:
    """For each cut, a short number that separates the same bins, near the teacher's `own` thresholds."""
    result, inside = np.full(len(cuts), np.inf), cuts < len(bins) - 1
    below, above = bins.high[cuts[inside]], bins.low[cuts[inside] + 1]
    with np.errstate(all="ignore"):
        # Next to an infinity, any number past the finite neighbour will do.
        finite = np.where(np.isfinite(below), below, np.where(np.isfinite(above), above, 0))
        low = np.where(np.isfinite(below), below, finite - np.maximum(1, np.abs(finite)))
        high = np.where(np.isfinite(above), above, finite + np.maximum(1, np.abs(finite)))
        aim, reach = low / 2 + high / 2, (high / 2 - low / 2) / 5
        first, last = np.searchsorted(own, below), np.searchsorted(own, above)
        aim[first < last] = own[(first + last)[first < last] // 2]
        if (unit := grain(bins.low[1:])) is not None:
            # New values will come in the same steps, so halfway between two steps is safest.
            steps = np.where(np.abs(aim / unit - np.round(aim / unit)) < 1e-9, np.round(aim / unit), aim // unit)
            aim = ((steps + 0.5) * unit).clip(low + unit / 2, high - unit / 2)
            is_time = unit % 60 == 0
            reach = np.where(is_time, 0, np.where(high - low > 50 * unit, reach / 5, unit / 100))
        # Keep clear of the float32 readings of both neighbours, where there is room.
        floor, ceiling = np.maximum(low, low.astype(np.float32)), np.minimum(high, high.astype(np.float32))
        floor, ceiling = np.where(floor < ceiling, [floor, ceiling], [low, high])
        margin = (ceiling - floor) / 20
        aim = np.where((floor < aim) & (aim < ceiling), aim, aim.clip(floor + margin, ceiling - margin))
        touching = np.where(below > -np.inf, below, np.nextafter(above, below))
        aim = np.where((below <= aim) & (aim < above), aim, touching)
        short = _roundings(aim)
        chosen = _first(short, (floor < short) & (short < ceiling) & (np.abs(short - aim) <= reach), aim)
        result[inside] = chosen if unit is None or unit < 1 else _on_whole_steps(chosen, unit, bins, below)
    return result


def _on_whole_steps(thresholds: np.ndarray, unit: float, bins: Bins, below: np.ndarray) -> np.ndarray:
    """Where the column has whole numbers or days, `<= 2` says what `<= 2.5` does, and is how people say it."""
    whole = thresholds // unit * unit
    are_days = unit % DAY == 0  # dates are never held in float32
    return np.where((below <= whole) & (are_days | readings_agree(whole, bins)), whole, thresholds)


def readings_agree(thresholds: np.ndarray, bins: Bins) -> np.ndarray:
    """Whether the float32 and the float64 reading of every value fall on the same side of each threshold."""
    values = np.concatenate([[-np.inf], np.union1d(bins.low[1:], bins.high[1:]), [np.inf]])
    after = np.searchsorted(values, thresholds, side="right").clip(1, len(values) - 1)
    with np.errstate(all="ignore"):
        agree = (values[after - 1].astype(np.float32) <= thresholds) & (values[after].astype(np.float32) > thresholds)
        if (unit := grain(bins.low[1:])) is not None:
            # A new row may equal the threshold, and 0.3 in float32 is more than 0.3.
            can_equal = np.abs(thresholds / unit - np.round(thresholds / unit)) < 1e-6
            agree &= ~can_equal | (thresholds.astype(np.float32) <= thresholds)
    return agree


def _roundings(values: np.ndarray) -> np.ndarray:
    """(roundings, values): each value to no digits, then one, and so on."""
    with np.errstate(all="ignore"):
        power = np.arange(-1, 16)[:, None] - np.floor(np.log10(np.abs(values).clip(1e-300)))
        scale = 10.0 ** np.abs(power)  # whole, so that dividing by it gives the nearest float to the short decimal
        return np.where(power >= 0, np.round(values * scale) / scale, np.round(values / scale) * scale) + 0.0


def _first(options: np.ndarray, allowed: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.where(allowed.any(axis=0), options[allowed.argmax(axis=0), np.arange(len(otherwise))], otherwise)
