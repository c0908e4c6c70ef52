"""A tree on the grid, while it is being made."""

from dataclasses import dataclass

import numpy as np

from onetree.tree.splits import LEAF, Splits


@dataclass(frozen=True)
class Draft:
    shape: Splits  # `feature` holds the grid's test numbers
    answer: np.ndarray  # float64 per node: the class position or value of a leaf

    @staticmethod
    def of(test: np.ndarray, left: np.ndarray, answer: np.ndarray, right: np.ndarray | None = None) -> "Draft":
        """Right children follow their siblings unless given."""
        n, inner = len(test), test != LEAF
        right = left + 1 if right is None else right
        left, right = (np.where(inner, side, LEAF).astype(np.int32) for side in (left, right))
        zeros, falses, none = (np.broadcast_to(blank, n) for blank in (0.0, False, -1))
        return Draft(Splits(test.astype(np.int32), zeros, falses, left, right, none, np.zeros(0, bool)), answer)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.shape.feature == LEAF))

    def merged(self, low: np.ndarray, high: np.ndarray, tolerance: float) -> "Draft":
        """Numbered depth first, with a leaf for each subtree whose answers, from `low` to `high`, are close enough."""
        shape = self.shape
        for level in reversed(shape.levels):
            inner = shape.inner(level)
            low[inner] = np.minimum(low[shape.left[inner]], low[shape.right[inner]])
            high[inner] = np.maximum(high[shape.left[inner]], high[shape.right[inner]])
        middle, error = centre(low, high)
        shape, old = shape.cut(error <= tolerance)
        return Draft(shape, middle[old])

    def below(self, node: int, size: int) -> "Draft":
        """The subtree of `size` nodes, in a draft that is numbered depth first."""
        shape, part = self.shape, slice(node, node + size)
        return Draft.of(shape.feature[part], shape.left[part] - node, self.answer[part], shape.right[part] - node)

    def grafted(self, subtrees: dict[int, "Draft"]) -> "Draft":
        """With other subtrees in place of some nodes. Numbered depth first."""
        parts = [self, *subtrees.values()]
        starts = np.cumsum([0, *(len(part.shape) for part in parts)])
        test = np.concatenate([part.shape.feature for part in parts])
        left = np.concatenate([part.shape.left + start for part, start in zip(parts, starts, strict=False)])
        right = np.concatenate([part.shape.right + start for part, start in zip(parts, starts, strict=False)])
        answer = np.concatenate([part.answer for part in parts])
        for array in (test, left, right, answer):
            array[list(subtrees)] = array[starts[1:-1]]
        joined = Draft.of(test, left, answer, right)
        shape, old = joined.shape.cut(np.zeros(len(test), bool))
        return Draft(shape, answer[old])


def centre(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of each range, and the most that it differs from a value in the range, rounding included."""
    with np.errstate(invalid="ignore"):
        middle = np.where(low == high, low, low / 2 + high / 2)
        return middle, np.maximum(high - middle, middle - low)
