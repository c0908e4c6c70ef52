"""An ONNX graph in the making, and the tree's raw and derived columns as tensors in it."""

import math
from typing import Any

import numpy as np

from onetree.errors import LimitError, OneTreeError, require
from onetree.export import calendar, flat, tokens
from onetree.export.inputs import Input
from onetree.export.steps import Operand, Step, zone_refusal
from onetree.tree.expressions.syntax import DATE_PARTS

ML = "ai.onnx.ml"
MOST_BYTES = 2_000_000_000
OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "negate": "Neg", "abs": "Abs", "log": "Log"}
COMPARISONS = {"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual", "==": "Equal", "!=": "Equal"}


class OnnxGraph:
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

    def number(self, value: float) -> str:
        return self.constant(value, float)

    def add(self, op: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        output = output or f"{self.prefix}{op}{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(op, inputs, [output], **attributes))
        return output

    def cast(self, tensor: str, dtype: Any) -> str:
        return self.add("Cast", tensor, to=self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def clip(self, x: str, low: str, high: str) -> str:
        """NaN stays NaN. The operator Clip takes only single numbers as bounds."""
        raised = self.add("Where", self.add("Less", x, low), low, x)
        return self.add("Where", self.add("Greater", raised, high), high, raised)

    def port(self, name: str, dtype: Any, *width: int) -> Any:
        held = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, held, [f"{self.prefix}rows", *width])


class OnnxFeatures:
    """Each feature as a tensor with an entry per row: doubles, or for categories the codes of `flat`.

    `matrix` names the one input that holds all columns, if there is one. `missing` is the text that means missing.
    """

    def __init__(self, graph: OnnxGraph, matrix: str | None, missing: str) -> None:
        self._graph, self._matrix, self._missing = graph, matrix, missing
        self._made: dict[Operand, str] = {}

    def __getitem__(self, operand: Operand) -> str:
        if isinstance(operand, float):
            return self._graph.number(operand)
        if operand not in self._made:
            self._made[operand] = self._input(operand) if isinstance(operand, Input) else self._step(operand)
        return self._made[operand]

    def _input(self, source: Input) -> str:
        graph = self._graph
        if self._matrix:
            return graph.add("Gather", self._matrix, graph.constant(source.index), axis=1)
        if not source.is_category:
            return source.name
        codes = dict(flat.codes(source))
        if codes.setdefault(self._missing if source.kind == "text" else math.nan, flat.MISSING_CODE):
            raise OneTreeError(
                f"{self._missing!r} stands for missing text in ONNX, but is a category of {source.name!r}. "
                "Choose other text with the option missing."
            )
        tables = {
            "keys_tensor": graph.tensor(list(codes), object if source.kind == "text" else float),
            "values_tensor": graph.tensor(list(codes.values()), np.int64),
            "default_tensor": graph.tensor([flat.UNSEEN_CODE], np.int64),
        }
        return graph.add("LabelEncoder", source.name, domain=ML, **tables)

    def _step(self, step: Step) -> str:
        graph, source = self._graph, step.args[0]
        if step.op == "contains" and isinstance(source, Input):
            found = graph.add("RegexFullMatch", source.name, pattern=f"(?s).*{tokens.word_pattern(step, 'ONNX')}.*")
            return self._flag(found, graph.add("Equal", source.name, graph.constant(self._missing, object)))
        operands = [self[operand] for operand in step.args]
        if step.op == "in" and isinstance(source, Input):
            by_code = [math.nan, 0.0, *(float(code in step.values) for code in range(len(source.keys)))]
            return graph.add("Gather", graph.constant(by_code, float), operands[0])
        if step.op == "in":
            listed = graph.constant([math.nan, *step.values], float)
            equal = graph.cast(
                graph.add("Equal", graph.add("Unsqueeze", *operands, graph.constant([-1])), listed), float
            )
            count = graph.add("ReduceSum", equal, graph.constant([-1]), keepdims=0)
            return self._flag(graph.add("Greater", count, graph.number(0.0)), graph.add("IsNaN", *operands))
        if step.op == "local":
            raise zone_refusal(step, "ONNX")
        if step.op in DATE_PARTS:
            return calendar.date_part(step.op, operands[0], graph.number, self._apply)
        if step.op in COMPARISONS or step.op in ("min", "max"):
            return self._compared(step.op, *operands)
        value = operands[0] if step.op == "finite" else self._apply(step.op, *operands)
        if step.may_fail or step.op in ("finite", "log", "/"):  # this also keeps a runtime from merging / with *
            return graph.add("Where", graph.add("IsInf", value), graph.number(math.nan), value)
        return value

    def _apply(self, op: str, *operands: str) -> str:
        graph = self._graph
        if op != "floor":
            return graph.add(OPERATORS[op], *operands)
        nearest = graph.add("Round", *operands)  # onnxruntime 1.21 has no Floor for doubles
        return graph.add("Sub", nearest, graph.cast(graph.add("Greater", nearest, *operands), float))

    def _compared(self, op: str, a: str, b: str) -> str:
        graph = self._graph
        missing = graph.add("Or", graph.add("IsNaN", a), graph.add("IsNaN", b))
        if op in ("min", "max"):
            chosen = graph.add("Where", graph.add("Less" if op == "min" else "Greater", a, b), a, b)
            return graph.add("Where", missing, graph.number(math.nan), chosen)
        holds = graph.add(COMPARISONS[op], a, b)
        return self._flag(graph.add("Not", holds) if op == "!=" else holds, missing)

    def _flag(self, holds: str, missing: str) -> str:
        return self._graph.add("Where", missing, self._graph.number(math.nan), self._graph.cast(holds, float))
