"""The teacher's answers as the learner's targets."""

from collections.abc import Mapping

import numpy as np

from onetree.data.schema import Column, Label
from onetree.distillation.options import Options
from onetree.errors import LimitError, OneTreeError, unknown
from onetree.learn.dtypes import TARGET
from onetree.settings import SETTINGS
from onetree.teachers import Answers

MAX_CLASSES = 1000
MAX_VALUE = 1e70  # the audit takes fourth powers


class TargetEncoder:
    """Turns answers into `TARGET` records, in the same way for real and synthetic rows."""

    def __init__(
        self, real: Answers, classes: tuple[Label, ...] | None, threshold: float | None, options: Options
    ) -> None:
        if classes is not None and len(classes) > MAX_CLASSES:
            raise LimitError(f"There are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. Are they values?")
        self.n_classes = max(2, len(classes or ()))  # the learner treats a scaled value as the share of class 1
        self.soft_targets = classes is None or options.match == "probability"
        self.threshold = threshold
        if real.labels is None:
            assert real.scores is not None
            if options.class_weight is not None or options.criterion in ("gini", "entropy"):
                option = "class_weight" if options.class_weight is not None else f"criterion={options.criterion!r}"
                raise OneTreeError(f"{option} is for classes, but this is regression.")
            if np.abs(real.scores).max() > MAX_VALUE:
                raise LimitError(f"A value to follow is {np.abs(real.scores).max():g}, and the limit is {MAX_VALUE:g}.")
            self.low, self.span = real.scores.min(), float(np.ptp(real.scores)) or 1.0
        elif self.soft_targets and real.scores is None:
            raise OneTreeError("match='probability' needs a model that gives probabilities, and this one does not.")
        self.class_weights = _class_weights(options.class_weight, classes or (), real.labels, self.n_classes)
        if real.labels is not None and self.n_classes == 2 and not self.soft_targets and options.class_weight is None:
            is_rare = np.bincount(real.labels, minlength=2) < SETTINGS.distill.rare_event_share * len(real.labels)
            self.class_weights[is_rare] = SETTINGS.distill.rare_event_weight

    def encode(self, answers: Answers, rng: np.random.Generator) -> np.ndarray:
        """Targets weighted by class. An answer that is none of the classes gets no weight."""
        labels, scores = answers
        if labels is None:
            assert scores is not None
            targets = np.zeros(len(scores), TARGET)
            targets["second"], targets["p_second"], targets["weight"] = 1, (scores[:, 0] - self.low) / self.span, 1
            return targets
        targets = np.zeros(len(labels), TARGET)
        targets["first"] = targets["second"] = labels.clip(0)
        targets["weight"] = np.append(self.class_weights, 0)[labels]
        if scores is None or scores.shape[1] < 2:
            return targets
        rows = np.arange(len(labels))
        own = scores[rows, labels]
        if scores.shape[1] == 2:
            second = 1 - labels.clip(0)
        else:
            rivals = scores.astype(np.float32)
            rivals[rows, labels] = 0
            if self.soft_targets:  # a row holds just one other class. Drawing it by its probability is unbiased
                np.cumsum(rivals, axis=1, out=rivals)
                rivals[:] = rivals > rng.random((len(rows), 1)) * rivals[:, -1:]
            second = rivals.argmax(axis=1)
        targets["second"] = second
        if self.soft_targets:
            targets["p_second"] = 1 - own
            return targets
        # The closer the runner-up, the more it counts. So growth sees a class boundary before any row crosses it.
        odds = scores[rows, second] / np.maximum(own, 1e-300)
        if self.threshold is not None:
            odds *= np.where(labels == 1, self.threshold / (1 - self.threshold), (1 - self.threshold) / self.threshold)
        odds = np.minimum(odds, 1).astype(np.float32) ** 2
        targets["p_second"] = np.where(odds > 1e-4, odds / (1 + odds), 0)
        return targets

    def values(self, shares: np.ndarray) -> np.ndarray:
        """Regression values from the learner's shares of class 1."""
        return self.low + self.span * shares


def _class_weights(option: object, classes: tuple[Label, ...], labels: np.ndarray | None, n_classes: int) -> np.ndarray:
    weights = np.ones(n_classes)
    if option == "balanced" and labels is not None:
        counts = np.bincount(labels.clip(0), minlength=n_classes)
        return np.where(counts, len(labels) / np.count_nonzero(counts) / counts.clip(1), 1)
    for label, weight in option.items() if isinstance(option, Mapping) else ():
        place = Column("class", "category", classes).encode(label)
        if not place >= 0:
            raise unknown("class", label, classes)
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < np.inf:
            raise OneTreeError(f"class_weight must be numbers of 0 or more, but {label!r} has {weight!r}.")
        weights[int(place)] = weight
    if labels is not None and not weights[labels].any():
        raise OneTreeError("class_weight is zero for every class that the model gives.")
    return (weights / weights.max()).clip(1e-4)
