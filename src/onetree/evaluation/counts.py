"""All that an audit keeps of its rows: counts of bounded size, which add up across batches and workers."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from onetree import threads
from onetree.data import frames
from onetree.data.schema import Label
from onetree.evaluation import intervals
from onetree.evaluation.ranks import Ranking, log_odds, score_groups
from onetree.evaluation.rows import Extras, ordered_names
from onetree.evaluation.tally import Tally
from onetree.tree import Tree

if TYPE_CHECKING:
    from onetree.teachers import Answers, Teacher

BLOCK_ROWS = 131_072
BLOCK_SCORES = 4_000_000  # rows times classes
RANK_ENTRIES = 65_536


@dataclass(frozen=True, eq=False)
class Counts:
    """Tallies and rankings by name. With k classes, position k stands for any label that the tree lacks.

    "leaves": the sums behind fidelity, by leaf * (k + 1) + the model's class; for regression by leaf.
    "segments": the same sums, by segment * leaves + leaf.
    "scores": powers of the distance between the two scores. ("order", class): the ranks of both.
    ("truth", who): sums against the true labels. ("ranks", who, class): scores of the positives and the others.
    """

    parts: dict[Any, Any] = field(default_factory=dict)
    names: tuple[Label | None, ...] = ()  # of the segments
    n_leaves: int = 1

    def __add__(self, other: Counts) -> Counts:
        names = ordered_names({*self.names, *other.names})
        ours, theirs = self._renamed(names), other._renamed(names)
        both = {name: ours[name] + theirs[name] for name in ours if name in theirs}
        return Counts(ours | theirs | both, names, max(self.n_leaves, other.n_leaves))

    def _renamed(self, names: tuple[Label | None, ...]) -> dict[Any, Any]:
        if "segments" not in self.parts or names == self.names:
            return self.parts
        places, tally = {name: place for place, name in enumerate(names)}, self.parts["segments"]
        segment, leaf = np.divmod(tally.keys, self.n_leaves)
        moved = np.array([places[name] for name in self.names])[segment]
        return self.parts | {"segments": tally.regroup(moved * self.n_leaves + leaf)}


class Counter:
    """Turns one tree's rows into `Counts`."""

    def __init__(self, tree: Tree) -> None:
        self.tree, self.k = tree, len(tree.classes or ())
        self.ranked = [1] if self.k == 2 else list(range(self.k or 1))  # the score columns that are ranked
        self.limit = max(4096, RANK_ENTRIES // len(self.ranked))
        self.scores: np.ndarray | None = None  # of each leaf
        if tree.classes is None:
            self.scores = tree.nodes.scores()[tree.leaves]
        elif tree.has_probabilities:
            self.scores = tree.probabilities[tree.leaves]

    @cached_property
    def labels(self) -> np.ndarray:
        assert self.tree.nodes.label is not None
        return self.tree.nodes.label[self.tree.leaves].astype(np.int64)

    @cached_property
    def fitted(self) -> np.ndarray | None:
        """The rows in each leaf at the fit."""
        rows = self.tree.nodes.rows
        return None if rows is None or not rows[self.tree.leaves].any() else rows[self.tree.leaves]

    @cached_property
    def centre(self) -> float:
        return float(np.average(self.tree.answers[self.tree.leaves], weights=self.fitted))

    @cached_property
    def groups(self) -> dict[int, np.ndarray]:
        assert self.scores is not None
        rows = np.ones(self.tree.n_leaves) if self.fitted is None else self.fitted
        return {j: score_groups(self.scores[:, j], rows) for j in self.ranked}

    def count_table(self, teacher: Teacher, table: Any, extras: Extras, n_jobs: int | None) -> Counts:
        """Ask the model and the tree about the user's own rows, a block at a time."""
        counts = Counts()
        for block in threads.blocks(table.shape[0], min(BLOCK_ROWS, BLOCK_SCORES // (self.k or 1))):
            kept = np.flatnonzero(extras.weights[block]) + block.start
            if len(kept):
                chosen = block if len(kept) == block.stop - block.start else kept
                rows = frames.take(table, chosen)
                leaves = self.tree.leaf_numbers[self.tree.router.route(rows, n_jobs)]
                counts += self.count(leaves, teacher.ask(rows), extras.take(chosen))
        return counts

    def count(self, leaves: np.ndarray, answers: Answers, extras: Extras) -> Counts:
        """The counts of rows whose weights are all above zero."""
        weights, n_leaves = extras.weights, self.tree.n_leaves
        with np.errstate(over="ignore", invalid="ignore"):  # a tally refuses what overflowed
            if answers.labels is None:
                values = self._values(answers)
                errors = values - self.tree.answers[self.tree.leaves][leaves]
                keys, columns = leaves, intervals.r_squared_columns(weights, values - self.centre, errors)
            else:
                keys = leaves * (self.k + 1) + answers.labels % (self.k + 1)
                columns = intervals.agreement_columns(weights, answers.labels == self.labels[leaves])
            parts: dict[Any, Any] = {"leaves": Tally.of(keys, columns)}
            if extras.segments is not None:
                parts["segments"] = Tally.of(extras.segments * n_leaves + leaves, columns)
            if self.scores is not None and answers.scores is not None:
                parts |= self._against_scores(leaves, answers.scores, weights)
            if extras.truth is not None and (known := ~np.isnan(extras.truth)).any():
                parts |= self._against_truth(leaves, answers, extras, known)
        return Counts(parts, extras.names, n_leaves)

    @staticmethod
    def _values(answers: Answers) -> np.ndarray:
        assert answers.scores is not None
        return answers.scores[:, 0]

    def _order(self, scores: np.ndarray) -> np.ndarray:
        return log_odds(scores) if self.k else scores - self.centre

    def _class_mean(self, terms: list[np.ndarray]) -> np.ndarray:
        # Column by column: NumPy's own order of summing along a row depends on the array's layout.
        return sum(terms[1:], terms[0]) / len(terms)

    def _against_scores(self, leaves: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> dict[Any, Any]:
        assert self.scores is not None
        gaps = [np.abs(scores[:, j] - self.scores[leaves, j]) for j in self.ranked]
        squares = self._class_mean([gap**2 for gap in gaps])
        errors = [weights * term for term in (self._class_mean(gaps), squares, squares**2)]
        parts: dict[Any, Any] = {"scores": Tally.of(np.zeros_like(leaves), [weights, *errors])}
        for j in self.ranked:
            parts["order", j] = Ranking.of(self.groups[j][leaves], self._order(scores[:, j]), [weights], self.limit)
        return parts

    def _against_truth(self, leaves: np.ndarray, answers: Answers, extras: Extras, known: np.ndarray) -> dict[Any, Any]:
        assert extras.truth is not None
        truth, weights, leaves = extras.truth[known], extras.weights[known], leaves[known]
        ones, parts = np.ones(len(truth)), dict[Any, Any]()
        for who, scores, rows in (("model", answers.scores, known), ("tree", self.scores, leaves)):
            scores = None if scores is None else scores[rows]
            if answers.labels is None:
                assert scores is not None
                gaps, values = np.abs(scores[:, 0] - truth), truth - self.centre
                terms = [ones, *(weights * term for term in (ones, gaps, gaps**2, values, values**2))]
                parts["truth", who] = Tally.of(np.zeros_like(leaves), terms)
                continue
            said, brier = (answers.labels if who == "model" else self.labels)[rows], np.zeros(len(truth))
            if scores is not None:
                brier = self._class_mean([(scores[:, j] - (truth == j)) ** 2 for j in self.ranked]) * len(self.ranked)
                for j in self.ranked:
                    terms = [weights, weights * scores[:, j]]
                    parts["ranks", who, j] = Ranking.of(truth == j, log_odds(scores[:, j]), terms, self.limit)
            keys = truth.astype(np.int64) % (self.k + 1) * (self.k + 1) + said % (self.k + 1)
            parts["truth", who] = Tally.of(keys, [ones, weights, weights * brier])
        return parts
