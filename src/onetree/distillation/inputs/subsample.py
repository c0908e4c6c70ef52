"""A seeded sample of a table that is too large to hold.

Each row draws a number from the seed and its position alone, so the sample is the same however the table is cut into
files, batches or partitions. A row is kept if its draw is below the rate of its class.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from onetree.data.sources import Files, Partitions
from onetree.settings import SETTINGS

Labeller = Callable[[pd.DataFrame], np.ndarray]  # the model's class positions, -1 for a class not known yet


@dataclass(frozen=True, eq=False)
class RowSample:
    rows: pd.DataFrame  # in the table's order
    rate: float
    weights: np.ndarray | None = None  # these undo the bias, if more rows of rare classes were added
    has_new_class: bool = False


def draws(seed: int, start: int, count: int) -> np.ndarray:
    """A random number from 0 to 1 for each row from `start` on. It depends only on the seed and the row's position."""
    # A stream of its own: the user's rows may well have been made or shuffled with the same small seed.
    bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(0x5A3B1E,)))
    return np.random.Generator(bits.advance(start)).random(count)


def even_sample(source: Files | Partitions, rate: float, seed: int) -> RowSample:
    return RowSample(source.join(source.total(partial(_pick, seed, 0.0, rate), "Sampling", is_light=True)), rate)


def with_rare_classes(
    source: Files | Partitions, sample: RowSample, label: Labeller, classes: int, is_open: bool, seed: int
) -> RowSample:
    """The sample, with more rows of each class of which it has few. `is_open`: the model may have further classes."""
    labels = label(sample.rows)
    found = np.bincount(labels % (classes + 1), minlength=classes + 1)
    wanted = min(SETTINGS.distill.sample_rows_per_class, len(labels) // (2 * classes))
    rates = np.where(found == 0, 1.0, np.clip(sample.rate * (wanted / np.maximum(found, 1)), sample.rate, 1.0))
    rates[-1] = rates[-1] if is_open else sample.rate
    if (rates == sample.rate).all():
        return sample
    picked = source.total(partial(_pick_rare, seed, sample.rate, rates, label), "Looking for rare classes")
    if not picked:
        return sample
    rows = source.join([sample.rows, *(rows for rows, _ in picked)])
    labels, order = np.concatenate([labels, *(more for _, more in picked)]), np.argsort(rows.index.to_numpy())
    return RowSample(rows.iloc[order], sample.rate, sample.rate / rates[labels[order]], bool(labels.min() < 0))


def _pick(seed: int, low: float, high: float, batch: pd.DataFrame, start: int) -> list[pd.DataFrame]:
    """The rows whose draws are in the range, indexed by position in the table."""
    drawn = draws(seed, start, len(batch))
    kept = np.flatnonzero((drawn >= low) & (drawn < high))
    return [batch.take(kept).set_axis(kept + start)] if len(kept) else []


def _pick_rare(
    seed: int, rate: float, rates: np.ndarray, label: Labeller, batch: pd.DataFrame, start: int
) -> list[tuple[pd.DataFrame, np.ndarray]]:
    for rows in _pick(seed, rate, rates.max(), batch, start):
        labels = label(rows)
        kept = np.flatnonzero(draws(seed, start, len(batch))[rows.index - start] < rates[labels])
        if len(kept):
            return [(rows.take(kept), labels[kept])]
    return []
