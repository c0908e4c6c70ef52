"""The user's rows with the teacher's answers, and how some are set aside."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from onetree.errors import OneTreeError
from onetree.evaluation.rows import column_of, read_weights
from onetree.teachers import Answers


@dataclass(frozen=True)
class Rows:
    matrix: np.ndarray
    answers: Answers
    weights: np.ndarray
    groups: np.ndarray | None = None
    places: np.ndarray | None = None  # in the user's table

    def __len__(self) -> int:
        return len(self.matrix)

    def where(self, chosen: np.ndarray) -> "Rows":
        if chosen.all():
            return self
        answers = self.answers.take(chosen)
        groups, places = (None if part is None else part[chosen] for part in (self.groups, self.places))
        return Rows(self.matrix.T.compress(chosen, axis=1).T, answers, self.weights[chosen], groups, places)


def per_row(table: Any, option: Any, name: str) -> np.ndarray | None:
    """An option that gives a value per row, or names the column that does."""
    return None if option is None else column_of(table, option, name).to_numpy()


def scaled_weights(table: Any, option: Any) -> np.ndarray:
    """Weights whose mean, zeros aside, is 1."""
    weights = read_weights(table, option)
    if not weights.any():
        raise OneTreeError("sample_weight is zero for every row.")
    weights = weights / weights.max()
    return weights / weights[weights > 0].mean()


def set_aside(rows: Rows, share: float, rng: np.random.Generator) -> np.ndarray:
    """Mark about that share of the rows that have weight: whole groups, or that share of each class."""
    usable = np.flatnonzero(rows.weights > 0)
    aside = np.zeros(len(rows), bool)
    if len(usable) < 2:
        return aside
    if rows.groups is not None:
        codes, distinct = pd.factorize(rows.groups[usable], use_na_sentinel=False)
        if len(distinct) < 2:
            raise OneTreeError("All rows are in one group, so none can be set aside. Give future=, or holdout=0.")
        order = rng.permutation(len(distinct))
        count = np.abs(np.cumsum(np.bincount(codes)[order])[:-1] - share * len(usable)).argmin() + 1
        aside[usable] = np.isin(codes, order[:count])
        return aside
    order = rng.permutation(usable)
    if rows.answers.labels is not None:
        order = order[np.argsort(rows.answers.labels[order].astype(np.int16), kind="stable")]
    # Evenly spaced picks from rows sorted by class reach every class in proportion.
    count = min(max(1, round(share * len(order))), len(order) - 1)
    aside[order[((np.arange(count) + rng.random()) * len(order) / count).astype(int)]] = True
    return aside
