"""A tree as flat rules: one for each leaf, or the one that a row meets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from onetree.data.schema import UNSEEN, Label
from onetree.errors import OneTreeError
from onetree.tree import wording
from onetree.tree.answering import Routed
from onetree.tree.conditions import Condition, readable
from onetree.tree.views import Leaf, Split
from onetree.tree.wording import show_value

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


@dataclass(frozen=True, repr=False)
class Rule:
    """The conditions that lead to one leaf, and its answer. `print(rule)` gives it as a sentence.

    Attributes
    ----------
    leaf : int
        The leaf's place among the leaves, as `Tree.apply` gives it.
    node : int
        Its node number, as `print(tree)` shows it and `Tree.with_leaf` takes it.
    conditions : tuple of Condition
        One for each column on the path, in the order first tested.
    prediction : object
        The class or the value. It is None where the leaf defers, and the leaf's mean where it has a formula.
    probability : float or None
        The model's mean probability of the class `probability_of`.
    probability_of : object
        The second of two classes, and otherwise the predicted one.
    rows : int or None
        The real rows that reached the leaf in the fit.
    name : str or None
        The name that a person gave the leaf.
    defers : bool
        Whether the leaf leaves its rows to the model.
    answer : str
        The answer in words, which for a linear leaf is its formula.
    limits : str
        What a formula clips its inputs and its result to.
    """

    leaf: int
    node: int
    conditions: tuple[Condition, ...]
    prediction: Any
    probability: float | None
    probability_of: Label | None
    rows: int | None
    name: str | None
    defers: bool
    answer: str
    limits: str

    @property
    def outcome(self) -> str:
        facts = [] if self.name is None else [wording.quoted(self.name)]
        if self.probability is not None and self.probability_of is not None:
            facts.append(f"probability of {readable(self.probability_of)} {wording.chance(self.probability)}")
        if self.rows is not None:
            facts.append(wording.counted(self.rows, "row"))
        text = f"{self.answer}  ({', '.join(facts)})" if facts else self.answer
        return f"{text}, with {self.limits}" if self.limits else text

    def __str__(self) -> str:
        tests = " and ".join(map(str, self.conditions))
        return f"[{self.node}] {f'if {tests} then' if tests else 'always'} {self.outcome}"

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True, repr=False)
class Explanation(Rule):
    """A row's rule. `prediction` is that row's own answer.

    Attributes
    ----------
    values : tuple of str
        The row's value for each condition.
    path : tuple of int
        The nodes that the row passed.
    working : tuple of str
        For a linear leaf, what each term adds. For a row that was deferred at a test, why.
    """

    values: tuple[str, ...]
    path: tuple[int, ...]
    working: tuple[str, ...]

    def __str__(self) -> str:
        pairs = zip(self.conditions, self.values, strict=True)
        tests = [condition.text(full=value in ("missing", "unseen")) for condition, value in pairs]
        width = min(60, max(map(len, tests), default=0))
        lines = [f"  {test:<{width}}  (here: {value})" for test, value in zip(tests, self.values, strict=True)]
        return "\n".join([f"[{self.node}] {self.outcome}", *lines, *(f"  {line}" for line in self.working)])


def walk(tree: Tree) -> Iterator[Rule]:
    """The rules from left to right."""
    stack: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while stack:
        node, conditions = stack.pop()
        view = tree.node(node)
        if isinstance(view, Leaf):
            yield _rule(tree, view, conditions)
            continue
        left, right = view.conditions
        stack.append((view.right, _narrowed(conditions, view.feature, right)))
        stack.append((view.left, _narrowed(conditions, view.feature, left)))


def _narrowed(conditions: dict[int, Condition], j: int, condition: Condition) -> dict[int, Condition]:
    return conditions | {j: conditions[j] & condition if j in conditions else condition}


def _rule(tree: Tree, leaf: Leaf, conditions: dict[int, Condition]) -> Rule:
    return Rule(
        leaf=leaf.number,
        node=leaf.node,
        conditions=tuple(conditions.values()),
        prediction=leaf.prediction,
        probability=leaf.probability,
        probability_of=leaf.probability_of,
        rows=leaf.rows,
        name=leaf.name,
        defers=leaf.defers,
        answer=wording.answer_text(tree, leaf),
        limits=wording.limits_text(tree, leaf),
    )


def explain(tree: Tree, row: Any) -> Explanation:
    columns, count = tree.router.read(row)
    if count != 1:
        raise OneTreeError(f"explain takes one row, not {count:,}.")
    path = tree.router.path({j: float(values[0]) for j, values in columns.items()})
    tests = [Split(tree, node) for node in path[:-1]]
    shown = {j: _value_text(tree, j, values[0], tests) for j, values in columns.items()}
    conditions: dict[int, Condition] = {}
    for split, child in zip(tests, path[1:], strict=True):
        node = split.node
        conditions = _narrowed(conditions, split.feature, split.conditions[child != split.left])
        value = columns[split.feature][0]
        if (split.defers_missing and value != value) or (split.defers_unseen and value == UNSEEN):
            why = f"{conditions.pop(split.feature).name} is {shown[split.feature]} here, which the fit never saw"
            values, steps = tuple(shown[j] for j in conditions), tuple(path[: path.index(node) + 1])
            facts = (-1, node, tuple(conditions.values()), None, None, None, None, None, True, wording.DEFER, "")
            return Explanation(*facts, values=values, path=steps, working=(why,))
    leaf, working = Leaf(tree, path[-1]), []
    fields = vars(_rule(tree, leaf, conditions))
    if leaf.formula is not None and not leaf.defers:
        fields["prediction"] = Routed(tree, np.array([leaf.node]), columns).answers.item()
        for term in leaf.formula.terms:
            amount = term.coefficient * term.input(columns[term.feature]).item()
            working.append(f"{wording.term_name(tree, term)} adds {show_value(amount)}  (here: {shown[term.feature]})")
        working.append(f"the answer is {show_value(fields['prediction'])}")
    values = tuple(shown[j] for j in conditions)
    return Explanation(**fields, values=values, path=tuple(path), working=tuple(working))


def _value_text(tree: Tree, j: int, value: Any, tests: list[Split]) -> str:
    """A raw value as the user wrote it. A derived one is rounded, unless that would take it across one of the tests."""
    number = float(str(value)) if isinstance(value, np.float32) else float(value)  # 0.1, not its float64 expansion
    if j >= len(tree.schema):
        both = np.array([number, float(show_value(number))])
        sides = (test.goes_left(both) for test in tests if test.feature == j)
        if all(exact == rounded for exact, rounded in sides):
            number = both.item(1)
    return tree.columns[j].show(number)
