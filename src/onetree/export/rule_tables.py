"""The rules as a table, a row per leaf."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from onetree.errors import OneTreeError
from onetree.tree import Tree
from onetree.tree.conditions import column_text, readable
from onetree.tree.printing import cautions
from onetree.tree.rules import Rule, walk
from onetree.tree.wording import DEFER, show_value, zone_notes

SOURCES = {"holdout": "held-out rows", "test": "test rows", "future": "future rows", "given": "audited rows"}
AS_IN_THE_TREE = "Where a rule does not say how a missing value or an unseen category goes, the CSV export does."
ALSO_DEFERRED = "A row that meets a test with an unseen category or a new missing value is left to the model."


class RuleRow(NamedTuple):
    leaf: int
    rule: str
    prediction: Any
    probability: float | None
    rows: int | None
    share: float | None
    agreement: float | None  # for regression, the root mean squared distance from the model
    agreement_rows: int | None  # what `agreement` was measured on
    node: int
    name: str | None
    defers: bool
    probability_of: Any
    limits: str  # of a formula
    # From an audit with true labels: the rate of a class, or the mean, with its 95% interval and the model's own.
    observed: float | None = None
    observed_low: float | None = None
    observed_high: float | None = None
    observed_rows: int | None = None
    expected: float | None = None
    model_is_off: bool | None = None


class RuleTable:
    """With `full`, a rule also says where the values go that the fit never saw."""

    def __init__(self, tree: Tree, full: bool, audit: Any = None) -> None:
        self.audit = tree.audit if audit is None else _checked(audit, tree)
        self.tree, self.full = tree, full and not tree.can_defer
        self.measure = "agreement" if tree.classes is not None else "rmse"
        counted, names = tree.leaf_table.rows is not None, tree.leaf_table.name
        present = {
            "probability": tree.has_probabilities,
            "probability_of": tree.has_probabilities,
            "rows": counted,
            "share": counted,
            "agreement": self.audit.has_model if self.audit else counted and not tree.has_formulas,
            "name": names is not None and any(names),
            "defers": tree.can_defer,
            "limits": tree.has_formulas,
        }
        present["agreement_rows"] = present["agreement"]
        has_outcomes = self.audit is not None and any(entry.outcome for entry in self.audit.per_leaf)
        present |= dict.fromkeys(RuleRow._field_defaults, has_outcomes)
        self.fields = [name for name in RuleRow._fields if present.get(name, True)]

    @property
    def measured_on(self) -> str:
        if self.audit is None:
            return "fitted rows"
        return "blended " * self.audit.estimated + SOURCES[self.audit.source]

    @property
    def definitions(self) -> list[str]:
        """Of the derived columns that the rules know only by a name."""
        tree = self.tree
        named = ((j, column) for j, column in tree.router.derived.items() if column.is_named or tree.wording(j))
        return [f"{column_text(column, tree.wording(j))} = {column.expression}" for j, column in named] + zone_notes(
            tree
        )

    def lines(self) -> Iterator[RuleRow]:
        audited = {entry.leaf: entry for entry in self.audit.per_leaf} if self.audit else {}
        total = max(1, self.tree.node(0).rows or 0)
        for rule in walk(self.tree):
            agreement, rows = None, 0
            if entry := audited.get(rule.leaf):
                agreement, rows = entry.agreement if self.tree.classes is not None else entry.error, entry.rows
            elif self.audit is None and rule.rows:
                agreement, rows = self._fitted(rule, rule.rows), rule.rows
            yield RuleRow(
                leaf=rule.leaf,
                rule=" and ".join(condition.text(self.full) for condition in rule.conditions) or "always",
                prediction=rule.answer if rule.limits else rule.prediction,
                probability=None if rule.defers else rule.probability,
                rows=rule.rows,
                share=None if rule.rows is None else rule.rows / total,
                agreement=None if rule.defers else agreement,
                agreement_rows=rows,
                node=rule.node,
                name=rule.name,
                defers=rule.defers,
                probability_of=None if rule.defers else rule.probability_of,
                limits=rule.limits,
                **_outcome_fields(entry and entry.outcome),
            )

    def _fitted(self, rule: Rule, rows: int) -> float | None:
        leaf = self.tree.node(rule.node)
        if leaf.counts is not None and leaf.label is not None:
            return leaf.counts.item(leaf.label) / rows
        # The variance is about the model's mean, which an answer that a person set need not be.
        return None if leaf.variance is None or leaf.pinned else math.sqrt(leaf.variance)


def _checked(audit: Any, tree: Tree) -> Any:
    """An audit that is given must have this tree's leaves, with the shares of rows that they had at the fit."""
    nodes, rows = tree.leaf_table.node.tolist(), tree.leaf_table.rows
    shares = (rows / rows.sum()).tolist() if rows is not None and rows.any() else [None] * len(nodes)

    def is_own(entry: Any) -> bool:
        leaf = entry.leaf
        return 0 <= leaf < len(nodes) and entry.node in (None, nodes[leaf]) and entry.fitted_share == shares[leaf]

    if not hasattr(audit, "per_leaf") or audit.task != tree.task or not all(map(is_own, audit.per_leaf)):
        raise OneTreeError("The audit is not of this tree. Make it with onetree.audit(tree, model, X, y).")
    return audit


