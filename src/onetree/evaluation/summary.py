"""`Audit` and its parts. They hold summaries, never rows. A figure that the rows cannot give is None."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from onetree import atomic
from onetree.data.schema import Label
from onetree.errors import OneTreeError
from onetree.evaluation import records

Interval = tuple[float, float]  # 95%
Source = Literal["holdout", "future", "test", "given"]
Matrix = tuple[tuple[float, ...], ...]
CLASS_ALLOWANCE = 10  # in a deferring tree, this many times `defer` of a class's rows may get a wrong answer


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
    # In a deferring tree: the share of this class's rows that it answers. `agreement` is then on those rows alone.
    answered: float | None = None
    answered_interval: Interval | None = None

    @property
    def wrong(self) -> float:
        """The share of all of this class's rows that get another class for an answer."""
        return 0.0 if self.agreement is None else (1 - self.agreement) * (1 if self.answered is None else self.answered)


@dataclass(frozen=True)
class Outcome:
    """What truly happened in a leaf or a segment, beside what the model expected there."""

    rows: int  # that have a true label
    label: Label | None  # the class whose rate this is: the second of two, or else the tree's. None for a mean
    observed: float
    interval: Interval | None
    model: float  # its mean probability or value on these rows; with no model, the one that the tree has kept
    model_is_off: bool  # the gap is large, and significant after a Bonferroni correction for the number of leaves


@dataclass(frozen=True)
class LeafAgreement:
    leaf: int
    rows: int
    share: float  # of the audited rows, unweighted
    fitted_share: float | None  # of the rows that the tree was fitted on
    agreement: float | None  # for classes, or within a deferring tree's tolerance; None where the leaf defers
    interval: Interval | None
    error: float | None  # regression only: root mean squared distance from the model
    node: int | None = None  # the number that a printed tree shows; `leaf` is the one that `Tree.apply` gives
    outcome: Outcome | None = None
    # These describe the model's answers in the leaf, for trees of up to 4,096 leaves.
    weight: float | None = None  # the leaf's share of the audited rows' weight
    model_classes: tuple[tuple[float, float], ...] = ()  # (position of a class, its share of the leaf's weight)
    model_mean: float | None = None
    model_sd: float | None = None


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
class ColumnCheck:
    """A column that the tree reads, as it stands in the audited rows."""

    name: str
    missing: int  # rows
    missing_is_new: bool  # there are some, and the fit had none
    unseen: int  # rows with a category that the fit did not have
    moved: float | None  # the share of rows that the tests on this column send otherwise than at the fit
    by_chance: float | None  # what `moved` would be, on average, had nothing changed
    loose: int = 0  # rows whose value matched only loosely, such as in another case


@dataclass(frozen=True)
class Segment:
    name: Label | None  # None: the value is missing
    rows: int
    fidelity: float | None
    interval: Interval | None
    drift: Drift | None = None  # only in audits from version 0.1, where it is against all rows of the fit
    baseline: float | None = None  # the fidelity of the one answer that is best in this segment
    per_class: tuple[ClassAgreement, ...] = ()  # the classes that the model or the tree gives here
    answered: float | None = None  # the share of rows, in a deferring tree
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Deferral:
    """How many rows a deferring tree answers, and whether it keeps its bound on them."""

    rows: int  # answered
    answered: float  # their share
    interval: Interval
    bound: float | None  # `defer`: the most that it may differ from the model on them. None in a tree written by hand
    tolerance: float | None  # regression: how far off a value may be and still agree
    # "holds" and "broken" are beyond chance. "too few rows": not even full agreement on them would confirm the bound.
    verdict: Literal["holds", "broken", "unconfirmed", "too few rows", "not tested"]
    rows_needed: int | None  # answered rows in full agreement that would confirm it
    curve: tuple[tuple[float, float], ...] = ()  # (share answered, agreement) on the fit's validation rows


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
    rows: int  # that have a true label; for a deferring tree, those of them that it answers
    model: Performance | None  # None in an audit with no model
    tree: Performance
    other_rows: int = 0  # whose true label is none of the classes, so that model and tree are both wrong
    given_up: float | None = None  # the model's accuracy, or R², less the tree's
    given_up_interval: Interval | None = None


