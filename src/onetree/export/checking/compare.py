"""An export's answers beside the tree's own."""

import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.errors import OneTreeError
from onetree.export.checking import compiled, databases, hosted
from onetree.export.checking.jobs import Job, Results
from onetree.export.formats import format_named
from onetree.tree import Tree

Runner = Callable[[list[Job], Path], list[Results]]
SPREADSHEET_DIGITS = 1e-14  # LibreOffice saves its results to 15 digits


def _each(run: Callable[[Job, Path], Results]) -> Runner:
    return lambda jobs, folder: [run(job, Path(tempfile.mkdtemp(dir=folder))) for job in jobs]


RUNNERS: dict[str, Runner] = {
    "python": _each(hosted.run_python),
    "javascript": _each(hosted.run_javascript),
    "c": _each(compiled.run_c),
    "java": compiled.run_java,
    "go": _each(compiled.run_go),
    "rust": _each(compiled.run_rust),
    "sql": databases.run_sql,
    "xlsx": hosted.run_spreadsheets,
    "formula": hosted.run_spreadsheets,
    "onnx": _each(hosted.run_onnx),
    "sklearn": _each(hosted.run_sklearn),
}


@dataclass(frozen=True)
class Check:
    rows: int
    differing: tuple[int, ...]  # the rows, from 0, whose answer, leaf or probabilities are not the tree's

    @property
    def matching(self) -> int:
        return self.rows - len(self.differing)

    @property
    def passed(self) -> bool:
        return not self.differing

    def __str__(self) -> str:
        text = f"{self.matching:,} of {self.rows:,} rows match the tree."
        first = ", ".join(str(row + 1) for row in self.differing[:5])
        return text if self.passed else f"{text} The first that differ, counting from 1: {first}."


def check(tree: Tree, format: str, X: Any, **options: Any) -> Check:
    """Run `tree.export(format, **options)` on the rows of X, and compare it with the tree."""
    format = format_named(format)
    if format not in RUNNERS:
        raise OneTreeError(f"The {format} export is for reading, so there is nothing to run.")
    table, used = frames.as_table(X), tree.router.used
    if not table.shape[0]:
        raise OneTreeError("The table has no rows to check.")
    matrix = np.full((table.shape[0], len(tree.schema)), np.nan)
    for j, values in zip(used, frames.encode_columns(tree.schema, table, used), strict=True):
        matrix[:, j] = values
    job = Job(tree, format, options, matrix)
    with tempfile.TemporaryDirectory() as folder:
        return compare(job, RUNNERS[format]([job], Path(folder))[0])


def compare(job: Job, results: Results) -> Check:
    tree, nodes = job.tree, job.tree.router.route_matrix(job.matrix)
    if len(results.answers) != len(nodes):
        raise OneTreeError(f"The export gave {len(results.answers):,} answers for {len(nodes):,} rows.")
    tolerance = SPREADSHEET_DIGITS if job.format in ("xlsx", "formula") else 0.0

    def same(got: Any, wanted: Any) -> bool:
        if isinstance(got, str) or got is None:  # labels that share no type come back as text
            return got == str(wanted)
        return got == wanted or (isinstance(wanted, float) and math.isclose(got, wanted, rel_tol=tolerance))

    good = np.array([same(*pair) for pair in zip(results.answers, tree.answers[nodes].tolist(), strict=True)])
    if results.leaves is not None:
        good &= np.array(results.leaves, object) == tree.leaf_numbers[nodes]
    if results.probabilities is not None:
        pairs = zip(results.probabilities, tree.probabilities[nodes].tolist(), strict=True)
        good &= [got == wanted or (len(got) == len(wanted) and all(map(same, got, wanted))) for got, wanted in pairs]
    return Check(len(nodes), tuple(np.flatnonzero(~good).tolist()))
