"""Bounds on an ensemble's answer over boxes of the grid."""

import numpy as np

from onetree import threads
from onetree.errors import LimitError
from onetree.exact import box_kernels
from onetree.exact.grid import Grid
from onetree.teachers import Ensemble
from onetree.tree.splits import LEAF

MOST_VALUES = 250_000_000  # leaves times classes: 2 GB
VISITS = 20_000_000  # the most in one call of the kernel, so that Ctrl-C does not wait long
MOST_BOXES = 4096

# At a leaf, `test` is LEAF and `left` is its row of values.
NODE = np.dtype([(name, "i4") for name in ("test", "slot", "cut", "n_words", "missing_left", "left", "right")])
BOUND = np.dtype(
    [
        ("least", "f8"),  # the label's lead over its closest rival; for regression, the sum
        ("most", "f8"),
        ("label", "i4"),
        ("test", "i4"),  # where to split next, or -1 if every tree adds the same all over the box
        ("wins", "?"),  # everywhere in the box, whatever the model's rounding
        ("loses", "?"),
    ],
    align=True,
)


class Bounds:
    """Every kind of ensemble is a contest between sums here. One sum competes with its cut-off, or with zero."""

    def __init__(self, ensemble: Ensemble, grid: Grid, n_jobs: int | None = None) -> None:
        """The ensemble's trees must be the first that the grid was made from."""
        self.ensemble, self.grid, self.n_threads = ensemble, grid, threads.thread_count(n_jobs)
        splits, test = ensemble.splits, grid.test_of[0]
        leaves, inner = np.flatnonzero(test == LEAF), np.flatnonzero(test != LEAF)
        if len(leaves) * len(ensemble.base) > MOST_VALUES:
            raise LimitError(f"The model's leaves times its classes are past the limit of {MOST_VALUES:,}.")
        self.values, self.base = ensemble.leaf_values(leaves), ensemble.base.astype(float)
        if ensemble.classes is None or ensemble.cut is not None:
            self.values = np.column_stack([np.zeros(len(leaves)), self.values[:, -1]])
            self.base = np.array([ensemble.cut or 0.0, self.base[-1]])
        self.nodes = np.zeros(len(splits), NODE)
        self.nodes["test"], self.nodes["left"], self.nodes["right"] = test, splits.left, splits.right
        self.nodes["left"][leaves] = np.arange(len(leaves))
        for name in ("slot", "cut", "n_words", "missing_left"):
            self.nodes[name][inner] = grid.tests[name][test[inner]]
        # The ensemble's tolerance lets rounding errors partly cancel. A proof must allow for their all adding up.
        self.slack = float(ensemble.tolerance * np.sqrt(ensemble.n_trees + 2))
        self.roots = ensemble.roots.astype(np.int64)
        self._largest_tree = int(np.diff(self.roots, append=len(splits)).max(initial=1))
        self._per_call = max(1, VISITS // (len(splits) + self.values.size + 1))
        # How many boxes to work on at once. Few of the nodes are within reach of a usual box.
        self.batch = int(np.clip(min(16 * self._per_call, 2**19 // (grid.width + 1)), 2, MOST_BOXES))

    def over(self, boxes: np.ndarray, labels: np.ndarray | int = 1, follow: bool = False) -> np.ndarray:
        """A BOUND for each box. With `follow`, a label that loses gives way to the class that beats it."""
        found = np.zeros(len(boxes), BOUND)
        found["label"] = labels
        ensemble, boxes = self.ensemble, np.ascontiguousarray(boxes)
        model = self.nodes, self.roots, self.values, self.base, self.slack, ensemble.cut is not None

        def work(part: slice) -> None:
            stack = np.empty(self._largest_tree, np.int32)
            box_kernels.bound(boxes[part], found[part], follow, *model, self.grid.words, stack)

        threads.run(work, threads.blocks(len(boxes), self._per_call), self.n_threads)
        return found

    def value_range(self, found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that a regression model can answer in each box, its rounding included."""
        slack = self.slack
        scores = self.ensemble.scores(np.concatenate([found["least"] - slack, found["most"] + slack])[:, None])
        assert scores is not None
        return scores[: len(found), 0], scores[len(found) :, 0]
