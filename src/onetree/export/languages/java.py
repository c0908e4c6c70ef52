"""One class for Java 8 and later. Large tables are packed as text, since a method holds only 64 KB of code."""

import re
from collections.abc import Iterable
from itertools import chain, count

from onetree.data.schema import Label
from onetree.export import flat, names
from onetree.export.inputs import Input
from onetree.export.languages.arithmetic import Calculation, helpers_of
from onetree.export.languages.branches import is_nested, nested
from onetree.export.languages.java_snippets import (
    ARITHMETIC_HELPERS,
    CELL,
    CODES,
    FORMULA,
    LOOP,
    OPERATIONS,
    READING_HELPERS,
    READS,
    UNPACK,
)
from onetree.export.languages.language import (
    Syntax,
    answering,
    fill,
    lines_of,
    source_file,
)
from onetree.export.program import Program
from onetree.tree import Tree


def _escape(c: str) -> str:
    units = c.encode("utf-16-be").hex()
    return "".join(f"\\u{units[i : i + 4]}" for i in range(0, len(units), 4))


def _string(text: str) -> str:
    return names.quoted(text, _escape, ascii_only=True)


SYNTAX = Syntax(
    "Java",
    string=_string,
    infinity="Double.POSITIVE_INFINITY",
    is_nan="Double.isNaN({x})",
    is_null="{x} == null",
    equals="{key}.equals({x})",
    heaviest=500,  # HotSpot does not compile a method of over 8,000 bytes
    variable=names.camel,
    declare="double {} = {};",
    defers="number < 0 || DEFERS[number] == 1",
    operations=OPERATIONS,
    helpers=ARITHMETIC_HELPERS,
)
KEYWORDS = """abstract assert boolean break byte case catch char class const continue default do double else enum
extends false final finally float for goto if implements import instanceof int interface long native new null package
permits private protected public record return sealed short static strictfp super switch synchronized this throw throws
transient true try var void volatile while yield"""
IMPORTS = """java.time.Duration java.time.Instant java.time.LocalDate java.time.LocalDateTime java.time.ZoneId
java.time.ZoneOffset java.time.temporal.TemporalAccessor java.util.Arrays java.util.Collections java.util.HashMap
java.util.List java.util.Map java.util.concurrent.ConcurrentHashMap java.util.regex.Pattern"""
USED_CLASSES = "Boolean Double IllegalArgumentException Integer Long Math Number Object String"
STRINGS = re.compile(r'"(?:[^"\\]|\\.)*"')
TYPES = {"text": "String", "bool": "boolean", "int": "long", "float": "double"}
BOXED = {"text": "String", "bool": "Boolean", "int": "Long", "float": "Double"}
READERS = {"text": "text", "date": "seconds", "duration": "duration"}
USAGE = "A row maps column names to values. null and NaN are missing, and other columns are ignored."
LINES_PER_CONSTANT = 100  # a string constant holds 65,535 bytes


def write(
    tree: Tree, name: str = "Tree", package: str | None = None, form: str = "auto", probabilities: bool = True
) -> str:
    imported = {path.rpartition(".")[2]: path for path in IMPORTS.split()}
    names.check_identifier("name", name, [*KEYWORDS.split(), *USED_CLASSES.split(), *imported])
    for part in package.split(".") if package else ():
        names.check_identifier("Each part of package", part, KEYWORDS.split())
    program = Program(tree, probabilities)
    written_out = is_nested(program, SYNTAX, form)
    raw = [source for source in program.tested if isinstance(source, Input)]
    variables = names.distinct((names.camel(source.name) for source in raw), [*KEYWORDS.split(), "row"])
    tested, operands = (Calculation(SYNTAX, x, _read, taken=variables) for x in (program.tested, program.operands))
    packed = not written_out or bool(program.sums) or tree.n_leaves * len(program.classes) > 4000
    methods, constants = _answers(program, packed)
    readers = dict.fromkeys(READERS.get(source.kind, "number") for source in program.inputs)
    helpers = [CELL] * bool(readers) + [READING_HELPERS[reader] for reader in readers] + helpers_of(tested, operands)
    helpers += list(UNPACK.values()) * packed
    if written_out:
        pairs = zip(raw, variables, strict=True)
        reads = [f"{'String' if x.kind == 'text' else 'double'} {variable} = {_read(x)};" for x, variable in pairs]
        variables += [tested[x] for x in program.tested[len(raw) :]]
        body = nested(program, SYNTAX, variables, lines_of(*reads, tested.statements))
    else:
        tables, body = _walk(program, raw, tested)
        constants += tables
        helpers += [CODES] * bool(raw)
    methods.append(_method("The number of the row's leaf.", "int leaf", body))
    if program.sums:
        vector = SYNTAX.listing("double[] x = {", (operands[x] for x in program.operands), "};", each_line=True)
        body = lines_of(operands.statements, vector) + FORMULA.replace("WIDTH", str(len(flat.formula_rows(program)[0])))
        methods.append(f"private static double formula(Map<String, ?> row, int number) {{\n{SYNTAX.indented(body)}\n}}")
    code = STRINGS.sub("", "\n".join(methods + helpers))
    imports = [f"import {path};" for short, path in imported.items() if re.search(rf"\b{short}\b", code)]
    members = source_file([*methods, *helpers, "\n".join(constants), f"private {name}() {{}}"])
    about = "\n".join(["/**", *(f" * {line}" for line in [*program.summary, USAGE]), " */"])
    top = [f"package {package};" if package else "", lines_of(*imports)]
    return source_file([*top, f"{about}\npublic final class {name} {{\n{SYNTAX.indented(members)}}}"])


