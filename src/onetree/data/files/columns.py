"""Giving a column its kind: the schema's, or the one that its cells show. Every batch gets the same dtype."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from onetree.data.files import values
from onetree.data.files.cells import Cells, fold
from onetree.data.schema import Column
from onetree.errors import OneTreeError

Convert = Callable[[pa.Array], Any]  # gives what a pandas frame takes as a column
SAMPLE = 2000  # distinct texts that decide a column's kind
_CODE = re.compile(r"0[0-9]{2,}|[0-9]{17,}")  # as a number, it would lose its zeros or its last digits
_EMPTY = pa.array(["", "NA", "N/A", "n/a", "?", "null", "NULL"])


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def flat(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    array = array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array
    array = array.cast(pa.large_string()) if is_text(array.type) else array
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def convert(cells: Cells, name: str, converter: Convert, advice: str = "") -> Any:
    array = flat(cells.table[name])
    try:
        return converter(array)
    except values.OddCell as odd:
        value = array.dictionary_encode().dictionary[odd.place]
        row = cells.rows[pc.index(array, value).as_py()]
        raise OneTreeError(f"Row {row}, column {name!r}: {str(value)[:80]!r} {odd.problem}.{advice}") from None


def number_style(cells: Cells) -> Callable[[], values.Numbers]:
    """Makes the number parser for a column of this file. Its other columns settle what 1,234 and 1.234 mean."""
    found = set()
    for column in cells.head(200).table.columns:
        if is_text(column.type):
            texts = [fold(text) for text in pc.unique(column).drop_null().to_pylist()]
            if sum(bool(values.marks(text)) for text in texts) > len(texts) / 2:
                found.add(values.decimal_mark(texts))
    found.discard(None)
    usual = found.pop() if len(found) == 1 else "." if cells.separator == "," else None
    return lambda: values.Numbers(usual, cells.separator)


def _texts(array: pa.Array) -> pd.Series:
    """Missing text is NaN, as `read_csv` gives it. Under pandas 2 Arrow gives None, another category to an encoder."""
    texts = array.to_pandas()
    return texts.where(texts.notna(), np.nan) if texts.dtype == object else texts


def as_given(array: pa.Array) -> Any:
    """A column that is only passed through. Whole numbers stay whole beside a missing one."""
    if is_text(array.type):
        return _texts(pc.if_else(pc.equal(array, ""), None, array))
    if pa.types.is_integer(array.type):
        return array.to_pandas(types_mapper=lambda kind: pd.UInt64Dtype() if kind == pa.uint64() else pd.Int64Dtype())
    return array.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get, date_as_object=False)


def for_column(column: Column, kind: pa.DataType, numbers: values.Numbers) -> Convert:
    """The converter to a kind that is known."""
    if column.kind == "category":
        if not column.categories:
            return _distinct(values.Words([]), str) if is_text(kind) else for_type(kind)
        categories = values.Categories(column.categories)
        return _distinct(categories, str if categories.are_text else object)
    if column.kind == "number":
        return for_type(kind) if _is_number(kind) else lambda array: _numbers(array.cast(pa.large_string()), numbers)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return as_given
    dates = _distinct(values.Dates(), "datetime64[us]")
    return lambda array: dates(array.cast(pa.large_string()))


def for_type(kind: pa.DataType) -> Convert:
    """The converter for a column whose file states its type."""
    if pa.types.is_boolean(kind):
        return lambda array: pd.Series(array.to_numpy(zero_copy_only=False), dtype=object)
    if _is_number(kind):
        wide = kind if pa.types.is_floating(kind) else pa.float64()
        return lambda array: array.cast(wide, safe=False).to_numpy(zero_copy_only=False)
    return _texts if is_text(kind) else lambda array: array.to_pandas(date_as_object=False)


def for_text(array: pa.Array, numbers: values.Numbers) -> Convert:
    """The converter to the kind that a column of text shows."""
    kind, texts = kind_of(array)
    if kind == "number":
        return lambda array: _numbers(array, numbers)
    if kind == "date":
        return _distinct(values.Dates(), "datetime64[us]")
    return _distinct(values.booleans, object) if kind == "boolean" else _distinct(values.Words(texts), str)


def kind_of(array: pa.Array) -> tuple[str, list[str]]:
    """One of number, date, boolean and text, with the distinct texts that showed it."""
    counted = pc.value_counts(array.drop_null())
    counted = counted.take(np.linspace(0, len(counted) - 1, min(len(counted), SAMPLE)).astype(int))
    raw = counted.field("values").to_pylist()
    filled = [
        (text, count)
        for text, count in zip(map(fold, raw), counted.field("counts").to_pylist(), strict=True)
        if text not in values.NO_NUMBER
    ]
    texts, counts = [text for text, _ in filled], np.array([count for _, count in filled])
    if not texts:
        return "number" if all(fold(text) in values.MISSING for text in raw) else "text", raw
    if set(texts) <= {"true", "false"}:
        return "boolean", raw
    if all(text.isalnum() for text in texts) and any(map(_CODE.fullmatch, texts)):
        return "text", raw
    for kind, test in ("number", values.marks), ("date", values.is_date):
        if _is_meant(np.array([bool(test(text)) for text in texts]), counts):
            return kind, raw
    return "text", raw


def _is_meant(fits: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the distinct texts that do not fit a kind are slips, as opposed to signs of a column of codes."""
    odd, share = counts[~fits].sum(), counts[~fits].sum() / counts.sum()
    if fits.sum() <= 12:  # 0, 1, 2 and 3+ are categories
        return share <= 0.02 or (odd == 1 and fits.sum() > 1)
    return share <= 0.1 or (~fits).sum() <= min(3, fits.sum() / 10)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or kind == pa.null()


def _numbers(array: pa.Array, parser: values.Numbers) -> np.ndarray:
    if parser.is_plain or not pc.any(pc.match_substring(array, ".")).as_py():
        try:
            filled = pc.if_else(pc.is_in(array, _EMPTY), None, array)
            return filled.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            pass  # the parser reads more ways of writing a number, and names a cell that is none
    return _distinct(parser, float)(array)


def _distinct(parse: Callable[[Sequence[Any]], Any], dtype: Any) -> Convert:
    """A converter that parses each distinct value once."""

    def converter(array: pa.Array) -> Any:
        coded = array.dictionary_encode()
        parsed = parse(coded.dictionary.to_pylist())
        if dtype is str:
            return _texts(pa.array(parsed, pa.large_string()).take(coded.indices))
        table = np.append(np.array(parsed, dtype), np.array([None], dtype))
        return pd.Series(table[coded.indices.fill_null(-1).to_numpy()], dtype=dtype)

    return converter


def from_text(name: str, column: pd.Series, advice: str) -> pd.Series:
    """A frame's column of text as numbers or dates, if that is what it holds. Any other text is left as it is."""
    array = flat(pa.array(column, pa.large_string(), from_pandas=True))
    if kind_of(array)[0] not in ("number", "date"):
        return column
    cells = Cells(pa.table({name: array}), np.arange(len(array)) + 1, ",")
    return narrow(pd.Series(convert(cells, name, for_text(array, number_style(cells)()), advice))).set_axis(
        column.index
    )


def narrow(column: pd.Series) -> pd.Series:
    """A whole column in the dtype that pandas would give it: integers or booleans where no value is missing."""
    if column.dtype == np.float64 and len(column):
        numbers = column.to_numpy()
        return column.astype(np.int64) if (np.abs(numbers) < 2**53).all() and not (numbers % 1).any() else column
    return column.infer_objects() if column.dtype == object else column
