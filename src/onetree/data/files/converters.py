"""From a file's cells to a column of a frame: of the kind that is known, or of the kind that the cells show.

A converter is made once per column, and is then called on each batch.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from onetree.data import series, text_parsing, words, zones
from onetree.data.files.cells import Cells
from onetree.data.frames import MARK_ROWS
from onetree.data.schema import UNSEEN, Column, Label
from onetree.errors import OneTreeError

Converter = Callable[[pa.Array], Any]  # gives what a pandas frame takes as a column
SAMPLE = 2000  # distinct texts that decide a column's kind
_CODE = re.compile(r"0[0-9]{2,}|[0-9]{17,}")  # as a number, it would lose its zeros or its last digits
_PANDAS_MISSING = pa.array(sorted(words.PANDAS_MISSING))
_PANDAS_BOOLEANS = pa.array(["True", "TRUE", "true", "False", "FALSE", "false"])


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def flat(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array of plain values, whatever the chunks, dictionary or kind of string."""
    array = array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array
    array = array.cast(pa.large_string()) if is_text(array.type) else array
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def convert(cells: Cells, name: str, converter: Converter, advice: str = "") -> Any:
    """A column of a batch. A cell that the converter cannot take is an error that names its row."""
    array = flat(cells.table[name])
    try:
        return converter(array)
    except text_parsing.BadCell as bad:
        value = array.dictionary_encode().dictionary[bad.place]
        row = cells.rows[pc.index(array, value).as_py()]
        raise OneTreeError(f"Row {row}, column {name!r}: {str(value)[:80]!r} {bad.problem}.{advice}") from None


def decimal_mark(cells: Cells) -> str | None:
    """The decimal mark that a file's first rows show, if any."""
    texts = (column for column in cells.head(MARK_ROWS).table.columns if is_text(column.type))
    return text_parsing.table_mark(pc.unique(column).drop_null().to_pylist() for column in texts)


def as_given(array: pa.Array) -> Any:
    """A column that is only passed through. Whole numbers stay whole beside a missing one."""
    if is_text(array.type):
        return _texts(pc.if_else(pc.equal(array, ""), None, array))
    if pa.types.is_integer(array.type):
        return array.to_pandas(types_mapper=lambda kind: pd.UInt64Dtype() if kind == pa.uint64() else pd.Int64Dtype())
    return array.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get, date_as_object=False)


def for_type(kind: pa.DataType, steady: bool) -> Converter:
    """For a column whose file states its type. If `steady`, its dtype does not depend on whether a value is missing."""
    if is_text(kind):
        return _texts
    if pa.types.is_boolean(kind) and steady:
        return lambda array: pd.Series(array.to_numpy(zero_copy_only=False), dtype=object)
    if is_number(kind) and (steady or not pa.types.is_integer(kind)):
        wide = kind if pa.types.is_floating(kind) else pa.float64()
        return lambda array: array.cast(wide, safe=False).to_numpy(zero_copy_only=False)
    return lambda array: array.to_pandas(date_as_object=False)


def for_ordered(column: pa.ChunkedArray) -> Converter:
    """For categories that the file lists in order. A later batch that has others cannot be put in that order."""
    listed = [value for chunk in column.chunks for value in chunk.dictionary.to_pylist()]
    dtype = pd.CategoricalDtype(list(dict.fromkeys(listed)), ordered=True)

    def converter(array: pa.Array) -> pd.Series:
        values = array.to_pandas()
        return values.astype(dtype) if values.dropna().isin(dtype.categories).all() else values

    return converter


def for_parser(parser: text_parsing.Parser, steady: bool, zone: str | None = None) -> Converter:
    """For text that holds numbers, dates or durations. If `steady`, whole numbers are floats too.

    Dates with offsets from UTC are given in `zone`, if that is known.
    """
    parsed = _distinct(parser, None)
    if isinstance(parser, text_parsing.DateParser):
        return lambda array: _with_zone(parsed(array := array.cast(pa.large_string())), array, zone)
    if not isinstance(parser, text_parsing.NumberParser):
        return lambda array: parsed(array.cast(pa.large_string()))

    def converter(array: pa.Array) -> Any:
        array = array.cast(pa.large_string())
        has_points = any(pc.any(pc.match_substring(part, ".")).as_py() for part in (array[:100], array))
        if (parser.is_plain or not has_points) and (numbers := _plain_numbers(array, steady)) is not None:
            if has_points:
                parser.saw_decimal_point()
            return numbers
        return parsed(array) if steady else narrow(parsed(array))

    return converter


def written_zones(array: pa.Array) -> set[str | None]:
    """The offsets from UTC that a column of dates is written with. None is for a date that has none."""
    texts = pc.unique(array.cast(pa.large_string())).drop_null()
    # Each kind of ending is looked at once, as a column may have as many texts as rows.
    endings = pc.unique(pc.replace_substring_regex(texts, r"^.*\d:\d\d:\d\d(\.\d+)?", "0:00")).to_pylist()
    return {zones.zone_of_one(text) for text in endings if words.fold(text) not in words.NO_NUMBER}


def _with_zone(moments: pd.Series, array: pa.Array, zone: str | None) -> pd.Series:
    written = written_zones(array)
    if None in written or (zone is None and written <= {"UTC"}):
        return moments
    return series.in_zone(moments, zone or (written.pop() if len(written) == 1 else "UTC"))


def for_categories(column: Column) -> Converter:
    """For text whose categories are known. A cell is what pandas makes of it, unless it is one of them."""
    if all(isinstance(category, str) for category in column.categories):
        return _plain_texts([text for text in words.PANDAS_MISSING if column.find(text) == UNSEEN])

    def value_of(text: str) -> Label:
        if (code := column.encode(text)) != UNSEEN:
            return code if code != code else column.categories[int(code)]
        if re.fullmatch(words.PLAIN_NUMBER, number := text[:100].strip().replace(",", ".")):
            return int(number) if number.lstrip("+-").isdigit() else float(number)
        return text

    return _distinct(lambda texts: list(map(value_of, texts)), object)


