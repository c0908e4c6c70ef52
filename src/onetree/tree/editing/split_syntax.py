"""A split's test as text, such as `income <= 50000 or missing`, and back."""

import ast
import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onetree.data import zones
from onetree.data.schema import Column, Schema
from onetree.errors import OneTreeError, unknown
from onetree.tree.conditions import Condition, strict_bound
from onetree.tree.derived import DerivedColumn
from onetree.tree.expressions.parsing import COMPARISON_OPS, ExpressionParser
from onetree.tree.expressions.source import Source
from onetree.tree.expressions.syntax import write_list, write_literal, write_name, write_number

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
FLAG_THRESHOLD = 0.5


@dataclass(frozen=True)
class ParsedSplit:
    """A test in the form of `Splits`. The listed categories go left, and all others right."""

    feature: int
    holds_left: bool  # whether the rows for which the text is true go left
    threshold: float = 0.0
    codes: frozenset[int] | None = None
    missing: bool | None = None  # whether the text is true of a missing value, if it says

    def members(self, column: Column) -> np.ndarray:
        """Which values go left: an unseen one, and then each category."""
        return np.isin(np.arange(-1, len(column.categories)), list(self.codes or ()))


class SplitParser:
    """Reads tests on these columns. It adds the derived columns that they need, and so `columns` grows."""

    def __init__(self, schema: Schema, derived: tuple[DerivedColumn, ...], unlisted: Collection[str] = ()) -> None:
        # A saved tree lists no categories of a column that it does not test, so any name in such a column is taken.
        self.unlisted = {*unlisted, *(c.name for c in schema if c.kind == "category" and not c.categories)}
        self.columns: list[Column] = [*schema.columns, *derived]
        self._raw = schema

    @property
    def schema(self) -> Schema:
        return replace(self._raw, columns=tuple(self.columns[: len(self._raw)]))

    @property
    def derived(self) -> tuple[DerivedColumn, ...]:
        return tuple(column for column in self.columns if isinstance(column, DerivedColumn))

    def parse(self, text: str) -> ParsedSplit:
        source = Source(text)
        node, missing = source.root, None
        if isinstance(node, ast.BoolOp):
            is_or = isinstance(node.op, ast.Or)
            if [source.written(value) for value in node.values[1:]] != ["missing" if is_or else "not missing"]:
                source.fail(node.values[1], "A test looks at one column. Put the second test below the first")
            node, missing = node.values[0], is_or
        turned = False
        while isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node, turned = node.operand, not turned
        split = self._comparison(source, node) if isinstance(node, ast.Compare) else self._flag(source, node)
        if turned:
            stated = None if split.missing is None else not split.missing
            split = replace(split, holds_left=not split.holds_left, missing=stated)
        return split if missing is None else replace(split, missing=missing)

    def feature(self, source: Source, node: ast.expr) -> int:
        """The position of the column that is named or computed."""
        parser = ExpressionParser(source, self._raw, {column.name: column.expression for column in self.derived})
        if (column := parser.column(node)) is not None:
            return self._raw.index(column.name)
        if isinstance(node, ast.Name):
            return [column.name for column in self.columns].index(source.name(node))
        expression = parser.whole(node)
        for j, known in enumerate(self.columns):
            if isinstance(known, DerivedColumn) and known.expression == expression and not known.is_named:
                return j
        new = DerivedColumn.of(expression)
        if any(column.name == new.name for column in self.columns):
            source.fail(node, f"A column is already named {new.name!r}. Put that name in backticks")
        has_missing = any(self._raw[self._raw.index(name)].has_missing for name in new.inputs)
        self.columns.append(replace(new, has_missing=has_missing))
        return len(self.columns) - 1

    def code(self, source: Source, node: ast.expr, j: int) -> int:
        """The position of a category. It is added to a column whose categories are not listed."""
        value = source.name(node) if isinstance(node, ast.Name) else source.literal(node)
        column = self.columns[j]
        if (code := column.encode(value)) >= 0:
            return int(code)
        if column.name not in self.unlisted:
            source.fail(node, str(unknown(f"category of {column.name!r} called", value, column.categories)))
        self.columns[j] = replace(column, categories=(*column.categories, value), ordered=False)
        return len(column.categories)

    def _flag(self, source: Source, node: ast.expr) -> ParsedSplit:
        j = self.feature(source, node)
        column = self.columns[j]
        if isinstance(column, DerivedColumn) and column.is_flag:
            return ParsedSplit(j, holds_left=False, threshold=FLAG_THRESHOLD)
        if column.kind == "category" and (code := column.encode(True)) >= 0:
            return ParsedSplit(j, holds_left=True, codes=frozenset([int(code)]))
        source.fail(node, "This is no test. Compare it with something, as in 'income <= 50000'")

    def _comparison(self, source: Source, node: ast.Compare) -> ParsedSplit:
        if len(node.ops) > 1:
            source.fail(node.comparators[1], "A test has one bound. Put the second test below the first")
        subject, op, other = node.left, type(node.ops[0]), node.comparators[0]
        if op in (ast.Is, ast.IsNot) and source.written(other) in ("missing", "None"):
            j, holds = self.feature(source, subject), op is ast.Is
            if self.columns[j].kind == "category":
                return ParsedSplit(j, holds_left=holds, codes=frozenset(), missing=holds)
            return ParsedSplit(j, holds_left=not holds, threshold=math.inf, missing=holds)
        sign = COMPARISON_OPS.get(op)
        if sign in MIRRORED and self._is_constant(source, subject):
            subject, sign, other = other, MIRRORED[sign], subject
        if isinstance(subject, ast.Name) and self.columns[j := self.feature(source, subject)].kind == "category":
            if sign in MIRRORED:
                return self._range(source, j, sign, other)
            if op in (ast.In, ast.NotIn) and not isinstance(other, ast.List | ast.Tuple | ast.Set):
                source.fail(other, 'A list belongs here, as in ["north", "east"]')
            codes = frozenset(self.code(source, entry, j) for entry in getattr(other, "elts", [other]))
            return ParsedSplit(j, holds_left=op in (ast.In, ast.Eq, ast.Is), codes=codes)
        if sign not in MIRRORED or not self._is_constant(source, other):
            return self._flag(source, node)
        j = self.feature(source, subject)
        bound = self._bound(source, other, self.columns[j])
        threshold = bound if sign in ("<=", ">") else math.nextafter(bound, -math.inf)
        return ParsedSplit(j, holds_left=sign in ("<", "<="), threshold=threshold)

    def _range(self, source: Source, j: int, sign: str, node: ast.expr) -> ParsedSplit:
        column = self.columns[j]
        if not column.ordered or not column.categories:
            source.fail(node, f"The tree knows no order of the categories of {column.name!r}. List them with in")
        cut = self.code(source, node, j) + (sign in ("<=", ">"))
        codes = range(cut) if sign in ("<", "<=") else range(cut, len(column.categories))
        return ParsedSplit(j, holds_left=True, codes=frozenset(codes))

    def _is_constant(self, source: Source, node: ast.expr) -> bool:
        inner = node.operand if isinstance(node, ast.UnaryOp) else node
        return isinstance(inner, ast.Constant) or source.written(node) == "-inf"

    def _bound(self, source: Source, node: ast.expr, column: Column) -> float:
        if source.written(node) == "-inf":
            return -math.inf
        value = source.literal(node)
        if column.kind == "number":
            if isinstance(value, str):
                source.fail(node, "A number belongs here, without quotes")
            return float(value)
        if isinstance(value, float):  # seconds, for a threshold that is finer than a date can say
            return value
        try:
            bound = column.encode(value) if isinstance(value, str) else math.nan
        except OneTreeError:
            bound = math.nan
        if math.isnan(bound):
            example = '"2024-01-31"' if column.kind == "date" else '"3 days"'
            source.fail(node, f"A {column.kind} in quotes belongs here, such as {example}")
        if column.zone and zones.zone_of_one(value) is None:  # a person writes the column's own time
            return column.decode(bound).replace(tzinfo=zones.rules_of(column.zone)).timestamp()
        return bound


