"""How two models or trees differ on each row, as a function that can be distilled."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.data.schema import Column, Label
from onetree.errors import ModelError, OneTreeError
from onetree.teachers import make_teacher
from onetree.tree import Tree
from onetree.tree.conditions import readable
from onetree.tree.wording import DEFER

SAME, OTHER = "same", "another change"
MOST_KINDS = 8  # only this many kinds of change between classes are named
ROUNDING = 1e-12  # values that agree this closely, as a share of their size, differ only in the order of a sum


class Side:
    """One of the two. A tree answers for itself, so that it may defer and its rows need only the columns it tests."""

    def __init__(self, model: Any, table: Any, **asking: Any) -> None:
        self.tree = model if isinstance(model, Tree) else None
        if self.tree is not None:
            if self.tree.can_defer and self.tree.classes is None:
                raise OneTreeError("A regression tree made with defer= has no value for some rows to compare.")
            self.kind, self.classes, self.names = "tree", self.tree.model_classes, self.tree.classes
            self.columns = [self.tree.schema[j] for j in self.tree.router.used]
        else:
            self.teacher = make_teacher(model, table, **asking)
            self.kind, self.classes, self.names = self.teacher.kind, self.teacher.classes, self.teacher.classes
            self.columns = list(self.teacher.schema)

    def answers(self, rows: Any) -> np.ndarray:
        """Values, or positions in `classes`. A deferred row gets the position after the last."""
        if self.tree is not None:
            routed = self.tree.route(rows)
            labels = routed.labels
            return routed.answers if labels is None else np.where(routed.deferred, len(self.classes or ()), labels)
        labels, scores = self.teacher.ask(rows)
        if labels is None:
            assert scores is not None
            return scores[:, 0].astype(float)
        if len(labels) and labels.min() < 0:
            raise ModelError("A model gave a class that it had not given before. List its classes in `classes_`.")
        return labels


@dataclass(frozen=True, eq=False)
class Totals:
    """Sums over some rows. They add up across batches."""

    rows: int
    kinds: np.ndarray  # rows of each kind of change, where the first is no change
    difference: float = 0.0
    absolute: float = 0.0

    def __add__(self, other: "Totals") -> "Totals":
        sums = self.difference + other.difference, self.absolute + other.absolute
        return Totals(self.rows + other.rows, self.kinds + other.kinds, *sums)


class ValueDifference:
    """The second value less the first. With a tolerance, the tree says only whether it is higher or lower."""

    kinds = (SAME, "higher", "lower")

    def __init__(self, first: Side, second: Side, tolerance: float | None) -> None:
        self.first, self.second, self.tolerance = first, second, tolerance
        self.gives_kinds = tolerance is not None

    def __call__(self, rows: Any) -> np.ndarray:
        difference, kinds = self._of(rows)
        return np.eye(len(self.kinds))[kinds] if self.gives_kinds else difference

    def totals(self, rows: Any) -> Totals:
        difference, kinds = self._of(rows)
        counts = np.bincount(kinds, minlength=len(self.kinds))
        return Totals(len(kinds), counts, float(difference.sum()), float(np.abs(difference).sum()))

    def _of(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        before, after = self.first.answers(rows), self.second.answers(rows)
        difference = after - before
        difference[np.abs(difference) <= ROUNDING * np.abs(before)] = 0
        return difference, (np.abs(difference) > (self.tolerance or 0)) * (1 + (difference < 0))


class ClassChange:
    """Which change of class a row has. The commonest changes in `table` are named, such as "accept -> refer"."""

    gives_kinds = True

    def __init__(self, first: Side, second: Side, table: Any, class_names: Any) -> None:
        self.first, self.second = first, second
        names, self._places = _shared_classes(first, second, class_names)
        counts = Counter(zip(*(side.tolist() for side in self._classes(table)), strict=True))
        possible = [(a, b) for a in np.unique(self._places[0]) for b in np.unique(self._places[1]) if a != b]
        named = sorted(possible, key=lambda change: -counts[change])[:MOST_KINDS]
        self.kinds = (SAME, *(f"{readable(names[a])} -> {readable(names[b])}" for a, b in named))
        self._kind = np.full((len(names), len(names)), len(self.kinds))
        np.fill_diagonal(self._kind, 0)
        for kind, change in enumerate(named, 1):
            self._kind[change] = kind
        self.kinds += (OTHER,) * (len(possible) > len(named) or not named)

    def __call__(self, rows: Any) -> np.ndarray:
        return np.eye(len(self.kinds))[self._kind[self._classes(rows)]]

    def totals(self, rows: Any) -> Totals:
        kinds = self._kind[self._classes(rows)]
        return Totals(len(kinds), np.bincount(kinds, minlength=len(self.kinds)))

    def _classes(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        return self._places[0][self.first.answers(rows)], self._places[1][self.second.answers(rows)]


def _shared_classes(first: Side, second: Side, class_names: Any) -> tuple[list[Label], list[np.ndarray]]:
    """A name for each class that either gives, and for each side where its own classes stand among them."""
    classes, names, places = list[Label](), list[Label](), []
    for side in first, second:
        own = []
        pairs = list(zip(side.classes or (), side.names or (), strict=True))
        for label, name in pairs + [(DEFER, DEFER)] * bool(side.tree and side.tree.can_defer):
            found = (_position(known, value) for known, value in ((classes, label), (names, name), (classes, name)))
            place = next((place for place in found if place >= 0), len(classes))
            if place == len(classes):
                classes.append(label)
                names.append(name)
            elif name != label:
                names[place] = name
            own.append(place)
        places.append(np.array(own))
    if len(classes) == sum(map(len, places)) and min(map(len, places)) > 1:
        raise OneTreeError(f"The two have no class in common: {first.classes} and {second.classes}.")
    if class_names is not None:
        from onetree.tree.naming import named_classes

        given = named_classes(tuple(classes), class_names)
        names = [new if new != label else name for new, label, name in zip(given, classes, names, strict=True)]
    return names, places


def _position(known: list[Label], value: Label) -> int:
    place = Column("class", "category", tuple(dict.fromkeys(known))).find(value)
    return known.index(list(dict.fromkeys(known))[int(place)]) if place >= 0 else -1


def needed_columns(table: Any, sides: tuple[Side, Side]) -> Any:
    """The table without the columns that neither reads, which could only mislead."""
    names = frames.names_of(table)
    wanted = {column.name for side in sides for column in side.columns}
    if names is None or not wanted or not wanted <= set(names):  # then they are matched by position
        return table
    return table.loc[:, [name in wanted for name in names]]
