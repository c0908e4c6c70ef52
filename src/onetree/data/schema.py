"""What the columns are, and how one value becomes a number.

Everything below the public interface works on a *matrix*: float64, a column per schema column, NaN for missing.
A category is its position in `Column.categories`, or UNSEEN. A date is seconds since 1970 in UTC, and a
duration is seconds.
"""

import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from onetree.data import zones
from onetree.errors import OneTreeError, unknown

if TYPE_CHECKING:
    from onetree.data.loose import LooseMatcher

UNSEEN = -1
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LONGEST_DURATION = 9e12  # seconds, about as far as 64 bits of microseconds go

Label = str | int | float | bool
Kind = Literal["number", "category", "date", "duration"]


def is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA) or bool(value != value)


def plain(value: Any) -> Label:
    """A category or class as a value that JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, str | int | float) else str(value)


def name_of(label: Any) -> str:
    """A column's name as text: "0" for 0, and "('a', 1)" for a name of two levels."""
    return str(tuple(map(plain, label)) if isinstance(label, tuple) else label)


def spelling(value: Any) -> str:
    """One text for 1, 1.0 and "1", and for True and "TRUE": files lose the difference."""
    value = plain(value)
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return text.lower() if text.lower() in ("true", "false") else text


@dataclass(frozen=True)
class Notation:
    """How a column of numbers or dates was written as text. None is what its cells did not show."""

    decimal: str | None = None
    thousands: str | None = None
    day_first: bool | None = None


@dataclass(frozen=True)
class Column:
    """One column of a tree, and the one rule by which values are matched to it: see `match`."""

    name: str
    kind: Kind = "number"
    categories: tuple[Label, ...] = ()
    has_missing: bool = False  # in the rows that the schema was read from
    ordered: bool = False  # the categories are listed from lowest to highest
    whole: bool = False  # every number in the fitted rows was a whole number
    least: float | None = None  # the smallest of those, kept only where a test picks out that one value
    aliases: tuple[tuple[str, Label | None], ...] = ()  # other texts that `fit` took for a category, or for missing
    notation: Notation | None = None  # if the rows that the tree was made from had this column as text
    is_text: bool = False  # free text, of which a tree tests only words. During a fit each distinct text is a category
    knows_missing: bool = False  # it had none, but the tree was seen to give the model's own answers for them
    zone: str | None = None  # of the dates that the tree was made from. Their parts are taken in it

    def match(self, value: Any) -> tuple[float, bool]:
        """One value as it stands in a matrix, and whether it matched a category only loosely.

        A value matches exactly if it is a category or an alias. Since files lose the difference, 1, 1.0 and "1" are
        one value, as are True and "TRUE". Failing that, it matches loosely the only category from which it differs
        in spaces, in case or in how a number is written (1 and "01"), and a mark such as "n/a" is loosely missing.
        Any other value is UNSEEN.
        """
        if isinstance(value, float) and self.kind == "number":  # by far the commonest, when rows come one at a time
            return value, False
        try:
            if is_missing(value):
                return math.nan, False
            if self.kind != "category":
                return self._number(value), False
            if (code := self.find(value)) != UNSEEN:
                return code, False
            code = self._loose.find(spelling(value))
            return code, code != UNSEEN
        except OneTreeError:
            raise
        except (TypeError, ValueError, OverflowError):
            raise self.refusal(value) from None

    def encode(self, value: Any) -> float:
        """One value as it stands in a matrix."""
        return self.match(value)[0]

    def find(self, value: Any) -> float:
        """The position of the category that a value matches exactly, NaN for an alias of missing, or else UNSEEN."""
        code = self._codes.get(value)
        return self._codes.get(spelling(value), UNSEEN) if code is None else code

    def refusal(self, value: Any, problem: str = "") -> OneTreeError:
        """The error for a value that the column cannot take."""
        said = f", which {problem}" if problem else ""
        return OneTreeError(f"Column {self.name!r} must hold a {self.kind}, but has {value!r}{said}.")

    @cached_property
    def _codes(self) -> dict[Any, float]:
        numbered = list(enumerate(self.categories))
        codes: dict[Any, float] = {spelling(value): code for code, value in numbered}
        codes |= {value: code for code, value in numbered}
        return {text: codes.get(meant, math.nan if meant is None else UNSEEN) for text, meant in self.aliases} | codes

    @cached_property
    def _loose(self) -> "LooseMatcher":
        from onetree.data.loose import LooseMatcher

        return LooseMatcher(self.categories)

    def _number(self, value: Any) -> float:
        if isinstance(value, str):
            return float(self.parse([value])[0])
        return float(value) if self.kind == "number" else _seconds(self.kind, value)

    def parse(self, texts: Sequence[str], shown: Callable[[], str | None] = lambda: None) -> np.ndarray:
        """The distinct texts of a column that is no category, as they stand in a matrix. They are read as in a file.

        `shown` gives the decimal mark of the table's other columns, if they have one.
        """
        with suppress(ValueError, OverflowError):  # most text is plain, and needs no parser
            if self.kind == "number" and (self.notation is None or self.notation.thousands != "."):
                return np.array([float(text) for text in texts])
            if self.kind == "date":
                return np.array([_seconds("date", datetime.fromisoformat(text)) for text in texts])
        from onetree.data import text_parsing

        try:
            return text_parsing.as_numbers(text_parsing.parser_for(self.kind, self.notation, shown())(texts))
        except text_parsing.BadCell as bad:
            raise self.refusal(texts[bad.place], bad.problem) from None

    @cached_property
    def unseen_value(self) -> Label:
        """A value that is none of the categories: a whole number among numbers, or else text."""
        if self.categories and not any(isinstance(value, str) for value in self.categories):
            return next(n for n in count(2) if self.encode(n) == UNSEEN)
        return next(text for n in count(1) if self.encode(text := "(" * n + "unseen" + ")" * n) == UNSEEN)

    def decode(self, number: float) -> Any:
        """The user's value for an entry of a matrix. Missing and unseen give None."""
        if math.isnan(number):
            return None
        if self.kind == "category":
            return None if number == UNSEEN else self.categories[int(number)]
        if self.kind == "date":
            seconds = min(max(number, -62135596800), 253402300799)  # years 1 to 9999
            return (EPOCH + timedelta(seconds=seconds)).replace(tzinfo=None)
        if self.kind == "duration":
            return timedelta(seconds=min(max(number, -LONGEST_DURATION), LONGEST_DURATION))
        return float(number)

    def show(self, number: float) -> str:
        """A threshold or value as text, with every digit that matters."""
        value = self.decode(number)
        if value is None:
            return "missing" if math.isnan(number) else "unseen"
        if self.zone and zones.is_local(self.zone) and zones.FIRST < number < zones.LAST:
            return value.replace(tzinfo=UTC).astimezone(zones.rules_of(self.zone)).isoformat(" ")
        if self.kind == "date":
            return value.isoformat(" ").removesuffix(" 00:00:00")
        if self.kind == "duration":
            return _show_duration(value)
        return repr(value).removesuffix(".0") if self.kind == "number" else str(value)


