"""The section on where the tree follows the model and where it does not."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from onetree.evaluation import text
from onetree.evaluation.summary import Audit, Matrix
from onetree.evaluation.text import percent
from onetree.export.pictures import colours
from onetree.export.pictures.lettering import counted, name, number
from onetree.report.blocks import TREE, Cell, Heat, Section, Table, count, estimate, figure
from onetree.report.charts import Series, against
from onetree.report.rule_table import disagreement, leaf_cells, rule_notes
from onetree.report.sample import Sample, answers_at, grouped
from onetree.tree import Tree

MOST_LINES, MOST_IN_MATRIX, WORST_LEAVES = 200, 30, 5


def agreement_section(tree: Tree, audit: Audit, sample: Sample | None, rows_are: str) -> Section:
    lead, blocks = list[str](), list[Any]()
    if audit.estimated and audit.plain is not None:
        lead.append(
            "The figures here are estimates for new rows, from blends of the held-out rows. On the held-out rows as "
            f"they are, the fidelity was {text.figure(audit, audit.plain.fidelity)}."
        )
    blocks += _worst_leaves(tree, audit, lead)
    if audit.per_class:
        blocks += [_classes(tree, audit), *confusion("Model against tree", "Model", "Tree", tree, audit.confusion)]
    elif sample is not None and sample.teacher and (groups := grouped(sample.answers, answers_at(tree, sample.ends))):
        line = Series("Tree", groups.x, groups.mean, TREE, spread=groups.spread)
        note = f"Means over groups of {rows_are}, with a band of one standard deviation."
        blocks.append(against("Model against tree", "Model's value", "Tree's value", [line], note))
    return Section("trust", "How far it can be trusted", lead, [*blocks, *_scores(audit), *_shifts(audit)])


def _worst_leaves(tree: Tree, audit: Audit, lead: list[str]) -> list[Table]:
    losses = disagreement(audit)
    worst = losses[:WORST_LEAVES]
    if not worst:
        lead.append("The tree and the model gave the same answer on every audited row.")
        return []
    what = "squared gap" if tree.classes is None else "disagreement"
    these = "The leaf below holds" if len(worst) == 1 else "The leaves below hold"
    lead.append(
        f"{these} {percent(min(1, sum(share for share, _ in worst)))} of "
        f"the {what} between tree and model, and {percent(min(1, sum(entry.share for _, entry in worst)))} of the rows."
    )
    # The weakest by the top of its interval, since a leaf with a row or two can look bad by chance.
    weakest = min((entry for _, entry in losses), key=lambda entry: entry.interval[1] if entry.interval else 1)
    if weakest.interval is not None and weakest.interval[1] < audit.fidelity:
        lead.append(
            f"The least reliable is leaf {weakest.leaf}, which agrees with the model on {percent(weakest.agreement)} "
            f"of its {counted(weakest.rows, 'audited row')}."
        )
    rows = [
        [*leaf_cells(tree, entry.leaf), count(entry.rows)]
        + [figure(entry.error, number) if tree.classes is None else estimate(entry.agreement, entry.interval)]
        + [figure(share, percent, bar=share, colour=colours.HUES[5])]
        for share, entry in worst
    ]
    measure = "RMS gap" if tree.classes is None else "Agreement"
    header = ("Leaf", "If", "Then", "Audited rows", measure, f"Share of {what}")
    return [Table(f"Leaves with most of the {what}", header, rows, rule_notes(header, rows), wide=True)]


def _classes(tree: Tree, audit: Audit) -> Table:
    shown = sorted(audit.per_class, key=lambda entry: -entry.rows)[:MOST_LINES]
    rows = [
        [class_cell(tree, entry.label), count(entry.rows)]
        + [estimate(entry.agreement, entry.interval), estimate(entry.precision, entry.precision_interval)]
        for entry in (audit.per_class if len(shown) == len(audit.per_class) else shown)
    ]
    note = (
        "Recall: where the model gives the class, how often the tree does too. Precision: where the tree gives it, "
        "how often the model does too. Ranges are 95% intervals."
    )
    header = ("Model's class", "Rows", "Recall", "Precision")
    return Table("Agreement by class", header, rows, note + left_out(len(audit.per_class)), wide=len(rows) > 8)


def left_out(total: int) -> str:
    return f" Only {MOST_LINES} of the {total:,} are listed." * (total > MOST_LINES)


def class_cell(tree: Tree, label: Any) -> Cell:
    classes = tree.classes or ()
    return Cell(name(label), swatch=colours.of_class(classes.index(label)) if label in classes else colours.OTHER)


def confusion_counts(tree: Tree, matrix: Matrix) -> tuple[np.ndarray, list[str]]:
    """A square array and its names, with a last line for labels that the tree does not know, if there are any."""
    counts = np.zeros((max(len(matrix), len(matrix[0])),) * 2)
    counts[: len(matrix), : len(matrix[0])] = matrix
    names = [name(label) for label in tree.classes or ()]
    return counts, (names + ["(other)"] * len(counts))[: len(counts)]


def confusion(title: str, down: str, across: str, tree: Tree, matrix: Matrix) -> list[Heat | Table]:
    if not matrix:
        return []
    counts, names = confusion_counts(tree, matrix)
    show = "{:,.0f}".format if counts.max() >= 100 else lambda amount: number(amount, 2)
    if len(names) > MOST_IN_MATRIX:
        wrong = counts * (1 - np.eye(len(names)))
        pairs = [divmod(int(place), len(names)) for place in np.argsort(-wrong, axis=None, kind="stable")[:20]]
        rows = [[Cell(names[a]), Cell(names[b]), figure(wrong[a, b], show)] for a, b in pairs if wrong[a, b]]
        return [Table(title, (down, across, "Rows"), rows, "The commonest mix-ups.")] if rows else []
    cells = [[(show(n) if n else "", n / (line.sum() or 1)) for n in line] for line in counts]
    return [
        Heat(
            title,
            down,
            across,
            names,
            names,
            cells,
            "Rows in each pair of classes, shaded by their share of the line's total.",
        )
    ]


def _scores(audit: Audit) -> list[Table]:
    scores = audit.scores
    if scores is None:
        return []
    rows = [
        [Cell("Mean gap"), figure(scores.mae, lambda gap: number(gap, 3))],
        [Cell("Root mean square gap"), figure(scores.rmse, lambda gap: number(gap, 3))],
        [Cell("Rank correlation"), figure(scores.rank_correlation)],
    ]
    for share, overlap in scores.top_overlap:
        if share * audit.rows >= 1:
            rows.append([Cell(f"Share of the model's top {share:.0%} that is in the tree's"), figure(overlap, percent)])
    what = "Values" if audit.task == "regression" else "Probabilities"
    return [Table(f"{what} against the model's", ("Measure", "Value"), rows)]


def _shifts(audit: Audit) -> list[Table]:
    """Fidelity by segment, and drift since the fit."""
    tables = []
    meaning = "Drift is the share of rows that would have to change leaf to restore the shares at the fit."
    moved = [entry for entry in audit.per_leaf if entry.fitted_share is not None]
    if audit.drift is not None and audit.source != "holdout" and len(moved) > 1:
        moved.sort(key=lambda entry: -abs(entry.share - (entry.fitted_share or 0)))
        rows = [
            [Cell(str(e.leaf), e.leaf, leaf=e.leaf), figure(e.fitted_share, percent), figure(e.share, percent)]
            for e in moved[:WORST_LEAVES]
        ]
        note = (
            f"Drift is {percent(audit.drift.moved)}, where chance alone would give about "
            f"{percent(audit.drift.by_chance)}; the population stability index is {audit.drift.psi:.3f}. {meaning}"
        )
        tables.append(Table("Leaves whose share of rows moved most", ("Leaf", "At the fit", "Now"), rows, note))
    segments: Sequence[Any] = audit.segments
    if len(segments) > MOST_LINES:
        segments = sorted(segments, key=lambda segment: segment.interval[1])[:MOST_LINES]
    if segments:
        rows = [
            [Cell("(missing)" if s.name is None else name(s.name)), count(s.rows)]
            + [estimate(s.fidelity, s.interval, lambda value: text.figure(audit, value))]
            + [figure(s.drift and s.drift.moved, percent), figure(s.drift and s.drift.by_chance, percent)]
            for s in segments
        ]
        by = name(audit.by or "segment")
        header = (by, "Rows", "Fidelity", "Drift", "Drift by chance")
        tables.append(Table(f"Fidelity by {by}", header, rows, meaning + left_out(len(audit.segments)), wide=True))
    return tables
