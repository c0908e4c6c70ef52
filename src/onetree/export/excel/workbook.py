"""A workbook whose formulas answer for the rows that the user types or pastes in.

Where the tree fits in one formula, that finds the leaf. Otherwise helper cells take a step each through a table.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Font

from onetree.data import frames
from onetree.errors import LimitError, check_choice, check_count
from onetree.export import flat
from onetree.export.excel import formulas
from onetree.export.excel.formulas import MOST_COLUMNS, MOST_ROWS, letters
from onetree.export.excel.sheets import MOST_TEXT, Book, Formula, check_limit
from onetree.export.program import Input, Program
from onetree.tree import Tree

MOST_FORMULAS = 5_000_000
EVERY_COLUMN = 1000  # up to this many, columns that the tree does not test keep their place, for pasting whole rows
INPUT_FILL, ANSWER_FILL = "DDEBF7", "E2EFDA"
ABOUT = [
    "Type or paste rows under the blue headings of the sheet Rows. A blank cell is a missing value.",
    "The green columns give the answers. For more rows, copy the last row down. Grey columns are working steps.",
    "The sheets after it hold the tree. Changing them changes the answers.",
]


def write(tree: Tree, rows: Any = 100, form: str = "auto", probabilities: bool = True) -> bytes:
    """`rows` is the number of empty rows to prepare, or a table to fill in."""
    check_choice("form", form, ("auto", "nested", "tables"))
    program = Program(tree, probabilities)
    shown = list(range(len(tree.schema))) if len(tree.schema) <= EVERY_COLUMN else tree.router.used or [0]
    places = [letters(shown.index(source.index)) for source in program.inputs]
    count, values = _input_rows(tree, shown, rows)
    check_limit(count + 1, MOST_ROWS, "rows on a sheet")
    check_limit(tree.n_leaves + 1, MOST_ROWS, "rows on a sheet")
    stepwise = bool(program.tests) and (form == "tables" or not _fits(program, places, count + 1, form))
    outputs = ["prediction", *(f"probability_{label}" for label in tree.classes or () if program.has_probabilities)]
    helpers = [f"code of {source.name}" for source in program.inputs] * stepwise
    helpers += [f"step {step + 1}" for step in range(tree.depth)] * stepwise
    check_limit(len(shown) + len(outputs) + 1 + len(helpers), MOST_COLUMNS, "columns on a sheet")
    check_limit(count * (len(outputs) + 1 + len(helpers)), MOST_FORMULAS, "formulas")

    leaf_column = len(shown) + len(outputs)

    def line(row: int, inputs: Iterable[Any]) -> list[Any]:
        cells, leaf = [f"{place}{row}" for place in places], f"{letters(leaf_column)}{row}"
        answers = (f"=INDEX({_range('Leaves', 1 + k, tree.n_leaves)},{leaf}+1)" for k in range(len(outputs)))
        found = _steps(program, cells, leaf_column + 1, row) if stepwise else [_leaf_formula(program, cells)]
        return [*inputs, *map(Formula, [*answers, *found])]

    book, titles = Book(), [*(tree.schema.names[j] for j in shown), *outputs, "leaf", *helpers]
    fills = [INPUT_FILL] * len(shown) + [ANSWER_FILL] * (len(outputs) + 1)
    sheet = book.add("Rows", titles, (line(row, inputs) for row, inputs in enumerate(values, 2)), fills)
    # An empty row has the answer for "all missing", which is true but would read as clutter.
    faint = FormulaRule([f"COUNTA($A2:${letters(len(shown) - 1)}2)=0"], font=Font(color="D9D9D9"))
    sheet.conditional_formatting.add(f"{letters(len(shown))}2:{letters(len(titles) - 1)}{MOST_ROWS}", faint)

    by_leaf = [range(tree.n_leaves), tree.answers[tree.leaves].tolist()]
    by_leaf += program.probabilities.T.tolist() if program.has_probabilities else []
    book.add("Leaves", ["leaf", *outputs], zip(*by_leaf, strict=True))
    if stepwise:
        _write_tests(book, program)
    book.add("About", ["About this workbook"], ([line] for line in [*program.summary, *ABOUT]))
    return book.content()


def _leaf_formula(program: Program, cells: list[str]) -> str:
    return formulas.nested(program, cells, [str(leaf) for leaf in range(program.tree.n_leaves)])


def _fits(program: Program, places: list[str], last_row: int, form: str) -> bool:
    try:  # with room for the longer addresses of rows that are copied down
        _leaf_formula(program, [f"{place}{max(last_row, 99_999)}" for place in places])
    except LimitError:
        if form == "nested":
            raise
        return False
    return True


def _input_rows(tree: Tree, shown: list[int], rows: Any) -> tuple[int, Iterable[Iterable[Any]]]:
    if isinstance(rows, int | float):
        check_count("rows", rows)
        return int(rows), [[None] * len(shown)] * int(rows)
    table = frames.as_table(rows)
    names = frames.names_of(table) if tree.schema.named else None
    columns: list[list[Any]] = []
    for j in shown:
        column = tree.schema[j]
        if names is not None and column.name not in names and j not in tree.router.used:
            columns.append([None] * table.shape[0])
            continue
        numbers = frames.encode_columns(tree.schema, table, [j])[0].tolist()
        columns.append([column.decode(number) for number in numbers])
        if column.kind == "category" and -1 in numbers:
            (place,) = frames.locate(tree.schema, table, [j])
            given = table.iloc[:, place].tolist() if frames.is_pandas(table) else table[:, place]
            columns[-1] = [str(given[i]) if numbers[i] == -1 else value for i, value in enumerate(columns[-1])]
    return table.shape[0], zip(*columns, strict=True)


def _range(sheet: str, column: int, count: int, first: int = 2) -> str:
    return f"{sheet}!${letters(column)}${first}:${letters(column)}${first + count - 1}"


def _steps(program: Program, cells: list[str], start: int, row: int) -> Iterator[str]:
    """The leaf's formula, then the helpers from column `start`: each input as a number, and each step's test."""
    first_step = start + len(cells)
    yield f"=-1-{letters(first_step + program.tree.depth - 1)}{row}"
    first_key = 2
    for source, cell in zip(program.inputs, cells, strict=True):
        yield _encoded(source, cell, first_key)
        first_key += sum(map(len, source.keys))
    encoded, node = f"${letters(start)}{row}:${letters(first_step - 1)}{row}", "0"
    for step in range(program.tree.depth):
        column, kind, threshold, members, yes, no = (
            f"INDEX({_range('Tests', k, len(program.tests))},{node}+1)" for k in range(1, 7)
        )
        x = f"INDEX({encoded},1,{column})"
        compared = f'IF({x}="",FALSE,{formulas.at_most(x, threshold)}<>{kind})'
        holds = f'IF({kind}={flat.IN_SET},MID({members},{x}+1,1)="1",IF({kind}={flat.IS_MISSING},{x}="",{compared}))'
        yield f"=IF({node}<0,{node},IF({holds},{yes},{no}))"
        node = f"{letters(first_step + step)}{row}"


def _encoded(source: Input, cell: str, first_key: int) -> str:
    blank = formulas.is_blank(source, cell)
    if not source.is_category:
        return f'=IF({blank},"",{formulas.reading(source, cell)}*1)'
    count = sum(map(len, source.keys))
    keys, codes = (_range("Categories", k, count, first_key) for k in (1, 2))
    found = f"SUMPRODUCT(({formulas.is_key(source, cell, keys)})*{codes})" if count else 0
    if source.kind == "flag":  # LibreOffice reads a range of booleans as numbers
        found = "+".join(f"{formulas.is_key(source, cell, formulas.literal(k))}*{n}" for k, n in flat.codes(source))
    return f"=IF({blank},{flat.MISSING_CODE},MAX({flat.UNSEEN_CODE},{found}))"


def _write_tests(book: Book, program: Program) -> None:
    tables = flat.flatten(program)
    check_limit(max(len(s.keys) for s in program.inputs), MOST_TEXT - flat.FIRST_CODE, "categories in a column")
    columns = (
        range(len(tables.kinds)),
        [column + 1 for column in tables.columns],
        tables.kinds,
        [
            None if kind > flat.ABOVE else formulas.holdable(t)
            for kind, t in zip(tables.kinds, tables.thresholds, strict=True)
        ],
        [mask or None for mask in flat.masks(program)],
        tables.yes,
        tables.no,
    )
    titles = ["test", "input", "kind (0: <=, 1: >, 2: missing, 3: set)", "threshold", "members by code", "yes", "no"]
    book.add("Tests", titles, zip(*columns, strict=True))
    # Numbers are turned to text by the spreadsheet itself, so with its own decimal mark.
    keys = [
        (source.name, Formula(f'={formulas.literal(key)}&""') if source.kind == "code" else key, code)
        for source in program.inputs
        for key, code in flat.codes(source)
    ]
    check_limit(len(keys) + 1, MOST_ROWS, "rows on a sheet")
    book.add("Categories", ["column", "category", "code"], keys)
