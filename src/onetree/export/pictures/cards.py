"""Which nodes a picture shows, and what it says about each. Every format draws these same cards."""

from __future__ import annotations

import heapq
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from onetree.errors import check_choice, check_count
from onetree.export.pictures import colours
from onetree.export.pictures.lettering import counted, name, number, percent
from onetree.tree.conditions import MISSING_LEGEND, MISSING_MARK, Condition, readable, sides
from onetree.tree.splits import LEAF

if TYPE_CHECKING:
    from onetree.tree import Tree

UNSEEN_MARK = "†"
UNSEEN_LEGEND = f"{UNSEEN_MARK} also holds for a category that the tree has not seen"
LISTED_LETTERS = 44


@dataclass(frozen=True)
class Card:
    node: int
    parent: int  # a node, or -1
    depth: int
    branch: str  # the label of the edge that leads here
    rule: str  # that edge's condition in full
    title: str  # the column tested, or a leaf's answer
    facts: tuple[str, ...]
    colour: str
    mix: tuple[tuple[str, float], ...]  # a colour and a share per class
    share: float | None  # of the real rows
    leaf: int | None
    folded: int  # leaves hidden below

    @property
    def footer(self) -> str:
        return f"+ {self.folded:,} leaves" if self.folded else "" if self.leaf is None else f"leaf {self.leaf}"


def leaves_below(tree: Tree) -> np.ndarray:
    return tree.splits.add_up(np.ones(len(tree.splits), np.int64))


def busiest(tree: Tree, most: int | None, max_depth: int | None = None) -> list[int]:
    """Up to `most` inner nodes, those with the most rows first. A node never comes before its parent."""
    splits = tree.splits
    weight = leaves_below(tree) if tree.nodes.rows is None else tree.nodes.rows
    opened: list[int] = []
    waiting = [(0, 0, 0)]
    while waiting and (most is None or len(opened) < most):
        _, depth, node = heapq.heappop(waiting)
        if splits.feature[node] != LEAF and (max_depth is None or depth < max_depth):
            opened.append(node)
            for child in int(splits.left[node]), int(splits.right[node]):
                heapq.heappush(waiting, (-int(weight[child]), depth + 1, child))
    return opened


def value_range(tree: Tree) -> tuple[float, float]:
    """The ends of a regression tree's colour ramp."""
    values = tree.answers[tree.leaves]
    return float(values.min()), float(values.max())


def default_impurity(tree: Tree) -> str:
    return "entropy" if tree.origin.get("options", {}).get("criterion") == "entropy" else "gini"


def impurity_of(counts: np.ndarray, kind: str) -> np.ndarray:
    """Gini, or entropy in bits, along the last axis."""
    shares = counts / np.maximum(1e-300, counts.sum(axis=-1, keepdims=True))
    terms = shares * (1 - shares) if kind == "gini" else shares * np.log2(1 / np.where(shares > 0, shares, 1))
    return terms.sum(axis=-1)


