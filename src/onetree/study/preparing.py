"""From the user's table to features, a target and a split, with a sentence for each thing that was done."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from onetree.data.schema import Column, plain
from onetree.errors import OneTreeError
from onetree.study import screening
from onetree.study.encoding import MAX_ONE_HOT, is_category
from onetree.study.splitting import Balancer, Splitter, check_times, make_splitter
from onetree.study.table import Roles, find_column, load, read_target, usable_rows

MIN_UNDERSAMPLED = 5  # rows of the rarest value
MAX_BALANCED_VALUES = 200


@dataclass
class Prepared:
    """The rows stand in order: training, validation, test. The index is each row's place in the user's table."""

    frame: pd.DataFrame
    target: str
    features: list[str]
    y: np.ndarray  # values, or positions in `classes`
    classes: np.ndarray | None
    weights: np.ndarray | None
    training: slice
    validation: slice
    test: slice
    splitter: Splitter
    unused: list[str]  # the table's columns that were not read
    readings: dict[str, Column]  # how the winner and the trees are to read the features that were changed
    is_future: bool  # the test rows are later than all others

    @property
    def known(self) -> slice:
        """The rows that may be learned from."""
        return slice(0, self.test.start)

    def X(self, rows: slice) -> pd.DataFrame:
        X = self.frame[self.features].iloc[rows]
        return X.assign(**{name: X[name].cat.remove_unused_categories() for name in X.select_dtypes("category")})

    def labels(self, rows: slice) -> np.ndarray:
        return self.y[rows] if self.classes is None else self.classes[self.y[rows]]

    def column(self, name: str) -> pd.Series:
        return self.frame[find_column(name, list(self.frame.columns))]


def prepare(
    source: Any, roles: Roles, task: str | None, missing: str, seed: int, notes: list[str], date: str | None = None
) -> Prepared:
    """`date` is a feature in whose order the rows are split, where the user named no time column."""
    frame, roles, unused, readings = load(source, roles, task == "classification", notes)
    if roles.target in (roles.features or ()):
        raise OneTreeError(f"The target {roles.target!r} cannot also be a feature.")
    features = [name for name in roles.features or frame if name not in roles.drop]
    features = features if roles.features else [name for name in features if name not in roles.special]
    frame = usable_rows(frame, roles.target, [], notes)
    table_rows = int(frame.index[-1]) + 1
    # Dropped rows and duplicates are found before the split, so the features that decide them are judged on all rows.
    kept = [name for name in features if roles.features or not screening.why_useless(frame[name], table_rows)]
    if missing == "drop":
        frame = usable_rows(frame, roles.target, kept, notes)
    y, classes = read_target(frame[roles.target], task, notes)
    time = roles.time or date
    times, groups = (None if name is None else frame[name] for name in (time, roles.group))
    if roles.time is not None:
        check_times(frame[roles.time])
    splitter = make_splitter(frame[kept], None if classes is None else y, times, groups, seed)
    parts = splitter.parts()
    is_future = times is not None and bool(times.iloc[parts[2]].min() > times.iloc[np.r_[parts[0], parts[1]]].max())
    order, (first, second, _) = np.concatenate(parts), np.cumsum([len(part) for part in parts]).tolist()
    frame, y = frame.iloc[order], y[order]
    features = _screen(frame.iloc[:first], features, bool(roles.features), table_rows, notes)
    weights = None if roles.weight is None else _weights(frame[roles.weight])
    rows = slice(0, first), slice(first, second), slice(second, len(frame))
    readings = {name: readings[name] for name in features if name in readings}
    splitter = splitter.take(order)
    prepared = Prepared(
        frame, roles.target, features, y, classes, weights, *rows, splitter, unused, readings, is_future
    )
    notes += _describe_split(prepared, time, roles.group)
    _inspect(prepared, notes)
    return prepared


def _screen(rows: pd.DataFrame, features: Sequence[str], are_chosen: bool, total: int, notes: list[str]) -> list[str]:
    reasons = {name: screening.why_useless(rows[name], total) for name in features}
    useless = {name: why for name, why in reasons.items() if why and (not are_chosen or rows[name].isna().all())}
    notes += [f"Set aside column {name!r}: {why}." for name, why in useless.items()]
    if len(useless) == len(features):
        said = "".join(f" {name!r}: {why}." for name, why in list(useless.items())[:5])
        raise OneTreeError(f"No column is left to learn from.{said} Name columns under `features` to keep them.")
    return [name for name in features if name not in useless]


def _weights(column: pd.Series) -> np.ndarray:
    if column.dtype.kind not in "iuf" or not (column >= 0).all() or not column.any():
        raise OneTreeError(f"The weights in {column.name!r} must be numbers of at least 0, and not all 0 or missing.")
    return column.to_numpy(float)


def _describe_split(data: Prepared, time: str | None, group: str | None) -> list[str]:
    ways = [f"in order of {time!r}"] * (time is not None) + [f"with each {group!r} on one side"] * (group is not None)
    how = ", ".join(ways) or "at random" + ", stratified by class" * (data.classes is not None)
    training, validation, test = (part.stop - part.start for part in (data.training, data.validation, data.test))
    name = "future" if data.is_future else "test"
    sizes = f"{training:,} training, {validation:,} validation and {test:,} {name} rows"
    notes = [f"Split into {sizes}, {how}. Nothing is learned from the {name} rows."]
    if not ways and (duplicates := len(data.frame) - int(data.splitter.clusters.max() + 1)):
        notes.append(f"{duplicates:,} of the rows are duplicates of others, and stay with them in every split.")
    return notes


def _inspect(prepared: Prepared, notes: list[str]) -> None:
    X, y, classes = prepared.X(prepared.training), prepared.y[prepared.training], prepared.classes
    if len(np.unique(y)) < 2:
        raise OneTreeError(f"The target {prepared.target!r} has one value in all the training rows.")
    notes[:0] = screening.giveaways(X, y, classes is None, prepared.target)
    notes += screening.mostly_numbers(X)
    notes += screening.imbalances(X, None if classes is None else pd.Series(classes[y]))
    if classes is not None and len(unseen := np.delete(classes, np.unique(y))):
        notes.append(f"No training row has the class {', '.join(repr(plain(label)) for label in unseen)}.")


def describe_encoding(X: pd.DataFrame, encode: str, missing: str, imputing: Sequence[str]) -> list[str]:
    """`imputing` are the families that cannot take a missing value."""

    def listed(names: list[str]) -> str:
        return ", ".join(map(repr, names[:12])) + (f" and {len(names) - 12} more" if len(names) > 12 else "")

    notes = []
    if gaps := [name for name in X if X[name].isna().any()]:
        kept = "are kept as missing" + "".join(
            f" ({title}, which needs a value, gets the median)" for title in imputing
        )
        filled = "are filled with the training rows' median or commonest value"
        notes.append(f"Missing values in {listed(gaps)} {filled if missing == 'impute' else kept}.")
    if categories := [name for name in X if is_category(X[name])]:
        native = "natively where the learner takes them, and else one-hot"
        how = {"native": native, "ordinal": "as integers", "onehot": "one-hot"}[encode]
        notes.append(f"The categories of {listed(categories)} are encoded {how}.")
        if encode != "ordinal" and (many := [name for name in categories if X[name].nunique() > MAX_ONE_HOT]):
            notes[-1] += f" In {listed(many)}, the rarest share a code."
    return notes


def make_balancer(prepared: Prepared, method: str | None, on: str | None, seed: int, notes: list[str]) -> Balancer:
    weights = None if prepared.weights is None else prepared.weights[prepared.known]
    if method is None:
        return Balancer(None, np.zeros(0, int), weights, seed)
    column = prepared.column(prepared.target if on is None else on)
    if column.name == prepared.target and prepared.classes is None:
        raise OneTreeError("A regression target has no classes to balance. Name a column under `balance_on`.")
    codes, values = pd.factorize(column.iloc[prepared.training], use_na_sentinel=False)
    counts = np.bincount(codes)
    if len(counts) > MAX_BALANCED_VALUES:
        raise OneTreeError(f"Column {column.name!r} has {len(counts):,} values, too many to balance.")
    if method == "weights":
        notes.append(f"Training rows are weighted so that each value of {column.name!r} counts alike.")
    elif counts.min() < MIN_UNDERSAMPLED:
        raise OneTreeError(
            f"Undersampling would leave {counts.min()} training rows for each value of {column.name!r}, since "
            f"{plain(values[counts.argmin()])!r} has no more. Balance by weights instead."
        )
    else:
        notes.append(f"Training rows are undersampled to {counts.min():,} for each value of {column.name!r}.")
    return Balancer(method, codes, weights, seed)
