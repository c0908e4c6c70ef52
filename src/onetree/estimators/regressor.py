"""`OneTreeRegressor`: one tree as a scikit-learn regressor."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from onetree.estimators.shared import BaseOneTree


class OneTreeRegressor(RegressorMixin, BaseOneTree):
    """A decision tree that learns values from a teacher, or from y.

    Parameters
    ----------
    teacher : estimator, optional
        It is cloned and fitted, unless it is wrapped in `FrozenEstimator`. With None, the tree is learned from y.
    holdout : float, default 0
        The share of the rows that is set aside for `audit_`. Unlike in `distill`, there is none by default.
    allow_unknown : bool, default False
        Predict even for a batch in which a tested column has no value that the tree knows.
    max_leaves, max_depth, min_samples_leaf, fidelity, effort, time_limit, criterion, synthetic, start
        The size of the tree and the search for it, as for `onetree.distill`.
    match, threshold, defer, tolerance, output, task, class_weight, sample_weight
        What the tree follows, likewise.
    exclude, monotonic, allow_identifiers, derived, leaf_model, leaf_terms
        What it may test and answer with, likewise.
    class_names, target_name, labels, groups, future, by, random_state, n_jobs
        Its wording, its audit, the seed and the threads, likewise.

    Attributes
    ----------
    tree_ : Tree
        The tree, to print, explain, export or save.
    teacher_ : estimator or None
        The fitted teacher.
    audit_ : Audit or None
        The audit, if there is a holdout or a future.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from onetree import OneTreeRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> OneTreeRegressor(Ridge(), max_leaves=4, synthetic=500).fit(X, y).tree_.n_leaves
    4
    """

    _task = "regression"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the R² on some rows.

        Parameters
        ----------
        X : table of shape (rows, columns)
        y : array of shape (rows,)
            With `output`, it may also have a column for each target.
        sample_weight : array of shape (rows,), optional

        Returns
        -------
        float

        Examples
        --------
        >>> from onetree import OneTreeRegressor
        >>> OneTreeRegressor().fit([[1], [2], [3], [4]], [0, 0, 1, 1]).score([[1], [4]], [0, 1])
        1.0
        """
        return super().score(X, self._scored_target(y), sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's value. The teacher answers the rows that the tree defers.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> from onetree import OneTreeRegressor
        >>> OneTreeRegressor().fit([[1], [2], [3], [4]], [0, 0, 5, 5]).predict([[1], [4]])
        array([0., 5.])
        """
        X = self._rows(X)
        return self.tree_.predict(X, fallback=self.teacher_, allow_unknown=self.allow_unknown)
