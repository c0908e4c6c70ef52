"""The tree's own wording of a condition, in parts, so that a picture or a table can set the parts apart."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from onetree.data.schema import Label
from onetree.export.pictures.lettering import name
from onetree.tree.conditions import Condition
from onetree.tree.derived import DerivedColumn
from onetree.tree.formulas import Formula
from onetree.tree.views import Split
from onetree.tree.wording import formula_text, zone_notes

if TYPE_CHECKING:
    from onetree.tree import Tree

SIGNS = {"<=": "≤", ">=": "≥"}


class Clause(NamedTuple):
    """Such as ("job", "in", ("clerk", "nurse"), "(or missing)") or ("age", "≤ 27", (), "")."""

    column: str
    before: str
    names: tuple[str, ...]
    after: str

    def shortened(self) -> Clause:
        """For a place where the column stands as a heading."""
        words = {"is": "", "in": "", "is not": "not", "not in": "none of"}
        return self._replace(before=words.get(self.before, self.before.removeprefix("is ")))

    def text(self) -> str:
        """Without the column. A name that could be taken for two has quotes around it."""
        return " ".join(filter(None, (self.before, ", ".join(self.names), self.after))).replace("\xa0", " ")


def column_label(tree: Tree, feature: int) -> str:
    """What people read for a raw or derived column."""
    column, wording = tree.columns[feature], tree.wording(feature)
    if wording is None and isinstance(column, DerivedColumn) and column.is_flag and not column.is_named:
        return Condition(column, missing=False, low=0.5).text()
    return name(column.name if wording is None else wording)


def class_phrase(tree: Tree, label: Label) -> str:
    """A class inside a sentence, where a bare 1 or True would say nothing."""
    if isinstance(label, str) and not label.isdecimal():
        return name(label)
    return f"{name(tree.target_name)}\xa0=\xa0{label}" if tree.target_name else f"class\xa0{label}"


def clause_of(tree: Tree, feature: int, condition: Condition) -> Clause:
    before, names, after = condition.phrase()
    if condition.codes is None:  # a line may not break between a sign and its number
        before = re.sub(r"([<>]=?|=) ", lambda sign: SIGNS.get(sign[1], sign[1]) + "\xa0", before)
    return Clause(column_label(tree, feature), before, tuple(names), after and f"({after})")


def formula_lines(tree: Tree, formula: Formula) -> list[str]:
    """The constant, and then each term with its sign."""
    return re.split(r" (?=[+−] [\d,.e+-]+ × )", formula_text(tree, formula))


def branch_conditions(split: Split, above: Mapping[int, Condition]) -> tuple[Condition, ...]:
    """For going left and right. `above` has what is known of each column, by which a list may get shorter."""
    known = above.get(split.feature)
    if known is None or split.threshold is not None:
        return split.conditions
    return tuple(min(known & test, test, key=lambda one: len(one.phrase()[1])) for test in split.conditions)


def narrowed(above: Mapping[int, Condition], feature: int, condition: Condition) -> dict[int, Condition]:
    return {**above, feature: above[feature] & condition if feature in above else condition}


def definitions(tree: Tree) -> list[str]:
    """Of the derived columns whose label does not say how they are computed."""
    named = (j for j, column in tree.router.derived.items() if column.is_named or tree.wording(j))
    return [f"{column_label(tree, j)} = {tree.router.derived[j].expression}" for j in named] + zone_notes(tree)
