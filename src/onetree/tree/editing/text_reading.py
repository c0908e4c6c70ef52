"""`from_text`: a tree from its text form."""

from dataclasses import replace
from typing import Any

import numpy as np

from onetree.data import frames
from onetree.data.sources import is_source, open_source
from onetree.errors import OneTreeError
from onetree.tree import naming
from onetree.tree.derived import DerivedColumn
from onetree.tree.editing.leaf_syntax import LeafParser, ParsedLeaf, write_answer
from onetree.tree.editing.marks import are_fitted, lists_right, tags
from onetree.tree.editing.node_edits import class_position, marked_as_edited
from onetree.tree.editing.split_syntax import ParsedSplit, SplitParser, write_test
from onetree.tree.editing.text_lines import Line, Outline, on_line
from onetree.tree.editing.text_settings import TextSettings, read_settings
from onetree.tree.editing.text_writing import ORIGIN_KEYS, tests_checksum
from onetree.tree.expressions import evaluate
from onetree.tree.nodes import Nodes
from onetree.tree.recoding import without_texts
from onetree.tree.splits import LEAF, Splits, pack_sets
from onetree.tree.tree import Tree
from onetree.tree.views import Leaf

Parsed = ParsedSplit | ParsedLeaf


def from_text(text: str, X: Any) -> Tree:
    """Read a tree from the text that `Tree.export("text")` gives, or that a person wrote.

    Parameters
    ----------
    text : str
        The tree, as lines of `if`, `elif`, `else` and `return`. It is read, and never run.
    X : table, path or Dask DataFrame
        Rows that show the names, kinds and categories of the columns.

    Returns
    -------
    Tree
        It has no counts and no audit. `refit` gives it both, and `audit` measures it as it is.

    Examples
    --------
    >>> import onetree, pandas as pd
    >>> X = pd.DataFrame({"debt": [10, 50], "income": [100, 100]})
    >>> tree = onetree.from_text('''
    ... if debt / income > 0.4:
    ...     return "refer"
    ... else:
    ...     return "accept"
    ... ''', X)
    >>> tree.predict(X).tolist()
    ['accept', 'refer']
    """
    if not isinstance(text, str):
        raise OneTreeError(f"from_text takes the text itself, not a {type(text).__name__}. Read the file first.")
    outline = Outline(text)
    settings = read_settings(outline.settings)
    texts = [name for name, (_, fields) in settings.seen.items() if fields["is_text"]]
    X = frames.text_frame(X, texts[0]) if len(texts) == 1 and frames.is_flat_text(X) else X
    table = open_source(X).whole() if is_source(X) else frames.as_table(X)
    schema = settings.schema(frames.infer_schema(table))
    columns = SplitParser(schema, settings.derived(schema))
    leaves = LeafParser(columns, lambda j: _values(columns, table, j))
    parsed: list[Parsed] = []
    for line in outline.nodes:
        with on_line(line.number):
            parsed.append(leaves.parse(line.text) if line.keyword == "return" else columns.parse(line.text))

    splits, order = _splits(outline.nodes, parsed, columns)
    lines, parsed = [outline.nodes[i] for i in order], [parsed[i] for i in order]
    first = len(schema)
    derived = tuple(_described(column, settings, columns, table, j) for j, column in enumerate(columns.derived, first))
    tree = Tree(columns.schema, splits, Nodes(), derived=derived)
    tree = _with_settings(_with_leaves(tree, table, lines, parsed, settings), settings)
    tree = without_texts(_with_pins(tree, lines, parsed, _moved_answers(outline.nodes, settings)))
    is_stale = settings.origin.get("tests") != tests_checksum(tree)
    if is_stale and "options" in tree.origin:
        tree = tree.with_origin(options=tree.origin["options"] | {"threshold": tree.threshold})
    is_changed = is_stale or (tree.nodes.pinned is not None and tree.nodes.pinned.any())
    return marked_as_edited(tree, is_stale) if is_changed else tree


def _values(columns: SplitParser, table: Any, j: int) -> np.ndarray:
    schema, column = columns.schema, columns.columns[j]

    def raw(place: int) -> np.ndarray:
        return frames.encode_columns(schema, table, [place])[0]

    return evaluate(column.expression, schema, raw) if isinstance(column, DerivedColumn) else raw(j).astype(float)


