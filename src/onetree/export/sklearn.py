"""A fitted scikit-learn tree with the same nodes, for `plot_tree`, SHAP and dtreeviz.

scikit-learn tests float32 numbers and has no categories. So the estimator has features of its own, and `encode` turns
the user's rows into them in a way that sends every row to the leaf that the tree sends it to.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, _tree

from onetree.data import frames
from onetree.data.schema import Column
from onetree.errors import LimitError, OneTreeError
from onetree.export import names
from onetree.export.program import float32_floor
from onetree.tree import Tree
from onetree.tree.answering import Routed
from onetree.tree.nodes import agreeing
from onetree.tree.views import Split

MOST_FEATURES = 100_000
NO_ROWS = 1e-9  # the weight of a leaf that no real row reached: SHAP divides by it
FLOAT32 = np.finfo(np.float32)
STOPPED = "unseen or newly missing value"


class _Number:
    """A number as the nearest float32 on the same side of every threshold, or as its rank among the thresholds."""

    def __init__(self, j: int, name: str, thresholds: np.ndarray) -> None:
        self.j, self.cuts = j, np.unique(thresholds[thresholds < np.inf])
        floors = float32_floor(self.cuts)
        with np.errstate(over="ignore"):
            self.low = np.r_[FLOAT32.min, np.nextafter(floors, np.float32(np.inf))]
        self.high = np.r_[floors, FLOAT32.max]
        self.ranked = bool((self.low > self.high).any())  # some interval holds no float32
        self.name = name + " (rank)" * self.ranked

    def threshold(self, thresholds: np.ndarray) -> np.ndarray:
        ranks = np.where(thresholds < np.inf, np.searchsorted(self.cuts, thresholds) + 0.5, np.inf)
        return ranks if self.ranked else thresholds

    def encode(self, values: np.ndarray) -> np.ndarray:
        cell = np.searchsorted(self.cuts, values)
        return np.where(np.isnan(values), np.nan, cell) if self.ranked else values.clip(self.low[cell], self.high[cell])


class _Member:
    """1 where a category test sends the row right."""

    def __init__(self, split: Split) -> None:
        self.j, self.name = split.feature, str(split.conditions[1])
        self.right = ~np.r_[split.missing_left, split.unseen_left, split.categories_left]

    def encode(self, codes: np.ndarray) -> np.ndarray:
        return self.right[np.nan_to_num(codes, nan=-2).astype(int) + 2]


class _Exported:
    """The methods take the user's own rows, or what `encode` made of them."""

    source_: Tree
    features_: list[_Number | _Member]
    feature_names_in_: np.ndarray
    answers_: np.ndarray | None = None  # by node. Without it, the answers are those of `source_`
    tree_: Any

    def encode(self, X: Any) -> pd.DataFrame:
        """Turn rows into this estimator's features, which SHAP and dtreeviz need.

        Parameters
        ----------
        X : DataFrame or array
            Rows as the tree takes them.

        Returns
        -------
        DataFrame
            A float32 column for each of `feature_names_in_`.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> X = pd.DataFrame({"age": range(18, 78)})
        >>> onetree.distill(lambda rows: rows.age > 40, X).export("sklearn").encode(X).shape
        (60, 1)
        """
        table, tree, own = frames.as_table(X), self.source_, self.feature_names_in_.tolist()
        schema, index = tree.schema, table.index if frames.is_pandas(table) else None
        if own != schema.names and self._is_encoded(table):
            return pd.DataFrame(np.asarray(table, np.float32), index, own)
        columns, count = tree.router.read(table)
        given = frames.names_of(table) if schema.named else None
        untested = [feature.j for feature in self.features_ if feature.j not in columns]
        untested = [j for j in untested if given is None or schema.names[j] in given]
        columns |= dict(zip(untested, frames.encode_columns(schema, table, untested), strict=True))
        matrix = np.full((count, len(own)), np.nan, np.float32)
        for place, feature in enumerate(self.features_):
            if feature.j in columns:
                matrix[:, place] = feature.encode(np.asarray(columns[feature.j], float))
        if tree.can_defer:
            matrix[:, -1] = Routed(tree, tree.router.route_columns(columns, count), columns).stopped
        return pd.DataFrame(matrix, index, own)

    def _is_encoded(self, table: Any) -> bool:
        if frames.is_pandas(table):
            return frames.names_of(table) == self.feature_names_in_.tolist() and (table.dtypes == np.float32).all()
        schema, width = self.source_.schema, table.shape[1]
        is_as_wide = width == len(self.feature_names_in_)
        return table.dtype == np.float32 and is_as_wide and (schema.named or width != len(schema))

    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.tree_.apply(self.encode(X).to_numpy())

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        return self.tree_.decision_path(self.encode(X).to_numpy())

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        return (self.source_.answers if self.answers_ is None else self.answers_)[self.apply(X)]


