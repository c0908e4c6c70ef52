"""The data that the page's script draws from: the whole tree, as flat lists."""

import math
from typing import Any

import numpy as np

from onetree.export.pictures import colours
from onetree.export.pictures.cards import default_impurity, value_range
from onetree.export.pictures.lettering import name
from onetree.report.distributions import distributions
from onetree.report.sample import FEWEST, Sample, answers_at
from onetree.tree import Tree

LARGEST_PRUNED = 1024  # the slider goes from here straight to the whole tree
ALL_CATEGORIES = 50  # past this, a column may hold names or identifiers, and only those that a test needs are kept


def viewer_data(tree: Tree, sample: Sample | None) -> dict[str, Any]:
    splits, nodes = tree.splits, tree.nodes
    tests, sets = _tests(tree)
    needed: dict[int, set[int]] = {j: set() for j in tree.router.used}
    for j, _, codes in sets:
        needed[j].update(codes)
    data: dict[str, Any] = {
        "columns": {j: _column(tree, j, codes, sample) for j, codes in needed.items()},
        "feature": splits.feature.tolist(),
        "test": tests,
        "sets": [{"unseenLeft": unseen_left, "others": codes} for _, unseen_left, codes in sets],
        "missingLeft": (splits.missing_left.astype(np.uint8) + ord("0")).tobytes().decode(),
        "answer": answers_at(tree, np.arange(len(splits))).tolist(),
        "probability": _probabilities(tree),
        "rows": None if nodes.rows is None else nodes.rows.tolist(),
        "impurity": default_impurity(tree),
        "grey": _paint(colours.OTHER),
        "distributions": {} if sample is None else distributions(sample),
        "sizes": _sizes(tree),
    }
    if tree.classes is None:
        data["range"] = value_range(tree)
        data["ramp"] = [_paint(colours.of_share(step / 32)) for step in range(33)]
    else:
        data["classes"] = [_paint(colours.of_class(k)) | {"name": name(c)} for k, c in enumerate(tree.classes)]
    if nodes.variance is not None:
        data["spread"] = [float(f"{spread:.3g}") for spread in np.sqrt(nodes.variance).tolist()]
    if nodes.counts is not None:
        present = nodes.counts > 0
        parts = present.sum(axis=1), np.nonzero(present)[1], nodes.counts[present]
        data["counts"] = {key: part.tolist() for key, part in zip(("lengths", "classes", "rows"), parts, strict=True)}
    return data


def _paint(colour: str) -> dict[str, str]:
    return {"colour": colour, "ink": colours.ink_on(colour), "branch": colours.of_branch(colour)}


def _compact(value: float) -> float | str:
    if not math.isfinite(value):
        return "Infinity" if value > 0 else "-Infinity"
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _probabilities(tree: Tree) -> list[float | str] | None:
    """Of the class that each node predicts."""
    if not tree.has_probabilities:
        return None
    chosen = tree.probabilities[np.arange(len(tree.splits)), tree.nodes.label]
    return list(map(_compact, chosen.round(4).tolist()))


def _tests(tree: Tree) -> tuple[list[float | str], list[tuple[int, bool, list[int]]]]:
    """Per node, its threshold or the number of its set. A set lists the categories that part from unseen ones."""
    splits = tree.splits
    tests, numbers = list(map(_compact, splits.threshold.tolist())), dict[tuple[int, int], int]()
    sets: list[tuple[int, bool, list[int]]] = []
    for node in np.flatnonzero(splits.set_start >= 0).tolist():
        j = int(splits.feature[node])
        tests[node] = numbers.setdefault((j, int(splits.set_start[node])), len(numbers))
        if len(numbers) > len(sets):
            members = splits.set_of(node, len(tree.schema[j].categories))
            sets.append((j, bool(members[0]), np.flatnonzero(members[1:] != members[0]).tolist()))
    return tests, sets


def _column(tree: Tree, j: int, needed: set[int], sample: Sample | None) -> dict[str, Any]:
    column = tree.schema[j]
    is_short = len(column.categories) <= ALL_CATEGORIES
    kept = range(len(column.categories)) if is_short else sorted(needed)
    start = math.nan
    if sample is not None and len(sample.known(j)) >= 4 * FEWEST:
        start = sample.typical(j)
    elif column.kind == "category":
        start = kept[0] if kept else math.nan
    elif not column.has_missing:
        start = float(tree.splits.threshold[np.argmax(tree.splits.feature == j)])
    return {
        "name": name(column.name),
        "kind": column.kind,
        "hasMissing": column.has_missing,
        "size": len(column.categories),
        "categories": {code: name(column.categories[code]) for code in kept},
        "start": start if math.isfinite(start) else None,
    }


def _sizes(tree: Tree) -> list[dict[str, Any]]:
    """The slider's stops. Each lists the inner nodes that become leaves, and any answers that change with that."""
    measured = dict(tree.frontier)
    whole: dict[str, Any] = {
        "leaves": tree.n_leaves,
        "fidelity": measured.get(tree.n_leaves),
        "stops": [],
        "changed": {},
    }
    ladder = measured or (round(2 ** (half / 2)) for half in range(21))
    wanted = sorted({size for size in ladder if 1 <= size <= min(tree.n_leaves - 1, LARGEST_PRUNED)})
    if tree.nodes.loss is None or not wanted:
        return [whole]
    from onetree.tree.pruning import Pruner

    pruner, sizes = Pruner(tree.splits.left, tree.splits.right, tree.nodes.loss, wanted[-1]), {}
    for size in wanted:
        stop = pruner.stops(size)
        splits, old = tree.splits.cut(stop)
        ends = old[splits.left < 0]
        changed = {}
        if tree.monotonic:  # keeping the constraint may change what a new leaf answers
            pruned = tree.cut(stop)
            answers, chances = answers_at(pruned, np.arange(len(old))).tolist(), _probabilities(pruned)
            changed = {int(old[i]): [answers[i], chances and chances[i]] for i in pruned.leaves}
        stops = ends[tree.splits.left[ends] >= 0].tolist()
        sizes[len(ends)] = {"leaves": len(ends), "fidelity": measured.get(size), "stops": stops, "changed": changed}
    return [*sizes.values(), whole]
