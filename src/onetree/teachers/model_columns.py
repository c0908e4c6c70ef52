"""Which columns a model takes, and of what kind, from what it knows itself and from example rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from onetree.data import frames, series, zones
from onetree.data.schema import UNSEEN, Column, Schema, plain
from onetree.errors import ModelError, OneTreeError
from onetree.teachers.adapters import adapted
from onetree.teachers.parts import take_apart
from onetree.teachers.preprocessing import Sources, Trace, dropped_columns
from onetree.teachers.readers import reader_for
from onetree.teachers.readers.base import ModelReader
from onetree.teachers.vectorisers import (
    Vectoriser,
    find_vectorisers,
    hidden_vectoriser_error,
    takes_bare_texts,
    text_column_name,
)


@dataclass
class ModelInputs:
    """What a model says of its own columns. The keys are positions in its order."""

    names: list[str] | None
    count: int | None
    categories: dict[int, tuple | None]  # None where it does not know their values
    typed: dict[int, tuple]  # those that it needs as pandas categories, in this order
    wants_none: set[int]
    numbers: set[int]  # those that must be numbers
    is_native: bool  # a boosting library gets the rows directly
    has_user_code: bool  # the rows meet code that may need the very type of frame that it was written for
    computes: bool  # the preprocessing does arithmetic, which rounds as the dtype of the rows does
    dates: set[int] = field(default_factory=set)
    texts: set[int] = field(default_factory=set)  # those that must be text, even where it looks like a number
    sources: Sources = field(default_factory=list)  # where each column of a pipeline's first step is among these
    vectorisers: list[Vectoriser] = field(default_factory=list)

    def vectorisers_of(self, j: int) -> list[Vectoriser]:
        """Those that read a column. One that an encoder knows too counts as categories."""
        own = [one for one in self.vectorisers if one.column == j or (one.column is None and one.earlier is None)]
        return [] if j in self.categories else own


def inputs_of(steps: list[Any], reader: ModelReader, table: Any, given: Schema | None = None) -> ModelInputs:
    steps, reader = _innermost(steps, reader)
    first = ModelReader(steps[0]) if steps else reader
    names, count = first.names(table), first.count
    sources: Sources = list(range(count or 0))
    if names:
        spare = _spare_columns(names, dropped_columns(steps[0]), table, given) if steps else set()
        places = {name: j for j, name in enumerate(name for name in names if name not in spare)}
        sources = [places.get(name) for name in names] if spare else list(range(len(names)))
        names = [name for name in names if name not in spare]
        count = len(names)
    vectorisers = find_vectorisers(steps, sources)
    if takes_bare_texts(vectorisers):
        name = text_column_name(table, given)
        names, count, sources = None if name is None else [name], 1, [0]
    trace = Trace(steps + reader.steps, sources)
    if reader.takes_numbers and not (steps and reader.is_native):
        trace.numbers |= {j for j in trace.output if j is not None}
    if steps:
        return ModelInputs(
            names=names,
            count=count,
            categories=dict(trace.categories),
            typed={},
            wants_none=trace.wants_none,
            numbers=trace.numbers - set(trace.categories),
            is_native=False,
            has_user_code=trace.has_user_code,
            computes=trace.computes,
            dates=trace.dates,
            texts={one.column for one in vectorisers if one.column is not None},
            sources=sources,
            vectorisers=vectorisers,
        )
    if frames.is_pandas(table) and count:
        by_tree = given is not None and len(given) == count and set(given.names) <= set(map(str, table.columns))
        table = _own_columns(names or (given.names if given and by_tree else None), count, table)
    typed = reader.categories(table)
    categories = {**trace.categories, **reader.plain_categories(), **typed}
    return ModelInputs(
        names=names,
        count=count,
        categories=categories,
        typed=typed,
        wants_none=trace.wants_none,
        numbers=trace.numbers - set(categories),
        is_native=reader.is_native,
        has_user_code=type(reader) is ModelReader and not type(reader.model).__module__.startswith("sklearn."),
        computes=False,
        texts=reader.text_columns(),
    )


def _innermost(steps: list[Any], reader: ModelReader) -> tuple[list[Any], ModelReader]:
    """Look through the wrappers that change the answers, but hand the rows on as they are."""
    while (inner := getattr(reader.model, "calibrated_classifiers_", None)) or hasattr(reader.model, "regressor_"):
        parts = take_apart(inner[0].estimator if inner else reader.model.regressor_)
        steps, reader = steps + parts.steps, reader_for(parts.final)
    return steps, reader


def _spare_columns(names: list[str], dropped: set[int], table: Any, given: Schema | None) -> set[str]:
    """The dropped columns to do without. Text among them is often an identifier, which no tree may test or store."""
    if given is not None:
        wanted = set(given.names)
    elif frames.is_pandas(table):
        wanted = {str(name) for name, dtype in table.dtypes.items() if dtype.kind not in "OSU"}
    else:
        return set()
    held = given.names if given is not None else frames.names_of(table) or []
    is_by_name = set(held) >= {name for j, name in enumerate(names) if j not in dropped}
    return {names[j] for j in dropped} - wanted if is_by_name and len(dropped) < len(names) else set()


def _own_columns(names: list[str] | None, count: int, table: Any) -> Any:
    if not frames.is_pandas(table) or names is None or table.columns.equals(pd.RangeIndex(count)):
        if table.shape[1] != count:
            hint = " It knows no column names, so give just its columns, in its order." if names is None else ""
            raise OneTreeError(f"The model takes {count} columns, but the rows have {table.shape[1]}.{hint}")
        return table
    return table.iloc[:, frames.locate(Schema(tuple(map(Column, names))), table, range(count))]


def schema_of(inputs: ModelInputs, table: Any, given: Schema | None) -> Schema:
    """The model's columns in its order. A given schema keeps its codes, and gains the categories that it lacks."""
    if given is not None:
        columns = [_extend(column, inputs.categories.get(j)) for j, column in enumerate(given)]
        for j, column in enumerate(given):
            # A tree lists no categories of a column that it does not test, but the model may need them.
            if column.kind == "category" and not column.categories and table is not None:
                columns[j] = _extend(columns[j], _categories_in(table, given, j))
            if column.kind == "category" and not columns[j].categories:
                if table is None and inputs.categories.get(j) is None:
                    raise ModelError(f"Neither tree nor model lists the categories of {column.name!r}. Give rows too.")
                columns[j] = _extend(column, (column.unseen_value,))  # any value will do
        return replace(given, columns=tuple(columns))
    if table is None:
        return _without_rows(inputs)
    if inputs.count:
        table = _own_columns(inputs.names, inputs.count, table)
    names = inputs.names or frames.names_of(table)
    if inputs.names and frames.is_pandas(table):
        table = table.set_axis(names, axis=1)
    coded = {names[j] if names else f"x{j}" for j in inputs.categories}
    found = frames.infer_schema(table, names, coded)
    columns = list(found)
    for j, column in enumerate(found):
        if inputs.vectorisers_of(j):
            columns[j] = replace(column, kind="category", ordered=False, is_text=True)
        elif j in inputs.categories:
            columns[j] = _with_own_categories(column, inputs.categories[j] or ())
        elif j in inputs.numbers | inputs.dates and column.kind == "category" and not _is_flag(table, j):
            columns[j] = Column(column.name, "date" if j in inputs.dates else "number")
            [numbers] = frames.encode_columns(replace(found, columns=tuple(columns)), table, [j])  # names other text
            columns[j] = replace(columns[j], has_missing=bool(np.isnan(numbers).any()))
            if j in inputs.dates:
                columns[j] = replace(columns[j], zone=zones.zone_of(column.categories))
        elif column.kind == "category" and frames.is_pandas(table):
            [place] = frames.locate(found, table, [j])
            columns[j] = series.with_hidden_kind(column, table.iloc[:, place])
    return replace(found, columns=tuple(columns))


