"""The limits on a model file, and the check that its nodes form trees."""

from collections.abc import Sequence

import numpy as np

MAX_BYTES = 8_000_000_000  # also of a zip file once unpacked
MAX_COLUMNS = 10_000_000
MAX_CLASSES = 100_000
MAX_DEPTH = 5_000
MAX_THREADS = 4_096


def need(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def within(values: np.ndarray, end: int | np.ndarray) -> bool:
    return bool(((values >= 0) & (values < end)).all())


def check_trees(
    sizes: Sequence[int], feature: np.ndarray, left: np.ndarray, right: np.ndarray, width: int
) -> np.ndarray:
    """Trees laid end to end, with children numbered within each tree and a left child of -1 at leaves.

    Gives each node's parent within its tree, or -1 if no root leads to it.
    """
    need(min(sizes, default=1) > 0 and sum(sizes) == len(feature) == len(left) == len(right), "a tree lacks nodes")
    roots = np.cumsum([0, *sizes])[:-1]
    offset, size = np.repeat(roots, sizes), np.repeat(np.array(sizes, int), sizes)
    inner = np.flatnonzero(left != -1)
    need(within(feature[inner], width), "a tree tests a column that is out of range")
    need(within(left[inner], size[inner]) and within(right[inner], size[inner]), "a node's child is out of range")
    children = np.concatenate([roots, left[inner] + offset[inner], right[inner] + offset[inner]])
    need(np.bincount(children).max(initial=0) <= 1, "a tree has a cycle, or a node with two parents")
    parent, level = np.full(len(left), -1), roots
    for _ in range(MAX_DEPTH + 1):
        level = level[left[level] != -1]
        if not len(level):
            return parent
        above = np.tile(level, 2)
        level = np.concatenate([left[level], right[level]]) + offset[above]
        parent[level] = above - offset[above]
    raise ValueError(f"a tree is more than {MAX_DEPTH:,} levels deep")
