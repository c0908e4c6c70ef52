"""Sums by key that are exact, so that any batching of the same rows, merged in any order, gives the same bits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from onetree.errors import OneTreeError

BITS = 28  # per digit: `Tally.of` takes up to 2**25 rows, and a tally holds 2**35


@dataclass(frozen=True, eq=False)
class Tally:
    keys: np.ndarray  # int64, sorted and distinct
    width: int
    digits: dict[tuple[int, int], np.ndarray]  # (column, place) to int64 per key, in units of 2**(BITS * place)

    @classmethod
    def of(cls, keys: np.ndarray, columns: Sequence[np.ndarray]) -> "Tally":
        distinct, places = _number(keys)
        digits = {
            (j, place): np.bincount(places, digit, len(distinct)).astype(np.int64)
            for j, column in enumerate(columns)
            for place, digit in _digits(column)
        }
        return cls(distinct, len(columns), digits)

    def __add__(self, other: "Tally") -> "Tally":
        keys = np.concatenate([self.keys, other.keys])
        digits = {
            name: np.concatenate([t.digits.get(name, np.zeros_like(t.keys)) for t in (self, other)])
            for name in self.digits | other.digits
        }
        return Tally(keys, self.width, digits).regroup(keys)

    def regroup(self, keys: np.ndarray) -> "Tally":
        """The same sums under a new key for each of the present ones."""
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        digits = {name: np.add.reduceat(digit[order], starts) for name, digit in self.digits.items()}
        return Tally(keys[starts], self.width, digits)

    def sums(self) -> np.ndarray:
        """(columns, keys)."""
        sums = np.zeros((self.width, len(self.keys)))
        for (j, place), digit in sorted(self.digits.items()):
            sums[j] += np.ldexp(digit.astype(float), BITS * place)
        return sums

    def totals(self, groups: np.ndarray | None = None, count: int = 1) -> np.ndarray:
        """(columns, count): the sums for groups 0 to count - 1, given each key's group."""
        grouped = self.regroup(np.zeros_like(self.keys) if groups is None else groups)
        totals = np.zeros((self.width, count))
        totals[:, grouped.keys] = grouped.sums()
        return totals


def _number(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys and each row's place among them. Small keys need no sorting."""
    if keys.max(initial=0) > 4 * len(keys):
        return np.unique(keys.astype(np.int64), return_inverse=True)
    present = np.bincount(keys) > 0
    return np.flatnonzero(present).astype(np.int64), (np.cumsum(present) - 1)[keys]


def _digits(values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each value cut into whole numbers at fixed binary places. Whole numbers add up without rounding."""
    rest = values.astype(float)
    while largest := max(rest.max(initial=0), -rest.min(initial=0)):
        if not math.isfinite(largest):
            raise OneTreeError("The model's values, the true values or the weights are too large to audit.")
        place = (math.frexp(largest)[1] - 1) // BITS
        if place < -32:  # below 1e-269, where the unit itself would underflow
            return
        unit = 2.0 ** (BITS * place)
        digit = np.trunc(rest / unit)
        yield place, digit
        rest -= digit * unit