def _with_own_categories(column: Column, own: tuple) -> Column:
    """The model's categories, then any others of the rows. Ordered ones keep the order that the rows give them."""
    of_rows = tuple(_whole(value) for value in column.categories)
    united = _extend(Column(column.name, "category", tuple(map(plain, own))), of_rows)
    if column.ordered and len(united.categories) == len(of_rows):
        return replace(column, categories=tuple(united.decode(united.find(value)) for value in of_rows))
    return replace(column, kind="category", categories=united.categories, ordered=False)


def _categories_in(table: Any, schema: Schema, j: int) -> tuple:
    if frames.is_pandas(table) and schema.named and schema[j].name not in (frames.names_of(table) or ()):
        return ()
    (place,) = frames.locate(schema, table, [j])
    values = table.iloc[:, [place]] if frames.is_pandas(table) else table[:, [place]]
    names = frames.names_of(values) or ["x0"]
    return tuple(map(_whole, frames.infer_schema(values, categorical=names)[0].categories))


def _is_flag(table: Any, j: int) -> bool:
    return (table.dtypes.iloc[j] if frames.is_pandas(table) else table.dtype).kind == "b"


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _extend(column: Column, values: tuple | None) -> Column:
    if column.kind != "category" or not values:
        return column
    new = [plain(value) for value in values if column.find(plain(value)) == UNSEEN]
    # A category that comes last only because it is new has no place in an order.
    return replace(column, categories=(*column.categories, *new), ordered=column.ordered and not new)


