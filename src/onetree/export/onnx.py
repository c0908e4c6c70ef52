"""An ONNX model in float64: one TreeEnsemble finds the leaf, and the answers are looked up by it."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from onetree.errors import LimitError, OneTreeError, require
from onetree.export import flat, names
from onetree.export.program import Input, Program
from onetree.tree import Tree
from onetree.version import __version__

ML = "ai.onnx.ml"
BRANCH_LEQ, BRANCH_GT = 0, 3
MOST_BYTES = 2_000_000_000
ARRAY_TYPES = {"text": object, "bool": bool, "int": np.int64, "float": np.float64}


def takes_matrix(tree: Tree) -> bool:
    """A tree from a plain array takes such an array, as the input "X"."""
    return not tree.schema.named and tree.schema.all_numbers


def inputs_of(program: Program) -> list[Input]:
    """A tree with no tests still needs one input, to know how many rows there are."""
    return program.inputs or [Input(0, program.tree.schema[0])]


class _Graph:
    def __init__(self, taken: list[str]) -> None:
        self.onnx = require("onnx", "The ONNX export")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.size, self.prefix = 0, "onetree/"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "/"

    def tensor(self, values: Any, dtype: Any, name: str | None = None) -> Any:
        return self.onnx.numpy_helper.from_array(np.array(values, dtype), name)

    def constant(self, values: Any, dtype: Any = np.int64) -> str:
        self.size += np.size(values) * np.dtype(dtype).itemsize
        if self.size > MOST_BYTES:
            raise LimitError("An ONNX file holds 2 GB, too little for this tree. Prune it, or leave out probabilities.")
        self.constants.append(self.tensor(values, dtype, f"{self.prefix}constant{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, op: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or f"{self.prefix}{op}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(op, inputs, [output], **attributes))
        return output

    def port(self, name: str, dtype: Any, *width: int) -> Any:
        held = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, held, [f"{self.prefix}rows", *width])


def write(tree: Tree, missing: str = "", probabilities: bool = True) -> bytes:
    """ONNX text has no null, so `missing` is the text that stands for it."""
    program = Program(tree, probabilities)
    sources = inputs_of(program)
    ports = ["X"] if takes_matrix(tree) else [source.name for source in sources]
    if "" in ports:
        raise OneTreeError("An ONNX input needs a name, and one of the tree's columns has an empty one.")
    graph = _Graph(ports)
    # The operator's way to say a single leaf is a test with that leaf on both sides.
    tables = flat.flatten(program) if program.tests else flat.Flat([0], [flat.AT_MOST], [0.0], [-1], [-1])
    if takes_matrix(tree):
        inputs, matrix = [graph.port("X", float, len(tree.schema))], "X"
        features = [sources[column].index for column in tables.columns]
    else:
        inputs = [graph.port(source.name, object if source.kind == "text" else float) for source in sources]
        matrix, features = _features(graph, program, missing)
    found = graph.add("TreeEnsemble", matrix, domain=ML, **_ensemble(graph, tables, features, tree.n_leaves))
    answer, leaf, chances = names.distinct(["prediction", "leaf", "probabilities"], ports)
    graph.add("Cast", graph.add("Squeeze", found, graph.constant([1])), to=graph.onnx.TensorProto.INT64, output=leaf)
    held = ARRAY_TYPES[program.label_type]
    if tree.classes is None:
        graph.add("Gather", graph.constant(program.answers, float), leaf, output=answer)
    else:
        label = graph.add("Gather", graph.constant(program.labels), leaf)
        graph.add("Gather", graph.constant(program.classes, held), label, output=answer)
    outputs = [graph.port(answer, held), graph.port(leaf, np.int64)]
    if program.has_probabilities:
        graph.add("Gather", graph.constant(program.probabilities, float), leaf, output=chances)
        outputs.insert(1, graph.port(chances, float, len(program.classes)))
    helper = graph.onnx.helper
    return helper.make_model(
        helper.make_graph(graph.nodes, "tree", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(ML, 5)],
        ir_version=10,
        producer_name="onetree",
        producer_version=__version__,
        doc_string=" ".join([*program.summary, f"A missing number is NaN, and missing text is {missing!r}."]),
    ).SerializeToString()


def _features(graph: _Graph, program: Program, missing: str) -> tuple[str, list[int]]:
    """A matrix with each number, and a 0 or 1 for each distinct set of categories; and each test's column in it.

    The operator has its own test for sets, but onnxruntime 1.21 runs out of memory loading a deep tree that uses it.
    """
    sources = inputs_of(program)
    tested = [(test.input, mask) for test, mask in zip(program.tests.values(), flat.masks(program), strict=True)]
    if not tested:
        tested = [(0, "0" * (flat.FIRST_CODE + len(sources[0].keys)) * sources[0].is_category)]
    places = {feature: place for place, feature in enumerate(sorted(set(tested)))}
    blocks = []
    for position, features in groupby(places, lambda feature: feature[0]):
        source = sources[position]
        if source.is_category:
            members = np.array([np.frombuffer(mask.encode(), "u1") == ord("1") for _, mask in features]).T
            held = graph.add("Gather", graph.constant(members, bool), _code(graph, source, missing))
            blocks.append(graph.add("Cast", held, to=graph.onnx.TensorProto.DOUBLE))
        else:
            blocks.append(graph.add("Unsqueeze", source.name, graph.constant([1])))
    return graph.add("Concat", *blocks, axis=1), [places[feature] for feature in tested]


def _code(graph: _Graph, source: Input, missing: str) -> str:
    """A category column as `flat`'s codes."""
    codes = dict(flat.codes(source))
    if source.kind != "text":
        keys = {"keys_tensor": graph.tensor([*codes, math.nan], float)}
    elif missing in codes:
        raise OneTreeError(
            f"{missing!r} stands for missing text in ONNX, but is a category of {source.name!r}. "
            "Choose other text with the option missing."
        )
    else:
        keys = {"keys_tensor": graph.tensor([*codes, missing], object)}
    values, unseen = (
        graph.tensor([*codes.values(), flat.MISSING_CODE], np.int64),
        graph.tensor([flat.UNSEEN_CODE], np.int64),
    )
    return graph.add("LabelEncoder", source.name, domain=ML, values_tensor=values, default_tensor=unseen, **keys)


