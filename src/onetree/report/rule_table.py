"""Rules as a decision table: a line for each leaf, and a column for each column that the leaves' paths test."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from onetree.export.pictures.cards import colour_of, is_marked, value_range
from onetree.export.pictures.clauses import (
    Clause,
    class_phrase,
    clause_of,
    column_label,
    definitions,
    formula_lines,
    narrowed,
)
from onetree.export.pictures.lettering import even, name, percent
from onetree.report.blocks import NOTHING, Section, TableBlock, TableCell, count, estimate, figure
from onetree.report.evidence import Evidence, is_comparison
from onetree.report.sizes import Pruning
from onetree.tree import Tree, printing, wording
from onetree.tree.conditions import Condition
from onetree.tree.views import Leaf, Split

ALL_RULES = 256  # up to this many leaves, every rule is listed
MOST_RULES = 64  # the rules that are listed of a larger tree
MOST_COLUMNS = 24  # conditions on any others share one column
ANY = TableCell("any", is_blank=True)


@dataclass(frozen=True)
class RuleLine:
    node: int  # in the whole tree
    leaf: Leaf  # of the whole tree, or of a pruning
    conditions: dict[int, Condition]  # by column, in the order first tested
    is_measured: bool = True  # False for a leaf that only a pruning has


Extra = tuple[str, Callable[[RuleLine], TableCell]]  # a column's heading, and its cell for a rule


def rule_line(tree: Tree, node: int) -> RuleLine:
    path = [tree.node(node)]
    while (parent := path[-1].parent) is not None:
        path.append(tree.node(parent))
    conditions: dict[int, Condition] = {}
    for split, child in zip(path[:0:-1], path[-2::-1], strict=True):
        assert isinstance(split, Split)
        conditions = narrowed(conditions, split.feature, split.conditions[child.node != split.left])
    return RuleLine(node, Leaf(tree, node), conditions)


def largest_leaves(tree: Tree, rows: np.ndarray | None, most: int) -> list[int]:
    """The nodes of the leaves with the most `rows`."""
    order = np.arange(tree.n_leaves) if rows is None else np.argsort(-rows, kind="stable")
    return tree.leaf_table.node[order[:most]].tolist()


class RuleWriter:
    """Writes the cells of one tree's rules."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.tree = evidence, evidence.tree
        self.ends = value_range(self.tree) if self.tree.classes is None else None
        self.show = even(self.ends or ())

    def answer(self, leaf: Leaf) -> TableCell:
        limits = wording.limits_text(self.tree, leaf)
        aside = [limits and f"with {limits}", leaf.name and f"named “{name(leaf.name)}”"]
        aside.append("set by a person" * is_marked(self.tree, leaf))
        cell = TableCell(aside="\n".join(part for part in aside if part), swatch=colour_of(leaf, self.ends))
        if leaf.defers:
            return replace(cell, text=wording.DEFER)
        if self.ends is None:
            return replace(cell, text=name(leaf.prediction))
        text = self.show(leaf.prediction)
        if leaf.formula is not None:  # a line breaks before a term's sign, and not after it
            text = " ".join(line.replace(" ", "\xa0", 2) for line in formula_lines(self.tree, leaf.formula))
        return replace(cell, text=text, order=leaf.prediction)

    def chance(self) -> list[Extra]:
        """With two classes it is always the probability of the second."""
        classes = self.tree.classes or ()
        title = f"Chance of {class_phrase(self.tree, classes[1]) if len(classes) == 2 else 'that answer'}"

        def cell(line: RuleLine) -> TableCell:
            return (
                TableCell(NOTHING, is_blank=True) if line.leaf.defers else figure(line.leaf.probability, wording.chance)
            )

        return [(title, cell)] if self.tree.has_probabilities else []

    def share(self) -> list[Extra]:
        total = self.tree.node(0).rows

        def cell(line: RuleLine) -> TableCell:
            rows = line.leaf.rows
            return figure(None if rows is None else rows / (total or 1), percent, aside=f"{rows or 0:,}")

        if total is None and (audited := self.evidence.leaf_rows) is not None:
            return [("Audited rows", lambda line: count(audited.item(line.leaf.number) if line.is_measured else None))]
        return [] if total is None else [("Share of rows", cell)]

    def agreement(self) -> list[Extra]:
        audit, entries = self.evidence.audit, self.evidence.agreements
        show = even((entry.error for entry in entries.values()), 3)

        def cell(line: RuleLine) -> TableCell:
            entry = entries.get(line.node) if line.is_measured else None
            if entry is None or line.leaf.defers:
                return TableCell(NOTHING, is_blank=True)
            return figure(entry.error, show) if entry.agreement is None else estimate(entry.agreement, entry.interval)

        if audit is None:
            return []
        whom = "real difference" if is_comparison(self.tree) else "model"
        return [(f"{'Agrees with' if audit.is_share else 'Typical gap to'} {whom}", cell)]

    def outcome(self) -> list[Extra]:
        outcomes, show, classes = self.evidence.outcomes, self.evidence.show_outcome, self.tree.classes

        def cell(line: RuleLine) -> TableCell:
            if not line.is_measured or (found := outcomes.get(line.node)) is None:
                return TableCell(NOTHING, is_blank=True)
            shown = estimate(found.observed, found.interval, show, is_alert=found.model_is_off)
            expected = f"model{' is off: it says' * found.model_is_off}\xa0{show(found.model)}"
            return replace(shown, aside="\n".join(filter(None, (shown.aside, expected))))

        title = (
            "True mean"
            if not classes
            else f"Truly {class_phrase(self.tree, classes[1])}"
            if len(classes) == 2
            else "Truly that class"
        )
        return [(title, cell)] if outcomes else []

    def proof(self) -> list[Extra]:
        def cell(line: RuleLine) -> TableCell:
            status = self.evidence.proof_of(line.node) if line.is_measured else None
            return TableCell(NOTHING, is_blank=True) if status is None else TableCell(status[0], aside=status[1])

        return [("Proof", cell)] if self.evidence.proof else []

    def table(
        self, title: str, lines: Sequence[RuleLine], extras: Sequence[Extra], spare: Sequence[RuleLine] = ()
    ) -> TableBlock:
        every = [*lines, *spare]
        features = _tested(every)
        shown, rest = features[:MOST_COLUMNS], features[MOST_COLUMNS:]
        columns = [self._condition_cells(j, every) for j in shown]
        header = [column_label(self.tree, j) for j in shown]
        if rest:
            header.append("Other columns")
            columns.append([self._other_conditions(rest, line) for line in every])
        rows = [
            [TableCell(str(line.node), line.node, node=line.node), *(column[i] for column in columns)]
            + [self.answer(line.leaf), *(cell(line) for _, cell in extras)]
            for i, line in enumerate(every)
        ]
        groups = [("", 1), *[("If", len(header))] * bool(header), ("Then", 1), *[("", len(extras))] * bool(extras)]
        header = ["Leaf", *header, name(self.tree.target_name or "Answer"), *(heading for heading, _ in extras)]
        note = self._note([heading for heading, _ in extras])
        listed, hidden = rows[: len(lines)], rows[len(lines) :]
        return TableBlock(title, header, listed, note, wide=True, style="rules", groups=groups, spare_rows=hidden)

    def _condition_cells(self, j: int, lines: Sequence[RuleLine]) -> list[TableCell]:
        """A column of numbers sorts by the bounds of its conditions, and one of categories by its text."""
        tests = [line.conditions.get(j) for line in lines]
        ranks = {pair: rank for rank, pair in enumerate(sorted({_bounds(test) for test in tests if test}))}

        def cell(test: Condition) -> TableCell:
            order = None if test.codes is not None else ranks[_bounds(test)]
            return TableCell(clause=clause_of(self.tree, j, test).shortened(), order=order)

        return [ANY if test is None else cell(test) for test in tests]

    def _other_conditions(self, features: Sequence[int], line: RuleLine) -> TableCell:
        texts = tuple(str(line.conditions[j]) for j in features if j in line.conditions)
        return TableCell(clause=Clause("", "", texts, "")) if texts else ANY

    def _note(self, header: Sequence[str]) -> str:
        meanings: dict[str | tuple[str, ...], str] = {
            "Share of rows": "Shares and counts are of the rows that the tree was fitted on.",
            "Typical gap": "The typical gap is a root mean square.",
            ("Agrees with", "Truly ", "True mean"): "A range under a figure is its 95% interval.",
            ("Truly ", "True mean"): "Under a true outcome stands what the model expects there.",
        }
        notes = [note for start, note in meanings.items() if any(heading.startswith(start) for heading in header)]
        return " ".join([f"{definition}." for definition in definitions(self.tree)] + notes)