def _described(
    column: DerivedColumn, settings: TextSettings, columns: SplitParser, table: Any, j: int
) -> DerivedColumn:
    """A derived column with what the fit saw of it, or else what the table shows."""
    if column.name in settings.seen:
        fields = settings.seen[column.name][1]
        return replace(column, has_missing=fields["has_missing"], whole=fields["whole"], least=fields["least"])
    if column.inputs_of("contains"):
        return column
    return replace(column, has_missing=bool(np.isnan(_values(columns, table, j)).any()))


def _splits(lines: list[Line], parsed: list[Parsed], columns: SplitParser) -> tuple[Splits, np.ndarray]:
    """The tests, numbered depth first, and the place of each node among the lines."""
    n, sets = len(lines), {}
    feature, left, right = (np.full(n, LEAF, np.int32) for _ in range(3))
    threshold, missing_left = np.zeros(n), np.zeros(n, bool)
    for i, (line, split) in enumerate(zip(lines, parsed, strict=True)):
        if isinstance(split, ParsedSplit):
            feature[i], threshold[i] = split.feature, split.threshold
            missing_left[i] = bool(split.missing) == split.holds_left
            left[i], right[i] = line.branches if split.holds_left else line.branches[::-1]
            if split.codes is not None:
                sets[i] = split.members(columns.columns[split.feature])
                if lists_right(line.comment):
                    sets[i], missing_left[i], left[i], right[i] = ~sets[i], not missing_left[i], right[i], left[i]
    return Splits(feature, threshold, missing_left, left, right, *pack_sets(n, sets)).cut(np.zeros(n, bool))


def _with_leaves(tree: Tree, table: Any, lines: list[Line], parsed: list[Parsed], settings: TextSettings) -> Tree:
    leaves = {node: leaf for node, leaf in enumerate(parsed) if isinstance(leaf, ParsedLeaf)}
    task = settings.get("task") or ("regression" if any(leaf.formula for leaf in leaves.values()) else None)
    classes = settings.get("classes") or _classes_of([leaf.answer for leaf in leaves.values()], task)
    names = settings.get("class_names") or classes or ()
    n, width = len(parsed), len(classes or [0])
    if len(names) != len(classes or ()):
        raise OneTreeError(f"Line {settings.line_of('class_names')}: class_names must have one name for each class.")
    votes, value = np.zeros((n, width)), np.full((n, width), np.nan)
    for node, leaf in leaves.items():
        with on_line(lines[node].number):
            if classes is None:
                value[node] = _mean(leaf)
            else:
                value[node] = _probabilities(leaf, width)
                label = (
                    np.nan_to_num(value[node]).argmax() if leaf.defers else class_position(names, classes, leaf.answer)
                )
                votes[node, label] = 1

    # A test's own answer, which reasons and `with_leaf` use, is that of its leaves over the rows of the table.
    splits = tree.splits
    rows = np.bincount(tree.router.route(table), minlength=n)[:, None] + 1e-6
    weights, is_leaf = rows * ~np.isnan(value), (splits.feature == LEAF)[:, None]
    with np.errstate(invalid="ignore"):
        means = splits.add_up(np.nan_to_num(value) * weights) / splits.add_up(weights)
    value = np.where(is_leaf, value, means)
    label = None if classes is None else splits.add_up(votes * rows).argmax(axis=1).astype(np.int32)

    def per_node(name: str, dtype: type, always: bool = False) -> np.ndarray | None:
        entries = [getattr(entry, name, None) for entry in parsed]
        return np.array(entries, dtype) if always or any(entries) else None

    nodes = Nodes(
        label=label,
        value=None if np.isnan(value[0, 0]) else value,
        formula=per_node("formula", object),
        defers=per_node("defers", bool, always=bool(settings.origin.get("can_defer"))),
        name=per_node("name", object),
    )
    return replace(tree, nodes=nodes, classes=classes)


def _classes_of(answers: list[Any], task: str | None) -> tuple[Any, ...] | None:
    """Where the text lists no classes, its answers are classes unless they are numbers other than 0 and 1."""
    given = list(dict.fromkeys(answer for answer in answers if answer is not None))
    are_labels = any(isinstance(answer, str) for answer in given) or all(answer in (0, 1) for answer in given)
    if task == "regression" or not given or not (are_labels or task):
        return None
    return tuple(sorted(given, key=lambda answer: (isinstance(answer, str), answer)))