def for_booleans() -> Converter:
    return _distinct(_booleans, object)


def for_tidy_text(sample: Sequence[str]) -> Converter:
    """For text that is to lose its stray spaces and its marks for a missing value."""
    is_missing = words.missing_among(sample)
    return _distinct(lambda texts: [None if is_missing(text) else words.tidy(text) for text in texts], str)


def pandas_kind(array: pa.Array) -> str:
    """What `pandas.read_csv` makes of a column of text: "number", "boolean" or "text"."""
    if _plain_numbers(array, steady=True) is not None:
        return "number"
    is_boolean = pc.or_(pc.is_in(array, _PANDAS_BOOLEANS), pc.is_in(array, _PANDAS_MISSING))
    return "boolean" if pc.all(is_boolean).as_py() else "text"


def kind_of(array: pa.Array) -> tuple[str, list[str]]:
    """What a column of text is meant as: "number", "date", "duration", "boolean" or "text". With a sample of it."""
    counted = pc.value_counts(array.drop_null())
    counted = counted.take(np.linspace(0, len(counted) - 1, min(len(counted), SAMPLE)).astype(int))
    sample = counted.field("values").to_pylist()
    pairs = zip(map(words.fold, sample), counted.field("counts").to_pylist(), strict=True)
    filled = [(text, count) for text, count in pairs if text not in words.NO_NUMBER]
    texts, counts = [text for text, _ in filled], np.array([count for _, count in filled])
    if not texts:
        return "number" if all(words.fold(text) in words.MISSING for text in sample) else "text", sample
    if set(texts) <= {"true", "false"}:
        return "boolean", sample
    if all(text.isalnum() for text in texts) and any(map(_CODE.fullmatch, texts)):
        return "text", sample
    for kind, fits in ("number", text_parsing.possible_marks), ("date", text_parsing.is_date):
        if _is_meant(np.array([bool(fits(text)) for text in texts]), counts):
            return kind, sample
    # "30 days" and "60 days" alone are as likely to be the names of a few plans.
    is_duration = all(map(text_parsing.is_duration, texts)) and (len(texts) > 12 or any(":" in text for text in texts))
    return "duration" if is_duration else "text", sample


def _is_meant(fits: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the distinct texts that do not fit a kind are slips, as opposed to signs of a column of codes."""
    odd, share = counts[~fits].sum(), counts[~fits].sum() / counts.sum()
    if fits.sum() <= 12:  # 0, 1, 2 and 3+ are categories
        return share <= 0.02 or (odd == 1 and fits.sum() > 1)
    return share <= 0.1 or (~fits).sum() <= min(3, fits.sum() / 10)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or kind == pa.null()


def narrow(column: pd.Series) -> pd.Series:
    """A whole column as integers or booleans, where its values are such and none is missing."""
    if column.dtype == np.float64 and len(column):
        numbers = column.to_numpy()
        return column.astype(np.int64) if (np.abs(numbers) < 2**53).all() and not (numbers % 1).any() else column
    return column.infer_objects() if column.dtype == object else column


def _plain_numbers(array: pa.Array, steady: bool) -> np.ndarray | None:
    """The numbers as `pandas.read_csv` reads them, or None if it would not."""
    filled = pc.if_else(pc.is_in(array, _PANDAS_MISSING), None, array)
    try:
        floats = filled.cast(pa.float64())
    except pa.ArrowInvalid:
        try:
            floats = (filled := pc.ascii_trim_whitespace(filled)).cast(pa.float64())
        except pa.ArrowInvalid:
            return None
    numbers = floats.to_numpy(zero_copy_only=False)
    if not steady and not floats.null_count and np.array_equal(numbers, np.trunc(numbers)):
        for whole in pa.int64(), pa.uint64():
            with suppress(pa.ArrowInvalid):  # 1.0 stays a float
                return pc.utf8_ltrim(filled, "+").cast(whole).to_numpy()
    return numbers


def _plain_texts(missing: list[str]) -> Converter:
    marks = pa.array(missing, pa.large_string())
    return lambda array: _texts(pc.if_else(pc.is_in(array, marks), None, array))


def _texts(array: pa.Array) -> pd.Series:
    """Missing text is NaN, as `read_csv` gives it. Under pandas 2 Arrow gives None, another category to an encoder."""
    texts = array.to_pandas()
    return texts.where(texts.notna(), np.nan) if texts.dtype == object else texts


def _booleans(texts: Sequence[str]) -> list[bool | float]:
    texts = [words.fold(text) for text in texts]
    for place, text in enumerate(texts):
        if text not in words.NO_NUMBER and text not in ("true", "false"):
            raise text_parsing.BadCell(place, "is not true or false like the others")
    return [np.nan if text in words.NO_NUMBER else text == "true" for text in texts]


def _distinct(parse: Callable[[Sequence[Any]], Any], dtype: Any) -> Converter:
    """A converter that parses each distinct value once. With no dtype, the parser's own is kept."""

    def converter(array: pa.Array) -> Any:
        coded = array.dictionary_encode()
        parsed = parse(coded.dictionary.to_pylist())
        if dtype is str:
            return _texts(pa.array(parsed, pa.large_string()).take(coded.indices))
        table = np.array(parsed, dtype)
        taken = pd.api.extensions.take(table, coded.indices.fill_null(-1).to_numpy(), allow_fill=True)
        return pd.Series(taken, dtype=table.dtype)

    return converter