def _bounds(test: Condition) -> tuple[float, float]:
    return -math.inf if test.low is None else test.low, math.inf if test.high is None else test.high


def _tested(lines: Iterable[RuleLine]) -> list[int]:
    """The columns, those that are tested earliest and in the most rules first."""
    uses, earliest = Counter[int](), dict[int, int]()
    for line in lines:
        uses.update(line.conditions.keys())
        for place, j in enumerate(line.conditions):
            earliest[j] = min(place, earliest.get(j, place))
    return sorted(uses, key=lambda j: (earliest[j], -uses[j]))


def _listed(tree: Tree, most: int) -> list[int]:
    """All leaves in the order of the printed tree, or else the largest."""
    if tree.n_leaves > most:
        return largest_leaves(tree, tree.leaf_table.rows, MOST_RULES)
    return [branch.leaf.node for branch in printing.branches(tree) if branch.leaf is not None]


def _coverage(tree: Tree, nodes: Sequence[int]) -> str:
    rows, size = tree.leaf_table.rows, wording.counted(tree.n_leaves, "rule")
    if len(nodes) < tree.n_leaves:
        share = "" if rows is None else percent(min(1, sum(tree.node(n).rows or 0 for n in nodes) / (rows.sum() or 1)))
        cover = share and f", which cover {share} of the rows"
        return f"Listed are {len(nodes)} of the {size}{cover}. Export to CSV or Markdown for all of them."
    if rows is None or not rows.any() or tree.n_leaves < 3:
        return f"Every row meets exactly one of the {size}." if tree.n_leaves > 1 else "One rule covers every row."
    shares = np.cumsum(np.sort(rows)[::-1]) / rows.sum()
    few = int(np.searchsorted(shares, 0.8)) + 1
    return f"Every row meets exactly one of the {size}, and {percent(shares[few - 1], 0)} meet the largest {few}."


