"""The audit of rows that onetree set aside itself.

Such rows may come in clusters: duplicates, or a customer's rows. And the model may have been trained on them, so that
it repeats their noise. Then no small tree follows it on these rows as well as on new ones, and blends stand in.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from onetree.data import frames
from onetree.errors import ModelError
from onetree.evaluation import intervals
from onetree.evaluation.audited_tree import AuditedTree
from onetree.evaluation.blending import blend_matrix, blend_rows, blended_table
from onetree.evaluation.counts import Counts, count_rows, count_table, row_blocks
from onetree.evaluation.duplicates import find_duplicates
from onetree.evaluation.figures import Figures
from onetree.evaluation.memorisation import Memorisation, confidence, memorisation
from onetree.evaluation.rows import Extras
from onetree.evaluation.summary import Audit, Estimate
from onetree.settings import SETTINGS

if TYPE_CHECKING:
    from onetree.teachers import Answers, Teacher
    from onetree.tree import Tree

ADVICE = "For a direct measure, give rows that are new to the model as future= (--future)."


def count_clustered(
    tree: AuditedTree, teacher: Teacher, table: Any, extras: Extras, clusters: np.ndarray | None, n_jobs: int | None
) -> tuple[Counts, Extras]:
    """The counts, and `extras` with each row's design effect, so that a cluster counts for what it tells."""
    if clusters is None or np.bincount(clusters).max(initial=0) < 2:
        return count_table(tree, teacher, table, extras, n_jobs), extras
    usable = np.flatnonzero(extras.weights)
    if not len(usable):
        return Counts(), extras
    rows = frames.take(table, usable)
    (ours, columns), answers = tree.answer(rows, n_jobs), teacher.ask(rows)
    if tree.k:
        losses = 1.0 * (answers.labels != tree.labels[ours.leaves])
    else:
        assert answers.scores is not None and ours.scores is not None
        losses = np.abs(answers.scores[:, 0] - ours.scores[:, 0])
    effects = np.ones(len(clusters))
    # The rows of a group may seem unalike by chance, but the duplicates among them are still worth one row.
    duplicates = clusters[usable] * len(usable) + find_duplicates(frames.encode(tree.tree.schema, rows))
    for own in clusters[usable], duplicates:
        effects[usable] = np.maximum(effects[usable], design_effects(own, extras.weights[usable], losses))
    extras, counts = replace(extras, design_effects=effects), Counts({"columns": columns})
    for block in row_blocks(tree, len(usable)):
        counts += count_rows(
            tree, ours.take(block), answers.take(np.arange(len(usable))[block]), extras.take(usable[block])
        )
    return counts, extras


