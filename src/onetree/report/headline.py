"""The top of the page: what the tree is and how far it can be trusted, in plain words."""

import math
from dataclasses import dataclass
from typing import Any

from onetree.evaluation.summary import Audit, Truth
from onetree.evaluation.text import figure, percent
from onetree.export.pictures.lettering import counted, name, number
from onetree.tree import Tree

WHERE = {
    "holdout": "set aside before the tree was fitted",
    "future": "new to both the model and the tree",
    "given": "given for this report",
}


@dataclass(frozen=True)
class Tile:
    value: str
    label: str
    aside: str = ""


@dataclass(frozen=True)
class Headline:
    sentences: list[str]
    tiles: list[Tile]
    notes: list[str]


def headline(tree: Tree, audit: Audit | None, proof: Any) -> Headline:
    size = Tile(f"{tree.n_leaves:,}", "leaf" if tree.n_leaves == 1 else "leaves", f"depth {tree.depth}")
    sentences, tiles, notes = [_size(tree)], [], _settings(tree) + tree.notes
    if audit is None:
        sentences.append(_unaudited(tree))
    else:
        sentences += _agreement(tree, audit)
        tiles += _tiles(audit)
        notes += [*audit.notes, *_earlier(tree, audit)]
    if audit is not None and audit.truth is not None:
        sentence, tile = _cost(tree, audit, audit.truth)
        sentences.append(sentence)
        tiles.append(tile)
    elif audit is not None:
        notes.append("Accuracy is not shown: it needs true labels for rows that are new to the model.")
    if proof is not None:
        tiles.append(_proven(tree, proof))
        notes += [f"The proof covers only inputs where {'; '.join(proof.within)}."] * bool(proof.within)
    return Headline(sentences, [*tiles, size], list(dict.fromkeys(notes)))


def _proven(tree: Tree, proof: Any) -> Tile:
    proven = f"{proof.counts['proven']:,} of {counted(tree.n_leaves, 'leaf', 'leaves')}"
    if "bounded" in proof.counts and proof.error_at_most is not None and math.isfinite(proof.error_at_most):
        return Tile(number(proof.error_at_most), "proven bound on the error")
    if proof.proven_share is None:
        return Tile(f"{proof.counts['proven']:,}", "proven", f"of {counted(tree.n_leaves, 'leaf', 'leaves')}")
    if proof.core_share:
        parts = f"{percent(proof.proven_share)} in proven leaves, {percent(proof.core_share)} in proven parts of others"
        return Tile(percent(proof.proven_share + proof.core_share), "of rows in proven regions", parts)
    return Tile(percent(proof.proven_share), "of rows in proven leaves", f"{proven} proven")


def _size(tree: Tree) -> str:
    if tree.n_leaves == 1:
        return "This tree has one leaf: it gives the same answer for every row."
    used = "all" if 2 < len(tree.used_features) == len(tree.schema) else f"{len(tree.used_features):,} of the"
    return (
        f"This tree has {tree.n_leaves:,} leaves. It reaches an answer in at most {counted(tree.depth, 'question')}, "
        f"using {used} {counted(len(tree.schema), 'column')}."
    )


def _unaudited(tree: Tree) -> str:
    if tree.is_exact:
        options = tree.origin.get("options", {})
        claim = (
            "within the limits noted below" if options.get("within") or options.get("tolerance") else "for every input"
        )
        return f"It was worked out from the model's own trees, and gives the model's answer {claim}."
    if tree.origin.get("method") == "direct":
        return "It was learned from true labels, with no model to follow."
    return (
        "It has no audit, so how well it follows the model is not known. To measure that, give the model and new rows."
    )


def _range(audit: Audit) -> str:
    return f"95% interval {figure(audit, audit.interval[0])} to {figure(audit, audit.interval[1])}"


def _agreement(tree: Tree, audit: Audit) -> list[str]:
    about, rare, scores, sentences = "an estimated " * audit.estimated, audit.rarest, audit.scores, []
    if audit.focus == "rare" and rare is not None:
        label = f"“{name(rare.label)}”"
        right = f"the model agrees {percent(rare.precision)} of the time that the tree says {label}"
        sentences.append(
            f"The model says {label} on only {percent(rare.share)} of rows ({rare.rows:,} here). The tree finds {about}"
            f"{percent(rare.agreement)} of those cases{'' if rare.precision is None else f', and {right}'}."
        )
    if audit.focus == "scores" and scores is not None and audit.task == "classification":
        rank = "" if scores.rank_correlation is None else f", with a rank correlation of {scores.rank_correlation:.3f}"
        sentences.append(f"Its probabilities differ from the model's by {number(scores.mae, 2)} on average{rank}.")
    if audit.task == "classification":
        rows = "rows, by weight" if audit.weighted else "rows"
        sentences.append(
            f"It gives the model's answer on {about}{percent(audit.fidelity)} of {rows} ({_range(audit)})."
        )
    else:
        gap = "" if scores is None else f", and differs from them by {number(scores.mae, 3)} on average"
        fit = f"{about or 'an '}{'weighted ' * audit.weighted}R² of {figure(audit, audit.fidelity)}"
        sentences.append(f"It follows the model's values with {fit.replace('an w', 'a w')} ({_range(audit)}){gap}.")
    sentences.append(f"This fidelity was measured on {counted(audit.rows, 'row')} {WHERE[audit.source]}.")
    return sentences


