"""The rules as a table, a row per leaf."""

import csv
import io
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from onetree.tree import Tree
from onetree.tree.conditions import MISSING_LEGEND, readable
from onetree.tree.rules import show_value, walk

SOURCES = {"holdout": "held-out rows", "future": "future rows", "given": "audited rows"}


class Line(NamedTuple):
    leaf: int
    rule: str
    prediction: Any
    probability: float | None
    rows: int | None
    share: float | None
    agreement: float | None  # for regression, the root mean squared distance from the model
    agreement_rows: int | None  # what `agreement` was measured on


class Rules:
    def __init__(self, tree: Tree, every_missing: bool) -> None:
        self.tree, self.audit, self.every_missing = tree, tree.audit, every_missing
        self.marked = False
        self.measure = "agreement" if tree.classes is not None else "rmse"
        counted = tree.nodes.rows is not None
        absent = {"probability"} if not tree.has_probabilities else set()
        absent |= set() if counted else {"rows", "share"}
        absent |= set() if counted or self.audit else {"agreement", "agreement_rows"}
        self.fields = [name for name in Line._fields if name not in absent]

    @property
    def measured_on(self) -> str:
        if self.audit is None:
            return "fitted rows"
        return "blended " * self.audit.estimated + SOURCES[self.audit.source]

    def lines(self) -> Iterator[Line]:
        nodes, by_class = self.tree.nodes, self.tree.classes is not None
        audited = {entry.leaf: entry for entry in self.audit.per_leaf} if self.audit else {}
        for rule in walk(self.tree):
            texts = [condition.text() for condition in rule.conditions]
            plain = [str(condition) for condition in rule.conditions]
            self.marked |= texts != plain
            if self.every_missing:
                texts = [b if a == b else f"{b} (or missing)" for a, b in zip(texts, plain, strict=True)]
            share = None if nodes.rows is None else nodes.rows.item(rule.node) / max(1, nodes.rows.item(0))
            agreement, rows = None, 0
            if entry := audited.get(rule.leaf):
                agreement, rows = entry.agreement if by_class else entry.error, entry.rows
            elif self.audit is None and rule.rows:
                agreement, rows = self._fitted(rule.node, rule.rows), rule.rows
            text = " and ".join(texts) or "always"
            yield Line(rule.leaf, text, rule.prediction, rule.probability, rule.rows, share, agreement, rows)

    def _fitted(self, node: int, rows: int) -> float | None:
        nodes = self.tree.nodes
        if nodes.counts is not None and nodes.label is not None:
            return nodes.counts.item(node, nodes.label[node]) / rows
        return None if nodes.variance is None else math.sqrt(nodes.variance[node])


def write_csv(tree: Tree) -> str:
    rules, text = Rules(tree, every_missing=True), io.StringIO()
    measured = "agreement" in rules.fields
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_MINIMAL)
    titles = [name.replace("agreement", rules.measure) for name in rules.fields]
    writer.writerow(titles + [f"{rules.measure}_on"] * measured)
    for line in rules.lines():
        writer.writerow([_inert(getattr(line, name)) for name in rules.fields] + [rules.measured_on] * measured)
    return text.getvalue()


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. A lone CR would end the line."""
    if not isinstance(value, str):
        return value
    value = readable(value) if "\r" in value else value
    is_number = re.fullmatch(r"[+-]?\d+(\.\d+)?", value)
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) and not is_number else value


def write_markdown(tree: Tree) -> str:
    rules, by_class = Rules(tree, every_missing=False), tree.classes is not None
    shown: dict[str, tuple[str, Any]] = {
        "leaf": ("Leaf", str),
        "rule": ("Rule", _escaped),
        "prediction": ("Prediction", (lambda label: _escaped(readable(label))) if by_class else show_value),
        "probability": ("Probability", "{:.3f}".format),
        "rows": ("Rows", "{:,}".format),
        "share": ("Share", _percent),
        "agreement": ("Agreement", _percent) if by_class else ("RMSE", show_value),
        "agreement_rows": ("Audited rows", "{:,}".format),
    }
    fields = [name for name in rules.fields if name != "agreement_rows" or rules.audit]
    rows = [
        [shown[name][0] for name in fields],
        ["---" if name in ("rule", "prediction") else "---:" for name in fields],
    ]
    for line in rules.lines():
        rows.append(["" if (value := getattr(line, name)) is None else shown[name][1](value) for name in fields])
    notes = [_escaped(MISSING_LEGEND) + "."] * rules.marked
    notes += ["Rows and share count the real rows of the fit."] * ("rows" in fields)
    if "agreement" in fields:
        caveat = ", so it flatters the tree" if rules.audit is None else ""
        notes.append(f"{shown['agreement'][0]} is against the model, on the {rules.measured_on}{caveat}.")
    if tree.threshold is not None and tree.classes:
        notes.append(f"The cut-off for {_escaped(readable(tree.classes[1]))} is a probability of {tree.threshold:g}.")
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + (f"\n{' '.join(notes)}\n" if notes else "")


def _percent(share: float) -> str:
    """One decimal, but never a false 0% or 100%."""
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _escaped(text: str) -> str:
    """Comparisons and names_like_this stay as they are, since they start no markup."""
    return re.sub(r"[\\`*\[\]|~&$]|(?<![^\W_])_|_(?![^\W_])|<(?!=? )", r"\\\g<0>", text)
