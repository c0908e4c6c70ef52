"""What the tree is made of when it is fitted again under other seeds."""

import inspect
from collections import Counter
from typing import Any

import numpy as np

from onetree.errors import OneTreeError
from onetree.evaluation.text import percent
from onetree.export.pictures.lettering import name
from onetree.report.blocks import NOTHING, Cell, Table, count, figure
from onetree.report.sample import Sample, answers_at
from onetree.tree import Tree
from onetree.tree.conditions import sides

MOST_SEEDS, MOST_COLUMNS = 100, 40
NOT_REUSED = ("future", "groups", "by", "sample_weight")  # these belong to the rows of the first fit


def refit(tree: Tree, model: Any, X: Any, seeds: int, n_jobs: int | None) -> dict[int, Tree]:
    from onetree.distillation import distill

    if tree.origin.get("method") != "distill":
        raise OneTreeError("seeds= refits with distill, which did not make this tree.")
    known = inspect.signature(distill).parameters
    options = {k: v for k, v in tree.origin.get("options", {}).items() if k in known and k not in NOT_REUSED}
    if "pruned_from" in tree.origin:
        options |= {"max_leaves": tree.n_leaves, "fidelity": None}
    first = options.get("random_state")
    first = first if isinstance(first, int) else 0
    options |= {"task": tree.task, "n_jobs": n_jobs}
    options.pop("random_state", None)
    return {seed: distill(model, X, random_state=seed, **options) for seed in range(first + 1, first + 1 + seeds)}


def _first_test(tree: Tree) -> str:
    return str(sides(tree.schema, tree.splits, 0)[0])[:120] if tree.n_leaves > 1 else NOTHING


def refit_tables(sample: Sample, refits: dict[int, Tree]) -> list[Table]:
    tree = sample.tree
    own, lines = answers_at(tree, sample.ends), []
    for title, other in [("this tree", tree), *((str(seed), other) for seed, other in refits.items())]:
        answers = other.predict(sample.rows)
        if tree.classes is None:
            alike = figure(1 - float(np.mean((answers - own) ** 2)) / (float(np.var(own)) or 1))
        else:
            alike = figure(float(np.mean(answers == tree.answers[sample.ends])), percent)
        lines.append([Cell(title), count(other.n_leaves), count(other.depth), Cell(_first_test(other)), alike])
    header = (
        "Seed",
        "Leaves",
        "Depth",
        "First test",
        "R² against this tree" if tree.classes is None else "Same answer",
    )
    note = "Refitted with the same options, but without row weights or groups, and compared on the rows of the refit."
    uses = Counter(dict.fromkeys(tree.used_features, 0))
    uses.update(column for other in refits.values() for column in other.used_features)
    columns = [
        [Cell(name(column)), Cell("yes" if column in tree.used_features else "no")]
        + [Cell(f"{times} of {len(refits)}", times, bar=times / len(refits))]
        for column, times in uses.most_common(MOST_COLUMNS)
    ]
    advice = "A column that few refits test owes its place to chance, or stands in for a like one."
    return [
        Table("Under other seeds", header, lines, note, wide=True, marked=0),
        Table("Columns under other seeds", ("Column", "In this tree", "In the refits"), columns, advice, wide=True),
    ]
