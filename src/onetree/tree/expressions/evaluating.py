"""The value of an expression for many rows, in float64. Whatever is missing or not finite makes the result missing."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from onetree.data import zones
from onetree.data.schema import UNSEEN, Schema, is_missing
from onetree.errors import OneTreeError
from onetree.tree.expressions.syntax import DATE_PARTS, Expression, Name, Number, zone_of_part

WORD = r"\b\w\w+\b"  # as scikit-learn's text vectorisers find words
DAY = 86_400.0
THURSDAY = 3  # 1 January 1970, where Monday is 0

_OPERATIONS: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "negate": np.negative,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "log": np.log,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "days": lambda later, earlier: (later - earlier) / DAY,
}


def evaluate(
    expression: Expression,
    schema: Schema,
    values_of: Callable[[int], Any],
    texts_of: Callable[[int], Sequence[Any]] | None = None,
) -> np.ndarray:
    """`values_of(j)` gives raw column j as it stands in a matrix.

    `texts_of(j)` gives that column's own text, for `contains`. Without it, the text is that of the column's categories.
    """

    def value(part: Expression) -> np.ndarray:
        if isinstance(part, Number):
            return np.asarray(part.value)
        if isinstance(part, Name):
            return _finite(np.asarray(values_of(schema.index(part.name)), float))
        first = part.args[0]
        j = schema.index(first.name) if isinstance(first, Name) else None
        if part.op == "contains" and j is not None:
            word = str(part.values[0])
            return _contains(texts_of(j), word) if texts_of else _category_contains(schema, j, values_of(j), word)
        operands = [value(argument) for argument in part.args]
        if part.op in ("in", "not in"):
            listed: Sequence[Any] = part.values if j is None else [schema[j].encode(entry) for entry in part.values]
            if j is not None and schema[j].kind == "category":
                listed = [code for code in listed if code != UNSEEN]
            result = np.isin(operands[0], np.array(listed, float), invert=part.op == "not in")
        elif part.op in DATE_PARTS:
            result = _date_part(part.op, zones.local_seconds(operands[0], zone_of_part(part, schema)))
        else:
            result = _OPERATIONS[part.op](*operands)
        for operand in operands:
            result = np.where(np.isnan(operand), np.nan, result)
        return _finite(result)

    with np.errstate(all="ignore"):
        return value(expression)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def _date_part(part: str, seconds: np.ndarray) -> np.ndarray:
    seconds = np.nan_to_num(seconds)
    if part == "hour":
        return seconds // 3600 % 24
    days = (seconds // DAY).astype(np.int64)
    if part == "weekday":
        return (days + THURSDAY) % 7
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    if part == "day":
        return days - months.astype("datetime64[D]").astype(np.int64) + 1
    return months.astype(np.int64) % 12 + 1 if part == "month" else months.astype(np.int64) // 12 + 1970


def _contains(texts: Sequence[Any], word: str) -> np.ndarray:
    search = re.compile(rf"\b{re.escape(word)}\b").search
    lowered = (None if type(text) is not str and is_missing(text) else str(text).lower() for text in texts)
    # Most texts lack even the letters, which is much quicker to see.
    return np.array([np.nan if text is None else word in text and bool(search(text)) for text in lowered], float)


def _category_contains(schema: Schema, j: int, codes: Any, word: str) -> np.ndarray:
    codes = np.asarray(codes, float)
    if (codes == UNSEEN).any():
        raise OneTreeError(f"This needs the text of {schema.names[j]!r}, and has only codes for it.")
    present, places = np.unique(np.nan_to_num(codes, nan=-1).astype(int), return_inverse=True)
    texts = schema[j].categories
    return _contains([None if code < 0 else texts[code] for code in present.tolist()], word)[places]
