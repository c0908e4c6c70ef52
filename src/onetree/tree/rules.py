"""A tree as rules: for printing, for explaining one row, and as reasons in bulk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from onetree.data import frames
from onetree.errors import OneTreeError, check_count
from onetree.tree.conditions import MISSING_LEGEND, Condition, readable, sides
from onetree.tree.splits import LEAF

if TYPE_CHECKING:
    from onetree.tree.tree import Tree

PRINTED_RULES = 256
LINE_WIDTH = 100


@dataclass(frozen=True)
class Rule:
    leaf: int
    node: int
    conditions: tuple[Condition, ...]  # one per column, in the order first tested
    prediction: Any
    probability: float | None  # of the predicted class
    rows: int | None  # real rows in the fit

    def outcome(self, is_value: bool) -> str:
        facts = [] if self.probability is None else [f"probability {self.probability:.2f}"]
        if self.rows is not None:
            facts.append(f"{self.rows:,} row{'s' * (self.rows != 1)}")
        answer = show_value(self.prediction) if is_value else readable(self.prediction)
        return f"{answer}  ({', '.join(facts)})" if facts else answer


@dataclass(frozen=True)
class Explanation(Rule):
    """A row's rule, with the row's value for each condition and the nodes that it passed."""

    values: tuple[str, ...]
    path: tuple[int, ...]
    is_value: bool

    def __str__(self) -> str:
        tests = [condition.text(mark=value == "missing") for condition, value in self._pairs()]
        width = min(60, max(map(len, tests), default=0))
        lines = [f"  {test:<{width}}  (here: {value})" for test, value in zip(tests, self.values, strict=True)]
        return "\n".join([f"Leaf {self.leaf}: {self.outcome(self.is_value)}", *lines])

    def _pairs(self) -> Iterator[tuple[Condition, str]]:
        return zip(self.conditions, self.values, strict=True)

    __repr__ = __str__


def show_value(value: float) -> str:
    """A regression answer for people: six digits, and no exponent for everyday sizes."""
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


def walk(tree: Tree) -> Iterator[Rule]:
    """The rules from left to right."""
    stack: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while stack:
        node, conditions = stack.pop()
        j = int(tree.splits.feature[node])
        if j == LEAF:
            yield _rule(tree, node, conditions)
            continue
        left, right = sides(tree.schema, tree.splits, node)
        stack.append((int(tree.splits.right[node]), _narrowed(conditions, j, right)))
        stack.append((int(tree.splits.left[node]), _narrowed(conditions, j, left)))


def _narrowed(conditions: dict[int, Condition], j: int, condition: Condition) -> dict[int, Condition]:
    return conditions | {j: conditions[j] & condition if j in conditions else condition}


def _rule(tree: Tree, node: int, conditions: dict[int, Condition]) -> Rule:
    nodes = tree.nodes
    probability = None
    if tree.has_probabilities and nodes.label is not None:
        probability = float(tree.probabilities[node, nodes.label[node]])
    rows = None if nodes.rows is None else int(nodes.rows[node])
    leaf = int(tree.leaf_numbers[node])
    return Rule(leaf, node, tuple(conditions.values()), tree.answers.item(node), probability, rows)


def explain(tree: Tree, row: Any) -> Explanation:
    table = frames.as_table(row)
    if table.shape[0] != 1:
        raise OneTreeError(f"explain takes one row, not {table.shape[0]:,}.")
    used = tree.router.used
    columns = frames.encode_columns(tree.schema, table, used)
    numbers = {j: float(values[0]) for j, values in zip(used, columns, strict=True)}
    # float32 input reads as the user wrote it (0.1), not as its float64 expansion.
    written = {j: float(str(v[0])) if v.dtype == np.float32 else numbers[j] for j, v in zip(used, columns, strict=True)}
    path = tree.router.path(numbers)
    conditions: dict[int, Condition] = {}
    for node, child in zip(path, path[1:], strict=False):
        side = sides(tree.schema, tree.splits, node)[int(child != tree.splits.left[node])]
        conditions = _narrowed(conditions, int(tree.splits.feature[node]), side)
    values = tuple(tree.schema[j].show(written[j]) for j in conditions)
    rule = _rule(tree, path[-1], conditions)
    return Explanation(**vars(rule), values=values, path=tuple(path), is_value=tree.classes is None)


def leaf_reasons(tree: Tree, top: int) -> np.ndarray:
    """(leaves, top) texts: each leaf's conditions that moved its score most, strongest first, padded with None.

    A test moves the score by the change from its node to the child taken, and tests on one column add up. For
    classes the score is the probability of the leaf's class, and only conditions that raise it count. For values
    it is the size of the move either way.
    """
    check_count("top", top)
    scores = _node_scores(tree)
    reasons = np.full((tree.n_leaves, top), None, object)
    parent, feature, label = tree.splits.parent, tree.splits.feature, tree.nodes.label
    for rule in walk(tree):
        node, k = rule.node, 0 if label is None else label[rule.node]
        moves = dict.fromkeys((condition.column.name for condition in rule.conditions), 0.0)
        while node:
            moves[tree.schema.names[feature[parent[node]]]] += scores[node, k] - scores[parent[node], k]
            node = parent[node]
        sizes = [abs(move) if label is None else move for move in moves.values()]
        ranked = sorted((i for i, size in enumerate(sizes) if size > 0), key=lambda i: -sizes[i])[:top]
        reasons[rule.leaf, : len(ranked)] = [str(rule.conditions[i]) for i in ranked]
    return reasons


def _node_scores(tree: Tree) -> np.ndarray:
    if tree.nodes.rows is None:
        raise OneTreeError("Reasons need the scores of a distilled tree, and this tree has none.")
    if tree.has_probabilities:
        return tree.probabilities
    if tree.nodes.counts is None:
        return tree.nodes.scores()
    return tree.nodes.counts / np.maximum(1, tree.nodes.rows)[:, None]


def describe(tree: Tree, limit: int | None = PRINTED_RULES) -> str:
    """The text of `print(tree)`."""
    source = tree.origin.get("model", {}).get("kind")
    size = f"{tree.n_leaves:,} {'leaf' if tree.n_leaves == 1 else 'leaves'}, depth {tree.depth}"
    lines = [f"{'Exact tree' if tree.is_exact else 'Tree'} with {size}{f', from {readable(source)}' if source else ''}"]
    if tree.threshold is not None and tree.classes:
        lines.append(f"Predicts {readable(tree.classes[1])} at a probability of {tree.threshold:g} or more")
    width, marked = len(str(tree.n_leaves - 1)), False
    for rule in islice(walk(tree), limit):
        marked |= any(condition.text() != str(condition) for condition in rule.conditions)
        lines += ["", f"{rule.leaf:>{width}}. " + ("if" if rule.conditions else "always")]
        for i, condition in enumerate(rule.conditions):
            text = f" {'and ' * bool(i)}{condition.text()}"
            if i and len(lines[-1]) + len(text) > LINE_WIDTH:
                lines.append(" " * (width + 4))
            lines[-1] += text
        lines.append(f"{'':>{width}}  then {rule.outcome(tree.classes is None)}")
    footer = [MISSING_LEGEND] * marked + tree.notes
    if limit is not None and tree.n_leaves > limit:
        footer.insert(0, f"... and {tree.n_leaves - limit:,} more rules. Export to markdown or csv for all of them.")
    return "\n".join(lines + [""] * bool(footer) + footer)
