"""Trees from every pair of options, run in each host and drawn in each format."""

from functools import cache
from xml.etree import ElementTree

import pytest

import onetree
from onetree.export.checking.jobs import Job
from tests.export.running import faults
from tests.pairs import MIXES, NEW, X

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::onetree.DataWarning")]


@cache
def trees():
    return [onetree.distill(mix.values[0], X, **mix.values[1]) for mix in MIXES]


@pytest.mark.filterwarnings("ignore:.*pictures")
@pytest.mark.parametrize("format", ["c", "go", "rust", "java", "javascript", "xlsx", "onnx", "pmml", "sklearn", "sql"])
def test_each_export_gives_the_answers_of_the_tree(format, runtime, tmp_path):
    options = {"dialect": "duckdb"} if format == "sql" else {}
    jobs = [Job(tree, format, options, NEW[:60], strict=True) for tree in trees()]
    if format == "sklearn":
        for job in (job for job in jobs if job.tree.has_formulas):
            with pytest.raises(onetree.OneTreeError, match="leaf_model"):
                job.export()
        jobs = [job for job in jobs if not job.tree.has_formulas]
    with runtime():
        assert faults(jobs, tmp_path) == []


def test_each_tree_is_drawn_and_tabled():
    for tree in trees():
        assert ElementTree.fromstring(tree.export("svg")).tag.endswith("svg")
        assert len(tree.export("csv").splitlines()) > tree.n_leaves
        assert all(tree.export(format) for format in ("dot", "mermaid", "markdown"))
        assert tree.export("png", scale=0.3, max_leaves=8).startswith(b"\x89PNG")
