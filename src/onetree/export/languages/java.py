"""One class for Java 8 and later. Large tables are packed as text, since a method holds only 64 KB of code."""

from collections.abc import Iterable
from itertools import count

from onetree.data.schema import Label
from onetree.export import flat, names
from onetree.export.languages.syntax import NAN_NOTE, Syntax, fill, is_nested, nested, source_file
from onetree.export.program import Program
from onetree.tree import Tree


def _escape(c: str) -> str:
    units = c.encode("utf-16-be").hex()
    return "".join(f"\\u{units[i : i + 4]}" for i in range(0, len(units), 4))


def _string(text: str) -> str:
    return names.quoted(text, _escape, ascii_only=True)


SYNTAX = Syntax(
    string=_string,
    infinity="Double.POSITIVE_INFINITY",
    is_nan="Double.isNaN({x})",
    is_null="{x} == null",
    equals="{key}.equals({x})",
    heaviest=500,  # HotSpot does not compile a method of over 8,000 bytes
)
KEYWORDS = """abstract assert boolean break byte case catch char class const continue default do double else enum
extends false final finally float for goto if implements import instanceof int interface long native new null package
permits private protected public record return sealed short static strictfp super switch synchronized this throw throws
transient true try var void volatile while yield"""
USED_CLASSES = """Arrays Boolean ChronoUnit Collections Date Double HashMap IllegalArgumentException Instant Integer
List LocalDate LocalDateTime Long Map Number Object String TemporalAccessor ZoneOffset"""
TYPES = {"text": "String", "bool": "boolean", "int": "long", "float": "double"}
BOXED = {"text": "String", "bool": "Boolean", "int": "Long", "float": "Double"}
READERS = {"text": "text", "date": "seconds"}
USAGE = "A row maps column names to values. null and NaN are missing, and other columns are ignored."
LINES_PER_CONSTANT = 100  # a string constant holds 65,535 bytes

CELL = """
private static Object cell(Map<String, ?> row, String name) {
    Object value = row.get(name);
    if (value == null && !row.containsKey(name)) {
        throw new IllegalArgumentException("The row has no column " + name);
    }
    return value instanceof Number && Double.isNaN(((Number) value).doubleValue()) ? null : value;
}
"""
HELPERS = {
    "number": """
/** A number, or a boolean as 1 or 0. */
private static double number(Map<String, ?> row, String name) {
    Object value = cell(row, name);
    if (value == null) return Double.NaN;
    if (value instanceof Number) return ((Number) value).doubleValue();
    String text = value.toString();
    return text.equalsIgnoreCase("true") ? 1 : text.equalsIgnoreCase("false") ? 0 : Double.parseDouble(text);
}
""",
    "text": """
private static String text(Map<String, ?> row, String name) {
    Object value = cell(row, name);
    return value == null ? null : value.toString();
}
""",
    "seconds": """
/** A date or time of java.time as seconds since 1970. Without a time zone it is UTC. */
private static double seconds(Map<String, ?> row, String name) {
    Object value = cell(row, name);
    if (value == null) return Double.NaN;
    if (value instanceof LocalDate) value = ((LocalDate) value).atStartOfDay();
    if (value instanceof LocalDateTime) value = ((LocalDateTime) value).toInstant(ZoneOffset.UTC);
    Instant moment = Instant.from((TemporalAccessor) value);
    return (moment.getEpochSecond() * 1000000 + moment.getNano() / 1000) / 1e6;
}
""",
}
DATE_IMPORTS = ["Instant", "LocalDate", "LocalDateTime", "ZoneOffset", "temporal.TemporalAccessor"]
UNPACK = {
    "int": """
private static int[] ints(String... parts) {
    return Arrays.stream(String.join("", parts).split(" ")).mapToInt(Integer::parseInt).toArray();
}
""",
    "double": """
private static double[] doubles(String... parts) {
    return Arrays.stream(String.join("", parts).split(" ")).mapToDouble(Double::parseDouble).toArray();
}
""",
}
CODES = """
/** From "column, key, code" triples to the code of each key of each column. */
private static Map<String, Integer> codes(String[] fields) {
    Map<String, Integer> codes = new HashMap<>();
    for (int i = 0; i + 2 < fields.length; i += 3) {
        int column = Integer.parseInt(fields[i]);
        Object key = TYPES[column] == 1 ? fields[i + 1] : (Object) Double.parseDouble(fields[i + 1]);
        codes.put(column + " " + key, Integer.parseInt(fields[i + 2]));
    }
    return codes;
}
"""
READS = {
    "number": (0, "x[j] = number(row, NAMES[j]);"),
    "text": (1, 'String key = text(row, NAMES[j]);\nx[j] = key == null ? 0 : CODES.getOrDefault(j + " " + key, 1);'),
    "code": (
        2,
        "double key = number(row, NAMES[j]) + 0.0; // -0.0 becomes 0.0\n"
        'x[j] = Double.isNaN(key) ? 0 : CODES.getOrDefault(j + " " + key, 1);',
    ),
    "date": (3, "x[j] = seconds(row, NAMES[j]);"),
}
LOOP = """
int node = 0;
while (node >= 0) {
    double value = x[COLUMNS[node]], threshold = THRESHOLDS[node];
    boolean holds;
    if (KINDS[node] == 0) holds = value <= threshold;
    else if (KINDS[node] == 1) holds = value > threshold;
    else if (KINDS[node] == 2) holds = Double.isNaN(value);
    else {
        int bit = (int) (threshold + value);
        holds = (SETS[bit >> 3] >> (bit & 7) & 1) == 1;
    }
    node = holds ? YES[node] : NO[node];
}
return -1 - node;"""


