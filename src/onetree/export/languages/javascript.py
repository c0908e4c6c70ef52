"""An ES module with no imports."""

from onetree.data.schema import Label
from onetree.export import flat, names
from onetree.export.languages import dynamic
from onetree.export.languages.syntax import NAN_NOTE, Syntax, is_nested, nested, probability_rows, source_file
from onetree.export.program import Input, Program
from onetree.tree import Tree


def _string(text: str) -> str:
    # "<" is escaped before "/" and "!", so that the module can stand inside a <script> element.
    return names.quoted(text, lambda c: f"\\u{{{ord(c):x}}}").replace("</", "\\x3c/").replace("<!", "\\x3c!")


SYNTAX = Syntax(
    string=_string,
    infinity="Infinity",
    is_nan="Number.isNaN({x})",
    is_null="{x} === null",
    equals="{x} === {key}",
    numeric=(),
    indent="  ",
)
TAKEN = """arguments await break case catch class const continue debugger default delete do else enum eval export
extends false finally for function if implements import in instanceof interface let new null package private protected
public return static super switch this throw true try typeof undefined var void while with yield
row readCell readNumber readSeconds readText readCategory"""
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
  const text = String(value);
  return spellings.get(value) ?? spellings.get(/^(true|false)$/i.test(text) ? text.toLowerCase() : text);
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
return -1 - node;"""
READERS = {"number": (NUMBER, "readNumber"), "date": (SECONDS, "readSeconds")}


def literal(value: Label) -> str:
    """Whole numbers that a Number would round become BigInts."""
    return SYNTAX.literal(value) + "n" * (isinstance(value, int) and abs(value) >= 2**53)


def write(tree: Tree, form: str = "auto", probabilities: bool = True) -> str:
    program = Program(tree, probabilities)
    variables = names.distinct((names.camel(source.name) for source in program.inputs), TAKEN.split())
    suffixes = names.distinct(names.snake(source.name).upper() for source in program.inputs)
    written_out = is_nested(program, SYNTAX, form)
    helpers, constants, reads = dict.fromkeys([CELL] * bool(variables)), [], []
    for source, suffix in zip(program.inputs, suffixes, strict=True):
        helper, call = READERS.get(source.kind, (TEXT, "readText"))
        read = f"{call}(row, {_string(source.name)})"
        if dynamic.has_other_spellings(source):
            pairs = dynamic.spellings(source, extra=(False, True, 0, 1))
            constants.append(_map(f"SPELLINGS_{suffix}", [(literal(a), literal(b)) for a, b in pairs]))
            helper, read = CATEGORY, f"readCategory(row, {_string(source.name)}, SPELLINGS_{suffix})"
        if source.is_category and not written_out:
            codes = [(literal(v), str(code)) for code, v in enumerate(source.column.categories, flat.FIRST_CODE)]
            constants.append(_map(f"CODES_{suffix}", [("null", str(flat.MISSING_CODE)), *codes]))
            read = f"CODES_{suffix}.get({read}) ?? {flat.UNSEEN_CODE}"
        helpers[helper] = None
        reads.append(read)
    if written_out:
        opening = "".join(f"const {variable} = {read};\n" for variable, read in zip(variables, reads, strict=True))
        body = (opening and f"{opening}\n// {NAN_NOTE}\n") + nested(program, SYNTAX, variables, _keys)
    else:
        constants.append(SYNTAX.comments(flat.LEGEND))
        for name, values in flat.flatten(program).all().items():
            constants.append(SYNTAX.listing(f"const {name.upper()} = [", map(SYNTAX.literal, values), "];"))
        body = SYNTAX.listing("const x = [", reads, "];", each_line=True) + LOOP
    functions, outputs = _answers(program)
    leaf = _function("The number of the row's leaf.", "leaf", body)
    head = SYNTAX.comments([*program.summary, USAGE])
    return source_file([head, *functions, leaf, *helpers, "\n".join(constants + outputs)])


def _keys(source: Input, codes: tuple[int, ...]) -> list[str]:
    return [literal(source.column.categories[code]) for code in codes]


def _map(name: str, pairs: list[tuple[str, str]]) -> str:
    return SYNTAX.listing(f"const {name} = new Map([", (f"[{a}, {b}]" for a, b in pairs), "]);")


def _function(about: str, name: str, body: str) -> str:
    return f"/** {about} */\nexport function {name}(row) {{\n{SYNTAX.indented(body)}\n}}"


def _answers(program: Program) -> tuple[list[str], list[str]]:
    """What the module exports beside `leaf`, and the tables by leaf that it reads."""
    if program.tree.classes is None:
        function = _function("The row's value.", "predict", "return VALUES[leaf(row)];")
        return [function], [SYNTAX.listing("const VALUES = [", map(repr, program.answers), "];")]
    functions = [
        SYNTAX.listing("export const CLASSES = Object.freeze([", map(literal, program.tree.classes), "]);"),
        _function("The row's label.", "predict", "return CLASSES[LABELS[leaf(row)]];"),
    ]
    tables = [SYNTAX.listing("const LABELS = [", map(str, program.labels), "];")]
    if program.has_probabilities:
        body = "return [...PROBABILITIES[leaf(row)]];"
        functions.append(_function("A probability for each of CLASSES.", "predictProba", body))
        tables.append(SYNTAX.listing("const PROBABILITIES = [", probability_rows(program, "[{}]"), "];", True))
    return functions, tables
