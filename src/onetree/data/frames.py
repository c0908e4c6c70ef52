"""Any in-memory table to a matrix. pandas is imported only for input that is not a plain array."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from onetree import threads
from onetree.data.schema import Column, Schema, is_missing, name_of
from onetree.data.series import count_missing, infer_column, match_categories, to_numbers
from onetree.data.unknowns import ColumnUnknowns, Unknowns
from onetree.data.words import tidy
from onetree.errors import LimitError, OneTreeError, unknown

MAX_CELLS = 2_000_000_000  # rows times columns in one matrix: 16 GB
MARK_ROWS = 200  # the rows that show a table's decimal mark


def is_pandas(X: Any) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def is_sparse(X: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def as_table(X: Any) -> Any:
    """X as a pandas frame, a 2-D array or a CSR matrix. One row (a mapping, Series or flat list) becomes a table."""
    if is_pandas(X) or (type(X) is np.ndarray and X.ndim == 2):
        return X
    if is_sparse(X):
        return X.tocsr()
    import narwhals as nw
    import pandas as pd

    if isinstance(X, pd.Series):
        return pd.DataFrame([X.to_dict()])
    if isinstance(X, Mapping):
        return pd.DataFrame(X if any(np.ndim(value) for value in X.values()) else [X])
    if isinstance(X, list | tuple):
        if X and isinstance(X[0], Mapping):
            return pd.DataFrame(list(X))
        if any(getattr(row, "ndim", 1) > 1 for row in X[:2]):
            raise OneTreeError(f"Expected one table of rows and columns, not a {type(X).__name__} of tables.")
        X = np.array(X, dtype=object)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return _to_pandas(frame.collect() if isinstance(frame, nw.LazyFrame) else frame)
    array = np.asarray(X)
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.ndim not in (1, 2):
        raise OneTreeError(f"Expected a table of rows and columns, not {type(X).__name__} of shape {array.shape}.")
    return np.atleast_2d(array)


def is_flat_text(X: Any) -> bool:
    """Whether X is a flat list, array or Series of strings. That may be one row, or a column of texts."""
    if not isinstance(X, list | tuple) and len(getattr(X, "shape", ())) != 1:
        return False
    first = list(islice(X, MARK_ROWS))
    is_text = (isinstance(value, str) or (not hasattr(value, "__len__") and is_missing(value)) for value in first)
    return bool(first) and all(is_text)


def text_frame(texts: Any, name: str | None = None) -> Any:
    """Flat texts as a frame of one column. By default it has the name of their Series, or "text"."""
    import pandas as pd

    if name is None:
        name = own if isinstance(own := getattr(texts, "name", None), str) and own else "text"
    return pd.DataFrame({name: texts if isinstance(texts, pd.Series) else pd.Series(list(texts), dtype=object)})


def rows_for_schema(schema: Schema, X: Any) -> Any:
    """Where the only column is text, flat strings are a row each. Any other X is returned as it is."""
    if len(schema) > 1 or not schema[0].is_text or not is_flat_text(X):
        return X
    is_one_row = hasattr(X, "iloc") and schema.names[0] in X.index
    return X if is_one_row else text_frame(X, schema.names[0])


def _to_pandas(frame: Any) -> Any:
    """A narwhals frame for pandas, without rounding the large whole numbers of a column that has gaps."""
    import narwhals as nw
    import pandas as pd

    table = frame.to_pandas()
    for j, (name, dtype) in enumerate(frame.schema.items()):
        values = table.iloc[:, j]
        if dtype.is_integer() and values.dtype.kind == "f" and values.abs().max() >= 2**53:
            whole = frame[name].fill_null(0).to_numpy()
            table.isetitem(j, pd.arrays.IntegerArray(whole, values.isna().to_numpy(copy=True)))
        elif dtype == nw.Enum:
            table.isetitem(j, values.cat.set_categories(list(dtype.categories), ordered=True))
    return table


def take(table: Any, rows: np.ndarray | slice) -> Any:
    """Some rows of what `as_table` gave."""
    return table.iloc[rows] if is_pandas(table) else table[rows]


def refuse_empty(table: Any) -> None:
    if 0 in table.shape:
        raise OneTreeError(f"The table has no {'rows' if table.shape[0] == 0 else 'columns'}.")


def names_of(table: Any) -> list[str] | None:
    return (
        [name if type(name) is str else name_of(name) for name in table.columns.tolist()] if is_pandas(table) else None
    )


def locate(schema: Schema, table: Any, wanted: Iterable[int]) -> list[int]:
    """Where the wanted columns of the schema stand in the table: by name where both have names."""
    names = names_of(table)
    if names is None or (not schema.named and len(names) == len(schema) and set(names).isdisjoint(schema.names)):
        if table.shape[1] != len(schema):
            raise OneTreeError(f"Expected {len(schema)} columns, but the rows have {table.shape[1]}.")
        return list(wanted)
    places = {name: place for place, name in enumerate(names)}
    needed = [schema.names[j] for j in wanted]
    if len(places) < len(names):
        _refuse_repeats([name for name in names if name in needed])
    for name in needed:
        if name not in places:
            alike = [place for place, own in enumerate(names) if _bare(own) == _bare(name) and own not in schema.names]
            if len(alike) != 1:
                raise unknown("column", name, names)
            places[name] = alike[0]
    return [places[name] for name in needed]


def _bare(name: str) -> str:
    """A name without what a trip through a file changes: stray spaces, and the quotes in ('a', '1')."""
    return name.replace("'", "") if name.startswith("(") else tidy(name)


def infer_schema(X: Any, names: Sequence[str] | None = None, categorical: Collection[str] = ()) -> Schema:
    """Read the kinds and categories off a table.

    `names` picks and orders a frame's columns, or names an array's. `categorical` marks number columns that are codes.
    """
    table = as_table(X)
    refuse_empty(table)
    given = list(names) if names is not None else names_of(table)
    names = given or [f"x{j}" for j in range(table.shape[1])]
    _refuse_repeats(names)
    places = locate(Schema(tuple(map(Column, names))), table, range(len(names)))
    table = _dense(table)
    columns = (
        infer_column(name, _values(table, place), name in categorical)
        for name, place in zip(names, places, strict=True)
    )
    return Schema(tuple(columns), named=given is not None)


# A column as it stands in a matrix, with the counts of its categories unless each value that is there matched exactly.
Matched = tuple[np.ndarray, ColumnUnknowns | None]


def encode_columns(schema: Schema, table: Any, wanted: Sequence[int]) -> list[np.ndarray]:
    """The wanted columns as arrays of numbers. Those that already are numbers are not copied."""
    return [numbers for numbers, _ in match_columns(schema, table, wanted)]


def count_matched(schema: Schema, wanted: Sequence[int], matched: Sequence[Matched]) -> Unknowns:
    """`count_unknowns`, from what `match_columns` gave."""
    counts = (
        count_missing(schema[j], numbers) if own is None else own
        for j, (numbers, own) in zip(wanted, matched, strict=True)
    )
    return Unknowns(tuple(counts))


def count_unknowns(schema: Schema, X: Any, wanted: Sequence[int]) -> Unknowns:
    """How many values of each wanted column are unseen, newly missing or matched loosely."""
    return count_matched(schema, wanted, match_columns(schema, as_table(X), wanted))


def match_columns(schema: Schema, table: Any, wanted: Sequence[int]) -> list[Matched]:
    places, shown = locate(schema, table, wanted), cache(partial(decimal_mark, table))
    if is_sparse(table):
        table, places = _dense(table[:, places]), list(range(len(places)))
    pairs = ((schema[j], _values(table, place)) for j, place in zip(wanted, places, strict=True))
    return [
        match_categories(column, values) if column.kind == "category" else (to_numbers(column, values, shown), None)
        for column, values in pairs
    ]


def encode(schema: Schema, X: Any, *, narrow: bool = False, n_jobs: int | None = 1) -> np.ndarray:
    """X as a matrix, in column-major order. If `narrow`, it is float32 where that loses nothing."""
    table = as_table(X)
    _check_size(table.shape[0], len(schema))
    columns = encode_columns(schema, table, range(len(schema)))
    is_narrow = narrow and all(np.can_cast(values.dtype, np.float32) for values in columns)
    matrix = np.empty((table.shape[0], len(schema)), np.float32 if is_narrow else float, order="F")

    def copy(rows: slice) -> None:
        for j, values in enumerate(columns):
            matrix[rows, j] = values[rows]

    is_by_column = all(values.flags.c_contiguous for values in columns)  # or else a block of rows must stay in cache
    threads.run(copy, threads.blocks(len(matrix), 65536 if is_by_column else 4096), n_jobs)
    return matrix


def _refuse_repeats(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise OneTreeError(f"{count} columns are named {name!r}. Give each its own name.")


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise LimitError(f"{rows:,} rows by {columns:,} columns is past the limit of {MAX_CELLS:,} cells in memory.")


def _dense(table: Any) -> Any:
    if not is_sparse(table):
        return table
    _check_size(*table.shape)
    return table.toarray(order="F")


def _values(table: Any, place: int) -> Any:
    return table.iloc[:, place] if is_pandas(table) else table[:, place]


def decimal_mark(table: Any) -> str | None:
    """The decimal mark that the text in a table's first rows shows, if any."""
    from onetree.data.text_parsing import table_mark

    head = take(table, slice(MARK_ROWS))
    columns = (_values(head, place).tolist() for place in range(head.shape[1]))
    return table_mark({value for value in column if isinstance(value, str)} for column in columns)
