"""Derived columns and formulas in SQL, in double precision.

A template takes the operands as {0} and {1}, the type of a double as {double}, and the largest one as {largest}. Most
databases stop a query at an overflow or a division by zero, so "checked" operations look at their operands first.
"""

import math
from collections.abc import Mapping

from onetree.export import tokens
from onetree.export.program import Sum
from onetree.export.sql.dialects import Dialect
from onetree.export.steps import LARGEST, Step, refusal, zone_refusal

STANDARD = {
    "finite": "CASE WHEN ABS({0}) <= {largest} THEN {0} END",
    "+": "{0} + {1}",
    "-": "{0} - {1}",
    "*": "{0} * {1}",
    "/": "{0} / {1}",
    "checked +": "CASE WHEN ABS({0} / 2 + {1} / 2) <= {largest} / 2 THEN {0} + {1} END",
    "checked -": "CASE WHEN ABS({0} / 2 - {1} / 2) <= {largest} / 2 THEN {0} - {1} END",
    "checked *": "CASE WHEN ABS({0}) <= {largest} / GREATEST(ABS({1}), 1) THEN {0} * {1} END",
    "checked /": "CASE WHEN ABS({0}) <= {largest} * LEAST(ABS({1}), 1) THEN {0} / NULLIF({1}, 0) END",
    "negate": "-{0}",
    "abs": "ABS({0})",
    "log": "LN(CASE WHEN {0} > 0 THEN {0} END)",
    # LEAST and GREATEST pass over a NULL in some databases.
    "min": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "max": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "least": "LEAST({0}, {1})",
    "greatest": "GREATEST({0}, {1})",
    "flag": "CAST(CASE WHEN {0} THEN 1 WHEN {1} THEN 0 END AS {double})",
    "calendar": "EXTRACT({part} FROM DATE '1970-01-01' + CAST({days} AS INTEGER))",
    "weekday": "FLOOR({0} / 86400) + 3 - 7 * FLOOR((FLOOR({0} / 86400) + 3) / 7)",  # 1 January 1970 was a Thursday
    "hour": "FLOOR({0} / 3600) - 24 * FLOOR({0} / 86400)",
}
_SQLITE_MOMENT = "CAST({0} AS INTEGER) - ({0} < CAST({0} AS INTEGER)), 'unixepoch'"
_LOCAL = "CAST(EXTRACT(EPOCH FROM TO_TIMESTAMP(FLOOR({0})) AT TIME ZONE {zone}) AS {double})"
# PostgreSQL would take these zones for the abbreviations of their winter times.
_SAME_ZONES = {"CET": "Europe/Brussels", "MET": "Europe/Brussels", "EET": "Europe/Athens", "WET": "Europe/Lisbon"}
OPERATIONS: dict[str, Mapping[str, str]] = {
    "SQLite": {
        "finite": "nullif(nullif({0}, 9e999), -9e999)",
        **{f"checked {op}": f"nullif(nullif({{0}} {op} {{1}}, 9e999), -9e999)" for op in "+-*/"},
        "log": "ln({0})",
        "least": "min({0}, {1})",
        "greatest": "max({0}, {1})",
        "year": f"strftime('%Y', {_SQLITE_MOMENT})",
        "month": f"strftime('%m', {_SQLITE_MOMENT})",
        "day": f"strftime('%d', {_SQLITE_MOMENT})",
        "weekday": f"(strftime('%w', {_SQLITE_MOMENT}) + 6) % 7",
        "hour": f"strftime('%H', {_SQLITE_MOMENT})",
        # The first pattern is the quick one.
        "contains": "{0} GLOB '*{letters}*' AND ' ' || {0} || ' ' GLOB '*' || {other} || '{letters}' || {other} || '*'",
    },
    "DuckDB": {"contains": "regexp_matches({0}, {pattern})", "local": _LOCAL},
    "PostgreSQL": {"contains": "' ' || {0} || ' ' ~ ({other} || {quoted_letters} || {other})", "local": _LOCAL},
    "MySQL": {
        "finite": "{0}",
        "calendar": "{part}(DATE '1970-01-01' + INTERVAL {days} DAY)",
        "contains": "{0} REGEXP {pattern}",
    },
    "SQL Server": {
        "finite": "{0}",
        "log": "LOG(CASE WHEN {0} > 0 THEN {0} END)",
        "calendar": "{part}(DATEADD(DAY, CAST({days} AS INT), CAST('1970-01-01' AS DATE)))",
    },
    "BigQuery": {
        "calendar": "EXTRACT({part} FROM DATE_FROM_UNIX_DATE(CAST({days} AS INT64)))",
        "contains": "REGEXP_CONTAINS({0}, {pattern})",
    },
    "Snowflake": {"calendar": "{part}(DATEADD(DAY, CAST({days} AS INTEGER), CAST('1970-01-01' AS DATE)))"},
    "Spark": {"calendar": "{part}(DATE_FROM_UNIX_DATE(CAST({days} AS INT)))", "contains": "{0} RLIKE {pattern}"},
}
OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "<>", "!=": "="}
SPELLED = {"==": "=", "!=": "<>"}


