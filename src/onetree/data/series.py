"""One column of a table in memory: its kind, its entries in a matrix, and how well its values match."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onetree.data import zones
from onetree.data.schema import UNSEEN, Column, Notation, plain
from onetree.data.unknowns import ColumnUnknowns
from onetree.errors import OneTreeError

FEW_TEXTS = 12  # up to this many distinct texts are categories, whatever they look like


def infer_column(name: str, values: Any, is_code: bool) -> Column:
    """The kind and categories that a column's values show. If `is_code`, numbers are categories."""
    if _is_plain(values, "iuf") and not is_code:
        return Column(name, has_missing=values.dtype.kind == "f" and bool(np.isnan(np.asarray(values).min())))
    import pandas as pd

    series = pd.Series(values)
    has_missing = bool(series.isna().any())
    if isinstance(series.dtype, pd.CategoricalDtype):
        categories = tuple(map(plain, series.cat.categories))
        return Column(name, "category", categories, has_missing, ordered=bool(series.cat.ordered))
    content = pd.api.types.infer_dtype(series.dropna())
    if content in ("datetime64", "datetime", "date"):
        known = series.dropna()
        zone = zones.zone_of(known if known.dtype == object else known.head(1))
        return Column(name, "date", has_missing=has_missing, zone=zone)
    if content in ("integer", "floating", "mixed-integer-float", "decimal", "empty") and not is_code:
        return Column(name, has_missing=has_missing)
    if content in ("timedelta64", "timedelta"):
        return Column(name, "duration", has_missing=has_missing)
    if content == "complex":
        raise OneTreeError(f"Column {name!r} holds complex numbers. Give its real and imaginary parts as two columns.")
    found = dict.fromkeys(map(plain, _factorize(name, series)[1]))
    return Column(name, "category", tuple(sorted(found, key=lambda v: (isinstance(v, str), v))), has_missing)


def with_hidden_kind(column: Column, values: Any) -> Column:
    """The column as numbers, dates or durations, if it is text only because pandas does not read their notation.

    A few distinct texts remain categories, as do plain numbers, which someone must have made text on purpose.
    """
    if len(column.categories) <= FEW_TEXTS or not all(isinstance(text, str) for text in column.categories):
        return column
    import pyarrow as pa

    from onetree.data import text_parsing
    from onetree.data.files import converters

    texts = pa.array(column.categories, pa.large_string())
    kind: Any = converters.kind_of(texts)[0]
    if values.dtype == "category" or kind in ("text", "boolean") or converters.pandas_kind(texts) == "number":
        return column
    parser = text_parsing.parser_for(kind, None)
    try:
        numbers = text_parsing.as_numbers(parser(list(map(str, column.categories))))
    except text_parsing.BadCell:
        return column
    has_missing = column.has_missing or bool(np.isnan(numbers).any())
    zone = zones.zone_of(column.categories) if kind == "date" else None
    return Column(column.name, kind, has_missing=has_missing, notation=parser.notation or Notation(), zone=zone)


def match_categories(column: Column, values: Any) -> tuple[np.ndarray, ColumnUnknowns | None]:
    """The codes, and the counts unless every value that is there matches exactly."""
    if values.dtype.name == "category" and len(values.dtype.categories) <= len(values):
        codes, distinct = values.array.codes.astype(np.intp), values.dtype.categories.tolist()
        found = [column.find(value) for value in distinct]
        if UNSEEN not in found:  # or else only those that occur may count
            return np.array([*found, np.nan], float).take(codes), None
    codes, distinct = _factorize(column.name, values)
    distinct = distinct.tolist()
    matches = [column.match(value) for value in distinct]
    numbers = np.array([*(number for number, _ in matches), np.nan], float)[codes]
    if all(number != UNSEEN and not is_loose for number, is_loose in matches):
        return numbers, None
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1).tolist()
    return numbers, count_matches(column, [None, *distinct], [(np.nan, False), *matches], counts)


