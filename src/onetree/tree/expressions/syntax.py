"""An expression as a tree of numbers, column names and calls, and as text."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass

from onetree.data.schema import Label, Schema

ARITHMETIC = ("+", "-", "*", "/")
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
DATE_PARTS = ("year", "month", "day", "weekday", "hour")
# The number of arguments that each function takes.
FUNCTIONS = {"log": 1, "abs": 1, "min": 2, "max": 2, "days": 2, "contains": 2} | dict.fromkeys(DATE_PARTS, 1)
FLAGS = (*COMPARISONS, "in", "not in", "contains")  # these give 1 or 0

_PRECEDENCE = dict.fromkeys((*COMPARISONS, "in", "not in"), 1) | {"+": 2, "-": 2, "*": 3, "/": 3, "negate": 4}
_ATOM = 5


@dataclass(frozen=True)
class Number:
    value: float

    def __str__(self) -> str:
        return write_number(self.value)


@dataclass(frozen=True)
class Name:
    """A raw column."""

    name: str

    def __str__(self) -> str:
        return write_name(self.name)


@dataclass(frozen=True)
class Call:
    """An operator or a function. `op` is "negate", or is in ARITHMETIC, FLAGS or FUNCTIONS.

    "in", "not in" and "contains" have one argument, and keep their categories, numbers or word in `values`.
    A part of a date keeps its time zone there, if it names one.
    """

    op: str
    args: tuple[Expression, ...]
    values: tuple[Label, ...] = ()

    def __str__(self) -> str:
        if self.op in FUNCTIONS:
            return f"{self.op}({', '.join([*map(str, self.args), *map(write_literal, self.values)])})"
        own = _PRECEDENCE[self.op]
        if self.op == "negate":
            return f"-{_bracketed(self.args[0], own + 1)}"
        if self.op in ("in", "not in"):
            return f"{_bracketed(self.args[0], own + 1)} {self.op} {write_list(self.values)}"
        # Brackets on the right keep the order of the arithmetic, which decides its last digit.
        left = _bracketed(self.args[0], own + (self.op in COMPARISONS))
        return f"{left} {self.op} {_bracketed(self.args[1], own + 1)}"


Expression = Number | Name | Call


def parts(expression: Expression) -> Iterator[Expression]:
    """The expression and everything inside it."""
    yield expression
    if isinstance(expression, Call):
        for argument in expression.args:
            yield from parts(argument)


def zone_of_part(call: Call, schema: Schema) -> str:
    """The time zone in which a part of a date is taken: the one that it names, or else that of its column."""
    column = call.args[0]
    assert isinstance(column, Name)
    return str(call.values[0]) if call.values else schema[schema.index(column.name)].zone or "UTC"


def _bracketed(expression: Expression, least: int) -> str:
    own = _PRECEDENCE.get(expression.op, _ATOM) if isinstance(expression, Call) else _ATOM
    return str(expression) if own >= least else f"({expression})"


def write_number(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def write_name(name: str) -> str:
    """A column's name, in backticks unless it is one plain word."""
    if name.isidentifier() and name.isprintable() and not keyword.iskeyword(name):
        return name
    escaped = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]|\\(?=u)", lambda found: f"\\u{ord(found[0]):04x}", name)
    return "`" + escaped.replace("`", "``") + "`"


def write_literal(value: Label) -> str:
    text = repr(value)
    if isinstance(value, str) and '"' not in value and "'" not in value:
        return f'"{text[1:-1]}"'
    return text


def write_list(values: tuple[Label, ...] | list[Label]) -> str:
    return "[" + ", ".join(map(write_literal, values)) + "]"
