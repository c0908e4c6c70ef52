"""Derived columns as statements, in any language.

`Syntax.operations` has a template for each operation, with the operands as {0} and {1}, beside those of COMMON. "flag"
gives 1 or 0 for a condition {0}, or NaN if the condition {1} holds. "divide" is for a divisor that may be zero.
"contains" gets the word as {word}, or a regular expression as {pattern}. "local" gets the time zone as {zone}.
"""

import re
from collections.abc import Callable, Iterable

from onetree.export import flat, names, tokens
from onetree.export.inputs import Input
from onetree.export.languages.branches import alternatives, category_literals
from onetree.export.languages.language import Syntax
from onetree.export.steps import Feature, Operand, Step, refusal, steps_for, zone_refusal
from onetree.tree.expressions.syntax import COMPARISONS

COMMON = {"+": "{0} + {1}", "-": "{0} - {1}", "*": "{0} * {1}", "/": "{0} / {1}", "negate": "-{0}"}
MISSING_OPERATIONS = {"contains": "find words as the tree does", "log": "take a logarithm"}


class Calculation:
    """The statements that work out some features, in one function.

    `read(input)` is an expression for a raw column, and `read_text(input)` one for its own text.
    """

    def __init__(
        self,
        syntax: Syntax,
        features: Iterable[Feature],
        read: Callable[[Input], str],
        read_text: Callable[[Input], str] | None = None,
        taken: Iterable[str] = (),
    ) -> None:
        self._syntax, self._read, self._read_text = syntax, read, read_text or read
        self._templates: list[str] = []
        steps = steps_for(features)
        # The first word keeps a name clear of keywords and of the export's own names.
        wanted = (syntax.variable(f"{_role(step)} {step.name}") for step in steps)
        self._variables = dict(zip(steps, names.distinct(wanted, taken), strict=True))
        lines = []
        for step, variable in self._variables.items():
            lines += [syntax.comments([syntax.string(step.expression)])] * bool(step.expression)
            lines.append(syntax.declare.format(variable, self._value(step)))
        self.statements = "\n".join(lines)

    def __getitem__(self, operand: Operand) -> str:
        """An expression for a feature's value, once the statements have run."""
        if isinstance(operand, Step):
            return self._variables[operand]
        return self._read(operand) if isinstance(operand, Input) else self._syntax.literal(operand)

    @property
    def helpers(self) -> list[str]:
        """The functions that the statements call."""
        called = set(re.findall(r"(\w+)\(", " ".join(self._templates)))
        return [source for name, source in self._syntax.helpers.items() if name in called]

    def _value(self, step: Step) -> str:
        syntax, first = self._syntax, step.args[0]
        if step.op == "contains" and isinstance(first, Input):
            template = self._template("contains", step)
            pattern = tokens.word_pattern(step, syntax.title) if "{pattern}" in template else ""
            word = syntax.string(step.values[0])
            return template.format(self._read_text(first), word=word, pattern=syntax.string(pattern))
        operands = [self[operand] for operand in step.args]
        if step.op == "local":
            if "local" not in syntax.operations:
                raise zone_refusal(step, syntax.title)
            return self._template("local", step).format(*operands, zone=syntax.string(step.values[0]))
        if step.op == "in" or step.op in COMPARISONS:
            return self._template("flag", step).format(*self._flag(step, operands))
        if step.op == "/" and step.may_fail:
            return self._template("divide", step).format(*operands)
        value = self._template(step.op, step).format(*operands)
        # The check after a product also keeps a compiler from fusing it with a sum, which would round differently.
        return self._template("finite", step).format(value) if step.may_fail or step.op == "*" else value

    def _flag(self, step: Step, operands: list[str]) -> tuple[str, str]:
        """The condition of a step that gives 1 or 0, and the condition for it to be missing."""
        syntax, source, x = self._syntax, step.args[0], operands[0]
        if step.op != "in" or isinstance(source, float):
            pairs = zip(step.args, operands, strict=True)
            checks = [syntax.is_nan.format(x=text) for operand, text in pairs if not isinstance(operand, float)]
            return f" {step.op} ".join(operands), f" {syntax.either} ".join(dict.fromkeys(checks))
        if source.is_category and syntax.has_enums:
            terms = [f"{x} == {flat.FIRST_CODE + code}" for code in step.values]
            return " || ".join(terms) or syntax.booleans[False], f"{x} == {flat.MISSING_CODE}"
        listed = list(map(syntax.literal, step.values))
        if source.is_category:
            listed = category_literals(syntax, source, step.values, False)
        holds = alternatives(syntax, source, x, listed, False)
        missing = alternatives(syntax, source, x, category_literals(syntax, source, (), True), True)
        return " ".join(holds), " ".join(missing)

    def _template(self, op: str, step: Step) -> str:
        template = self._syntax.operations.get(op) or COMMON.get(op)
        if template is None:
            raise refusal(step, self._syntax.title, MISSING_OPERATIONS[op])
        self._templates.append(template)
        return template


def _role(step: Step) -> str:
    return "derived" if step.expression else "finite" if step.op == "finite" else "part of"


def helpers_of(*calculations: Calculation) -> list[str]:
    return list(dict.fromkeys(helper for calculation in calculations for helper in calculation.helpers))
