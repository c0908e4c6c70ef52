"""An earlier tree and today's model, put in the same columns and classes. `refit` and `start=` both begin here."""

from dataclasses import replace
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.data.schema import Column, Label, Schema
from onetree.distillation.inputs.wrapped import Inputs
from onetree.distillation.options import Options
from onetree.errors import OneTreeError
from onetree.teachers import make_teacher
from onetree.tree import Tree
from onetree.tree.recoding import in_classes, in_schema


def columns_of(tree: Tree | None) -> list[Column | str]:
    """The columns that must be read by name for the tree's sake. Dates come with their zone, which text lacks."""
    if tree is None or not tree.schema.named:
        return []
    used = map(tree.schema.__getitem__, tree.router.used)
    return [column if column.zone and not column.notation else column.name for column in used]


def model_options(tree: Tree) -> dict[str, Any]:
    """The options that say how the tree's model is to be asked."""
    return {
        "task": tree.task,
        "output": tree.origin.get("model", {}).get("output"),
        # A model's own cut-off is not recorded as an option, and does not carry over.
        "threshold": tree.origin.get("options", {}).get("threshold", tree.threshold),
    }


def column_options(tree: Tree, today: Tree) -> dict[str, Any]:
    """The tree's constraints and wording, on those of its columns that `today`, its aligned copy, still has."""
    lasting = {*today.schema.names, *(column.name for column in today.derived if column.is_named)}
    recorded = tree.origin.get("options", {}).get("exclude") or []
    names = dict(enumerate(tree.columns.names))
    excluded = [names.get(entry, str(entry)) if isinstance(entry, int) else entry for entry in recorded]
    return {
        "exclude": [name for name in excluded if name in lasting] or None,
        "monotonic": {name: sign for name, sign in today.monotonic.items() if name in lasting} or None,
        "labels": {name: text for name, text in today.labels.items() if name in lasting} or None,
        "class_names": today.renamed_from and dict(zip(today.renamed_from, today.classes or (), strict=True)),
        "target_name": today.target_name,
    }


def _unless_given(options: Options, carried: dict[str, Any]) -> Options:
    return replace(options, **{name: value for name, value in carried.items() if getattr(options, name) is None})


def asking_as_start_did(options: Options) -> Options:
    return options if options.start is None else _unless_given(options, model_options(options.start))


def with_start(options: Options, today: Tree) -> Options:
    """The options with `start` in this fit's codes, and its constraints and wording where the user gave none."""
    assert options.start is not None
    return replace(_unless_given(options, column_options(options.start, today)), start=today)


def with_start_aligned(inputs: Inputs, options: Options) -> tuple[Inputs, Options]:
    if options.start is None:
        return inputs, options
    inputs, today = with_earlier_tree(inputs, options.start)
    return inputs, with_start(options, today)


def with_earlier_tree(inputs: Inputs, tree: Tree) -> tuple[Inputs, Tree]:
    """The inputs with every column, category and class that the tree needs, and the tree in their codes."""
    teacher = inputs.local_teacher
    tree = aligned(tree, teacher.schema, teacher.classes, inputs.table)
    if tree.schema != teacher.schema or tree.model_classes != teacher.classes:
        teacher = make_teacher(teacher, inputs.table, schema=tree.schema, classes=tree.model_classes)
        inputs = replace(inputs, teacher=teacher, local_teacher=teacher)
    return inputs, tree


def aligned(tree: Tree, schema: Schema, classes: tuple[Label, ...] | None, table: Any) -> Tree:
    """The tree in these columns and classes, and after them any that only it has."""
    if (classes is None) != (tree.classes is None):
        raise OneTreeError(f"The tree is for {tree.task}, but it is to follow {'classes' if classes else 'values'}.")
    return in_schema(
        tree if classes is None else _in_shared_classes(tree, classes), _shared_schema(schema, tree, table)
    )


def _shared_schema(own: Schema, tree: Tree, table: Any) -> Schema:
    """The model's columns. The tree may test more, such as one that a business rule needs and the model ignores."""
    if not tree.schema.named and len(own) == len(tree.schema) and set(own.names).isdisjoint(tree.schema.names):
        renamed = (replace(column, name=name) for column, name in zip(own, tree.schema.names, strict=True))
        own = Schema(tuple(renamed), named=False)
    columns = {column.name: column for column in own}
    for j in tree.router.used:
        tested = tree.schema[j]
        found = columns.get(tested.name)
        if found is None or found.kind != tested.kind:
            codes = [tested.name] * (tested.kind == "category")
            found = frames.infer_schema(table, [tested.name], codes)[0]
        if j in tree.router.taken_apart and found.kind == "date":  # the same test must mean the same hours
            found = replace(found, zone=tested.zone)
        columns[tested.name] = _united(found, tested)
    tree.router.check_zones(table)
    return replace(own, columns=tuple(columns.values()))


def _united(found: Column, tested: Column) -> Column:
    """A column as it is now, that still has each category and spelling of the tree's."""
    if found.kind != tested.kind:  # text that the tree reads as numbers or dates
        return replace(tested, has_missing=found.has_missing, whole=False, least=None)
    if tested.aliases:  # the tree takes several spellings for one category
        found = replace(found, categories=tuple(value for value in found.categories if tested.find(value) == -1))
    gone = tuple(value for value in tested.categories if found.find(value) < 0)
    return replace(
        found,
        categories=found.categories + gone,
        ordered=found.ordered and not gone,
        aliases=tested.aliases or found.aliases,
        notation=found.notation or tested.notation,
    )


def _in_shared_classes(tree: Tree, given: tuple[Label, ...]) -> Tree:
    own, column, classes = tree.model_classes or (), Column("class", "category", given), list(given)
    places = np.array([column.encode(label) for label in own])
    if not (places >= 0).any():
        raise OneTreeError(
            f"The tree's classes {list(own[:10])} are not the model's {classes[:10]}. In its text form, "
            f"write classes = {classes[:10]} and class_names = [...] with your name for each."
        )
    if places.tolist() == [1, 0] and (tree.threshold is not None or tree.monotonic):
        raise OneTreeError(
            f"The tree's threshold and monotonic are about its second class, {own[1]!r}, but the model's second is "
            f"{given[1]!r}. In its text form, write classes = {classes}, and turn those settings round."
        )
    for i in np.flatnonzero(~(places >= 0)).tolist():
        places[i] = len(classes)
        classes.append(own[i])
    return in_classes(tree, tuple(classes), places.astype(np.int32))
