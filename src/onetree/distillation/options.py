"""The options of `distill`, defined and checked once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from numbers import Integral
from typing import Any

import numpy as np

from onetree import threads
from onetree.data.schema import plain
from onetree.errors import LimitError, OneTreeError, check_choice, check_count, check_number
from onetree.settings import SETTINGS
from onetree.tree import Tree

MAX_START_LEAVES = 256  # each of its tests is a column of the training rows
MIN_DEFER = 1e-5  # a smaller bound would take tens of millions of rows to confirm
MAX_LEAF_TERMS = 30  # the search's work grows with the square of this
MAX_EFFORT = 1000


class Stream(IntEnum):
    """Each use of chance has a random stream of its own, so that a change to one stage leaves the others alone."""

    HOLDOUT = 0
    SEED_ORDER = 0
    FRESH_ROWS = 1
    SYNTHETIC_ROWS = 2
    TARGETS = 3
    SEARCH = 4
    VALIDATION = 5
    BLENDS = 6
    MISSING_SIDES = 7
    SHUFFLED_COLUMNS = 8
    UNUSUAL_ROWS = 9
    DERIVED = 10


@dataclass(eq=False, repr=False, kw_only=True)
class OptionFields:
    """Every option, with its default. The estimators inherit these as their parameters, unchecked until `fit`.

    To add one: a field here with its check in `Options`, a documented parameter of `distill`, and an entry in
    `cli/flags.py`. A test holds the three together.
    """

    max_leaves: int | str | None = "auto"
    max_depth: int | None = None
    fidelity: float | None = None
    defer: float | None = None
    tolerance: float | None = None
    match: str = "label"
    threshold: float | None = None
    exclude: Sequence[str | int] | str | None = None
    monotonic: Mapping[Any, int] | None = None
    allow_identifiers: bool = False
    min_samples_leaf: int | None = None
    derived: Mapping[str, str] | str | None = "auto"
    leaf_model: str = "constant"
    leaf_terms: int = 3
    class_names: Mapping[Any, Any] | None = None
    target_name: str | None = None
    labels: Mapping[Any, str] | None = None
    start: Tree | None = None
    synthetic: int | str = "auto"
    holdout: float = 0.15
    groups: Any = None
    future: Any = None
    by: Any = None
    criterion: str = "auto"
    sample_weight: Any = None
    class_weight: Mapping[Any, float] | str | None = None
    task: str | None = None
    output: int | str | None = None
    effort: float = 1
    time_limit: float | None = None
    random_state: Any = 0
    n_jobs: int | None = None


# These hold the user's rows, or do not shape the tree, so a tree's origin leaves them out.
NOT_RECORDED = ("start", "groups", "future", "by", "sample_weight", "task", "output", "n_jobs")


@dataclass(eq=False, repr=False, kw_only=True)
class Options(OptionFields):
    """The options once they are checked. No stage changes them."""

    def __post_init__(self) -> None:
        counts = {"max_depth": 0, "min_samples_leaf": 1}
        if isinstance(self.max_leaves, str):
            if self.max_leaves != "auto":
                raise OneTreeError(f'max_leaves must be "auto", a whole number or None, not {self.max_leaves!r}.')
        else:
            counts["max_leaves"] = 1
        for name, least in counts.items():
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
                if isinstance(getattr(self, name), np.integer):  # a narrow one would overflow
                    setattr(self, name, int(getattr(self, name)))
        if not isinstance(self.synthetic, str) or self.synthetic != "auto":
            check_count("synthetic, unless it is 'auto',", self.synthetic, 0)
            self.synthetic = int(self.synthetic)
        check_choice("match", self.match, ("label", "probability"))
        check_choice("criterion", self.criterion, ("auto", "gini", "entropy", "squared_error"))
        check_choice("task", self.task, (None, "classification", "regression"))
        check_number("effort", self.effort, f"from 0 to {MAX_EFFORT}", lambda x: 0 <= x <= MAX_EFFORT)
        check_number("holdout", self.holdout, "from 0 up to, but not including, 1", lambda x: 0 <= x < 1)
        for name, words, holds in (
            ("fidelity", "above 0 and at most 1", lambda x: 0 < x <= 1),
            ("defer", "between 0 and 1, such as 0.01 for 1%", lambda x: 0 < x < 1),
            ("tolerance", "of 0 or more", lambda x: 0 <= x < np.inf),
            ("threshold", "between 0 and 1", lambda x: 0 < x < 1),
            ("time_limit", "of seconds above 0", lambda x: x > 0),
        ):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), words, holds)
        signs = {} if self.monotonic is None else self.monotonic
        if not isinstance(signs, Mapping) or any(np.ndim(sign) or sign not in (1, -1, 0) for sign in signs.values()):
            raise OneTreeError(f"monotonic must map columns to 1 or -1, not {self.monotonic!r}.")
        if not isinstance(self.derived, Mapping):
            check_choice("derived, unless it maps names to expressions,", self.derived, ("auto", "search", None))
        check_choice("allow_identifiers", self.allow_identifiers, (False, True))
        self._check_defer()
        self._check_leaf_model()
        self._check_start()
        if self.class_weight is not None and not isinstance(self.class_weight, Mapping):
            check_choice("class_weight, unless it maps classes to weights,", self.class_weight, ("balanced",))
        if not isinstance(self.random_state, np.random.RandomState | np.random.Generator | None):
            check_count("random_state", self.random_state, 0)
        if not isinstance(self.target_name, str | None):
            raise OneTreeError(f"target_name must be text, not {self.target_name!r}.")
        threads.thread_count(self.n_jobs)

    def _check_start(self) -> None:
        if self.start is None:
            return
        if not isinstance(self.start, Tree):
            raise OneTreeError(
                f"start must be a Tree, not a {type(self.start).__name__}. Open a file with onetree.load."
            )
        if self.start.n_leaves > MAX_START_LEAVES:
            size = f"start has {self.start.n_leaves:,} leaves, and the limit is {MAX_START_LEAVES}"
            raise LimitError(f"{size}. Use refit, which keeps every test.")
        if self.fidelity is not None or (self.leaf_limit or np.inf) > SETTINGS.distill.max_searched_leaves:
            limit = f'max_leaves="auto" or up to {SETTINGS.distill.max_searched_leaves:,}'
            raise OneTreeError(f"start= needs the search for a tree of one size, so give {limit}, and no fidelity=.")

    def _check_defer(self) -> None:
        if self.defer is None:
            if self.tolerance is not None:
                raise OneTreeError("tolerance says what counts as agreeing for defer=, which was not given.")
            return
        if self.defer < MIN_DEFER:
            raise LimitError(f"defer is {self.defer:g}, and the least that can be confirmed is {MIN_DEFER:g}.")
        if self.fidelity is not None:
            raise OneTreeError(
                "Give defer or fidelity, not both: each sets how far the tree may differ from the model."
            )
        if self.match == "probability":
            raise OneTreeError(
                "defer bounds how often the class differs, so it cannot go with match='probability'. To bound the "
                "error of a probability, distil a function that gives it, with task='regression' and tolerance=."
            )

    def _check_leaf_model(self) -> None:
        check_choice("leaf_model", self.leaf_model, ("constant", "linear"))
        check_count("leaf_terms", self.leaf_terms, 1)
        self.leaf_terms = int(self.leaf_terms)
        if self.leaf_terms > MAX_LEAF_TERMS:
            raise LimitError(f"leaf_terms is {self.leaf_terms:,}, and the limit is {MAX_LEAF_TERMS}.")
        if self.leaf_model == "linear" and any((self.monotonic or {}).values()):
            raise OneTreeError(
                "monotonic cannot be kept with leaf_model='linear', since the answer may jump either way where one "
                "leaf's formula meets the next. Leave out one of the two options."
            )

    @property
    def has_auto_size(self) -> bool:
        """Whether this is the default tree, sized for a reader. With `fidelity`, "auto" leaves the size to that."""
        return self.max_leaves == "auto" and self.fidelity is None

    @property
    def leaf_limit(self) -> int | None:
        if self.max_leaves == "auto":
            return SETTINGS.learn.readable_leaves if self.has_auto_size else None
        return None if self.max_leaves is None else int(self.max_leaves)

    @property
    def excluded(self) -> list[Any]:
        if isinstance(self.exclude, Iterable) and not isinstance(self.exclude, str):
            return list(self.exclude)
        return [] if self.exclude is None else [self.exclude]

    def with_fixed_seed(self) -> "Options":
        """These options with a whole number as `random_state`, drawn from a generator if that is what was given."""
        if isinstance(self.random_state, Integral):
            return replace(self, random_state=int(self.random_state))
        generator = self.random_state or np.random.default_rng()
        return replace(self, random_state=int.from_bytes(generator.bytes(4), "little"))

    def rng(self, stream: Stream, *keys: int) -> np.random.Generator:
        return np.random.default_rng([self.random_state, int(stream), *keys])

    def record(self) -> dict[str, Any]:
        """The options as JSON values that `distill` takes again."""
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name not in NOT_RECORDED}
        values |= {"exclude": self.excluded, "monotonic": self.monotonic or {}}
        return {name: _as_json(value) for name, value in values.items()}


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _as_json(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_as_json(entry) for entry in value]
    return None if value is None or value == np.inf else plain(value)
