"""The options of `distill`, checked once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from onetree import threads
from onetree.data.schema import plain
from onetree.data.sources import names_in
from onetree.errors import OneTreeError, check_choice, check_count, check_number


class _Default(int):
    """The default leaf limit, which `fidelity=` lifts and the same number given by the user does not."""


DEFAULT_LEAVES = _Default(32)


@dataclass(frozen=True)
class Options:
    max_leaves: int | None = DEFAULT_LEAVES
    max_depth: int | None = None
    fidelity: float | None = None
    match: str = "label"
    threshold: float | None = None
    exclude: Sequence[str | int] | str | None = None
    monotonic: Mapping[Any, int] | None = None
    min_samples_leaf: int | None = None
    synthetic: int | str = "auto"
    holdout: float = 0.15
    groups: Any = field(default=None, repr=False)
    future: Any = field(default=None, repr=False)
    by: Any = field(default=None, repr=False)
    criterion: str = "auto"
    sample_weight: Any = field(default=None, repr=False)
    class_weight: Mapping[Any, float] | str | None = None
    task: str | None = None
    time_limit: float | None = None
    random_state: Any = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        counts = {"max_leaves": 1, "max_depth": 0, "min_samples_leaf": 1}
        for name, least in counts.items():
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
                if isinstance(getattr(self, name), np.integer):  # a narrow one would overflow
                    object.__setattr__(self, name, int(getattr(self, name)))
        if not isinstance(self.synthetic, str) or self.synthetic != "auto":
            check_count("synthetic, unless it is 'auto',", self.synthetic, 0)
            object.__setattr__(self, "synthetic", int(self.synthetic))
        check_choice("match", self.match, ("label", "probability"))
        check_choice("criterion", self.criterion, ("auto", "gini", "entropy", "squared_error"))
        check_choice("task", self.task, (None, "classification", "regression"))
        check_number("holdout", self.holdout, "from 0 up to, but not including, 1", lambda x: 0 <= x < 1)
        for name, words, holds in (
            ("fidelity", "above 0 and at most 1", lambda x: 0 < x <= 1),
            ("threshold", "between 0 and 1", lambda x: 0 < x < 1),
            ("time_limit", "of seconds above 0", lambda x: x > 0),
        ):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), words, holds)
        signs = {} if self.monotonic is None else self.monotonic
        if not isinstance(signs, Mapping) or any(np.ndim(sign) or sign not in (1, -1, 0) for sign in signs.values()):
            raise OneTreeError(f"monotonic must map columns to 1 or -1, not {self.monotonic!r}.")
        if self.class_weight is not None and not isinstance(self.class_weight, Mapping):
            check_choice("class_weight, unless it maps classes to weights,", self.class_weight, ("balanced",))
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator | None):
            check_count("random_state", self.random_state, 0)
        threads.thread_count(self.n_jobs)

    @property
    def leaf_limit(self) -> int | None:
        lifted = self.fidelity is not None and isinstance(self.max_leaves, _Default)
        return None if lifted or self.max_leaves is None else int(self.max_leaves)

    @property
    def excluded(self) -> list[Any]:
        if isinstance(self.exclude, Iterable) and not isinstance(self.exclude, str):
            return list(self.exclude)
        return [] if self.exclude is None else [self.exclude]

    @property
    def future_rows(self) -> tuple[Any, Any]:
        """The future's X and y, each None if it was not given."""
        future = self.future
        is_pair = isinstance(future, list) and len(future) == 2 and len(getattr(future[0], "shape", ())) == 2
        if not is_pair and not isinstance(future, tuple):
            return future, None
        if len(future) != 2:
            raise OneTreeError(f"future must be X or (X, y), but it has {len(future)} parts.")
        return future[0], future[1]

    def future_weight(self) -> str | None:
        """A column of weights counts in the future too, if that has it."""
        future, name = self.future_rows[0], self.sample_weight
        return name if future is not None and isinstance(name, str) and name in names_in(future, name) else None

    def seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        state = self.random_state or np.random.default_rng()
        return int.from_bytes(state.bytes(4), "little")

    def record(self) -> dict[str, Any]:
        """The options as plain values that `distill` takes again. Those that hold the user's rows are left out."""
        names = (
            "max_depth fidelity match threshold min_samples_leaf synthetic holdout criterion time_limit random_state"
        )
        values = {name: getattr(self, name) for name in names.split()}
        weights = self.class_weight
        return {
            "max_leaves": self.leaf_limit,
            **{name: None if value is None or value == np.inf else plain(value) for name, value in values.items()},
            "exclude": [plain(name) for name in self.excluded],
            "monotonic": {str(name): int(sign) for name, sign in (self.monotonic or {}).items()},
            "class_weight": {str(k): float(v) for k, v in weights.items()} if isinstance(weights, Mapping) else weights,
        }
