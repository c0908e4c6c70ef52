"""An audit as plain text."""

import math
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from onetree.evaluation.summary import Audit, ClassAgreement, Interval, Matrix, Performance, Truth
from onetree.tree.conditions import readable
from onetree.tree.rules import show_value

WIDTH = 100
MOST_CLASSES, MOST_SEGMENTS, MOST_LEAVES, MATRIX_CLASSES = 30, 60, 5, 10
SOURCES = {
    "holdout": "held-out {}, which the tree never saw",
    "future": "future {}, new to both the model and the tree",
    "given": "{}",
}


def percent(share: float | None) -> str:
    """With the digits that keep a near miss from reading as 100% or 0%."""
    if share is None:
        return "-"
    edge = min(share, 1 - share)
    return f"{share:.{min(8, max(1, math.ceil(-math.log10(edge) - 2.01))) if edge > 0 else 1}%}"


def figure(audit: Audit, fidelity: float) -> str:
    """A fidelity in the audit's own measure."""
    if audit.task == "classification":
        return percent(fidelity)
    return f"{fidelity:.{min(10, math.ceil(-math.log10(1 - fidelity)) + 1) if 0.99 < fidelity < 1 else 3}f}"


def describe(audit: Audit) -> str:
    sections = [_headline, _classes, _scores, _leaves, _segments, _truth]
    if audit.focus == "scores":
        sections = [_scores, _headline, _classes, _leaves, _segments, _truth]
    title = f"Audit on {audit.rows:,} " + SOURCES[audit.source].format("row" if audit.rows == 1 else "rows")
    if audit.weighted:
        title += f" (weighted: worth {audit.effective_rows:,.0f} of equal weight)"
    blocks = [[title], *(section(audit) for section in sections), _wrapped(*audit.notes)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _wrapped(*sentences: str) -> list[str]:
    return [line for sentence in sentences for line in textwrap.wrap(sentence, WIDTH)]


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _amount(value: float | None) -> str:
    return "-" if value is None else show_value(float(f"{value:.4g}"))


def _range(interval: Interval | None, show: Callable[[float], str] = percent) -> str:
    return "-" if interval is None else f"{show(interval[0])} to {show(interval[1])}"


def _columns(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def table(lines: Sequence[Sequence[str]], hidden: int = 0, right: bool = True) -> list[str]:
    widths = [max(map(_columns, cells)) for cells in zip(*lines, strict=True)]

    def padded(j: int, cell: str) -> str:
        space = " " * (widths[j] - _columns(cell))
        return space + cell if j and right else cell + space

    text = ["  " + "  ".join(padded(j, cell) for j, cell in enumerate(line)).rstrip() for line in lines]
    return text + [f"  ... and {hidden:,} more"] * (hidden > 0)


def _headline(audit: Audit) -> list[str]:
    def stated(value: float, interval: Interval | None) -> str:
        about = "about " * audit.estimated
        return f"{about}{figure(audit, value)}  (95% interval {_range(interval, lambda end: figure(audit, end))})"

    lines, rare = [], audit.rarest
    if audit.focus == "rare" and rare and rare.agreement is not None:
        name = readable(rare.label)
        lines.append(("Rare class", f"{name}, which the model gives on {percent(rare.share)} of the rows"))
        lines.append(("Recall", f"{stated(rare.agreement, rare.interval)} of the model's cases are found"))
        if rare.precision is None:
            lines.append(("Precision", f"none: the tree never gives {name} here"))
        else:
            lines.append(("Precision", f"{stated(rare.precision, rare.precision_interval)} of the tree's are right"))
    measure = "agreement with the model" if audit.task == "classification" else "R² against the model"
    lines.append(
        ("Estimated fidelity" if audit.estimated else "Fidelity", f"{stated(audit.fidelity, audit.interval)} {measure}")
    )
    lines.append(("One-leaf baseline", figure(audit, audit.baseline)))
    if audit.threshold is not None:
        lines.append(("Cut-off", f"a probability of {audit.threshold:g} or more"))
    return ["Classes against the model's"] * (audit.focus == "scores" and bool(audit.per_class)) + table(
        lines, right=False
    )


def _classes(audit: Audit) -> list[str]:
    shown: Sequence[ClassAgreement] = audit.per_class
    if len(shown) > MOST_CLASSES:
        shown = sorted(shown, key=lambda c: 2 if c.agreement is None else c.agreement)[:MOST_CLASSES]
    lines = [
        (readable(c.label), f"{c.rows:,}", percent(c.agreement), _range(c.interval), percent(c.precision))
        for c in shown
    ]
    header = ("Model's class", "Rows", "Agreement", "95% interval", "Precision")
    return table([header, *lines], len(audit.per_class) - len(shown)) if lines else []


def _scores(audit: Audit) -> list[str]:
    scores = audit.scores
    if scores is None:
        return []
    what = "Probabilities" if audit.task == "classification" else "Values"
    lines = [
        ("Error", f"{_amount(scores.mae)} on average, {_amount(scores.rmse)} root mean square"),
        ("Rank correlation", _number(scores.rank_correlation)),
    ]
    tops = [f"{overlap:.0%} of the top {share:.0%}" for share, overlap in scores.top_overlap if share * audit.rows >= 1]
    if tops and (audit.focus != "agreement" or audit.task == "regression"):
        lines.append(("Overlap", ", ".join(tops)))
    return [f"{what} against the model's", *table(lines, right=False)]


def _leaves(audit: Audit) -> list[str]:
    if audit.task == "classification":
        header: tuple[str, ...] = ("Leaf", "Rows", "Agreement", "95% interval")
        losses = [(e.share * (1 - e.agreement), e) for e in audit.per_leaf if e.agreement is not None]
    else:
        header = ("Leaf", "Rows", "Root mean square error")
        losses = [(e.share * e.error * e.error, e) for e in audit.per_leaf if e.error is not None]
    lines = [
        (str(e.leaf), f"{e.rows:,}")
        + ((percent(e.agreement), _range(e.interval)) if audit.task == "classification" else (_amount(e.error),))
        for loss, e in sorted(losses, key=lambda pair: -pair[0])[:MOST_LEAVES]
        if loss > 0
    ]
    text = ["Leaves that differ most from the model", *table([header, *lines])] if lines else []
    if audit.drift and audit.source != "holdout" and len(audit.per_leaf) > 1:
        moved, chance = percent(audit.drift.moved), percent(audit.drift.by_chance)
        text += [""] * bool(text) + [
            f"Drift since the fit: leaf shares moved by {moved} (chance alone: about {chance})"
        ]
    return text


def _segments(audit: Audit) -> list[str]:
    shown = list(audit.segments)
    if not shown:
        return []
    title = f"By {readable(audit.by or 'segment')}"
    if len(shown) > MOST_SEGMENTS:
        shown, title = sorted(shown, key=lambda s: s.interval[1])[:MOST_SEGMENTS], f"{title}, weakest first"
    lines = [
        (
            "(missing)" if s.name is None else readable(s.name),
            f"{s.rows:,}",
            figure(audit, s.fidelity),
            _range(s.interval, lambda end: figure(audit, end)),
            *((percent(s.drift.moved), percent(s.drift.by_chance)) if s.drift else ("-", "-")),
        )
        for s in shown
    ]
    header = ("", "Rows", "Fidelity", "95% interval", "Drift", "By chance")
    return [title, *table([header, *lines], len(audit.segments) - len(shown))]


MEASURES: tuple[tuple[str, str, Callable[[Any], str]], ...] = (
    ("Accuracy", "accuracy", percent),
    ("AUC", "auc", _number),
    ("PR-AUC", "pr_auc", _number),
    ("Brier score", "brier", _amount),
    ("Calibration error", "calibration_error", _amount),
    ("R²", "r2", _number),
    ("Mean squared error", "mse", _amount),
    ("Mean absolute error", "mae", _amount),
)


def _truth(audit: Audit) -> list[str]:
    truth = audit.truth
    if truth is None:
        return []
    pairs = [(title, getattr(truth.model, name), getattr(truth.tree, name), show) for title, name, show in MEASURES]
    lines = [(title, show(model), show(tree)) for title, model, tree, show in pairs if (model, tree) != (None, None)]
    title = f"Against the true labels of {truth.rows:,} row{'s' * (truth.rows != 1)}"
    text = [title + ", if the model was not trained on them" * (audit.source == "given")]
    text += table([("", "Model", "Tree"), *lines])
    for block in (_true_classes(truth), _confusions(truth), _calibration(truth) if audit.focus == "scores" else []):
        text += [""] * bool(block) + block
    return text


def _true_classes(truth: Truth) -> list[str]:
    lines = [
        (readable(model.label), f"{model.rows:,}")
        + tuple(f"{percent(getattr(model, n))} / {percent(getattr(tree, n))}" for n in ("precision", "recall", "f1"))
        for model, tree in zip(truth.model.per_class[:MOST_CLASSES], truth.tree.per_class, strict=False)
    ]
    header = ("Model / tree", "Rows", "Precision", "Recall", "F1")
    return table([header, *lines], len(truth.model.per_class) - len(lines)) if lines else []


def _confusions(truth: Truth) -> list[str]:
    names = [readable(entry.label) for entry in truth.model.per_class]

    def matrix(who: str, counts: Matrix) -> list[tuple[str, ...]]:
        lines = [
            (
                f"truly {name}",
                *(f"{n:,.0f}" if n >= 1000 else f"{n:.3g}" for n in (line + (0,) * len(names))[: len(names)]),
            )
            for name, line in zip(names, counts, strict=False)
        ]
        return [(f"{who} says", *names), *lines]

    if not 0 < len(names) <= MATRIX_CLASSES:
        return []
    return table(matrix("Model", truth.model.confusion) + matrix("Tree", truth.tree.confusion))


def _calibration(truth: Truth) -> list[str]:
    def lines(who: str, performance: Performance) -> list[tuple[str, ...]]:
        bins = performance.calibration
        blanks = ("",) * (max(len(truth.model.calibration), len(truth.tree.calibration)) - len(bins))
        return [
            (f"{who} predicts", *(percent(b.predicted) for b in bins), *blanks),
            ("  observed", *(percent(b.observed) for b in bins), *blanks),
        ]

    return table(lines("Model", truth.model) + lines("Tree", truth.tree)) if truth.model.calibration else []