class ExportedClassifier(_Exported, DecisionTreeClassifier):
    probabilities_: np.ndarray | None  # by node

    def predict_proba(self, X: Any, check_input: bool = True) -> np.ndarray:
        table = self.source_.probabilities if self.probabilities_ is None else self.probabilities_  # or it says why not
        return table[self.apply(X)]


class ExportedRegressor(_Exported, DecisionTreeRegressor):
    pass


def convert(tree: Tree, class_indexes: bool = False) -> ExportedClassifier | ExportedRegressor:
    """`class_indexes` puts 0, 1, ... in place of the labels, which dtreeviz demands."""
    if tree.has_formulas:
        raise OneTreeError("A scikit-learn tree has no formulas in its leaves. Distill with leaf_model='constant'.")
    features, nodes = _features(tree)
    _count_rows(tree, nodes)
    estimator: Any = ExportedRegressor() if tree.classes is None else ExportedClassifier()
    if tree.classes is None:
        values = _regression_values(tree, nodes)
    else:
        values = _class_values(tree, nodes, estimator, class_indexes)
    feature_names = [feature.name for feature in features]
    if tree.can_defer:
        nodes, values = _under_a_guard(nodes, len(features)), _guarded(values)
        feature_names.append(STOPPED)
    if tree.classes is None:
        estimator.answers_ = values[:, 0]
    estimator.tree_ = _tree.Tree(len(feature_names), np.array([values.shape[1]], np.intp), 1)
    depth = tree.depth + tree.can_defer
    state = {"max_depth": depth, "node_count": len(nodes), "nodes": nodes, "values": values[:, None].copy()}
    estimator.tree_.__setstate__(state)
    estimator.source_, estimator.features_, estimator.n_outputs_ = _without_other_values(tree), features, 1
    estimator.n_features_in_ = estimator.max_features_ = len(feature_names)
    estimator.feature_names_in_ = np.array(names.distinct(feature_names), object)
    return estimator


def _without_other_values(tree: Tree) -> Tree:
    """The estimator may be passed on, so it keeps no categories of a column that the tree does not match."""
    matched = set(tree.router.matched)
    columns = (c if j in matched else Column(c.name, c.kind) for j, c in enumerate(tree.schema))
    return tree.changed(schema=replace(tree.schema, columns=tuple(columns)))


def _features(tree: Tree) -> tuple[list[_Number | _Member], np.ndarray]:
    """Every number column, then a feature per distinct category test; and the nodes, with their tests filled in."""
    splits, nodes = tree.split_table, np.zeros(tree.n_nodes, _tree.NODE_DTYPE)
    nodes["feature"] = nodes["threshold"] = _tree.TREE_UNDEFINED
    nodes["left_child"] = nodes["right_child"] = _tree.TREE_LEAF
    nodes["left_child"][splits.node], nodes["right_child"][splits.node] = splits.left, splits.right
    nodes["missing_go_to_left"][splits.node] = splits.missing_left
    features: list[_Number | _Member] = []
    for j, column in enumerate(tree.columns):
        if column.kind != "category" and (j < len(tree.schema) or j in tree.router.derived):
            here, thresholds = splits.node[splits.feature == j], splits.threshold[splits.feature == j]
            feature = _Number(j, column.name, thresholds)
            nodes["feature"][here], nodes["threshold"][here] = len(features), feature.threshold(thresholds)
            features.append(feature)
    places: dict[tuple[int, ...], int] = {}
    for node, *key in np.c_[splits.node, splits.feature, splits.set, splits.missing_left][splits.set >= 0].tolist():
        if tuple(key) not in places:
            if len(features) >= MOST_FEATURES:
                raise LimitError(f"This tree would need over {MOST_FEATURES:,} features, one per category test.")
            places[tuple(key)] = len(features)
            features.append(_Member(Split(tree, node)))
        nodes["feature"][node], nodes["threshold"][node] = places[tuple(key)], 0.5
    return features or [_Number(0, tree.schema.names[0], np.zeros(0))], nodes


