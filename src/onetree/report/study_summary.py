"""What a study hands to the report: plain numbers and names, and none of the user's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Trial:
    """One family of models at one setting, with its cross-validated score."""

    family: str
    settings: Mapping[str, Any]
    score: float
    spread: float | None = None  # standard deviation over the folds
    rows: int | None = None  # rows that it was scored with, where a search gives its trials unequal shares
    validation: float | None = None  # its score on the validation rows, where it has one


@dataclass(frozen=True)
class LearningCurve:
    """A model's score on its own training rows and on others, as it is given more rows."""

    name: str
    rows: Sequence[int]
    training: Sequence[float]
    validation: Sequence[float]


@dataclass(frozen=True)
class StudySummary:
    target: str
    metric: str  # as a reader should see it, such as "balanced accuracy"
    leaderboard: Sequence[Trial]  # each family's best, the winner first
    higher_is_better: bool = True
    grid: Sequence[Trial] = ()
    # On the future rows, for the winner, the distilled tree and the direct tree: {name: {metric: score}}.
    comparison: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    curves: Sequence[LearningCurve] = ()
    notes: Sequence[str] = ()  # sentences: what was done to the table, the split, the families left out
    surfaces: Sequence[tuple[str, str]] | None = None  # pairs of columns; None takes those that matter most
