"""What each node would get wrong as a leaf. One pass through the rows thus scores every pruning."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def node_errors(
    tree: Tree, matrix: np.ndarray, labels: np.ndarray | None, scores: np.ndarray | None, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's errors against the model's answers, and the totals to divide them by.

    For classes, these are the weight of each class that a node gets wrong, and the whole weight of each class. For
    values there is one column: the squared error, and the sum of squares around the mean.
    """
    splits, n, ends = tree.splits, tree.n_nodes, tree.router.route_matrix(matrix)
    if labels is not None:
        k = len(tree.classes or ())
        misses = splits.add_up(np.bincount(ends * k + labels, weights, n * k).reshape(n, k))
        totals = misses[0].copy()
        misses[np.arange(n), tree.nodes.label] = 0
        return misses, totals
    assert scores is not None
    values = scores[:, 0]
    mean = np.average(values, weights=weights)
    count, total, squares = (
        splits.add_up(np.bincount(ends, weights * (values - mean) ** power, n)) for power in range(3)
    )
    answer = tree.answers - mean
    errors = squares - 2 * answer * total + answer**2 * count
    for node, rows, answers in _formula_answers(tree, matrix, ends):
        errors[node] = np.sum(weights[rows] * (answers - values[rows]) ** 2)
    return errors[:, None], squares[:1]


def _formula_answers(tree: Tree, matrix: np.ndarray, ends: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each node that has a formula, with the rows that pass through it and its answers for them."""
    formulas = tree.nodes.formula
    if formulas is None:
        return
    inputs = {term.feature for formula in filter(None, formulas) for term in formula.terms}
    columns = tree.router_with(inputs).read_matrix(matrix)
    for node, rows in enumerate(tree.split_table.rows_by_node(ends)):
        if formulas[node] is not None and len(rows):
            yield node, rows, formulas[node](columns, rows)
