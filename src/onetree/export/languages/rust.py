"""A Rust module that uses only `core`, unless the tree takes a logarithm."""

from onetree.export import flat, names
from onetree.export.calendar import CALENDAR
from onetree.export.inputs import Input
from onetree.export.languages.arithmetic import Calculation, helpers_of
from onetree.export.languages.branches import is_nested, nested
from onetree.export.languages.language import (
    Syntax,
    answering,
    field_note,
    formula_rows,
    lines_of,
    probability_rows,
    source_file,
)
from onetree.export.program import Program
from onetree.tree import Tree
from onetree.tree.expressions.syntax import DATE_PARTS


def _one_of(x: str, keys: list[str], missing: bool) -> list[str]:
    words = [f"matches!({x},", f"Some({keys[0]}", *(f"| {key}" for key in keys[1:])]
    return [*words[:-1], words[-1] + ")" + " | None" * missing + ")"]


OPERATIONS = {
    "finite": "if_finite({0})",
    "divide": "if_finite({0} / {1})",
    "flag": "as_flag({0}, {1})",
    "log": "if_finite(f64::ln({0}))",
    "abs": "if {0} < 0.0 {{ -{0} }} else {{ {0} }}",
    "min": "if {0} < {1} || f64::is_nan({0}) {{ {0} }} else {{ {1} }}",
    "max": "if {0} > {1} || f64::is_nan({0}) {{ {0} }} else {{ {1} }}",
    **{part: f"date_parts({{0}})[{place}]" for place, part in enumerate(DATE_PARTS)},
}
HELPERS = {
    "if_finite": "fn if_finite(value: f64) -> f64 {\n    if value.is_finite() { value } else { f64::NAN }\n}",
    "as_flag": """
fn as_flag(holds: bool, is_missing: bool) -> f64 {
    if is_missing { f64::NAN } else { f64::from(u8::from(holds)) }
}
""",
    "date_parts": lines_of(
        "/// The parts of a date, where Monday is 0. Years are counted from March on the way.",
        "fn date_parts(seconds: f64) -> [f64; 5] {",
        "    let floor = |x: f64| x - x % 1.0 - f64::from(u8::from(x % 1.0 < 0.0));",
        *(f"    let {name} = {value};" for name, value in CALENDAR.items()),
        f"    [{', '.join(DATE_PARTS)}]",
        "}",
    ),
}
SYNTAX = Syntax(
    "Rust",
    string=lambda text: names.quoted(text, lambda c: f"\\u{{{ord(c):x}}}"),
    infinity="f64::INFINITY",
    is_nan="{x}.is_nan()",
    is_null="{x}.is_none()",
    equals="{x} == Some({key})",
    numeric=("code",),
    one_of=_one_of,
    open_if="if {} {{",
    declare="let {}: f64 = {};",
    defers="number < 0 || DEFERS[number as usize]",
    operations=OPERATIONS,
    helpers=HELPERS,
)
KEYWORDS = """abstract as async await become box break const continue crate do dyn else enum extern false final fn for
gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait true try
type typeof unsafe unsized use virtual where while yield"""
TYPES = {"text": "&'static str", "bool": "bool", "int": "i64", "float": "f64"}
FIELD_TYPES = {"text": "Option<&'a str>", "flag": "Option<bool>"}

CODE = """
fn code<T: PartialOrd>(value: Option<T>, codes: &[(T, u32)]) -> f64 {
    value.map_or(0.0, |value| match codes.get(codes.partition_point(|(key, _)| *key < value)) {
        Some((key, code)) if *key == value => f64::from(*code),
        _ => 1.0,
    })
}
"""
LOOP = """
let mut node = 0;
while node >= 0 {
    let i = node as usize;
    let (value, threshold) = (x[COLUMNS[i] as usize], THRESHOLDS[i]);
    let holds = match KINDS[i] {
        0 => value <= threshold,
        1 => value > threshold,
        2 => value.is_nan(),
        _ => {
            let bit = (threshold + value) as usize;
            (SETS[bit >> 3] >> (bit & 7)) & 1 == 1
        }
    };
    node = if holds { YES[i] } else { NO[i] };
}
(FIRST - node) as SIZE"""
FORMULA = """
let f = &FORMULAS[number];
let mut total = f[0];
for term in f[3..].chunks(5) {
    let value = x[term[0] as usize];
    total += term[1] * if value.is_nan() { term[4] } else { value.max(term[2]).min(term[3]) };
}
total.max(f[1]).min(f[2])"""


def fields(program: Program) -> list[str]:
    return names.distinct((names.snake(source.name) for source in program.inputs), KEYWORDS.split())