def write(
    tree: Tree, name: str = "Tree", package: str | None = None, form: str = "auto", probabilities: bool = True
) -> str:
    names.check_identifier("name", name, KEYWORDS.split() + USED_CLASSES.split())
    for part in package.split(".") if package else ():
        names.check_identifier("Each part of package", part, KEYWORDS.split())
    program = Program(tree, probabilities)
    written_out = is_nested(program, SYNTAX, form)
    readers = [READERS.get(source.kind, "number") for source in program.inputs]
    helpers = [CELL] * bool(readers) + [HELPERS[reader] for reader in dict.fromkeys(readers)]
    packed = not written_out or tree.n_leaves * len(program.classes) > 4000
    public, constants = _answers(program, packed)
    imports = {"java.util.Map"} | {f"java.time.{name}" for name in DATE_IMPORTS if "date" in program.kinds}
    if tree.classes is not None:
        imports |= {"java.util.Arrays", "java.util.Collections", "java.util.List"}
    if packed:
        helpers += UNPACK.values()
        imports.add("java.util.Arrays")
    if written_out:
        variables = names.distinct((names.camel(s.name) for s in program.inputs), [*KEYWORDS.split(), "row"])
        opening = "".join(
            f"{'String' if reader == 'text' else 'double'} {variable} = {reader}(row, {_string(source.name)});\n"
            for source, variable, reader in zip(program.inputs, variables, readers, strict=True)
        )
        body = (opening and f"{opening}\n// {NAN_NOTE}\n") + nested(program, SYNTAX, variables)
    else:
        tables, body = _walk(program)
        constants += tables
        helpers.append(CODES)
        imports.add("java.util.HashMap")
    leaf = _method("The number of the row's leaf.", "int leaf", body)
    members = source_file([*public, leaf, *helpers, "\n".join(constants), f"private {name}() {{}}"])
    about = "\n".join(["/**", *(f" * {line}" for line in [*program.summary, USAGE]), " */"])
    top = [f"package {package};" if package else "", "\n".join(f"import {path};" for path in sorted(imports))]
    return source_file([*top, f"{about}\npublic final class {name} {{\n{SYNTAX.indented(members)}}}"])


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
    if program.tree.classes is None:
        method = _method("The row's value.", "double predict", "return VALUES[leaf(row)];")
        return [method], [_array("double", "VALUES", program.answers, packed)]
    held, width = program.label_type, len(program.classes)
    labels = (SYNTAX.literal(label) + "L" * (held == "int") for label in program.classes)
    opening = f"public static final List<{BOXED[held]}> CLASSES = Collections.unmodifiableList(Arrays.asList("
    public = [
        opening + "".join(f"\n    {line}" for line in fill((label + "," for label in labels), 100))[:-1] + "));",
        _method("The row's label.", f"{TYPES[held]} predict", "return CLASSES.get(LABELS[leaf(row)]);"),
    ]
    tables = [_array("int", "LABELS", program.labels, packed)]
    if program.has_probabilities:
        body = f"int start = {width} * leaf(row);\nreturn Arrays.copyOfRange(PROBABILITIES, start, start + {width});"
        public.append(_method("A probability for each of CLASSES.", "double[] predictProba", body))
        tables.append(_array("double", "PROBABILITIES", program.probabilities.ravel().tolist(), packed))
    return public, tables


def _walk(program: Program) -> tuple[list[str], str]:
    """The constants of the table form, and the body that walks them."""
    tables = flat.flatten(program)
    reads = [READS["code" if source.kind == "flag" else source.kind] for source in program.inputs]
    triples = [
        text
        for place, source in enumerate(program.inputs)
        for key, code in flat.codes(source)
        for text in (str(place), str(key if source.kind == "text" else float(key) + 0.0), str(code))
    ]
    constants = [
        "// The columns' types are 0 for a number, 1 for text, 2 for a category that is a number, and 3 for a date.",
        f"private static final String[] NAMES = {_texts([source.name for source in program.inputs])};",
        _array("int", "TYPES", [number for number, _ in reads]),
        f"private static final Map<String, Integer> CODES = codes({_texts(triples)});",
        SYNTAX.comments(flat.LEGEND),
        *(_array("int", name.upper(), values) for name, values in tables.whole_numbers().items()),
        _array("double", "THRESHOLDS", tables.thresholds),
    ]
    cases = " else ".join(f"if (TYPES[j] == {n}) {{\n{SYNTAX.indented(code)}\n}}" for n, code in sorted(set(reads)))
    opening = "double[] x = new double[NAMES.length];\nfor (int j = 0; j < x.length; j++) {\n"
    return constants, opening + SYNTAX.indented(cases) + "\n}" + LOOP
