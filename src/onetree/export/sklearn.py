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
from onetree.errors import LimitError
from onetree.export import names
from onetree.export.program import float32_floor
from onetree.tree import Tree
from onetree.tree.conditions import sides
from onetree.tree.splits import LEAF

MOST_FEATURES = 100_000
NO_ROWS = 1e-9  # the weight of a leaf that no real row reached: SHAP divides by it
FLOAT32 = np.finfo(np.float32)


class _Number:
    """A number as the nearest float32 on the same side of every threshold, or as its rank among the thresholds."""

    def __init__(self, tree: Tree, j: int) -> None:
        self.j, self.cuts = j, np.unique(tree.splits.threshold[tree.splits.feature == j])
        self.cuts = self.cuts[self.cuts < np.inf]
        floors = float32_floor(self.cuts)
        with np.errstate(over="ignore"):
            self.low = np.r_[FLOAT32.min, np.nextafter(floors, np.float32(np.inf))]
        self.high = np.r_[floors, FLOAT32.max]
        self.ranked = bool((self.low > self.high).any())  # some interval holds no float32
        self.name = tree.schema.names[j] + " (rank)" * self.ranked

    def threshold(self, thresholds: np.ndarray) -> np.ndarray:
        ranks = np.where(thresholds < np.inf, np.searchsorted(self.cuts, thresholds) + 0.5, np.inf)
        return ranks if self.ranked else thresholds

    def encode(self, values: np.ndarray) -> np.ndarray:
        values = values.astype(float)
        cell = np.searchsorted(self.cuts, values)
        return np.where(np.isnan(values), np.nan, cell) if self.ranked else values.clip(self.low[cell], self.high[cell])


class _Member:
    """1 where a category test sends the row right."""

    def __init__(self, tree: Tree, node: int) -> None:
        self.j = int(tree.splits.feature[node])
        self.name = str(sides(tree.schema, tree.splits, node)[1])
        left = tree.splits.set_of(node, len(tree.schema[self.j].categories))
        self.right = ~np.r_[tree.splits.missing_left[node], left]

    def encode(self, codes: np.ndarray) -> np.ndarray:
        return self.right[np.nan_to_num(codes, nan=-2).astype(int) + 2]


class _Exported:
    """The methods take the user's own rows, or what `encode` made of them."""

    source_: Tree
    features_: list[_Number | _Member]
    feature_names_in_: np.ndarray
    tree_: Any

    def encode(self, X: Any) -> pd.DataFrame:
        """The rows as this estimator's features: what SHAP and dtreeviz should be given."""
        table, schema, own = frames.as_table(X), self.source_.schema, self.feature_names_in_.tolist()
        index = table.index if frames.is_pandas(table) else None
        if own != schema.names and self._is_encoded(table):
            return pd.DataFrame(np.asarray(table, np.float32), index, own)
        given = frames.names_of(table) if schema.named else None
        wanted = {feature.j for feature in self.features_ if given is None or schema.names[feature.j] in given}
        needed = sorted(wanted.union(self.source_.router.used))
        columns = dict(zip(needed, frames.encode_columns(schema, table, needed), strict=True))
        matrix = np.full((table.shape[0], len(own)), np.nan, np.float32)
        for place, feature in enumerate(self.features_):
            if feature.j in columns:
                matrix[:, place] = feature.encode(columns[feature.j])
        return pd.DataFrame(matrix, index, own)

    def _is_encoded(self, table: Any) -> bool:
        if frames.is_pandas(table):
            return frames.names_of(table) == self.feature_names_in_.tolist() and (table.dtypes == np.float32).all()
        schema, width = self.source_.schema, table.shape[1]
        return table.dtype == np.float32 and width == len(self.features_) and (schema.named or width != len(schema))

    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.tree_.apply(self.encode(X).to_numpy())

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        return self.tree_.decision_path(self.encode(X).to_numpy())

    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.source_.answers[self.apply(X)]


class ExportedClassifier(_Exported, DecisionTreeClassifier):
    def predict_proba(self, X: Any, check_input: bool = True) -> np.ndarray:
        return self.source_.probabilities[self.apply(X)]