def make_cards(tree: Tree, max_leaves: int | None, max_depth: int | None, impurity: str | None) -> list[Card]:
    """The shown nodes, depth first. Past a limit, the branches with the fewest rows are folded."""
    for option, limit in ("max_leaves", max_leaves), ("max_depth", max_depth):
        if limit is not None:
            check_count(option, limit)
    check_choice("impurity", impurity, ("gini", "entropy", None))
    impurity = impurity or default_impurity(tree)
    splits, nodes, below = tree.splits, tree.nodes, leaves_below(tree)
    opened = set(busiest(tree, None if max_leaves is None else max_leaves - 1, max_depth))
    low, high = value_range(tree) if tree.classes is None else (0, 0)
    palette = [colours.of_class(k) for k in range(len(tree.classes or ()))]
    cards = []
    stack: list[tuple[int, int, str, str, dict[int, Condition]]] = [(0, 0, "", "", {})]
    while stack:
        node, depth, branch, rule, known = stack.pop()
        j, answer = int(splits.feature[node]), tree.answers.item(node)
        if nodes.label is None:
            colour, shown = colours.of_share((answer - low) / ((high - low) or 1)), number(answer)
        else:
            colour, shown = palette[nodes.label[node]], name(answer)
        counts = np.zeros(0) if nodes.counts is None else nodes.counts[node]
        # An inner node takes a class's colour only where that class is the majority.
        is_clear = j == LEAF or (nodes.rows is not None and (not counts.any() or 2 * counts.max() >= counts.sum()))
        card = Card(
            *(node, int(splits.parent[node]), depth, branch, rule),
            title=shown if j == LEAF else name(tree.schema.names[j]),
            facts=tuple(_facts(tree, node, impurity)),
            colour=colour if is_clear else colours.OTHER,
            mix=tuple((palette[k], float(counts[k] / counts.sum())) for k in np.flatnonzero(counts)),
            share=None if nodes.rows is None else float(nodes.rows[node] / max(1, nodes.rows[0])),
            leaf=int(tree.leaf_numbers[node]) if j == LEAF else None,
            folded=0 if j == LEAF or node in opened else int(below[node]),
        )
        cards.append(card)
        if node in opened:
            tests = sides(tree.schema, splits, node)
            left, right = (test & known[j] if j in known else test for test in tests)
            for child, test, own, other in (splits.right, tests[1], right, left), (splits.left, tests[0], left, right):
                stack.append((int(child[node]), depth + 1, _branch(test, own, other), own.text(), known | {j: own}))
    return cards


def _facts(tree: Tree, node: int, impurity: str) -> list[str]:
    nodes, is_leaf, facts = tree.nodes, tree.splits.feature[node] == LEAF, []
    if is_leaf and tree.has_probabilities and nodes.label is not None:
        facts.append(f"probability {tree.probabilities[node, nodes.label[node]]:.2f}")
    if nodes.rows is None:
        return facts
    rows = int(nodes.rows[node])
    if not rows:
        return [*facts, "no real rows"]
    facts.append(f"{counted(rows, 'row')} ({percent(rows / nodes.rows[0], 0)})")
    if nodes.counts is not None:
        facts.append(f"{'Gini' if impurity == 'gini' else 'entropy'} {impurity_of(nodes.counts[node], impurity):.2f}")
    elif nodes.variance is not None:
        facts += [f"mean {number(tree.answers[node])}"] * (not is_leaf)
        facts.append(f"SD {number(nodes.variance[node] ** 0.5, 2)}")
    return facts


def _branch(test: Condition, own: Condition, other: Condition) -> str:
    """An edge's label. `own` and `other` are the two sides, less what the tests above have ruled out."""
    column = test.column
    if test.only_missing:
        return "missing" if test.missing else "never"
    if test.codes is not None:
        text = _categories(own, other)
        if not own.codes:
            return "missing" if own.missing else "never"
    elif test.high == np.inf:
        return "any value" if test.missing else "not missing"
    else:
        text = f"≤ {column.show(test.high)}" if test.high is not None else f"> {column.show(test.low or 0.0)}"
    return text + ("" if not own.missing else " or missing" if column.has_missing else MISSING_MARK)


def _categories(own: Condition, other: Condition) -> str:
    names = [readable(value) for value in own.categories]
    if not names:
        return "unseen"
    listed = max(1, int(np.searchsorted(np.cumsum([len(text) + 2 for text in names]), LISTED_LETTERS, "right")))
    if listed == len(names):
        text = ", ".join(names)
    elif len(names) > len(other.categories) > 0:
        text = f"the other {len(names):,}"
    else:
        text = f"{', '.join(names[:listed])} and {len(names) - listed:,} more"
    return text + f" {UNSEEN_MARK}" * own.unseen


def footnotes(tree: Tree, cards: list[Card]) -> list[str]:
    """What a reader needs beside the cards."""
    notes = []
    if tree.threshold is not None and tree.classes:
        notes.append(f"Predicts {name(tree.classes[1])} at a probability of {tree.threshold:g} or more")
    if hidden := sum(card.folded for card in cards):
        notes.append(f"{hidden:,} of {tree.n_leaves:,} leaves are folded")
    if any(card.branch.endswith(MISSING_MARK) for card in cards):
        notes.append(MISSING_LEGEND)
    if any(UNSEEN_MARK in card.branch for card in cards):
        notes.append(UNSEEN_LEGEND)
    return notes
