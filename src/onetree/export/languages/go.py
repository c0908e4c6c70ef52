"""A Go package that imports only from the standard library."""

import re

from onetree.export import flat, names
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

OPERATIONS = {
    "finite": "ifFinite({0})",
    "divide": "divide({0}, {1})",
    "flag": "asFlag({0}, {1})",
    "log": "ifFinite(math.Log({0}))",
    "abs": "math.Abs({0})",
    "min": "math.Min({0}, {1})",
    "max": "math.Max({0}, {1})",
    "contains": "hasWord({0}, {pattern})",
    "local": "localSeconds({0}, {zone})",
    **{part: f"datePart({{0}}, {place})" for place, part in enumerate(DATE_PARTS)},
}
HELPERS = {
    "ifFinite": """
func ifFinite(value float64) float64 {
	if math.IsInf(value, 0) {
		return math.NaN()
	}
	return value
}
""",
    "divide": """
func divide(a, b float64) float64 {
	if math.IsInf(a/b, 0) {
		return math.NaN()
	}
	return a / b
}
""",
    "asFlag": """
func asFlag(holds, isMissing bool) float64 {
	if isMissing {
		return math.NaN()
	} else if holds {
		return 1
	}
	return 0
}
""",
    "hasWord": """
var patterns sync.Map

func hasWord(text, pattern string) float64 {
	compiled, ok := patterns.Load(pattern)
	if !ok {
		compiled, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	if text == Missing {
		return math.NaN()
	} else if compiled.(*regexp.Regexp).MatchString(text) {
		return 1
	}
	return 0
}
""",
    "localSeconds": """
var locations sync.Map

// Seconds since 1970 by the clocks of a time zone.
func localSeconds(seconds float64, zone string) float64 {
	location, ok := locations.Load(zone)
	if !ok {
		loaded, err := time.LoadLocation(zone)
		if err != nil {
			panic(err)
		}
		location, _ = locations.LoadOrStore(zone, loaded)
	}
	if math.IsNaN(seconds) {
		return seconds
	}
	_, offset := time.Unix(int64(math.Floor(seconds)), 0).In(location.(*time.Location)).Zone()
	return seconds + float64(offset)
}
""",
    "datePart": """
// The parts are the year, month, day, weekday and hour. Monday is 0.
func datePart(seconds float64, part int) float64 {
	if math.IsNaN(seconds) {
		return seconds
	}
	t := time.Unix(int64(math.Floor(seconds)), 0).UTC()
	weekday := (int(t.Weekday()) + 6) % 7
	return float64([...]int{t.Year(), int(t.Month()), t.Day(), weekday, t.Hour()}[part])
}
""",
}
SYNTAX = Syntax(
    "Go",
    string=lambda text: names.quoted(text, lambda c: f"\\U{ord(c):08x}" if c > "\uffff" else f"\\u{ord(c):04x}"),
    infinity="math.Inf(1)",
    is_nan="math.IsNaN({x})",
    is_null="{x} == Missing",
    open_if="if {} {{",
    give="return {}",
    indent="\t",
    hang=1,
    variable=names.camel,
    declare="{} := {}",
    defers="number < 0 || defers[number]",
    operations=OPERATIONS,
    helpers=HELPERS,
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
return int(FIRST - node)"""
FORMULA = """
f := &formulas[number]
total := f[0]
for i := 3; i < len(f); i += 5 {
	value := x[int(f[i])]
	if math.IsNaN(value) {
		value = f[i+4]
	} else {
		value = math.Min(math.Max(value, f[i+2]), f[i+3])
	}
	total += float64(f[i+1] * value)
}
return math.Min(math.Max(total, f[1]), f[2])"""
NO_ANSWER = {"string": '""', "bool": "false", "int64": "0", "float64": "math.NaN()"}
STRINGS_AND_COMMENTS = re.compile(r'"(?:[^"\\]|\\.)*"|//.*')


def fields(program: Program) -> list[str]:
    return names.distinct(names.pascal(source.name) for source in program.inputs)


def write(tree: Tree, package: str = "tree", form: str = "auto", probabilities: bool = True) -> str:
    names.check_identifier("package", package, KEYWORDS.split())
    program = Program(tree, probabilities)
    members = dict(zip(program.inputs, fields(program), strict=True))
    tested, operands = (
        Calculation(SYNTAX, features, lambda source: f"row.{members[source]}")
        for features in (program.tested, program.operands)
    )
    functions, tables = _answers(program)
    if is_nested(program, SYNTAX, form):
        body = nested(program, SYNTAX, [tested[x] for x in program.tested], tested.statements)
    else:
        support, body = _walk(program, tested, members)
        tables += support
    functions.append(_function("Leaf gives the number of the row's leaf.", "int", body))
    if program.sums:
        body = _vector(operands, [operands[x] for x in program.operands]) + FORMULA
        functions.append(f"func formula(row *Row, number int) float64 {{\n{SYNTAX.indented(body)}\n}}")
    functions += helpers_of(tested, operands)
    head = SYNTAX.comments([f"Package {package} predicts with one decision tree.", "", *program.summary])
    top = [f"{head}\npackage {package}", _imports(functions + tables), MISSING * ("text" in program.kinds)]
    return source_file([*top, _struct(program), *functions, *tables])


def _imports(parts: list[str]) -> str:
    """Go refuses an import that is not used."""
    code = STRINGS_AND_COMMENTS.sub("", "\n".join(parts))
    lines = [f'import "{name}"' for name in ("math", "regexp", "sync", "time") if f"{name}." in code]
    return lines_of(*lines, 'import _ "time/tzdata"' * ("time.LoadLocation" in code))  # for a system with no zones


def _struct(program: Program) -> str:
    members = fields(program)
    width = max(map(len, members), default=0)
    types = [TYPES["text" if source.kind == "text" else "float"] for source in program.inputs]
    lines = [
        f"\t{field:<{width}} {held:<{max(map(len, types))}} // {field_note(source, SYNTAX)}"
        for field, held, source in zip(members, types, program.inputs, strict=True)
    ]
    about = "// Row holds the columns that the tree needs. A missing number is NaN."
    return "\n".join([about, "type Row struct {", *lines, "}"])


def _function(about: str, gives: str, body: str) -> str:
    return f"// {about}\nfunc {about.split()[0]}(row *Row) {gives} {{\n{SYNTAX.indented(body)}\n}}"


def _vector(calculation: Calculation, reads: list[str]) -> str:
    return lines_of(calculation.statements, SYNTAX.listing("x := [...]float64{", reads, "}", each_line=True))


def _answers(program: Program) -> tuple[list[str], list[str]]:
    """The public names beside Leaf, and the tables by leaf that they read."""

    def function(about: str, gives: str, answer: str) -> str:
        nothing = NO_ANSWER.get(gives, gives + "{}") + ", false"
        if program.can_defer:
            about += " The second result is false if the row is left to the model."
            gives, answer = f"({gives}, bool)", f"{answer}, true"
        return _function(about, gives, answering(program, SYNTAX, "Leaf(row)", answer, nothing, "number := {}"))

    tables = []
    if program.can_defer:
        tables.append(SYNTAX.listing("var defers = [...]bool{", map(SYNTAX.literal, program.defers), "}"))
    if program.sums:
        opening = f"var formulas = [...][{len(flat.formula_rows(program)[0])}]float64{{"
        rows = SYNTAX.listing(opening, formula_rows(program, SYNTAX, "{{{}}}"), "}", each_line=True)
        tables.append(lines_of(SYNTAX.comments(flat.FORMULA_LEGEND), rows))
        return [function("Predict gives the row's value.", "float64", "formula(row, {})")], tables
    if program.tree.classes is None:
        tables.append(SYNTAX.listing("var values = [...]float64{", map(repr, program.answers), "}"))
        return [function("Predict gives the row's value.", "float64", "values[{}]")], tables
    held, width = TYPES[program.label_type], len(program.classes)
    classes = SYNTAX.listing(f"var Classes = [...]{held}{{", map(SYNTAX.literal, program.classes), "}")
    public = [
        f"// Classes lists the labels.\n{classes}",
        function("Predict gives the row's label.", held, "Classes[labels[{}]]"),
    ]
    tables.append(SYNTAX.listing("var labels = [...]int32{", map(str, program.labels), "}"))
    if program.has_probabilities:
        about = "PredictProba gives a probability for each of Classes."
        public.append(function(about, f"[{width}]float64", "probabilities[{}]"))
        opening = f"var probabilities = [...][{width}]float64{{"
        tables.append(SYNTAX.listing(opening, probability_rows(program, "{{{}}}"), "}", each_line=True))
    return public, tables


def _walk(program: Program, tested: Calculation, members: dict[Input, str]) -> tuple[list[str], str]:
    """The tables and helpers of the table form, and the body that walks them."""
    tables, maps, reads = flat.flatten(program), [], []
    for source in program.tested:
        read = tested[source]
        if isinstance(source, Input) and source.is_category:
            held, missing = ("string", SYNTAX.is_null) if source.kind == "text" else ("float64", SYNTAX.is_nan)
            pairs = (f"{SYNTAX.key(source, key)}: {code}" for key, code in flat.codes(source))
            maps.append(SYNTAX.listing(f"var codes{members[source]} = map[{held}]float64{{", pairs, "}"))
            read = f"code({read}, {missing.format(x=read)}, codes{members[source]})"
        reads.append(read)
    arrays = [
        SYNTAX.listing(f"var {name} = [...]{'uint8' if name in ('kinds', 'sets') else 'int32'}{{", map(str, v), "}")
        for name, v in tables.whole_numbers().items()
    ]
    arrays.append(SYNTAX.listing("var thresholds = [...]float64{", map(SYNTAX.literal, tables.thresholds), "}"))
    body = _vector(tested, reads) + LOOP.replace("FIRST", str(flat.first_leaf(program)))
    return [CODE * bool(maps), *maps, SYNTAX.comments(flat.legend(program)), *arrays], body
