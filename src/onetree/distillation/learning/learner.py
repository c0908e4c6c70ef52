"""From training data to one finished tree of a given size."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from onetree.distillation.binned.added_columns import as_derived, with_derived_columns
from onetree.distillation.binned.long_lists import with_short_lists
from onetree.distillation.binned.training_data import TrainingData
from onetree.distillation.deadline import Deadline
from onetree.distillation.deriving.finding import found_columns, on_bins
from onetree.distillation.deriving.word_columns import word_columns
from onetree.distillation.finishing.assembly import assemble, with_monotonic
from onetree.distillation.finishing.rounding import round_thresholds, with_whole_numbers
from onetree.distillation.finishing.thresholds import place_thresholds
from onetree.distillation.learning.constraints import Constraints
from onetree.distillation.learning.every_row import fit_every_row
from onetree.distillation.learning.from_start import (
    learn_near,
    permitted_part,
    with_empty_leaves_filled,
    with_start_tests,
    with_test_columns,
)
from onetree.distillation.learning.linear_leaves import linear_training_set, term_limits, with_formulas, with_means
from onetree.distillation.options import Options, Stream
from onetree.learn.dtypes import ENTROPY
from onetree.learn.full_growth import grow_fully
from onetree.learn.large_trees import greedy_tree, large_tree, unlimited_tree
from onetree.learn.local_search import search_tree
from onetree.learn.readable import readable_tree
from onetree.learn.training_set import BinnedTree, TrainingSet
from onetree.settings import SETTINGS
from onetree.tree import Tree
from onetree.tree.recoding import in_schema

Learner = Callable[[TrainingSet, int | None, bool, Options, Deadline, BinnedTree | None], BinnedTree]


def learn_tree(
    data: TrainingData,
    leaves: int | None,
    constraints: Constraints,
    options: Options,
    deadline: Deadline,
    learner: Learner | None = None,
) -> Tree:
    """The best tree that we can find with at most that many leaves. `learner` takes the place of `learn_binned`."""
    real, learner = data.rows, learner or learn_binned
    if options.has_auto_size:
        data = with_short_lists(data)
    declared = {column.name for column in constraints.derived}
    words = [column for column in word_columns(data, leaves, options) if column.name not in declared]
    data = with_derived_columns(data, [*constraints.derived, *words], options.n_jobs)
    constraints = constraints.on(data.rows.schema)
    found = found_columns(data, constrained(data, constraints), leaves, options, deadline)
    data = with_derived_columns(data, found.columns, options.n_jobs)
    if options.start is None and found.tree is not None:  # most of the search was done while finding the columns
        hasty = replace(options, effort=SETTINGS.derived.sum_final_effort * options.effort)
        tree = _learn(data, leaves, constraints, on_bins(found.tree, data.coding), hasty, deadline, learner)
    elif options.start is None:
        tree = _learn(data, leaves, constraints, None, options, deadline, learner)
    else:
        start = permitted_part(in_schema(options.start, data.rows.schema, ()), constraints.exclude)
        first, data = len(data.rows.schema), with_test_columns(data, start, options.n_jobs)
        closed = replace(constraints, exclude=[*constraints.exclude, *range(first, len(data.rows.schema))])
        tree = with_start_tests(_learn(data, leaves, closed, start, options, deadline, learner), start)
    tree = with_monotonic(tree, constraints.monotonic, data.training.soft_targets)
    return with_whole_numbers(as_derived(tree, real.schema), real.matrix)


def _learn(
    data: TrainingData,
    leaves: int | None,
    constraints: Constraints,
    start: Tree | BinnedTree | None,
    options: Options,
    deadline: Deadline,
    learner: Learner,
) -> Tree:
    """A tree on the columns of `data`, which to this function are all raw.

    `start` is a user's tree to stay close to, or a binned one that the search only begins from.
    """
    training = constrained(data, constraints)
    is_linear = options.leaf_model == "linear"
    if is_linear:
        training = linear_training_set(training, data, options.leaf_terms, leaves)

    def learn(rows: TrainingSet, first: BinnedTree | None) -> BinnedTree:
        return learner(rows, leaves, data.n_synthetic > 0, options, deadline, first)

    binned = learn_near(training, start, learn) if isinstance(start, Tree) else learn(training, start)
    if options.class_weight is not None and leaves is not None and options.defer is None and not training.soft_targets:
        # A rare class keeps its leaves however little it weighs, unless the user has said what each class is worth.
        root = binned.nodes[0]
        binned = training.prune(binned, SETTINGS.distill.leaf_gain_rows * root["weight"] / root["real"])
    binned = place_thresholds(binned, data.coding)
    is_read = leaves is not None and binned.leaves <= SETTINGS.distill.max_rounded_leaves
    if is_read and data.n_synthetic and not training.min_real_rows:
        binned = round_thresholds(binned, training, data.coding, options.n_jobs)
    if leaves is None and data.rows.classes is not None:
        binned = fit_every_row(binned, data, constraints, options, deadline)
    if not is_linear:
        return assemble(with_empty_leaves_filled(binned), data, options.n_jobs)
    tree = assemble(with_empty_leaves_filled(with_means(binned, data)), data, options.n_jobs)
    return with_formulas(tree, data, term_limits(binned, training, leaves, options), constraints.exclude)


def constrained(data: TrainingData, constraints: Constraints) -> TrainingSet:
    """The training set, with the columns that the tree may test and their directions."""
    columns = constraints.applied_to(data.training.columns)
    columns["allowed"][list(constraints.identifiers)] = False
    return replace(data.training, columns=columns)


def learn_binned(
    training: TrainingSet,
    leaves: int | None,
    has_synthetic: bool,
    options: Options,
    deadline: Deadline,
    start: BinnedTree | None = None,
) -> BinnedTree:
    """Choose the learner, and run it: local search for a small tree, and growth from a searched top for a large one."""
    tuned, limit = SETTINGS.distill, leaves
    rng, n_jobs = options.rng(Stream.SEARCH), options.n_jobs
    if options.has_auto_size:
        return readable_tree(training, rng, n_jobs, deadline.passed, start=start, effort=options.effort)
    if training.max_depth <= tuned.max_searched_depth and (leaves or has_synthetic):
        limit = min(leaves or 2**training.max_depth, 2**training.max_depth)
    effort, out_of_time = options.effort, deadline.passed
    if limit is not None and (start is not None or not effort or limit <= SETTINGS.large.top_leaves):
        if effort or start is not None:
            binned = search_tree(training, limit, rng, n_jobs, out_of_time, start=start, effort=effort)
        else:
            binned = greedy_tree(training, limit, n_jobs, out_of_time)
        return binned if leaves is None else training.prune(binned, _min_leaf_gain(training, binned, limit))
    alpha = _growth_alpha(training) if training.soft_targets and has_synthetic else 0.0
    if limit is not None:
        return large_tree(training, limit, alpha, rng, n_jobs, out_of_time, effort, has_synthetic)
    if not has_synthetic and effort <= 1:  # the plain recipe, whose point is speed
        return grow_fully(training, alpha, n_jobs, out_of_time)
    # Entropy follows the edge of a large pure region better than Gini.
    wants_entropy = options.criterion == "auto" and not training.soft_targets and has_synthetic
    criterion = ENTROPY if wants_entropy else training.criterion
    return unlimited_tree(training, alpha, criterion, rng, n_jobs, out_of_time, effort)


def _growth_alpha(training: TrainingSet) -> float:
    """Soft targets never give a pure leaf, so growth stops where a split gains less than part of one row's loss."""
    tuned = SETTINGS.distill
    part = training.subsample(tuned.growth_pilot_rows, np.random.default_rng(0))[0]
    rough = part.grow(part.single_leaf(), splits=tuned.growth_pilot_splits, sample=tuned.pilot_split_rows // 2)
    return tuned.growth_min_gain * rough.loss / len(part)


def _min_leaf_gain(training: TrainingSet, binned: BinnedTree, leaves: int) -> float:
    """What a leaf must gain to be worth reading. It falls to nothing for trees that are too large to read."""
    tuned, root = SETTINGS.distill, binned.nodes[0]
    of_a_row = 0.0 if training.soft_targets else tuned.leaf_gain_rows * root["weight"] / root["real"]
    gain = min(max(tuned.leaf_gain_share * binned.loss, of_a_row), tuned.max_leaf_gain * root["loss"])
    return gain * min(1, 32 / leaves) ** 2
