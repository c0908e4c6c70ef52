"""The columns of a tree file."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, get_args

from onetree.data import zones
from onetree.data.schema import Column, Kind, Label, Notation, Schema
from onetree.tree.derived import DerivedColumn
from onetree.tree.expressions import parse_expression
from onetree.tree.storage.checks import MAX_COLUMNS, distinct_labels, need

if TYPE_CHECKING:
    from onetree.tree.tree import Tree


def write_columns(tree: Tree) -> list[dict[str, Any]]:
    """A column's values may be names or addresses, so only the columns whose values the tree needs keep them."""
    needed = {*tree.router.matched, *tree.router.derived}
    for formula in () if tree.nodes.formula is None else filter(None, tree.nodes.formula):
        needed |= {term.feature for term in formula.terms}  # pruning would make leaves of these
    return [_entry(column if j in needed else _without_values(column)) for j, column in enumerate(tree.columns)]


def _without_values(column: Column) -> Column:
    return replace(column, categories=(), least=None, aliases=())


def _entry(column: Column) -> dict[str, Any]:
    entry = {"name": column.name, "kind": column.kind, "categories": column.categories}
    optional: dict[str, Any] = {"ordered": column.ordered or None, "whole": column.whole or None, "least": column.least}
    optional |= {"aliases": dict(column.aliases) or None, "notation": column.notation and asdict(column.notation)}
    optional |= {"text": column.is_text or None, "knows_missing": column.knows_missing or None, "zone": column.zone}
    if isinstance(column, DerivedColumn):
        optional["expression"] = str(column.expression)
    return entry | {"has_missing": column.has_missing} | {k: v for k, v in optional.items() if v is not None}


def read_columns(document: dict[str, Any]) -> tuple[Schema, tuple[DerivedColumn, ...]]:
    """The raw columns, and the derived ones that follow them."""
    entries = document["columns"]
    need(0 < len(entries) <= MAX_COLUMNS, f"it must have 1 to {MAX_COLUMNS:,} columns")
    need(len({entry["name"] for entry in entries}) == len(entries), "column names repeat")
    count = sum("expression" not in entry for entry in entries)
    need(not any("expression" in entry for entry in entries[:count]), "a derived column stands before a raw one")
    schema = Schema(tuple(Column(**column_fields(entry)) for entry in entries[:count]), bool(document["named"]))
    need(all(entry["kind"] == "number" for entry in entries[count:]), "a derived column is not a number")
    derived = (
        DerivedColumn(**column_fields(entry), expression=parse_expression(entry["expression"], schema))
        for entry in entries[count:]
    )
    return schema, tuple(derived)


def column_fields(entry: dict[str, Any]) -> dict[str, Any]:
    need(isinstance(entry["name"], str) and entry["kind"] in get_args(Kind), "a column is not valid")
    least = entry.get("least")
    need(least is None or type(least) in (int, float), "a column's least value is not a number")
    categories = distinct_labels(entry["categories"], "a column's categories")
    return {
        "name": entry["name"],
        "kind": entry["kind"],
        "categories": categories,
        "has_missing": bool(entry["has_missing"]),
        "ordered": bool(entry.get("ordered")),
        "whole": bool(entry.get("whole")),
        "least": None if least is None else float(least),
        "aliases": _aliases(entry.get("aliases", {}), categories),
        "notation": _notation(entry["notation"]) if "notation" in entry else None,
        "is_text": bool(entry.get("text")),
        "knows_missing": bool(entry.get("knows_missing")),
        "zone": _zone(entry) if "zone" in entry else None,
    }


def _zone(entry: dict[str, Any]) -> str:
    need(entry["kind"] == "date" and isinstance(entry["zone"], str), "a column's time zone is not valid")
    zones.rules_of(entry["zone"])
    return entry["zone"]


def _aliases(entry: Any, categories: tuple[Label, ...]) -> tuple[tuple[str, Label | None], ...]:
    need(isinstance(entry, dict), "a column's aliases are not an object")
    need(set(entry.values()) <= {*categories, None}, "an alias stands for none of its column's categories")
    return tuple(entry.items())


def _notation(entry: Any) -> Notation:
    notation = Notation(**entry)
    are_marks = {notation.decimal, notation.thousands} <= {".", ",", None}
    need(are_marks and isinstance(notation.day_first, bool | None), "a column's notation is not valid")
    return notation