class ExportedRegressor(_Exported, DecisionTreeRegressor):
    pass


def convert(tree: Tree, class_indexes: bool = False) -> ExportedClassifier | ExportedRegressor:
    """`class_indexes` puts 0, 1, ... in place of the labels, which dtreeviz demands."""
    if class_indexes and tree.classes is not None:
        tree = replace(tree, classes=tuple(range(len(tree.classes))))
    splits = tree.splits
    features, nodes = _features(tree)
    nodes["left_child"], nodes["right_child"] = splits.left, splits.right
    rows = splits.add_up(np.ones(len(splits), int)) if tree.nodes.rows is None else tree.nodes.rows
    weights = splits.add_up(np.maximum(rows, NO_ROWS))
    nodes["n_node_samples"], nodes["weighted_n_node_samples"] = rows, weights
    values = _values(tree, weights)
    estimator: Any = ExportedRegressor() if tree.classes is None else ExportedClassifier()
    if tree.classes is not None:
        nodes["impurity"] = 1 - (values**2).sum(axis=1)
        estimator.classes_, estimator.n_classes_ = np.array(tree.classes, tree.answers.dtype), len(tree.classes)
        if (values.argmax(axis=1) != tree.nodes.label)[tree.leaves].any():
            warnings.warn(
                f"predict follows the tree's cut-off of {tree.threshold}, but scikit-learn's pictures do not: they "
                "name the likeliest class of each node.",
                stacklevel=4,
            )
    elif tree.nodes.variance is not None:
        nodes["impurity"] = tree.nodes.variance
    else:
        nodes["impurity"] = np.maximum(0, splits.add_up(weights * values[:, 0] ** 2) / weights - values[:, 0] ** 2)
    estimator.tree_ = _tree.Tree(len(features), np.array([values.shape[1]], np.intp), 1)
    state = {"max_depth": tree.depth, "node_count": len(nodes), "nodes": nodes, "values": values[:, None].copy()}
    estimator.tree_.__setstate__(state)
    estimator.source_, estimator.features_, estimator.n_outputs_ = tree, features, 1
    estimator.n_features_in_ = estimator.max_features_ = len(features)
    estimator.feature_names_in_ = np.array(names.distinct(feature.name for feature in features), object)
    return estimator


def _features(tree: Tree) -> tuple[list[_Number | _Member], np.ndarray]:
    """Every number column, then a feature per distinct category test; and the nodes, with their tests filled in."""
    splits = tree.splits
    nodes = np.zeros(len(splits), _tree.NODE_DTYPE)
    nodes["feature"] = nodes["threshold"] = _tree.TREE_UNDEFINED
    nodes["missing_go_to_left"] = splits.missing_left & (splits.feature != LEAF)
    features: list[_Number | _Member] = []
    for j, column in enumerate(tree.schema):
        if column.kind != "category":
            feature, here = _Number(tree, j), splits.feature == j
            nodes["feature"][here], nodes["threshold"][here] = len(features), feature.threshold(splits.threshold[here])
            features.append(feature)
    places: dict[tuple[int, int, bool], int] = {}
    for node in np.flatnonzero(splits.set_start >= 0).tolist():
        key = (splits.feature.item(node), splits.set_start.item(node), splits.missing_left.item(node))
        if key not in places:
            if len(features) >= MOST_FEATURES:
                raise LimitError(f"This tree would need over {MOST_FEATURES:,} features, one per category test.")
            places[key] = len(features)
            features.append(_Member(tree, node))
        nodes["feature"][node], nodes["threshold"][node] = places[key], 0.5
    return features or [_Number(tree, 0)], nodes


def _values(tree: Tree, weights: np.ndarray) -> np.ndarray:
    """Each node's probabilities or value. A tree with only labels gets the share of its weight with each label."""
    if tree.classes is None:
        return tree.nodes.scores()
    if tree.has_probabilities:
        return tree.probabilities
    votes = np.eye(len(tree.classes))[tree.nodes.label] * weights[:, None]
    return tree.splits.add_up(votes) / weights[:, None]
