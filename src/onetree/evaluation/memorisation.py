"""Whether a model was trained on some rows. If so, it is surer of them than of their blends."""

import math
from typing import TYPE_CHECKING, Literal

import numpy as np

from onetree.evaluation import intervals
from onetree.settings import SETTINGS

if TYPE_CHECKING:
    from onetree.teachers import Answers

Memorisation = Literal["none", "possible", "clear"]


def confidence(answers: "Answers") -> np.ndarray:
    """How sure the model is of each answer. Values and bare labels count as certain."""
    labels, scores = answers
    if scores is None:
        assert labels is not None
        return np.ones(len(labels))
    return np.ones(len(scores)) if labels is None else scores.max(axis=1)


def memorisation(own: np.ndarray, blended: np.ndarray, rows: np.ndarray, effective_rows: float) -> Memorisation:
    """From the model's confidence on rows and on blends. `rows` has the row that each blend stands for."""
    counts = np.bincount(rows)
    gaps = np.bincount(rows, own[rows] - blended)[counts > 0] / counts[counts > 0]
    if not gaps.any():  # a model that is always certain gives nothing away
        return "possible"
    if gaps.mean() * math.sqrt(min(effective_rows, len(gaps))) <= intervals.Z * gaps.std():
        return "none"
    return "clear" if gaps.mean() > SETTINGS.audit.clear_memorisation * gaps.std() else "possible"
