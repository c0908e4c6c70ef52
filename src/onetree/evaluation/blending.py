"""Rows that the model cannot have seen, made from held-out rows that it may have been trained on."""

import numpy as np

from onetree.data.schema import Schema
from onetree.data.units import one_hot_groups

NEIGHBOURS = 5
STEPS = 63  # coordinates are whole numbers up to this, so distances are exact on any number of threads
MOST_AXES, MOST_CATEGORIES = 256, 16


def blend(schema: Schema, matrix: np.ndarray, tested: list[int], copies: int, rng: np.random.Generator) -> np.ndarray:
    """`copies` blends of each row, one whole copy after another.

    Each column comes from the row or one of its nearest neighbours, and a one-hot group from just one of them.
    Every value is thus a real one, whatever its kind.
    """
    family = np.tile(_nearest(_coordinates(schema, matrix, tested)), (copies, 1))
    leaders = {j: group[0] for group in one_hot_groups(matrix) for j in group}
    blended, rows = np.empty((len(family), len(schema)), order="F"), np.arange(len(family))
    donors: dict[int, np.ndarray] = {}
    for j in range(len(schema)):
        donor = family[rows, rng.integers(family.shape[1], size=len(family))]
        if j in leaders:
            donor = donors.setdefault(leaders[j], donor)
        blended[:, j] = matrix[donor, j]
    return blended


def _coordinates(schema: Schema, matrix: np.ndarray, tested: list[int]) -> np.ndarray:
    """Ranks for numbers and a flag per common category. A wide table keeps the columns that the tree tests first."""
    axes: list[np.ndarray] = []
    for j in dict.fromkeys([*tested, *range(len(schema))]):
        _, places, counts = np.unique(matrix[:, j], return_inverse=True, return_counts=True)
        if schema[j].kind == "category":
            axes += [(places == code) * (STEPS // 2) for code in np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
        elif len(counts) > 1:
            axes.append(np.round((np.cumsum(counts) - counts / 2) / len(matrix) * STEPS)[places])
        if len(axes) >= MOST_AXES:
            break
    return np.array(axes, np.float32).reshape(-1, len(matrix)).T


def _nearest(points: np.ndarray) -> np.ndarray:
    """Each row and its nearest neighbours."""
    distances = points @ (-2 * points.T)
    distances += (points * points).sum(axis=1)
    rows, family = np.arange(len(points)), [np.arange(len(points))]
    for _ in range(min(NEIGHBOURS, len(points) - 1)):
        distances[rows, family[-1]] = np.inf
        family.append(distances.argmin(axis=1))
    return np.column_stack(family)
