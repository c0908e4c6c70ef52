"""What differs between languages, and the writing that they share."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from onetree.data.schema import Label
from onetree.errors import LimitError, check_choice
from onetree.export.program import Input, Program, Test
from onetree.tree.rules import show_value

WIDTH = 110
MOST_NESTED = 60  # Python stops at 100 levels of indentation, and C99 promises 127 of blocks
NAN_NOTE = "A comparison with NaN is false, so each test is written to send a missing value the right way."


@dataclass(frozen=True)
class Syntax:
    string: Callable[[str], str]
    infinity: str
    is_nan: str  # these templates take the variable as {x} and a literal as {key}
    is_null: str  # for a category that is not held as a number
    equals: str = "{x} == {key}"
    numeric: tuple[str, ...] = ("code", "flag")  # the kinds of category that are held as numbers
    one_of: Callable[[str, list[str], bool], list[str]] | None = None  # where there is better than a chain of ==
    open_if: str = "if ({}) {{"
    close_if: str = "}"
    give: str = "return {};"
    comment: str = "//"
    indent: str = "    "
    hang: int = 2  # levels of indentation for the further lines of a long test
    either: str = "||"
    booleans: tuple[str, str] = ("false", "true")
    heaviest: int = 4000  # the `Program.weight` past which tables take over

    def literal(self, value: Label) -> str:
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, str):
            return self.string(value)
        return "-" * (value < 0) + self.infinity if abs(value) == math.inf else repr(value)

    def key(self, source: Input, value: Label) -> str:
        return self.literal(float(value) if source.kind in self.numeric else value)

    def comments(self, lines: Iterable[str]) -> str:
        return "\n".join(f"{self.comment} {line}".rstrip() for line in lines)

    def listing(self, opening: str, items: Iterable[str], closing: str, each_line: bool = False) -> str:
        """Items between brackets: on one line if they fit, else filling lines or on one line each."""
        items = list(items)
        if len(items) < WIDTH and len(line := opening + ", ".join(items) + closing) <= WIDTH and not each_line:
            return line
        lines = fill((item + "," for item in items), 0 if each_line else WIDTH - len(self.indent))
        return "\n".join([opening, *(self.indent + line for line in lines), closing])

    def indented(self, text: str, levels: int = 1) -> str:
        return "\n".join(line and self.indent * levels + line for line in text.split("\n"))


def fill(words: Iterable[str], width: int) -> list[str]:
    """Lines of whole words, which may hold spaces themselves."""
    lines, line = [], ""
    for word in words:
        if line and len(line) + len(word) >= width:
            lines.append(line)
            line = ""
        line = f"{line} {word}" if line else word
    return [*lines, line] if line else lines


def is_nested(program: Program, syntax: Syntax, form: str) -> bool:
    """Whether to write `if` statements rather than tables."""
    check_choice("form", form, ("auto", "nested", "tables"))
    fits = program.weight <= syntax.heaviest and program.tree.depth <= MOST_NESTED
    if form == "nested" and not fits:
        raise LimitError(
            f"Nested code holds {syntax.heaviest:,} leaves and listed categories, to depth {MOST_NESTED}. This tree "
            f"has {program.weight:,}, to depth {program.tree.depth:,}. Leave form at 'auto' to get tables."
        )
    return not program.tests or (fits and form != "tables")


def nested(program: Program, syntax: Syntax, variables: list[str], keys: Callable[..., list[str]] | None = None) -> str:
    """Statements that return the leaf's number. `keys(source, codes)` gives the literals of some categories."""
    lines: list[str] = []
    gap = "  " if syntax.comment == "#" else " "

    def alternatives(test: Test, source: Input, x: str) -> list[str]:
        if test.op != "in":
            return [f"{x} {test.op} {syntax.literal(test.threshold)}"]
        listed = keys(source, test.codes) if keys else [syntax.key(source, k) for k in source.keys_of(test.codes)]
        if not listed and not test.missing:
            return [syntax.booleans[False]]
        if not source.is_category or source.kind in syntax.numeric:
            terms = [f"{x} == {key}" for key in listed] + [syntax.is_nan.format(x=x)] * test.missing
        elif syntax.one_of and len(listed) + test.missing > 1:
            return syntax.one_of(x, listed, test.missing)
        else:
            terms = [syntax.equals.format(x=x, key=key) for key in listed] + [syntax.is_null.format(x=x)] * test.missing
        return [f"{term} {syntax.either}" for term in terms[:-1]] + terms[-1:]

    def write(node: int, margin: str) -> None:
        while test := program.tests.get(node):
            source = program.inputs[test.input]
            parts = fill(alternatives(test, source, variables[test.input]), max(40, WIDTH - len(margin) - 8))
            line = margin + syntax.open_if.format(f"\n{margin}{syntax.indent * syntax.hang}".join(parts))
            if source.kind == "date" and test.op != "in":
                line += f"{gap}{syntax.comment} {source.column.show(test.threshold)}"
            lines.append(line)
            write(test.yes, margin + syntax.indent)
            lines.extend([margin + syntax.close_if] if syntax.close_if else [])
            node = test.no
        answer = program.tree.answers.item(node)
        shown = show_value(answer) if program.tree.classes is None else syntax.literal(answer)
        lines.append(f"{margin}{syntax.give.format(program.leaf_numbers[node])}{gap}{syntax.comment} {shown}")

    write(0, "")
    return "\n".join(lines)


def field_note(source: Input, syntax: Syntax) -> str:
    """The column that a struct's field stands for."""
    hints = {"date": ", in seconds since 1970 UTC"}
    if "flag" in syntax.numeric:
        hints["flag"] = ", as 1 for true and 0 for false"
    return syntax.string(source.name) + hints.get(source.kind, "")


def probability_rows(program: Program, template: str) -> list[str]:
    return [template.format(", ".join(map(repr, row))) for row in program.probabilities.tolist()]


def source_file(parts: Iterable[str], gap: int = 1) -> str:
    return ("\n" * (gap + 1)).join(part.strip("\n") for part in parts if part) + "\n"
