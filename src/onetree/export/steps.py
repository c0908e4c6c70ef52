"""Derived columns as a list of single operations, so that a host needs only a table with an entry per operation.

Every step gives a finite float64, or is missing, and is missing whenever an operand is. The operations are:

- "finite": a raw number, with infinities made missing
- "+", "-", "*", "/", "negate", "abs", "log", "min", "max"
- the comparisons, "in" and "contains", which give 1 or 0
- "year", "month", "day", "weekday" and "hour", of seconds since 1970
- "local": seconds since 1970 in UTC, as those by the clocks of a time zone whose offset changes
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from onetree.data import zones
from onetree.data.schema import Schema
from onetree.errors import OneTreeError
from onetree.export.inputs import Input
from onetree.tree.derived import DerivedColumn
from onetree.tree.expressions import Call, Expression, Name, Number, evaluate
from onetree.tree.expressions.syntax import DATE_PARTS, FLAGS, parts, zone_of_part

LARGEST = sys.float_info.max
LATEST_DATE = 1e13
DAY = 86_400.0


@dataclass(eq=False)
class Step:
    op: str
    args: tuple[Operand, ...]
    values: tuple[Any, ...] = ()  # for "in", numbers or codes of categories; else the word or the time zone
    name: str = ""  # of the derived column that it is, or is a part of
    expression: str = ""  # set where it is the whole column
    bound: float = LARGEST  # no result is larger in size; infinite if the operation may overflow or divide by zero

    # As far as a test is concerned, a step is a column of numbers.
    kind = "number"
    is_category = False

    @property
    def may_fail(self) -> bool:
        return self.bound > LARGEST


Feature = Input | Step
Operand = Input | Step | float


class StepBuilder:
    """Turns expressions into steps. A step that several expressions share is made once."""

    def __init__(self, schema: Schema, input_at: Callable[[int], Input]) -> None:
        self._schema, self._input_at = schema, input_at
        self._made: dict[tuple[Any, ...], Step] = {}

    def column(self, column: DerivedColumn) -> Step:
        step = self._operand(column.expression, column.name)
        assert isinstance(step, Step)
        if not step.expression:
            step.name, step.expression = column.name, str(column.expression)
        return step

    def category(self, source: Input, code: int) -> Step:
        """1 where a column has one category."""
        return self._step("in", (source,), f"{source.name} is {source.column.categories[code]}", (code,))

    def _operand(self, part: Expression, name: str) -> Operand:
        if isinstance(part, Number):
            return part.value
        if isinstance(part, Name):
            source = self._input_at(self._schema.index(part.name))
            is_finite = source.is_category or source.kind == "date"
            return source if is_finite else self._step("finite", (source,), source.name)
        if not any(isinstance(inner, Name) for inner in parts(part)):
            # Compilers and databases have arithmetic of their own for constants. 0 / 0 is missing in every host.
            value = float(evaluate(part, self._schema, lambda j: None))
            return self._step("/", (0.0, 0.0), name) if math.isnan(value) else value
        return self._call(part, tuple(self._operand(argument, name) for argument in part.args), name)

    def _call(self, call: Call, args: tuple[Operand, ...], name: str) -> Step:
        if call.op == "days":
            return self._step("/", (self._step("-", args, name), DAY), name)
        if call.op in DATE_PARTS:
            return self._step(call.op, (self._local(args[0], zone_of_part(call, self._schema), name),), name)
        if call.op not in ("in", "not in"):
            return self._step(call.op, args, name, call.values)
        listed: list[Any] = [float(value) for value in call.values if not isinstance(value, str)]
        if isinstance(args[0], Input):
            listed = [int(code) for code in map(args[0].column.encode, call.values) if code >= 0]
        step = self._step("in", args, name, tuple(dict.fromkeys(listed)))
        return step if call.op == "in" else self._step("-", (1.0, step), name)

    def _local(self, seconds: Operand, zone: str, name: str) -> Operand:
        if (offset := zones.fixed_offset(zone)) is None:
            return self._step("local", (seconds,), name, (zone,))
        return self._step("+" if offset > 0 else "-", (seconds, abs(offset)), name) if offset else seconds

    def _step(self, op: str, args: tuple[Operand, ...], name: str, values: tuple[Any, ...] = ()) -> Step:
        if (op, args, values) not in self._made:
            self._made[op, args, values] = Step(op, args, values, name, bound=_bound(op, args))
        return self._made[op, args, values]


def _bound(op: str, args: tuple[Operand, ...]) -> float:
    if op == "finite":
        return LARGEST
    if op in FLAGS or op in DATE_PARTS or op == "log":
        return 1.0 if op in FLAGS else 1e6
    sizes = [_size(operand) for operand in args]
    if op == "/":
        return sizes[0] / sizes[1] if isinstance(args[1], float) and args[1] else math.inf
    return sum(sizes) if op in ("+", "-") else math.prod(sizes) if op == "*" else max(sizes)


def _size(operand: Operand) -> float:
    if isinstance(operand, Step):
        return min(operand.bound, LARGEST)
    return LATEST_DATE if isinstance(operand, Input) else abs(operand)


def steps_for(features: Iterable[Operand]) -> list[Step]:
    """The steps that some features take, each after those that it needs."""
    ordered: dict[Step, None] = {}

    def visit(operand: Operand) -> None:
        if isinstance(operand, Step) and operand not in ordered:
            for argument in operand.args:
                visit(argument)
            ordered[operand] = None

    for feature in features:
        visit(feature)
    return list(ordered)


def inputs_for(features: Iterable[Operand]) -> list[Input]:
    """The raw columns that some features need, in the schema's order."""
    features = list(features)
    operands = features + [argument for step in steps_for(features) for argument in step.args]
    return sorted({operand for operand in operands if isinstance(operand, Input)}, key=lambda source: source.index)


def zone_refusal(step: Step, host: str) -> OneTreeError:
    """The error for a "local" step, in a host that has no database of time zones."""
    assert isinstance(date := step.args[0], Input)
    return OneTreeError(
        f"The export for {host} has no rules for the time zone {step.values[0]}, which the derived column "
        f"{step.name!r} needs. Export to Python, JavaScript, Java, Go, PostgreSQL or DuckDB. Or distill on local times "
        f"with no zone, as from X[{date.name!r}].dt.tz_localize(None), and give the export such times too."
    )


def refusal(step: Step, host: str, cannot: str) -> OneTreeError:
    """The error for an operation that a host does not have."""
    return OneTreeError(
        f"{host} cannot {cannot}, which the derived column {step.name!r} needs. "
        "Choose another format, or distill with derived=None."
    )
