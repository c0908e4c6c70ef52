import subprocess
import sys

import pytest

from onetree.cli import main
from onetree.export.checking.jobs import find
from tests.export.cases import as_frame, edge_rows
from tests.samples import loans, random_tree


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = loans(200)[0]
    X.to_csv("loans.csv", index=False)
    tree = random_tree(X, 20)
    tree.save("tree.json")
    return tree


@pytest.fixture
def run(tree, capsys):
    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(["export", "tree.json", *line.split()])
        return stop.value.code or 0, *capsys.readouterr()

    return run


def test_flags_are_the_librarys_options(tree, run):
    flags = "--dialect sqlite --table loans --key id --key age --column job=role --reasons 2 --leaf --probabilities"
    options = {"keys": ["id", "age"], "columns": {"job": "role"}, "reasons": 2, "leaf": True, "probabilities": True}
    assert run(f"--to sql {flags}") == (0, tree.export("sql", dialect="sqlite", table="loans", **options), "")
    assert run("--to c --embedded --no-probabilities")[1] == tree.export("c", embedded=True, probabilities=False)
    assert run("--to dot --max-depth 2")[1].strip() == tree.export("dot", max_depth=2).strip()


def test_the_file_name_chooses_the_format_and_nothing_is_replaced_unasked(tree, run, tmp_path):
    assert run("--out Risk.java")[0] == 0
    assert (tmp_path / "Risk.java").read_text() == tree.export("java", name="Risk")
    code, _, complaint = run("--to python --out Risk.java")
    assert code == 2 and "--force" in complaint
    assert run("--to python --out tree.json --force")[0] == 2
    assert run("--to csv --out loans.csv --force --check loans.csv")[0] == 2


@pytest.mark.parametrize(("line", "words"), [("", "--to"), ("--to sklearn", "not a file"), ("--to go --leaf", "leaf")])
def test_bad_requests(run, line, words):
    code, output, complaint = run(line)
    assert (code, output) == (2, "") and words in complaint


def test_check_counts_the_rows_that_match(run, tmp_path):
    assert run("--to sql --dialect duckdb --check loans.csv") == (0, "200 of 200 rows match the tree.\n", "")
    assert run("--out model.py --check loans.csv")[0] == 0 and (tmp_path / "model.py").exists()
    assert "cannot be run here" in run("--to sql --dialect spark --check loans.csv")[2]


def test_check_starts_its_own_postgres(run, postgres):
    assert run("--to sql --check loans.csv")[:2] == (0, "200 of 200 rows match the tree.\n")


def test_a_failed_check_writes_nothing(tree, run, runtime, tmp_path):
    with runtime():
        find("cc")
    # Rounding to float32 takes some of the values beside a threshold across it.
    as_frame(tree, edge_rows(tree)).to_csv("edges.csv", index=False)
    code, output, _ = run("--out tree.c --embedded --check edges.csv")
    assert code == 1 and "The first that differ" in output and not (tmp_path / "tree.c").exists()


def test_text_formats_load_no_heavy_library(tree):
    script = """
import sys
from onetree.cli import main
for name in "python javascript c java go rust sql formula markdown csv".split():
    try:
        main(["export", "tree.json", "--to", name])
    except SystemExit as stop:
        assert not stop.code
assert not {"numba", "pandas", "sklearn", "sqlglot", "openpyxl", "jinja2"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize(("package", "line"), [("duckdb", "--to sql --dialect duckdb"), ("onnxruntime", "--to onnx")])
def test_a_missing_package_is_named(run, monkeypatch, package, line):
    monkeypatch.setitem(sys.modules, package, None)
    code, _, error = run(f"{line} --check loans.csv")
    assert code == 2 and f"pip install '{package}'" in error
