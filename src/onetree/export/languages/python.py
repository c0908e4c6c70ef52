"""A Python module that imports nothing but the standard library."""

import keyword
import re
from collections.abc import Sequence

from onetree.data.schema import Label
from onetree.export import flat, names
from onetree.export.inputs import Input
from onetree.export.languages import dynamic
from onetree.export.languages.arithmetic import Calculation, helpers_of
from onetree.export.languages.branches import is_nested, nested
from onetree.export.languages.language import (
    Syntax,
    answering,
    formula_rows,
    lines_of,
    probability_rows,
    source_file,
)
from onetree.export.program import Program
from onetree.tree import Tree
from onetree.tree.expressions.syntax import DATE_PARTS


def _one_of(x: str, keys: list[str], missing: bool) -> list[str]:
    first, *middle, last = keys + ["None"] * missing
    return [f"{x} in {{{first},", *(key + "," for key in middle), last + "}"]


OPERATIONS = {
    "finite": "_finite({0})",
    "divide": "_divide({0}, {1})",
    "flag": "_flag({0}, {1})",
    "log": "math.log({0}) if {0} > 0 else math.nan",
    "abs": "math.fabs({0})",
    "min": "{0} if {0} < {1} or math.isnan({0}) else {1}",
    "max": "{0} if {0} > {1} or math.isnan({0}) else {1}",
    "contains": "_contains({0}, {word})",
    "local": "_local({0}, {zone})",
    **{part: f'_date_part({{0}}, "{part}")' for part in DATE_PARTS},
}
HELPERS = {
    "_finite": "def _finite(value):\n    return value if math.isfinite(value) else math.nan",
    "_divide": "def _divide(a, b):\n    return a / b if b and math.isfinite(a / b) else math.nan",
    "_flag": "def _flag(holds, is_missing):\n    return math.nan if is_missing else float(holds)",
    "_contains": r"""
def _contains(text, word):
    return math.nan if text is None else float(word in re.findall(r"\w+", text.lower()))
""",
    "_local": """
def _local(seconds, zone):
    if math.isnan(seconds):
        return math.nan
    moment = datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(seconds=math.floor(seconds))
    return seconds + moment.astimezone(ZoneInfo(zone)).utcoffset().total_seconds()
""",
    "_date_part": """
def _date_part(seconds, part):
    if math.isnan(seconds):
        return math.nan
    moment = datetime(1970, 1, 1) + timedelta(seconds=math.floor(seconds))
    return float(moment.weekday() if part == "weekday" else getattr(moment, part))
""",
}
SYNTAX = Syntax(
    "Python",
    string=lambda text: names.quoted(text, lambda c: ascii(c)[1:-1]),
    infinity="math.inf",
    is_nan="math.isnan({x})",
    is_null="{x} is None",
    numeric=(),
    one_of=_one_of,
    open_if="if {}:",
    close_if="",
    give="return {}",
    comment="#",
    booleans=("False", "True"),
    either="or",
    negation="not ({})",
    declare="{} = {}",
    defers="number < 0 or _DEFERS[number]",
    operations=OPERATIONS,
    helpers=HELPERS,
)
TAKEN = [*keyword.kwlist, "row", "math"]
USAGE = "A row maps column names to values. None and NaN are missing, and other columns are ignored."

