"""`leaf_model="linear"`: which columns may be terms, and the formulas of a tree whose tests are settled."""

from collections.abc import Sequence

import numpy as np

from onetree import progress
from onetree.data.schema import Column
from onetree.distillation.binned.training_data import TrainingData
from onetree.distillation.learning.identifiers import find_identifiers
from onetree.distillation.options import Options
from onetree.learn.binned_tree import BinnedTree
from onetree.learn.linear.candidates import Regression
from onetree.learn.linear.formula_fitting import fit_formula, short_constant
from onetree.learn.linear.linear_set import LinearSet, with_linear_leaves
from onetree.learn.readable import term_price
from onetree.learn.training_set import TrainingSet
from onetree.settings import SETTINGS
from onetree.tree import Leaf, Tree
from onetree.tree.counting import with_fitted_formulas
from onetree.tree.derived import computed_from


def linear_training_set(training: TrainingSet, data: TrainingData, most_terms: int, leaves: int | None) -> TrainingSet:
    """The same rows, for a search that scores each leaf by its formula. A column that it may not test is no term."""
    columns = data.coding.schema
    usable = [j for j, column in enumerate(columns) if training.columns["allowed"][j] and _can_be_term(column)]
    categories = frozenset(j for j in usable if columns[j].kind == "category")
    linear = with_linear_leaves(training, {j: data.values_by_code(j) for j in usable}, categories, most_terms)
    return linear.for_full_growth() if isinstance(linear, LinearSet) and _is_huge(leaves) else linear


def with_means(binned: BinnedTree, data: TrainingData) -> BinnedTree:
    """The search's tree with the sums of constant leaves, from which each node gets its mean."""
    counted = data.training.count(binned._replace(sums=data.training.single_leaf().sums))
    counted.nodes["defers"] = binned.nodes["defers"]  # that depends on the formula's error, not the mean's
    return counted


def term_limits(binned: BinnedTree, training: TrainingSet, leaves: int | None, options: Options) -> int | np.ndarray:
    """The most terms for each node's finished formula. A default or a huge tree keeps the search's own counts."""
    if not isinstance(training, LinearSet):
        return options.leaf_terms
    if options.has_auto_size:
        return training.priced(term_price(training, training.count(binned))).count_terms(binned)
    return training.count_terms(binned) if _is_huge(leaves) else options.leaf_terms


def with_formulas(tree: Tree, data: TrainingData, most_terms: int | np.ndarray, exclude: Sequence[int] = ()) -> Tree:
    """The same tests, with a formula fitted to the training rows of every node, inner ones too.

    `tree` is a regression tree on the columns of `data`, with its leaves filled. `most_terms` is one limit, or one for
    each node. The terms come from `tree.columns`, less those at the positions in `exclude` and whatever is derived from
    them. A node keeps its answer if no row reaches it, or if a person set it. Where no term pays, its value is rounded.
    """
    progress.tell("Fitting formulas")
    decoded = data.decoded(SETTINGS.linear.decoded_cells)
    assert decoded.answers.scores is not None
    matrix, target, weights = decoded.matrix, decoded.answers.scores[:, 0].astype(float), decoded.weights
    usable = _term_columns(tree, [*exclude, *find_identifiers(data.rows)])
    router = tree.router_with(usable)
    columns = router.read_matrix(matrix)
    categories = frozenset(j for j in usable if tree.columns[j].kind == "category")
    regression = Regression({j: columns[j] for j in usable}, categories, target, weights)
    node_rows = tree.split_table.rows_by_node(router.route_columns(columns, len(matrix), 1))

    limits = np.broadcast_to(most_terms, tree.n_nodes)
    values, formulas, losses = tree.answers.copy(), np.full(tree.n_nodes, None), np.zeros(tree.n_nodes)
    for view, rows in zip(tree.walk(), node_rows, strict=True):
        node, is_set_by_person = view.node, isinstance(view, Leaf) and view.pinned
        formulas[node] = view.formula
        if len(rows) and not is_set_by_person:
            formulas[node], losses[node] = fit_formula(regression, rows, int(limits[node]))
            if formulas[node] is None:
                values[node] = short_constant(values[node], losses[node] / weights[rows].sum())
        elif len(rows):
            answers = tree.answers[node] if formulas[node] is None else formulas[node](columns, rows)
            losses[node] = np.sum(weights[rows] * (target[rows] - answers) ** 2)
    losses *= 2 / weights.sum()
    losses = losses / data.encoder.span / data.encoder.span  # on the learner's scale, as with constant leaves
    return with_fitted_formulas(tree, values, formulas, losses)


def _is_huge(leaves: int | None) -> bool:
    return leaves is None or leaves > SETTINGS.distill.max_searched_leaves


def _can_be_term(column: Column) -> bool:
    """A date or a duration would need a coefficient for each second. A derived column can give it in days."""
    return column.kind in ("number", "category") and not column.is_text


def _term_columns(tree: Tree, exclude: Sequence[int]) -> list[int]:
    barred = {*exclude, *computed_from(tree.columns, [tree.columns.names[j] for j in exclude])}
    return [j for j, column in enumerate(tree.columns) if _can_be_term(column) and j not in barred]
