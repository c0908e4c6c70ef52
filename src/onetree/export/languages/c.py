"""C99 with no allocation. The embedded form takes float32 and enums, and needs no C library."""

import re
from collections.abc import Iterable

import numpy as np

from onetree.errors import LimitError, OneTreeError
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
from onetree.export.program import Input, Program, float32_floor, refuse_nul
from onetree.tree import Tree


def _escaped(text: str) -> str:
    literal = names.quoted(text, lambda c: "".join(f"\\{byte:03o}" for byte in c.encode()), ascii_only=True)
    return re.sub(r"(?<=\?)\?", r"\\?", literal)  # "??" would start a trigraph


def _string(text: str) -> str:
    refuse_nul(text, "A C string")
    return _escaped(text)


SYNTAX = Syntax(
    string=_string,
    infinity="INFINITY",
    is_nan="isnan({x})",
    is_null="{x} == NULL",
    equals="is({x}, {key})",
)
# Keywords of C and C++, and lower-case macros that a caller's headers or compiler may define.
TAKEN = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl complex concept const
consteval constexpr constinit continue decltype default delete do double else enum errno explicit export extern false
float for friend goto i386 if imaginary inline int linux long math_errhandling mutable namespace new noexcept noreturn
not not_eq nullptr operator or or_eq private protected public register requires restrict return short signed sizeof
static static_assert stderr stdin stdout struct switch template this thread_local throw true try typedef typeid typename
typeof union unix unsigned using virtual void volatile wchar_t while xor xor_eq"""
TYPES = {"text": "const char *", "bool": "bool ", "int": "int64_t ", "float": "double "}

NEEDS_NAN = """
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "Missing values are NaN, so compile this file without -ffast-math."
#endif
"""
IS = """
static inline bool is(const char *value, const char *category) {
    return value != NULL && strcmp(value, category) == 0;
}
"""
SEARCH = """
typedef struct {{ {type}key; int32_t code; }} {kind}_entry;

static double {kind}_code({type}value, const {kind}_entry *entries, size_t count) {{
    size_t low = 0;
    if ({missing}) return 0;
    while (low < count) {{
        size_t middle = low + (count - low) / 2;
        int order = {order};
        if (order == 0) return entries[middle].code;
        if (order < 0) count = middle;
        else low = middle + 1;
    }}
    return 1;
}}
"""
SEARCHES = {
    "text": SEARCH.format(
        kind="text", type="const char *", missing="value == NULL", order="strcmp(value, entries[middle].key)"
    ),
    "number": SEARCH.format(
        kind="number",
        type="double ",
        missing="isnan(value)",
        order="(value > entries[middle].key) - (value < entries[middle].key)",
    ),
}
LOOP = """
int32_t node = 0;
while (node >= 0) {{
    {real} value = x[COLUMNS[node]], threshold = THRESHOLDS[node];
    bool holds;
    if (KINDS[node] == 0) holds = value <= threshold;
    else if (KINDS[node] == 1) holds = value > threshold;
    else if (KINDS[node] == 2) holds = value != value;
    else {{
        uint32_t bit = (uint32_t)threshold + (uint32_t)value;
        holds = (SETS[bit >> 3] >> (bit & 7)) & 1;
    }}
    node = holds ? YES[node] : NO[node];
}}
return -1 - node;"""


def fields(program: Program) -> list[str]:
    return names.distinct((names.snake(source.name) for source in program.inputs), TAKEN.split())


def write(
    tree: Tree,
    name: str = "tree",
    embedded: bool = False,
    header: bool = False,
    form: str = "auto",
    probabilities: bool = True,
) -> str:
    names.check_identifier("name", name, ())
    program = Program(tree, probabilities)
    if embedded and form == "auto":
        form = "tables"
    if embedded and form == "nested":
        raise OneTreeError("The embedded C is always written as tables. Leave form at 'auto'.")
    types = _embedded_types(program, name) if embedded else _types(program, name)
    functions = _functions(program, name, embedded)
    usage = "A missing number is NaN." if embedded else "A missing number is NaN, and missing text is NULL."
    usage += " Round each number to float32 as usual: the tests are exact for those." if embedded else " Text is UTF-8."
    head = SYNTAX.comments([*program.summary, usage])
    includes = ["stdbool.h", "stdint.h"] + ["math.h", "stddef.h", "string.h"] * (not embedded)
    top = "\n".join(f"#include <{file}>" for file in sorted(includes))
    prototypes = "\n".join(f"// {about}\n{signature};" for about, signature, _ in functions)
    if header:
        guard = f"{name.upper()}_H"
        inside = '#ifdef __cplusplus\nextern "C" {\n#endif', prototypes, "#ifdef __cplusplus\n}\n#endif"
        return source_file([head, f"#ifndef {guard}\n#define {guard}", top, *types, *inside, "#endif"])
    if is_nested(program, SYNTAX, form):
        support = [IS] * ("text" in program.kinds)
        body = nested(program, SYNTAX, [f"row->{field}" for field in fields(program)])
        body = f"// {NAN_NOTE}\n{body}" if program.tests else f"(void)row;\n{body}"
    else:
        support, body = _walk(program, embedded)
    definitions = [f"{signature} {{\n{SYNTAX.indented(code or body)}\n}}" for _, signature, code in functions]
    return source_file([head, top, NEEDS_NAN, *types, prototypes, *support, _outputs(program, embedded), *definitions])


def _struct(program: Program, name: str, types: list[str]) -> str:
    notes = Syntax(_escaped, "", "", "", numeric=("flag",) if "double " in types else ())
    members = zip(types, fields(program), program.inputs, strict=True)
    lines = [f"    {held}{field}; // {field_note(source, notes)}" for held, field, source in members]
    return "\n".join(["typedef struct {", *(lines or ["    char unused;"]), f"}} {name}_row;"])


def _types(program: Program, name: str) -> list[str]:
    return [_struct(program, name, [TYPES["text" if s.kind == "text" else "float"] for s in program.inputs])]


def _embedded_types(program: Program, name: str) -> list[str]:
    """An enum per category column, in the order of `flat`'s codes, the row, and an enum of the labels."""
    enums, types, taken = [], [], [f"{name.upper()}_H"]

    def enum(type_name: str, prefix: str, own: list[str], values: Iterable[object]) -> str:
        texts = [str(value) for value in values]
        words = own + [names.snake(text, "is") for text in texts]
        members = names.distinct((f"{name}_{prefix}{word}".upper() for word in words), taken)
        taken.extend(members)
        notes = [""] * len(own) + [f" // {_escaped(text)}" for text in texts]
        lines = [f"    {member},{note}" for member, note in zip(members, notes, strict=True)]
        return "\n".join(["typedef enum {", *lines, f"}} {type_name};"])

    for source, field in zip(program.inputs, fields(program), strict=True):
        if source.kind == "date":
            raise OneTreeError(
                f"Embedded C takes float32, which cannot hold the dates of {source.name!r} to the minute. "
                "Use the plain C export."
            )
        types.append(f"{name}_{field}_category " if source.is_category else "float ")
        if source.is_category:
            enums.append(enum(types[-1].strip(), f"{field}_", ["missing", "unseen"], source.column.categories))
    if program.tree.classes is not None:
        enums.append(enum(f"{name}_label", "label_", [], program.tree.classes))
    return [*enums, _struct(program, name, types)]