IS_MISSING = """
def _is_missing(value):
    return value is None or type(value).__name__ == "NAType" or value != value
"""
NUMBER = """
def _number(value):
    try:
        return math.nan if value is None else float(value)
    except TypeError:
        if _is_missing(value):
            return math.nan
        raise
"""
SECONDS = '''
def _seconds(value):
    """A date, a datetime or ISO text as seconds since 1970. Without a time zone it is UTC."""
    if _is_missing(value):
        return math.nan
    moment = datetime.fromisoformat(str(value))
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()
'''
DURATION = '''
def _duration(value):
    """A timedelta, or a number of seconds."""
    if _is_missing(value):
        return math.nan
    if type(value).__name__ == "timedelta64":
        value = value.astype("timedelta64[us]").item()
    return value / timedelta(seconds=1) if isinstance(value, timedelta) else float(value)
'''
TEXT = """
def _text(value):
    return value if isinstance(value, str) else None if _is_missing(value) else str(value)
"""
CATEGORY = '''
def _category(value, spellings):
    """The category that a value stands for: 1 may come as 1.0 or "1", and True as "TRUE"."""
    if _is_missing(value):
        return None
    if value in spellings:
        return spellings[value]
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return spellings.get(text.lower() if text.lower() in ("true", "false") else text, _UNSEEN)
'''
LOOP = """
node = 0
while node >= 0:
    value, kind, threshold = x[_COLUMNS[node]], _KINDS[node], _THRESHOLDS[node]
    if kind == 0:
        holds = value <= threshold
    elif kind == 1:
        holds = value > threshold
    elif kind == 2:
        holds = math.isnan(value)
    else:
        bit = int(threshold) + value
        holds = _SETS[bit >> 3] >> (bit & 7) & 1
    node = _YES[node] if holds else _NO[node]
return {first} - node"""
FORMULA = """
total, low, high, *terms = _FORMULAS[number]
for start in range(0, len(terms), 5):
    place, coefficient, least, most, fill = terms[start : start + 5]
    value = x[int(place)]
    total += coefficient * (fill if math.isnan(value) else min(max(value, least), most))
return min(max(total, low), high)"""
READERS = {"number": (NUMBER, "_number"), "date": (SECONDS, "_seconds"), "duration": (DURATION, "_duration")}
# A frame's columns may be named by numbers or tuples, and the tree knows them by their text.
NOT_TEXT = re.compile(r"[-(\d]|(True|False|None|nan)$")
BY_TEXT = "row = {str(name): row[name] for name in row.keys()}"


class _PythonReader:
    """Writes the expressions that read a row, and collects the functions and constants that they need."""

    def __init__(self, program: Program) -> None:
        self.helpers: dict[str, None] = {}
        self.constants: dict[str, None] = {}
        variables = names.distinct((names.snake(source.name) for source in program.inputs), TAKEN)
        self.variables = dict(zip(program.inputs, variables, strict=True))
        self.opening = BY_TEXT * any(NOT_TEXT.match(source.name) for source in program.inputs)

    def value(self, source: Input) -> str:
        if not source.is_category:
            return self._call(*READERS[source.kind], source)
        if not dynamic.has_other_spellings(source):
            return self.text(source)
        table = f"_SPELLINGS_{self.variables[source].upper()}"
        pairs = (f"{SYNTAX.literal(a)}: {b if b is None else SYNTAX.literal(b)}" for a, b in dynamic.spellings(source))
        self.constants |= dict.fromkeys([SYNTAX.listing(f"{table} = {{", pairs, "}"), "_UNSEEN = object()"])
        return self._call(CATEGORY, "_category", source, f", {table}")

    def text(self, source: Input) -> str:
        return self._call(TEXT, "_text", source)

    def code(self, source: Input) -> str:
        table = f"_CODES_{self.variables[source].upper()}"
        pairs = (
            f"{value if value is None else SYNTAX.literal(value)}: {code}" for value, code in dynamic.codes(source)
        )
        self.constants[SYNTAX.listing(f"{table} = {{", pairs, "}")] = None
        return f"{table}.get({self.value(source)}, {flat.UNSEEN_CODE})"

    def _call(self, helper: str, function: str, source: Input, more: str = "") -> str:
        self.helpers |= dict.fromkeys([IS_MISSING, helper])
        return f"{function}(row[{SYNTAX.string(source.name)}]{more})"


