"""The user's table, with a kind for each column and without the rows that cannot be used."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd

from onetree.data import frames
from onetree.data.files import find_files, format_of, read_names, read_table
from onetree.data.files.cells import check_names, match_names
from onetree.data.files.columns import from_text, narrow
from onetree.data.files.values import word_key
from onetree.data.schema import Column, plain
from onetree.errors import LimitError, OneTreeError, unknown

MIN_ROWS = 20
MAX_CLASSES = 200
_ADVICE = " If the column holds codes, list it under `categorical`; to do without it, under `drop`."


@dataclass
class Roles:
    """The columns that the user named."""

    target: str
    features: list[str] | None
    drop: list[str]
    categorical: list[str]
    time: str | None
    group: str | None
    weight: str | None
    others: list[str]  # needed for balancing or the audit, be they features or not

    @property
    def special(self) -> list[str]:
        return [name for name in (self.target, self.time, self.group, self.weight) if name is not None]

    @property
    def named(self) -> list[str]:
        return [*self.special, *(self.features or ()), *self.drop, *self.categorical, *self.others]

    def spelt_as(self, names: Sequence[str]) -> "Roles":
        def respell(given: Any) -> Any:
            if isinstance(given, list):
                return list(dict.fromkeys(map(respell, given)))
            return None if given is None else find_column(given, names)

        return Roles(*map(respell, astuple(self)))


def find_column(name: str, names: Sequence[str]) -> str:
    """The table's own spelling of a name."""
    for found in match_names(names, [str(name)]):
        return found
    raise unknown("column", name, names)


def load(source: Any, roles: Roles, has_labels: bool, notes: list[str]) -> tuple[pd.DataFrame, Roles, list[str]]:
    """The columns in use, as numbers, dates, booleans or categories; the roles as the table spells them; the rest."""
    if is_file := isinstance(source, str | os.PathLike):
        names = read_names(source, roles.named)
    else:
        table = frames.as_table(source)
        if not frames.is_pandas(table):
            raise OneTreeError("fit needs a table with named columns: a data frame, or the path of a file.")
        check_names(names := list(map(str, table.columns)))
    roles = roles.spelt_as(names)
    codes = {*roles.categorical, roles.group, roles.target if has_labels else None}
    needed = {*roles.special, *roles.others, *(roles.features or ())}
    used = [name for name in names if name in needed or (roles.features is None and name not in roles.drop)]
    if is_file:
        kinds = [Column(name, "category") if name in codes else name for name in used]
        frame = read_table(source, kinds, keep=(), advice=_ADVICE)
    else:
        frame = table.set_axis(names, axis=1).reset_index(drop=True)
    # The text of a frame or a Parquet file is left as it is, since the models will be given that same text.
    is_typed = not is_file or format_of(find_files(source)[0]) == "parquet"
    frame = pd.DataFrame({name: _settle(frame[name], name in codes, is_typed, notes) for name in used})
    return frame, roles, [name for name in names if name not in frame]


def _settle(column: pd.Series, is_code: bool, is_typed: bool, notes: list[str]) -> pd.Series:
    name = str(column.name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column, is_code = column.astype(object).infer_objects(), True
    described = frames.infer_schema(column.to_frame())[0] if len(column) else Column(name)
    if described.kind == "date":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None).astype("datetime64[us]")
    if described.kind == "number":
        if not isinstance(column.dtype, np.dtype) or column.dtype == object:
            column = narrow(pd.Series(column.to_numpy(float, na_value=np.nan), name=name))
        return _as_codes(column) if is_code else column
    if all(isinstance(category, bool) for category in described.categories):
        return column.astype(object).where(column.notna(), np.nan).infer_objects()
    if pd.api.types.infer_dtype(column) != "string":
        column = column.map(lambda value: str(plain(value)), na_action="ignore")
    column = column.astype(object).where(column.notna(), np.nan)
    if is_code:
        return column if is_typed else _typed_codes(_merge_spellings(column, notes))
    if not is_typed:
        return _merge_spellings(column, notes)
    settled = from_text(name, column, _ADVICE)
    if settled is not column:
        notes.append(f"Column {name!r} was text, and is read as {'dates' if settled.dtype.kind == 'M' else 'numbers'}.")
    return settled


