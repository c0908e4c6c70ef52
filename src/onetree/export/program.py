"""A tree restated for other hosts. Every export is written from this one reading of it.

Each test is turned so that it holds for a listed set of values and fails for all else. A missing number and an unseen
category then take the "no" branch by themselves, as NaN does in a comparison and NULL does in a CASE.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from onetree.data.schema import Column, Label, spelling
from onetree.errors import OneTreeError
from onetree.tree.splits import LEAF

if TYPE_CHECKING:
    from onetree.tree import Tree

# Categories are "text", "flag" (booleans) or "code" (numbers).
InputKind = Literal["number", "date", "text", "flag", "code"]
ValueType = Literal["text", "bool", "int", "float"]


def value_type(values: Sequence[Label]) -> ValueType:
    """The one type that holds all the values without loss, for hosts that need one."""
    types = {type(value) for value in values}
    if types == {bool}:
        return "bool"
    if types == {int} and all(abs(int(value)) < 2**63 for value in values):
        return "int"
    return "float" if values and types <= {int, float} and all(map(_fits_float, values)) else "text"


def _fits_float(value: Label) -> bool:
    return isinstance(value, float) or abs(int(value)) < 2**53


@dataclass(frozen=True)
class Input:
    """A column that the tree tests."""

    index: int  # in the schema
    column: Column

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_category(self) -> bool:
        return self.column.kind == "category"

    @cached_property
    def kind(self) -> InputKind:
        if self.column.kind != "category":
            return self.column.kind
        held = value_type(self.column.categories)
        if held == "bool":
            return "flag"
        return "code" if held != "text" and all(map(_fits_float, self.column.categories)) else "text"

    @cached_property
    def keys(self) -> list[list[Label]]:
        """For each category, the values that stand for it in a host where the column has one type."""
        if self.kind != "text":
            return [[value] for value in self.column.categories]
        keys: list[list[Label]] = []
        for code, value in enumerate(self.column.categories):
            texts = [str(value), text := spelling(value)]
            texts += [text.title(), text.upper()] if text in ("true", "false") else []
            keys.append([text for text in dict.fromkeys(texts) if self.column.encode(text) == code])
        return keys

    def keys_of(self, codes: Sequence[int]) -> list[Label]:
        return [key for code in codes for key in self.keys[code]]


class Test(NamedTuple):
    """`x <= threshold`, `x > threshold`, or "in": x is one of `codes`, or is missing and `missing` is set."""

    input: int  # position in `Program.inputs`
    op: Literal["<=", ">", "in"]
    yes: int
    no: int
    threshold: float = 0.0
    codes: tuple[int, ...] = ()
    missing: bool = False
    turned: bool = False  # set by a writer that wants the opposite test


class Program:
    def __init__(self, tree: Tree, probabilities: bool = True) -> None:
        self.tree = tree
        self.inputs = [Input(j, tree.schema[j]) for j in tree.router.used]
        self.has_probabilities = probabilities and tree.has_probabilities
        self.leaf_numbers: list[int] = tree.leaf_numbers.tolist()

    @cached_property
    def tests(self) -> dict[int, Test]:
        """The test of each inner node, parents before their children."""
        splits, tests = self.tree.splits, {}
        places = {source.index: place for place, source in enumerate(self.inputs)}
        inner = np.flatnonzero(splits.feature != LEAF)
        arrays = (splits.feature, splits.threshold, splits.missing_left, splits.left, splits.right)
        shared: dict[tuple[int, int], tuple[int, ...]] = {}
        rows = zip(inner.tolist(), *(array[inner].tolist() for array in arrays), strict=True)
        for node, j, threshold, missing_left, left, right in rows:
            place, column = places[j], self.tree.schema[j]
            if column.kind == "category":
                members = splits.set_of(node, len(column.categories))
                if (key := (j, int(splits.set_start[node]))) not in shared:
                    shared[key] = tuple(np.flatnonzero(members[1:] != members[0]).tolist())
                yes, no = (right, left) if members[0] else (left, right)
                tests[node] = Test(place, "in", yes, no, codes=shared[key], missing=missing_left != bool(members[0]))
            elif threshold == math.inf:
                tests[node] = Test(place, "in", right, left, missing=not missing_left)
            elif missing_left:
                tests[node] = Test(place, ">", right, left, threshold)
            else:
                tests[node] = Test(place, "<=", left, right, threshold)
        return tests

    @cached_property
    def kinds(self) -> set[InputKind]:
        return {source.kind for source in self.inputs}

    @cached_property
    def weight(self) -> int:
        """About how many comparisons and answers it takes to write the tree out."""
        return self.tree.n_leaves + sum(len(test.codes) for test in self.tests.values())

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
        assert self.tree.nodes.label is not None
        return self.tree.nodes.label[self.tree.leaves].tolist()

    @cached_property
    def answers(self) -> list[Label]:
        """Each leaf's label in `label_type`, or its value."""
        if self.tree.classes is None:
            return self.tree.answers[self.tree.leaves].tolist()
        return [self.classes[label] for label in self.labels]

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(leaves, classes)"""
        return self.tree.probabilities[self.tree.leaves]

    @property
    def summary(self) -> list[str]:
        """Opening lines for a comment. They hold none of the user's text."""
        tree = self.tree
        size = "1 leaf" if tree.n_leaves == 1 else f"{tree.n_leaves:,} leaves and depth {tree.depth:,}"
        lines = [f"A decision tree with {size}, exported by onetree."]
        if tree.threshold is not None:
            lines.append(f"It predicts the second class at a probability of {float(tree.threshold)!r} or more.")
        return lines


def float32_floor(numbers: np.ndarray) -> np.ndarray:
    """The largest float32 at or below each number: it parts float32 values just as the number does."""
    with np.errstate(over="ignore"):
        nearest = numbers.astype(np.float32)
        return np.where(nearest > numbers, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def refuse_nul(text: str, host: str) -> None:
    if "\0" in text:
        raise OneTreeError(f"{host} cannot hold the NUL character in {text!r}.")
