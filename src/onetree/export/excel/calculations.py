"""Derived columns and the formulas of leaves, as spreadsheet formulas.

On the way a missing value is an error, which every operation passes on, as it does a division by zero or an overflow.
"""

from collections.abc import Mapping

from onetree.export.excel.cell_syntax import DAY_OF_1970, check_length, holdable, is_among, is_blank, number, reading
from onetree.export.inputs import Input
from onetree.export.program import Program, Sum
from onetree.export.steps import Feature, Operand, Step, inputs_for, refusal, zone_refusal

_DAY = f"INT({{0}}/86400)+{DAY_OF_1970}"
OPERATIONS = {
    "finite": "{0}",
    **{op: f"({{0}}{op}{{1}})" for op in "+-*/"},
    "negate": "(-{0})",
    "abs": "ABS({0})",
    "log": "LN({0})",
    "min": "MIN({0},{1})",
    "max": "MAX({0},{1})",
    # The operators would count numbers as equal that agree in their first 15 digits.
    "<=": "GESTEP({1},{0})",
    ">=": "GESTEP({0},{1})",
    "<": "(1-GESTEP({0},{1}))",
    ">": "(1-GESTEP({1},{0}))",
    "==": "DELTA({0},{1})",
    "!=": "(1-DELTA({0},{1}))",
    "year": f"YEAR({_DAY})",
    "month": f"MONTH({_DAY})",
    "day": f"DAY({_DAY})",
    "weekday": f"WEEKDAY({_DAY},3)",
    "hour": "MOD(INT({0}/3600),24)",
}


def derived(step: Step, cells: Mapping[Input, str]) -> str:
    """A derived column's value, or "" where it is missing. Text in a cell that needs a number stays an error."""
    value = f'IFERROR({_value(step, cells)},"")'
    numbers = [cells[source] for source in inputs_for([step]) if not source.is_category]
    probe = "+".join(f'IF({cell}="",0,0*{cell})' for cell in numbers)
    return f"IF({probe}=0,{value})" if numbers else value


def _value(operand: Operand, cells: Mapping[Input, str]) -> str:
    if isinstance(operand, float):
        return f"({number(holdable(operand))})"
    if isinstance(operand, Input):
        return f'IF({cells[operand]}="",NA(),{reading(operand, cells[operand])}*1)'
    source = operand.args[0]
    if operand.op == "contains":
        raise refusal(operand, "A spreadsheet", "find words as the tree does")
    if operand.op == "local":
        raise zone_refusal(operand, "spreadsheets")
    if operand.op == "in" and isinstance(source, Input):
        missing, listed = (is_among(source, cells[source], *test) for test in (((), True), (operand.values, False)))
        return f"IF({missing},NA(),IF({listed},1,0))"
    operands = [_value(argument, cells) for argument in operand.args]
    if operand.op == "in":
        matches = [f"DELTA({operands[0]},{number(holdable(value))})" for value in operand.values]
        text = f"({'+'.join(matches or [f'0*{operands[0]}'])})"
    else:
        text = OPERATIONS[operand.op].format(*operands)
    return check_length(text, f"The derived column {operand.name!r} is too long. Distill with derived=None.")


def term(source: Feature, cell: str, coefficient: str, low: str, high: str, fill: str) -> str:
    return f"{coefficient}*IF({is_blank(source, cell)},{fill},MEDIAN({low},{high},{reading(source, cell)}*1))"


def formula(program: Program, total: Sum, operands: list[str]) -> str:
    """A leaf's value, from a cell for each of `Program.operands`."""
    terms = [
        term(program.operands[p.operand], operands[p.operand], *(f"({number(holdable(x))})" for x in p[1:]))
        for p in total.products
    ]
    constant, low, high = (number(holdable(x)) for x in (total.constant, total.low, total.high))
    return f"MEDIAN({low},{high},{'+'.join([constant, *terms])})"
