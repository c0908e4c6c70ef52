"""A tree restated for other hosts. Every export is written from this one reading of it.

Each test is turned so that it holds for a listed set of values and fails for all else. A missing number and an unseen
category then take the "no" branch by themselves, as NaN does in a comparison and NULL does in a CASE.

Where a deferring tree leaves a row to the model for an unseen category or a new missing value, that is one more test,
which leads to NO_LEAF. So a writer needs to know nothing of it but how to give no answer.
"""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from onetree.data import zones
from onetree.data.schema import Label
from onetree.errors import OneTreeError
from onetree.export.inputs import Input, InputKind, ValueType, value_type
from onetree.export.steps import Feature, StepBuilder, inputs_for
from onetree.tree.conditions import strict_bound
from onetree.tree.derived import DerivedColumn
from onetree.tree.views import Split

if TYPE_CHECKING:
    from onetree.tree import Tree

NO_LEAF = -1


class Test(NamedTuple):
    """`x <= threshold`, `x > threshold`, or "in": x is one of `codes`, or is missing and `missing` is set."""

    feature: int  # position in `Program.tested`
    op: Literal["<=", ">", "in"]
    yes: int
    no: int
    threshold: float = 0.0
    codes: tuple[int, ...] = ()
    missing: bool = False
    negated: bool = False  # "yes" is for the rows on which all that is false

    @property
    def comparison(self) -> tuple[str, float]:
        """The operator and the number of a threshold test. What a person wrote as `x < 5` is given back so."""
        bound = strict_bound(self.threshold)
        return (self.op, self.threshold) if bound is None else ("<" if self.op == "<=" else ">=", bound)

    def opposite(self) -> Test:
        """The same split of the rows, with the branches swapped."""
        return self._replace(yes=self.no, no=self.yes, negated=not self.negated)


class Product(NamedTuple):
    """A term of a formula: `coefficient` times an operand that is clipped, or is `fill` where it is missing."""

    operand: int  # position in `Program.operands`
    coefficient: float = 0.0
    low: float = 0.0
    high: float = 0.0
    fill: float = 0.0


class Sum(NamedTuple):
    """A leaf's value: the constant plus each product in turn, clipped."""

    constant: float
    low: float
    high: float
    products: tuple[Product, ...] = ()


