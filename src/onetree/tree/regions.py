"""A tree's leaves as a table of boxes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from onetree.data.schema import UNSEEN
from onetree.tree import wording
from onetree.tree.conditions import Condition

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def regions(tree: Tree) -> pd.DataFrame:
    """Per tested column: `x >` and `x <=`, or `x in` and `x unseen`; and `x missing`. Then `prediction`.

    With linear leaves, that is the leaf's mean, and `formula` follows it.
    """
    records = []
    for rule in tree.rules():
        tested = {condition.column.name: condition for condition in rule.conditions}
        record: dict[str, Any] = {}
        for j in tree.router.tested:
            column = tree.columns[j]
            # A row that is deferred at a test on the way never reaches the leaf.
            defers_unknown = tree.can_defer and column.name in tested
            if column.kind == "category":
                box = tested.get(column.name) or Condition(
                    column, codes=frozenset(range(UNSEEN, len(column.categories)))
                )
                record[f"{column.name} in"] = tuple(box.categories)
                record[f"{column.name} unseen"] = box.unseen and not defers_unknown
            else:
                box = tested.get(column.name) or Condition(column)
                record[f"{column.name} >"] = column.decode(-np.inf if box.low is None else box.low)
                record[f"{column.name} <="] = column.decode(np.inf if box.high is None else box.high)
            record[f"{column.name} missing"] = box.missing and (column.has_missing or not defers_unknown)
        record["prediction"] = rule.prediction
        if tree.has_formulas:
            record["formula"] = wording.answer_text(tree, tree.node(rule.node))
        records.append(record)
    return pd.DataFrame(records).rename_axis("leaf")
