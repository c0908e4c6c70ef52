"""How each database spells names, text and numbers, and reads a column as the tree reads it."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby

from onetree.data.schema import Label
from onetree.errors import OneTreeError, unknown
from onetree.export.program import InputKind, refuse_nul


def _with_exponent(number: float) -> str:
    """Without an exponent, most databases read a literal as a decimal, which they may round on the way to a double."""
    text = repr(number)
    return text if "e" in text else text.removesuffix(".0") + "e0"


def _clear_of_ties(number: float) -> bool:
    """Whether rounding the shortest decimal twice, as SQLite before 3.43 may, still gives the number."""
    gap = min(number - math.nextafter(number, -math.inf), math.nextafter(number, math.inf) - number)
    return abs(Fraction(repr(number)) - Fraction(number)) < Fraction(gap) * Fraction(49, 100)


def _sqlite_value(number: float) -> str:
    if number and not 1e-20 < abs(number) < 1e20:
        return _as_ratio(number)
    return repr(number) if _clear_of_ties(number) else f"{number:.16e}"


def _sqlite_threshold(number: float) -> str:
    short = float(f"{number:.15g}") == number and (not number or 1e-7 < abs(number) < 1e15)
    return repr(number) if short and _clear_of_ties(number) else _as_ratio(number)


def _as_ratio(number: float) -> str:
    """A whole number scaled by powers of two: exact whatever the parser does with decimals."""
    fraction, exponent = math.frexp(number)
    steps, rest = divmod(abs(exponent - 53), 62)
    factors = [f"{int(fraction * 2**53)} * 1.0", *map(str, [2**62] * steps + [2**rest])]
    return "(" + (" * " if exponent > 53 else " / ").join(factors) + ")"


@dataclass(frozen=True)
class Dialect:
    title: str
    double: str
    reads: dict[InputKind, str]  # column {x} as a double (NULL if missing), a boolean, text, or seconds since 1970
    quotes: str = '""'
    backslashes: bool = False  # whether a backslash, not doubling, escapes a quote
    character: str = "CHR({})"
    special: str = "\\"  # written through `character`, as are control characters: settings change their meaning
    concat: Callable[[list[str]], str] = lambda parts: "(" + " || ".join(parts) + ")"
    text_prefix: str = ""
    key: str = "{}"  # a category's literal, made comparable with the "text" reading
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    value: Callable[[float], str] = _with_exponent
    threshold: Callable[[float], str] = _with_exponent
    same_name: Callable[[str], object] = str.casefold
    most_nested: int = 10  # CASE inside CASE: SQL Server's limit, and within what SQLite's parser takes
    walks: bool = False  # whether a large tree becomes a recursive query
    most_characters: int | None = None
    most_terms: int | None = None  # names and constants in one expression

    def name(self, name: str) -> str:
        refuse_nul(name, f"A name in {self.title}")
        if not name:
            raise OneTreeError("SQL needs a name for each column, and one is empty. Name it with columns={'': ...}.")
        opening, closing = self.quotes[0], self.quotes[1]
        if self.title == "BigQuery":
            name = re.sub(r"[\\`\x01-\x1f]", lambda match: f"\\x{ord(match[0]):02x}", name)
        return opening + name.replace(closing, closing * 2) + closing

    def string(self, text: str) -> str:
        if self.title == "PostgreSQL":
            refuse_nul(text, self.title)
        parts = []
        for odd, run in groupby(text, lambda c: c < " " or c in self.special):
            if odd:
                parts += [self.character.format(ord(c)) for c in run]
            else:
                parts.append(self._quoted("".join(run)))
        return self.concat(parts) if len(parts) > 1 else parts[0] if parts else self._quoted("")

    def _quoted(self, text: str) -> str:
        return self.text_prefix + "'" + text.replace("'", "\\'" if self.backslashes else "''") + "'"

    def literal(self, value: Label | None) -> str:
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, str):
            return self.string(value)
        return "NULL" if value is None else str(value) if isinstance(value, int) else self.value(value)


def _reads(number: str, flag: str, text: str, date: str) -> dict[InputKind, str]:
    return {"number": number, "code": number, "flag": flag, "text": text, "date": date}


def _concat_call(parts: list[str]) -> str:
    return f"CONCAT({', '.join(parts)})"


_SQLITE_NUMBER = "iif({x} = CAST({x} AS NUMERIC), CAST({x} AS REAL), NULL)"  # a plain CAST makes '' and 'NA' zero
_SQLITE_SECONDS = (  # strftime rounds to milliseconds, so the fraction is read apart
    "((strftime('%s', substr({x}, 1, 19) || ltrim(substr({x}, 20), '.0123456789')) * 1000000"
    " + iif(substr({x}, 20, 1) = '.', round(substr({x}, 20) * 1e6), 0)) / 1e6)"
)

# Where a database has NaN, it sorts above every number, so it is turned into NULL.
DIALECTS = {
    "sqlite": Dialect(
        "SQLite",
        "REAL",
        _reads(
            _SQLITE_NUMBER,
            f"iif(lower({{x}}) IN ('true', 'false'), lower({{x}}) = 'true', {_SQLITE_NUMBER})",
            "CAST({x} AS TEXT) COLLATE BINARY",
            _SQLITE_SECONDS,
        ),
        quotes="``",  # in double quotes, a column that does not exist is read as a string
        character="char({})",
        special="",
        booleans=("0", "1"),
        value=_sqlite_value,
        threshold=_sqlite_threshold,
        same_name=lambda name: name.encode().lower(),
        walks=True,
    ),
    "duckdb": Dialect(
        "DuckDB",
        "DOUBLE",
        _reads(
            "NULLIF(CAST({x} AS DOUBLE), 'NaN')",
            "CAST({x} AS BOOLEAN)",
            "CAST({x} AS TEXT)",
            "(epoch_us({x}) / 1e6)",
        ),
        special="",
        same_name=lambda name: name.encode().lower(),
        walks=True,
    ),
    "postgres": Dialect(
        "PostgreSQL",
        "DOUBLE PRECISION",
        _reads(
            "NULLIF(CAST({x} AS DOUBLE PRECISION), 'NaN')",
            "CAST(CAST({x} AS TEXT) AS BOOLEAN)",
            "CAST({x} AS TEXT)",
            "CAST(EXTRACT(EPOCH FROM {x}) AS DOUBLE PRECISION)",
        ),
        value=repr,
        threshold=repr,
        same_name=lambda name: name.encode()[:63],
        walks=True,
    ),
    "mysql": Dialect(
        "MySQL",
        "DOUBLE",
        _reads(
            "CAST({x} AS DOUBLE)",
            "CAST({x} AS DOUBLE)",
            "CAST(CONVERT({x} USING utf8mb4) AS BINARY)",  # the usual collations ignore case and accents
            "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {x}) / 1e6)",
        ),
        quotes="``",
        character="CHAR({} USING utf8mb4)",
        concat=_concat_call,
    ),
    "sqlserver": Dialect(
        "SQL Server",
        "FLOAT",
        _reads(
            "CAST({x} AS FLOAT)",
            "CAST({x} AS BIT)",
            "CAST(CAST({x} AS NVARCHAR(4000)) AS VARBINARY(8000))",  # every collation ignores trailing spaces
            "(DATEDIFF_BIG(MICROSECOND, '1970-01-01', {x}) / 1e6)",
        ),
        quotes="[]",
        character="NCHAR({})",
        special="$",  # sqlcmd replaces $(name)
        concat=_concat_call,
        text_prefix="N",
        key="CAST({} AS VARBINARY(8000))",
        booleans=("0", "1"),
        most_terms=65_535,
    ),
    "bigquery": Dialect(
        "BigQuery",
        "FLOAT64",
        _reads(
            "IF(IS_NAN(CAST({x} AS FLOAT64)), NULL, CAST({x} AS FLOAT64))",
            "CAST({x} AS BOOL)",
            "CAST({x} AS STRING)",
            "(UNIX_MICROS(CAST({x} AS TIMESTAMP)) / 1e6)",
        ),
        quotes="``",
        backslashes=True,
        value=repr,
        threshold=repr,
        most_characters=1024 * 1024,
    ),
    "snowflake": Dialect(
        "Snowflake",
        "DOUBLE",
        _reads(
            "NULLIF(CAST({x} AS DOUBLE), CAST('NaN' AS DOUBLE))",
            "CAST({x} AS BOOLEAN)",
            "CAST({x} AS VARCHAR)",
            "(CAST(DATE_PART(EPOCH_MICROSECOND, {x}) AS DOUBLE) / 1e6)",
        ),
        same_name=str,
    ),
    "spark": Dialect(
        "Spark",
        "DOUBLE",
        _reads(
            "NANVL(CAST({x} AS DOUBLE), NULL)",
            "CAST({x} AS BOOLEAN)",
            "CAST({x} AS STRING)",
            "(UNIX_MICROS(CAST({x} AS TIMESTAMP)) / 1e6)",
        ),
        quotes="``",
        backslashes=True,
        special="\\$",  # Spark replaces ${name}, in strings too
    ),
}
ALIASES = {"postgresql": "postgres", "tsql": "sqlserver", "mssql": "sqlserver", "databricks": "spark"}


def dialect_key(name: str) -> str:
    key = re.sub("[ _-]", "", str(name).lower())
    key = ALIASES.get(key, key)
    if key not in DIALECTS:
        raise unknown("SQL dialect", name, DIALECTS)
    return key