def write(tree: Tree, form: str = "auto", probabilities: bool = True) -> str:
    program = Program(tree, probabilities)
    reader = _PythonReader(program)
    tested, operands = (
        Calculation(SYNTAX, features, reader.value, reader.text, reader.variables.values())
        for features in (program.tested, program.operands)
    )
    functions, tables = _answers(program)
    if is_nested(program, SYNTAX, form):
        reads = [f"{reader.variables[x]} = {tested[x]}" for x in program.tested if isinstance(x, Input)]
        variables = [reader.variables[x] if isinstance(x, Input) else tested[x] for x in program.tested]
        body = nested(program, SYNTAX, variables, lines_of(reader.opening, *reads, tested.statements))
    else:
        reads = [reader.code(x) if isinstance(x, Input) and x.is_category else tested[x] for x in program.tested]
        body = _from_vector(reader, tested, reads) + LOOP.format(first=flat.first_leaf(program))
        tables.append(SYNTAX.comments(flat.legend(program)))
        tables += [_table(name.upper(), values) for name, values in flat.flatten(program).all().items()]
    functions.append(_function("leaf", "The number of the row's leaf.", body))
    if program.sums:
        body = _from_vector(reader, operands, [operands[x] for x in program.operands]) + FORMULA
        functions.append(f"def _formula(row, number):\n{SYNTAX.indented(body)}")
    helpers = [*reader.helpers, *helpers_of(tested, operands)]
    head = '"""' + "\n".join([program.summary[0], "", *program.summary[1:], USAGE]) + '\n"""'
    classes = "" if tree.classes is None else SYNTAX.listing("CLASSES = [", map(SYNTAX.literal, tree.classes), "]")
    top = source_file([head, _imports("".join(functions), helpers), classes])
    return source_file([top, *functions, *helpers, lines_of(*reader.constants, *tables)], gap=2)


def _imports(code: str, helpers: list[str]) -> str:
    used = "".join(helpers)
    lines = ["import math"] * ("math." in code + used) + ["import re"] * ("re.findall" in used)
    from_datetime = [name for name in ("datetime", "timedelta", "timezone") if re.search(rf"\b{name}[.(]", used)]
    lines += [f"from datetime import {', '.join(from_datetime)}"] * bool(from_datetime)
    return lines_of(*lines, "from zoneinfo import ZoneInfo" * ("ZoneInfo(" in used))


def _from_vector(reader: _PythonReader, calculation: Calculation, reads: list[str]) -> str:
    return lines_of(reader.opening, calculation.statements, SYNTAX.listing("x = [", reads, "]", each_line=True))


def _table(name: str, values: Sequence[Label]) -> str:
    return SYNTAX.listing(f"_{name} = [", map(SYNTAX.literal, values), "]")


def _function(name: str, about: str, body: str) -> str:
    return f'def {name}(row):\n    """{about}"""\n{SYNTAX.indented(body)}'


def _answers(program: Program) -> tuple[list[str], list[str]]:
    """The public functions beside `leaf`, and the tables by leaf that they read."""

    def function(name: str, about: str, answer: str) -> str:
        about += " None if the row is left to the model." * program.can_defer
        return _function(name, about, answering(program, SYNTAX, "leaf(row)", answer, "None", "number = {}"))

    tables = [_table("DEFERS", list(map(int, program.defers)))] if program.can_defer else []
    if program.sums:
        rows = SYNTAX.listing("_FORMULAS = [", formula_rows(program, SYNTAX, "({})"), "]", each_line=True)
        tables += [SYNTAX.comments(flat.FORMULA_LEGEND), rows]
        return [function("predict", "The row's value.", "_formula(row, {})")], tables
    if program.tree.classes is None:
        return [function("predict", "The row's value.", "_VALUES[{}]")], [*tables, _table("VALUES", program.answers)]
    functions = [function("predict", "The row's label.", "CLASSES[_LABELS[{}]]")]
    tables.append(_table("LABELS", program.labels))
    if program.has_probabilities:
        functions.append(function("predict_proba", "A probability for each of CLASSES.", "list(_PROBABILITIES[{}])"))
        listed = probability_rows(program, "({})" if len(program.tree.classes) > 1 else "({},)")
        tables.append(SYNTAX.listing("_PROBABILITIES = [", listed, "]", each_line=True))
    return functions, tables
