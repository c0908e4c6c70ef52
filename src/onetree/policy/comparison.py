"""What `compare` gives."""

from dataclasses import dataclass

from onetree.tree import Tree
from onetree.tree.rules import Rule
from onetree.tree.wording import counted, show_value

SHOWN_RULES = 5


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """How two models or trees differ. Print it to read it.

    Attributes
    ----------
    share : float
        The share of the rows on which the two differ. Values differ if they are further apart than the tolerance.
    interval : tuple of float
        Its 95% interval, for new rows like these.
    rows : int
        The number of rows that were compared.
    changes : dict
        The share of all rows for each kind of change, such as "accept -> refer", "higher" or "lower".
    mean_difference, mean_absolute_difference : float or None
        For values: the mean of the second minus the first, with its sign and without.
    tree : Tree
        Where the two differ and in which direction, with an audit on rows that it never saw. It answers "same" or the
        kind of change. For values with no tolerance, it answers with the difference.

    Examples
    --------
    >>> import onetree, pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 70)})
    >>> onetree.compare(lambda rows: rows.age > 40, lambda rows: rows.age > 45, X).changes
    {'True -> False': 0.1}
    """

    share: float
    interval: tuple[float, float]
    rows: int
    changes: dict[str, float]
    mean_difference: float | None
    mean_absolute_difference: float | None
    tree: Tree

    def __str__(self) -> str:
        low, high = self.interval
        lines = [
            f"The two differ on {self.share:.2%} of {counted(self.rows, 'row')} (95% interval {low:.2%} to {high:.2%})."
        ]
        width = max(map(len, self.changes), default=0)
        lines += [f"  {kind:<{width}}  {share:.2%}" for kind, share in self.changes.items()]
        if not self.share:
            return lines[0]
        if self.mean_difference is not None and self.mean_absolute_difference is not None:
            mean, size = _higher_or_lower(self.mean_difference), show_value(self.mean_absolute_difference)
            lines.append(f"On average the second is {mean} than the first, and the two are {size} apart.")
        where = self._where() or ["No part of the table stands out: the differences are spread over it."]
        return "\n".join([*lines, "", *where, "", str(self.tree), *self._held_out()])

    def __repr__(self) -> str:
        return f"<Comparison: they differ on {self.share:.2%} of {counted(self.rows, 'row')}>"

    def _held_out(self) -> list[str]:
        audit = self.tree.audit
        if audit is None or audit.fidelity is None:
            return []
        rows = counted(audit.rows, "held-out row")
        if self.tree.classes is None:
            return [f"On {rows}, this tree has an R² of {audit.fidelity:.3f} against the difference."]
        figures = f"{audit.fidelity:.1%} of {rows}. One answer for all is right on {audit.baseline:.1%}"
        return [f"This tree names the right kind of change on {figures}."]

    def _where(self) -> list[str]:
        lines = []
        for rule, share in main_differences(self.tree):
            lines.append(f"  [{rule.node}] {' and '.join(map(str, rule.conditions))}")
            lines.append(f"      {direction_text(self.tree, rule)}. That is {share:.0%} of all the difference.")
        return ["Where they differ most:", *lines] if lines else []


def main_differences(tree: Tree) -> list[tuple[Rule, float]]:
    """The leaves that hold most of the difference, if they have more than their part of it, with their shares of it."""
    found = [(_amount(tree, rule), rule) for rule in tree.rules() if rule.rows]
    total, rows = sum(amount for amount, _ in found), tree.node(0).rows or 0
    found = [(amount, rule) for amount, rule in found if amount * rows > 1.5 * total * (rule.rows or 0)]
    return [(rule, amount / total) for amount, rule in sorted(found, key=lambda entry: -entry[0])[:SHOWN_RULES]]


def _amount(tree: Tree, rule: Rule) -> float:
    counts = tree.node(rule.node).counts
    return abs(rule.prediction) * (rule.rows or 0) if counts is None else float(counts[1:].sum())


def direction_text(tree: Tree, rule: Rule) -> str:
    counts, rows = tree.node(rule.node).counts, counted(rule.rows or 0, "row")
    if counts is None or tree.classes is None:
        return f"The second averages {_higher_or_lower(rule.prediction)} on {rows}"
    changed = counts[1:]
    mostly = "all" if changed.max() == changed.sum() else "mostly"
    return f"{changed.sum() / counts.sum():.0%} of {rows} differ, {mostly} {tree.classes[1 + changed.argmax()]}"


def _higher_or_lower(difference: float) -> str:
    return f"{show_value(abs(difference))} {'higher' if difference > 0 else 'lower'}"
