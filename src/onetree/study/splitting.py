"""Which rows train, which validate, and which stand for the future."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from onetree.errors import OneTreeError

CUTS = (0.70, 0.85)
Fold = tuple[np.ndarray, np.ndarray]  # the rows to fit on, and the rows to score


@dataclass(frozen=True)
class Splitter:
    """Lines rows up between 0 and 1, so that any stretch of the line is a fair part of them."""

    classes: np.ndarray | None  # each row's class
    groups: np.ndarray  # each row's group; in order of time if `is_timed`
    is_timed: bool
    seed: int

    def take(self, rows: np.ndarray) -> "Splitter":
        return replace(self, classes=None if self.classes is None else self.classes[rows], groups=self.groups[rows])

    def parts(self) -> list[np.ndarray]:
        """The training, validation and future rows."""
        rows = np.arange(len(self.groups))
        for stratify in True, False:
            part = np.digitize(self._places(rows, stratify), CUTS)
            if np.bincount(part, minlength=3).min() >= 2:
                return [rows[part == number] for number in range(3)]
        what = "times" if self.is_timed else "groups"
        raise OneTreeError(f"The {len(np.unique(self.groups))} {what} are too few or too uneven to split 70/15/15.")

    def folds(self, rows: np.ndarray, count: int) -> list[Fold]:
        """Folds of the given rows, as positions among them. In time, each is scored on rows after those it fits."""
        blocks = count + self.is_timed
        block = (self._places(rows, stratify=True) * blocks).astype(int)
        folds = [
            (np.flatnonzero(block < k if self.is_timed else block != k), np.flatnonzero(block == k))
            for k in reversed(range(blocks))
        ]
        folds = [(fit, held) for fit, held in folds if len(held) > 1 and len(fit) > 1]
        if self.classes is not None:
            folds = [(fit, held) for fit, held in folds if len(np.unique(self.classes[rows[fit]])) > 1]
        if not folds:
            raise OneTreeError("The training rows have too few groups, times or rows of each class to cross-validate.")
        return folds

    def _places(self, rows: np.ndarray, stratify: bool) -> np.ndarray:
        _, group, sizes = np.unique(self.groups[rows], return_inverse=True, return_counts=True)
        order = np.arange(len(sizes)) if self.is_timed else np.random.default_rng(self.seed).permutation(len(sizes))
        strata = np.zeros(len(sizes), int)
        if stratify and self.classes is not None and not self.is_timed:
            # A group counts as the rarest class in it.
            rarity = np.argsort(np.argsort(-np.bincount(self.classes[rows]), kind="stable"))
            np.maximum.at(strata, group, rarity[self.classes[rows]])
        places = np.empty(len(sizes))
        for stratum in np.unique(strata):
            members = order[strata[order] == stratum]
            places[members] = (np.cumsum(sizes[members]) - sizes[members] / 2) / sizes[members].sum()
        return places[group]


def make_splitter(
    frame: pd.DataFrame, classes: np.ndarray | None, time: str | None, group: str | None, seed: int
) -> Splitter:
    if time is not None and group is not None:
        raise OneTreeError("Split by time or by group, not both.")
    groups = np.arange(len(frame))
    if time is not None:
        if frame[time].dtype.kind not in "iufM":
            example = frame[time].iloc[0]
            raise OneTreeError(f"The time column {time!r} must hold numbers or dates like 2024-01-31, not {example!r}.")
        if frame[time].isna().any():
            raise OneTreeError(f"Data row {frame[time].isna().idxmax() + 1} has no value in the time column {time!r}.")
        groups = pd.factorize(frame[time], sort=True)[0]
    elif group is not None:
        codes = pd.factorize(frame[group])[0]
        groups = np.where(codes < 0, groups + len(frame), codes)  # a row with no group is on its own
    return Splitter(classes, groups, time is not None, seed)


@dataclass(frozen=True)
class Balancer:
    """Evens out the values of one column among the rows that a model is fitted on."""

    method: str | None
    values: np.ndarray  # each row's value, as a code
    weights: np.ndarray | None  # the user's own
    seed: int

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows to fit on, and their weights."""
        rows = rows if self.weights is None else rows[self.weights[rows] > 0]
        weights = None if self.weights is None else self.weights[rows]
        if self.method is None:
            return rows, weights
        _, value, counts = np.unique(self.values[rows], return_inverse=True, return_counts=True)
        if self.method == "weights":
            weights = np.ones(len(rows)) if weights is None else weights
            return rows, weights / np.bincount(value, weights)[value] * len(rows) / len(counts)
        order = np.random.default_rng(self.seed).permutation(len(rows))
        kept = np.sort(np.concatenate([order[value[order] == code][: counts.min()] for code in range(len(counts))]))
        return rows[kept], None if weights is None else weights[kept]
