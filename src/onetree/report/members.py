"""A plain scikit-learn tree, or one member of an ensemble, as a `Tree` that can be drawn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.data.schema import Column, Schema, plain
from onetree.errors import OneTreeError, check_count
from onetree.tree import Tree
from onetree.tree.nodes import Nodes
from onetree.tree.splits import LEAF, Splits, pack_sets


def as_tree(source: Any, member: int | None = None, X: Any = None, owner: Any = None) -> Tree:
    """`owner` is the ensemble that a bare scikit-learn tree may be part of. X lends its column names."""
    if isinstance(source, Tree):
        if member is not None:
            raise OneTreeError("member picks one tree of an ensemble, but this is a single tree already.")
        return source
    if member is not None:
        check_count("member", member, 0)
    if not hasattr(source, "tree_"):
        members = _members(source)
        if not members:
            return _from_ensemble(source, member, X)
        source, owner = members[_pick(member, len(members))], source
    elif member:
        _pick(member, 1)
    place = next((i for i, other in enumerate(_members(owner)) if other is source), None)
    return _from_sklearn(source, source if place is None else owner, place, X)


def renamed(tree: Tree, feature_names: Sequence[str] | None, class_names: Sequence[Any] | None) -> Tree:
    for what, names, own in ("feature", feature_names, tree.schema), ("class", class_names, tree.classes or ()):
        if names is not None and len(names) != len(own):
            raise OneTreeError(f"{what}_names has {len(names):,} names, but the tree needs {len(own):,}.")
    if feature_names is not None:
        columns = (replace(column, name=str(name)) for column, name in zip(tree.schema, feature_names, strict=True))
        tree = replace(tree, schema=Schema(tuple(columns)))
    return tree if class_names is None else replace(tree, classes=tuple(map(plain, class_names)))


def _members(model: Any) -> list[Any]:
    """The scikit-learn trees of an ensemble that keeps them as such."""
    found = getattr(model, "estimators_", ())
    found = list(found.ravel() if isinstance(found, np.ndarray) else found)
    return found if all(hasattr(one, "tree_") for one in found) else []


def _pick(member: int | None, count: int) -> int:
    if (member is None and count > 1) or (member or 0) >= count:
        raise OneTreeError(f"This model has {count:,} tree{'s' * (count > 1)}. Pick one with member=0 to {count - 1}.")
    return member or 0


def _from_sklearn(estimator: Any, owner: Any, place: int | None, X: Any) -> Tree:
    inner = estimator.tree_
    if inner.n_outputs > 1:
        raise OneTreeError("A tree with several outputs cannot be drawn.")
    given = None if X is None else frames.names_of(frames.as_table(X))
    names = getattr(owner, "feature_names_in_", given if len(given or ()) == owner.n_features_in_ else None)
    columns = [f"x{j}" for j in range(owner.n_features_in_)] if names is None else names
    schema = Schema(tuple(Column(str(name)) for name in columns), named=names is not None)
    is_leaf = inner.children_left < 0
    # Bagging gives each tree its own choice and order of columns.
    chosen = owner.estimators_features_[place] if hasattr(owner, "estimators_features_") else np.arange(len(schema))
    feature = np.where(is_leaf, LEAF, chosen[np.maximum(inner.feature, 0)]).astype(np.int32)
    left, right = (side.astype(np.int32) for side in (inner.children_left, inner.children_right))
    tests = feature, inner.threshold, inner.missing_go_to_left.astype(bool)
    splits, old = Splits(*tests, left, right, *pack_sets(inner.node_count, {})).cut(is_leaf)
    rows, value = inner.n_node_samples.astype(np.int64), inner.value[:, 0]
    if not hasattr(estimator, "classes_"):
        variance = (
            np.maximum(0, inner.impurity) if "mse" in estimator.criterion or "squared" in estimator.criterion else None
        )
        return Tree(schema, _shortened(splits), Nodes(value=value, rows=rows, variance=variance).take(old))
    classes = estimator.classes_
    if owner is not estimator and not hasattr(owner, "estimator_weights_"):
        classes = owner.classes_[classes.astype(int)]  # all but AdaBoost train their trees on class positions
    nodes = Nodes(value.argmax(axis=1).astype(np.int32), value, rows, value * rows[:, None]).take(old)
    origin = {"options": {"criterion": "gini" if estimator.criterion == "gini" else "entropy"}}
    return Tree(schema, _shortened(splits), nodes, tuple(map(plain, classes)), origin=origin)


def _shortened(splits: Splits) -> Splits:
    """Thresholds to float32's precision, which is all that these models read: 2.45 for 2.449999988079071."""
    return replace(splits, threshold=np.array([float(f"{t:.7g}") if abs(t) < 1e6 else t for t in splits.threshold]))


def _from_ensemble(model: Any, member: int | None, X: Any) -> Tree:
    from onetree.teachers import read_ensemble

    ensemble = read_ensemble(model, X)
    place, whole = _pick(member, ensemble.n_trees), ensemble.splits
    start = ensemble.roots[place]
    part = slice(start, [*ensemble.roots, len(whole)][place + 1])
    left, right = (np.where(side[part] < 0, LEAF, side[part] - start) for side in (whole.left, whole.right))
    tests = whole.feature[part], whole.threshold[part], whole.missing_left[part]
    splits, old = Splits(*tests, left, right, whole.set_start[part], whole.sets).cut(left < 0)
    values = ensemble.values[ensemble.value_row[part]][old]
    if values.shape[1] == 1:  # a value, or what a boosted tree adds to the raw score
        return Tree(ensemble.schema, _shortened(splits), Nodes(value=values))
    return Tree(ensemble.schema, _shortened(splits), Nodes(values.argmax(axis=1).astype(np.int32)), ensemble.classes)
