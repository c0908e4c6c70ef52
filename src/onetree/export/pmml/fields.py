"""The tree's raw and derived columns as PMML fields.

Engines differ on a function of a missing value, and JPMML stops. So each field first asks whether its operands are
there: an `if` whose condition fails, and that has no "else", is missing.
"""

from onetree.data.schema import Label
from onetree.export import calendar, names, tokens
from onetree.export.inputs import Input
from onetree.export.pmml.markup import element, escaped
from onetree.export.program import Program
from onetree.export.steps import DAY, LARGEST, Feature, Operand, Step, zone_refusal
from onetree.tree.expressions.syntax import DATE_PARTS

DATA_TYPES = {"text": "string", "flag": "boolean", "date": "dateTime"}
FUNCTIONS = {
    "log": "ln",
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "==": "equal",
    "!=": "notEqual",
}


def apply(function: str, *arguments: str) -> str:
    return element("Apply", *arguments, function=FUNCTIONS.get(function, function))


def constant(value: Label) -> str:
    held = {str: "string", bool: "boolean"}.get(type(value), "double")
    return element("Constant", escaped(value), dataType=held)


def reference(name: str) -> str:
    return element("FieldRef", field=name)


def derived_field(name: str, expression: str) -> str:
    return element("DerivedField", expression, name=name, optype="continuous", dataType="double")


def data_field(source: Input) -> str:
    """No categories are listed, since that would make an unseen one invalid."""
    held = DATA_TYPES.get(source.kind, "double")
    values = [element("Value", value="NaN", property="missing")] * (held == "double")
    optype = "categorical" if source.is_category else "continuous"
    return element("DataField", *values, name=source.name, optype=optype, dataType=held)


class PmmlFields:
    """Gives each feature a field, and keeps the definitions of those that are derived."""

    def __init__(self, program: Program) -> None:
        self.definitions: list[str] = []
        self._taken = {source.name for source in program.inputs}
        self._names: dict[Step, str] = {}
        self._seconds: dict[Input, str] = {}

    def new_name(self, wanted: str) -> str:
        name = names.distinct([wanted], self._taken)[0] if wanted in self._taken else wanted
        self._taken.add(name)
        return name

    def name(self, feature: Feature) -> str:
        if isinstance(feature, Input):
            return feature.name
        if feature not in self._names:
            role = "" if feature.expression else "finite " if feature.op == "finite" else "part of "
            operands = [self.number(operand) for operand in feature.args]
            fields = [text for text, x in zip(operands, feature.args, strict=True) if not isinstance(x, float)]
            self._names[feature] = self._define(role + feature.name, self._step(feature, operands), fields)
        return self._names[feature]

    def number(self, operand: Operand) -> str:
        """An expression for an operand. A date is whole seconds since 1970: PMML has no function for less."""
        if isinstance(operand, float):
            return constant(operand)
        if not isinstance(operand, Input) or operand.kind != "date":
            return reference(self.name(operand))
        if operand not in self._seconds:
            date, year = reference(operand.name), element("Constant", "1970", dataType="integer")
            days = apply("*", apply("dateDaysSinceYear", date, year), constant(DAY))
            seconds = apply("+", days, apply("dateSecondsSinceMidnight", date))
            self._seconds[operand] = self._define(f"seconds of {operand.name}", seconds, [date])
        return reference(self._seconds[operand])

    def _define(self, wanted: str, expression: str, needed: list[str]) -> str:
        name, checks = self.new_name(wanted), [apply("isNotMissing", field) for field in dict.fromkeys(needed)]
        if checks:
            expression = apply("if", apply("and", *checks) if len(checks) > 1 else checks[0], expression)
        self.definitions.append(derived_field(name, expression))
        return name

    def _step(self, step: Step, operands: list[str]) -> str:
        op, source = step.op, step.args[0]
        if op == "contains":
            return _flag(apply("matches", operands[0], constant(tokens.word_pattern(step, "PMML"))))
        if op == "in":
            listed = source.keys_of(step.values) if isinstance(source, Input) else step.values
            flag = _flag(apply("isIn", *operands, *map(constant, listed)) if listed else constant(False))
            missing = source.missing_keys if isinstance(source, Input) else []
            return apply("if", apply("isNotIn", *operands, *map(constant, missing)), flag) if missing else flag
        if op == "local":
            raise zone_refusal(step, "PMML")
        if op in DATE_PARTS:

            def keep(expression: str) -> str:
                return reference(self._define(f"part of {step.name}", expression, operands))

            return calendar.date_part(op, operands[0], constant, apply, keep)
        if op == "log":
            return apply("if", apply(">", *operands, constant(0.0)), apply(op, *operands))
        if op == "finite":
            return _finite(operands[0])
        if op == "negate":
            return apply("*", constant(-1.0), *operands)
        value = apply(op, *operands)
        if op in FUNCTIONS:
            return _flag(value)
        if op == "/" and step.may_fail:
            return apply("if", apply("!=", operands[1], constant(0.0)), _finite(value))
        return _finite(value) if step.may_fail else value


def _finite(value: str) -> str:
    return apply("if", apply("<=", apply("abs", value), constant(LARGEST)), value)


def _flag(holds: str) -> str:
    return apply("if", holds, constant(1.0), constant(0.0))
