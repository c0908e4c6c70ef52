"""A very large tree as a recursive query over a table of its tests. Planning one huge CASE would take far longer."""

import math
import re
from collections.abc import Sequence

from onetree.export import flat
from onetree.export.program import Input, Program
from onetree.export.sql.cases import key_literal
from onetree.export.sql.dialects import Dialect

INFINITIES = {"SQLite": "9e999", "DuckDB": "inf", "PostgreSQL": "CAST('Infinity' AS DOUBLE PRECISION)"}
WHOLE, REAL = re.compile(r"-?\d+"), re.compile(r"-?([\d.]+e[+-]?\d+|inf)")
QUERY = """\
-- A test's kind is 0 for x <= threshold, 1 for x > threshold, 2 for x is missing, and 3 for a set of categories.
-- if_yes and if_no name the next test or, when negative, a leaf.
WITH RECURSIVE onetree_tests (node, input, kind, threshold, members, if_yes, if_no) AS MATERIALIZED (
{tests}
), onetree_leaves (node, {outputs}) AS MATERIALIZED (
{leaves}
), onetree_rows AS MATERIALIZED (
  SELECT
    ROW_NUMBER() OVER () AS line,
    {columns}
  FROM {table}
), onetree_walk (line, node) AS (
  SELECT line, 0 FROM onetree_rows
  UNION ALL
  SELECT w.line, CASE WHEN CASE t.kind
    WHEN 0 THEN {x} <= t.threshold
    WHEN 1 THEN {x} > t.threshold
    WHEN 2 THEN {x} IS NULL
    ELSE SUBSTR(t.members, CAST({x} AS INTEGER) + 1, 1) = '1'
  END THEN t.if_yes ELSE t.if_no END
  FROM onetree_walk AS w
  JOIN onetree_tests AS t ON t.node = w.node
  JOIN onetree_rows AS r ON r.line = w.line
)
SELECT {selected}
FROM onetree_walk AS w
JOIN onetree_leaves AS l ON l.node = w.node
JOIN onetree_rows AS r ON r.line = w.line
ORDER BY w.line"""


def query(
    program: Program,
    dialect: Dialect,
    table: str,
    readings: list[str],
    keys: list[str],
    outputs: dict[str, tuple[list[str], str]],
) -> str:
    """`outputs` maps each quoted name to its literal per leaf, and a template that gives the column its type."""
    tables = flat.flatten(program)
    infinity = INFINITIES[dialect.title]
    thresholds = ["-" * (t < 0) + infinity if math.isinf(t) else dialect.threshold(t) for t in tables.thresholds]
    masks = [f"'{mask}'" for mask in flat.masks(program)]
    tests = [range(len(masks)), tables.columns, tables.kinds, thresholds, masks, tables.yes, tables.no]
    leaves = [range(-1, -1 - program.tree.n_leaves, -1), *(values for values, _ in outputs.values())]
    write = _packed if dialect.title == "DuckDB" else _values
    inputs = (_encoded(dialect, source, reading) for source, reading in zip(program.inputs, readings, strict=True))
    columns = [f"{key} AS key{i}" for i, key in enumerate(keys)] + [f"{x} AS x{i}" for i, x in enumerate(inputs)]
    selected = [f"r.key{i} AS {key}" for i, key in enumerate(keys)]
    selected += [f"{typed.format(f'l.out{i}')} AS {name}" for i, (name, (_, typed)) in enumerate(outputs.items())]
    return QUERY.format(
        tests=write(tests),
        outputs=", ".join(f"out{i}" for i in range(len(outputs))),
        leaves=write(leaves),
        columns=",\n    ".join(columns),
        table=table,
        x="CASE t.input " + " ".join(f"WHEN {i} THEN r.x{i}" for i in range(len(readings))) + " END",
        selected=", ".join(selected),
    )


def _values(columns: Sequence[Sequence[object]]) -> str:
    return "  VALUES\n" + ",\n".join(f"  ({', '.join(map(str, row))})" for row in zip(*columns, strict=True))


def _packed(columns: Sequence[Sequence[object]]) -> str:
    """Each column as one string: DuckDB spends kilobytes on every constant of a VALUES list."""

    def unnest(items: list[str], held: str) -> str:
        return f"unnest(CAST('[{','.join(items)}]' AS {held}[]))"

    def column(literals: list[str]) -> str:
        if all(map(WHOLE.fullmatch, literals)):
            return unnest(literals, "BIGINT")
        if all(map(REAL.fullmatch, literals)):
            return unnest(literals, "DOUBLE")
        places = {literal: str(place) for place, literal in enumerate(dict.fromkeys(literals), 1)}
        return f"list_extract([{', '.join(places)}], {unnest([places[literal] for literal in literals], 'BIGINT')})"

    return "  SELECT\n" + ",\n".join(f"    {column(list(map(str, values)))}" for values in columns)


def _encoded(dialect: Dialect, source: Input, reading: str) -> str:
    if not source.is_category:
        return reading
    whens = "".join(f" WHEN {key_literal(dialect, source, key)} THEN {code}" for key, code in flat.codes(source))
    known = f"CASE {reading}{whens} ELSE {flat.UNSEEN_CODE} END" if whens else flat.UNSEEN_CODE
    return f"CASE WHEN {reading} IS NULL THEN {flat.MISSING_CODE} ELSE {known} END"