def _as_codes(numbers: pd.Series) -> pd.Series:
    return numbers.astype(pd.CategoricalDtype(narrow(numbers.dropna().drop_duplicates().sort_values())))


def _typed_codes(column: pd.Series) -> pd.Series:
    """Codes from a text file as numbers or booleans, where that loses nothing, since other programs read them so."""
    texts = pd.Series(column.dropna().unique(), dtype=object)
    if texts.str.lower().isin(["true", "false"]).all():
        return column.map({text: text.lower() == "true" for text in texts})
    if texts.str.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.0+)?").all():
        return _as_codes(column.astype(float))
    return column


def _merge_spellings(column: pd.Series, notes: list[str]) -> pd.Series:
    """Yes, yes and YES, typed into one column of a file, become the commonest of them."""
    usual: dict[str, str] = {}
    counts = Counter(column.dropna())
    merged = {text: usual.setdefault(word_key(text), text) for text, _ in counts.most_common()}
    if len(usual) == len(counts) or len(counts) > len(column) / 2:  # identifiers may differ by case alone
        return column
    odd = next(text for text in merged if merged[text] != text)
    notes.append(f"In column {column.name!r}, spellings such as {odd!r} and {merged[odd]!r} count as one value.")
    return column.map(merged).astype(object)


def usable_rows(frame: pd.DataFrame, target: str, complete: Sequence[str], notes: list[str]) -> pd.DataFrame:
    """The rows that have a target, and a value in each of the `complete` columns."""
    for names, what in ([target], "no target"), (list(complete), "a missing value"):
        if (lacking := frame[names].isna().any(axis=1)).any():
            notes.append(f"Left out {lacking.sum():,} of {len(frame):,} rows, which have {what}.")
            frame = frame[~lacking]
    if len(frame) < MIN_ROWS:
        raise OneTreeError(f"The table has {len(frame)} usable rows. It takes at least {MIN_ROWS} to fit and check.")
    for name, column in frame.select_dtypes("floating").items():
        if (endless := column.astype(float).abs() > float(np.finfo(np.float32).max)).any():
            row = endless.idxmax()
            raise OneTreeError(
                f"Data row {row + 1}, column {name!r}: {column[row]} is too large for the learners. "
                "Correct it, or leave the cell empty."
            )
    return frame


def read_target(column: pd.Series, task: str | None, notes: list[str]) -> tuple[np.ndarray, np.ndarray | None]:
    """The target as values, or as positions among the sorted classes, and those classes."""
    name, is_declared = column.name, isinstance(column.dtype, pd.CategoricalDtype)
    column = narrow(column.astype(object).infer_objects() if is_declared else column)
    count, is_number = column.nunique(), column.dtype.kind in "iuf"
    if column.dtype.kind == "M":
        raise OneTreeError(f"The target {name!r} holds dates. Give it as a number, such as days from a start.")
    if count < 2:
        raise OneTreeError(f"The target {name!r} is {plain(column.iloc[0])!r} in every row: there is nothing to learn.")
    if task is None:
        is_few = count == 2 or (count <= min(20, len(column) / 5) and is_number and not (column % 1).any())
        task = "classification" if is_declared or is_few or not is_number else "regression"
        values = "numbers" if is_number else "values"
        notes.append(f"The task is {task}, since {name!r} has {count:,} distinct {values}. `task` overrides this.")
    if task == "regression":
        if column.dtype.kind not in "iufb":
            raise OneTreeError(f"Regression needs a target of numbers, but {name!r} has {column.iloc[0]!r}.")
        return column.to_numpy(float), None
    if count > min(MAX_CLASSES, len(column) / 2):
        raise LimitError(
            f"The target {name!r} has {count:,} classes in {len(column):,} rows. The limit is {MAX_CLASSES}, "
            "and two rows a class on average. Is it an identifier, or a number for regression?"
        )
    if column.dtype.kind == "f":  # scikit-learn takes no fractions as classes
        column = column.astype(str) if (column % 1).any() else column.astype(np.int64)
    classes, codes = np.unique(column.to_numpy(), return_inverse=True)
    return codes, classes
