"""The audit of held-out rows. The model may have been trained on them, and then it repeats their noise."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from onetree import threads
from onetree.data import frames
from onetree.errors import ModelError
from onetree.evaluation.blending import blend
from onetree.evaluation.counts import Counts
from onetree.evaluation.figures import Figures
from onetree.evaluation.rows import Extras
from onetree.evaluation.summary import Audit
from onetree.evaluation.text import figure

if TYPE_CHECKING:
    from onetree.teachers import Teacher

FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 12, 20_000, 20_000_000
POOL = 2_500  # rows among which neighbours are sought
WANTED_BLENDS, MOST_COPIES = 2_000, 8
# Blends are a little more typical than real rows, so even on new rows they can read better. On training rows the gap
# is larger, and shows in the scores too. These are ratios of the plain error to the blended one.
INFIDELITY_RATIO, SCORE_RATIO = 1.35, 1.4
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
    else:
        note = "If the model was trained on these rows, fidelity on new rows may be somewhat higher."
    notes = (*audit.notes, f"{note} {ADVICE}")
    return replace(audit, estimated=estimated, plain=plain.headline, blended=blended and blended.headline, notes=notes)


def _blended(plain: Figures, teacher: Teacher, table: Any, extras: Extras, random_state: int) -> Figures | None:
    tree, rng = plain.tree, np.random.default_rng(random_state)
    rows = rng.permutation(np.flatnonzero(extras.weights))[: min(MOST_ROWS, MOST_CELLS // len(tree.schema))]
    if len(rows) < FEWEST_ROWS:
        return None
    copies, counts = min(MOST_COPIES, math.ceil(WANTED_BLENDS / len(rows))), Counts()
    for block in threads.blocks(len(rows), math.ceil(len(rows) / math.ceil(len(rows) / POOL))):
        matrix = blend(
            tree.schema, frames.encode(tree.schema, frames.take(table, rows[block])), tree.router.used, copies, rng
        )
        try:
            answers = teacher.ask_matrix(matrix)
        except ModelError:  # a model may accept only combinations of values that occur; the plain figure stands
            return None
        leaves = tree.leaf_numbers[tree.router.route_matrix(matrix, 1)]
        counts += plain.counter.count(leaves, answers, extras.take(np.tile(rows[block], copies)))
    return Figures(plain.counter, counts, copies)


def _has_seen_rows(plain: Figures, blended: Figures) -> bool:
    """Whether the tree is clearly further from the model on the real rows than on their blends."""
    if 1 - plain.headline.fidelity <= INFIDELITY_RATIO * (1 - blended.headline.fidelity):
        return False
    (real, real_variance), (made, made_variance) = map(_error, (plain, blended))
    # Labels alone are weaker evidence than scores, so they must be further from chance.
    spreads = 2.0 if "scores" in plain.counts.parts else 3.0
    return real > SCORE_RATIO * made and real - made > spreads * math.sqrt(real_variance + made_variance)


def _error(figures: Figures) -> tuple[float, float]:
    """The mean squared distance between the scores, or else the share of labels that differ; and its variance."""
    rows = figures.total[1] ** 2 / figures.total[2]
    if "scores" not in figures.counts.parts:
        share = 1 - figures.headline.fidelity
        return share, share * (1 - share) / rows
    weight, _, squares, fourths = figures.counts.parts["scores"].totals()[:, 0].tolist()
    return squares / weight, max(0.0, fourths / weight - (squares / weight) ** 2) / rows
