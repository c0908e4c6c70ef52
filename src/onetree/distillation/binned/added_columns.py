"""Columns beside the raw ones. To the learner each is an ordinary column, computed on the synthetic rows too."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onetree.data.schema import Column, Schema
from onetree.distillation.binned.coding import Coding, code_matrix
from onetree.distillation.binned.training_data import TrainingData
from onetree.learn.binning import Bins
from onetree.learn.training_set import TrainingSet
from onetree.tree import Tree
from onetree.tree.derived import DerivedColumn
from onetree.tree.expressions import evaluate
from onetree.tree.recoding import in_schema

KEPT_DIGITS = 6  # of a column's spread; float32 inputs have about seven
SPREAD_ROWS = 10_000


def with_derived_columns(data: TrainingData, derived: Sequence[DerivedColumn], n_jobs: int | None) -> TrainingData:
    """The same rows with these columns after the raw ones. A tree that is learned on them goes to `as_derived`."""
    values = [evaluate(column.expression, data.rows.schema, data.values) for column in derived]
    real = len(data.rows)
    columns = [replace(own, has_missing=bool(np.isnan(v[:real]).any())) for own, v in zip(derived, values, strict=True)]
    return with_added_columns(data, columns, values, n_jobs)


def with_added_columns(
    data: TrainingData, columns: Sequence[Column], values: Sequence[np.ndarray], n_jobs: int | None
) -> TrainingData:
    """`values` has each new column for all the training rows, as it would stand in a matrix."""
    if not columns:
        return data
    old, real, matrix = data.coding, len(data.rows), np.array(values, float).T
    rounded = np.array([_without_rounding_error(column) for column in matrix.T]).T
    new, codes = code_matrix(Schema(tuple(columns)), rounded, None, False, n_jobs)
    bins = [_true_bins(own, codes[:, j], matrix[:, j], real) for j, own in enumerate(new.bins)]
    training, schema = widened(data.training, new, codes), replace(old.schema, columns=(*old.schema, *columns))
    coding = replace(
        old,
        schema=schema,
        bins=old.bins + bins,
        model_thresholds=old.model_thresholds + new.model_thresholds,
        columns=np.concatenate([old.columns, training.columns[len(old.columns) :]]),
        cut_prior=training.cut_prior,
    )
    return replace(
        data,
        rows=replace(data.rows, schema=schema, matrix=np.vstack([data.rows.matrix.T, matrix[:real].T]).T),
        coding=coding,
        real=replace(data.real, codes=training.codes[:real], columns=training.columns, cut_prior=training.cut_prior),
        training=training,
    )


def _without_rounding_error(values: np.ndarray) -> np.ndarray:
    """0.1 + 0.2 and 0.3 + 0 must share a bin, or a test may split them by a threshold of seventeen digits."""
    distinct = np.unique(values[np.isfinite(values)][:SPREAD_ROWS])
    if len(distinct) < 2:
        return values
    spread = distinct[len(distinct) * 3 // 4] - distinct[len(distinct) // 4]
    with np.errstate(all="ignore"):
        rounded = values.round(int(np.clip(KEPT_DIGITS - np.log10(spread), 2, 300)))
    return np.where(np.isfinite(rounded), rounded, values)


def _true_bins(bins: Bins, codes: np.ndarray, values: np.ndarray, real: int) -> Bins:
    """The bins with the range of the unrounded values, and the counts of the first `real` rows.

    The real rows decide whether a column is known to have missing values.
    """
    low, high = bins.low.copy(), bins.high.copy()
    low[codes] = high[codes] = values
    np.fmin.at(low, codes, values)
    np.fmax.at(high, codes, values)
    return Bins(low, high, np.bincount(codes[:real], minlength=len(bins)))


def widened(training: TrainingSet, coding: Coding, codes: np.ndarray) -> TrainingSet:
    """The same rows with more columns, which have their own coding."""
    records = coding.columns.copy()
    records["start"] += len(training.cut_prior)
    return replace(
        training,
        codes=np.hstack([training.codes, codes]),
        columns=np.concatenate([training.columns, records]),
        cut_prior=np.concatenate([training.cut_prior, training.cut_prior[-1] + coding.cut_prior]),
    )


def as_derived(tree: Tree, raw: Schema) -> Tree:
    """A tree that was learned on added columns, as one that computes them. Unnamed ones that it never uses go."""
    if len(tree.schema) == len(raw):
        return tree
    added = [(j, column) for j, column in enumerate(tree.schema) if isinstance(column, DerivedColumn)]
    kept = tuple(column for j, column in added if column.is_named or j in tree.router.used)
    return in_schema(tree, raw, kept)