def _outcome_fields(outcome: Any) -> dict[str, Any]:
    if outcome is None:
        return {}
    values = outcome.observed, *(outcome.interval or (None, None)), outcome.rows, outcome.model, outcome.model_is_off
    return dict(zip(RuleRow._field_defaults, values, strict=True))


def write_csv(tree: Tree, audit: Any = None) -> str:
    table, text = RuleTable(tree, True, audit), io.StringIO()
    notes = {f"{table.measure}_on": table.measured_on} if "agreement" in table.fields else {}
    notes |= {"derived": "; ".join(table.definitions)} if table.definitions else {}
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_MINIMAL)
    writer.writerow([*(name.replace("agreement", table.measure) for name in table.fields), *notes])
    for line in table.lines():
        writer.writerow(map(_inert, [*(getattr(line, name) for name in table.fields), *notes.values()]))
    return text.getvalue()


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. A lone CR would end the line."""
    if not isinstance(value, str):
        return value
    value = readable(value) if "\r" in value else value
    is_number = re.fullmatch(r"[+-]?\d+(\.\d+)?", value)
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) and not is_number else value


def write_markdown(tree: Tree, audit: Any = None) -> str:
    table, by_class = RuleTable(tree, False, audit), tree.classes is not None

    def answer(value: Any) -> str:
        return (
            _escaped(readable(value)) if by_class else _escaped(value) if isinstance(value, str) else show_value(value)
        )

    subject = f" of {answer(tree.classes[1])}" if tree.classes and len(tree.classes) == 2 else ""
    outcome = _percent if by_class else show_value
    shown: dict[str, tuple[str, Callable[[Any], str]]] = {
        "node": ("Node", str),
        "name": ("Name", lambda name: _escaped(readable(name))),
        "rule": ("Rule", _escaped),
        "prediction": ("Prediction", answer),
        "limits": ("With", _escaped),
        "probability": (f"Probability{subject}", "{:.3f}".format),
        "rows": ("Rows", "{:,}".format),
        "share": ("Share", _percent),
        "agreement": ("Agreement", _percent) if by_class else ("RMSE", show_value),
        "agreement_rows": ("Audited rows", "{:,}".format),
        "observed": ("Observed", outcome),
        "observed_low": ("95% interval", outcome),
        "expected": ("Model", outcome),
    }
    fields = [name for name in shown if name in table.fields and (name != "agreement_rows" or table.audit)]
    rows = [
        [shown[name][0] for name in fields],
        ["---" if name in ("name", "rule", "prediction", "limits") else "---:" for name in fields],
    ]
    for line in table.lines():
        cells = {name: "" if (value := getattr(line, name)) is None else shown[name][1](value) for name in fields}
        if line.observed_high is not None:
            cells["observed_low"] += f" to {outcome(line.observed_high)}"
        if line.model_is_off:
            cells["expected"] = f"**{cells['expected']} (wrong)**"
        rows.append(list((cells | {"prediction": f"*{DEFER}*"} if line.defers else cells).values()))
    notes = [f"{_escaped(definition)}." for definition in table.definitions]
    notes += [ALSO_DEFERRED if tree.can_defer else AS_IN_THE_TREE] * (tree.n_leaves > 1)
    notes += ["Rows and share count the real rows of the fit."] * ("rows" in fields)
    if "agreement" in fields:
        caveat = ", so it flatters the tree" if table.audit is None else ""
        notes.append(f"{shown['agreement'][0]} is against the model, on the {table.measured_on}{caveat}.")
    if "observed" in fields:
        what = f"rate{subject or ' of the class that the leaf gives'}" if by_class else "mean"
        notes.append(f"Observed is the true {what} on the {table.measured_on}, and Model is what the model expected.")
        notes.append("A figure is marked wrong where the gap is large and beyond chance.")
    if tree.threshold is not None and tree.classes:
        notes.append(f"The cut-off for {answer(tree.classes[1])} is a probability of {tree.threshold:g}.")
    warnings = "".join(f"**Warning:** {_escaped(' '.join(text.split()))}\n\n" for text in cautions(tree))
    return warnings + "".join(f"| {' | '.join(row)} |\n" for row in rows) + (f"\n{' '.join(notes)}\n" if notes else "")


def _percent(share: float) -> str:
    """One decimal, but never a false 0% or 100%."""
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _escaped(text: str) -> str:
    """Comparisons and names_like_this stay as they are, since they start no markup."""
    return re.sub(r"[\\`*\[\]|~&$]|(?<![^\W_])_|_(?![^\W_])|<(?!=? )", r"\\\g<0>", text)
