"""`Tree`: one decision tree over the user's own columns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from onetree import atomic
from onetree.data.schema import Label, Schema
from onetree.data.sources import is_source
from onetree.errors import OneTreeError, check_count
from onetree.tree import rules, storage
from onetree.tree.nodes import Nodes, probabilities
from onetree.tree.routing import Router
from onetree.tree.rules import Explanation, Rule
from onetree.tree.splits import LEAF, Splits

if TYPE_CHECKING:
    import pandas as pd

    from onetree.evaluation import Audit


class FrontierPoint(NamedTuple):
    """How well `tree.prune(leaves)` followed the model on validation rows."""

    leaves: int
    fidelity: float


@dataclass(eq=False, repr=False)
class Tree:
    """Nodes are numbered depth first, and leaves from left to right, both from 0."""

    schema: Schema
    splits: Splits
    nodes: Nodes
    classes: tuple[Label, ...] | None = None  # None for regression
    threshold: float | None = None  # the user's cut-off: the second class is predicted at or above it
    monotonic: Mapping[str, int] = field(default_factory=dict)
    frontier: list[FrontierPoint] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=dict)  # what made it: method, options, model, versions
    notes: list[str] = field(default_factory=list)  # what a reader should know, in sentences
    audit_record: dict[str, Any] | None = None  # `Audit.to_dict()`

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @cached_property
    def leaves(self) -> np.ndarray:
        """The node of each leaf."""
        return np.flatnonzero(self.splits.feature == LEAF)

    @property
    def n_leaves(self) -> int:
        return len(self.leaves)

    @property
    def depth(self) -> int:
        return len(self.splits.levels) - 1

    @property
    def feature_names(self) -> list[str]:
        return list(self.schema.names)

    @property
    def used_features(self) -> list[str]:
        """The columns that the tree tests. Only these are needed to predict."""
        return [self.schema.names[j] for j in self.router.used]

    @cached_property
    def answers(self) -> np.ndarray:
        """What each node predicts: the user's label, or the value."""
        if self.classes is None:
            return self.nodes.scores()[:, 0]
        same_type = len({type(label) for label in self.classes}) == 1 and not isinstance(self.classes[0], str)
        return np.array(self.classes, dtype=None if same_type else object)[self.nodes.label]

    @property
    def has_probabilities(self) -> bool:
        return self.classes is not None and self.nodes.value is not None

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Each node's probabilities, a column per class."""
        if self.classes is None:
            raise OneTreeError("A regression tree has no probabilities. Use predict.")
        if not self.has_probabilities:
            why = "is exact for the model's class only" if self.is_exact else "comes from a model that gives none"
            raise OneTreeError(f"This tree has no probabilities: it {why}.")
        return probabilities(self.splits, self.nodes, self.threshold)

    @property
    def is_exact(self) -> bool:
        return self.origin.get("method") == "exact"

    @cached_property
    def router(self) -> Router:
        return Router(self.schema, self.splits)

    def predict(self, X: Any) -> np.ndarray:
        """The label or value for each row."""
        return self._per_row(self.answers, X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The model's mean probabilities in each row's leaf, a column per entry of `classes`."""
        return self._per_row(self.probabilities, X)

    def apply(self, X: Any) -> np.ndarray:
        """The number of each row's leaf."""
        return self._per_row(self.leaf_numbers, X)

    def _per_row(self, per_node: np.ndarray, X: Any) -> np.ndarray:
        if type(X) is not np.ndarray and is_source(X):
            return import_module("onetree.tree.bulk").per_row(self, per_node, X)
        return per_node[self.router.route(X)]

    @cached_property
    def leaf_numbers(self) -> np.ndarray:
        """The leaf number of each node that is a leaf."""
        return np.cumsum(self.splits.feature == LEAF) - 1

    def rules(self) -> list[Rule]:
        """A rule per leaf, with repeated tests on a column merged."""
        return list(rules.walk(self))

    def explain(self, row: Any) -> Explanation:
        """The rule that one row meets, with the row's values."""
        return rules.explain(self, row)

    def reasons(self, X: Any, top: int = 3) -> np.ndarray:
        """For each row, the `top` conditions on its path that moved its score most. None where there are fewer."""
        return rules.leaf_reasons(self, top)[self.apply(X)]

    def regions(self) -> pd.DataFrame:
        """A row per leaf: its box, as bounds or categories per tested column, and its answer."""
        from onetree.tree.regions import regions

        return regions(self)

    def prune(self, max_leaves: int) -> Tree:
        """The best tree of at most `max_leaves` leaves inside this one. It has no audit until you make one."""
        from onetree.tree.pruning import Pruner

        check_count("max_leaves", max_leaves)
        if self.nodes.loss is None:
            raise OneTreeError("This tree has no row counts to prune by. Use distill for a smaller tree.")
        pruner = Pruner(self.splits.left, self.splits.right, self.nodes.loss, max_leaves)
        pruned = self.cut(pruner.stops(max_leaves))
        pruned.frontier = [point for point in self.frontier if point.leaves <= pruned.n_leaves]
        pruned.origin = self.origin | {"pruned_from": self.origin.get("pruned_from", self.n_leaves)}
        return pruned

    def cut(self, stop: np.ndarray) -> Tree:
        """This tree with the nodes marked in `stop` as leaves."""
        splits, old = self.splits.cut(stop)
        tree = replace(self, splits=splits, nodes=self.nodes.take(old), frontier=[], notes=[], audit_record=None)
        if self.monotonic:
            from onetree.tree.monotone import enforce

            return enforce(tree)
        return tree

    def to_json(self) -> str:
        return storage.dumps(self)

    def save(self, path: atomic.StrPath) -> None:
        """Write the tree as JSON. `onetree.load` reads it back."""
        atomic.write(path, self.to_json())

    def __str__(self) -> str:
        return rules.describe(self)

    def __repr__(self) -> str:
        return f"<Tree: {self.task}, {self.n_leaves:,} leaves, depth {self.depth}>"

    # These three reach up to higher layers, so they import at the call.

    @property
    def audit(self) -> Audit | None:
        """Agreement with the model on rows that the tree never saw."""
        return self.audit_record and import_module("onetree.evaluation").Audit.from_dict(self.audit_record) or None

    def export(self, format: str, **options: Any) -> Any:
        """The tree as code, a table or a picture. Text formats give a string."""
        return import_module("onetree.export").export(self, format, **options)

    def _repr_svg_(self) -> str:
        return self.export("svg")


def load(path: atomic.StrPath) -> Tree:
    """Read a tree that `Tree.save` wrote."""
    fields = storage.read(path)
    fields["frontier"] = [FrontierPoint(*point) for point in fields["frontier"]]
    return Tree(**fields)
