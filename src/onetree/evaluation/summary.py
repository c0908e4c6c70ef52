"""`Audit` and its parts. They hold summaries, never rows. A figure that the rows cannot give is None."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from onetree import atomic
from onetree.data.schema import Label
from onetree.errors import OneTreeError
from onetree.evaluation import records

Interval = tuple[float, float]  # 95%
Source = Literal["holdout", "future", "given"]
Matrix = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Estimate:
    fidelity: float
    interval: Interval


@dataclass(frozen=True)
class ClassAgreement:
    label: Label
    rows: int  # on which the model gives this class
    share: float  # of all rows, or of their weight
    agreement: float | None  # recall against the model: the share of those rows on which the tree gives it too
    interval: Interval | None
    tree_rows: int  # on which the tree gives this class
    precision: float | None  # the share of those rows on which the model gives it too
    precision_interval: Interval | None


@dataclass(frozen=True)
class LeafAgreement:
    leaf: int
    rows: int
    share: float  # of the audited rows, unweighted
    fitted_share: float | None  # of the rows that the tree was fitted on
    agreement: float | None  # classification only
    interval: Interval | None
    error: float | None  # regression only: root mean squared distance from the model


@dataclass(frozen=True)
class ScoreAgreement:
    """The tree's probabilities or values against the model's. With many classes, means over the classes."""

    mae: float
    rmse: float
    rank_correlation: float | None  # Spearman's
    top_overlap: tuple[tuple[float, float], ...]  # (k, share of the model's top k that is in the tree's), k a share


@dataclass(frozen=True)
class Drift:
    """How the leaves' shares of the rows differ from those at the fit."""

    moved: float  # the share of rows that would have to change leaf to restore them
    by_chance: float  # what `moved` would be, on average, had nothing changed
    psi: float  # population stability index


@dataclass(frozen=True)
class Segment:
    name: Label | None  # None: the value is missing
    rows: int
    fidelity: float
    interval: Interval
    drift: Drift | None


@dataclass(frozen=True)
class ClassScore:
    label: Label
    rows: int  # whose true label this is
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass(frozen=True)
class CalibrationBin:
    share: float
    predicted: float  # mean probability of the second class
    observed: float


@dataclass(frozen=True)
class Performance:
    """The model's or the tree's scores against true labels."""

    accuracy: float | None = None
    per_class: tuple[ClassScore, ...] = ()
    confusion: Matrix = ()  # [true class][predicted class]: rows, or their weight
    auc: float | None = None  # with many classes, the mean of each against the rest; likewise pr_auc
    pr_auc: float | None = None  # average precision
    brier: float | None = None
    calibration: tuple[CalibrationBin, ...] = ()  # two classes only: up to ten bins of about equal weight
    calibration_error: float | None = None
    mse: float | None = None
    mae: float | None = None
    r2: float | None = None


@dataclass(frozen=True)
class Truth:
    rows: int  # that have a true label
    model: Performance
    tree: Performance


@dataclass(frozen=True, repr=False)
class Audit:
    """How far a tree follows its model: the share of rows with the same class, or R² against the model's values."""

    task: Literal["classification", "regression"]
    source: Source
    rows: int
    fidelity: float
    interval: Interval
    baseline: float  # the fidelity of the best tree with one leaf
    effective_rows: float  # fewer than `rows` where weights are uneven
    weighted: bool = False
    focus: Literal["agreement", "rare", "scores"] = "agreement"  # what a reader should see first
    threshold: float | None = None
    # With source "holdout" both figures are kept. If `estimated`, every figure of agreement is from the blended rows.
    estimated: bool = False
    plain: Estimate | None = None
    blended: Estimate | None = None
    per_class: tuple[ClassAgreement, ...] = ()
    other_rows: int = 0  # on which the model gives a class that the tree does not have
    confusion: Matrix = ()  # [model's class][tree's class]: rows, or their weight
    per_leaf: tuple[LeafAgreement, ...] = ()  # past 4,096 leaves, only those that a row reached
    scores: ScoreAgreement | None = None
    drift: Drift | None = None
    by: str | None = None
    segments: tuple[Segment, ...] = ()
    truth: Truth | None = None
    notes: tuple[str, ...] = ()

    @property
    def worst(self) -> float:
        """The least of the fidelity and the agreement on each class that the model predicts."""
        shares = [c.agreement for c in self.per_class if c.agreement is not None]
        return 0.0 if self.other_rows else min([self.fidelity, *shares])

    @property
    def rarest(self) -> ClassAgreement | None:
        """The class that the model predicts least, of those that it predicts at all."""
        return min((c for c in self.per_class if c.agreement is not None), key=lambda c: c.share, default=None)

    def to_dict(self) -> dict[str, Any]:
        return records.dump(self)

    @classmethod
    def from_dict(cls, record: Any) -> "Audit":
        try:
            return records.reader(cls)(record)
        except ValueError as error:
            raise OneTreeError(f"The saved audit is damaged: {error}.") from None

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False, indent=1) + "\n"

    def save(self, path: atomic.StrPath) -> None:
        atomic.write(path, self.to_json())

    def __str__(self) -> str:
        from onetree.evaluation.text import describe

        return describe(self)

    __repr__ = __str__
