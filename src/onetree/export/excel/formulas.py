"""The tree as one spreadsheet formula."""

import math
import re
import string
import sys
from collections.abc import Mapping
from itertools import groupby

from onetree.data.schema import Label
from onetree.errors import LimitError, OneTreeError, check_count
from onetree.export.program import Input, Program, Test, refuse_nul
from onetree.tree import Tree

MOST_CHARACTERS, MOST_LEVELS, MOST_ARGUMENTS = 8192, 64, 255
MOST_COLUMNS, MOST_ROWS = 16_384, 1_048_576
TEXT_PIECE = 120  # a literal holds 255 UTF-16 units
DAY_OF_1970 = 25_569
SMALLEST, LARGEST = sys.float_info.min, sys.float_info.max  # a cell holds no subnormal number and no infinity


def letters(column: int) -> str:
    """A, B, ... for columns from 0."""
    return (letters(column // 26 - 1) if column >= 26 else "") + string.ascii_uppercase[column % 26]


def holdable(threshold: float) -> float:
    """A threshold that a cell can hold, and that parts the numbers that cells can hold in the same way."""
    if 0 < abs(threshold) < SMALLEST:
        return 0.0 if threshold > 0 else -SMALLEST
    return min(max(threshold, -LARGEST), LARGEST)


def number(value: float) -> str:
    """Excel reads 15 digits of a literal, so a number that needs more is built from exact parts."""
    if float(f"{value:.15g}") == value and abs(value) < 1e307:
        return f"{value:.15G}"
    fraction, exponent = math.frexp(value)
    high, low = divmod(int(fraction * 2**53), 2**26)
    return f"({high}*2^26+{low})/2^52*2^{exponent - 1}"


def literal(value: Label) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, str):
        return number(float(value)) if abs(value) < 1e15 or isinstance(value, float) else f'"{value}"'
    refuse_nul(value, "A formula")
    parts = []
    # A file's text reads _x0041_ as an escape, so a literal never holds one whole.
    for piece in re.split("(?<=_)(?=x[0-9A-Fa-f]{4}_)", value):
        for control, run in groupby(piece, lambda c: c < " "):
            text = "".join(run)
            if control:
                parts += [f"CHAR({ord(c)})" for c in text]
            else:
                chunks = (text[i : i + TEXT_PIECE] for i in range(0, len(text), TEXT_PIECE))
                parts += ['"' + chunk.replace('"', '""') + '"' for chunk in chunks]
    return "&".join(parts) or '""'


def is_blank(source: Input, cell: str) -> str:
    return f"ISBLANK({cell})" if "" in source.column.categories else f'{cell}=""'


def reading(source: Input, cell: str) -> str:
    """A cell that is not blank, as the tree's number. A day number is good to a millisecond."""
    return f"ROUND(({cell}-{DAY_OF_1970})*86400,3)" if source.kind == "date" else cell


def at_most(x: str, threshold: str) -> str:
    """1 or 0. The <= operator would count numbers as equal that agree in their first 15 digits."""
    return f"GESTEP({threshold},{x})"


def is_key(source: Input, cell: str, key: str) -> str:
    """Whether a cell holds a category. Unlike =, EXACT minds case, and takes 3 and "3" as the same."""
    if source.kind == "flag":  # compared as text, since a blank cell equals FALSE
        return f'OR({cell}&""={key}&"",{cell}&""="{int(key == "TRUE")}",{cell}="{key}")'
    return f"EXACT({cell},{key})"


def _condition(source: Input, test: Test, cell: str) -> tuple[str, bool]:
    """The test, and whether its outcome is the wrong way round."""
    blank = is_blank(source, cell)
    if test.op != "in":
        below = at_most(reading(source, cell), number(holdable(test.threshold)))
        return f"IF({blank},{int(test.op == '>')},{below})", test.op == ">"
    keys = source.keys_of(test.codes)
    terms = [is_key(source, cell, literal(key)) for key in keys]
    if len(terms) >= MOST_ARGUMENTS:
        raise LimitError(f"One formula tests for up to {MOST_ARGUMENTS - 1} categories at once. Export to xlsx.")
    if "" in keys and not test.missing:  # EXACT takes a blank cell for ""
        return f"AND(NOT({blank}),OR({','.join(terms)}))", False
    terms += [blank] * test.missing
    return (f"OR({','.join(terms)})" if len(terms) > 1 else terms[0] if terms else "FALSE"), False


def nested(program: Program, cells: list[str], results: list[str]) -> str:
    """The formula that gives `results[leaf]`."""
    tree = program.tree
    if tree.depth > MOST_LEVELS - 4:  # a test takes up to four levels of its own
        raise LimitError(f"A formula nests {MOST_LEVELS} levels, too few for depth {tree.depth:,}. Export to xlsx.")

    def branch(node: int) -> str:
        if not (test := program.tests.get(node)):
            return results[program.leaf_numbers[node]]
        condition, turned = _condition(program.inputs[test.input], test, cells[test.input])
        first, second = (test.no, test.yes) if turned else (test.yes, test.no)
        return f"IF({condition},{branch(first)},{branch(second)})"

    formula = "=" + branch(0) if tree.n_leaves < MOST_CHARACTERS else None
    if formula is None or len(formula.encode("utf-16-le")) > 2 * MOST_CHARACTERS:
        raise LimitError(f"A formula holds {MOST_CHARACTERS:,} characters, too few for this tree. Export to xlsx.")
    return formula


def write(tree: Tree, row: int = 2, cells: Mapping[str, str] | None = None) -> str:
    """By default the tree's columns are taken to stand in their order in `row`, from column A."""
    check_count("row", row)
    program = Program(tree)
    places = {tree.schema.index(name): cell for name, cell in (cells or {}).items()}
    for cell in places.values():
        if not re.fullmatch(r"\$?[A-Za-z]{1,3}\$?[1-9][0-9]*", str(cell)):
            raise OneTreeError(f"cells must map columns to addresses such as 'C2', not {cell!r}.")
    for source in program.inputs:
        if places and source.index not in places:
            raise OneTreeError(f"cells has no address for the column {source.name!r}, which the tree tests.")
        if not places and source.index >= MOST_COLUMNS:
            raise LimitError(f"A sheet has {MOST_COLUMNS:,} columns. Say where {source.name!r} is, with cells.")
    addresses = [places.get(source.index) or f"{letters(source.index)}{row}" for source in program.inputs]
    return nested(program, addresses, [literal(answer) for answer in tree.answers[tree.leaves].tolist()])
