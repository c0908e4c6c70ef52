"""`Ensemble`: the trees of any library in one flat form, over the user's raw columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from onetree.data.schema import Label, Schema
from onetree.tree.splits import LEAF, Splits

Link = Literal["identity", "exp", "square", "softplus", "sigmoid", "softmax", "none"]


class Answers(NamedTuple):
    labels: np.ndarray | None  # int32 positions in `classes`, -1 for any other label; None for regression
    scores: np.ndarray | None  # float64: (rows, classes) probabilities or (rows, 1) values; None if there are none

    @staticmethod
    def join(pieces: Iterable["Answers"]) -> "Answers":
        return Answers(*(None if part[0] is None else np.concatenate(part) for part in zip(*pieces, strict=True)))

    def take(self, rows: np.ndarray) -> "Answers":
        return Answers(*(None if own is None else own[rows] for own in self))

    def put(self, rows: np.ndarray, others: "Answers") -> None:
        """Replace the answers of these rows."""
        for own, other in zip(self, others, strict=True):
            if own is not None:
                own[rows] = other


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A row's *sums* are `base` plus, for each tree, the values of the leaf that it reaches.

    Tree t owns the nodes from `roots[t]` up to the next root. Its leaf adds `values[value_row[leaf]]` to the sums
    from position `outputs[t]` on: one number for boosted trees, one per class for forests. Forests are not divided
    by their size here (`scale` does that), so leaves of 0 and 1 give whole sums and exact ties.

    The class is the first largest sum, or, where there is a `cut`, the second class if the *last* sum is `>= cut`.
    """

    schema: Schema
    classes: tuple[Label, ...] | None  # None for regression
    splits: Splits
    roots: np.ndarray  # int32 per tree, ascending
    outputs: np.ndarray  # int32 per tree
    value_row: np.ndarray  # int32 per node; 0 at inner nodes
    values: np.ndarray  # float64 (rows, width); leaves may share a row
    base: np.ndarray  # float64 per sum
    link: Link  # scores are link(scale * sums); every link rises with its sum
    scale: float
    cut: float | None
    tolerance: float  # the model's own rounding may flip a class that leads by less; 0 where sums are exact
    accepts_missing: np.ndarray  # bool per column; where False the model raises, and the stored side means nothing
    accepts_unseen: np.ndarray  # bool per column, likewise; False for number columns
    visits: float  # tests met by an average row, roughly

    @property
    def n_trees(self) -> int:
        return len(self.roots)

    @property
    def cost(self) -> float:
        """Node visits per row, roughly. A count, so that what is chosen by it repeats."""
        return self.visits + self.n_trees

    def leaf_values(self, leaves: np.ndarray) -> np.ndarray:
        """What each of these leaves adds to the sums, as (leaves, sums)."""
        first = self.outputs[np.searchsorted(self.roots, leaves, side="right") - 1]
        dense = np.zeros((len(leaves), len(self.base)))
        places = first[:, None] + np.arange(self.values.shape[1])
        np.put_along_axis(dense, places, self.values[self.value_row[leaves]], axis=1)
        return dense

    def thresholds(self, column: int) -> np.ndarray:
        """The finite thresholds on a column, sorted, once for each node that uses one."""
        return self._thresholds[column]

    @cached_property
    def _thresholds(self) -> list[np.ndarray]:
        splits = self.splits
        nodes = np.flatnonzero((splits.feature != LEAF) & (splits.set_start < 0) & np.isfinite(splits.threshold))
        columns = splits.feature[nodes].astype(np.min_scalar_type(len(self.schema)))
        ends = np.cumsum(np.bincount(columns, minlength=len(self.schema)))
        grouped = splits.threshold[nodes][np.argsort(columns, kind="stable")]
        return [np.sort(part) for part in np.split(grouped, ends[:-1])]

    def decide(self, sums: np.ndarray) -> np.ndarray:
        """The class position for each row of sums."""
        return (sums.argmax(axis=1) if self.cut is None else sums[:, -1] >= self.cut).astype(np.int32)

    def near_tie(self, sums: np.ndarray) -> np.ndarray:
        """The rows whose class only the model itself can settle."""
        if self.classes is None or not self.tolerance:
            return np.zeros(len(sums), bool)
        if self.cut is not None:
            return np.abs(sums[:, -1] - self.cut) < self.tolerance
        return (sums > sums.max(axis=1, keepdims=True) - self.tolerance).sum(axis=1) > 1

    def scores(self, sums: np.ndarray) -> np.ndarray | None:
        """Probabilities or values for each row of sums."""
        if self.link == "none":
            return None
        size = max(1, round(1 / self.scale))  # a forest divides by its size, which rounds unlike multiplying
        with np.errstate(over="ignore"):
            scores = _LINKS[self.link](sums / size if 1 / size == self.scale else sums * self.scale)
        if self.classes is not None and len(self.classes) == 2 and len(self.base) == 1:
            return np.hstack([1 - scores, scores])
        return scores / scores.sum(axis=1, keepdims=True) if self.link == "sigmoid" and self.classes else scores

    def answers(self, sums: np.ndarray) -> Answers:
        return Answers(None if self.classes is None else self.decide(sums), self.scores(sums))


_LINKS = {
    "identity": lambda margin: margin,
    "exp": np.exp,
    "square": lambda margin: margin * np.abs(margin),
    "softplus": lambda margin: np.logaddexp(0, margin),
    "sigmoid": special.expit,
    "softmax": lambda margin: special.softmax(margin, axis=1),
}
