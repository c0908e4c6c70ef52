"""`Tree`: one decision tree over the user's own columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from onetree import atomic
from onetree.data.schema import Column, Label, Schema
from onetree.data.sources import is_source
from onetree.errors import OneTreeError, check_count
from onetree.tree import answering, naming, printing, rules, storage
from onetree.tree.answering import Routed
from onetree.tree.deferral import keep_bound
from onetree.tree.derived import DerivedColumn
from onetree.tree.formulas import Formula
from onetree.tree.nodes import Nodes, probabilities
from onetree.tree.reasons import Reasons
from onetree.tree.routing import Router
from onetree.tree.rules import Explanation, Rule
from onetree.tree.split_table import SplitTable
from onetree.tree.splits import LEAF, Splits, read_only
from onetree.tree.storage.reading import with_probabilities_of_version_1
from onetree.tree.terms import count_terms
from onetree.tree.views import Leaf, LeafTable, Split

if TYPE_CHECKING:
    import pandas as pd

    from onetree.evaluation import Audit
    from onetree.tree.pruning import Pruner


class FrontierPoint(NamedTuple):
    """How well `tree.prune(leaves)` followed the model on validation rows."""

    leaves: int
    fidelity: float


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """One decision tree. It never changes: pruning and editing give a new one.

    A tree comes from `distill`, `fit`, `exact_tree`, `refit`, `from_text` or `load`. Its nodes are numbered depth first
    from 0, as `print(tree)` shows them. Its leaves are also numbered from left to right, as `apply` gives them.

    Attributes
    ----------
    classes : tuple or None
        What the tree can answer, or None for regression.
    threshold : float or None
        The cut-off on the model's probability, at or above which the second class is given.
    target_name : str or None
        What is predicted.
    labels : dict
        The wording that people read for a column.
    audit : Audit or None
        Agreement with the model on rows that played no part in the fit.
    frontier : list of (leaves, fidelity)
        How well each smaller tree inside this one follows the model.
    notes, warnings : list of str
        Remarks on the fit. Warnings are printed above the tree, and notes below it.
    origin : dict
        The method, options, model and versions that made the tree.

    Examples
    --------
    >>> import onetree, pandas as pd
    >>> X = pd.DataFrame({"age": range(18, 78)})
    >>> tree = onetree.distill(lambda rows: rows.age > 40, X)
    >>> tree
    <Tree: classification, 2 leaves, depth 1>
    """

    # The columns.
    schema: Schema  # the raw ones
    # The splits, and the leaves.
    splits: Splits
    nodes: Nodes
    classes: tuple[Label, ...] | None = None
    threshold: float | None = None
    monotonic: Mapping[str, int] = field(default_factory=dict)
    # What is known about the tree.
    frontier: list[FrontierPoint] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    audit_record: dict[str, Any] | None = None  # `Audit.to_dict()`
    warnings: list[str] = field(default_factory=list)
    derived: tuple[DerivedColumn, ...] = ()  # they follow the raw columns in `columns`
    renamed_from: tuple[Label, ...] | None = None  # the model's own classes, where `classes` are names for them
    target_name: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "splits", self.splits.frozen())
        for name in ("frontier", "origin", "notes", "warnings", "labels", "monotonic"):
            object.__setattr__(self, name, copy(getattr(self, name)))  # so that no two trees share one

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, tuple(getattr(self, own.name) for own in fields(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Release 0.1 pickled a tree's attributes, and `__reduce__` pickles the arguments that make it."""
        parts = {own.name: state[own.name] for own in fields(self) if own.name in state}
        vars(self).update(vars(Tree(**with_probabilities_of_version_1(parts))))

    # What it is.

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return "regression" if self.classes is None else "classification"

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self.leaves)

    @cached_property
    def n_terms(self) -> int:
        """How much there is to read.

        A threshold, a missing test or a range of ordered categories is one term, and a list of categories is as many as
        its shorter side has. A derived column adds its operators and functions once, and a formula its coefficients.
        """
        return count_terms(self)

    @property
    def depth(self) -> int:
        """The most tests on a path."""
        return len(self.splits.levels) - 1

    @property
    def feature_names(self) -> list[str]:
        """The columns of the table that the tree was made from."""
        return list(self.schema.names)

    @property
    def used_features(self) -> list[str]:
        """The columns that the tree tests or computes with. Only these are needed to predict."""
        return [self.schema.names[j] for j in self.router.used]

    @property
    def model_classes(self) -> tuple[Label, ...] | None:
        """The model's own classes, in the order of `classes`. They differ only with `class_names`."""
        return self.classes if self.renamed_from is None else self.renamed_from

    @property
    def is_exact(self) -> bool:
        """Whether the tree gives its model's answer for every input."""
        return self.origin.get("method") == "exact"

    @property
    def is_edited(self) -> bool:
        """Whether a person has changed the tree, or one that it came from."""
        return bool(self.origin.get("edited"))

    @cached_property
    def can_defer(self) -> bool:
        """Whether the tree leaves some rows to the model."""
        return self.nodes.defers is not None

    @cached_property
    def has_formulas(self) -> bool:
        """Whether some leaf answers with a formula."""
        return bool(self.leaf_formulas)

    @property
    def has_probabilities(self) -> bool:
        """Whether `predict_proba` works."""
        return self.classes is not None and self.nodes.value is not None

    # Answers.

    def predict(self, X: Any, *, fallback: Any = None, allow_unknown: bool = False) -> np.ndarray:
        """Give each row's class or value.

        Parameters
        ----------
        X : table, row, path or Dask DataFrame
            Columns are matched by name, and arrays by position.
        fallback : model, optional
            The model to ask about the rows that a deferring tree leaves to it. Without it those rows get None.
        allow_unknown : bool, default False
            A table of 30 rows or more is refused if a column that the tree needs has no known value in it, unless this
            is True or the tree defers. A `DataWarning` counts any unseen, newly missing and loosely matched values.

        Returns
        -------
        ndarray
            An answer per row. For a Dask DataFrame it is a lazy Series.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> tree.predict([{"age": 25}, {"age": 60}])
        array([False,  True])
        """
        return self._per_row(answering.predictions, X, allow_unknown, fallback)

    def predict_proba(self, X: Any, *, fallback: Any = None, allow_unknown: bool = False) -> np.ndarray:
        """Give the model's mean probabilities in each row's leaf.

        Parameters
        ----------
        X : table, row, path or Dask DataFrame
            As for `predict`.
        fallback : model, optional
            The model to ask about deferred rows. Without it those rows get NaN.
        allow_unknown : bool, default False
            As for `predict`.

        Returns
        -------
        ndarray
            A row for each row of X, and a column for each entry of `classes`.

        Examples
        --------
        >>> import numpy as np, onetree, pandas as pd
        >>> def model(rows):
        ...     return np.where(rows[["age"]] > 40, [0.25, 0.75], [0.5, 0.5])
        >>> onetree.distill(model, pd.DataFrame({"age": range(18, 78)})).predict_proba({"age": 60})
        array([[0.25, 0.75]])
        """
        _ = self.probabilities  # a tree that has none says so before any row is read
        return self._per_row(answering.probabilities, X, allow_unknown, fallback)

    def apply(self, X: Any, *, allow_unknown: bool = False) -> np.ndarray:
        """Give the number of each row's leaf.

        Parameters
        ----------
        X : table, row, path or Dask DataFrame
            As for `predict`.
        allow_unknown : bool, default False
            As for `predict`.

        Returns
        -------
        ndarray
            Positions in `rules()`. A row that is deferred at a test reaches no leaf, and gets -1.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> tree.apply([{"age": 25}, {"age": 60}])
        array([0, 1])
        """
        return self._per_row(answering.leaves, X, allow_unknown)

    def defers(self, X: Any) -> np.ndarray:
        """Say which rows the tree leaves to the model.

        Parameters
        ----------
        X : table, row, path or Dask DataFrame
            As for `predict`.

        Returns
        -------
        ndarray of bool
            True where the row's leaf defers, or where the row met a test with an unseen category or a new missing
            value. It is False everywhere unless the tree was made with `defer`.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> tree.defers({"age": 25})
        array([False])
        """
        return self._per_row(answering.deferred, X, allow_unknown=True)

    def _per_row(self, answer: Callable[..., np.ndarray], X: Any, allow_unknown: bool, fallback: Any = None) -> Any:
        asks = fallback is not None and self.can_defer
        answer = partial(answer, fallback=fallback) if asks else answer
        allow_unknown = allow_unknown or self.can_defer  # such a tree does not answer for values that it does not know
        if type(X) is not np.ndarray and is_source(X):
            return import_module("onetree.tree.bulk").per_row(
                self, answer, X, allow_unknown, fallback if asks else None
            )
        routed, unknowns = answering.route_and_count(self, X)
        unknowns.check(allow_unknown)
        return answer(routed, X)

    # Explanations.

    def rules(self) -> list[Rule]:
        """Give a rule for each leaf, with repeated tests on a column merged.

        Returns
        -------
        list of Rule
            From left to right.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.job == "pilot", pd.DataFrame({"job": ["pilot", "clerk"] * 9}))
        >>> sorted((str(rule.conditions[0]), rule.prediction) for rule in tree.rules())
        [('job is clerk', False), ('job is pilot', True)]
        """
        return list(rules.walk(self))

    def explain(self, row: Any) -> Explanation:
        """Give the rule that one row meets, with the row's values.

        Parameters
        ----------
        row : dict, Series, list or table of one row

        Returns
        -------
        Explanation
            Print it to read it.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> tree.explain({"age": 60}).values
        ('60',)
        """
        return rules.explain(self, row)

    def reasons(self, X: Any, top: int = 3, *, by: str = "condition", allow_unknown: bool = False) -> np.ndarray:
        """Give, for each row, what moved its score most.

        Parameters
        ----------
        X : table, row, path or Dask DataFrame
            As for `predict`.
        top : int, default 3
            The most reasons for a row.
        by : {"condition", "column"}, default "condition"
            With "column", a reason is the column's wording from `labels`, and shows no threshold.
        allow_unknown : bool, default False
            As for `predict`.

        Returns
        -------
        ndarray of shape (rows, top)
            Texts, the strongest first, and None where a row has fewer.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> tree.reasons({"age": 60}, top=2, by="column").tolist()
        [['age', None]]
        """
        return self._per_row(partial(_reasons, Reasons(self, top, by)), X, allow_unknown)

    def regions(self) -> pd.DataFrame:
        """Give the leaves as a table of boxes.

        Returns
        -------
        DataFrame
            A row for each leaf, with the bounds or categories of every tested column, and the answer.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> list(tree.regions())
        ['age >', 'age <=', 'age missing', 'prediction']
        """
        from onetree.tree.regions import regions

        return regions(self)

    # Changed copies.

    def prune(self, max_leaves: int) -> Tree:
        """Give the best smaller tree inside this one.

        Parameters
        ----------
        max_leaves : int
            The most leaves.

        Returns
        -------
        Tree
            It has no audit until you make one.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age // 20, pd.DataFrame({"age": range(18, 78)}))
        >>> tree.prune(2).n_leaves
        2
        """
        check_count("max_leaves", max_leaves)
        pruned = self.cut(self.pruner(max_leaves).stops(max_leaves))
        pruned = pruned.with_frontier(point for point in self.frontier if point.leaves <= pruned.n_leaves)
        return pruned.with_origin(pruned_from=self.origin.get("pruned_from", self.n_leaves))

    def with_split(self, node: int, test: str) -> Tree:
        """Give a copy in which one node has another test.

        Rows that pass the test take the branch that is printed first. A moved threshold keeps its low side low, and
        keeps its side for missing values unless the test ends in "or missing" or "and not missing". A leaf becomes a
        test with two copies of that leaf below it.

        Parameters
        ----------
        node : int
            The node's number, as `print(tree)` shows it. The root is 0.
        test : str
            Such as `income <= 50000`, `region in ["north", "east"]`, `debt / income > 0.4` or `income is missing`.

        Returns
        -------
        Tree
            It has no counts and no audit until you `refit` it.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> tree.with_split(0, "age <= 50").predict({"age": 45})
        array([False])
        """
        return import_module("onetree.tree.editing").with_split(self, node, test)

    def with_leaf(self, node: int, prediction: Any = None, name: str | None = None) -> Tree:
        """Give a copy in which one node is a leaf, with your answer or your name for it.

        Parameters
        ----------
        node : int
            The node's number, as `print(tree)` shows it. If it is a test, all that is below it is struck out.
        prediction : class or number, optional
            The answer, which `refit` then keeps. By default the leaf answers as the node's rows did in the fit.
        name : str, optional
            A name, which is printed with the leaf and given beside its predictions.

        Returns
        -------
        Tree
            It has no audit until you `refit` or `audit` it.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> tree.with_leaf(1, name="Young").explain({"age": 25}).name
        'Young'
        """
        return import_module("onetree.tree.editing").with_leaf(self, node, prediction, name)

    # Files and text.

    def to_json(self) -> str:
        """Give the text that `save` writes.

        Returns
        -------
        str

        Examples
        --------
        >>> import json, onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> json.loads(tree.to_json())["classes"]
        [False, True]
        """
        return storage.dumps(self)

    def save(self, path: atomic.StrPath) -> None:
        """Write the tree as JSON, which `onetree.load` reads back.

        Parameters
        ----------
        path : str or Path

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> tree.save("tree.json")
        """
        atomic.write(path, self.to_json())

    def __str__(self) -> str:
        return printing.describe(self)

    def __repr__(self) -> str:
        return f"<Tree: {self.task}, {self.n_leaves:,} leaves, depth {self.depth}>"

    # These reach up to higher layers, so they import at the call.

    @property
    def audit(self) -> Audit | None:
        """Agreement with the model on rows that the tree never saw."""
        return self.audit_record and import_module("onetree.evaluation").Audit.from_dict(self.audit_record) or None

    def export(self, format: str, **options: Any) -> Any:
        """Give the tree as code, a query, a workbook, a table or a picture.

        Parameters
        ----------
        format : str
            Such as "python", "sql", "text", "xlsx" or "svg".
        **options
            `path=` also writes the result to that file. Each format's own options are listed by
            `help(onetree.export.export)`.

        Returns
        -------
        str, bytes or estimator
            Bytes for "xlsx", "onnx" and "png", an estimator for "sklearn", and otherwise text.

        Examples
        --------
        >>> import onetree, pandas as pd
        >>> tree = onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)}))
        >>> "CASE" in tree.export("sql", table="people")
        True
        """
        return import_module("onetree.export").export(self, format, **options)

    def _repr_svg_(self) -> str:
        return self.export("svg")

    def ask_fallback(self, model: Any, X: Any, rows: np.ndarray, needs_scores: bool = False) -> Any:
        """The model's answers for these rows of X, which the tree defers."""
        return import_module("onetree.teachers.fallback").ask_fallback(self, model, X, rows, needs_scores)

    def fallback_files(self, model: Any, path: Any, keep: Sequence[str]) -> Any:
        """A file's rows with the model's columns too."""
        return import_module("onetree.teachers.fallback").fallback_files(self, model, path, keep)

    # The rest serves the other layers, and is not in the manual. They read a tree through these views.

    @cached_property
    def columns(self) -> Schema:
        """The raw columns and then the derived ones. Splits and formulas refer to these by position."""
        return replace(self.schema, columns=self.schema.columns + self.derived) if self.derived else self.schema

    def wording(self, feature: int) -> str | None:
        """The user's wording for a column, from `labels`."""
        return self.labels.get(self.columns[feature].name)

    def node(self, node: int) -> Split | Leaf:
        """A view of the node with this number."""
        return Leaf(self, node) if self.splits.feature.item(node) == LEAF else Split(self, node)

    def walk(self) -> Iterator[Split | Leaf]:
        """Every node in the order of their numbers, so parents come before their children."""
        return map(self.node, range(self.n_nodes))

    @property
    def n_nodes(self) -> int:
        """The number of splits and leaves together."""
        return len(self.splits)

    @cached_property
    def leaf_table(self) -> LeafTable:
        """A view of all the leaves at once."""
        return LeafTable(self)

    @cached_property
    def split_table(self) -> SplitTable:
        """A view of all the splits at once."""
        return SplitTable(self)

    @cached_property
    def router(self) -> Router:
        """What reads the needed columns of some rows, and finds their leaves."""
        return self.router_with({term.feature for formula in self.leaf_formulas for term in formula.terms})

    def router_with(self, columns: Iterable[int]) -> Router:
        """A router that reads these columns as well as the tested ones."""
        return Router(self.schema, self.splits, self.derived, columns)

    def route(self, X: Any, n_jobs: int | None = None) -> Routed:
        """The rows of a user's table in this tree: their leaves, their answers and which are deferred."""
        if not (self.can_defer or self.has_formulas):
            return Routed(self, self.router.route(X, n_jobs), {})
        columns, count = self.router.read(X)
        return Routed(self, self.router.route_columns(columns, count, n_jobs), columns)

    def route_matrix(self, matrix: np.ndarray, n_jobs: int | None = None) -> Routed:
        """The same for a matrix of the raw columns."""
        if not (self.can_defer or self.has_formulas):
            return Routed(self, self.router.route_matrix(matrix, n_jobs), {})
        columns = self.router.read_matrix(matrix)
        return Routed(self, self.router.route_columns(columns, len(matrix), n_jobs), columns)

    def pruner(self, most: int) -> Pruner:
        """For many prunings of up to `most` leaves. Give its `stops(leaves)` to `cut`."""
        from onetree.tree.pruning import Pruner

        if self.nodes.loss is None:
            way = "Refit it first" if self.is_edited else "Use distill for a smaller tree"
            raise OneTreeError(f"This tree has no row counts to prune by. {way}.")
        return Pruner(self.splits.left, self.splits.right, self.nodes.loss, most)

    def cut(self, stop: np.ndarray) -> Tree:
        """This tree with the nodes marked in `stop` as leaves."""
        splits, old = self.splits.cut(stop)
        nodes = self.nodes.take(old)
        if nodes.pinned is not None:  # a person set the test, and not the answer that replaces it
            nodes = replace(nodes, pinned=nodes.pinned & (splits.feature == self.splits.feature[old]))
        tree = self.changed(splits=splits, nodes=nodes, notes=[])
        if nodes.reach is not None:  # it only answers fewer rows than before, so it is still monotonic
            return keep_bound(tree) if tree.n_nodes < self.n_nodes else tree
        if self.monotonic:
            from onetree.tree.monotone import enforce

            return enforce(tree)
        return tree

    def kept_nodes(self, stop: np.ndarray) -> np.ndarray:
        """For each node of `cut(stop)`, its number in this tree."""
        return self.splits.cut(stop)[1]

    def changed(self, **parts: Any) -> Tree:
        """A copy with other splits or leaves. What was measured on this tree says nothing of it."""
        return replace(self, frontier=[], audit_record=None, **parts)

    def with_columns(self, columns: Sequence[Column]) -> Tree:
        """The same tree, with more known about its raw and derived `columns`."""
        raw = tuple(columns[: len(self.schema)])
        derived = tuple(column for column in columns if isinstance(column, DerivedColumn))
        return replace(self, schema=replace(self.schema, columns=raw), derived=derived)

    def with_notes(self, *texts: str) -> Tree:
        return replace(self, notes=[*self.notes, *texts])

    def with_warnings(self, *texts: str) -> Tree:
        return replace(self, warnings=[*self.warnings, *texts])

    def with_audit(self, record: dict[str, Any] | None) -> Tree:
        return replace(self, audit_record=record)

    def with_origin(self, **entries: Any) -> Tree:
        return replace(self, origin={**self.origin, **entries})

    def with_frontier(self, points: Iterable[tuple[int, float]]) -> Tree:
        return replace(self, frontier=[FrontierPoint(*point) for point in points])

    def with_wording(self, class_names: Any = None, target_name: str | None = None, labels: Any = None) -> Tree:
        """The same tree with the options of those names. Do this before it is audited."""
        return naming.with_wording(self, class_names, target_name, labels)

    # Arrays with an entry per node, which the views and the router share.

    @cached_property
    def leaves(self) -> np.ndarray:
        """The node of each leaf."""
        return read_only(np.flatnonzero(self.splits.feature == LEAF))

    @cached_property
    def leaf_numbers(self) -> np.ndarray:
        """The leaf number of each node that is a leaf."""
        return read_only(np.cumsum(self.splits.feature == LEAF) - 1)

    @cached_property
    def leaves_below(self) -> np.ndarray:
        return read_only(self.splits.add_up(np.ones(self.n_nodes, np.int64)))

    @cached_property
    def leaf_formulas(self) -> tuple[Formula, ...]:
        return () if self.nodes.formula is None else tuple(filter(None, self.nodes.formula[self.leaves]))

    @cached_property
    def class_array(self) -> np.ndarray:
        classes = self.classes or ()
        same_type = len({type(label) for label in classes}) == 1 and not isinstance(classes[0], str)
        return read_only(np.array(classes, dtype=None if same_type else object))

    @cached_property
    def answers(self) -> np.ndarray:
        """What each node predicts: the class, or the value."""
        return self.nodes.scores()[:, 0] if self.classes is None else read_only(self.class_array[self.nodes.label])

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Each node's probabilities, a column per class."""
        if self.classes is None:
            raise OneTreeError("A regression tree has no probabilities. Use predict.")
        if not self.has_probabilities:
            why = "is exact for the model's class only" if self.is_exact else "comes from a model that gives none"
            raise OneTreeError(f"This tree has no probabilities: it {why}.")
        return read_only(probabilities(self.splits, self.nodes, self.threshold))


def _reasons(reasons: Reasons, routed: Routed, X: Any) -> np.ndarray:
    return reasons(routed)


def load(path: atomic.StrPath) -> Tree:
    """Read a tree that `Tree.save` wrote, with this release or an earlier one.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    Tree
        If the file's tests or answers were changed by hand, the tree has no audit, and a warning says so.

    Examples
    --------
    >>> import onetree, pandas as pd
    >>> onetree.distill(lambda rows: rows.age > 40, pd.DataFrame({"age": range(18, 78)})).save("tree.json")
    >>> onetree.load("tree.json")
    <Tree: classification, 2 leaves, depth 1>
    """
    parts = storage.read(path)
    parts["frontier"] = [FrontierPoint(*point) for point in parts["frontier"]]
    return Tree(**parts)
