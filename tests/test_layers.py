"""Imports point down the list of layers, never up, and other layers read a tree through its views."""

import ast
from pathlib import Path

import onetree

LAYERS = [
    "cli",
    "estimators",
    "study",
    "plot",
    "report",
    "policy",
    "distillation",
    "exact",
    "evaluation",
    "learn",
    "teachers",
    "export",
    "tree",
    "data",
]
# Conveniences that reach up, each imported at the call: Tree.audit, Tree.export, and asking a fallback model.
EXCEPTIONS = {("tree/tree.py", "evaluation"), ("tree/tree.py", "export"), ("tree/tree.py", "teachers")}
# These hand a tree to the kernels for ensembles, which hold their tests as `Splits` too.
AS_ENSEMBLE = ["exact/subject.py", "exact/tree_boxes.py", "teachers/readers/own.py"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            yield ast.unparse(node.args[0]).strip("f'")


def test_imports_point_one_way():
    root, upward = Path(onetree.__file__).parent, set()
    for path in root.rglob("*.py"):
        place = path.relative_to(root)
        own = place.parts[0].removesuffix(".py")
        if own not in ("__init__", "__main__"):
            above = LAYERS[: LAYERS.index(own)] if own in LAYERS else LAYERS
            names = (name.split(".")[1] for name in imported(path) if name.startswith("onetree."))
            homes = (onetree._HOMES.get(name, name).split(".")[0] for name in names)
            upward |= {(place.as_posix(), layer) for layer in homes if layer in above}
    assert upward == EXCEPTIONS


def array_reads(source):
    """Each read of `.splits` or `.nodes` on a router, or on what is named or annotated as a `Tree`."""
    parts = list(ast.walk(ast.parse(source)))
    if not any(isinstance(part, ast.Name) and part.id == "Tree" for part in parts):
        return []  # its `tree`, if it has one, is the learner's or another library's
    arguments = [part for part in parts if isinstance(part, ast.arg) and part.annotation]
    owners = {"tree", "router", *(part.arg for part in arguments if "Tree" in ast.unparse(part.annotation).split())}
    reads = [part for part in parts if isinstance(part, ast.Attribute) and part.attr in ("splits", "nodes")]
    return [ast.unparse(read) for read in reads if ast.unparse(read.value).rpartition(".")[2] in owners]


def test_only_the_tree_package_reads_a_trees_arrays():
    sample = "def f(old: Tree | None, binned: BinnedTree): return old.nodes, binned.nodes, fit.tree.splits"
    assert array_reads(sample) == ["old.nodes", "fit.tree.splits"]
    root = Path(onetree.__file__).parent
    outside = [path for path in root.rglob("*.py") if path.relative_to(root).parts[0] != "tree"]
    found = {
        (path.relative_to(root).as_posix(), read)
        for path in outside
        for read in array_reads(path.read_text(encoding="utf-8"))
    }
    assert found == {(place, "tree.router.splits") for place in AS_ENSEMBLE}
