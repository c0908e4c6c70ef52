"""`derived="auto"`: the parts of dates, and plain ratios, differences, sums and products.

Greedy trees on a sample pick a few of the candidates. Each must then cut the cost of such a tree by a clear margin, on
rows that the tree was not grown on.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from onetree.distillation.deriving.trials import TrialRows, gains_by_column
from onetree.learn.training_set import BinnedTree, TrainingSet
from onetree.settings import SETTINGS
from onetree.tree.derived import DerivedColumn
from onetree.tree.expressions import Call, Name
from onetree.tree.expressions.syntax import ARITHMETIC, DATE_PARTS


def plain_columns(trial: TrialRows, operators: tuple[str, ...], must_pay: bool) -> list[DerivedColumn]:
    """The date parts, and the pairs of numbers joined by one of the `operators`, that a trial tree uses."""
    tuned = SETTINGS.derived
    if not trial.inputs("date") and (not operators or len(trial.inputs("number")) < 2):
        return []
    gains = gains_by_column(_greedy(trial.rows), len(trial.schema))
    dates, numbers = (sorted(trial.inputs(kind), key=lambda j: -gains[j]) for kind in ("date", "number"))
    candidates = [
        *_of_dates(trial, dates[: tuned.dates]),
        *_of_numbers(trial, sorted(numbers[: tuned.numbers]), operators),
    ]
    shortlist = trial.used(_greedy(trial.with_columns(candidates)), candidates)[: tuned.shortlist]
    if not must_pay:
        return shortlist
    chosen, cost = list[DerivedColumn](), _cost(trial, [])
    while shortlist and len(chosen) < tuned.most_columns:
        costs = [_cost(trial, [*chosen, column]) for column in shortlist]
        margins = [tuned.arithmetic_gain if own.calls[0].op in ARITHMETIC else tuned.date_gain for own in shortlist]
        paying = [i for i, own in enumerate(costs) if own < (1 - margins[i]) * cost]
        if not paying:
            break
        best = min(paying, key=costs.__getitem__)
        chosen, cost = [*chosen, shortlist.pop(best)], costs[best]
    return chosen


def _of_dates(trial: TrialRows, dates: list[int]) -> Iterator[DerivedColumn]:
    names = {j: Name(trial.schema.names[j]) for j in dates}
    for j in dates:
        yield from (DerivedColumn.of(Call(part, (names[j],))) for part in DATE_PARTS)
    for pair in combinations(dates, 2):
        later, earlier = sorted(pair, key=lambda j: -_typical(trial.values[j]))
        yield DerivedColumn.of(Call("days", (names[later], names[earlier])))


def _of_numbers(trial: TrialRows, numbers: list[int], operators: tuple[str, ...]) -> Iterator[DerivedColumn]:
    for pair in combinations(numbers, 2):
        small, large = sorted(pair, key=lambda j: _typical(np.abs(trial.values[j])))
        # People put the part over the whole, and do not divide by what can be zero or change its sign.
        can_divide = [not (trial.values[j] <= 0).mean() > 0.05 for j in (small, large)]
        orders = {"/": (large, small) if can_divide == [True, False] else (small, large), "-": (large, small)}
        for op in operators:
            yield DerivedColumn.of(Call(op, tuple(Name(trial.schema.names[j]) for j in orders.get(op, pair))))


def _typical(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else 0.0


def _greedy(rows: TrainingSet) -> BinnedTree:
    leaves = SETTINGS.derived.trial_leaves
    return rows.prune_to(rows.grow(rows.single_leaf(), splits=2 * leaves, sample=1000), leaves)


def _cost(trial: TrialRows, columns: list[DerivedColumn]) -> float:
    """The loss of a tree on the half of the rows that it was not grown on, plus a price for each of its terms."""
    rows, total = trial.with_columns(columns), 0.0
    halves = [rows.take(np.arange(start, len(rows), 2)) for start in (0, 1)]
    for grown_on, scored_on in halves, halves[::-1]:
        tree = _greedy(grown_on)
        price = SETTINGS.derived.term_price * tree.nodes["loss"][0]
        tree = scored_on.count(grown_on.prune(tree, price))
        total += tree.loss + price * (tree.leaves + sum(len(column.calls) for column in columns))
    return total
