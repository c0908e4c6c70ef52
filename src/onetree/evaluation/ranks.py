"""Statistics of order, from a histogram of bounded size: exact for small inputs, and close for any other."""

from dataclasses import dataclass

import numpy as np

from onetree.evaluation.summary import CalibrationBin
from onetree.evaluation.tally import Tally

SCORE_BITS = 52
MAX_GROUPS = 1024
TOP_SHARES = (0.01, 0.05, 0.1, 0.2)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Weight by group and score.

    A key is the group, then the score's leading bits. The fewest low bits are dropped that keep the entries within
    `limit`. That number depends on the rows as a whole and not on their batches.
    """

    tally: Tally
    limit: int
    dropped: int = 0

    @classmethod
    def of(cls, groups: np.ndarray, scores: np.ndarray, columns: list[np.ndarray], limit: int) -> "Ranking":
        bits = (scores + 0.0).view(np.int64)
        ordered = (np.where(bits < 0, ~bits ^ np.int64(-(2**63)), bits) >> 64 - SCORE_BITS) + 2 ** (SCORE_BITS - 1)
        return cls(Tally.of(groups.astype(np.int64) << SCORE_BITS | ordered, columns), limit)._bounded()

    def __add__(self, other: "Ranking") -> "Ranking":
        dropped = max(self.dropped, other.dropped)
        return Ranking(self._coarse(dropped) + other._coarse(dropped), self.limit, dropped)._bounded()

    def _coarse(self, dropped: int) -> Tally:
        return self.tally if dropped == self.dropped else self.tally.regroup(self.tally.keys >> dropped << dropped)

    def _bounded(self) -> "Ranking":
        keys = self.tally.keys
        if len(keys) <= self.limit:
            return self
        gaps = np.partition(keys[1:] ^ keys[:-1], -self.limit)
        dropped = int(gaps[-self.limit]).bit_length()
        return Ranking(self._coarse(dropped), self.limit, dropped)

    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each entry's group, the place of its score among the distinct scores, and its sums."""
        keys = self.tally.keys
        return keys >> SCORE_BITS, np.unique(keys & 2**SCORE_BITS - 1, return_inverse=True)[1], self.tally.sums()


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """The same order, with as many bits to tell apart scores near 1 as near 0."""
    clipped = probabilities.clip(0, 1)
    with np.errstate(divide="ignore"):
        return np.log(clipped / (1 - clipped))


def score_groups(scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rank of each leaf's score. In a very large tree neighbours share one, least so at the two ends."""
    distinct, places = np.unique(scores, return_inverse=True)
    if len(distinct) <= MAX_GROUPS:
        return places
    below = _middles(places, rows + 1e-3)
    return (np.arccos(1 - 2 * below) / np.pi * (MAX_GROUPS - 1)).astype(np.int64)


def _middles(places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each entry's rank as a share of the weight, with ties at their mean."""
    totals = np.bincount(places, weights)
    return ((np.cumsum(totals) - totals / 2) / totals.sum())[places]


def rank_correlation(ranking: Ranking) -> float | None:
    groups, places, (weights,) = ranking.entries()
    if groups[0] == groups[-1] or not places.any():
        return None
    a, b = _middles(groups, weights) - 0.5, _middles(places, weights) - 0.5
    spread = np.sqrt((weights * a * a).sum() * (weights * b * b).sum())
    return float(np.clip((weights * a * b).sum() / spread, -1, 1)) if spread else None


def top_overlaps(ranking: Ranking) -> list[float]:
    """For each of TOP_SHARES. Rows that tie at the edge count in part."""
    groups, places, (weights,) = ranking.entries()

    def inside(ranks: np.ndarray, room: float) -> np.ndarray:
        totals = np.bincount(ranks, weights)
        above = totals.sum() - np.cumsum(totals)
        return ((room - above[ranks]) / totals[ranks]).clip(0, 1)

    rooms = [share * weights.sum() for share in TOP_SHARES]
    return [min(1.0, float((weights * np.minimum(inside(groups, r), inside(places, r))).sum() / r)) for r in rooms]


def areas(ranking: Ranking) -> tuple[float, float] | None:
    """The area under the ROC curve and the average precision, where group 1 is the positives."""
    groups, places, (weights, _) = ranking.entries()
    if groups[0] == groups[-1]:
        return None
    negative, positive = (np.bincount(places, weights * (groups == group))[::-1] for group in (0, 1))
    found, raised = np.cumsum(positive), np.cumsum(positive + negative)
    auc = (negative * (found - positive / 2)).sum() / (found[-1] * negative.sum())
    return float(auc), float((positive * found / raised).sum() / found[-1])


def calibration(ranking: Ranking) -> tuple[CalibrationBin, ...]:
    groups, places, (weights, scores) = ranking.entries()
    bins = np.minimum(9, (10 * _middles(places, weights)).astype(int))
    sums = zip(*(np.bincount(bins, values).tolist() for values in (weights, scores, weights * groups)), strict=True)
    return tuple(CalibrationBin(w / float(weights.sum()), s / w, hits / w) for w, s, hits in sums if w)
