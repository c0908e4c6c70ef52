"""The values of one column that lead to a node, and how to say them."""

import json
import math
from dataclasses import dataclass

import numpy as np

from onetree.data.schema import UNSEEN, Column, Label, Schema
from onetree.tree.splits import Splits

MISSING_MARK = "*"
MISSING_LEGEND = f"{MISSING_MARK} also holds where the value is missing"


def readable(name: Label) -> str:
    """A name or label on one line, quoted where it could be misread."""
    text = str(name)
    odd = not text or not text.isprintable() or text != text.strip() or any(mark in text for mark in ',{}"')
    if not odd:
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in json.dumps(text, ensure_ascii=False))


@dataclass(frozen=True)
class Condition:
    """`low < x <= high` for numbers and dates, where None is no bound, or a set of categories."""

    column: Column
    missing: bool = True  # whether a missing value passes
    low: float | None = None
    high: float | None = None
    codes: frozenset[int] | None = None  # the categories that pass; UNSEEN among them lets unseen values pass

    def __and__(self, other: "Condition") -> "Condition":
        low = max((x for x in (self.low, other.low) if x is not None), default=None)
        high = min((x for x in (self.high, other.high) if x is not None), default=None)
        codes = None if self.codes is None or other.codes is None else self.codes & other.codes
        return Condition(self.column, self.missing and other.missing, low, high, codes)

    @property
    def categories(self) -> list[Label]:
        return [self.column.categories[code] for code in sorted(self.codes or ()) if code >= 0]

    @property
    def unseen(self) -> bool:
        return self.codes is not None and UNSEEN in self.codes

    @property
    def only_missing(self) -> bool:
        if self.codes is not None:
            return not self.codes
        return self.low is not None and self.low >= (math.inf if self.high is None else self.high)

    def text(self, mark: bool = True) -> str:
        """In words. A column that had no missing values gets just a mark for them, or nothing."""
        name = readable(self.column.name)
        if self.only_missing:
            return f"{name} is missing" if self.missing else f"{name} is nothing"
        test = self._category_text(name) if self.codes is not None else self._number_text(name)
        if test is None:
            return f"{name} is anything" if self.missing else f"{name} is not missing"
        if self.missing and self.column.has_missing:
            return f"{test} (or missing)"
        return test + MISSING_MARK if self.missing and mark else test

    def __str__(self) -> str:
        return self.text(mark=False)

    def _number_text(self, name: str) -> str | None:
        high = None if self.high is None or self.high == math.inf else self.column.show(self.high)
        if self.low is None:
            return high and f"{name} <= {high}"
        low = self.column.show(self.low)
        return f"{low} < {name} <= {high}" if high else f"{name} > {low}"

    def _category_text(self, name: str) -> str | None:
        inside = self.categories
        outside = [value for code, value in enumerate(self.column.categories) if code not in (self.codes or ())]
        is_flag = len(inside) == len(outside) == 1 and isinstance(inside[0], bool)  # no third value can come
        if not self.unseen or is_flag:
            return f"{name} is {readable(inside[0])}" if len(inside) == 1 else f"{name} in {_braces(inside)}"
        if not outside:
            return None
        if inside and len(outside) > 2 * len(inside) + 2:
            return f"{name} in {_braces(inside)} (or unseen)"
        return f"{name} is not {readable(outside[0])}" if len(outside) == 1 else f"{name} not in {_braces(outside)}"


def _braces(values: list[Label]) -> str:
    return "{" + ", ".join(map(readable, values)) + "}"


def sides(schema: Schema, splits: Splits, node: int) -> tuple[Condition, Condition]:
    """The conditions for going left and right at an inner node."""
    column, missing = schema[splits.feature[node]], bool(splits.missing_left[node])
    if column.kind == "category":
        members = splits.set_of(node, len(column.categories))
        left, right = (frozenset((np.flatnonzero(side) - 1).tolist()) for side in (members, ~members))
        return Condition(column, missing, codes=left), Condition(column, not missing, codes=right)
    threshold = float(splits.threshold[node])
    return Condition(column, missing, high=threshold), Condition(column, not missing, low=threshold)
