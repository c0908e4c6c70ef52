"""What every library's reader gives: the columns that a model takes, its answers, and its trees."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from onetree.data import frames
from onetree.data.schema import Schema
from onetree.errors import ModelError
from onetree.teachers.ensemble import Link
from onetree.teachers.parts import lineage
from onetree.tree.splits import LEAF

ABOVE_ZERO = float(np.nextafter(0, 1))  # the cut for "margin > 0"


class ReaderError(ModelError):
    """A model should have been readable, and was not. That is our fault or a new version's, so it goes in the notes."""


class SetTest(NamedTuple):
    node: int
    codes: np.ndarray
    go_left: bool  # the side of these codes; every other code takes the other side


@dataclass(eq=False)
class Trees:
    """An `Ensemble` in the making: over the final estimator's own features, with categories as its own codes."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value_row: np.ndarray
    values: np.ndarray
    outputs: np.ndarray
    base: np.ndarray = field(default_factory=lambda: np.zeros(1))
    sets: list[SetTest] = field(default_factory=list)
    link: Link = "identity"
    scale: float = 1.0
    cut: float | None = None
    precision: float = float(np.finfo(np.float64).eps)  # of the model's own sums
    missing_value: float = np.nan  # a number that the model takes for missing
    sparse_zero_is_missing: bool = False
    dense_zero_width: float = 0.0  # in dense rows, numbers no larger than this are read as zero


def join(
    sizes: Sequence[int] | np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    values: np.ndarray,
    n_sums: int = 1,
) -> Trees:
    """Trees from their arrays laid end to end. Children are numbered within their tree, and are negative at leaves.

    `values` has a row per leaf. The trees add to the `n_sums` sums in turn. The arrays may be written to.
    """
    if not len(sizes):
        raise ModelError("it has no trees")
    roots = (np.cumsum(sizes) - sizes).astype(np.int32)
    # Big models make these passes count, so they work in place and use bit masks, which never branch.
    feature, left, right = (np.asarray(array, np.int32) for array in (feature, left, right))
    threshold, is_inner = np.asarray(threshold, float), left >= 0
    offset, leaf_bits = np.repeat(roots, sizes), is_inner.view(np.int8) - np.int8(1)
    left += offset
    right += offset
    for array in (feature, left, right):
        array |= leaf_bits
    threshold.view(np.int64)[:] &= ~leaf_bits
    missing_left = np.asarray(missing_left, bool) & is_inner
    value_row = np.cumsum(~is_inner, dtype=np.int32, out=offset)
    value_row -= 1
    value_row &= leaf_bits
    values = np.ascontiguousarray(values, float).reshape(len(values), -1)
    outputs = (np.arange(len(roots)) % n_sums).astype(np.int32)
    return Trees(roots, feature, threshold, missing_left, left, right, value_row, values, outputs)


def undo_float32(trees: Trees, or_equal: bool = True) -> None:
    """Turn each `float32(x) <= t`, or `< t`, into the `x <= t` that holds for just the same float64 values."""
    inner = np.flatnonzero(trees.feature != LEAF)
    for start in range(0, len(inner), 1 << 15):  # in pieces that stay in the cache
        nodes = inner[start : start + (1 << 15)]
        trees.threshold[nodes] = float32_boundary(trees.threshold[nodes], or_equal)


def float32_boundary(thresholds: np.ndarray, or_equal: bool = True) -> np.ndarray:
    """For each threshold t, the largest float64 x with `float32(x) <= t`, or `< t`."""
    with np.errstate(over="ignore"):
        low = thresholds.astype(np.float32)
        low = np.where(low > thresholds if or_equal else low >= thresholds, np.nextafter(low, -np.inf), low)
        high = np.nextafter(low, np.inf)
    middle = (np.maximum(low.astype(float), -(2.0**128)) + np.minimum(high.astype(float), 2.0**128)) / 2
    # The middle itself rounds to the neighbour whose last bit is 0.
    step = (low.view(np.int32) & 1) * np.where(middle > 0, 1, -1)
    return (middle.view(np.int64) - step).view(float)


def bit_positions(words: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))


class ModelReader:
    """A model of no library that we know. Subclasses say what theirs does differently."""

    takes_numbers = False  # whether every column that is not a declared category must be a number
    is_native = False  # whether it is a boosting library's, which knows pandas best
    gives_logits = False  # whether several numbers for each row are taken as logits, unless the user says otherwise
    schema: Schema | None = None  # where the model has one of ours

    def __init__(self, model: Any) -> None:
        self.model = model

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self.model,)  # without what it has read

    @property
    def is_fitted(self) -> bool:
        """True too where there is no telling."""
        if type(self.model).__module__.partition(".")[0] not in ("sklearn", "xgboost", "lightgbm"):
            return True
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            return not hasattr(self.model, "fit") or check_is_fitted(self.model) is None
        except NotFittedError:
            return False

    @property
    def kind(self) -> str:
        return type(self.model).__name__ if hasattr(self.model, "predict") else "function"

    def names(self, table: Any) -> list[str] | None:
        """The columns that the model was fitted on, spelt as in the table, which may be None."""
        names: Any = getattr(self.model, "feature_names_in_", None)
        given = frames.names_of(table) or []
        if names is not None:
            members = getattr(self.model, "estimators_", ())
            has_lightgbm = isinstance(members, list) and any("lightgbm.LGBMModel" in lineage(m) for m in members[:10])
            return with_spaces(names, given) if has_lightgbm else [str(name) for name in names]
        # Other libraries use these too, some for columns that they derive. So they serve only to order X's columns.
        for attribute in ("feature_names_", "feature_names"):
            names = getattr(self.model, attribute, ())
            if given and np.ndim(names) == 1 and sorted(map(str, names)) == sorted(given):
                return [str(name) for name in names]
        return None

    @property
    def count(self) -> int | None:
        return getattr(self.model, "n_features_in_", None)

    @property
    def steps(self) -> list[Any]:
        """Transformers inside the model, which stand before its trees."""
        return []

    def categories(self, table: Any) -> dict[int, tuple]:
        """The columns that must be pandas categories, each with its values in the order of their codes."""
        return {}

    def plain_categories(self) -> Mapping[int, tuple | None]:
        """The other columns that the model takes for categories, each with the values it is known to tell apart."""
        return {}

    def text_columns(self) -> set[int]:
        """The columns that the model declares as text, so that a file's 07030 must not become 7030."""
        return set(getattr(self.model, "text_columns_", ()))

    @property
    def task(self) -> str | None:
        """None where only the model's answers can tell."""
        with suppress(AttributeError):
            kind = self.model.__sklearn_tags__().estimator_type
            if kind in ("classifier", "regressor"):
                return "classification" if kind == "classifier" else "regression"
        return None if self.classes is None else "classification"

    @property
    def classes(self) -> Any:
        return getattr(self.model, "classes_", None)

    @property
    def has_several_targets(self) -> bool:
        """True where the model says so. Its answers may show it too."""
        return False

    @property
    def predicts_likeliest(self) -> bool:
        """Whether `predict` is known to be the first largest probability, so that one call gives both."""
        return False

    @property
    def cutoff(self) -> float | None:
        """The model's own cut-off on the second class's probability, unless that is the plain one."""
        return None

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.model, "predict_proba")

    def predict(self, rows: Any) -> Any:
        return getattr(self.model, "predict", self.model)(rows)

    def probabilities(self, rows: Any) -> Any:
        return self.model.predict_proba(rows)

    def numbers(self, rows: Any) -> np.ndarray:
        """The rows as the trees see them."""
        table = frames.as_table(rows)
        if not frames.is_pandas(table):
            return np.array(table.toarray() if frames.is_sparse(table) else table, float)
        table = table.copy(deep=False)
        for j, categories in self.categories(table).items():
            codes = as_categories(table.iloc[:, j], categories).cat.codes
            table.isetitem(j, np.where(codes < 0, np.nan, codes))
        return table.to_numpy(float, copy=True, na_value=np.nan)

    @cached_property
    def trees(self) -> Trees:
        """Raises a ModelError that says why, if the model is not a sum of trees."""
        if type(self) is not ModelReader and "predict" in getattr(self.model, "__dict__", ()):
            raise ModelError("its predict has been replaced")
        try:
            return self.read()
        except ModelError:
            raise
        except Exception as error:  # say, from a newer version of the library
            raise ReaderError(f"its trees are stored in an unknown way ({type(error).__name__}: {error})") from error

    def read(self) -> Trees:
        raise ModelError(f"a {self.kind} is not a sum of trees that onetree knows")


def with_spaces(names: Iterable[str], given: list[str]) -> list[str]:
    """LightGBM writes underscores for spaces, and wrappers copy its names. These are spelt as in `given`."""
    spelt = {name.replace(" ", "_"): name for name in given} | {name: name for name in given}
    return [spelt.get(name, str(name)) for name in names]


def as_categories(values: Any, categories: tuple) -> Any:
    """A pandas column with just these categories. Any other value becomes missing."""
    return values.astype("category").cat.set_categories(list(categories))