def _without_rows(inputs: ModelInputs) -> Schema:
    if not inputs.count or not all(inputs.categories.values()):
        raise ModelError(f"The model does not know its {'categories' if inputs.count else 'columns'}. Give rows too.")
    names = inputs.names or [f"x{j}" for j in range(inputs.count)]
    columns = (_known(inputs, j, name) for j, name in enumerate(names))
    return Schema(tuple(columns), named=inputs.names is not None)


def model_names(model: Any, header: Sequence[str] = ()) -> list[str] | None:
    """The columns that a model was fitted on, if it knows. Those that LightGBM rewrote are spelt as in `header`."""
    parts = take_apart(adapted(model))
    if not (reader := reader_for(parts.final)).is_fitted:
        return None
    steps, reader = _innermost(parts.steps, reader)
    return (ModelReader(steps[0]) if steps else reader).names(pd.DataFrame(columns=list(header)))


def rows_for(model: Any, X: Any) -> Any:
    """Flat texts as a table of one column, if the model takes such texts. Any other X is returned as it is."""
    if not frames.is_flat_text(X):
        return X
    parts = take_apart(model)
    vectorisers = find_vectorisers(_innermost(parts.steps, reader_for(parts.final))[0], [])
    if takes_bare_texts(vectorisers):
        return frames.text_frame(X)
    if (error := hidden_vectoriser_error(vectorisers)) is not None:
        raise error
    return X


def known_columns(model: Any, header: Sequence[str] = ()) -> list[Column]:
    """The category and date columns that a model knows by name, so that a file can be read as it was for fitting."""
    parts = take_apart(adapted(model))
    if not reader_for(parts.final).is_fitted:
        return []
    try:
        inputs = inputs_of(parts.steps, reader_for(parts.final), None)
    except OneTreeError:
        return []  # it needs rows to tell, and is asked again with them
    columns = (_known(inputs, j, name) for j, name in enumerate(model_names(model, header) or ()))
    return [column for column in columns if column.kind != "number"]


def _known(inputs: ModelInputs, j: int, name: str) -> Column:
    if values := inputs.categories.get(j):
        return Column(name, "category", tuple(map(plain, values)))
    if j in inputs.texts:  # a file's column is read as text if its known categories are text, so one stands in
        return Column(name, "category", ("(any text)",))
    return Column(name, "date" if j in inputs.dates else "number")


def example_row(schema: Schema) -> pd.DataFrame:
    """One row with the dtypes that a schema suggests."""
    ones = {"number": np.ones(1), "date": np.zeros(1, "datetime64[us]"), "duration": np.zeros(1, "timedelta64[us]")}
    row = pd.DataFrame(
        {c.name: pd.Series(c.categories).head(1) if c.kind == "category" else ones[c.kind] for c in schema}
    )
    return row.assign(**{c.name: series.in_zone(row[c.name], c.zone) for c in schema if c.zone})