def _count_rows(tree: Tree, nodes: np.ndarray) -> None:
    rows = np.ones(tree.n_leaves, int) if tree.leaf_table.rows is None else tree.leaf_table.rows
    nodes["n_node_samples"] = tree.split_table.totals(rows)
    nodes["weighted_n_node_samples"] = tree.split_table.totals(np.maximum(rows, NO_ROWS))


def _regression_values(tree: Tree, nodes: np.ndarray) -> np.ndarray:
    """Each node's value, which is NaN where a leaf defers. This also sets its impurity."""
    leaves, weights, values = tree.leaf_table, nodes["weighted_n_node_samples"], tree.answers.copy()
    squares = leaves.prediction**2 + (0 if leaves.variance is None else np.nan_to_num(leaves.variance))
    means, mean_squares = (
        tree.split_table.totals(weights[leaves.node] * x) / weights for x in (leaves.prediction, squares)
    )
    nodes["impurity"] = np.maximum(0, mean_squares - means**2)
    values[leaves.node[leaves.defers]] = np.nan
    return values[:, None]


def _class_values(tree: Tree, nodes: np.ndarray, estimator: ExportedClassifier, class_indexes: bool) -> np.ndarray:
    """Each node's share of each class. This also sets its impurity, and the estimator's classes and answers."""
    leaves, weights, classes = tree.leaf_table, nodes["weighted_n_node_samples"], tree.class_array
    assert leaves.label is not None
    if tree.has_probabilities:
        values = tree.probabilities.copy()
    else:
        values = (
            tree.split_table.totals(np.eye(len(classes))[leaves.label] * weights[leaves.node, None]) / weights[:, None]
        )
    nodes["impurity"] = 1 - (values**2).sum(axis=1)
    labels = values.argmax(axis=1)
    differs = (labels[leaves.node] != leaves.label) & ~leaves.defers
    labels[leaves.node] = leaves.label
    if tree.can_defer:  # one more class, None
        classes, values = np.array([*classes.tolist(), None], object), np.c_[values, np.zeros(len(values))]
        values[leaves.node[leaves.defers]], labels[leaves.node[leaves.defers]] = np.eye(len(classes))[-1], -1
        labels = np.r_[labels[0], labels, -1]
    estimator.classes_ = np.arange(len(classes)) if class_indexes else classes.copy()
    estimator.n_classes_, estimator.answers_ = len(classes), estimator.classes_[labels]
    estimator.probabilities_ = (
        (_guarded(values) if tree.can_defer else values.copy()) if tree.has_probabilities else None
    )
    if differs.any():
        _settle(tree, values, leaves.node[differs], leaves.label[differs])
    return values


def _settle(tree: Tree, values: np.ndarray, nodes: np.ndarray, labels: np.ndarray) -> None:
    """For leaves whose label is not their likeliest class, which scikit-learn's nodes have no way to say."""
    if tree.threshold is not None:
        message = (
            f"predict follows the tree's cut-off of {tree.threshold}, but scikit-learn's pictures do not: they name "
            "the likeliest class of each node."
        )
    else:
        width = len(tree.class_array)
        values[nodes, :width] = agreeing(values[nodes, :width], labels, None)
        message = (
            f"In {len(nodes):,} of the leaves the label is not the likeliest class. predict_proba gives the tree's "
            "probabilities, but pictures and SHAP read the nodes, where they are moved just enough to give the label."
        )
    warnings.warn(message, stacklevel=6)


def _under_a_guard(nodes: np.ndarray, feature: int) -> np.ndarray:
    """A new root that tests STOPPED, the tree on its left, and a last leaf for the rows that are deferred at a test."""
    nodes = np.concatenate([nodes[:1], nodes, nodes[-1:]])
    for side in ("left_child", "right_child"):
        nodes[side][nodes[side] != _tree.TREE_LEAF] += 1
    for field, value in {"left_child": 1, "right_child": len(nodes) - 1, "feature": feature, "threshold": 0.5}.items():
        nodes[field][0] = value
    nodes["n_node_samples"][-1], nodes["weighted_n_node_samples"][-1], nodes["impurity"][-1] = 0, NO_ROWS, 0
    return nodes


def _guarded(values: np.ndarray) -> np.ndarray:
    """The values of `_under_a_guard`'s nodes. With one column they are a regression's."""
    no_answer = [np.nan] if values.shape[1] == 1 else np.eye(values.shape[1])[-1]
    return np.vstack([values[0], values, no_answer])
