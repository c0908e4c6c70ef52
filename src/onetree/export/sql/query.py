"""The SELECT around the tree: the user's table, keys and columns in, and the answers out."""

from collections.abc import Mapping, Sequence

from onetree.data.schema import Label
from onetree.errors import LimitError, OneTreeError, check_choice, check_count
from onetree.export import names
from onetree.export.program import Program
from onetree.export.sql import walk
from onetree.export.sql.cases import Case
from onetree.export.sql.dialects import DIALECTS, Dialect, dialect_key
from onetree.tree import Tree
from onetree.tree.rules import leaf_reasons

HEAVIEST_CASE = 2000  # the `Program.weight` past which a recursive query takes over
MOST_REASONS = 100
NOTE = "A test on NULL does not hold, so each test is written to send a missing value the right way."


def write(
    tree: Tree,
    dialect: str = "postgres",
    table: str | Sequence[str] = "data",
    keys: str | Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    probabilities: bool = False,
    leaf: bool = False,
    reasons: int = 0,
    expression: bool = False,
    form: str = "auto",
) -> str:
    check_choice("form", form, ("auto", "nested", "tables"))
    program, host = Program(tree), DIALECTS[dialect_key(dialect)]
    keys = [keys] if isinstance(keys, str) else list(dict.fromkeys(map(str, keys)))
    outputs = _outputs(program, host, probabilities, leaf, reasons, keys)
    sources = _column_names(program, host, columns or {})
    if form == "tables" and (expression or not host.walks):
        raise OneTreeError("form='tables' is a whole query, for SQLite, DuckDB or PostgreSQL.")
    if expression:
        if keys or len(outputs) > 1:
            raise OneTreeError("A bare expression gives only the prediction. Drop keys and the other outputs.")
        ((results, typed),) = outputs.values()
        readings = _readings(program, host, sources, "")
        return _within_limit(host, typed.format(Case(program, host, readings, comments=False).text(results)))
    parts = table.split(".") if isinstance(table, str) else list(table)
    if not parts or not all(parts):
        raise OneTreeError(f"table must be a name such as 'loans' or 'risk.loans', not {table!r}.")
    # Qualified names cannot be mistaken for the aliases beside them.
    origin = ".".join(map(host.name, parts)) + " AS t"
    readings = _readings(program, host, sources, "t.")
    heavy = form == "auto" and host.walks and program.weight > HEAVIEST_CASE
    if program.tests and (heavy or form == "tables"):
        body = walk.query(program, host, origin, readings, list(map(host.name, keys)), outputs)
    else:
        body = f"-- {NOTE}\n" + _select(program, host, origin, readings, keys, outputs)
    return _within_limit(host, "".join(f"-- {line}\n" for line in program.summary) + body + "\n")


def _column_names(program: Program, host: Dialect, renamed: Mapping[str, str]) -> list[str]:
    """What the database calls each input."""
    schema = program.tree.schema
    called = list(schema.names)
    for name, new in renamed.items():
        called[schema.index(name)] = new
    owners: dict[object, list[str]] = {}
    for name, new in zip(schema.names, called, strict=True):
        owners.setdefault(host.same_name(new), []).append(name)
    for source in program.inputs:
        first, *others = owners[host.same_name(called[source.index])]
        if others:
            raise OneTreeError(
                f"{host.title} cannot tell the columns {first!r} and {others[0]!r} apart. "
                f"Say what your table calls one of them, with columns={{{others[0]!r}: ...}}."
            )
    return [called[source.index] for source in program.inputs]


def _readings(program: Program, host: Dialect, sources: list[str], prefix: str) -> list[str]:
    pairs = zip(program.inputs, sources, strict=True)
    return [host.reads[source.kind].format(x=prefix + host.name(name)) for source, name in pairs]


