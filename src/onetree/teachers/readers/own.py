"""A onetree `Tree` as a teacher."""

from typing import Any

import numpy as np

from onetree.data import frames
from onetree.teachers.readers.base import Reader, SetTest, Trees, join


def reader_for(model: Any) -> Reader:
    return OwnTree(model)


class OwnTree(Reader):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.schema = model.schema

    def names(self, table: Any) -> list[str] | None:
        return self.model.feature_names if self.model.schema.named else None

    @property
    def count(self) -> int:
        return len(self.model.schema)

    def plain_categories(self) -> dict[int, tuple]:
        return {j: column.categories for j, column in enumerate(self.model.schema) if column.kind == "category"}

    @property
    def classes(self) -> Any:
        return self.model.classes

    @property
    def task(self) -> str:
        return self.model.task

    @property
    def cutoff(self) -> float | None:
        return self.model.threshold

    @property
    def has_probabilities(self) -> bool:
        return self.model.has_probabilities

    def numbers(self, rows: Any) -> np.ndarray:
        return frames.encode(self.model.schema, rows)

    def read(self) -> Trees:
        tree, splits = self.model, self.model.splits
        if tree.classes is None or tree.has_probabilities:
            values = (tree.answers if tree.classes is None else tree.probabilities)[tree.leaves]
        else:
            values = np.eye(len(tree.classes))[tree.nodes.label[tree.leaves]]
        arrays = splits.feature, splits.threshold, splits.missing_left, splits.left, splits.right
        feature, threshold, missing_left, left, right = map(np.copy, arrays)
        trees = join([len(splits)], feature, threshold, missing_left, left, right, values)
        trees.base = np.zeros(trees.values.shape[1])
        if tree.has_probabilities:
            trees.cut = tree.threshold
        elif tree.classes is not None:
            trees.link = "none"
        for node in np.flatnonzero(splits.set_start >= 0).tolist():
            left = splits.set_of(node, len(tree.schema[splits.feature[node]].categories))
            trees.sets.append(SetTest(node, np.flatnonzero(left[1:] != left[0]), not left[0]))
        return trees
