"""Checking an XGBoost model, from JSON or UBJSON, for all that its library takes on trust."""

import json
from typing import Any

import numpy as np

from onetree.teachers.files.limits import MAX_CLASSES, MAX_COLUMNS, check_trees, need, within

_PER_NODE = ("split_conditions", "default_left", "loss_changes", "sum_hessian", "base_weights")
_MAX_CATEGORY = 2**24


def check(document: dict[str, Any]) -> bool:
    """Raises if the model is damaged. False if it has parts that only a trial can check."""
    learner = document["learner"]
    need(list(document["version"]) >= [1, 6], "it is from before XGBoost 1.6")
    settings, booster = learner["learner_model_param"], learner["gradient_booster"]
    width, classes, targets = (_count(settings.get(key, "1")) for key in ("num_feature", "num_class", "num_target"))
    sums = max(classes, targets)
    need(0 < width <= MAX_COLUMNS and sums <= MAX_CLASSES, "its number of columns or classes is absurd")
    need(targets == 1 or (targets and classes <= 1), "its numbers of targets and classes disagree")
    need(np.size(json.loads(settings["base_score"])) in (1, sums), "its base score has the wrong size")
    need(all(len(learner.get(key, ())) in (0, width) for key in ("feature_names", "feature_types")), "it lacks names")
    objective = learner["objective"]
    if objective["name"].startswith("multi:"):
        need(_count(objective["softmax_multiclass_param"]["num_class"]) == classes > 1, "its classes disagree")
    if booster["name"] == "gblinear":
        need(len(booster["model"]["weights"]) == (width + 1) * sums, "it lacks weights")
        return True
    model = (booster["gbtree"] if booster["name"] == "dart" else booster)["model"]
    trees, groups = model["trees"], _whole(model["tree_info"])
    counts = {len(trees), len(groups), _count(model["gbtree_model_param"]["num_trees"])}
    counts |= {len(booster["weight_drop"])} if booster["name"] == "dart" else set()
    counts |= {len(model["weight_drop"])} if "weight_drop" in model else set()
    need(len(counts) == 1 and [tree["id"] for tree in trees] == list(range(len(trees))), "it lacks trees")
    need(within(groups, sums), "a tree adds to a class that is out of range")
    need(0 < _count(model["gbtree_model_param"]["num_parallel_tree"]) <= max(1, len(trees)), "it lacks trees")
    if "iteration_indptr" in model:
        _check_offsets(_whole(model["iteration_indptr"]), len(trees))
    _check_names(model.get("cats"), width)
    has_vectors = any(_count(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees)
    if trees:
        _check_nodes(trees, width, has_vectors)
    return not has_vectors


def _count(text: str) -> int:
    need(text.isascii() and text.isdigit(), f"{text[:20]!r} is not a count")
    return int(text)


def _whole(values: Any) -> np.ndarray:
    array = np.asarray(values)
    need(array.ndim == 1 and (array.dtype.kind in "iu" or not len(array)), "an index is not a whole number")
    return array.astype(np.int64)


def _check_offsets(offsets: np.ndarray, total: int) -> None:
    need(offsets[0] == 0 and offsets[-1] == total and (np.diff(offsets) >= 0).all(), "an offset is out of range")


def _check_nodes(trees: list[dict[str, Any]], width: int, has_vectors: bool) -> None:
    sizes = [_count(tree["tree_param"]["num_nodes"]) for tree in trees]
    links = ("split_indices", "left_children", "right_children", "parents")
    for tree, size in zip(trees, sizes, strict=True):
        keys = links if has_vectors else (*links, *_PER_NODE, "split_type")
        need(all(len(tree[key]) == size for key in keys), "a tree lacks nodes")
        need(_count(tree["tree_param"]["num_feature"]) <= width, "a tree has too many columns")
        _check_sets(tree)
    feature, left, right, parents = (np.concatenate([_whole(tree[key]) for tree in trees]) for key in links)
    found = check_trees(sizes, feature, left, right, width)
    is_root = np.isin(np.arange(len(left)), np.cumsum([0, *sizes]))
    need(np.isin(parents[is_root], (-1, 2**31 - 1)).all(), "a root has a parent")
    need(within(parents[~is_root], np.repeat(sizes, sizes)[~is_root]), "a node's parent is out of range")
    need((parents == found)[found >= 0].all(), "a node has the wrong parent")
    need(has_vectors or (right[left == -1] == -1).all(), "a leaf has a child")


def _check_sets(tree: dict[str, Any]) -> None:
    codes, nodes, starts, sizes = (_whole(tree[f"categories{key}"]) for key in ("", "_nodes", "_segments", "_sizes"))
    need(np.array_equal(nodes, np.flatnonzero(_whole(tree["split_type"]))), "a category test lacks its set")
    if len(nodes) or len(codes):
        need(len(nodes) == len(starts) == len(sizes) and (sizes > 0).all(), "a category test lacks its set")
        need(np.array_equal(np.append(starts, len(codes)), np.cumsum([0, *sizes])), "a set is out of range")
        need(within(codes, _MAX_CATEGORY), "a category is out of range")


def _check_names(stored: dict[str, Any] | None, width: int) -> None:
    if not stored or not (len(stored["enc"]) or len(stored["feature_segments"]) or len(stored["sorted_idx"])):
        return
    sizes = []
    for column in stored["enc"]:
        offsets = _whole(column.get("offsets", []))
        if len(offsets):
            _check_offsets(offsets, len(column["values"]))
        sizes.append(max(0, len(offsets) - 1) if "offsets" in column else len(column["values"]))
    order = _whole(stored["sorted_idx"])
    need(len(sizes) == width and len(order) == sum(sizes), "it lacks the names of categories")
    need(np.array_equal(stored["feature_segments"], np.cumsum([0, *sizes])), "an offset is out of range")
    need(within(order, np.repeat(sizes, sizes)), "a category is out of range")
