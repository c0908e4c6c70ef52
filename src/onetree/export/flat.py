"""The tests as constant tables, for trees that are too large to write out as `if` statements."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from onetree.data.schema import Label
from onetree.export.program import Input, Program, Test

AT_MOST, ABOVE, IS_MISSING, IN_SET = range(4)
MISSING_CODE, UNSEEN_CODE, FIRST_CODE = range(3)
LEGEND = [
    "A table entry per test. Its kind is 0 for x <= threshold, 1 for x > threshold, 2 for x is missing, and 3 for",
    "a set of categories, whose bits start at bit `threshold` of the sets. A category's code is 0 if it is missing",
    "and 1 if it is unseen. Yes and no name the next test or, when negative, the leaf -1 - n.",
]


@dataclass
class Flat:
    columns: list[int] = field(default_factory=list)
    kinds: list[int] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)
    yes: list[int] = field(default_factory=list)
    no: list[int] = field(default_factory=list)
    sets: list[int] = field(default_factory=list)  # bytes

    def whole_numbers(self) -> dict[str, list[int]]:
        """Every table but the thresholds, by name. None is empty, as C has no empty arrays."""
        return {"columns": self.columns, "kinds": self.kinds, "yes": self.yes, "no": self.no, "sets": self.sets or [0]}

    def all(self) -> dict[str, Sequence[float]]:
        return {**self.whole_numbers(), "thresholds": self.thresholds}


def flatten(program: Program) -> Flat:
    places = {node: place for place, node in enumerate(program.tests)}
    flat, starts = Flat(), dict[tuple[int, tuple[int, ...], bool], int]()
    for test in program.tests.values():
        source, threshold = program.inputs[test.input], test.threshold
        if source.is_category:
            if (key := (test.input, test.codes, test.missing)) not in starts:
                starts[key] = 8 * len(flat.sets)
                flat.sets += np.packbits(_bits(source, test), bitorder="little").tolist()
            kind, threshold = IN_SET, float(starts[key])
        elif test.op == "in":  # without `missing`, the test never holds
            kind, threshold = (IS_MISSING, 0.0) if test.missing else (ABOVE, math.inf)
        else:
            kind = AT_MOST if test.op == "<=" else ABOVE
        flat.columns.append(test.input)
        flat.kinds.append(kind)
        flat.thresholds.append(threshold)
        flat.yes.append(places.get(test.yes, ~program.leaf_numbers[test.yes]))
        flat.no.append(places.get(test.no, ~program.leaf_numbers[test.no]))
    return flat


def codes(source: Input) -> list[tuple[Label, int]]:
    """Each key of a category column with its code, in the order that a binary search needs."""
    return sorted((key, FIRST_CODE + code) for code, keys in enumerate(source.keys) for key in keys)


def _bits(source: Input, test: Test) -> np.ndarray:
    bits = np.zeros(FIRST_CODE + len(source.keys), bool)
    bits[MISSING_CODE] = test.missing
    bits[FIRST_CODE:][list(test.codes)] = True
    return bits


def masks(program: Program) -> list[str]:
    """For hosts without bit operations: each category test as a "1" or "0" per code, and "" for other tests."""
    pairs = ((program.inputs[test.input], test) for test in program.tests.values())
    return [(_bits(s, test).view("u1") + ord("0")).tobytes().decode() if s.is_category else "" for s, test in pairs]
