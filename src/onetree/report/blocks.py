"""The kinds of thing that a page is made of. Each has a macro of its own in templates/blocks.html."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from onetree.evaluation.text import percent
from onetree.export.pictures import colours

NOTHING = "–"
MODEL, TREE = colours.HUES[7], colours.HUES[4]  # a dark and a light one, so that they differ in grey too


@dataclass(frozen=True)
class Cell:
    text: str = ""
    order: float | None = None  # what the column sorts by, if not the text
    aside: str = ""  # in small print below
    swatch: str | None = None
    bar: float | None = None  # 0 to 1
    colour: str = TREE  # of the bar
    interval: tuple[float, float, float] | None = None  # low, estimate, high, each 0 to 1
    parts: Sequence[str] = ()  # the conditions of a rule
    leaf: int | None = None  # links to this leaf in the tree


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    wide: bool = False
    marked: int | None = None  # the row to stand out

    @property
    def figures(self) -> list[bool]:
        """Which columns are plain numbers, to be set flush right."""
        return [
            any(c.order is not None for c in cells)
            and not any(c.bar is not None or c.leaf is not None or c.swatch for c in cells)
            for cells in zip(*self.rows, strict=True)
        ] or [False] * len(self.header)


@dataclass(frozen=True)
class Heat:
    """A table of figures, each shaded by a strength between 0 and 1."""

    kind: ClassVar = "heat"
    title: str
    down: str
    across: str
    row_names: Sequence[str]
    column_names: Sequence[str]
    cells: Sequence[Sequence[tuple[str, float]]]
    note: str = ""

    @property
    def wide(self) -> bool:
        return len(self.column_names) > 8

    @property
    def is_turned(self) -> bool:
        """Whether the column names are too long to stand side by side."""
        count = len(self.column_names)
        return count > 4 and max(map(len, self.column_names)) * count > (80 if self.wide else 48)


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    lead: Sequence[str]
    blocks: Sequence[Any]


def figure(value: float | None, show: Callable[[Any], str] = "{:.3f}".format, **more: Any) -> Cell:
    return Cell(NOTHING) if value is None else Cell(show(value), value, **more)


def count(value: int | None) -> Cell:
    return figure(value, "{:,}".format)


def estimate(value: float | None, interval: tuple[float, float] | None, show: Callable[[float], str] = percent) -> Cell:
    """A figure with its interval, in words and as a mark on a scale from 0 to 1."""
    if value is None or interval is None:
        return figure(value, show)
    low, middle, high = (min(1.0, max(0.0, x)) for x in (interval[0], value, interval[1]))
    return figure(value, show, aside=f"{show(interval[0])} to {show(interval[1])}", interval=(low, middle, high))
