"""`compare`: how often two models or trees differ, and a small tree of where."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from onetree.data import frames
from onetree.data.files import read_names
from onetree.data.schema import Column, Schema
from onetree.data.sources import Files, Partitions, is_dask, is_source, names_in, open_source
from onetree.distillation.inputs.earlier_tree import columns_of, model_options
from onetree.distillation.inputs.streamed import sample_rows
from onetree.distillation.options import Options
from onetree.distillation.pipeline import run_distill
from onetree.errors import OneTreeError, check_number, unknown
from onetree.evaluation.intervals import binomial
from onetree.policy.comparison import Comparison
from onetree.policy.differences import ClassChange, Side, ValueDifference, needed_columns
from onetree.teachers import known_columns, make_teacher, model_names
from onetree.teachers.file_rows import model_rows
from onetree.teachers.model_columns import rows_for
from onetree.tree import Tree


def compare(
    a: Any,
    b: Any,
    X: Any,
    *,
    max_leaves: int | str | None = "auto",
    tolerance: float | None = None,
    threshold: float | None = None,
    output: int | str | None = None,
    target: str | None = None,
    exclude: Sequence[str | int] | str | None = None,
    class_names: Mapping[Any, Any] | None = None,
    labels: Mapping[Any, str] | None = None,
    synthetic: int | str = "auto",
    holdout: float = 0.15,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Find how often two models or trees differ, where, and in which direction.

    Parameters
    ----------
    a, b : model or Tree
        The first and the second, such as the old and the new. Each may be anything that `distill` takes.
    X : table, path or Dask DataFrame
        Rows with the columns of both. No true labels are needed.
    max_leaves : int, "auto" or None, default "auto"
        The size of the tree of differences.
    tolerance : float, optional
        For values: how far apart two may be and still count as the same. The tree then answers "same", "higher" or
        "lower". Without it, the tree answers with the second value less the first.
    threshold : float, optional
        A cut-off on a binary model's probability. By default a model that is compared with a tree gets the tree's.
    output : int or str, optional
        For models with several targets: the position or name of the one to compare.
    target : str, optional
        A column of X that holds true labels. Neither model is given it.
    exclude : list of str or int, optional
        Columns that the tree of differences may not test.
    class_names, labels : dict, optional
        ``{class: name}`` and ``{column: wording}``, for people. By default those of a tree that is compared.
    synthetic, holdout, random_state, n_jobs
        As for `distill`.

    Returns
    -------
    Comparison
        `share` is the share of rows on which the two differ, and `tree` has the rules for where.

    Examples
    --------
    >>> import onetree, pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 70), "region": ["north", "south"] * 25})
    >>> def old(rows):
    ...     return rows.age > 40
    >>> def new(rows):
    ...     return (rows.age > 40) & (rows.region == "north")
    >>> comparison = onetree.compare(old, new, X)
    >>> comparison.share, comparison.tree.predict({"age": 60, "region": "south"}).tolist()
    (0.3, ['True -> False'])
    """
    shaping = {"max_leaves": max_leaves, "exclude": exclude, "synthetic": synthetic, "holdout": holdout}
    options = Options(**shaping, random_state=random_state, n_jobs=n_jobs).with_fixed_seed()  # type: ignore[arg-type]
    trees = [side for side in (a, b) if isinstance(side, Tree)]
    asking: dict[str, Any] = model_options(trees[0]) | {"threshold": trees[0].threshold} if trees else {}
    asking |= {name: value for name, value in (("threshold", threshold), ("output", output)) if value is not None}
    if target is not None and target not in (names := names_in(X, target)):
        raise unknown("column", target, names)

    for side in a, b:  # flat texts are a row each, if either side reads texts
        X = frames.rows_for_schema(side.schema, X) if isinstance(side, Tree) else rows_for(side, X)
    source = _open(a, b, X, asking.get("output")) if is_source(X) else None
    table = _without(frames.as_table(X) if source is None else sample_rows(source, options)[0].rows, target)
    frames.refuse_empty(table)
    sides = Side(a, table, **asking), Side(b, table, **asking)
    difference = _difference(sides, table, tolerance, class_names)
    if source is None:
        totals = difference.totals(table)
    else:
        totals = source.total(lambda batch, start: difference.totals(_without(batch, target)), "Comparing")

    needed = needed_columns(table, sides)
    options = replace(options, exclude=list(_among(needed, table, options.excluded).values()))
    wording = {name: (labels or {})[given] for given, name in _among(needed, table, labels or {}).items()}
    tree = _tree_of(difference, needed, sides, options)
    known = {name: text for own in trees for name, text in own.labels.items() if name in tree.columns.names}
    tree = tree.with_wording(labels=known).with_wording(labels=wording)
    shares = dict(zip(difference.kinds[1:], (totals.kinds[1:] / totals.rows).tolist(), strict=True))
    share, are_values = float(totals.kinds[1:].sum() / totals.rows), sides[0].classes is None
    return Comparison(
        share=share,
        interval=binomial(share, totals.rows),
        rows=totals.rows,
        changes={kind: part for kind, part in shares.items() if part},
        mean_difference=totals.difference / totals.rows if are_values else None,
        mean_absolute_difference=totals.absolute / totals.rows if are_values else None,
        tree=tree,
    )


