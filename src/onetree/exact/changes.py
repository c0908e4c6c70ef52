"""What `sensitivity` found, as plain data."""

from dataclasses import asdict, dataclass, fields
from itertools import groupby
from typing import Any, Literal

import pandas as pd

from onetree.exact.proof import plain_data, show_cell
from onetree.exact.witnesses import shorten
from onetree.tree.conditions import readable
from onetree.tree.wording import show_value

PRINTED_COLUMNS = 12
PRINTED_CATEGORIES = 4


@dataclass(frozen=True)
class Change:
    """A new value for one column that alters the answer while all else stays.

    Attributes
    ----------
    column : str
    direction : {"down", "up", "to"}
        "to" is another category, or to or from a missing value.
    current, value
        The row's value, and the new one. For "down" and "up" that is the very nearest that alters the answer.
    distance : float or None
        From the current value, in the column's units. For dates it is in seconds.
    prediction
        The new answer.
    shift : float or None
        The change in the predicted value, or in the probability of the row's present class.

    Examples
    --------
    >>> import onetree
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> result = onetree.sensitivity(model, [1])
    >>> result.changes[0].direction, result.changes[0].prediction
    ('up', 'high')
    """

    column: str
    direction: Literal["down", "up", "to"]
    current: Any
    value: Any
    distance: float | None
    prediction: Any
    shift: float | None

    def text(self) -> str:
        if self.direction == "to":
            return f"to {show_cell(self.value)}"
        value = self.value
        if isinstance(value, float):  # slightly further, to drop the digits that float32 adds
            value = shorten(value, *sorted((value, value + abs(value) * (1e-6 if self.direction == "up" else -1e-6))))
        return f"{self.direction} to {show_cell(value)}"


@dataclass(frozen=True)
class Flip:
    """A change over one or more columns that gives another class.

    Attributes
    ----------
    changes : dict
        The new values.
    row : dict
        The whole changed row.
    prediction
        Its class.
    distance : float
        Each number's move as a share of its range, plus 1 for each other change.
    is_smallest : bool
        False if the time limit ended the search.

    Examples
    --------
    >>> import onetree
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> result = onetree.sensitivity(model, [1])
    >>> result.flip.prediction
    'high'
    """

    changes: dict[str, Any]
    row: dict[str, Any]
    prediction: Any
    distance: float
    is_smallest: bool


@dataclass(frozen=True, repr=False)
class Sensitivity:
    """What `sensitivity` found for one row. Print it to read it.

    Attributes
    ----------
    row : dict
    prediction, probability
        The row's answer, and for a class its probability.
    changes : tuple of Change
        By column, with the one that needs the least move first.
    flip : Flip or None
        None for regression, and where none was found.
    can_flip : bool or None
        False if it is proven that the free columns cannot give another class. None if that is not known.

    Examples
    --------
    >>> import onetree
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
    >>> model = DecisionTreeClassifier().fit(X, y)
    >>> result = onetree.sensitivity(model, [1])
    >>> result.prediction, result.can_flip
    ('low', True)
    """

    row: dict[str, Any]
    prediction: Any
    probability: float | None
    changes: tuple[Change, ...]
    flip: Flip | None = None
    can_flip: bool | None = None
    is_value: bool = False

    def to_frame(self) -> pd.DataFrame:
        """Give the changes of single columns as a table.

        Returns
        -------
        DataFrame
            A row for each change, and a column for each field of `Change`.

        Examples
        --------
        >>> import onetree
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
        >>> model = DecisionTreeClassifier().fit(X, y)
        >>> result = onetree.sensitivity(model, [1])
        >>> result.to_frame().direction.tolist()
        ['up']
        """
        return pd.DataFrame(map(asdict, self.changes), columns=[field.name for field in fields(Change)])

    def to_dict(self) -> dict[str, Any]:
        """Give the result as values that JSON can hold.

        Returns
        -------
        dict

        Examples
        --------
        >>> import onetree
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> X, y = [[1], [2], [3]], ["low", "low", "high"]
        >>> model = DecisionTreeClassifier().fit(X, y)
        >>> result = onetree.sensitivity(model, [1])
        >>> result.to_dict()["prediction"]
        'low'
        """
        return plain_data(asdict(self))

    def __str__(self) -> str:
        sure = "" if self.probability is None else f"  (probability {self.probability:.2f})"
        lines = [f"Prediction: {self._answer(self.prediction)}{sure}", "", *self._single_lines()]
        if self.flip is not None:
            title = "The smallest change" if self.flip.is_smallest else "The smallest change found in the time limit"
            lines += ["", f"{title} that gives another class, {readable(self.flip.prediction)}:"]
            for name, value in self.flip.changes.items():
                lines.append(f"  {readable(name)}: {show_cell(self.row[name])} -> {show_cell(value)}")
        elif self.can_flip is False:
            lines += ["", "No change of the free columns gives another class."]
        elif not self.is_value:
            lines += ["", "No change that gives another class was found in the time limit."]
        return "\n".join(lines)

    __repr__ = __str__

    def _answer(self, answer: Any) -> str:
        return show_value(answer) if self.is_value else readable(answer)

    def _single_lines(self) -> list[str]:
        columns = [list(changes) for _, changes in groupby(self.changes, lambda change: change.column)]
        if not columns:
            return ["No change of one column alone alters the answer."]
        table = []
        for changes in columns[:PRINTED_COLUMNS]:
            head = f"{readable(changes[0].column)} = {show_cell(changes[0].current)}"
            for i, change in enumerate(changes[:PRINTED_CATEGORIES]):
                shift = "" if change.shift is None else "+" * (change.shift > 0) + show_value(change.shift)
                if shift and not self.is_value:
                    shift = f"probability of {readable(self.prediction)} {change.shift:+.2f}"
                table.append(
                    ("" if i else head, change.text(), self._answer(change.prediction), shift and f"({shift})")
                )
            if len(changes) > PRINTED_CATEGORIES:
                table.append(("", f"and {len(changes) - PRINTED_CATEGORIES:,} more", "", ""))
        a, b, c = (max(len(line[i]) for line in table) for i in range(3))
        lines = [f"  {w:<{a}}  {x:<{b}}  {y and 'gives'} {y:<{c}}  {z}".rstrip() for w, x, y, z in table]
        if len(columns) > PRINTED_COLUMNS:
            lines.append(f"  ... and {len(columns) - PRINTED_COLUMNS:,} more columns")
        return ["The nearest change of one column that alters the answer:", *lines]