@dataclass(frozen=True, repr=False)
class Audit:
    """How far a tree follows its model on some rows, and what else those rows show.

    `onetree.audit` makes one, and `Tree.audit` is the one that `distill` made. `print` gives it as text. It holds
    summaries and no rows, and a figure that the rows cannot give is None.

    Attributes
    ----------
    fidelity, interval : float, (float, float)
        The share of rows on which tree and model give the same class, or R² against the model's values, and its 95%
        interval. For a deferring tree it is the agreement on the rows that it answers.
    baseline : float
        The fidelity of the best tree with one leaf.
    estimated, plain, blended : bool, Estimate, Estimate
        For held-out rows: whether the figures come from blends, the plain count, and the estimate from blends.
    per_class, per_leaf, segments, columns : tuple
        The same for each class of the model's, each leaf and each value of `by`, and checks on each column.
    deferral : Deferral
        The share of rows that a deferring tree answers, and whether its bound holds.
    scores, drift, truth
        Probabilities or values against the model's, change since the fit, and scores against true labels.

    Examples
    --------
    >>> import numpy as np, onetree
    >>> X = np.random.default_rng(0).integers(10, size=(1000, 2))
    >>> tree = onetree.distill(lambda rows: rows[:, 0] > 4, X, synthetic=0)
    >>> tree.audit.fidelity, tree.audit.rows
    (1.0, 150)
    """

    task: Literal["classification", "regression"]
    source: Source
    rows: int
    fidelity: float | None
    interval: Interval | None
    baseline: float | None  # None only in an audit with no model
    effective_rows: float  # fewer than `rows` where weights are uneven, or rows are duplicates or come in groups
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
    warnings: tuple[str, ...] = ()  # printed before the figures, since they change what those mean
    deferral: Deferral | None = None
    columns: tuple[ColumnCheck, ...] = ()

    @property
    def has_model(self) -> bool:
        """Whether the tree was compared with a model. Otherwise there is no `fidelity`."""
        return self.baseline is not None

    @property
    def is_share(self) -> bool:
        """Whether `fidelity` is a share of rows. Otherwise it is R²."""
        return self.task == "classification" or (self.deferral is not None and self.deferral.tolerance is not None)

    @property
    def worst(self) -> float | None:
        """The least of the fidelity and the agreement on each class that the model predicts.

        In a deferring tree a class counts as it does in the bound: by a tenth of its share of wrong answers.
        """
        if not self.has_model:
            return None
        if self.other_rows or self.fidelity is None:
            return 0.0
        if self.deferral:
            return min([self.fidelity, *(1 - c.wrong / CLASS_ALLOWANCE for c in self.per_class)])
        return min([self.fidelity, *(c.agreement for c in self.per_class if c.agreement is not None)])

    @property
    def rarest(self) -> ClassAgreement | None:
        """The class that the model predicts least, of those that it predicts at all."""
        return min((c for c in self.per_class if c.agreement is not None), key=lambda c: c.share, default=None)

    def to_dict(self) -> dict[str, Any]:
        """Every figure as plain values.

        Returns
        -------
        dict
            What `audit.json` holds.

        Examples
        --------
        >>> Audit("regression", "given", 100, 0.9, (0.8, 0.95), 0.0, 100.0).to_dict()["interval"]
        [0.8, 0.95]
        """
        return records.dump(self)

    @classmethod
    def from_dict(cls, record: Any) -> "Audit":
        """Build an audit from plain values, checking each.

        Parameters
        ----------
        record : dict
            What `to_dict` gave, or `json.load` read from `audit.json`.

        Returns
        -------
        Audit

        Examples
        --------
        >>> audit = Audit("regression", "given", 100, 0.9, (0.8, 0.95), 0.0, 100.0)
        >>> Audit.from_dict(audit.to_dict()) == audit
        True
        """
        try:
            return records.reader(cls)(record)
        except ValueError as error:
            raise OneTreeError(f"The saved audit is damaged: {error}.") from None

    def to_json(self) -> str:
        """Every figure as JSON.

        Returns
        -------
        str

        Examples
        --------
        >>> json.loads(Audit("regression", "given", 100, 0.9, (0.8, 0.95), 0.0, 100.0).to_json())["fidelity"]
        0.9
        """
        return json.dumps(self.to_dict(), allow_nan=False, indent=1) + "\n"

    def save(self, path: atomic.StrPath) -> None:
        """Write `to_json()` to a file, whole or not at all.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Audit("regression", "given", 100, 0.9, (0.8, 0.95), 0.0, 100.0).save(f"{folder}/audit.json")
        """
        atomic.write(path, self.to_json())

    def __str__(self) -> str:
        from onetree.evaluation.printout import describe

        return describe(self)

    __repr__ = __str__


def load_audit(path: atomic.StrPath) -> Audit:
    """Read what `Audit.save` wrote."""
    try:
        return Audit.from_dict(json.loads(Path(path).read_bytes()))
    except (json.JSONDecodeError, UnicodeError, RecursionError):
        raise OneTreeError(f"{path} is not an audit as JSON. Make one with onetree audit --json.") from None
