"""A Rust module that uses only `core`."""

from onetree.export import flat, names
from onetree.export.languages.syntax import (
    NAN_NOTE,
    Syntax,
    field_note,
    is_nested,
    nested,
    probability_rows,
    source_file,
)
from onetree.export.program import Program
from onetree.tree import Tree


def _one_of(x: str, keys: list[str], missing: bool) -> list[str]:
    words = [f"matches!({x},", f"Some({keys[0]}", *(f"| {key}" for key in keys[1:])]
    return [*words[:-1], words[-1] + ")" + " | None" * missing + ")"]


SYNTAX = Syntax(
    string=lambda text: names.quoted(text, lambda c: f"\\u{{{ord(c):x}}}"),
    infinity="f64::INFINITY",
    is_nan="{x}.is_nan()",
    is_null="{x}.is_none()",
    equals="{x} == Some({key})",
    numeric=("code",),
    one_of=_one_of,
    open_if="if {} {{",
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
(-1 - node) as usize"""


def fields(program: Program) -> list[str]:
    return names.distinct((names.snake(source.name) for source in program.inputs), KEYWORDS.split())


def write(tree: Tree, form: str = "auto", probabilities: bool = True) -> str:
    program = Program(tree, probabilities)
    members, support = fields(program), list[str]()
    if is_nested(program, SYNTAX, form):
        *lines, last = nested(program, SYNTAX, [f"row.{field}" for field in members]).split("\n")
        last = last.removeprefix("return ").replace(";", "", 1)
        body = "\n".join([f"// {NAN_NOTE}" if lines else "let _ = row;", *lines, last])
    else:
        support, body = _walk(program, members)
    public, outputs = _answers(program)
    struct = [
        "/// The columns that the tree tests. A missing number is NaN.",
        "#[derive(Clone, Copy, Debug)]",
        "pub struct Row<'a> {" if "text" in program.kinds else "pub struct Row {",
        *(
            f"    pub {field}: {FIELD_TYPES.get(source.kind, 'f64')}, // {field_note(source, SYNTAX)}"
            for field, source in zip(members, program.inputs, strict=True)
        ),
        "}",
    ]
    leaf = _function("The number of the row's leaf.", "leaf", "usize", body)
    parts = [SYNTAX.comments(program.summary), "\n".join(struct), *public, leaf, *support, "\n".join(outputs)]
    return source_file(parts)


def _function(about: str, name: str, gives: str, body: str) -> str:
    return f"/// {about}\npub fn {name}(row: &Row) -> {gives} {{\n{SYNTAX.indented(body)}\n}}"


def _static(name: str, held: str, items: list[str], each_line: bool = False) -> str:
    return SYNTAX.listing(f"static {name}: [{held}; {len(items)}] = [", items, "];", each_line)


def _answers(program: Program) -> tuple[list[str], list[str]]:
    """The public items beside `leaf`, and the tables by leaf that they read."""
    if program.tree.classes is None:
        function = _function("The row's value.", "predict", "f64", "VALUES[leaf(row)]")
        return [function], [_static("VALUES", "f64", list(map(repr, program.answers)))]
    held, row = TYPES[program.label_type], f"[f64; {len(program.classes)}]"
    public = [
        "pub " + _static("CLASSES", held.replace("'static ", ""), list(map(SYNTAX.literal, program.classes))),
        _function("The row's label.", "predict", held, "CLASSES[LABELS[leaf(row)] as usize]"),
    ]
    tables = [_static("LABELS", "u32", list(map(str, program.labels)))]
    if program.has_probabilities:
        public.append(
            _function("A probability for each of `CLASSES`.", "predict_proba", row, "PROBABILITIES[leaf(row)]")
        )
        tables.append(_static("PROBABILITIES", row, probability_rows(program, "[{}]"), each_line=True))
    return public, tables


def _walk(program: Program, members: list[str]) -> tuple[list[str], str]:
    """The tables and helpers of the table form, and the body that walks them."""
    tables, maps, reads = flat.flatten(program), [], []
    for source, field in zip(program.inputs, members, strict=True):
        read = f"row.{field}"
        if source.is_category:
            held = {"text": "&str", "flag": "bool", "code": "f64"}[source.kind]
            pairs = [f"({SYNTAX.key(source, key)}, {code})" for key, code in flat.codes(source)]
            maps.append(_static(f"CODES_{field.upper()}", f"({held}, u32)", pairs))
            value = f"Some({read}).filter(|x| !x.is_nan())" if source.kind == "code" else read
            read = f"code({value}, &CODES_{field.upper()})"
        reads.append(read)
    arrays = [
        _static(name.upper(), "u8" if name in ("kinds", "sets") else "i32", list(map(str, values)))
        for name, values in tables.whole_numbers().items()
    ]
    arrays.append(_static("THRESHOLDS", "f64", list(map(SYNTAX.literal, tables.thresholds))))
    body = SYNTAX.listing("let x = [", reads, "];", each_line=True) + LOOP
    return [CODE * bool(maps), "\n".join([*maps, SYNTAX.comments(flat.LEGEND), *arrays])], body