def write_column(column: Column) -> str:
    return (
        str(column.expression) if isinstance(column, DerivedColumn) and not column.is_named else write_name(column.name)
    )


def write_test(condition: Condition) -> str:
    """The text of one side of a split. `SplitParser` reads it back as that very split."""
    column, name = condition.column, write_column(condition.column)
    is_flag = isinstance(column, DerivedColumn) and column.is_flag
    if is_flag and name != write_name(column.name):
        name = f"({name})"
    everything = condition.high == math.inf or (condition.unseen and not condition.other_categories)
    if condition.only_missing and condition.missing:
        return f"{name} is missing"
    if condition.only_missing:
        return f"{name} is missing and not missing"
    if everything:
        test = f"{name} is not missing"
    elif condition.codes is not None:
        test = _category_test(name, condition)
    elif is_flag and FLAG_THRESHOLD in (condition.low, condition.high):
        test = f"not {name}" if condition.low is None else name
    else:
        threshold: Any = condition.high if condition.low is None else condition.low
        strict = strict_bound(threshold)
        sign = ("<=", "<", ">", ">=")[2 * (condition.low is not None) + (strict is not None)]
        test = f"{name} {sign} {_write_bound(column, threshold if strict is None else strict)}"
    return f"{test} or missing" if condition.missing else test


def _category_test(name: str, condition: Condition) -> str:
    """Only the side that unseen categories do not take can be listed."""
    listed = condition.other_categories if condition.unseen else condition.categories
    categories, opposite = condition.column.categories, "not " * condition.unseen
    if condition.column.ordered and len(listed) > 1:
        if tuple(listed) == categories[: len(listed)]:
            return f"{opposite}{name} <= {write_literal(listed[-1])}"
        if tuple(listed) == categories[-len(listed) :]:
            return f"{opposite}{name} >= {write_literal(listed[0])}"
    if len(listed) == 1:
        return f"{name} {'!=' if condition.unseen else '=='} {write_literal(listed[0])}"
    return f"{name} {'not in' if condition.unseen else 'in'} {write_list(listed)}"


def _write_bound(column: Column, bound: float) -> str:
    if column.kind == "number" or math.isinf(bound):
        return write_number(bound)
    text = column.show(bound)
    return write_literal(text) if column.encode(text) == bound else repr(bound)
