"""`influence`: a bagged forest's prediction is a weighted mean of training labels, and these are the weights."""

from dataclasses import dataclass
from typing import Any, overload

import numpy as np
import pandas as pd

from onetree.data import frames
from onetree.data.schema import Label, plain
from onetree.errors import OneTreeError, check_count
from onetree.exact.bags import BaggedForest
from onetree.exact.proof import plain_data
from onetree.tree.conditions import readable
from onetree.tree.wording import show_value

PRINTED_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Influence:
    """The training rows behind one prediction.

    Attributes
    ----------
    weights : ndarray
        One for each training row. They add up to 1.
    labels, index
        Those of the training rows.
    prediction
        The model's. For regression it is `weights @ labels`.
    probabilities : dict or None
        The weight of each class.

    Examples
    --------
    >>> import onetree
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> behind = onetree.influence(model, X, y, [1])
    >>> behind.weights.tolist()
    [0.5, 0.5, 0.0]
    """

    weights: np.ndarray
    labels: np.ndarray
    index: pd.Index
    prediction: Any
    probabilities: dict[Label, float] | None

    def top(self, count: int | None = PRINTED_ROWS) -> pd.DataFrame:
        """Give the training rows with the most weight.

        Parameters
        ----------
        count : int or None, default 10
            None gives every row with any weight.

        Returns
        -------
        DataFrame
            Each row's position, weight and label.

        Examples
        --------
        >>> import onetree
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
        >>> model = DecisionTreeClassifier().fit(X, y)
        >>> behind = onetree.influence(model, X, y, [1])
        >>> behind.top().row.tolist()
        [0, 1]
        """
        if count is not None:
            check_count("count", count)
        rows = _heaviest(self.weights)[:count]
        return pd.DataFrame({"row": rows, "weight": self.weights[rows], "label": self.labels[rows]}, self.index[rows])

    def to_dict(self) -> dict[str, Any]:
        """Give the result as values that JSON can hold.

        Returns
        -------
        dict

        Examples
        --------
        >>> import onetree
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
        >>> model = DecisionTreeClassifier().fit(X, y)
        >>> behind = onetree.influence(model, X, y, [1])
        >>> len(behind.to_dict()["rows"])
        2
        """
        rows = self.top(None).to_dict("records")
        return plain_data({"prediction": self.prediction, "probabilities": self.probabilities, "rows": rows})

    def __str__(self) -> str:
        show, top = show_value if self.probabilities is None else readable, self.top()
        count = np.count_nonzero(self.weights)
        lines = [f"{count:,} of {len(self.weights):,} training rows make the prediction {show(self.prediction)}."]
        if count > len(top):
            lines[0] += f" These {len(top)} carry {top.weight.sum():.0%} of the weight:"
        lines.append(f"  {'row':>8}  weight  label")
        lines += [f"  {row:>8}  {weight:6.1%}  {show(label)}" for row, weight, label in top.itertuples(index=False)]
        return "\n".join(lines)

    __repr__ = __str__


@dataclass(frozen=True, eq=False, repr=False)
class Reach:
    """The predictions that one training row moves.

    Attributes
    ----------
    training_row : int
    label
        That row's.
    weights : ndarray
        Its share in the prediction for each row that was asked about.
    shifts : ndarray
        How far it moves each value, or each probability of its own class, from what the same splits give without it.
    index : Index
        Of the rows that were asked about.

    Examples
    --------
    >>> import onetree
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> moved = onetree.influence(model, X, y, X, training_row=0)
    >>> moved.weights.tolist()
    [0.5, 0.5, 0.0]
    """

    training_row: int
    label: Any
    weights: np.ndarray
    shifts: np.ndarray
    index: pd.Index

    def top(self, count: int | None = PRINTED_ROWS) -> pd.DataFrame:
        """Give the rows whose prediction it moves furthest.

        Parameters
        ----------
        count : int or None, default 10
            None gives every row with any weight.

        Returns
        -------
        DataFrame
            Each row's position, weight and shift.

        Examples
        --------
        >>> import onetree
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
        >>> model = DecisionTreeClassifier().fit(X, y)
        >>> moved = onetree.influence(model, X, y, X, training_row=0)
        >>> moved.top().row.tolist()
        [0, 1]
        """
        if count is not None:
            check_count("count", count)
        rows = _heaviest(self.weights)
        rows = rows[np.argsort(-np.abs(self.shifts[rows]), kind="stable")][:count]
        return pd.DataFrame({"row": rows, "weight": self.weights[rows], "shift": self.shifts[rows]}, self.index[rows])

    def __str__(self) -> str:
        lines = [
            f"Training row {self.training_row} ({readable(self.label)}) has a share in "
            f"{np.count_nonzero(self.weights):,} of {len(self.weights):,} predictions."
        ]
        table = [
            f"  {row:>8}  {weight:6.1%}  {shift:+.3g}" for row, weight, shift in self.top().itertuples(index=False)
        ]
        return "\n".join(lines + [f"  {'row':>8}  weight  shift"] * bool(table) + table)

    __repr__ = __str__


