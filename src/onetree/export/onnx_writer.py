"""An ONNX model in float64: one TreeEnsemble finds the leaf, and the answers are looked up by it."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from onetree.errors import OneTreeError
from onetree.export import flat, names
from onetree.export.inputs import Input
from onetree.export.onnx_tensors import ML, OnnxFeatures, OnnxGraph
from onetree.export.program import Program
from onetree.tree import Tree
from onetree.version import __version__

BRANCH_LEQ, BRANCH_GT = 0, 3
ARRAY_TYPES = {"text": object, "bool": bool, "int": np.int64, "float": np.float64}
NO_INTEGER = int(np.iinfo(np.int64).min)


def takes_matrix(tree: Tree) -> bool:
    """A tree from a plain array takes such an array, as the input "X"."""
    return not tree.schema.named and tree.schema.all_numbers


def inputs_of(program: Program) -> list[Input]:
    """A tree that needs no column still needs one input, to know how many rows there are."""
    return program.inputs or [Input(0, program.tree.schema[0])]


def write(tree: Tree, missing: str = "", probabilities: bool = True) -> bytes:
    """ONNX text has no null, so `missing` is the text that stands for it."""
    program = Program(tree, probabilities)
    sources, matrix = inputs_of(program), "X" if takes_matrix(tree) else None
    ports = [matrix] if matrix else [source.name for source in sources]
    if "" in ports:
        raise OneTreeError("An ONNX input needs a name, and one of the tree's columns has an empty one.")
    graph = OnnxGraph(ports)
    features = OnnxFeatures(graph, matrix, missing)
    inputs = [graph.port(source.name, object if source.kind == "text" else float) for source in sources]
    if matrix:
        inputs = [graph.port(matrix, float, len(tree.schema))]
    leaf = _leaf(graph, program, features, matrix, ports[0])
    results = {"prediction": _prediction(graph, program, features, leaf, missing)}
    if program.has_probabilities:
        table = _answered(program, program.probabilities, math.nan)
        results["probabilities"] = graph.add("Gather", graph.constant(table, float), leaf), float, len(program.classes)
    results["leaf"] = leaf, np.int64
    if program.can_defer:
        results["deferred"] = graph.add("Gather", graph.constant([*program.defers, True], bool), leaf), bool
    outputs = [
        graph.port(graph.add("Identity", tensor, output=name), *shape)
        for name, (tensor, *shape) in zip(names.distinct(results, ports), results.values(), strict=True)
    ]
    helper = graph.onnx.helper
    return helper.make_model(
        helper.make_graph(graph.nodes, "tree", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)],
        ir_version=10,
        producer_name="onetree",
        producer_version=__version__,
        doc_string=" ".join([*program.summary, f"A missing number is NaN, and missing text is {missing!r}."]),
    ).SerializeToString()


def _answered(program: Program, by_leaf: Any, nothing: float) -> np.ndarray:
    """A table by leaf, with `nothing` where the leaf defers. NO_LEAF counts from the end, so it gets a last entry."""
    table = np.array(by_leaf)
    if program.can_defer:
        table = np.concatenate([table, table[:1]])
        table[[*program.defers, True]] = nothing
    return table


def _prediction(graph: OnnxGraph, program: Program, features: OnnxFeatures, leaf: str, missing: str) -> tuple[Any, ...]:
    """The tensor and its type. A deferred row gets a value that is no answer."""
    if program.sums:
        return _formula(graph, program, features, leaf), float
    if program.tree.classes is None:
        return graph.add("Gather", graph.constant(_answered(program, program.answers, math.nan), float), leaf), float
    held, classes = program.label_type, list(program.classes)
    if program.can_defer:
        held = "int" if held == "bool" else held
        nothing: Any = {"text": missing, "int": NO_INTEGER, "float": math.nan}[held]
        if nothing in classes:
            raise OneTreeError(f"{nothing!r} stands for no answer in ONNX, but is a class. Use the option missing.")
        classes.append(nothing)
    label = graph.add("Gather", graph.constant(_answered(program, program.labels, len(classes) - 1)), leaf)
    return graph.add("Gather", graph.constant(classes, ARRAY_TYPES[held]), label), ARRAY_TYPES[held]


def _formula(graph: OnnxGraph, program: Program, features: OnnxFeatures, leaf: str) -> str:
    table = np.array(flat.formula_rows(program))
    axis = graph.constant([1])
    operands = graph.add("Concat", *(graph.add("Unsqueeze", features[x], axis) for x in program.operands), axis=1)

    def by_leaf(column: int, dtype: Any = float) -> str:
        values = _answered(program, table[:, column], math.nan if column == 0 else 0.0)
        return graph.add("Gather", graph.constant(values[:, None], dtype), leaf)

    total = by_leaf(0)
    for start in range(3, table.shape[1], 5):
        x = graph.add("GatherElements", operands, by_leaf(start, np.int64), axis=1)
        clipped = graph.clip(x, by_leaf(start + 2), by_leaf(start + 3))
        value = graph.add("Where", graph.add("IsNaN", x), by_leaf(start + 4), clipped)
        total = graph.add("Add", total, graph.add("Mul", by_leaf(start + 1), value))
    return graph.add("Squeeze", graph.clip(total, by_leaf(1), by_leaf(2)), axis)


def _leaf(graph: OnnxGraph, program: Program, features: OnnxFeatures, matrix: str | None, first_port: str) -> str:
    if not program.tests:
        return graph.add("ConstantOfShape", graph.add("Shape", first_port, end=1), value=graph.tensor([0], np.int64))
    tables = flat.flatten(program)
    if matrix and all(isinstance(feature, Input) for feature in program.tested):
        columns = [program.tested_columns[column] for column in tables.columns]
    else:
        matrix, columns = _tested(graph, program, features)
    found = graph.add("TreeEnsemble", matrix, domain=ML, **_ensemble(graph, program, tables, columns))
    return graph.cast(graph.add("Squeeze", found, graph.constant([1])), np.int64)


def _tested(graph: OnnxGraph, program: Program, features: OnnxFeatures) -> tuple[str, list[int]]:
    """A matrix with each number, and a 0 or 1 for each distinct set of categories; and each test's column in it.

    The operator has its own test for sets, but onnxruntime 1.21 runs out of memory loading a deep tree that uses it.
    """
    tested = [(test.feature, mask) for test, mask in zip(program.tests.values(), flat.masks(program), strict=True)]
    places = {column: place for place, column in enumerate(sorted(set(tested)))}
    blocks = []
    for position, columns in groupby(places, lambda column: column[0]):
        feature = program.tested[position]
        if feature.is_category:
            members = np.array([np.frombuffer(mask.encode(), "u1") == ord("1") for _, mask in columns]).T
            blocks.append(graph.cast(graph.add("Gather", graph.constant(members, bool), features[feature]), float))
        else:
            blocks.append(graph.add("Unsqueeze", features[feature], graph.constant([1])))
    return graph.add("Concat", *blocks, axis=1), [places[column] for column in tested]


def _ensemble(graph: OnnxGraph, program: Program, tables: flat.TestTables, columns: list[int]) -> dict[str, Any]:
    """The attributes of a TreeEnsemble whose value is the leaf's number. NaN takes the false branch."""
    kinds, yes, no = np.array(tables.kinds), np.array(tables.yes), np.array(tables.no)
    asks_missing, asks_set = kinds == flat.IS_MISSING, kinds == flat.IN_SET  # as "not x <= inf" and "x > 0.5"
    yes, no = np.where(asks_missing, no, yes), np.where(asks_missing, yes, no)
    modes = np.where((kinds == flat.ABOVE) | asks_set, BRANCH_GT, BRANCH_LEQ)
    # Each branch that ends gets a leaf of its own, also those that all stand for NO_LEAF. The root's leaves come
    # first, since onnxruntime 1.21 takes the root for a leaf if its branches lead to a leaf and a test of one number.
    children = np.column_stack([yes, no]).ravel()
    is_leaf = children < 0
    ids = np.where(is_leaf, np.cumsum(is_leaf) - 1, children)
    numbers = flat.first_leaf(program) - children[is_leaf]
    return {
        "n_targets": 1,
        "tree_roots": [0],
        "nodes_featureids": columns,
        "nodes_modes": graph.tensor(modes, np.uint8),
        "nodes_splits": graph.tensor(np.select([asks_missing, asks_set], [np.inf, 0.5], tables.thresholds), float),
        "nodes_trueleafs": is_leaf[::2].astype(int).tolist(),
        "nodes_truenodeids": ids[::2].tolist(),
        "nodes_falseleafs": is_leaf[1::2].astype(int).tolist(),
        "nodes_falsenodeids": ids[1::2].tolist(),
        "leaf_targetids": [0] * len(numbers),
        "leaf_weights": graph.tensor(numbers, float),
    }
