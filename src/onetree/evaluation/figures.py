"""From counts to an `Audit`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from onetree.errors import ModelError, OneTreeError
from onetree.evaluation import intervals, ranks
from onetree.evaluation.counts import Counter, Counts
from onetree.evaluation.performance import mean_of, truth_of
from onetree.evaluation.summary import (
    Audit,
    ClassAgreement,
    Drift,
    Estimate,
    LeafAgreement,
    ScoreAgreement,
    Segment,
    Source,
)
from onetree.evaluation.tally import Tally
from onetree.tree.conditions import readable

LISTED_LEAVES = 4096
RARE = 0.1  # of an even share: 5% with two classes


class Figures:
    """`copies`: the counts are of that many blended rows for each real one, so their intervals are widened."""

    def __init__(self, counter: Counter, counts: Counts, copies: int | None = None) -> None:
        if not counts.parts:
            raise OneTreeError("There are no rows to audit: the table is empty, or every weight is zero.")
        self.counter, self.counts, self.copies = counter, counts, copies
        self.tree, self.k = counter.tree, counter.k
        self.cells: Tally = counts.parts["leaves"]
        self.leaf, self.said = np.divmod(self.cells.keys, self.k + 1)
        self.total: list[float] = self._sums(self.cells)[0].tolist()
        self.headline = self._estimate(self.total)

    def audit(self, source: Source, by: str | None, weighted: bool) -> Audit:
        rows, weight, squares = self.total[:3]
        by_leaf = self._sums(self.cells, self.leaf, self.tree.n_leaves)
        found: dict[str, Any] = self._classes() if self.k else self._values()
        scores = self.scores()
        if scores and self.tree.origin.get("options", {}).get("match") == "probability":
            found["focus"] = "scores"
        return Audit(
            task="classification" if self.k else "regression",
            source=source,
            rows=round(rows),
            fidelity=self.headline.fidelity,
            interval=self.headline.interval,
            effective_rows=weight * weight / squares,
            weighted=weighted,
            threshold=self.tree.threshold,
            per_leaf=self._leaves(by_leaf),
            scores=scores,
            drift=self._drift(by_leaf[:, 0]),
            by=by,
            segments=self._segments(),
            truth=truth_of(self.counter, self.counts),
            **found,
        )

    def _sums(self, tally: Tally, groups: np.ndarray | None = None, count: int = 1) -> np.ndarray:
        """A line of sums per group."""
        return tally.totals(groups, count).T / (self.copies or 1)

    def _estimate(self, sums: Sequence[float]) -> Estimate:
        # Errors within float32's precision are none: boosting libraries answer in it.
        estimate = intervals.agreement(sums) if self.k else intervals.r_squared(sums, (1e-7 * self.counter.centre) ** 2)
        return intervals.widen(estimate, 0.0 if self.k else -math.inf) if self.copies else estimate

    def _share(self, sums: Sequence[float]) -> tuple[Any, Any]:
        if not sums[0]:
            return None, None
        estimate = self._estimate(sums)
        return estimate.fidelity, estimate.interval

    def _classes(self) -> dict[str, Any]:
        k, classes, weight = self.k, self.tree.classes or (), self.total[1]
        given = self.counter.labels[self.leaf]
        model, tree = self._sums(self.cells, self.said, k + 1), self._sums(self.cells, given, k)
        model_rows, tree_rows = _whole(model[:, 0]), _whole(tree[:, 0])
        if model_rows[k] and not model[:k, 0].any():
            known = ", ".join(map(readable, classes[:10]))
            raise ModelError(f"The model gives none of the tree's classes ({known}). Is it this tree's model?")
        per_class = tuple(
            ClassAgreement(
                label, model_rows[j], ours[1] / weight, *self._share(ours), tree_rows[j], *self._share(theirs)
            )
            for j, (label, ours, theirs) in enumerate(zip(classes, model.tolist(), tree.tolist(), strict=False))
        )
        shares = [entry.share for entry in per_class if entry.share]
        confusion = self._sums(self.cells, self.said * k + given, (k + 1) * k)[: k * k, 1].reshape(k, k)
        notes = []
        if model_rows[k]:
            notes.append(f"On {model_rows[k]:,} of the rows the model gives a class that the tree does not have.")
        if len(shares) == 1 and not model_rows[k]:
            notes.append("The model gives one class on all of these rows, so they say nothing about any other.")
        return {
            "baseline": max(shares, default=0.0),
            "per_class": per_class,
            "other_rows": model_rows[k],
            "confusion": tuple(map(tuple, confusion.tolist())),
            "focus": "rare" if min(shares, default=1) < RARE / k else "agreement",
            "notes": tuple(notes),
        }

    def _values(self) -> dict[str, Any]:
        if not intervals.is_constant(self.total[1], *self.total[4:6]):
            return {"baseline": 0.0}
        note = "The model gives one value on all of these rows, so R² only says whether the tree gives it too."
        return {"baseline": 1.0, "notes": (note,)}

    def _leaves(self, by_leaf: np.ndarray) -> tuple[LeafAgreement, ...]:
        fitted, rows = self.counter.fitted, _whole(by_leaf[:, 0])
        shares = [None] * len(rows) if fitted is None else (fitted / fitted.sum()).tolist()
        listed = np.flatnonzero((by_leaf[:, 0] > 0) | (len(rows) <= LISTED_LEAVES))
        entries = []
        for leaf, sums in zip(listed.tolist(), by_leaf[listed].tolist(), strict=True):
            agreement, interval = self._share(sums) if self.k else (None, None)
            error = math.sqrt(sums[3] / sums[1]) if sums[0] and not self.k else None
            share = sums[0] / self.total[0]
            entries.append(LeafAgreement(leaf, rows[leaf], share, shares[leaf], agreement, interval, error))
        return tuple(entries)

    def scores(self) -> ScoreAgreement | None:
        if "scores" not in self.counts.parts:
            return None
        weight, absolute, squared, _ = self.counts.parts["scores"].totals()[:, 0].tolist()
        rankings = [self.counts.parts["order", j] for j in self.counter.ranked]
        overlaps = np.mean([ranks.top_overlaps(ranking) for ranking in rankings], axis=0).tolist()
        correlation = mean_of([ranks.rank_correlation(ranking) for ranking in rankings])
        top = tuple(zip(ranks.TOP_SHARES, overlaps, strict=True))
        return ScoreAgreement(absolute / weight, math.sqrt(squared / weight), correlation, top)

    def _drift(self, rows: np.ndarray) -> Drift | None:
        fitted = self.counter.fitted
        if fitted is None:
            return None
        then, now = fitted / fitted.sum(), rows / rows.sum()
        pooled = (fitted + rows) / (fitted.sum() + rows.sum())
        # Half the mean absolute value of a normal difference, per leaf.
        chance = np.sqrt(pooled * (1 - pooled) * (1 / fitted.sum() + 1 / rows.sum()) / (2 * np.pi)).sum()
        # Half a row keeps the logarithm of an empty leaf finite.
        a, b = (np.maximum(n, 0.5) / np.maximum(n, 0.5).sum() for n in (fitted, rows))
        return Drift(
            float(np.abs(now - then).sum() / 2), min(1.0, float(chance)), float(((a - b) * np.log(a / b)).sum())
        )

    def _segments(self) -> tuple[Segment, ...]:
        if "segments" not in self.counts.parts:
            return ()
        tally, names, n_leaves = self.counts.parts["segments"], self.counts.names, self.tree.n_leaves
        segment, leaf = np.divmod(tally.keys, n_leaves)
        sums, rows = self._sums(tally, segment, len(names)), tally.sums()[0] / (self.copies or 1)
        starts, found = np.searchsorted(segment, np.arange(len(names) + 1)), []
        for j in np.flatnonzero(sums[:, 0]).tolist():
            own, estimate = slice(starts[j], starts[j + 1]), self._estimate(sums[j].tolist())
            drift = self._drift(np.bincount(leaf[own], rows[own], n_leaves))
            found.append(Segment(names[j], round(sums[j, 0]), estimate.fidelity, estimate.interval, drift))
        return tuple(found)


def _whole(rows: np.ndarray) -> list[int]:
    """Whole numbers with the same total. Only blended rows come in fractions."""
    return np.diff(np.round(np.cumsum(rows)), prepend=0).astype(int).tolist()
