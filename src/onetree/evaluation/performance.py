"""The model and the tree side by side, against true labels."""

from collections.abc import Sequence
from dataclasses import replace

from onetree.evaluation import intervals, ranks
from onetree.evaluation.counts import Counter, Counts
from onetree.evaluation.rows import foreign_labels
from onetree.evaluation.summary import ClassScore, Performance, Truth


def mean_of(figures: Sequence[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) / len(known) if known else None


def truth_of(counter: Counter, counts: Counts) -> Truth | None:
    if ("truth", "model") not in counts.parts:
        return None
    rows = round(counts.parts["truth", "model"].totals()[0, 0])
    score = _classification if counter.k else _regression
    return Truth(rows, score(counter, counts, "model"), score(counter, counts, "tree"))


def _regression(counter: Counter, counts: Counts, who: str) -> Performance:
    _, weight, absolute, squared, total, squares = counts.parts["truth", who].totals()[:, 0].tolist()
    r2 = None if intervals.is_constant(weight, total, squares) else 1 - squared / (squares - total * total / weight)
    return Performance(mse=squared / weight, mae=absolute / weight, r2=r2)


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _classification(counter: Counter, counts: Counts, who: str) -> Performance:
    k, classes, tally = counter.k, counter.tree.classes or (), counts.parts["truth", who]
    rows, weight, brier = tally.totals(tally.keys, (k + 1) ** 2).reshape(3, k + 1, k + 1)
    if not rows[:k].any():
        raise foreign_labels(classes)
    hits, true, said = weight.diagonal()[:k], weight.sum(axis=1), weight.sum(axis=0)
    per_class = tuple(
        ClassScore(label, round(rows[j].sum()), *(_ratio(hits[j], n) for n in (said[j], true[j], (said + true)[j] / 2)))
        for j, label in enumerate(classes)
    )
    found = Performance(float(hits.sum() / true.sum()), per_class, tuple(map(tuple, weight[:k, :k].tolist())))
    if ("ranks", who, counter.ranked[0]) not in counts.parts:
        return found
    rankings = [counts.parts["ranks", who, j] for j in counter.ranked]
    areas = [pair for pair in map(ranks.areas, rankings) if pair]
    bins = ranks.calibration(rankings[0]) if k == 2 else ()
    return replace(
        found,
        auc=mean_of([auc for auc, _ in areas]),
        pr_auc=mean_of([precision for _, precision in areas]),
        brier=float(brier.sum() / true.sum()),
        calibration=bins,
        calibration_error=sum(b.share * abs(b.predicted - b.observed) for b in bins) if bins else None,
    )
