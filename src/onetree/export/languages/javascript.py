"""An ES module with no imports."""

from collections.abc import Iterable
from dataclasses import replace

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


def _string(text: str) -> str:
    # "<" is escaped before "/" and "!", so that the module can stand inside a <script> element.
    return names.quoted(text, lambda c: f"\\u{{{ord(c):x}}}").replace("</", "\\x3c/").replace("<!", "\\x3c!")


OPERATIONS = {
    "finite": "ifFinite({0})",
    "divide": "ifFinite({0} / {1})",
    "flag": "asFlag({0}, {1})",
    "log": "ifFinite(Math.log({0}))",
    "abs": "Math.abs({0})",
    "min": "Math.min({0}, {1})",
    "max": "Math.max({0}, {1})",
    "contains": "hasWord({0}, {word})",
    "local": "localSeconds({0}, {zone})",
    "year": "asDate({0}).getUTCFullYear()",
    "month": "asDate({0}).getUTCMonth() + 1",
    "day": "asDate({0}).getUTCDate()",
    "weekday": "(asDate({0}).getUTCDay() + 6) % 7",
    "hour": "asDate({0}).getUTCHours()",
}
HELPERS = {
    "ifFinite": "function ifFinite(value) {\n  return Number.isFinite(value) ? value : NaN;\n}",
    "asFlag": "function asFlag(holds, isMissing) {\n  return isMissing ? NaN : Number(holds);\n}",
    "asDate": "function asDate(seconds) {\n  return new Date(Math.floor(seconds) * 1000);\n}",
    "localSeconds": r"""
// Seconds since 1970 by the clocks of a time zone.
function localSeconds(seconds, timeZone) {
  if (Number.isNaN(seconds)) return NaN;
  localSeconds[timeZone] ??= new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  const text = localSeconds[timeZone].format(Math.floor(seconds) * 1000);
  const [, sign, hours = 0, minutes = 0, rest = 0] = /GMT(?:(.)(\d+):(\d+)(?::(\d+))?)?/.exec(text);
  return seconds + (sign === "+" ? 1 : -1) * (hours * 3600 + minutes * 60 + Number(rest));
}
""",
    "hasWord": r"""
function hasWord(text, word) {
  return text === null ? NaN : Number(text.toLowerCase().split(/[^\p{L}\p{N}_]+/u).includes(word));
}
""",
}
SYNTAX = Syntax(
    "JavaScript",
    string=_string,
    infinity="Infinity",
    is_nan="Number.isNaN({x})",
    is_null="{x} === null",
    equals="{x} === {key}",
    numeric=(),
    indent="  ",
    variable=names.camel,
    declare="const {} = {};",
    big_suffix="n",
    operations=OPERATIONS,
    helpers=HELPERS,
)
TAKEN = """arguments await break case catch class const continue debugger default delete do else enum eval export
extends false finally for function if implements import in instanceof interface let new null package private protected
public return static super switch this throw true try typeof undefined var void while with yield
row readCell readNumber readSeconds readText readCategory ifFinite asFlag asDate hasWord localSeconds"""
USAGE = "A row maps column names to values. null and NaN are missing, and other columns are ignored."

