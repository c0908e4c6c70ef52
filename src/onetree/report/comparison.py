"""Model and tree side by side: against the true labels, and in the columns that they lean on."""

from typing import Any

import numpy as np

from onetree.evaluation.summary import Performance, Truth
from onetree.evaluation.text import MEASURES, percent
from onetree.export.pictures import lettering
from onetree.export.pictures.lettering import counted, name, number
from onetree.report.agreement import MOST_LINES, class_cell, confusion, left_out
from onetree.report.blocks import MODEL, TREE, Cell, Section, Table, count, figure
from onetree.report.charts import Series, against
from onetree.report.importance import Importance
from onetree.report.sample import Sample, answers_at, grouped
from onetree.tree import Tree

MOST_COLUMNS = 20
COLOURS = {"Model": MODEL, "Tree": TREE}


def truth_section(tree: Tree, truth: Truth, sample: Sample | None) -> Section:
    both = {"Model": truth.model, "Tree": truth.tree}
    rows = [
        [
            Cell(title),
            *(figure(getattr(scores, key), number if key in ("mse", "mae") else show) for scores in both.values()),
        ]
        for title, key, show in MEASURES
        if any(getattr(scores, key) is not None for scores in both.values())
    ]
    blocks: list[Any] = [Table("Scores", ("Measure", *both), rows, "Errors and the Brier score are better when lower.")]
    lines = [
        Series(
            who, [b.predicted for b in s.calibration], [b.observed for b in s.calibration], COLOURS[who], who == "Model"
        )
        for who, s in both.items()
        if s.calibration
    ]
    if lines and tree.classes:
        note = f"For “{name(tree.classes[-1])}”. On the diagonal, a probability means what it says."
        blocks.append(against("Calibration", "Predicted probability", "Observed share", lines, note))
    if truth.tree.per_class:
        blocks.append(_per_class(tree, both))
    for who, scores in both.items():
        blocks += confusion(f"{who} against the truth", "True", who, tree, scores.confusion)
    if tree.classes is None:
        blocks = [Table("Scores", ("Measure", *both), rows, wide=True)]
        if sample is not None and sample.truth is not None:
            blocks += _predicted_against_actual(sample, sample.truth, list(both))
    lead = [f"Against the true {'labels' if tree.classes else 'values'} of {counted(truth.rows, 'row')}."]
    return Section("truth", "Model and tree side by side", lead, blocks)


def _per_class(tree: Tree, both: dict[str, Performance]) -> Table:
    measures = {"precision": "precision", "recall": "recall", "f1": "F1"}
    entries = list(zip(*(scores.per_class for scores in both.values()), strict=True))
    rows = [
        [class_cell(tree, pair[0].label), count(pair[0].rows)]
        + [figure(getattr(entry, key), percent) for key in measures for entry in pair]
        for pair in entries[:MOST_LINES]
    ]
    header = ("True class", "Rows", *(f"{who} {measure}" for measure in measures.values() for who in both))
    return Table("Scores by class", header, rows, left_out(len(entries)), wide=True)


def _predicted_against_actual(sample: Sample, y: np.ndarray, both: list[str]) -> list[Any]:
    answers = {"Model": sample.answers, "Tree": answers_at(sample.tree, sample.ends)}
    found = {who: groups for who in both if (groups := grouped(y, answers[who]))}
    lines = [Series(who, g.x, g.mean, COLOURS[who], spread=g.spread) for who, g in found.items()]
    note = "Means over groups of rows with like true values, with a band of one standard deviation."
    return [
        against(f"{line.name}: predicted against actual", "Actual", "Predicted", [line], note, lines) for line in lines
    ]


def importance_table(found: Importance) -> Table:
    sides = {who: shares for who, shares in (("Model", found.model), ("Tree", found.tree)) if shares is not None}
    largest = max(max(shares) for shares in sides.values()) or 1
    shown = [i for i in range(len(found.names)) if any(shares[i] for shares in sides.values())][:MOST_COLUMNS] or [0]
    rows = [
        [Cell(name(found.names[i]))]
        + [figure(s[i], lettering.percent, bar=s[i] / largest, colour=COLOURS[who]) for who, s in sides.items()]
        for i in shown
    ]
    rest = f" The first {len(shown)} of {len(found.names):,} are listed." * (len(shown) < len(found.names))
    return Table("Importance", ("Column", *sides), rows, found.method + rest, wide=True)


def columns_section(tree: Tree, found: Importance, more: list[Any]) -> Section:
    lead, used = [], set(tree.used_features)
    missed = [(name(c), share) for c, share in zip(found.names, found.model or (), strict=False) if c not in used]
    if (share := sum(share for _, share in missed)) >= 0.05:
        first = ", ".join(column for column, _ in missed[:3])
        lead.append(f"Columns that the tree never tests carry {share:.0%} of the effect on the model, led by {first}.")
    return Section("columns", "Which columns matter", lead, [importance_table(found), *more])
