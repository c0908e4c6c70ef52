"""`prove`: for each leaf of a tree, a proof that it follows the model, or a row on which it does not."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from onetree import progress, threads
from onetree.data import frames
from onetree.errors import LimitError, ModelError, OneTreeError
from onetree.exact.bounds import Bounds
from onetree.exact.clock import Clock
from onetree.exact.convert import check_tolerance
from onetree.exact.grid import Grid
from onetree.exact.proof import LeafProof, Proof, Status
from onetree.exact.search import MEMORY, Search, Verdict
from onetree.exact.subject import Subject, make_subject, node_answers
from onetree.exact.witnesses import Witnesses, as_record, typical_row
from onetree.tree import Tree

GAP = 0.01  # error bounds this close are final
STEPS = 8  # for each leaf in each round
MOST_SLOTS = 2**28  # leaves times the width of a box


def prove(
    tree: Tree,
    model: Any,
    X: Any = None,
    *,
    within: Any = None,
    missing: bool = True,
    tolerance: float | None = None,
    time_limit: float | None = 60.0,
    n_jobs: int | None = None,
) -> Proof:
    """Check each leaf against the ensemble for every input that reaches it, at the tree's own cut-off if it has one.

    `X` are real rows: they give the share of rows in proven leaves, and the most telling counterexamples. Without
    them the share is that of the rows that the tree was fitted on. `within` and `missing` narrow the inputs, as for
    `exact_tree`. A regression leaf gets bounds on its largest error, and is proven or refuted against `tolerance`.
    """
    clock = Clock(time_limit)
    if not isinstance(tree, Tree):
        raise OneTreeError(f"prove takes a onetree Tree and then the model, not {type(tree).__name__} first.")
    subject = make_subject(model, X, tree=tree)
    if tolerance is not None:
        check_tolerance(tolerance, subject)
    domain = subject.domain.narrowed(within, missing)
    grid = Grid(domain, [subject.ensemble.splits, tree.splits])
    if tree.n_leaves * grid.width > MOST_SLOTS:
        raise LimitError(f"A tree of {tree.n_leaves:,} leaves on {len(grid.columns):,} columns is too large to prove.")
    matrix = None if X is None else frames.encode(tree.schema, X)
    job = _Job(tree, subject, grid, Witnesses(grid, typical_row(grid, matrix)), tolerance)
    rows, covered = _count_rows(job, matrix)
    finished = job.run(rows, clock, n_jobs)
    leaves = job.results(rows)
    share = None
    if rows is not None and covered is not None and rows.sum():
        share = float(covered[[leaf.status == "proven" for leaf in leaves]].sum() / rows.sum())
    return Proof(leaves, share, tolerance and float(tolerance), domain.limits, not finished)


@dataclass
class _Leaf:
    answer: float
    searches: list[Search] = field(default_factory=list)  # to be done in turn; none if no input reaches the leaf
    real_row: np.ndarray | None = None  # the real row with the largest error
    real_error: float = 0.0
    needs_missing: bool = False


class _Job:
    def __init__(self, tree: Tree, subject: Subject, grid: Grid, witnesses: Witnesses, tolerance: float | None) -> None:
        self.tree, self.subject, self.grid, self.witnesses = tree, subject, grid, witnesses
        self.is_value = tree.classes is None
        self.allowance = tolerance or 0.0
        self.seeks_largest = self.is_value and tolerance is None
        self.bounds = Bounds(subject.ensemble, grid, n_jobs=1)
        self.leaves = [_Leaf(answer) for answer in node_answers(tree)[tree.leaves].tolist()]
        boxes = grid.leaf_boxes(tree.splits, grid.test_of[1])
        # A counterexample with no missing value is the more telling, so that part of a box is searched first.
        plain = boxes.copy()
        plain[:, grid.dimensions["slot"][grid.dimensions["is_set"] == 0] + 2] = 0
        has_plain = ~grid.is_empty(plain) & (plain != boxes).any(axis=1) & (not self.is_value)
        for i in np.flatnonzero(~grid.is_empty(boxes)).tolist():
            judge = partial(self._judge_value if self.is_value else self._judge_class, self.leaves[i].answer)
            roots = [plain[i], boxes[i]] if has_plain[i] else [boxes[i]]
            gap = GAP * self.seeks_largest
            self.leaves[i].searches = [Search(self.bounds, root, judge, self.allowance, gap) for root in roots]

    def _judge_class(self, label: float, boxes: np.ndarray) -> Verdict:
        found = self.bounds.over(boxes, int(label))
        hope = np.where(found["wins"], 0, 1 + np.maximum(0, -found["least"]))
        sure = np.where(found["loses"], math.inf, 0)
        return Verdict(boxes, hope, sure, -found["least"] - found["most"], found["test"])

    def _judge_value(self, value: float, boxes: np.ndarray) -> Verdict:
        found = self.bounds.over(boxes)
        low, high = self.bounds.value_range(found)
        hope, sure = np.maximum(high - value, value - low), np.maximum(low - value, value - high)
        return Verdict(boxes, hope, sure.clip(0), hope + sure, found["test"])

    def errors(self, answers: np.ndarray | float, said: np.ndarray) -> np.ndarray:
        return np.abs(said - answers) if self.is_value else np.where(said == answers, 0, math.inf)

    def _is_refuted(self, leaf: _Leaf) -> bool:
        return not self.seeks_largest and max(leaf.real_error, leaf.searches[0].best) > self.allowance

    def _is_open(self, leaf: _Leaf) -> bool:
        if len(leaf.searches) > 1 and leaf.searches[0].is_done and not self._is_refuted(leaf):
            leaf.needs_missing = True
            del leaf.searches[0]
        if not leaf.searches:
            return False
        needs_bound = self.is_value and leaf.searches[0].ceiling == math.inf and not leaf.searches[0].is_done
        return needs_bound or not (leaf.searches[0].is_done or self._is_refuted(leaf))

    def run(self, rows: np.ndarray | None, clock: Clock, n_jobs: int | None) -> bool:
        """Work on the leaves in rounds, the fullest first. False if time ran out."""
        order = range(len(self.leaves)) if rows is None else np.argsort(-rows, kind="stable").tolist()
        waiting = [self.leaves[i] for i in order]

        def work(leaves: list[_Leaf]) -> None:
            for leaf in leaves:
                for _ in range(STEPS):
                    search = leaf.searches[0]
                    if clock.is_up or search.is_done:
                        break
                    search.step(MEMORY // len(waiting))

        while (waiting := [leaf for leaf in waiting if self._is_open(leaf)]) and not clock.is_up:
            progress.tell("Checking the leaves", 1 - len(waiting) / len(self.leaves))
            parts = threads.blocks(len(waiting), min(1 + len(waiting) // 64, 1 + self.bounds.batch // 128))
            threads.run(work, [waiting[part] for part in parts], n_jobs)
            self._settle([leaf for leaf in waiting if leaf.searches[0].doubts])
        return not waiting

    def _settle(self, leaves: list[_Leaf]) -> None:
        """Put to the model the boxes that its own rounding decides."""
        if leaves:
            doubts = [leaf.searches[0].take_doubts() for leaf in leaves]
            said = self.subject.ask(self.witnesses.rows(np.concatenate(doubts)))
            for leaf, boxes, own in zip(leaves, doubts, np.split(said, np.cumsum([*map(len, doubts)])), strict=False):
                leaf.searches[0].offer(boxes, self.errors(leaf.answer, own))

    def results(self, rows: np.ndarray | None) -> tuple[LeafProof, ...]:
        worst = {}
        for i, leaf in enumerate(self.leaves):
            if leaf.searches and leaf.searches[0].best > leaf.real_error:
                worst[i] = self.witnesses.short_row(leaf.searches[0].best_box)
            elif leaf.real_row is not None:
                worst[i] = leaf.real_row
        said = dict(zip(worst, self.subject.ask(np.array([*worst.values()])), strict=True)) if worst else {}
        return tuple(
            self._result(i, None if rows is None else int(rows[i]), worst.get(i), said.get(i, leaf.answer))
            for i, leaf in enumerate(self.leaves)
        )

    def _result(self, i: int, rows: int | None, row: np.ndarray | None, said: float) -> LeafProof:
        leaf = self.leaves[i]
        least = float(self.errors(leaf.answer, np.array(said)))
        most = leaf.searches[-1].ceiling if leaf.searches else 0.0
        if leaf.searches and not leaf.searches[0].best <= least <= most and (self.is_value or least == 0):
            raise ModelError(
                f"The model's own answers in leaf {i} are not the ones that its trees give, so nothing can be proven."
            )
        status: Status = "undecided"
        if max(least, most) <= self.allowance:
            status = "proven"
        elif self.seeks_largest and most < math.inf:
            status = "bounded"
        elif least > self.allowance and not self.seeks_largest:
            status = "refuted"
        return LeafProof(
            i,
            status,
            self.subject.user_answer(leaf.answer),
            rows,
            None if row is None else as_record(self.tree.schema, row),
            None if row is None else self.subject.user_answer(said),
            least if self.is_value else None,
            most if self.is_value else None,
            is_real_row=row is not None and row is leaf.real_row,
            needs_missing=leaf.needs_missing and status != "proven",
        )


def _count_rows(job: _Job, matrix: np.ndarray | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The real rows in each leaf, and those of them inside the domain. Each leaf is given its worst real row."""
    tree, domain = job.tree, job.grid.domain
    if matrix is None:
        rows = None if tree.nodes.rows is None else tree.nodes.rows[tree.leaves]
        return rows, None if domain.limits else rows
    leaves, inside = tree.leaf_numbers[tree.router.route_matrix(matrix)], domain.holds(matrix)
    rows, leaves = np.bincount(leaves, minlength=tree.n_leaves), leaves[inside]
    if inside.any():
        matrix = matrix[inside]
        errors = job.errors(node_answers(tree)[tree.leaves][leaves], job.subject.ask(matrix))
        order = np.argsort(-errors, kind="stable")
        for i in order[np.unique(leaves[order], return_index=True)[1]].tolist():
            if errors[i] > 0:
                leaf = job.leaves[leaves[i]]
                leaf.real_row, leaf.real_error = matrix[i], float(errors[i])
                if job.seeks_largest:
                    leaf.searches[0].floor = leaf.real_error
    return rows, np.bincount(leaves, minlength=tree.n_leaves)
