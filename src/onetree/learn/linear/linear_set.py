"""A training set whose leaves hold formulas. The search, the pruning and the prices are those of constant leaves."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from onetree.learn.binned_tree import BinnedTree
from onetree.learn.linear.candidates import Candidate, NodeSample, Regression, finite
from onetree.learn.linear.formula_fitting import sample_of
from onetree.learn.linear.formula_growing import grow_formulas
from onetree.learn.linear.formula_tao import refit_formula_tests
from onetree.learn.linear.moments import TERM
from onetree.learn.linear.node_formulas import RULES, fit_nodes, price_nodes
from onetree.learn.training_set import TrainingSet
from onetree.settings import SETTINGS
from onetree.tree.splits import rows_of_nodes

FARTHEST = 1000  # quartile ranges from the middle of a column. Values beyond would leave the others too few digits


@dataclass(frozen=True, kw_only=True)
class LinearSet(TrainingSet):
    """A node's loss is that of its best formula, with the price of its terms, and its `sums` are that formula."""

    terms: np.ndarray  # TERM, the most important first
    values: np.ndarray  # float32: each term's value at each code of its column
    rules: np.ndarray  # RULES, one record

    def priced_terms(self, price: float) -> "LinearSet":
        rules = self.rules.copy()
        rules["price"] = price
        return replace(self, rules=rules)

    @property
    def readable_leaves(self) -> int:
        return SETTINGS.linear.readable_leaves

    def priced(self, alpha: float) -> "LinearSet":
        """A coefficient is a term too."""
        return replace(self.priced_terms(alpha), prices=super().priced(alpha).prices)

    def for_full_growth(self) -> "LinearSet":
        """These rows, on which only nodes with a fair share of them get formulas. Smaller ones keep a constant."""
        rules = self.rules.copy()
        rules["rows_per_term"] = max(rules["rows_per_term"][0], SETTINGS.linear.full_growth_row_share * len(self))
        return replace(self, rules=rules)

    def graft(self, top: BinnedTree, branches: Mapping[int, BinnedTree]) -> BinnedTree:
        """A node's formula does not follow from its children's, so the top is fitted on the rows."""
        return self.count(top).graft(branches)

    def count_terms(self, tree: BinnedTree) -> np.ndarray:
        """How many terms pay in each node."""
        return self.count(tree).sums[:, 0].astype(int)

    def subsample(self, count: int, rng: np.random.Generator) -> tuple["LinearSet", int]:
        part, stride = super().subsample(max(1, int(SETTINGS.linear.row_share * count)), rng)
        assert isinstance(part, LinearSet)
        return part.priced_terms(self.rules["price"][0] / stride), stride

    def single_leaf(self, depth: int = 0) -> BinnedTree:
        return BinnedTree(super().single_leaf(depth).nodes, np.zeros((1, 2 + 2 * self.rules["most_terms"][0])))

    def row_losses(self, tree: BinnedTree, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
        formulas, targets = tree.sums[ends], self.targets[rows]
        errors = formulas[:, 1] - targets["p_second"]
        for i in range(self.rules["most_terms"][0]):
            at = np.flatnonzero(formulas[:, 0] > i)
            terms = self.terms[formulas[at, 2 + 2 * i].astype(int)]
            errors[at] += formulas[at, 3 + 2 * i] * self.values[terms["start"] + self.codes[rows[at], terms["column"]]]
        return targets["weight"] * np.where(tree.nodes["defers"][ends], self.defer_cost, 2 * errors**2)

    def _refit_tests(self, nodes: np.ndarray, sums: np.ndarray, rows: np.ndarray, alpha: float, sample: int) -> None:
        tests = self.columns, self.cut_prior, self._objective[0]
        refit_formula_tests(nodes, sums, self._data, rows, *tests, alpha, sample)

    @cached_property
    def _rules(self) -> np.ndarray:
        rules = self.rules.copy()
        rules["defer_cost"] = self.defer_cost
        return rules

    @cached_property
    def _data(self) -> tuple[np.ndarray, ...]:
        return self.codes, self.targets, self.terms, self.values

    def _sum_and_grow(
        self, tree: BinnedTree, known: int, rows: np.ndarray, alpha: float, sample: int, offset: int, first_column: int
    ) -> BinnedTree:
        nodes, count, settings = tree.nodes, known, SETTINGS.linear
        formulas = np.empty((len(nodes), 2 + 2 * self.rules["most_terms"][0]))
        fit_nodes(nodes[:known], formulas, self._data, rows, self._rules)
        if len(nodes) > known:
            # A small sample cannot place a cut finely, and TAO follows it. A large one may be the last word.
            closer_looks = 1 if sample < settings.careful_sample else 5
            sample = min(int(settings.sample_factor * self._sample(sample)), settings.largest_sample)
            choices = float(alpha), sample, int(offset), int(first_column), closer_looks
            tests = self.columns, self.cut_prior, self._objective[0]
            count = grow_formulas(nodes, formulas, known, self._data, rows, *tests, self._rules, choices)
        price_nodes(nodes[:count], self.columns, self._objective[0])
        return BinnedTree(nodes[:count], formulas[:count])


class Decoded:
    """A column of codes that gives its values when it is indexed by rows."""

    def __init__(self, codes: np.ndarray, values: np.ndarray) -> None:
        self.codes, self.values = codes, values

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.values[self.codes[rows]]


def with_linear_leaves(
    data: TrainingSet, values: Mapping[int, np.ndarray], categories: frozenset[int], most_terms: int
) -> TrainingSet:
    """The same rows of a regression, for leaves with up to `most_terms` terms.

    `values` has, for each column that may be a term, its value at each code: a number or a category's position, and NaN
    for missing. `categories` says which of them hold categories. With no term to offer, the leaves stay constant.
    """
    settings, target = SETTINGS.linear, data.targets["p_second"].astype(float)
    candidates = _most_useful(data, values, categories, most_terms)
    if not candidates or not np.ptp(target):
        return data
    tables = [_term_values(values[j], code, data.codes[:, j]) for j, code in candidates]
    terms = np.zeros(len(candidates), TERM)
    terms["column"] = [candidate.feature for candidate in candidates]
    terms["start"] = np.cumsum([0, *map(len, tables[:-1])])
    rules = np.zeros(1, RULES)
    rules["centre"], rules["reach"] = target.mean(), np.abs(target - target.mean()).max()
    rules["weight"], rules["exact"] = data.targets["weight"].max(), 2 * settings.exact * target.var()
    rules["most_terms"], rules["shortlist"] = np.minimum([most_terms, most_terms + settings.spare_terms], len(terms))
    rules["rows_per_term"] = settings.rows_per_term
    shared = {field.name: getattr(data, field.name) for field in fields(TrainingSet)}
    return LinearSet(**shared, terms=terms, values=np.concatenate(tables, dtype=np.float32), rules=rules)


def _most_useful(
    data: TrainingSet, values: Mapping[int, np.ndarray], categories: frozenset[int], most_terms: int
) -> list[Candidate]:
    """The terms that the search weighs: those that do most in a rough tree's nodes, then other number columns."""
    settings = SETTINGS.linear
    part = replace(data.subsample(settings.pilot_rows, np.random.default_rng(0))[0], min_real_rows=0)
    pilot = part.grow(part.single_leaf(), splits=settings.pilot_leaves - 1)
    columns = {j: Decoded(part.codes[:, j], own) for j, own in values.items()}
    rows = Regression(columns, categories, part.targets["p_second"].astype(float), part.targets["weight"].astype(float))
    nodes, worth = pilot.nodes, Counter[Candidate]()
    for at, own in enumerate(rows_of_nodes(nodes["left"], nodes["right"], pilot.apply(part.codes))):
        sample = NodeSample(rows, sample_of(rows, own))
        for candidate, gain in sample.gains_of(sample.choose(most_terms + settings.spare_terms, 0.0)).items():
            worth[candidate] += (gain * nodes["weight"][at]) ** 0.5  # the root favours terms that help in many nodes
    numbers = [Candidate(j) for j in values if j not in categories and len(finite(values[j])) > 1]
    ranked = dict.fromkeys([candidate for candidate, _ in worth.most_common()] + numbers)
    return list(ranked)[: max(settings.searched_terms, most_terms + 2 * settings.spare_terms)]


def _term_values(values: np.ndarray, code: int | None, codes: np.ndarray) -> np.ndarray:
    """A term's value at each code, between -1 and 1. A missing number stands at the column's mean, which is 0."""
    if code is not None:
        return values == code
    seen = finite(values)
    lower, upper = np.quantile(seen, [0.25, 0.75])
    far = FARTHEST * (upper - lower)
    clipped = values.clip(max(seen.min(), lower - far), min(seen.max(), upper + far))
    counts = np.bincount(codes, minlength=len(values))[1:] + 1e-9
    centred = np.nan_to_num(clipped - np.average(clipped[1:], weights=counts))
    return centred / np.abs(centred).max()
