"""The same tree in the codes of other columns or classes, or without parts that its answers do not need."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from onetree.data.schema import Label, Schema
from onetree.tree.derived import DerivedColumn
from onetree.tree.formulas import Formula
from onetree.tree.splits import LEAF, pack_sets

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def without_texts(tree: Tree) -> Tree:
    """The tree with no categories in its columns of free text, of which it needs only words."""
    if not any(column.is_text for column in tree.schema):
        return tree
    columns = (
        replace(column, categories=()) if column.is_text and j not in tree.router.matched else column
        for j, column in enumerate(tree.schema)
    )
    return replace(tree, schema=replace(tree.schema, columns=tuple(columns)))


def without_probabilities(tree: Tree) -> Tree:
    """The tree with its classes alone."""
    return replace(tree, nodes=replace(tree.nodes, value=None)) if tree.has_probabilities else tree


def in_schema(tree: Tree, schema: Schema, derived: tuple[DerivedColumn, ...] | None = None) -> Tree:
    """The tree on these raw and derived columns, matched by name. They must include those that its leaves need.

    A category that the tree did not know goes where unseen ones went. By default the derived columns are its own.
    """
    if derived is None:
        derived = tuple(column for column in tree.derived if set(column.inputs) <= set(schema.names))
    columns, old, splits = Schema(schema.columns + derived), tree.columns, tree.splits
    places = {name: j for j, name in enumerate(columns.names)}
    moved = np.array([places.get(name, LEAF) for name in old.names] + [LEAF], np.int32)
    old_codes = {
        j: np.nan_to_num([old[j].encode(value) for value in columns[moved[j]].categories], nan=-1).astype(int)
        for j in range(len(old))
        if old[j].kind == "category"
        and moved[j] != LEAF
        and (j in tree.router.tested or tree.nodes.formula is not None)
    }
    sets = {}
    for node in np.flatnonzero(splits.set_start >= 0).tolist():
        j = splits.feature[node]
        sets[node] = splits.set_of(node, len(old[j].categories))[np.append(0, old_codes[j] + 1)]
    set_start, packed = pack_sets(len(splits), sets)
    nodes = tree.nodes
    if nodes.formula is not None:
        formulas = [formula and _moved_formula(formula, moved, old_codes) for formula in nodes.formula]
        nodes = replace(nodes, formula=np.array(formulas, object))
    return replace(
        tree,
        schema=schema,
        derived=derived,
        splits=replace(splits, feature=moved[splits.feature], set_start=set_start, sets=packed),
        nodes=nodes,
        labels={name: text for name, text in tree.labels.items() if name in places},
        monotonic={name: sign for name, sign in tree.monotonic.items() if name in places},
    )


def _moved_formula(formula: Formula, moved: np.ndarray, old_codes: dict[int, np.ndarray]) -> Formula | None:
    """None if one of its inputs is gone, which may happen only to the formula of an inner node."""
    terms = []
    for term in formula.terms:
        codes = [None] if term.code is None else np.flatnonzero(old_codes.get(term.feature) == term.code).tolist()
        if moved[term.feature] == LEAF or not codes:
            return None
        terms.append(replace(term, feature=int(moved[term.feature]), code=codes[0]))
    return replace(formula, terms=tuple(terms))


def in_classes(tree: Tree, model_classes: tuple[Label, ...], places: np.ndarray) -> Tree:
    """The tree with these classes, among which its own stand at `places`. They keep their names."""

    def widened(table: np.ndarray | None) -> np.ndarray | None:
        if table is None:
            return None
        wide = np.zeros((len(table), len(model_classes)), table.dtype) + 0 * table[:, :1]  # an unknown row stays NaN
        wide[:, places] = table
        return wide

    names = list(model_classes)
    if tree.renamed_from is not None:
        for place, name in zip(places.tolist(), tree.classes or (), strict=True):
            names[place] = name
    nodes = tree.nodes
    nodes = replace(nodes, label=places[nodes.label], value=widened(nodes.value), counts=widened(nodes.counts))
    return tree.changed(nodes=nodes, classes=tuple(names), renamed_from=tree.renamed_from and model_classes)
