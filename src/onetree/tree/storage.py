"""`tree.json`. Kernels do not check bounds, so everything is checked here, on the way in."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from onetree.atomic import StrPath
from onetree.data.schema import Column, Schema
from onetree.errors import LimitError, OneTreeError
from onetree.tree.nodes import Nodes
from onetree.tree.splits import LEAF, Splits, pack_sets

if TYPE_CHECKING:
    from onetree.tree.tree import Tree

FORMAT, VERSION = "onetree", 1
MAX_BYTES = 2**30
MAX_DEPTH = 10_000
MAX_COLUMNS = 65_535
MAX_ENTRIES = 500_000_000  # nodes times classes, and category tests times categories


def dumps(tree: Tree) -> str:
    splits, nodes = tree.splits, tree.nodes
    sets = {}
    for node in np.flatnonzero(splits.set_start >= 0).tolist():
        members = splits.set_of(node, len(tree.schema[splits.feature[node]].categories))
        sets[str(node)] = (np.flatnonzero(members) - 1).tolist()
    arrays = {
        "feature": splits.feature.tolist(),
        "threshold": [t if math.isfinite(t) else str(t) for t in splits.threshold.tolist()],
        "missing_left": splits.missing_left.astype(int).tolist(),
        "right": splits.right.tolist(),
        "left_sets": sets,
    }
    for name in ("label", "rows", "variance", "loss"):
        if getattr(nodes, name) is not None:
            arrays[name] = getattr(nodes, name).tolist()
    # Most nodes of a very large tree hold no real row, and are written as null.
    if nodes.value is not None:
        arrays["value"] = _with_nulls(nodes.value, ~np.isnan(nodes.value[:, 0]))
    if nodes.counts is not None:
        arrays["counts"] = _with_nulls(nodes.counts, nodes.counts.sum(axis=1) > 0)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "origin": tree.origin,
        "notes": tree.notes,
        "columns": [
            {"name": c.name, "kind": c.kind, "categories": c.categories, "has_missing": c.has_missing}
            for c in tree.schema
        ],
        "named": tree.schema.named,
        "classes": tree.classes,
        "threshold": tree.threshold,
        "monotonic": dict(tree.monotonic),
        "frontier": tree.frontier,
        "audit": tree.audit_record,
        "nodes": arrays,
    }
    parts = (f'"{key}": {json.dumps(value, allow_nan=False, separators=(",", ":"))}' for key, value in document.items())
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _with_nulls(table: np.ndarray, present: np.ndarray) -> list[Any]:
    rows = iter(table[present].tolist())
    return [next(rows) if has else None for has in present.tolist()]


def read(path: StrPath) -> dict[str, Any]:
    """The fields of a `Tree`."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise LimitError(f"{path} is larger than a tree file may be ({MAX_BYTES // 2**20:,} MB).")
        content = Path(path).read_bytes()
    except OSError as error:
        raise OneTreeError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise OneTreeError(f"{path} is not a tree file, or is damaged: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise OneTreeError(f"{path} is not a tree file: it was not written by onetree.")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise OneTreeError(f"{path} has format version {version}, newer than this onetree reads. Upgrade onetree.")
    try:
        _need(version == VERSION, "its version is not valid")
        return _fields(document)
    except KeyError as error:
        raise OneTreeError(f"{path} is damaged: it lacks {error}.") from None
    except (TypeError, ValueError, OverflowError, AttributeError, RecursionError) as error:
        raise OneTreeError(f"{path} is damaged: {error}.") from None


def _need(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _labels(values: Any, what: str) -> tuple[Any, ...]:
    _need(isinstance(values, list) and all(isinstance(v, str | int | float) for v in values), f"{what} are not valid")
    _need(len(set(values)) == len(values), f"{what} repeat")
    return tuple(values)


def _fields(document: dict[str, Any]) -> dict[str, Any]:
    header = {key: value for key, value in document.items() if key != "nodes"}
    json.dumps(header, allow_nan=False, ensure_ascii=False).encode()  # refuses NaN and broken text
    schema = _schema(document)
    classes = None if document["classes"] is None else _labels(document["classes"], "the classes")
    splits = _splits(document["nodes"], schema)
    threshold, monotonic, origin = document["threshold"], document["monotonic"], document["origin"]
    _need(threshold is None or (0 <= threshold <= 1 and len(classes or ()) == 2), "its cut-off is not valid")
    for name, sign in monotonic.items():
        valid = sign in (1, -1) and schema[schema.index(name)].kind != "category" and len(classes or ()) <= 2
        _need(valid, "a monotonic constraint is not valid")
    _need(all(isinstance(origin.get(key, {}), dict) for key in ("model", "options")), "its origin is not valid")
    notes, audit = document["notes"], document["audit"]
    _need(isinstance(notes, list) and all(isinstance(note, str) for note in notes), "its notes are not text")
    _need(audit is None or isinstance(audit, dict), "its audit is not valid")
    return {
        "schema": schema,
        "splits": splits,
        "nodes": _nodes(document["nodes"], len(splits), classes),
        "classes": classes,
        "threshold": threshold,
        "monotonic": monotonic,
        "frontier": [(int(leaves), float(fidelity)) for leaves, fidelity in document["frontier"]],
        "origin": origin,
        "notes": notes,
        "audit_record": audit,
    }


def _schema(document: dict[str, Any]) -> Schema:
    _need(0 < len(document["columns"]) <= MAX_COLUMNS, f"it must have 1 to {MAX_COLUMNS:,} columns")
    columns = []
    for entry in document["columns"]:
        _need(isinstance(entry["name"], str) and entry["kind"] in ("number", "category", "date"), "a column is odd")
        categories = _labels(entry["categories"], "a column's categories")
        columns.append(Column(entry["name"], entry["kind"], categories, bool(entry["has_missing"])))
    _need(len({column.name for column in columns}) == len(columns), "column names repeat")
    return Schema(tuple(columns), bool(document["named"]))


def _array(values: Any, name: str, shape: tuple[int, ...], dtype: Any, low: float, high: float) -> np.ndarray:
    array = np.array(values, dtype=None if len(values) else dtype).reshape(
        shape if not len(values) else np.shape(values)
    )
    kinds = "if" if dtype is float else "i"
    _need(array.shape == shape and array.dtype.kind in kinds, f"{name!r} does not have one valid entry per node")
    _need(((array >= low) & (array <= high)).all(), f"{name!r} is out of range")
    return array.astype(dtype)


def _splits(arrays: dict[str, Any], schema: Schema) -> Splits:
    n = len(arrays["feature"])
    _need(n > 0, "it has no nodes")
    feature = _array(arrays["feature"], "feature", (n,), np.int32, LEAF, len(schema) - 1)
    right = _array(arrays["right"], "right", (n,), np.int32, LEAF, n - 1)
    thresholds = [float(t) if t in ("inf", "-inf") else t for t in arrays["threshold"]]
    _check_order(feature.tolist(), right.tolist())
    widths = np.array([len(c.categories) + 1 if c.kind == "category" else 0 for c in schema] + [0])[feature]
    _need(widths.sum() <= MAX_ENTRIES, f"its category tests are past the limit of {MAX_ENTRIES:,} entries")
    sets = {}
    for node in np.flatnonzero(widths).tolist():
        codes = arrays["left_sets"][str(node)]
        sets[node] = np.zeros(widths[node], bool)
        sets[node][_array(codes, "left_sets", (len(codes),), np.int64, -1, widths[node] - 2) + 1] = True
    return Splits(
        feature,
        _array(thresholds, "threshold", (n,), float, -math.inf, math.inf),
        _array(arrays["missing_left"], "missing_left", (n,), np.int8, 0, 1).astype(bool),
        np.where(feature == LEAF, LEAF, np.arange(1, n + 1, dtype=np.int32)),
        right,
        *pack_sets(n, sets),
    )


def _check_order(feature: list[int], right: list[int]) -> None:
    """Depth-first order rules out cycles, shared children and stray nodes at once."""
    waiting = [(0, 0)]
    for node, j in enumerate(feature):
        _need(waiting and waiting[-1][0] == node and (j == LEAF) == (right[node] == LEAF), "its nodes are not a tree")
        depth = waiting.pop()[1]
        _need(depth <= MAX_DEPTH, f"it is deeper than the limit of {MAX_DEPTH:,}")
        if j != LEAF:
            waiting += (right[node], depth + 1), (node + 1, depth + 1)
    _need(not waiting, "its nodes are not a tree")


def _nodes(arrays: dict[str, Any], n: int, classes: tuple[Any, ...] | None) -> Nodes:
    width, big = 1 if classes is None else len(classes), np.finfo(float).max
    _need(n * width <= MAX_ENTRIES, f"its nodes times classes are past the limit of {MAX_ENTRIES:,}")

    def table(name: str, dtype: Any, low: float, high: float, empty: float) -> np.ndarray:
        present = [row for row in arrays[name] if row is not None]
        _need(len(arrays[name]) == n, f"{name!r} does not have one valid entry per node")
        full = np.full((n, width), empty, dtype)
        full[[row is not None for row in arrays[name]]] = _array(present, name, (len(present), width), dtype, low, high)
        return full

    found = {
        name: _array(arrays[name], name, (n,), dtype, 0, high)
        for name, dtype, high in (("rows", np.int64, 2**53), ("variance", float, big), ("loss", float, 1e100))
        if name in arrays
    }
    if classes is None:
        return Nodes(value=_array(arrays["value"], "value", (n, 1), float, -big, big), **found)
    if "value" in arrays:
        found["value"] = table("value", float, 0, 1 + 1e-6, np.nan)
        _need(arrays["value"][0] is not None, "its root has no value")
    if "rows" in arrays:
        found["counts"] = table("counts", np.int32, 0, 2**31 - 1, 0)
    return Nodes(label=_array(arrays["label"], "label", (n,), np.int32, 0, width - 1), **found)
