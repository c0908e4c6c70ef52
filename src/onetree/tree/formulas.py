"""The formula of a linear leaf."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Term:
    """`coefficient` times a number clipped to `low` and `high`, or times 1 where a column has the category `code`."""

    feature: int  # the position in `Tree.columns`
    coefficient: float
    low: float = 0.0
    high: float = 1.0
    fill: float = 0.0  # stands in for a missing number
    code: int | None = None  # a missing or unseen category is not this one, so it counts as 0
    mean: float = 0.0  # of its input over the leaf's rows, rounded. Reasons measure a row's distance from it

    def input(self, values: Any) -> np.ndarray:
        """What the coefficient multiplies, from the column as it stands in a matrix."""
        values = np.asarray(values, float)
        if self.code is not None:
            return (values == self.code).astype(float)
        return np.where(np.isnan(values), self.fill, values.clip(self.low, self.high))


@dataclass(frozen=True)
class Formula:
    """The constant plus each term in turn, in float64, clipped to `low` and `high`."""

    constant: float
    terms: tuple[Term, ...]
    low: float
    high: float

    def __call__(self, columns: Mapping[int, Any], rows: np.ndarray) -> np.ndarray:
        """The value for some rows of the columns."""
        total = np.full(len(rows), self.constant)
        for term in self.terms:
            total += term.coefficient * term.input(np.asarray(columns[term.feature])[rows])
        return total.clip(self.low, self.high)
