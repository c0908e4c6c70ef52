"""An ONNX model in float64: one TreeEnsemble finds the leaf, and the answers are looked up by it."""

import math
from typing import Any

import numpy as np

from onetree.errors import LimitError, OneTreeError, require
from onetree.export import flat, names
from onetree.export.program import Input, Program
from onetree.tree import Tree
from onetree.version import __version__

ML = "ai.onnx.ml"
BRANCH_LEQ, BRANCH_GT, BRANCH_MEMBER = 0, 3, 6
MOST_BYTES = 2**31 - 1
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
        self.prefix = "onetree/"
        while any(name.startswith(self.prefix) for name in taken):
            self.prefix += "/"

    def tensor(self, values: Any, dtype: Any, name: str | None = None) -> Any:
        return self.onnx.numpy_helper.from_array(np.array(values, dtype), name)

    def constant(self, values: Any, dtype: Any = np.int64) -> str:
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
    if takes_matrix(tree):
        inputs, matrix, places = [graph.port("X", float, len(tree.schema))], "X", [s.index for s in sources]
    else:
        inputs = [graph.port(source.name, object if source.kind == "text" else float) for source in sources]
        columns = [graph.add("Unsqueeze", _encoded(graph, s, missing), graph.constant([1])) for s in sources]
        matrix, places = graph.add("Concat", *columns, axis=1), list(range(len(sources)))
    found = graph.add("TreeEnsemble", matrix, domain=ML, **_ensemble(graph, program, places))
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
        if program.probabilities.nbytes > MOST_BYTES:
            raise LimitError("An ONNX file holds 2 GB, too little for this tree's probabilities. Leave them out.")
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


def _encoded(graph: _Graph, source: Input, missing: str) -> str:
    """The input as float64, with categories as `flat`'s codes."""
    if not source.is_category:
        return source.name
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
    code = graph.add("LabelEncoder", source.name, domain=ML, values_tensor=values, default_tensor=unseen, **keys)
    return graph.add("Cast", code, to=graph.onnx.TensorProto.DOUBLE)


def _ensemble(graph: _Graph, program: Program, places: list[int]) -> dict[str, Any]:
    """The attributes of a TreeEnsemble whose value is the leaf's number. NaN takes the false branch."""
    # The operator's way to say a single leaf is a test with that leaf on both sides.
    tables = flat.flatten(program) if program.tests else flat.Flat([0], [flat.AT_MOST], [0.0], [-1], [-1])
    kinds, yes, no = np.array(tables.kinds), np.array(tables.yes), np.array(tables.no)
    members: list[float] = []
    for test, kind in zip(program.tests.values(), tables.kinds, strict=False):
        if kind == flat.IN_SET:
            codes = [flat.MISSING_CODE] * test.missing + [flat.FIRST_CODE + code for code in test.codes]
            members += [*(codes or [-1]), math.nan]
    asks_missing = kinds == flat.IS_MISSING  # as "not x <= inf"
    yes, no = np.where(asks_missing, no, yes), np.where(asks_missing, yes, no)
    modes = np.select([kinds == flat.ABOVE, kinds == flat.IN_SET], [BRANCH_GT, BRANCH_MEMBER], BRANCH_LEQ)
    return {
        "n_targets": 1,
        "tree_roots": [0],
        "nodes_featureids": [places[column] for column in tables.columns],
        "nodes_modes": graph.tensor(modes, np.uint8),
        "nodes_splits": graph.tensor(np.where(asks_missing, np.inf, tables.thresholds), float),
        "nodes_trueleafs": (yes < 0).astype(int).tolist(),
        "nodes_truenodeids": np.where(yes < 0, ~yes, yes).tolist(),
        "nodes_falseleafs": (no < 0).astype(int).tolist(),
        "nodes_falsenodeids": np.where(no < 0, ~no, no).tolist(),
        "leaf_targetids": [0] * program.tree.n_leaves,
        "leaf_weights": graph.tensor(np.arange(program.tree.n_leaves), float),
        **({"membership_values": graph.tensor(members, float)} if members else {}),
    }