def _ensemble(graph: _Graph, tables: flat.Flat, features: list[int], leaves: int) -> dict[str, Any]:
    """The attributes of a TreeEnsemble whose value is the leaf's number. NaN takes the false branch."""
    kinds, yes, no = np.array(tables.kinds), np.array(tables.yes), np.array(tables.no)
    asks_missing, asks_set = kinds == flat.IS_MISSING, kinds == flat.IN_SET  # as "not x <= inf" and "x > 0.5"
    yes, no = np.where(asks_missing, no, yes), np.where(asks_missing, yes, no)
    modes = np.where((kinds == flat.ABOVE) | asks_set, BRANCH_GT, BRANCH_LEQ)
    return {
        "n_targets": 1,
        "tree_roots": [0],
        "nodes_featureids": features,
        "nodes_modes": graph.tensor(modes, np.uint8),
        "nodes_splits": graph.tensor(np.select([asks_missing, asks_set], [np.inf, 0.5], tables.thresholds), float),
        "nodes_trueleafs": (yes < 0).astype(int).tolist(),
        "nodes_truenodeids": np.where(yes < 0, ~yes, yes).tolist(),
        "nodes_falseleafs": (no < 0).astype(int).tolist(),
        "nodes_falsenodeids": np.where(no < 0, ~no, no).tolist(),
        "leaf_targetids": [0] * leaves,
        "leaf_weights": graph.tensor(np.arange(leaves), float),
    }