CELL = """
function readCell(row, name) {
  if (!(name in row)) throw new Error(`The row has no column ${JSON.stringify(name)}.`);
  return Number.isNaN(row[name]) ? null : (row[name] ?? null);
}
"""
NUMBER = """
function readNumber(row, name) {
  const value = readCell(row, name);
  if (typeof value === "number") return value;
  if (value === null) return NaN;
  if (String(value).trim() === "" || Number.isNaN(Number(value))) {
    throw new Error(`Column ${JSON.stringify(name)} must hold a number, but has "${value}".`);
  }
  return Number(value);
}
"""
SECONDS = r"""
// A Date or ISO text as seconds since 1970. Text without a time zone is UTC.
function readSeconds(row, name) {
  const value = readCell(row, name);
  if (value === null) return NaN;
  if (value instanceof Date) return value.getTime() / 1000;
  const iso = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:(\.\d{1,6})\d*)?(Z|[+-]\d\d:\d\d)?)?$/;
  const [, day, time = "00:00", fraction = 0, zone = "Z"] = iso.exec(value) ?? [];
  const milliseconds = day ? Date.parse(`${day}T${time}${zone}`) : NaN;
  if (Number.isNaN(milliseconds)) {
    throw new Error(`Column ${JSON.stringify(name)} must hold a date, but has "${value}".`);
  }
  return (milliseconds * 1000 + Math.round(fraction * 1e6)) / 1e6;
}
"""
TEXT = """
function readText(row, name) {
  const value = readCell(row, name);
  return value === null ? null : String(value);
}
"""
CATEGORY = """
// The category that a value stands for: 1 may come as "1", and true as "TRUE". An unseen one is undefined.
function readCategory(row, name, spellings) {
  const value = readCell(row, name);
  if (value === null) return null;
  if (spellings.has(value)) return spellings.get(value);
  const text = String(value);
  return spellings.get(/^(true|false)$/i.test(text) ? text.toLowerCase() : text);
}
"""
LOOP = """
let node = 0;
while (node >= 0) {
  const value = x[COLUMNS[node]];
  const kind = KINDS[node];
  const threshold = THRESHOLDS[node];
  let holds;
  if (kind === 0) holds = value <= threshold;
  else if (kind === 1) holds = value > threshold;
  else if (kind === 2) holds = Number.isNaN(value);
  else holds = (SETS[(threshold + value) >>> 3] >> ((threshold + value) & 7)) & 1;
  node = holds ? YES[node] : NO[node];
}
return FIRST - node;"""
FORMULA = """
const [constant, low, high, ...terms] = FORMULAS[number];
let total = constant;
for (let start = 0; start < terms.length; start += 5) {
  const [place, coefficient, least, most, fill] = terms.slice(start, start + 5);
  total += coefficient * (Number.isNaN(x[place]) ? fill : Math.min(Math.max(x[place], least), most));
}
return Math.min(Math.max(total, low), high);"""


class _JavaScriptReader:
    """Writes the expressions that read a row, and collects the functions and constants that they need."""

    def __init__(self, program: Program) -> None:
        self.helpers: dict[str, None] = {}
        self.constants: dict[str, None] = {}
        variables = names.distinct((names.camel(source.name) for source in program.inputs), TAKEN.split())
        self.variables = dict(zip(program.inputs, variables, strict=True))
        suffixes = names.distinct(names.snake(source.name).upper() for source in program.inputs)
        self._suffixes = dict(zip(program.inputs, suffixes, strict=True))

    def value(self, source: Input) -> str:
        if source.kind == "date":
            return self._call(SECONDS, "readSeconds", source)
        if not source.is_category:
            return self._call(NUMBER, "readNumber", source)
        if not dynamic.has_other_spellings(source):
            return self.text(source)
        table = self._map("SPELLINGS", source, dynamic.spellings(source, extra=(False, True, 0, 1)))
        return self._call(CATEGORY, "readCategory", source, f", {table}")

    def text(self, source: Input) -> str:
        return self._call(TEXT, "readText", source)

    def code(self, source: Input) -> str:
        table = self._map("CODES", source, dynamic.codes(source))
        return f"{table}.get({self.value(source)}) ?? {flat.UNSEEN_CODE}"

    def _map(self, prefix: str, source: Input, pairs: Iterable[tuple[Label | None, Label | None]]) -> str:
        name = f"{prefix}_{self._suffixes[source]}"
        entries = (f"[{', '.join('null' if x is None else SYNTAX.literal(x) for x in pair)}]" for pair in pairs)
        self.constants[SYNTAX.listing(f"const {name} = new Map([", entries, "]);")] = None
        return name

    def _call(self, helper: str, function: str, source: Input, more: str = "") -> str:
        self.helpers |= dict.fromkeys([CELL, helper])
        return f"{function}(row, {_string(source.name)}{more})"