def write(tree: Tree, form: str = "auto", probabilities: bool = True) -> str:
    program = Program(tree, probabilities)
    members = dict(zip(program.inputs, fields(program), strict=True))
    tested, operands = (
        Calculation(SYNTAX, features, lambda source: f"row.{members[source]}")
        for features in (program.tested, program.operands)
    )
    functions, tables = _answers(program)
    size, support = "isize" if program.can_defer else "usize", ""
    if is_nested(program, SYNTAX, form):
        opening = tested.statements if program.tests else "let _ = row;"
        body = _ending_in_a_value(nested(program, SYNTAX, [tested[x] for x in program.tested], opening))
    else:
        support, statics, reads = _walk(program, tested, members)
        body = _vector(tested, reads) + LOOP.replace("FIRST", str(flat.first_leaf(program))).replace("SIZE", size)
        tables += statics
    functions.append(_function("The number of the row's leaf.", "leaf", size, body))
    if program.sums:
        body = _vector(operands, [operands[x] for x in program.operands]) + FORMULA
        functions.append(f"fn formula(row: &Row, number: usize) -> f64 {{\n{SYNTAX.indented(body)}\n}}")
    struct = lines_of(
        "/// The columns that the tree needs. A missing number is NaN.",
        "#[derive(Clone, Copy, Debug)]",
        "pub struct Row<'a> {" if "text" in program.kinds else "pub struct Row {",
        *(
            f"    pub {field}: {FIELD_TYPES.get(source.kind, 'f64')}, // {field_note(source, SYNTAX)}"
            for source, field in members.items()
        ),
        "}",
    )
    helpers = [support, *helpers_of(tested, operands)]
    return source_file([SYNTAX.comments(program.summary), struct, *functions, *helpers, lines_of(*tables)])


def _ending_in_a_value(body: str) -> str:
    """Rust's way to write the last `return`."""
    *lines, last = body.split("\n")
    return "\n".join([*lines, last.removeprefix("return ").replace(";", "", 1)])


def _function(about: str, name: str, gives: str, body: str) -> str:
    return f"/// {about}\npub fn {name}(row: &Row) -> {gives} {{\n{SYNTAX.indented(body)}\n}}"


def _vector(calculation: Calculation, reads: list[str]) -> str:
    return lines_of(calculation.statements, SYNTAX.listing("let x = [", reads, "];", each_line=True))


def _static(name: str, held: str, items: list[str], each_line: bool = False) -> str:
    return SYNTAX.listing(f"static {name}: [{held}; {len(items)}] = [", items, "];", each_line)


def _answers(program: Program) -> tuple[list[str], list[str]]:
    """The public items beside `leaf`, and the tables by leaf that they read."""

    def function(about: str, name: str, gives: str, answer: str) -> str:
        if program.can_defer:
            about += " `None` if the row is left to the model."
            gives, answer = f"Option<{gives}>", f"Some({answer.format('{} as usize')})"
        body = answering(program, SYNTAX, "leaf(row)", answer, "None", "let number = {};")
        return _function(about, name, gives, _ending_in_a_value(body))

    tables = [_static("DEFERS", "bool", list(map(SYNTAX.literal, program.defers)))] if program.can_defer else []
    if program.sums:
        row = f"[f64; {len(flat.formula_rows(program)[0])}]"
        tables.append(SYNTAX.comments(flat.FORMULA_LEGEND))
        tables.append(_static("FORMULAS", row, formula_rows(program, SYNTAX, "[{}]"), each_line=True))
        return [function("The row's value.", "predict", "f64", "formula(row, {})")], tables
    if program.tree.classes is None:
        tables.append(_static("VALUES", "f64", list(map(repr, program.answers))))
        return [function("The row's value.", "predict", "f64", "VALUES[{}]")], tables
    held, row = TYPES[program.label_type], f"[f64; {len(program.classes)}]"
    public = [
        "pub " + _static("CLASSES", held.replace("'static ", ""), list(map(SYNTAX.literal, program.classes))),
        function("The row's label.", "predict", held, "CLASSES[LABELS[{}] as usize]"),
    ]
    tables.append(_static("LABELS", "u32", list(map(str, program.labels))))
    if program.has_probabilities:
        public.append(function("A probability for each of `CLASSES`.", "predict_proba", row, "PROBABILITIES[{}]"))
        tables.append(_static("PROBABILITIES", row, probability_rows(program, "[{}]"), each_line=True))
    return public, tables


def _walk(program: Program, tested: Calculation, members: dict[Input, str]) -> tuple[str, list[str], list[str]]:
    """The helper and the tables of the table form, and each feature as a number."""
    tables, maps, reads = flat.flatten(program), [], []
    for source in program.tested:
        read = tested[source]
        if isinstance(source, Input) and source.is_category:
            name, held = (
                f"CODES_{members[source].upper()}",
                {"text": "&str", "flag": "bool", "code": "f64"}[source.kind],
            )
            pairs = [f"({SYNTAX.key(source, key)}, {code})" for key, code in flat.codes(source)]
            maps.append(_static(name, f"({held}, u32)", pairs))
            value = f"Some({read}).filter(|x| !x.is_nan())" if source.kind == "code" else read
            read = f"code({value}, &{name})"
        reads.append(read)
    arrays = [
        _static(name.upper(), "u8" if name in ("kinds", "sets") else "i32", list(map(str, values)))
        for name, values in tables.whole_numbers().items()
    ]
    arrays.append(_static("THRESHOLDS", "f64", list(map(SYNTAX.literal, tables.thresholds))))
    return CODE * bool(maps), [*maps, SYNTAX.comments(flat.legend(program)), *arrays], reads
