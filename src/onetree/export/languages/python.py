"""A Python module that imports nothing but the standard library."""

import keyword

from onetree.export import flat, names
from onetree.export.languages import dynamic
from onetree.export.languages.syntax import NAN_NOTE, Syntax, is_nested, nested, probability_rows, source_file
from onetree.export.program import Input, Program
from onetree.tree import Tree


def _one_of(x: str, keys: list[str], missing: bool) -> list[str]:
    first, *middle, last = keys + ["None"] * missing
    return [f"{x} in {{{first},", *(key + "," for key in middle), last + "}"]


SYNTAX = Syntax(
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
return -1 - node"""


def write(tree: Tree, form: str = "auto", probabilities: bool = True) -> str:
    program = Program(tree, probabilities)
    variables = names.distinct((names.snake(source.name) for source in program.inputs), TAKEN)
    inputs = list(zip(program.inputs, variables, strict=True))
    helpers, constants, reads = dict.fromkeys([IS_MISSING] * bool(inputs)), [], []
    for source, variable in inputs:
        cell = f"row[{SYNTAX.string(source.name)}]"
        if dynamic.has_other_spellings(source):
            pairs = (f"{SYNTAX.literal(a)}: {SYNTAX.literal(b)}" for a, b in dynamic.spellings(source))
            constants.append(SYNTAX.listing(f"_SPELLINGS_{variable.upper()} = {{", pairs, "}"))
            helper, read = CATEGORY, f"_category({cell}, _SPELLINGS_{variable.upper()})"
        else:
            helper, call = {"number": (NUMBER, "_number"), "date": (SECONDS, "_seconds")}.get(
                source.kind, (TEXT, "_text")
            )
            read = f"{call}({cell})"
        helpers[helper] = None
        reads.append(read)
    constants += ["_UNSEEN = object()"] * (CATEGORY in helpers)
    if is_nested(program, SYNTAX, form):
        opening = "".join(f"{variable} = {read}\n" for variable, read in zip(variables, reads, strict=True))
        body = (opening and f"{opening}\n# {NAN_NOTE}\n") + nested(program, SYNTAX, variables, _keys)
    else:
        for place, (source, variable) in enumerate(inputs):
            if source.is_category:
                constants.append(SYNTAX.listing(f"_CODES_{variable.upper()} = {{", _codes(source), "}"))
                reads[place] = f"_CODES_{variable.upper()}.get({reads[place]}, {flat.UNSEEN_CODE})"
        constants.append(_tables(program))
        body = SYNTAX.listing("x = [", reads, "]", each_line=True) + LOOP
    imports = ["import math"] * bool(program.kinds & {"number", "date"} or "_KINDS" in body)
    imports += ["from datetime import datetime, timezone"] * ("date" in program.kinds)
    head = '"""' + "\n".join([program.summary[0], "", *program.summary[1:], USAGE]) + '\n"""'
    classes = "" if tree.classes is None else SYNTAX.listing("CLASSES = [", map(SYNTAX.literal, tree.classes), "]")
    leaf = 'def leaf(row):\n    """The number of the row\'s leaf."""\n' + SYNTAX.indented(body)
    functions, outputs = _answers(program)
    top = source_file([head, "\n".join(imports), classes])
    return source_file([top, *functions, leaf, *helpers, "\n".join(constants + outputs)], gap=2)


def _keys(source: Input, codes: tuple[int, ...]) -> list[str]:
    return [SYNTAX.literal(source.column.categories[code]) for code in codes]


def _codes(source: Input) -> list[str]:
    numbered = enumerate(source.column.categories, flat.FIRST_CODE)
    return [f"None: {flat.MISSING_CODE}", *(f"{SYNTAX.literal(value)}: {code}" for code, value in numbered)]


def _tables(program: Program) -> str:
    arrays = flat.flatten(program).all()
    lists = (SYNTAX.listing(f"_{name.upper()} = [", map(SYNTAX.literal, v), "]") for name, v in arrays.items())
    return "\n".join([SYNTAX.comments(flat.LEGEND), *lists])


def _answers(program: Program) -> tuple[list[str], list[str]]:
    """The public functions, and the tables by leaf that they read."""
    if program.tree.classes is None:
        function = 'def predict(row):\n    """The row\'s value."""\n    return _VALUES[leaf(row)]'
        return [function], [SYNTAX.listing("_VALUES = [", map(repr, program.answers), "]")]
    functions = ['def predict(row):\n    """The row\'s label."""\n    return CLASSES[_LABELS[leaf(row)]]']
    tables = [SYNTAX.listing("_LABELS = [", map(str, program.labels), "]")]
    if program.has_probabilities:
        about = '"""A probability for each of CLASSES."""'
        functions.append(f"def predict_proba(row):\n    {about}\n    return list(_PROBABILITIES[leaf(row)])")
        rows = probability_rows(program, "({})" if len(program.tree.classes) > 1 else "({},)")
        tables.append(SYNTAX.listing("_PROBABILITIES = [", rows, "]", each_line=True))
    return functions, tables