def _mean(leaf: ParsedLeaf) -> float:
    if isinstance(leaf.answer, str) or leaf.probabilities is not None:
        raise OneTreeError("This tree gives values, so a leaf has a number or a formula, and no probabilities.")
    if leaf.answer is not None or leaf.mean is not None:
        return float(leaf.mean or 0.0 if leaf.answer is None else leaf.answer)
    if leaf.formula is None:
        return 0.0  # a leaf that defers gives no value
    typical = leaf.formula.constant + sum(term.coefficient * term.fill for term in leaf.formula.terms)
    return min(max(typical, leaf.formula.low), leaf.formula.high)


def _probabilities(leaf: ParsedLeaf, count: int) -> Any:
    if leaf.formula is not None:
        raise OneTreeError("This tree gives classes, so a leaf cannot have a formula. A class needs quotes.")
    given = leaf.probabilities
    if given is not None and (len(given) != count or min(given) < 0 or max(given) > 1 + 1e-6 or sum(given) > 1.01):
        raise OneTreeError(f"probabilities must be {count} shares, one for each class. You may leave them out.")
    return np.nan if given is None else given


def _with_settings(tree: Tree, settings: TextSettings) -> Tree:
    if (names := settings.get("class_names")) is not None:
        with on_line(settings.line_of("class_names")):
            tree = tree.with_wording(class_names=dict(zip(tree.classes or (), names, strict=True)))
    if settings.get("threshold") is not None and len(tree.classes or ()) != 2:
        raise OneTreeError(f"Line {settings.line_of('threshold')}: threshold needs two classes.")
    labels, monotonic = dict[str, str](), dict[str, int]()
    for name, (number, text) in settings.by_column["label"].items():
        with on_line(number):
            labels |= naming.column_labels(tree.columns, {name: text})
    for name, (number, sign) in settings.by_column["monotonic"].items():
        with on_line(number):
            column = tree.columns[tree.columns.index(name)]
            if (column.kind == "category" and not column.ordered) or len(tree.classes or ()) > 2:
                raise OneTreeError("monotonic needs a column with an order, and values or two classes.")
            monotonic[column.name] = int(sign)
    origin = {key: settings.origin[key] for key in ORIGIN_KEYS if key in settings.origin}
    return replace(
        tree,
        threshold=settings.get("threshold"),
        target_name=settings.get("target_name"),
        labels=labels,
        monotonic=monotonic,
        origin={"method": "text", **origin},
    )


def _moved_answers(lines: list[Line], settings: TextSettings) -> set[int]:
    """The numbers of the leaves' lines that have changed places with each other, marks and all."""
    leaves = [line for line in lines if line.keyword == "return"]
    now, before = tags(line.comment for line in leaves), str(settings.origin.get("leaves")).split()
    if sorted(now) != sorted(before):  # leaves were added or removed, so positions do not match
        return set()
    return {line.number for line, own, old in zip(leaves, now, before, strict=True) if own != old}


def _with_pins(tree: Tree, lines: list[Line], parsed: list[Parsed], moved: set[int]) -> Tree:
    """A line whose mark no longer fits it, or that was moved, was set by a person."""
    meanings = []
    for view, entry in zip(tree.walk(), parsed, strict=True):
        if isinstance(view, Leaf):
            meanings.append(write_answer(tree, view))
        else:
            assert isinstance(entry, ParsedSplit)
            holds_left = entry.holds_left != (entry.codes is not None and lists_right(lines[view.node].comment))
            meanings.append(write_test(view.conditions[not holds_left]))
    pinned = ~np.array(are_fitted(zip(meanings, (line.comment for line in lines), strict=True)))
    pinned |= [line.number in moved for line in lines]
    unsplit = np.array([isinstance(entry, ParsedLeaf) and (entry.unsplit or bool(entry.name)) for entry in parsed])
    marks = {name: flags if flags.any() else None for name, flags in (("pinned", pinned), ("unsplit", unsplit))}
    return replace(tree, nodes=replace(tree.nodes, **marks))