def _functions(program: Program, name: str, embedded: bool) -> list[tuple[str, str, str]]:
    """The comment, signature and body of each public function. The leaf's body is left empty."""
    row, leaf = f"(const {name}_row *row)", f"{name}_leaf(row)"
    functions = [("The number of the row's leaf.", f"int32_t {name}_leaf{row}", "")]
    if program.tree.classes is None:
        return [*functions, ("The row's value.", f"double {name}_predict{row}", f"return VALUES[{leaf}];")]
    held = f"{name}_label " if embedded else TYPES[program.label_type]
    label = f"({name}_label)LABELS[{leaf}]" if embedded else f"CLASSES[LABELS[{leaf}]]"
    functions.append(("The row's label.", f"{held}{name}_predict{row}", f"return {label};"))
    if program.has_probabilities:
        about = "A probability for each of " + ", ".join(_escaped(str(label)) for label in program.tree.classes) + "."
        functions.append((about, f"const double *{name}_predict_proba{row}", f"return PROBABILITIES[{leaf}];"))
    return functions


def _whole_numbers(name: str, values: list[int]) -> str:
    low, high = min(values), max(values)
    held = np.min_scalar_type(min(low, ~high) if low < 0 else high)
    return SYNTAX.listing(f"static const {held}_t {name}[] = {{", map(str, values), "};")


def _outputs(program: Program, embedded: bool) -> str:
    if program.tree.classes is None:
        return SYNTAX.listing("static const double VALUES[] = {", map(repr, program.answers), "};")
    tables = [_whole_numbers("LABELS", program.labels)]
    if not embedded:
        opening = f"static {TYPES[program.label_type]}const CLASSES[] = {{"
        tables.insert(0, SYNTAX.listing(opening, map(SYNTAX.literal, program.classes), "};"))
    if program.has_probabilities:
        opening = f"static const double PROBABILITIES[][{len(program.tree.classes)}] = {{"
        tables.append(SYNTAX.listing(opening, probability_rows(program, "{{{}}}"), "};", each_line=True))
    return "\n".join(tables)


def _walk(program: Program, embedded: bool) -> tuple[list[str], str]:
    """The tables and helpers of the table form, and the body that walks them."""
    tables, real = flat.flatten(program), "float" if embedded else "double"
    searches, constants, reads = {}, [], []
    for source, field in zip(program.inputs, fields(program), strict=True):
        read = f"row->{field}"
        if source.is_category and embedded:
            read = f"(float){read}"
        elif source.is_category:
            kind, (table, count) = "text" if source.kind == "text" else "number", _entries(source)
            searches[kind] = SEARCHES[kind]
            constants.append(SYNTAX.listing(f"static const {kind}_entry CODES_{field.upper()}[] = {{", table, "};"))
            read = f"{kind}_code({read}, CODES_{field.upper()}, {count})"
        reads.append(read)
    thresholds = _float32_literals(tables) if embedded else map(SYNTAX.literal, tables.thresholds)
    constants.append(SYNTAX.comments(flat.LEGEND))
    constants += [_whole_numbers(name.upper(), values) for name, values in tables.whole_numbers().items()]
    constants.append(SYNTAX.listing(f"static const {real} THRESHOLDS[] = {{", thresholds, "};"))
    body = SYNTAX.listing(f"const {real} x[] = {{", reads, "};", each_line=True) + LOOP.format(real=real)
    return [*searches.values(), "\n".join(constants)], body


def _entries(source: Input) -> tuple[list[str], int]:
    entries = [f"{{{SYNTAX.key(source, key)}, {code}}}" for key, code in flat.codes(source)]
    return entries or ["{0, 0}"], len(entries)


def _float32_literals(tables: flat.Flat) -> list[str]:
    if len(tables.sets) > 2**24:  # past this, a float32 cannot say where a set starts
        raise LimitError("The embedded C holds up to 16 MB of category sets, and this tree has more.")
    floors = float32_floor(np.array(tables.thresholds))
    return [f"({np.sign(floor)}f / 0.0f)" if np.isinf(floor) else f"{floor!s}f" for floor in floors]
