"""The audit of held-out rows. The model may have been trained on them, and then it repeats their noise."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from onetree.data import frames
from onetree.errors import ModelError
from onetree.evaluation.blending import blend
from onetree.evaluation.counts import Counts
from onetree.evaluation.figures import Figures
from onetree.evaluation.rows import Extras
from onetree.evaluation.summary import Audit
from onetree.evaluation.text import figure

if TYPE_CHECKING:
    from onetree.teachers import Answers, Teacher
    from onetree.tree import Tree

FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 12, 20_000, 20_000_000
POOL = 2_500  # rows among which neighbours are sought
WANTED_BLENDS, MOST_COPIES = 2_000, 8
# Blends are a little more typical than real rows, so even on new rows they can read better. On training rows the gap
# is larger, and shows in the scores too. These are ratios of the plain error to the blended one.
INFIDELITY_RATIO, SCORE_RATIO = 1.45, 1.4
DOUBTFUL_RATIO = 1.2  # of the scores: too little to lead with the blends, too much to ignore them
ADVICE = "For a direct measure, give rows that are new to the model as future= (--future)."


def audit_holdout(
    plain: Figures, teacher: Teacher, table: Any, extras: Extras, by: str | None, weighted: bool, random_state: int
) -> Audit:
    blended = _blended(plain, teacher, table, extras, random_state)
    estimated = blended is not None and _has_seen_rows(plain, blended)
    audit = (blended if blended and estimated else plain).audit("holdout", by, weighted)
    if estimated:
        note = (
            "The model seems to have been trained on these rows: it repeats their noise, and the plain fidelity of "
            f"{figure(audit, plain.headline.fidelity)} reads too low. So the figures above are estimates for new rows, "
            "from blends of each row with its nearest neighbours."
        )
        if audit.rows < plain.total[0]:
            note += f" They are for a random part of the {plain.total[0]:,.0f} held-out rows."
    elif blended and blended.headline.fidelity > audit.interval[1] and _scores_differ(plain, blended, DOUBTFUL_RATIO):
        audit = replace(audit, interval=(audit.interval[0], blended.headline.fidelity))
        note = (
            "The model may have been trained on these rows, and then this reads too low. So the interval reaches up to "
            f"the {figure(audit, blended.headline.fidelity)} found on blends of each row with its nearest neighbours."
        )
    else:
        note = "If the model was trained on these rows, fidelity on new rows may be somewhat higher."
    notes = (*audit.notes, f"{note} {ADVICE}")
    other = blended.headline if blended else None
    return replace(audit, estimated=estimated, plain=plain.headline, blended=other, notes=notes)


def blends(
    tree: Tree, teacher: Teacher, table: Any, weights: np.ndarray, random_state: int
) -> Iterator[tuple[np.ndarray, np.ndarray, Answers]]:
    """Blends in blocks: the table's row that each stands for, their matrix, and the model's own answers."""
    rng = np.random.default_rng(random_state)
    rows = rng.permutation(np.flatnonzero(weights))[: min(MOST_ROWS, MOST_CELLS // len(tree.schema))]
    if len(rows) < FEWEST_ROWS:
        return
    copies = min(MOST_COPIES, math.ceil(WANTED_BLENDS / len(rows)))
    for pool in np.array_split(rows, math.ceil(len(rows) / POOL)):
        real = frames.encode(tree.schema, frames.take(table, pool))
        if (np.abs(real) > 2**53).any() and not _agree(teacher.ask(frames.take(table, pool)), teacher.ask_matrix(real)):
            raise ModelError("The model tells apart whole numbers that float64 cannot, so blends would mislead.")
        matrix = blend(tree.schema, real, tree.router.used, copies, rng)
        yield np.tile(pool, copies), matrix, teacher.ask_matrix(matrix)


def _agree(first: Answers, second: Answers) -> bool:
    return all(a is None or b is None or np.allclose(a, b) for a, b in zip(first, second, strict=True))


def _blended(plain: Figures, teacher: Teacher, table: Any, extras: Extras, random_state: int) -> Figures | None:
    tree, counts, copies = plain.tree, Counts(), 0
    try:
        for rows, matrix, answers in blends(tree, teacher, table, extras.weights, random_state):
            leaves = tree.leaf_numbers[tree.router.route_matrix(matrix, 1)]
            counts += plain.counter.count(leaves, answers, extras.take(rows))
            copies = int((rows == rows[0]).sum())
    except ModelError:  # a model may accept only combinations of values that occur; the plain figure stands
        return None
    return Figures(plain.counter, counts, copies) if copies else None


def _has_seen_rows(plain: Figures, blended: Figures) -> bool:
    """Whether the tree is clearly further from the model on the real rows than on their blends."""
    is_worse = 1 - plain.headline.fidelity > INFIDELITY_RATIO * (1 - blended.headline.fidelity)
    return is_worse and _scores_differ(plain, blended, SCORE_RATIO)


def _scores_differ(plain: Figures, blended: Figures, ratio: float) -> bool:
    (real, real_variance), (made, made_variance) = map(_error, (plain, blended))
    # Labels alone are weaker evidence than scores, so they must be further from chance.
    spreads = 2.0 if "scores" in plain.counts.parts else 3.0
    return real > ratio * made and real - made > spreads * math.sqrt(real_variance + made_variance)


def _error(figures: Figures) -> tuple[float, float]:
    """The mean squared distance between the scores, or else the share of labels that differ; and its variance."""
    rows = figures.total[1] ** 2 / figures.total[2]
    if "scores" not in figures.counts.parts:
        share = 1 - figures.headline.fidelity
        return share, share * (1 - share) / rows
    weight, _, squares, fourths = figures.counts.parts["scores"].totals()[:, 0].tolist()
    return squares / weight, max(0.0, fourths / weight - (squares / weight) ** 2) / rows