@overload
def influence(
    forest: Any, X_train: Any, y_train: Any, row: Any, *, training_row: None = None, sample_weight: Any = None
) -> Influence: ...
@overload
def influence(
    forest: Any, X_train: Any, y_train: Any, row: Any, *, training_row: int, sample_weight: Any = None
) -> Reach: ...
def influence(
    forest: Any, X_train: Any, y_train: Any, row: Any, *, training_row: int | None = None, sample_weight: Any = None
) -> Influence | Reach:
    """Find the training rows behind a bagged forest's prediction, with weights that reproduce it.

    Parameters
    ----------
    forest : object
        A random forest, extra trees, bagged trees or a single tree of scikit-learn, also in a pipeline.
    X_train, y_train : table, array
        The rows and labels that it was fitted on, in the same order.
    row : dict, Series, list or table
        One row, or with `training_row` any number.
    training_row : int, optional
        A position in `X_train`. The result then says which predictions that training row moves, and how far.
    sample_weight : array, optional
        What `fit` was given.

    Returns
    -------
    Influence, or Reach with `training_row`

    Examples
    --------
    >>> import onetree
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X, y = [[1], [2], [9]], [10, 20, 90]
    >>> model = DecisionTreeRegressor(max_depth=1).fit(X, y)
    >>> onetree.influence(model, X, y, [0]).weights.tolist()
    [0.5, 0.5, 0.0]
    """
    trained, table = BaggedForest(forest, X_train, y_train, sample_weight), frames.as_table(row)
    if training_row is not None:
        check_count("training_row", training_row, least=0)
        if training_row >= len(trained.y):
            raise OneTreeError(f"training_row is a position from 0 to {len(trained.y) - 1:,}, not {training_row:,}.")
        return _reach(trained, table, int(training_row))
    if table.shape[0] != 1:
        raise OneTreeError(f"influence takes one row, not {table.shape[0]:,}, unless training_row is given.")
    weights = np.zeros(len(trained.y))
    for bag in trained.bags(table):
        share = bag.weight * (bag.leaves == bag.asked[0])
        weights += share / share.sum() / len(trained.trees)
    # Ask the model, since with a tie or a cut-off its class need not be the one with the most weight.
    prediction = plain(trained.predict(table)[0])
    shares = trained.classes and dict(zip(trained.classes, (weights @ trained.targets).tolist(), strict=True))
    return Influence(weights, trained.y, _index(trained.X), prediction, shares or None)


def _reach(trained: BaggedForest, table: Any, i: int) -> Reach:
    weights, shifts = np.zeros((2, table.shape[0]))
    k = int(trained.targets[i].argmax())
    target = trained.targets[i, k]
    for tree, weight, leaves, asked in trained.bags(table):
        if not weight[i]:
            continue
        leaf = rest = leaves[i]
        if leaf and np.count_nonzero(weight[leaves == leaf]) == 1:  # alone in its leaf, so the last split would go
            rest = int(np.argmax((tree.children_left == leaf) | (tree.children_right == leaf)))
        total, mean = tree.weighted_n_node_samples, tree.value[:, 0, k]
        others = total[rest] - weight[i]
        without = (total[rest] * mean[rest] - weight[i] * target) / others if others > 0 else mean[leaf]
        weights[asked == leaf] += weight[i] / total[leaf]
        shifts[asked == leaf] += mean[leaf] - without
    return Reach(i, plain(trained.y[i]), weights / len(trained.trees), shifts / len(trained.trees), _index(table))


def _heaviest(weights: np.ndarray) -> np.ndarray:
    return np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]


def _index(table: Any) -> pd.Index:
    return table.index if frames.is_pandas(table) else pd.RangeIndex(table.shape[0])
