"""The rows that a tree is learned from, with all that is needed to turn the result back into the user's terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from onetree.distillation.binned.coding import Coding, code_matrix
from onetree.distillation.binned.targets import TargetEncoder
from onetree.distillation.inputs.labelled import LabelledRows
from onetree.distillation.options import Options, Stream
from onetree.errors import OneTreeError
from onetree.learn.dtypes import ENTROPY, GINI
from onetree.learn.training_set import TrainingSet
from onetree.teachers import Answers, Ensemble, Teacher
from onetree.tree.storage import MAX_DEPTH

MIN_WEIGHT = 1e-6  # of the heaviest row: the learner's float32 sums would lose a lighter one


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The binned rows, and the way back to their values. It serves trees of any size and under any constraints."""

    rows: LabelledRows  # the real rows
    codes: np.ndarray  # of the real rows, before `coding.for_learner`
    coding: Coding
    encoder: TargetEncoder
    ensemble: Ensemble | None  # the teacher's trees, if they could be read
    has_model: bool  # or else the answers are true labels
    real: TrainingSet  # the real rows alone
    training: TrainingSet  # the real rows, and then any synthetic ones
    fresh_rows: Callable[[int], LabelledRows] | None = None  # gives that many more synthetic rows, to validate on
    vocabularies: dict[str, frozenset[str]] = field(default_factory=dict)  # the words that the model knows, by column

    @property
    def n_synthetic(self) -> int:
        return len(self.training) - len(self.real)

    def values_by_code(self, j: int) -> np.ndarray:
        """What each of the learner's codes in a column stands for in a matrix."""
        values, order = self.coding.bins[j].low, self.coding.category_orders.get(j)
        return values if order is None else values[np.argsort(order)]

    def values(self, j: int) -> np.ndarray:
        """One column of all the training rows, as it stands in a matrix."""
        synthetic = self.values_by_code(j)[self.training.codes[len(self.real) :, j]]
        return np.concatenate([self.rows.matrix[:, j], synthetic])

    def decoded(self, most_cells: int) -> LabelledRows:
        """The training rows, or evenly spaced ones of them, with their weights. Classes come without probabilities."""
        if not self.n_synthetic:
            return replace(self.rows, weights=self.training.targets["weight"].astype(float))
        some = slice(0, None, 1 + len(self.training) * len(self.rows.schema) // most_cells)
        codes, targets = self.training.codes[some], self.training.targets[some]
        matrix = np.array([self.values_by_code(j)[codes[:, j]] for j in range(len(self.rows.schema))]).T
        if self.rows.classes is None:
            answers = Answers(None, self.encoder.values(targets["p_second"].astype(float))[:, None])
        else:
            answers = Answers(targets["first"].astype(np.int32), None)
        return self.rows.other_rows(matrix, answers, targets["weight"].astype(float))


def bin_rows(rows: LabelledRows, teacher: Teacher | None, options: Options) -> TrainingData:
    """The real rows as the learner takes them."""
    ensemble = None if teacher is None else teacher.ensemble
    threshold = options.threshold if teacher is None else teacher.cutoff
    encoder = TargetEncoder(rows.answers, rows.classes, threshold, options)
    will_sample = teacher is not None and options.synthetic != 0
    coarse = not options.effort and options.leaf_limit is not None and not will_sample
    coding, codes = code_matrix(rows.schema, rows.matrix, ensemble, will_sample, options.n_jobs, coarse)
    if (least := options.min_samples_leaf or 0) > len(rows):
        raise OneTreeError(f"min_samples_leaf is {least:,}, but there are only {len(rows):,} rows to fit.")

    targets = encoder.encode(rows.answers, options.rng(Stream.TARGETS))
    targets["weight"] *= rows.weights.clip(MIN_WEIGHT * rows.weights.max())
    targets["real"] = 1
    coding = coding.with_category_orders(codes, targets)
    real = TrainingSet(
        coding.for_learner(codes),
        targets,
        coding.columns,
        coding.cut_prior,
        encoder.n_classes,
        encoder.soft_targets,
        criterion=ENTROPY if options.criterion == "entropy" else GINI,
        max_depth=MAX_DEPTH if options.max_depth is None else min(options.max_depth, MAX_DEPTH),
        min_real_rows=least,
    )
    words = {} if teacher is None else teacher.vocabularies
    return TrainingData(rows, codes, coding, encoder, ensemble, teacher is not None, real, real, vocabularies=words)
