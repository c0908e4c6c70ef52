"""Checking the text of a LightGBM model. Its parser ends the whole process at some faults."""

import re

import numpy as np

from onetree.teachers.files.limits import MAX_CLASSES, MAX_COLUMNS, check_trees, need, within

_WHOLE = r"-?\d{1,10}"
_REAL = r"-?(?:\d{1,40}(?:\.\d{1,40})?(?:e[-+]?\d{1,3})?|inf|nan)"
_WHOLES, _REALS = (re.compile(rf"(?:{one}(?: {one})*+)?", re.ASCII) for one in (_WHOLE, _REAL))
_PER_TEST = ("split_feature", "decision_type", "left_child", "right_child", "internal_count")
_REAL_PER_TEST = ("threshold", "split_gain", "internal_value", "internal_weight")
_WHOLE_KEYS = {"num_leaves", "num_cat", "is_linear", "cat_boundaries", "cat_threshold", "leaf_count", *_PER_TEST}
_REAL_KEYS = {"shrinkage", "leaf_value", "leaf_weight", *_REAL_PER_TEST}
_LINEAR_KEYS = {"leaf_const", "num_features", "leaf_features", "leaf_coeff"}
_OBJECTIVE = re.compile(rf"\w+(?: sqrt| (?:num_class|sigmoid):{_REAL})*", re.ASCII)
_INFO = re.compile(rf"none|\[\S+\]|{_WHOLE}(?::{_WHOLE})*+", re.ASCII)
_ENDING = re.compile(
    r"(?:\nfeature_importances:\n(?:.*=\S+\n)*+)?(?:\nparameters:\n(?:\[\w+: .*\]\n|\n)*+end of parameters\n)?"
    r"\s*(?:pandas_categorical:.*\s*)?"
)


def check(text: str) -> bool:
    """Raises if the model is damaged. False if it has parts that only a trial can check."""
    body, found, ending = text.partition("\nend of trees\n")
    need(found and _ENDING.fullmatch(ending), "its ending is cut short or garbled")
    need("\0" not in text and "\r" not in text, "it holds control characters")
    head, *blocks = re.split(r"(?m)^(?=Tree=)", body + "\n")
    header = _fields(head)
    width, sums = _number(header, "max_feature_idx") + 1, _number(header, "num_tree_per_iteration")
    need(0 < width <= MAX_COLUMNS and 0 < sums <= MAX_CLASSES, "its number of columns or classes is absurd")
    need(_number(header, "num_class") == sums and len(blocks) % sums == 0, "its numbers of classes and trees disagree")
    need(all(len(header[key].split(" ")) == width for key in ("feature_names", "feature_infos")), "it lacks names")
    need(all(map(_INFO.fullmatch, header["feature_infos"].split(" "))), "its feature_infos is garbled")
    if "objective" in header:
        objective = header["objective"]
        stated = re.findall(r"num_class:(\S+)", objective)
        need(_OBJECTIVE.fullmatch(objective), "its objective is garbled")
        need(stated == [str(sums)] if objective.startswith("multiclass") else sums == 1, "its classes disagree")
    if "tree_sizes" in header:
        need(header["tree_sizes"] == " ".join(str(len(block)) for block in blocks), "its trees have the wrong sizes")
    need(all(re.fullmatch(r"Tree=\d+\n(?:\w+=.*\n)++\n+", block) for block in blocks), "a tree is garbled")
    trees = [_fields(block.partition("\n")[2]) for block in blocks]
    nodes = [_nodes(tree) for tree in trees]
    if nodes:
        feature, left, right = np.hstack(nodes)
        check_trees([own.shape[1] for own in nodes], feature, left, right, width)
    return all(tree.get("is_linear", "0") == "0" for tree in trees)


def _fields(block: str) -> dict[str, str]:
    pairs = [line.partition("=")[::2] for line in block.split("\n") if line]
    need(len(dict(pairs)) == len(pairs), "a field is given twice")
    return dict(pairs)


def _number(fields: dict[str, str], key: str) -> int:
    need(re.fullmatch(_WHOLE, fields[key], re.ASCII), f"its {key} is not a number")
    return int(fields[key])


def _nodes(tree: dict[str, str]) -> np.ndarray:
    """The feature and the children of each test and then of each leaf."""
    for key, values in tree.items():
        pattern = _WHOLES if key in _WHOLE_KEYS else _REALS if key in _REAL_KEYS else None
        need(pattern.fullmatch(values) if pattern else key in _LINEAR_KEYS, f"a tree's {key[:40]} is garbled")
    leaves, n_sets = _number(tree, "num_leaves"), _number(tree, "num_cat")
    need(len(tree["leaf_value"].split()) == leaves > 0 and tree["shrinkage"], "a tree lacks leaves")
    need(all(len(tree[key].split()) == leaves - 1 for key in _PER_TEST + _REAL_PER_TEST), "a tree lacks tests")
    for key in ("leaf_weight", "leaf_count"):
        need(len(tree[key].split()) == leaves or (leaves == 1 and not tree[key]), "a tree lacks leaves")
    feature, kind, left, right, _ = (np.array(tree[key].split(), int) for key in _PER_TEST)
    need(within(kind, 12) and n_sets >= 0, "a test is of an unknown kind")
    need(within(np.array(tree["threshold"].split(), float)[kind & 1 == 1], n_sets), "a set is out of range")
    if n_sets:
        ends = np.array(tree["cat_boundaries"].split(), int)
        need(len(ends) == n_sets + 1 and ends[0] == 0 and (np.diff(ends) >= 0).all(), "a set is out of range")
        need(ends[-1] == len(tree["cat_threshold"].split()), "a set is out of range")
    children = np.array([left, right])
    need(((children > np.arange(leaves - 1)) & (children < leaves - 1) | (children < 0)).all(), "a tree has a cycle")
    tests = np.vstack([feature, np.where(children < 0, leaves - 1 + ~children, children)])
    return np.hstack([tests, np.full((3, leaves), -1)])