def _open(a: Any, b: Any, X: Any, output: int | str | None) -> Files | Partitions:
    """A file is read as the first model would be given it, with the other's columns beside."""
    models = [side for side in (a, b) if not isinstance(side, Tree)]
    if is_dask(X) or not models:
        return open_source(X)
    other = b if models[0] is a else a
    if isinstance(other, Tree):
        also = columns_of(other)
    else:
        found = read_names(X)
        known = {column.name: column for column in known_columns(other, found)}
        also = [known.get(name, name) for name in model_names(other, found) or found]
    return model_rows(models[0], X, also, output=output)


def _among(needed: Any, table: Any, columns: Iterable[Any]) -> dict[Any, Any]:
    """Each of the table's columns that is in `needed`, from the name or position that was given to its name."""
    names, kept = frames.names_of(table), frames.names_of(needed)
    if names is None or kept is None:
        return {column: column for column in columns}
    schema = Schema(tuple(map(Column, names)))
    found = {column: names[schema.index(column)] for column in columns}
    return {column: name for column, name in found.items() if name in kept}


def _without(table: Any, target: str | None) -> Any:
    if target is None:
        return table
    names = frames.names_of(table) or []
    return table.loc[:, [name != target for name in names]] if target in names else table


def _difference(
    sides: tuple[Side, Side], table: Any, tolerance: float | None, class_names: Any
) -> ClassChange | ValueDifference:
    if (sides[0].classes is None) != (sides[1].classes is None):
        first, second = ("values" if side.classes is None else "classes" for side in sides)
        raise OneTreeError(f"The first gives {first} and the second gives {second}, so they cannot be compared.")
    if sides[0].classes is not None:
        if tolerance is not None:
            raise OneTreeError("tolerance is for values, but these give classes.")
        return ClassChange(*sides, table, class_names)
    if class_names is not None:
        raise OneTreeError("class_names is for classes, but these give values.")
    if tolerance is not None:
        check_number("tolerance", tolerance, "of at least 0", lambda x: x >= 0)
    return ValueDifference(*sides, tolerance)


def _tree_of(difference: ClassChange | ValueDifference, table: Any, sides: tuple[Side, Side], options: Options) -> Tree:
    """Similar models differ on few rows, which may nowhere be the majority. So the tree follows their share."""
    codes = {column.name for side in sides for column in side.columns if column.kind == "category"}
    task = "classification" if difference.gives_kinds else "regression"
    texts = {column.name for side in sides for column in side.columns if column.is_text}
    zones = {column.name: column.zone for side in reversed(sides) for column in side.columns if column.zone}
    schema = frames.infer_schema(table, categorical=codes)
    columns = (
        replace(column, is_text=column.name in texts, zone=column.zone and zones.get(column.name, column.zone))
        for column in schema
    )
    schema = replace(schema, columns=tuple(columns))
    teacher = make_teacher(difference, table, task=task, schema=schema)
    options = replace(options, target_name="the change")
    if difference.gives_kinds:
        options = replace(options, match="probability", class_names=dict(enumerate(difference.kinds)))
    tree = run_distill(teacher, table, options).tree
    model = {"kind": f"{sides[0].kind} against {sides[1].kind}"}
    return replace(tree, notes=[], origin=tree.origin | {"method": "compare", "model": model})