def _show_duration(span: timedelta) -> str:
    """Such as "3 days", "1 day 4:30:00" or "-0:00:01.5", which `Column.encode` reads back."""
    if span < timedelta(0):
        return "-" + _show_duration(-span)
    days = f"{span.days} day{'s' * (span.days != 1)}"
    clock = str(span - timedelta(days=span.days))
    clock = clock.rstrip("0") if span.microseconds else clock
    return clock if not span.days else days if clock == "0:00:00" else f"{days} {clock}"


def _seconds(kind: Kind, value: Any) -> float:
    """A duration in seconds, or a date in seconds since 1970."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{type(value).__name__}[us]").item()
    if kind == "duration" and isinstance(value, timedelta):
        return value.total_seconds()
    if kind == "date" and isinstance(value, int | float | np.number) and re.fullmatch(r"[12]\d{7}", spelling(value)):
        value = date.fromisoformat(spelling(value))  # pandas reads 20240131 as a number
    if kind != "date" or not isinstance(value, date):
        raise TypeError
    if not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day)
    return ((value if value.tzinfo else value.replace(tzinfo=UTC)) - EPOCH).total_seconds()


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    named: bool = True  # False: the names are made up (x0, x1, ...), so frames may match by position

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __getitem__(self, position: int) -> Column:
        return self.columns[position]

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    def index(self, column: str | int) -> int:
        """The position of a column that the user gave by name or by position."""
        if name_of(column) in self.names:
            return self.names.index(name_of(column))
        if isinstance(column, int | np.integer) and 0 <= column < len(self):
            return int(column)
        raise unknown("column", column, self.names)