class Program:
    def __init__(self, tree: Tree, probabilities: bool = True) -> None:
        self.tree, self._leaves = tree, tree.leaf_table
        self.has_probabilities = probabilities and tree.has_probabilities
        self.can_defer = tree.can_defer
        derived = [column for column in tree.columns if isinstance(column, DerivedColumn)]
        with_words = {name for column in derived for name in column.inputs_of("contains")}
        self._inputs = [Input(j, column, column.name in with_words) for j, column in enumerate(tree.schema)]
        self._builder = StepBuilder(tree.schema, self._inputs.__getitem__)
        self._splits = tree.split_table
        self.tested_columns: list[int] = np.unique(self._splits.feature).tolist()  # positions in `Tree.columns`
        self.tested: list[Feature] = [self.feature(j) for j in self.tested_columns]  # the raw ones come first
        self.operands: list[Feature] = []  # what the formulas read
        self.sums: list[Sum] = self._read_formulas()  # one per leaf, or none if no leaf has a formula
        self.inputs: list[Input] = inputs_for(self.tested + self.operands)

    def feature(self, j: int) -> Feature:
        """Column j of `Tree.columns`."""
        column = self.tree.columns[j]
        return self._builder.column(column) if isinstance(column, DerivedColumn) else self._inputs[j]

    def _read_formulas(self) -> list[Sum]:
        formulas = self._leaves.formula
        if formulas is None or not any(formula and formula.terms for formula in formulas[~self._leaves.defers]):
            return []
        sums, places = [], dict[Feature, int]()
        for formula, value, defers in zip(formulas, self.answers, self.defers, strict=True):
            if formula is None or defers or not formula.terms:
                sums.append(Sum(float(value), float(value), float(value)))
                continue
            products = []
            for term in formula.terms:
                operand, limits = self.feature(term.feature), (term.low, term.high, term.fill)
                if isinstance(operand, Input) and term.code is not None:
                    operand, limits = self._builder.category(operand, term.code), (0.0, 1.0, 0.0)
                place = places.setdefault(operand, len(places))
                products.append(Product(place, float(term.coefficient), *map(float, limits)))
            sums.append(Sum(float(formula.constant), float(formula.low), float(formula.high), tuple(products)))
        self.operands = list(places)
        return sums

    @cached_property
    def tests(self) -> dict[int, Test]:
        """The test of each inner node, parents before their children. The root is node 0."""
        splits, tests = self._splits, {}
        places = np.searchsorted(self.tested_columns, splits.feature)
        arrays = (splits.node, places, splits.threshold, splits.missing_left, splits.left, splits.right, splits.set)
        sets: dict[tuple[int, int], tuple[bool, tuple[int, ...]]] = {}
        for node, place, threshold, missing_left, left, right, members in zip(
            *(a.tolist() for a in arrays), strict=True
        ):
            if members >= 0:
                if (place, members) not in sets:
                    sets[place, members] = self._listed_side(node)
                unseen_left, codes = sets[place, members]
                yes, no = (right, left) if unseen_left else (left, right)
                tests[node] = Test(place, "in", yes, no, codes=codes, missing=missing_left != unseen_left)
            elif threshold == math.inf:
                tests[node] = Test(place, "in", right, left, missing=not missing_left)
            elif missing_left:
                tests[node] = Test(place, ">", right, left, threshold)
            else:
                tests[node] = Test(place, "<=", left, right, threshold)
        return self._with_guards(tests) if self.can_defer else tests

    def _listed_side(self, node: int) -> tuple[bool, tuple[int, ...]]:
        """Whether unseen categories go left, and the categories that go the other way."""
        split = Split(self.tree, node)
        return split.unseen_left, tuple(np.flatnonzero(split.categories_left != split.unseen_left).tolist())

    def _with_guards(self, tests: dict[int, Test]) -> dict[int, Test]:
        """Before a path's first test of a column, a test for the values that are left to the model.

        With n nodes in the tree, the guard takes the place of node i, whose own test moves to n + i. Its other branch
        is 2n + i, which stands for NO_LEAF.
        """
        n, guarded, result = self.tree.n_nodes, {0: 0}, {}  # the features that a node's path has guarded, as bits
        guards: dict[int, Test | None] = {}
        for node, test in tests.items():
            if test.feature not in guards:
                guards[test.feature] = self._guard(node, test.feature)
            guard, done = guards[test.feature], guarded.pop(node)
            guarded[test.yes] = guarded[test.no] = done | 1 << test.feature
            if guard is None or done >> test.feature & 1:
                result[node] = test
            else:
                result[node], result[n + node] = guard._replace(yes=2 * n + node, no=n + node), test
        return result

    def _guard(self, node: int, feature: int) -> Test | None:
        split = Split(self.tree, node)
        if split.defers_unseen:
            known = tuple(range(len(split.column.categories)))
            return Test(feature, "in", 0, 0, codes=known, missing=not split.defers_missing, negated=True)
        return Test(feature, "in", 0, 0, missing=True) if split.defers_missing else None

    @cached_property
    def leaf_numbers(self) -> list[int]:
        """The leaf's number, for each node that has no test."""
        numbers = np.full(self.tree.n_nodes * (3 if self.can_defer else 1), NO_LEAF)
        numbers[self._leaves.node] = np.arange(self.tree.n_leaves)
        return numbers.tolist()

    @cached_property
    def depth(self) -> int:
        if not self.can_defer:
            return self.tree.depth
        depths = {0: 0}
        for node, test in self.tests.items():
            depths[test.yes] = depths[test.no] = depths[node] + 1
        return max(depths.values())

    @cached_property
    def kinds(self) -> set[InputKind]:
        return {source.kind for source in self.inputs}

    @cached_property
    def weight(self) -> int:
        """About how many comparisons and answers it takes to write the tree out."""
        return 1 + len(self.tests) + sum(len(test.codes) for test in self.tests.values())

    @cached_property
    def label_type(self) -> ValueType:
        return "float" if self.tree.classes is None else value_type(self.tree.classes)

    @cached_property
    def classes(self) -> list[Label]:
        """The labels in `label_type`. Labels of mixed types become text."""
        convert = {"text": str, "float": float, "int": int, "bool": bool}[self.label_type]
        classes = [convert(label) for label in self.tree.classes or ()]
        if len(set(classes)) < len(classes):
            raise OneTreeError(f"The labels {self.tree.classes} cannot be told apart once they are all text.")
        return classes

    @cached_property
    def labels(self) -> list[int]:
        """Each leaf's position in `classes`."""
        assert self._leaves.label is not None
        return self._leaves.label.tolist()

    @cached_property
    def defers(self) -> list[bool]:
        """Whether each leaf leaves its rows to the model."""
        return self._leaves.defers.tolist()

    @cached_property
    def answers(self) -> list[Label]:
        """Each leaf's label in `label_type`, or its value. See also `defers` and `sums`."""
        if self.tree.classes is not None:
            return [self.classes[label] for label in self.labels]
        values = self._leaves.prediction.tolist()
        for leaf, formula in enumerate(() if self._leaves.formula is None else self._leaves.formula):
            if formula is not None and not formula.terms:
                values[leaf] = float(min(max(formula.constant, formula.low), formula.high))
        return values

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(leaves, classes). A tree that has none says why."""
        return self.tree.probabilities[self._leaves.node]

    @property
    def summary(self) -> list[str]:
        """Opening lines for a comment. They hold none of the user's text."""
        tree = self.tree
        size = "1 leaf" if tree.n_leaves == 1 else f"{tree.n_leaves:,} leaves and depth {tree.depth:,}"
        lines = [f"A decision tree with {size}, exported by onetree."]
        if tree.threshold is not None:
            lines.append(f"Its labels follow a cut-off of {float(tree.threshold)!r} for the second class.")
        if any(zones.is_local(source.column.zone) for source in self.inputs):
            lines.append("Give it times in UTC, or with their zone. A time with no zone is not taken as a local one.")
        if self.can_defer:
            lines.append("It gives no answer for the rows that it leaves to the model. Those with an unseen category")
            lines.append("or a new missing value are among them, and have the leaf -1.")
        return lines


def float32_floor(numbers: np.ndarray) -> np.ndarray:
    """The largest float32 at or below each number: it parts float32 values just as the number does."""
    with np.errstate(over="ignore"):
        nearest = numbers.astype(np.float32)
        return np.where(nearest > numbers, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def refuse_nul(text: str, host: str) -> None:
    if "\0" in text:
        raise OneTreeError(f"{host} cannot hold the NUL character in {text!r}.")
