"""XGBoost, as a Booster or one of its scikit-learn wrappers."""

import json
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy import special

from onetree.data import frames
from onetree.errors import ModelError
from onetree.teachers.ensemble import Link
from onetree.teachers.readers import ubjson
from onetree.teachers.readers.base import ABOVE_ZERO, ModelReader, SetTest, Trees, join, undo_float32
from onetree.teachers.structure import check_trees, need, within

_LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary:logistic", "reg:logistic"), "sigmoid"),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), "softmax"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "exp"),
}


def reader_for(model: Any) -> ModelReader:
    return XGBoostBoosterReader(model) if isinstance(model, xgboost.Booster) else XGBoostReader(model)


class XGBoostReader(ModelReader):
    takes_numbers = is_native = True

    @property
    def booster(self) -> xgboost.Booster:
        return self.model.get_booster()

    @cached_property
    def config(self) -> dict[str, Any]:
        """The settings alone, which are quick to get."""
        return json.loads(self.booster.save_config())["learner"]

    @property
    def has_several_targets(self) -> bool:
        return self.config["learner_model_param"]["num_target"] != "1"

    @cached_property
    def learner(self) -> dict[str, Any]:
        return ubjson.loads(self.booster.save_raw("ubj"))["learner"]

    @property
    def objective(self) -> str:
        return self.config["objective"]["name"]

    @property
    def forest(self) -> dict[str, Any]:
        booster = self.learner["gradient_booster"]
        return booster.get("gbtree", booster)["model"]

    @property
    def rounds(self) -> int | None:
        """After early stopping the surplus trees are kept, and only the wrappers leave them out."""
        best = self.booster.attr("best_iteration")
        return None if best is None else int(best) + 1

    def names(self, table: Any) -> list[str] | None:
        return list(self.booster.feature_names or ()) or None

    @property
    def count(self) -> int:
        return self.booster.num_features()

    @property
    def predicts_likeliest(self) -> bool:
        return self.objective in ("binary:logistic", "multi:softprob")

    @cached_property
    def _declared(self) -> dict[int, Any]:
        """The category columns, each with what the model stores of its values."""
        columns = [j for j, kind in enumerate(self.booster.feature_types or ()) if kind == "c"]
        encoded = self.forest.get("cats", {}).get("enc", ()) if columns else ()
        stored = [{key: np.asarray(part).tolist() for key, part in column.items()} for column in encoded]
        return {j: stored[j] if stored and len(stored[j]["values"]) else None for j in columns}

    def categories(self, table: Any) -> dict[int, tuple]:
        found = {}
        for j, stored in self._declared.items():
            column = table.iloc[:, j] if frames.is_pandas(table) else None
            if stored is not None:
                found[j] = _names(stored, column) if "offsets" in stored else tuple(stored["values"])
            elif column is not None and isinstance(column.dtype, pd.CategoricalDtype):
                found[j] = tuple(column.cat.categories)
            elif column is not None and column.dtype.kind not in "iufb":
                raise ModelError(_NOT_STORED.format(column.name))
        return found

    def plain_categories(self) -> dict[int, tuple]:
        codes: dict[int, set[int]] = {j: set() for j, stored in self._declared.items() if stored is None}
        for tree in self.forest.get("trees", ()) if codes else ():
            for test in _set_tests(tree, 0):
                codes.get(int(tree["split_indices"][test.node]), set()).update(test.codes.tolist())
        return {j: tuple(sorted(known)) for j, known in codes.items()}

    def read(self) -> Trees:
        if "trees" not in self.forest:
            raise ModelError("it is a linear model")
        if self.has_several_targets:
            raise ModelError("it has several targets")
        members = self.forest["trees"]
        members = members if self.rounds is None else members[: self.forest["iteration_indptr"][self.rounds]]
        if not members or any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in members):
            raise ModelError("its leaves hold vectors" if members else "it has no trees")
        sizes, feature, left, right = _links(members)
        check_trees(sizes, feature, left, right, self.count)
        if any(tree["tree_param"]["num_deleted"] != "0" for tree in members):
            members = [_tidy(tree) for tree in members]
            sizes, feature, left, right = _links(members)
        threshold = _joined(members, "split_conditions", np.float32).astype(float)
        missing_left, values = _joined(members, "default_left", bool), threshold[left < 0]
        # DART's weights moved into the model in XGBoost 3.4.
        if (weights := self.learner["gradient_booster"].get("weight_drop", self.forest.get("weight_drop"))) is not None:
            values *= np.repeat(np.array(weights[: len(sizes)], np.float32).astype(float), sizes)[left < 0]
        trees = join(sizes, feature, threshold, missing_left, left, right, values)
        undo_float32(trees, or_equal=False)
        trees.sets = [test for root, tree in zip(trees.roots, members, strict=True) for test in _set_tests(tree, root)]
        trees.outputs = np.array(self.forest["tree_info"][: len(sizes)], np.int32)
        trees.precision, trees.sparse_zero_is_missing = float(np.finfo(np.float32).eps), True
        missing = getattr(self.model, "missing", None)
        trees.missing_value = np.nan if missing is None else float(missing)
        self._set_link(trees)
        need(within(trees.outputs, len(trees.base)), "a tree adds to a class that is out of range")
        return trees

    def _set_link(self, trees: Trees) -> None:
        settings = self.config["learner_model_param"]
        start = np.array(json.loads(settings["base_score"]), np.float32).astype(float)
        trees.link = _LINKS.get(self.objective, "identity")
        start = {"sigmoid": special.logit, "exp": np.log}.get(trees.link, np.asarray)(start)
        trees.base = np.zeros(max(1, int(settings["num_class"]))) + start
        if self.task == "classification" and trees.link != "softmax":
            if trees.link != "sigmoid":
                raise ModelError(f"its objective {self.objective} gives no probabilities")
            trees.cut = ABOVE_ZERO


