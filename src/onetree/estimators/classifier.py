"""`OneTreeClassifier`: one tree as a scikit-learn classifier."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from onetree.estimators.shared import BaseOneTree


class OneTreeClassifier(ClassifierMixin, BaseOneTree):
    """A decision tree that learns classes from a teacher, or from y.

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
    classes_ : ndarray
        The classes as y has them. `predict` gives these, and `tree_` gives any `class_names`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from onetree import OneTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> OneTreeClassifier(RandomForestClassifier(10), max_leaves=3, synthetic=500).fit(X, y).score(X, y) > 0.9
    True
    """

    _task = "classification"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy on some rows.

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
        >>> from onetree import OneTreeClassifier
        >>> OneTreeClassifier().fit([[1], [2], [3], [4]], [0, 0, 1, 1]).score([[1], [4]], [0, 1])
        1.0
        """
        return super().score(X, self._scored_target(y), sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """Give each row's class. The teacher answers the rows that the tree defers.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)

        Examples
        --------
        >>> from onetree import OneTreeClassifier
        >>> OneTreeClassifier().fit([[1], [2], [3], [4]], [0, 0, 1, 1]).predict([[1], [4]])
        array([0, 1])
        """
        X = self._rows(X)
        answers = self.tree_.predict(X, fallback=self.teacher_, allow_unknown=self.allow_unknown)
        # The tree has any class names, and plain Python values. scikit-learn wants the labels as y had them.
        return self.classes_[pd.Index(self.tree_.class_array).get_indexer(answers)]

    @available_if(lambda self: self.teacher is None or hasattr(self.teacher, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the teacher's mean probabilities in each row's leaf or, with no teacher, the shares of y there.

        Parameters
        ----------
        X : table of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, classes)
            A row that the tree defers has the teacher's own probabilities.

        Examples
        --------
        >>> from onetree import OneTreeClassifier
        >>> OneTreeClassifier(max_leaves=1).fit([[1], [2], [3], [4]], [0, 1, 1, 1]).predict_proba([[1]])
        array([[0.25, 0.75]])
        """
        X = self._rows(X)
        return self.tree_.predict_proba(X, fallback=self.teacher_, allow_unknown=self.allow_unknown)

    def _keep_labels(self, y: np.ndarray | None) -> None:
        if self.output is not None:
            self.classes_ = np.asarray(self.tree_.model_classes)
        elif y is None:
            self.classes_ = np.asarray(getattr(self.teacher_, "classes_", self.tree_.model_classes))
        else:
            self.classes_ = np.unique(y)