def _outputs(
    program: Program, host: Dialect, probabilities: bool, leaf: bool, reasons: int, keys: list[str]
) -> dict[str, tuple[list[str], str]]:
    """For each quoted output name: its literal per leaf, and a template that gives the column its type."""
    check_count("reasons", reasons, least=0)
    if reasons > MOST_REASONS:
        raise LimitError(f"A query takes up to {MOST_REASONS} reasons, not {reasons:,}.")
    tree = program.tree
    columns: list[tuple[str, Sequence[Label | None]]] = [("prediction", program.answers)]
    if probabilities:
        by_class = program.probabilities.T.tolist()
        columns += zip((f"probability_{label}" for label in program.classes), by_class, strict=True)
    columns += [("leaf", range(tree.n_leaves))] * bool(leaf)
    if reasons:
        columns += [(f"reason_{i}", texts) for i, texts in enumerate(leaf_reasons(tree, reasons).T.tolist(), 1)]
    # Labels may differ only in case, or past the length at which PostgreSQL cuts a name.
    titles = names.distinct((title.encode()[:56].decode(errors="ignore") for title, _ in columns), fold=host.same_name)
    for key in keys:
        if host.same_name(key) in map(host.same_name, titles):
            raise OneTreeError(f"The key {key!r} has the name of an output column.")
    outputs = {}
    for title, (_, values) in zip(titles, columns, strict=True):
        literals = {value: host.literal(value) for value in set(values)}
        # PostgreSQL would give decimals.
        typed = f"CAST({{}} AS {host.double})" if isinstance(values[0], float) and host.title == "PostgreSQL" else "{}"
        outputs[host.name(title)] = [literals[value] for value in values], typed
    return outputs


def _select(
    program: Program,
    host: Dialect,
    origin: str,
    readings: list[str],
    keys: list[str],
    outputs: dict[str, tuple[list[str], str]],
) -> str:
    """Up to three levels: the columns as the tree reads them, the leaf, and the answers by leaf."""
    taken = [*keys, "prediction", "leaf"]
    aliases = names.distinct((names.snake(source.name) for source in program.inputs), taken, str.casefold)
    variables, passed = list(map(host.name, aliases)), list(map(host.name, keys))
    read = [f"{reading} AS {variable}" for reading, variable in zip(readings, variables, strict=True)]
    if read:
        margin = "  " * (len(outputs) > 1)
        origin = _subquery([*(f"t.{key}" for key in passed), *read], origin, "inputs", margin)
    case = Case(program, host, variables, comments=True)
    if len(outputs) == 1 or not program.tests:
        columns = [f"{typed.format(case.text(results, '  '))} AS {name}" for name, (results, typed) in outputs.items()]
        return _query([*passed, *columns], origin)
    (number,) = map(host.name, names.distinct(["leaf_number"], keys, str.casefold))
    numbers = [str(n) for n in range(program.tree.n_leaves)]
    origin = _subquery([*passed, f"{case.text(numbers, '    ')} AS {number}"], origin, "leaves")
    columns = []
    for name, (results, typed) in outputs.items():
        whens = "".join(f"    WHEN {n} THEN {result}\n" for n, result in enumerate(results) if result != "NULL")
        value = number if results == numbers else typed.format(f"CASE {number}\n{whens}  END") if whens else "NULL"
        columns.append(f"{value} AS {name}")
    return _query([*passed, *columns], origin)


def _query(columns: list[str], origin: str, margin: str = "") -> str:
    return f"{margin}SELECT\n" + ",\n".join(f"{margin}  {column}" for column in columns) + f"\n{margin}FROM {origin}"


def _subquery(columns: list[str], origin: str, alias: str, margin: str = "") -> str:
    return f"(\n{_query(columns, origin, margin + '  ')}\n{margin}) AS {alias}"


def _within_limit(host: Dialect, text: str) -> str:
    if host.most_characters and len(text) > host.most_characters:
        raise LimitError(
            f"{host.title} takes a query of up to {host.most_characters:,} characters, and this tree needs "
            f"{len(text):,}. Prune it, or export it for another database."
        )
    return text
