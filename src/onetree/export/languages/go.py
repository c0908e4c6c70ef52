"""A Go package that imports nothing but math."""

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

SYNTAX = Syntax(
    string=lambda text: names.quoted(text, lambda c: f"\\U{ord(c):08x}" if c > "\uffff" else f"\\u{ord(c):04x}"),
    infinity="math.Inf(1)",
    is_nan="math.IsNaN({x})",
    is_null="{x} == Missing",
    open_if="if {} {{",
    give="return {}",
    indent="\t",
    hang=1,
)
KEYWORDS = """break case chan const continue default defer else fallthrough for func go goto if import interface map
package range return select struct switch type var"""
TYPES = {"text": "string", "bool": "bool", "int": "int64", "float": "float64"}

MISSING = """
// Missing stands for missing text. It is not valid UTF-8, so no category equals it.
const Missing = "\\xff"
"""
CODE = """
func code[T comparable](value T, missing bool, codes map[T]float64) float64 {
	if missing {
		return 0
	}
	if code, ok := codes[value]; ok {
		return code
	}
	return 1
}
"""
LOOP = """
node := int32(0)
for node >= 0 {
	value, threshold := x[columns[node]], thresholds[node]
	var holds bool
	switch kinds[node] {
	case 0:
		holds = value <= threshold
	case 1:
		holds = value > threshold
	case 2:
		holds = math.IsNaN(value)
	default:
		bit := int(threshold + value)
		holds = sets[bit>>3]>>(bit&7)&1 == 1
	}
	if holds {
		node = yes[node]
	} else {
		node = no[node]
	}
}
return int(-1 - node)"""


def fields(program: Program) -> list[str]:
    return names.distinct(names.pascal(source.name) for source in program.inputs)


def write(tree: Tree, package: str = "tree", form: str = "auto", probabilities: bool = True) -> str:
    names.check_identifier("package", package, KEYWORDS.split())
    program = Program(tree, probabilities)
    members, support = fields(program), list[str]()
    if is_nested(program, SYNTAX, form):
        body = nested(program, SYNTAX, [f"row.{field}" for field in members])
        body = f"// {NAN_NOTE}\n" * bool(members) + body
        # Go refuses an import that is not used.
        needs_math = any(
            test.threshold == float("-inf") or (test.missing and program.inputs[test.input].kind != "text")
            for test in program.tests.values()
        )
    else:
        (support, body), needs_math = _walk(program, members), True
    public, outputs = _answers(program)
    head = SYNTAX.comments([f"Package {package} predicts with one decision tree.", "", *program.summary])
    leaf = _function("Leaf gives the number of the row's leaf.", "int", body)
    top = [f"{head}\npackage {package}", 'import "math"' * needs_math, MISSING * ("text" in program.kinds)]
    return source_file([*top, _struct(program, members), *public, leaf, *support, *outputs])


def _struct(program: Program, members: list[str]) -> str:
    width = max(map(len, members), default=0)
    types = [TYPES["text" if source.kind == "text" else "float"] for source in program.inputs]
    lines = [
        f"\t{field:<{width}} {held:<{max(map(len, types))}} // {field_note(source, SYNTAX)}"
        for field, held, source in zip(members, types, program.inputs, strict=True)
    ]
    about = "// Row holds the columns that the tree tests. A missing number is NaN."
    return "\n".join([about, "type Row struct {", *lines, "}"])


def _function(about: str, gives: str, body: str) -> str:
    return f"// {about}\nfunc {about.split()[0]}(row *Row) {gives} {{\n{SYNTAX.indented(body)}\n}}"


def _answers(program: Program) -> tuple[list[str], list[str]]:
    """The public names beside Leaf, and the tables by leaf that they read."""
    if program.tree.classes is None:
        function = _function("Predict gives the row's value.", "float64", "return values[Leaf(row)]")
        return [function], [SYNTAX.listing("var values = [...]float64{", map(repr, program.answers), "}")]
    held, width = TYPES[program.label_type], len(program.classes)
    classes = SYNTAX.listing(f"var Classes = [...]{held}{{", map(SYNTAX.literal, program.classes), "}")
    public = [
        f"// Classes lists the labels.\n{classes}",
        _function("Predict gives the row's label.", held, "return Classes[labels[Leaf(row)]]"),
    ]
    tables = [SYNTAX.listing("var labels = [...]int32{", map(str, program.labels), "}")]
    if program.has_probabilities:
        about = "PredictProba gives a probability for each of Classes."
        public.append(_function(about, f"[{width}]float64", "return probabilities[Leaf(row)]"))
        opening = f"var probabilities = [...][{width}]float64{{"
        tables.append(SYNTAX.listing(opening, probability_rows(program, "{{{}}}"), "}", each_line=True))
    return public, tables


def _walk(program: Program, members: list[str]) -> tuple[list[str], str]:
    """The tables and helpers of the table form, and the body that walks them."""
    tables, maps, reads = flat.flatten(program), [], []
    for source, field in zip(program.inputs, members, strict=True):
        read = f"row.{field}"
        if source.is_category:
            held, missing = ("string", SYNTAX.is_null) if source.kind == "text" else ("float64", SYNTAX.is_nan)
            pairs = (f"{SYNTAX.key(source, key)}: {code}" for key, code in flat.codes(source))
            maps.append(SYNTAX.listing(f"var codes{field} = map[{held}]float64{{", pairs, "}"))
            read = f"code({read}, {missing.format(x=read)}, codes{field})"
        reads.append(read)
    arrays = [
        SYNTAX.listing(f"var {name} = [...]{'uint8' if name in ('kinds', 'sets') else 'int32'}{{", map(str, v), "}")
        for name, v in tables.whole_numbers().items()
    ]
    arrays.append(SYNTAX.listing("var thresholds = [...]float64{", map(SYNTAX.literal, tables.thresholds), "}"))
    body = SYNTAX.listing("x := [...]float64{", reads, "}", each_line=True) + LOOP
    return [CODE * bool(maps), *maps, SYNTAX.comments(flat.LEGEND), *arrays], body
