"""Counting the values that a tree does not know, and telling the user about them."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from onetree.data.schema import Label
from onetree.errors import DataWarning, OneTreeError

REFUSAL_ROWS = 30  # in fewer rows, a column may have no known value by chance


@dataclass(frozen=True)
class ColumnUnknowns:
    """How the values of one column matched. The examples are the user's values, so they are never saved."""

    name: str
    rows: int
    unseen: int = 0  # values that are none of the categories
    missing: int = 0  # missing values, in a column that had none when the tree was made
    loose: int = 0  # values that matched only loosely: see `Column.match`
    known: int = 0  # values that are neither unseen nor missing
    unseen_example: Label | None = field(default=None, compare=False)
    loose_example: tuple[Label, Label | None] | None = field(default=None, compare=False)  # and what it was taken for

    def __add__(self, other: "ColumnUnknowns") -> "ColumnUnknowns":
        counts = {key: getattr(self, key) + getattr(other, key) for key in ("rows", "unseen", "missing", "loose")}
        return replace(
            self,
            **counts,
            known=self.known + other.known,
            unseen_example=other.unseen_example if self.unseen_example is None else self.unseen_example,
            loose_example=self.loose_example or other.loose_example,
        )

    @property
    def is_refused(self) -> bool:
        """Whether there is no known value, and not just because the column is mostly empty, as it may have been."""
        return self.rows >= REFUSAL_ROWS and not self.known and 2 * (self.unseen + self.missing) > self.rows

    def __bool__(self) -> bool:
        return bool(self.unseen or self.missing or self.loose)

    def __str__(self) -> str:
        parts = []
        if self.unseen:
            parts.append(f"{self.unseen:,} unseen (such as {self.unseen_example!r:.60})")
        if self.missing:
            parts.append(f"{self.missing:,} newly missing")
        if self.loose and self.loose_example:
            value, meant = self.loose_example
            taken = "missing" if meant is None else f"{meant!r:.60}"
            parts.append(f"{self.loose:,} matched loosely (such as {value!r:.60}, taken for {taken})")
        return f"{self.name!r} has {', '.join(parts) or 'only known values'}"


@dataclass(frozen=True)
class Unknowns:
    """The counts for some columns. Those of a table's batches add up to those of the table."""

    columns: tuple[ColumnUnknowns, ...] = ()
    known_rows: int = 0  # in place of `columns`, for rows in which every value is known

    def __add__(self, other: "Unknowns") -> "Unknowns":
        if self.columns and other.columns:
            return Unknowns(tuple(ours + theirs for ours, theirs in zip(self.columns, other.columns, strict=True)))
        rows, columns = self.known_rows + other.known_rows, self.columns or other.columns
        if not columns:
            return Unknowns(known_rows=rows)
        return Unknowns(tuple(column + ColumnUnknowns(column.name, rows, known=rows) for column in columns))

    @property
    def may_be_refused(self) -> bool:
        """Whether more rows could still end in a refusal."""
        return not all(column.known for column in self.columns) if self.columns else not self.known_rows

    def check(self, allow_unknown: bool = False) -> None:
        """Refuse a table in which a column has no known value, and warn of any other unknown values."""
        if not self.columns:
            return
        if not allow_unknown:
            self.refuse()
        if message := self.warning:
            warn(message)

    @property
    def warning(self) -> str | None:
        if not (found := [column for column in self.columns if column]):
            return None
        rows = f"{found[0].rows:,} row{'s' * (found[0].rows != 1)}"
        return f"Not all values are as the tree knows them. In {rows}: {_listed(found)}."

    def refuse(self) -> None:
        if refused := [column for column in self.columns if column.is_refused]:
            raise OneTreeError(
                f"In these {refused[0].rows:,} rows, a column that the tree tests has no value that it knows: "
                f"{_listed(refused)}. Give the values as they were when the tree was made. To have the rows answered "
                "all the same, pass allow_unknown=True, or --allow-unknown to the command."
            )


@lru_cache(32)
def all_known(rows: int) -> Unknowns:
    return Unknowns(known_rows=rows)


def _listed(columns: Iterable[ColumnUnknowns]) -> str:
    return "; ".join(map(str, columns))


def warn(message: str) -> None:
    """Give a DataWarning that points at the user's own line."""
    import inspect

    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "onetree":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)