def count_matches(
    column: Column, values: Sequence[Any], matches: Sequence[tuple[float, bool]], counts: Sequence[int]
) -> ColumnUnknowns:
    """The counts for some values, given what `Column.match` made of each and how often it occurs."""
    is_category = column.kind == "category"
    unseen = [i for i, (number, _) in enumerate(matches) if is_category and number == UNSEEN]
    loose = [i for i, (_, is_loose) in enumerate(matches) if is_loose]
    missing = sum(count for (number, _), count in zip(matches, counts, strict=True) if number != number)
    rows, n_unseen = sum(counts), sum(counts[i] for i in unseen)
    return ColumnUnknowns(
        column.name,
        rows,
        unseen=n_unseen,
        missing=0 if column.has_missing else missing,
        loose=sum(counts[i] for i in loose),
        known=rows - n_unseen - missing,
        unseen_example=plain(values[unseen[0]]) if unseen else None,
        loose_example=(plain(values[loose[0]]), column.decode(matches[loose[0]][0])) if loose else None,
    )


def count_missing(column: Column, numbers: np.ndarray) -> ColumnUnknowns:
    # The least value is NaN if any is, and is found without making an array.
    has_gaps = numbers.dtype.kind == "f" and len(numbers) and np.isnan(numbers.min())
    missing = int(np.count_nonzero(np.isnan(numbers))) if has_gaps else 0
    new = 0 if column.has_missing else missing
    return ColumnUnknowns(
        column.name, len(numbers), missing=new, known=len(numbers) - missing * (not column.knows_missing)
    )


def respell(column: Column, values: Any) -> Any:
    """A pandas column with each value as the category that it matches, or as missing. Unseen values stay."""
    import pandas as pd

    codes, distinct = _factorize(column.name, values)
    matched = [(value, column.encode(value)) for value in distinct.tolist()]
    meant = [value if code == UNSEEN else np.nan if code != code else column.decode(code) for value, code in matched]
    return pd.Series(np.array([*meant, np.nan], object)[codes], values.index, name=values.name).infer_objects()


def to_numbers(column: Column, values: Any, shown: Callable[[], str | None] = lambda: None) -> np.ndarray:
    """A column of numbers, dates or durations as it stands in a matrix. Text is read as in a file.

    `shown` gives the decimal mark of the table's other columns.
    """
    if column.kind == "number" and _is_plain(values, "iufb"):
        return np.asarray(values)
    if column.kind == "number" and values.dtype.kind in "iufb":
        return values.to_numpy(dtype=float, na_value=np.nan)
    if column.kind == "date" and (_is_plain(values, "M") or hasattr(values.dtype, "tz")):
        return (np.asarray(values, "datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    if column.kind == "duration" and _is_plain(values, "m"):
        return np.asarray(values).astype("timedelta64[us]") / np.timedelta64(1, "s")
    codes, distinct = _factorize(column.name, values)
    distinct = distinct.tolist()
    numbers = np.array([*(np.nan if isinstance(value, str) else column.encode(value) for value in distinct), np.nan])
    if places := [place for place, value in enumerate(distinct) if isinstance(value, str)]:
        numbers[places] = column.parse([distinct[place] for place in places], shown)
    return numbers[codes]


def in_zone(moments: Any, zone: str | None) -> Any:
    """Dates as a pandas column in a time zone, or with none. Those that come with no zone are in UTC."""
    import pandas as pd

    return pd.to_datetime(pd.Series(moments), utc=True).dt.tz_convert(zone and zones.rules_of(zone))


def _is_plain(values: Any, kinds: str) -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in kinds


def _factorize(name: str, values: Any) -> tuple[np.ndarray, Any]:
    import pandas as pd

    try:
        return pd.factorize(values)
    except (TypeError, NotImplementedError):
        raise OneTreeError(f"Column {name!r} holds lists or other nested values, not one value per row.") from None
