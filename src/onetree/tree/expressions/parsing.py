"""From text to an expression whose columns exist and are of the right kinds."""

import ast
import re
from collections.abc import Mapping

from onetree.data import zones
from onetree.data.schema import Column, Schema
from onetree.errors import LimitError, OneTreeError, unknown
from onetree.tree.expressions.evaluating import WORD
from onetree.tree.expressions.source import MAX_OPERATORS, Source
from onetree.tree.expressions.syntax import DATE_PARTS, FUNCTIONS, Call, Expression, Name, Number, parts

MAX_NESTING = 32
ARITHMETIC_OPS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
COMPARISON_OPS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
MEMBERSHIP_OPS = {ast.In: "in", ast.NotIn: "not in", ast.Eq: "in", ast.NotEq: "not in"}


def parse_expression(text: str, schema: Schema, derived: Mapping[str, Expression] | None = None) -> Expression:
    """Read an expression over the raw columns. The names in `derived` stand for their own expressions."""
    source = Source(text)
    return ExpressionParser(source, schema, derived or {}).whole(source.root)


class ExpressionParser:
    def __init__(self, source: Source, schema: Schema, derived: Mapping[str, Expression]) -> None:
        self.source, self.schema, self.derived = source, schema, derived

    def whole(self, node: ast.expr) -> Expression:
        expression = self.number(node, 0)
        if sum(isinstance(part, Call) for part in parts(expression)) > MAX_OPERATORS:
            raise LimitError(f"An expression may have {MAX_OPERATORS} operators and functions, and this has more.")
        if _nesting(expression) > MAX_NESTING:
            raise LimitError(f"An expression may be nested {MAX_NESTING} deep, and this is deeper.")
        if not any(isinstance(part, Name) for part in parts(expression)):
            self.source.fail(node, "This uses no column")
        return expression

    def number(self, node: ast.expr, depth: int) -> Expression:
        """An expression whose value is a number."""
        if depth > MAX_NESTING:
            raise LimitError(f"An expression may be nested {MAX_NESTING} deep, and this is deeper.")
        if isinstance(node, ast.Name):
            return self._number_column(node)
        if isinstance(node, ast.Constant):
            value = self.source.literal(node)
            if isinstance(value, str):
                self.source.fail(node, "A number belongs here, not text. A column's name goes in backticks")
            return Number(float(value))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            inner = self.number(node.operand, depth + 1)
            return Number(-inner.value) if isinstance(inner, Number) else Call("negate", (inner,))
        if isinstance(node, ast.BinOp) and type(node.op) in ARITHMETIC_OPS:
            sides = self.number(node.left, depth + 1), self.number(node.right, depth + 1)
            return Call(ARITHMETIC_OPS[type(node.op)], sides)
        if isinstance(node, ast.Compare):
            return self._comparison(node, depth + 1)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.keywords:
            return self._function(node, self.source.name(node.func), depth + 1)
        self.source.fail(node, f"An expression may use only + - * /, comparisons, in, and {', '.join(FUNCTIONS)}")

    def column(self, node: ast.expr) -> Column | None:
        """The raw column that a node names. None if it is anything but a name, or names a derived column."""
        if not isinstance(node, ast.Name) or (name := self.source.name(node)) in self.derived:
            return None
        if name not in self.schema.names:
            self.source.fail(node, str(unknown("column", name, [*self.schema.names, *self.derived])))
        return self.schema[self.schema.names.index(name)]

    def _number_column(self, node: ast.Name) -> Expression:
        column = self.column(node)
        if column is None:
            return self.derived[self.source.name(node)]
        if column.kind == "category":
            self.source.fail(node, f"{column.name!r} holds categories, not numbers. Test it with in or ==")
        if column.kind == "date":
            ways = ", ".join(("days(later, earlier)", *DATE_PARTS))
            self.source.fail(node, f"{column.name!r} holds dates, not numbers. Use one of {ways}")
        return Name(column.name)

    def _column_of_kind(self, node: ast.expr, kind: str, what: str) -> Name:
        column = self.column(node)
        if column is None or column.kind != kind:
            self.source.fail(node, f"A column of {what} belongs here")
        return Name(column.name)

    def _zone(self, node: ast.expr) -> str:
        zone = str(self.source.literal(node))
        try:
            zones.rules_of(zone)
        except OneTreeError as error:
            self.source.fail(node, str(error))
        return zone

    def _comparison(self, node: ast.Compare, depth: int) -> Expression:
        if len(node.ops) > 1:
            self.source.fail(node.comparators[1], "Compare two values at a time")
        op, other, column = type(node.ops[0]), node.comparators[0], self.column(node.left)
        if column is not None and column.kind == "category" and op in MEMBERSHIP_OPS:
            values = self.source.literals(other) if op in (ast.In, ast.NotIn) else (self.source.literal(other),)
            return Call(MEMBERSHIP_OPS[op], (Name(column.name),), values)
        if op in (ast.In, ast.NotIn):
            values = self.source.literals(other)
            if any(isinstance(value, str) for value in values):
                self.source.fail(other, "A list of numbers belongs here")
            return Call(MEMBERSHIP_OPS[op], (self.number(node.left, depth),), values)
        if op not in COMPARISON_OPS:
            self.source.fail(other, "Compare with <, <=, >, >=, == or !=")
        return Call(COMPARISON_OPS[op], (self.number(node.left, depth), self.number(other, depth)))

    def _function(self, node: ast.Call, name: str, depth: int) -> Expression:
        if name not in FUNCTIONS:
            self.source.fail(node, str(unknown("function", name, FUNCTIONS)))
        if name in ("min", "max") and len(node.args) > 2:
            result = self.number(node.args[0], depth)
            for argument in node.args[1 : MAX_NESTING + 2]:  # one too many is enough for the limit to refuse
                result = Call(name, (result, self.number(argument, depth)))
            return result
        if name in DATE_PARTS and len(node.args) == 2:
            return Call(name, (self._column_of_kind(node.args[0], "date", "dates"),), (self._zone(node.args[1]),))
        if len(node.args) != FUNCTIONS[name]:
            self.source.fail(node, f"{name} takes {'one argument' if FUNCTIONS[name] == 1 else 'two arguments'}")
        if name == "contains":
            word = self.source.literal(node.args[1])
            if not isinstance(word, str) or not re.fullmatch(WORD, word.lower()):
                self.source.fail(node.args[1], "One word of two letters or more belongs here, in quotes")
            return Call(name, (self._column_of_kind(node.args[0], "category", "text"),), (word.lower(),))
        if name == "days" or name in DATE_PARTS:
            return Call(name, tuple(self._column_of_kind(argument, "date", "dates") for argument in node.args))
        return Call(name, tuple(self.number(argument, depth) for argument in node.args))


def _nesting(expression: Expression) -> int:
    return 1 + max(map(_nesting, expression.args)) if isinstance(expression, Call) else 0
