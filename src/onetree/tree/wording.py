"""Answers, formulas and figures in words, the same wherever a tree is shown."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from onetree.tree.conditions import column_text, readable
from onetree.tree.expressions.syntax import DATE_PARTS, write_name
from onetree.tree.formulas import Formula, Term

if TYPE_CHECKING:
    from onetree.tree.tree import Tree
    from onetree.tree.views import Node

DEFER = "ask the model"


def zone_notes(tree: Tree) -> list[str]:
    """The time zone in which a date is taken apart, where the expression does not name it."""
    calls = (call for column in tree.router.derived.values() for call in column.calls)
    names = {str(call.args[0]) for call in calls if call.op in DATE_PARTS and not call.values}
    dates = (column for column in tree.schema if column.zone and write_name(column.name) in names)
    return [f"The parts of {readable(column.name)} are in the time zone {column.zone}" for column in dates]


def show_value(value: float) -> str:
    """A regression answer for people: six digits, and no exponent for everyday sizes."""
    return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value + 0.0:.6g}"


def exact_number(value: float) -> str:
    """Every digit, with commas between the thousands."""
    return f"{value + 0.0:,}".removesuffix(".0")


def chance(probability: float) -> str:
    """A probability in percent. Near the ends it has a decimal, since a risk of 0.4% is not one of 0%."""
    is_near_end = 0.0005 <= min(probability, 1 - probability) < 0.0095
    return f"{probability:.1%}" if is_near_end else f"{probability:.0%}"


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def quoted(text: str) -> str:
    shown = readable(text)
    return shown if shown.startswith('"') else json.dumps(text, ensure_ascii=False)


def answer_text(tree: Tree, node: Node) -> str:
    """What a node answers: its class, its value, its formula, or that it defers."""
    if node.defers:
        return DEFER
    if tree.classes is not None:
        return readable(node.prediction)
    return show_value(node.prediction) if node.formula is None else formula_text(tree, node.formula)


def formula_text(tree: Tree, formula: Formula) -> str:
    """As in `price = 1,200 + 85 × area − 900 × age`."""
    text = exact_number(formula.constant).replace("-", "−", formula.constant < 0)
    for term in formula.terms:
        sign, size = "−" if term.coefficient < 0 else "+", exact_number(abs(term.coefficient))
        name = term_name(tree, term)
        is_phrase = term.code is not None or any(f" {op} " in name for op in "+-*/<>")
        text += f" {sign} {size} × {f'({name})' if is_phrase else name}"
    return f"{readable(tree.target_name)} = {text}" if tree.target_name else text


def term_name(tree: Tree, term: Term) -> str:
    column = tree.columns[term.feature]
    name = column_text(column, tree.wording(term.feature))
    return name if term.code is None else f"{name} is {readable(column.categories[term.code])}"


def limits_text(tree: Tree, node: Node) -> str:
    """What a formula clips its inputs and its result to, and what stands in for a missing input."""
    if node.formula is None or node.defers:
        return ""
    limits = []
    for term in node.formula.terms:
        if term.code is None:
            low, high, fill = map(exact_number, (term.low, term.high, term.fill))
            limits.append(f"{term_name(tree, term)} within {low} to {high} ({fill} if missing)")
    limits.append(f"the result within {exact_number(node.formula.low)} to {exact_number(node.formula.high)}")
    return "; ".join(limits)