def design_effects(clusters: np.ndarray, weights: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """Kish's 1 + (m - 1) rho for each row, where its cluster weighs m times as much as the row.

    rho is the share of the losses' variance that lies between clusters. For duplicates it is 1.
    """
    _, places = np.unique(clusters, return_inverse=True)
    count, totals = places.max() + 1, np.bincount(places, weights)
    variance = np.average((losses - np.average(losses, weights=weights)) ** 2, weights=weights)
    freedom = (totals - np.bincount(places, weights**2) / totals).sum()
    correlation = 1.0
    if count > 1 and variance > 0 and freedom > 1e-9 * totals.sum():
        within = (weights * (losses - (np.bincount(places, weights * losses) / totals)[places]) ** 2).sum() / freedom
        # A few clusters understate their spread, as a few rows do. This is Korn and Graubard's allowance.
        allowance = count / (count - 1) * (stdtrit(count - 1, 1 - intervals.TAIL) / intervals.Z) ** 2
        correlation = float(np.clip((1 - within / variance) * allowance, 0, 1))
    return 1 + (totals[places] / weights - 1) * correlation


class Blends(NamedTuple):
    figures: Figures
    memorisation: Memorisation


def count_blends(tree: AuditedTree, teacher: Teacher, table: Any, extras: Extras, random_state: int) -> Blends | None:
    """What blends of the rows show. None if the rows are too few, or the model refuses their blends."""
    schema, usable = tree.tree.schema, np.flatnonzero(extras.weights)
    table, extras = frames.take(table, usable), extras.take(usable)
    matrix, counts, blocks = frames.encode(schema, table), Counts(), []
    try:
        for rows, donors in blend_rows(schema, matrix, tree.tree.router.used, np.random.default_rng(random_state)):
            blends = blended_table(schema, table, rows, donors)
            (ours, columns), answers = tree.answer(blends, 1), teacher.ask(blends)
            counts += count_rows(tree, ours, answers, extras.take(rows)) + Counts({"columns": columns})
            blocks.append((rows, confidence(answers)))
    except ModelError:  # a model may accept only combinations of values that occur
        return None
    if not blocks:
        return None
    stood_for, on_blends = map(np.concatenate, zip(*blocks, strict=True))
    blended, rows = np.unique(stood_for, return_inverse=True)
    figures = Figures(tree, counts, len(rows) // len(blended))
    on_rows = confidence(teacher.ask(frames.take(table, blended)))
    return Blends(figures, memorisation(on_rows, on_blends, rows, intervals.effective_rows(figures.whole.total)))


def blends_lead(plain: Estimate | None, blended: Estimate | None, memorised: Memorisation) -> bool:
    """The plain count leads, unless the model may have memorised the rows and it lies below the blends' interval."""
    return plain is not None and blended is not None and memorised != "none" and plain.fidelity < blended.interval[0]


def stand_ins(
    tree: Tree, teacher: Teacher, matrix: np.ndarray, answers: Answers, weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Answers, np.ndarray]:
    """Validation rows as they are or, where an audit of this tree would lead with them, their blends.

    The blends have the same weight in all. They are for choosing a tree by, and so must not be the audit's own rows.
    """
    rows, blends = blend_matrix(tree.schema, matrix, tree.router.used, rng)
    if not len(rows):
        return matrix, answers, weights
    try:
        blend_answers = teacher.answer(blends)
    except ModelError:
        return matrix, answers, weights
    audited = AuditedTree(tree)

    def headline(points: np.ndarray, said: Answers, own_weights: np.ndarray, per_row: int) -> Estimate | None:
        ours = audited.answers_of(tree.route_matrix(points))
        return Figures(audited, count_rows(audited, ours, said, Extras(own_weights)), per_row).headline

    blended = headline(blends, blend_answers, weights[rows], int((rows == rows[0]).sum()))
    memorised = memorisation(confidence(answers), confidence(blend_answers), rows, len(matrix))
    if not blends_lead(headline(matrix, answers, weights, 0), blended, memorised):
        return matrix, answers, weights
    return blends, blend_answers, weights[rows] * (weights.sum() / weights[rows].sum())


def _with_room_above(blended: Estimate, counted: Estimate) -> Estimate:
    low, high = blended.interval
    room = SETTINGS.audit.blend_residue * max(0.0, blended.fidelity - counted.fidelity)
    return Estimate(blended.fidelity, (low, min(1.0, high + room)))


def _with_room_below(blended: Estimate, counted: Estimate) -> Estimate:
    """The rows may be new to the model after all. Where chance can explain the gap, allow for the plain count."""
    if counted.interval[1] < blended.interval[0]:
        return blended
    return Estimate(blended.fidelity, (counted.fidelity, blended.interval[1]))


def _broken_only_if_both(audit: Audit, of_blends: Audit) -> Audit:
    """Memorised noise alone can break a deferring tree's bound on the real rows."""
    ours, theirs = audit.deferral, of_blends.deferral
    if ours is None or theirs is None or ours.verdict != "broken" or theirs.verdict == "broken":
        return audit
    return replace(audit, deferral=replace(ours, verdict="unconfirmed"))


def audit_holdout(plain: Figures, found: Blends | None, by: str | None, weighted: bool) -> Audit:
    blends, memorised = found or (None, "none")
    counted, blended = plain.headline, blends.headline if blends else None
    if counted and blended:
        blended = _with_room_above(blended, counted)
    leader, headline = plain, counted
    if blends and counted and blended and blends_lead(counted, blended, memorised):
        leader, headline = blends, blended if memorised == "clear" else _with_room_below(blended, counted)
        note = (
            "The model seems to have been trained on these rows. It repeats their noise, so the plain count reads too "
            "low. The other figures are estimates for new rows, from blends of each row with its nearest neighbours."
        )
        if blends.rows < plain.rows:
            note += f" They are for a random part of the {plain.rows:,} held-out rows."
    elif counted and blended and blended.fidelity > counted.fidelity and blended.interval[1] > counted.interval[1]:
        headline = Estimate(counted.fidelity, (counted.interval[0], blended.interval[1]))
        note = "This is the plain count. If the model was trained on these rows it reads low, as the interval allows."
    elif blended:
        note = "This is the plain count. Blends of the rows show no sign that the model has memorised them."
    else:
        note = "This is the plain count. If the model was trained on these rows, fidelity on new rows may be higher."
    audit = leader.audit("holdout", by, weighted, headline)
    if audit.deferral and blends and counted and blended and leader is plain and blended.fidelity > counted.fidelity:
        audit = _broken_only_if_both(audit, blends.audit("holdout", None, weighted, blended))
    notes = (*audit.notes, f"{note} {ADVICE}")
    return replace(audit, estimated=leader is blends, plain=counted, blended=blended, notes=notes)