class XGBoostBoosterReader(XGBoostReader):
    kind = "XGBoost Booster"
    rounds = None

    @property
    def booster(self) -> xgboost.Booster:
        return self.model

    @property
    def is_fitted(self) -> bool:
        try:
            return self.model.num_features() > 0
        except xgboost.core.XGBoostError:
            return False

    @property
    def classes(self) -> Any:
        if self.objective.startswith("multi:") or self.objective in ("binary:logistic", "binary:hinge"):
            return range(max(2, int(self.config["learner_model_param"]["num_class"])))
        return None

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @property
    def has_probabilities(self) -> bool:
        return self.objective != "binary:hinge"

    @property
    def predicts_likeliest(self) -> bool:
        return self.has_probabilities

    def predict(self, rows: Any, margin: bool = False) -> Any:
        if self.config["gradient_booster"]["name"] == "gblinear":
            return self.booster.predict(xgboost.DMatrix(rows), output_margin=margin)
        return self.booster.inplace_predict(rows, predict_type="margin" if margin else "value")

    def probabilities(self, rows: Any) -> Any:
        if self.objective == "multi:softmax":
            return special.softmax(self.predict(rows, margin=True).astype(float), axis=1)
        return self.predict(rows)


_NOT_STORED = (
    "The XGBoost model does not hold the whole names of the categories of {!r}. "
    "Give that column as a pandas category with the categories that the model was fitted on."
)


def _names(stored: dict[str, Any], column: pd.Series | None) -> tuple[str, ...]:
    data, offsets = bytes(byte % 256 for byte in stored["values"]), stored["offsets"]
    as_stored = tuple(data[a:b].decode(errors="replace") for a, b in pairwise(offsets))
    if data.isascii() and column is None:
        return as_stored
    # From pandas, XGBoost counts characters where it should count bytes, and so cuts names outside ASCII short.
    own = [] if column is None else [str(name) for name in column.astype("category").cat.categories]
    for names in (own, sorted(own)):
        if np.cumsum([0, *map(len, names)]).tolist() == offsets and "".join(names).encode().startswith(data):
            return tuple(names)
    if data.isascii() or (own and set(own) <= set(as_stored)):
        return as_stored
    raise ModelError(_NOT_STORED.format("a column" if column is None else column.name))


def _joined(members: list[dict[str, Any]], key: str, dtype: type) -> np.ndarray:
    return np.concatenate([tree[key] for tree in members]).astype(dtype)


def _links(members: list[dict[str, Any]]) -> tuple[list[int], np.ndarray, np.ndarray, np.ndarray]:
    """The size of each tree, and the feature and the children of each node."""
    feature, left, right = (_joined(members, key, int) for key in ("split_indices", "left_children", "right_children"))
    return [len(tree["left_children"]) for tree in members], feature, left, right


def _set_tests(tree: dict[str, Any], root: int) -> list[SetTest]:
    if not len(tree["categories_nodes"]):
        return []
    places = (tree[f"categories_{key}"].tolist() for key in ("nodes", "segments", "sizes"))
    codes = np.array(tree["categories"], int)
    return [
        SetTest(root + node, codes[start : start + size], False)
        for node, start, size in zip(*places, strict=True)
        if node >= 0 and tree["left_children"][node] >= 0
    ]


def _tidy(tree: dict[str, Any]) -> dict[str, Any]:
    """A tree without the nodes that pruning cut off."""
    kept = [0]
    for node in kept:
        if tree["left_children"][node] >= 0:
            kept += tree["left_children"][node], tree["right_children"][node]
    place = np.full(len(tree["left_children"]) + 1, -1, np.int32)
    place[kept] = np.arange(len(kept))
    return (
        tree
        | {key: np.take(tree[key], kept) for key in ("split_indices", "split_conditions", "default_left")}
        | {key: place[np.take(tree[key], kept)] for key in ("left_children", "right_children")}
        | {"categories_nodes": place[tree["categories_nodes"]]}
    )