def rules_section(
    evidence: Evidence, smaller: Sequence[Pruning], named: Iterable[int]
) -> tuple[Section, list[dict[str, object]]]:
    """The section, which also lists the `named` leaves; and for each pruning, its spare rows and its conclusion."""
    tree, writer = evidence.tree, RuleWriter(evidence)
    nodes = list(dict.fromkeys([*_listed(tree, ALL_RULES), *named]))
    spare: dict[tuple[object, ...], RuleLine] = {}
    places: dict[tuple[object, ...], int] = {}
    sizes: list[dict[str, object]] = []
    for pruning in smaller:
        own, keys = _listed(pruning.tree, MOST_RULES), []
        for leaf in (Leaf(pruning.tree, node) for node in own):
            node, whole = pruning.nodes[leaf.node], tree.node(pruning.nodes[leaf.node])
            keys.append(key := (node, leaf.prediction, leaf.probability))
            if key not in spare:
                is_same = isinstance(whole, Leaf) and whole.prediction == leaf.prediction
                spare[key] = replace(rule_line(pruning.tree, leaf.node), node=node, is_measured=is_same)
                places[key] = len(places)
        sizes.append({"rules": [places[key] for key in keys], "conclusion": _coverage(pruning.tree, own)})
    extras = writer.chance() + writer.share() + writer.agreement() + writer.outcome() + writer.proof()
    table = writer.table("", [rule_line(tree, node) for node in nodes], extras, list(spare.values()))
    lead = ["Read along a line: a row meets the rule if it fits every condition."]
    blocks = [replace(table, has_anchors=True)]
    return Section("rules", "Rules", "The rules", _coverage(tree, nodes), lead, blocks), sizes