def _read(source: Input) -> str:
    return f"{READERS.get(source.kind, 'number')}(row, {_string(source.name)})"


def _method(about: str, signature: str, body: str) -> str:
    return f"/** {about} */\npublic static {signature}(Map<String, ?> row) {{\n{SYNTAX.indented(body)}\n}}"


def _constants(lines: list[str]) -> str:
    """Lines of text as the arguments of a call."""
    groups = (lines[i : i + LINES_PER_CONSTANT] for i in range(0, len(lines), LINES_PER_CONSTANT))
    return "\n    " + ",\n    ".join("\n        + ".join(group) for group in groups)


def _array(held: str, name: str, values: Iterable[Label], packed: bool = True) -> str:
    opening = f"private static final {held}[] {name} = "
    if not packed:
        return SYNTAX.listing(opening + "{", map(repr, values), "};")
    lines = fill((repr(value).replace("inf", "Infinity") for value in values), 100)
    return f"{opening}{held}s({_constants([f'{chr(34)}{line} {chr(34)}' for line in lines])});"


def _texts(texts: list[str]) -> str:
    """An expression for a String[] of any length: one text, split at a character that is in none of them."""
    used = set("".join(texts))
    mark = next(c for c in map(chr, count(ord("~"))) if c not in used and c.isprintable())
    whole = mark.join(texts)
    lines = [_string(whole[i : i + 100]) for i in range(0, len(whole), 100)] or ['""']
    return f'String.join("",{_constants(lines)}).split({_string(mark)}, -1)'


def _answers(program: Program, packed: bool) -> tuple[list[str], list[str]]:
    """The public members beside `leaf`, and the tables by leaf that they read."""

    def method(about: str, signature: str, answer: str) -> str:
        about += " null if the row is left to the model." * program.can_defer
        return _method(about, signature, answering(program, SYNTAX, "leaf(row)", answer, "null", "int number = {};"))

    held, width = program.label_type, len(program.classes)
    predict = f"{(BOXED if program.can_defer else TYPES)[held]} predict"
    tables = [_array("int", "DEFERS", map(int, program.defers), packed)] if program.can_defer else []
    if program.sums:
        tables.append(SYNTAX.comments(flat.FORMULA_LEGEND))
        tables.append(_array("double", "FORMULAS", chain.from_iterable(flat.formula_rows(program))))
        return [method("The row's value.", predict, "formula(row, {})")], tables
    if program.tree.classes is None:
        tables.append(_array("double", "VALUES", program.answers, packed))
        return [method("The row's value.", predict, "VALUES[{}]")], tables
    labels = (SYNTAX.literal(label) + "L" * (held == "int") for label in program.classes)
    opening = f"public static final List<{BOXED[held]}> CLASSES = Collections.unmodifiableList(Arrays.asList("
    public = [
        opening + "".join(f"\n    {line}" for line in fill((label + "," for label in labels), 100))[:-1] + "));",
        method("The row's label.", predict, "CLASSES.get(LABELS[{}])"),
    ]
    tables.append(_array("int", "LABELS", program.labels, packed))
    if program.has_probabilities:
        public.append(method("A probability for each of CLASSES.", "double[] predictProba", "probabilities({})"))
        copy = f"return Arrays.copyOfRange(PROBABILITIES, {width} * number, {width} * (number + 1));"
        public.append(f"private static double[] probabilities(int number) {{\n    {copy}\n}}")
        tables.append(_array("double", "PROBABILITIES", program.probabilities.ravel().tolist(), packed))
    return public, tables


def _walk(program: Program, raw: list[Input], tested: Calculation) -> tuple[list[str], str]:
    """The constants of the table form, and the body that walks them."""
    tables = flat.flatten(program)
    constants, loop = _reading_loop(raw) if raw else ([], "")
    constants += [
        SYNTAX.comments(flat.legend(program)),
        *(_array("int", name.upper(), values) for name, values in tables.whole_numbers().items()),
        _array("double", "THRESHOLDS", tables.thresholds),
    ]
    derived = [f"x[{place}] = {tested[x]};" for place, x in enumerate(program.tested) if place >= len(raw)]
    opening = lines_of(f"double[] x = new double[{len(program.tested)}];", loop, tested.statements, *derived)
    return constants, opening + LOOP.replace("FIRST", str(flat.first_leaf(program)))


def _reading_loop(raw: list[Input]) -> tuple[list[str], str]:
    """Constants and a loop that read the raw columns into x. A statement for each could overflow the method."""
    reads = [READS["code" if source.kind == "flag" else source.kind] for source in raw]
    triples = [
        text
        for place, source in enumerate(raw)
        for key, code in flat.codes(source)
        for text in (str(place), str(key if source.kind == "text" else float(key) + 0.0), str(code))
    ]
    constants = [
        "// A type is 0 for a number, 1 for text, 2 for a category that is a number, 3 for a date, 4 for a duration.",
        f"private static final String[] NAMES = {_texts([source.name for source in raw])};",
        _array("int", "TYPES", [number for number, _ in reads]),
        f"private static final Map<String, Integer> CODES = codes({_texts(triples)});",
    ]
    cases = " else ".join(f"if (TYPES[j] == {n}) {{\n{SYNTAX.indented(code)}\n}}" for n, code in sorted(set(reads)))
    return constants, f"for (int j = 0; j < NAMES.length; j++) {{\n{SYNTAX.indented(cases)}\n}}"