class SqlArithmetic:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect, self._templates = dialect, STANDARD | dict(OPERATIONS[dialect.title])

    def _apply(self, op: str, *operands: str, **more: str) -> str:
        return self._templates[op].format(*operands, double=self._dialect.double, largest=repr(LARGEST), **more)

    def step(self, step: Step, operands: list[str]) -> str:
        """Any step but "in" and "contains", from a name or a constant for each operand."""
        if step.op in OPPOSITES:
            holds, fails = (f" {op} ".join(operands) for op in (SPELLED.get(step.op, step.op), OPPOSITES[step.op]))
            return self.flag(holds, fails)
        if step.op == "local":
            if "local" not in self._templates:
                raise zone_refusal(step, self._dialect.title)
            zone = _SAME_ZONES.get(step.values[0], step.values[0])
            return self._apply("local", *operands, zone=self._dialect.string(zone))
        if step.op in ("year", "month", "day", "weekday", "hour"):
            op = step.op if step.op in self._templates else "calendar"
            part = self._apply(op, *operands, part=step.op.upper(), days=f"FLOOR({operands[0]} / 86400)")
            return f"CAST({part} AS {self._dialect.double})"
        return self._apply(f"checked {step.op}" if step.may_fail else step.op, *operands)

    def flag(self, holds: str, fails: str) -> str:
        """1 where the first condition holds, else 0 where the second does, else NULL."""
        return self._apply("flag", holds, fails)

    @property
    def spells_out_letters(self) -> bool:
        """Whether `contains` needs `other_characters`, as the database does not know Unicode's classes."""
        return "{other}" in self._templates.get("contains", "")

    def other_characters(self) -> str:
        """A literal for the class of the characters that end a word."""
        return self._dialect.string(f"[^{tokens.word_ranges()}]")

    def contains(self, step: Step, text: str, other: str) -> str:
        """The condition that some text has a step's word. `other` is an expression for `other_characters`."""
        dialect = self._dialect
        if "contains" not in self._templates:
            raise refusal(step, dialect.title, "find words as the tree does")
        if not self.spells_out_letters:
            exact = "(?-i)" * (dialect.title == "MySQL")  # or the column's collation would decide
            return self._apply(
                "contains", text, pattern=dialect.string(exact + tokens.word_pattern(step, dialect.title))
            )
        text, letters = f"replace({text}, {dialect.string(tokens.DOTTED_I)}, 'i ')", tokens.letters(step, dialect.title)
        return self._apply("contains", text, other=other, letters=letters, quoted_letters=dialect.string(letters))

    def formula(self, total: Sum, operands: list[str]) -> str:
        """A leaf's value, from an expression for each of `Program.operands`."""
        number = self._dialect.value
        terms = [number(total.constant)]
        for place, coefficient, low, high, fill in total.products:
            x = self._clipped(f"COALESCE({operands[place]}, {number(fill)})", low, high)
            if not low <= fill <= high:
                x = f"CASE WHEN {operands[place]} IS NULL THEN {number(fill)} ELSE {x} END"
            terms.append(f"{'-' if coefficient < 0 else '+'} {number(abs(coefficient))} * {x}")
        return self._clipped(" ".join(terms), total.low, total.high) if total.products else terms[0]

    def _clipped(self, x: str, low: float, high: float) -> str:
        for op, bound in (("greatest", low), ("least", high)):
            x = self._apply(op, x, self._dialect.value(bound)) if math.isfinite(bound) else x
        return x