def write(tree: Tree, form: str = "auto", probabilities: bool = True) -> str:
    program = Program(tree, probabilities)
    reader = _JavaScriptReader(program)
    tested, operands = (
        Calculation(SYNTAX, features, reader.value, reader.text, reader.variables.values())
        for features in (program.tested, program.operands)
    )
    functions, tables = _answers(program)
    if is_nested(program, SYNTAX, form):
        reads = [f"const {reader.variables[x]} = {tested[x]};" for x in program.tested if isinstance(x, Input)]
        variables = [reader.variables[x] if isinstance(x, Input) else tested[x] for x in program.tested]
        body = nested(program, SYNTAX, variables, lines_of(*reads, tested.statements))
    else:
        reads = [reader.code(x) if isinstance(x, Input) and x.is_category else tested[x] for x in program.tested]
        body = _vector(tested, reads) + LOOP.replace("FIRST", str(flat.first_leaf(program)))
        tables.append(SYNTAX.comments(flat.legend(program)))
        tables += [_table(name.upper(), values) for name, values in flat.flatten(program).all().items()]
    functions.append(_function("The number of the row's leaf.", "leaf", body))
    if program.sums:
        body = _vector(operands, [operands[x] for x in program.operands]) + FORMULA
        functions.append(f"function formula(row, number) {{\n{SYNTAX.indented(body)}\n}}")
    helpers = [*reader.helpers, *helpers_of(tested, operands)]
    head = SYNTAX.comments([*program.summary, USAGE])
    return source_file([head, *functions, *helpers, lines_of(*reader.constants, *tables)])


def _vector(calculation: Calculation, reads: list[str]) -> str:
    return lines_of(calculation.statements, SYNTAX.listing("const x = [", reads, "];", each_line=True))


def _table(name: str, values: Iterable[Label]) -> str:
    return SYNTAX.listing(f"const {name} = [", map(SYNTAX.literal, values), "];")


def _function(about: str, name: str, body: str) -> str:
    return f"/** {about} */\nexport function {name}(row) {{\n{SYNTAX.indented(body)}\n}}"


def _answers(program: Program) -> tuple[list[str], list[str]]:
    """What the module exports beside `leaf`, and the tables by leaf that it reads."""

    def function(about: str, name: str, answer: str) -> str:
        about += " null if the row is left to the model." * program.can_defer
        return _function(about, name, answering(program, SYNTAX, "leaf(row)", answer, "null", "const number = {};"))

    tables = [_table("DEFERS", map(int, program.defers))] if program.can_defer else []
    if program.sums:
        rows = SYNTAX.listing("const FORMULAS = [", formula_rows(program, SYNTAX, "[{}]"), "];", each_line=True)
        tables += [SYNTAX.comments(flat.FORMULA_LEGEND), rows]
        return [function("The row's value.", "predict", "formula(row, {})")], tables
    if program.tree.classes is None:
        return [function("The row's value.", "predict", "VALUES[{}]")], [*tables, _table("VALUES", program.answers)]
    functions = [
        SYNTAX.listing("export const CLASSES = Object.freeze([", map(SYNTAX.literal, program.tree.classes), "]);"),
        function("The row's label.", "predict", "CLASSES[LABELS[{}]]"),
    ]
    tables.append(_table("LABELS", program.labels))
    if program.has_probabilities:
        functions.append(function("A probability for each of CLASSES.", "predictProba", "[...PROBABILITIES[{}]]"))
        tables.append(SYNTAX.listing("const PROBABILITIES = [", probability_rows(program, "[{}]"), "];", True))
    return functions, tables


def derived_function(tree: Tree) -> str:
    """An expression for the function `(x, text) => [the value of each derived column]`, for use in a page.

    `x[j]` is raw column j as it stands in a matrix, and `text[j]` is its own text, or null.
    """

    def read(source: Input) -> str:
        x = f"x[{source.index}]"
        return f"(Number.isNaN({x}) ? {flat.MISSING_CODE} : {x} + {flat.FIRST_CODE})" if source.is_category else x

    features = list(map(Program(tree).feature, range(len(tree.schema), len(tree.columns))))
    calculation = Calculation(replace(SYNTAX, has_enums=True), features, read, lambda source: f"text[{source.index}]")
    result = f"return [{', '.join(calculation[feature] for feature in features)}];"
    return lines_of("(x, text) => {", *calculation.helpers, calculation.statements, result, "}")