def _tiles(audit: Audit) -> list[Tile]:
    def span(interval: tuple[float, float] | None) -> str:
        return "" if interval is None else f"95% interval {percent(interval[0])} to {percent(interval[1])}"

    rare, scores, about, tiles = audit.rarest, audit.scores, "≈ " * audit.estimated, []
    if audit.focus == "rare" and rare is not None:
        label = f"“{name(rare.label)}”"
        tiles.append(Tile(about + percent(rare.agreement), f"recall of the model's {label}", span(rare.interval)))
        if rare.precision is not None:
            tiles.append(Tile(about + percent(rare.precision), f"precision on {label}", span(rare.precision_interval)))
    gap = (
        []
        if scores is None
        else [Tile(number(scores.mae, 3), "mean gap to the model", f"RMS {number(scores.rmse, 3)}")]
    )
    if audit.focus == "scores" and scores is not None and audit.task == "classification":
        tiles += gap
        if scores.rank_correlation is not None:
            tiles.append(Tile(f"{scores.rank_correlation:.3f}", "rank correlation", "with the model's probabilities"))
        if tops := [pair for pair in scores.top_overlap if pair[0] * audit.rows >= 1]:
            share, overlap = min(tops, key=lambda pair: abs(pair[0] - 0.1))
            tiles.append(Tile(percent(overlap), f"of the model's top {share:.0%}", "are in the tree's too"))
    if audit.task == "regression":
        return [Tile(about + figure(audit, audit.fidelity), "R² against the model", _range(audit)), *gap]
    tiles.append(Tile(about + percent(audit.fidelity), "fidelity to the model", _range(audit)))
    tiles.append(Tile(percent(audit.baseline), "one-leaf baseline", "from always giving one answer"))
    classes = [entry for entry in audit.per_class if entry.agreement is not None]
    if audit.focus == "agreement" and len(classes) > 1:
        worst = min(classes, key=lambda entry: entry.agreement or 0)
        if worst.agreement != 1:
            aside = f"where the model says “{name(worst.label)}”"
            tiles.append(Tile(about + percent(worst.agreement), "in the weakest class", aside))
    return tiles


def _cost(tree: Tree, audit: Audit, truth: Truth) -> tuple[str, Tile]:
    """What the tree gives up against the true labels, in the measure that suits its use."""
    key, measure = ("r2", "R²") if tree.classes is None else ("accuracy", "accuracy")
    if audit.focus != "agreement" and tree.classes is not None:
        ranked = ("pr_auc", "PR-AUC") if audit.focus == "rare" else ("auc", "AUC")
        if None not in (getattr(truth.model, ranked[0]), getattr(truth.tree, ranked[0])):
            key, measure = ranked
    if None in (getattr(truth.model, key), getattr(truth.tree, key)):
        key, measure = "mae", "mean error"
    model, own = getattr(truth.model, key), getattr(truth.tree, key)
    show: Any = percent if key == "accuracy" else "{:.3f}".format
    start = f"Against the true {'values' if tree.classes is None else 'labels'}, its {measure} is {show(own)}"
    lost = own - model if key == "mae" else model - own
    amount = f"{abs(lost) * 100:.1f} points" if key == "accuracy" else f"{abs(lost):.3f}"
    verdict = f"it gives up {amount}" if lost > 0 else "it gives up nothing on these rows"
    verdict = verdict if float(amount.split()[0]) else "about the same"
    return (
        f"{start} and the model's {show(model)}: {verdict}.",
        Tile(show(own), f"{measure} on true {'labels' if tree.classes else 'values'}", f"the model has {show(model)}"),
    )


def _earlier(tree: Tree, audit: Audit) -> list[str]:
    if audit.source != "given":
        return []
    notes = ["The figures hold for new rows only if neither the model nor the tree was fitted on the rows given."]
    if (own := tree.audit) is not None and own != audit:
        notes.append(
            f"When it was made, the tree's fidelity was {'about ' * own.estimated}{figure(own, own.fidelity)} "
            f"({_range(own)}) on {counted(own.rows, 'row')} {WHERE[own.source]}."
        )
    return notes


def _settings(tree: Tree) -> list[str]:
    notes = []
    if tree.threshold is not None and tree.classes:
        notes.append(
            f"Cut-off: the answer is “{name(tree.classes[1])}” at a probability of {tree.threshold:g} or more."
        )
    score = "the value" if tree.classes is None else f"the probability of “{name(tree.classes[-1])}”"
    for column, sign in tree.monotonic.items():
        notes.append(f"For every input, {score} never {'falls' if sign > 0 else 'rises'} as {name(column)} rises.")
    excluded = tree.origin.get("options", {}).get("exclude")
    if excluded and isinstance(excluded, list | tuple):
        notes.append(f"The tree was not allowed to test: {', '.join(map(name, excluded))}.")
    if before := tree.origin.get("pruned_from"):
        notes.append(f"This tree was pruned from one with {before} leaves.")
    return notes
