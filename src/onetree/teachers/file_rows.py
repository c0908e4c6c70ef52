"""A file's rows as a model is to be given them: as pandas reads them, unless the model shows otherwise."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from onetree.data import series
from onetree.data.files import read_names
from onetree.data.files.cells import match_names
from onetree.data.files.header import has_no_header
from onetree.data.files.table_reader import TableReader
from onetree.data.paths import find_files, format_of
from onetree.data.schema import Column, Schema
from onetree.data.sources import Files
from onetree.errors import OneTreeError
from onetree.teachers.model_columns import known_columns, model_names
from onetree.teachers.teacher import Teacher, make_teacher

TRIAL_ROWS = 200
MOST_TRIALS = 8


def model_rows(
    model: Any, path: Any, also: Sequence[Column | str] = (), schema: Schema | None = None, output: Any = None
) -> Files:
    """The model's columns of a file, and those in `also`. `schema` is that of a tree that is to get the same rows."""
    model = model.model if isinstance(model, Teacher) else model
    others = [column.name if isinstance(column, Column) else column for column in also]
    own = model_names(model)
    found = read_names(path, [*(own or (schema.names if schema else ())), *others])
    own = own and model_names(model, found)  # LightGBM rewrites names, and the tree should have the file's
    known = {column.name: column for column in known_columns(model, found)}
    known |= {column.name: column for column in also if isinstance(column, Column) and column.zone}
    spelt_as = [column for column in known.values() if column.kind == "category"]
    if schema is not None and not schema.named:
        return Files(path, schema, also, keep=())
    if schema is not None:
        # A later model may take columns that the tree's own did not.
        columns: dict[str, Column | str] = {name: known.get(name, name) for name in own or ()}
        columns |= {column.name: _united(column, known.get(column.name)) for column in schema}
        aliases = {column.name: column.aliases for column in schema}  # `fit` has told of those already
        spelt_as = [replace(column, aliases=aliases.get(column.name, ())) for column in spelt_as]
        return Files(path, list(columns.values()), also, keep=(), spelt_as=spelt_as)
    if own and (len(match_names(found, own)) == len(own) or (has_no_header() and len(found) - len(others) == len(own))):
        names = own
    else:  # a name of ours, in another case, stands for the file's
        spellings = match_names(found, [*known, *others])
        names = [spellings.get(name, name) for name in found]
    files = Files(path, [known.get(name, name) for name in names], also, keep=(), spelt_as=spelt_as)
    return _with_needed_kinds(partial(make_teacher, model, output=output), files, [] if own else others)


def _united(of_tree: Column, of_model: Column | None) -> Column:
    """The tree's column with the model's categories too, since a saved tree lists none for a column it never tests."""
    if of_model is None or of_tree.kind != "category":
        return of_tree
    return replace(of_tree, categories=tuple(dict.fromkeys([*of_tree.categories, *of_model.categories])))


def _with_needed_kinds(wrap: Callable[[Any], Teacher], files: Files, spare: list[str]) -> Files:
    """Convert the numbers and dates that pandas leaves as text, such as "12%", unless the model takes them as text."""
    reader = TableReader(files.path, files.schema, files.also, files.keep)
    kinds, has_decimal_commas = reader.hidden_kinds()
    if not kinds:
        return files
    offsets = {name: reader.written_zones(name) for name, kind in kinds.items() if kind == "date"}
    columns = {name: Column(name, kind, zone=_zone(offsets.get(name, set()))) for name, kind in kinds.items()}

    def converting(names: Sequence[str]) -> Files:
        wanted = [columns[str(own)] if own in names else own for own in files.schema or ()]
        return replace(files, schema=wanted)

    every, numbers = list(kinds), [name for name, kind in kinds.items() if kind == "number"]
    # The user would have told pandas of decimal commas, and it finds the dates of a workbook by itself.
    is_delimited = format_of(find_files(files.path)[0]) == "delimited"
    first = every if not is_delimited else numbers if has_decimal_commas else []
    choices = [first, every, numbers, [name for name in every if name not in numbers]]
    choices += [[name for name in every if name != left] for left in every]
    for names in list(dict.fromkeys(map(tuple, choices)))[:MOST_TRIALS]:
        unnamed = [name for name in names if len(offsets.get(name, ())) > 1]
        trial = partial(_trial, wrap, converting(names), unnamed)
        schema = trial(spare) or (trial([]) if spare else None)
        if schema is not None:
            # The teacher would convert these itself, but the reader knows the file's notation and its rows' numbers.
            more = [own.name for own in schema if own.name in kinds and own.kind != "category" and not own.notation]
            return converting([*names, *more])
    return converting(every)


def _zone(offsets: set[str | None]) -> str | None:
    return "UTC" if len(offsets) > 1 else next(iter(offsets), None)


def _trial(wrap: Callable[[Any], Teacher], files: Files, unnamed: list[str], spare: list[str]) -> Schema | None:
    """The model's columns, if it answers for the first rows. `unnamed` are the dates whose zone the file has lost."""
    try:
        rows = files.example().drop(columns=spare, errors="ignore").iloc[:TRIAL_ROWS]
        teacher = wrap(rows)
        answers = teacher.ask(rows)
    except OneTreeError:
        return None
    for name in (name for name in unnamed if name in rows):
        for zone in "+11:30", "-11:30":
            elsewhere = rows.assign(**{name: series.in_zone(rows[name], zone)})
            pairs: Any = zip(wrap(elsewhere).ask(elsewhere), answers, strict=True)
            if not all(np.array_equal(*pair) for pair in pairs):
                raise OneTreeError(
                    f"{files.path}: The model's answers depend on the time zone of {name!r}, and the file has only "
                    "offsets from UTC, which differ. Save the table as Parquet, which keeps the zone."
                )
    return teacher.schema
