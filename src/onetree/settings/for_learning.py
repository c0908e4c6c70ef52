"""The tuned constants of `learn/`. Those that kernels use are at the top of their own files, for Numba's cache."""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Stage(NamedTuple):
    """One stage of the local search. Its best trees go on to the next."""

    trees: int  # improved side by side
    rounds: int  # each on a new sample of the rows
    rows_per_leaf: int  # in that sample
    top_sweeps: int  # over the largest branches, in each round
    reach: int  # the leaves in those branches
    tries: int = 1  # moves on a branch in one sweep, which spare gathering its rows again


@dataclass(slots=True)
class LearnSettings:
    """How a tree is grown and searched."""

    # The stages for trees up to each size. Small trees gain most from rivals, and large ones from lower branches.
    stages: tuple[tuple[float, tuple[Stage, ...]], ...] = (
        (16, (Stage(6, 4, 600, 4, 64), Stage(2, 4, 1800, 4, 64), Stage(1, 2, 5400, 2, 64))),
        (40, (Stage(4, 8, 400, 3, 64), Stage(2, 4, 1200, 3, 64), Stage(1, 1, 3600, 1, 8, 2))),
        (64, (Stage(2, 8, 300, 2, 64), Stage(1, 3, 800, 2, 16, 2), Stage(1, 2, 2000, 1, 16, 2))),
        (256, (Stage(1, 4, 400, 2, 32, 2), Stage(1, 3, 1000, 1, 16, 3))),
        (math.inf, (Stage(1, 3, 1000, 1, 16),)),
    )
    most_leaves_at_once: int = 64  # a larger tree is grown from a searched one of a quarter of its size
    fewest_sampled_leaves: int = 24  # a smaller tree still gets this many leaves' rows, since its rivals are so close
    start_rows_per_leaf: int = 800  # for the greedy tree that a search begins from
    start_split_rows: int = 4000  # that choose each of its splits
    groups: int = 128  # of like rows, each small enough for the processor's cache
    grouping_rows: int = 10_000  # on which the rough tree that groups them is grown
    most_grouped_bytes: int = 2**28  # grouping copies the rows, which is not worth the memory past this
    final_passes: int = 2  # of TAO on all the rows, or one for a larger tree. Each opens the way for the next,
    final_gain: float = 0.001  # until one gains less than this share of the loss
    final_split_rows: int = 4000  # that choose each test's column then
    fewest_voters: int = 3000  # TAO judges a large node's test on a sample of its rows: at least this many,
    voters_per_split_row: int = 3  # and this many for each that chooses the column, since most rows do not care
    other_columns: int = 4  # that a round may try beside those in use, so that a wide table costs little more

    # One move on a branch.
    move_rows_per_leaf: int = 400  # on which the new branch is made. With fewer, it fits the sample and then fails
    split_rows: int = 300  # that choose one of its splits. TAO mends what so few get wrong
    move_margin: float = 1.02  # a new branch that costs more than this times the old one is not tried on all the rows
    lenience: float = 0.7  # of alpha, for a new branch: a weak leaf may yet come good when the tests are refitted
    borrow_chance: float = 0.15  # of taking the branch from a rival tree
    lift_chance: float = 0.65  # or else, of lifting one of its tests to the top
    lifts_compared: int = 9  # counting a lift is far cheaper than refitting it, so only the best is refitted
    lift_rows_per_leaf: int = 100  # enough to compare them,
    lift_rows: int = 1000  # with this many more

    # The tree for a reader.
    readable_leaves: int = 28  # a printed tree takes two lines a leaf, and this many fill a page
    readable_depth: int = 7  # the most tests that a reader can keep in mind
    readable_stages: tuple[Stage, ...] = Stage(6, 7, 400, 3, 64), Stage(2, 5, 1200, 3, 64), Stage(1, 1, 3600, 1, 8, 2)
    term_gain: float = 0.004  # a term must remove this share of the loss that is left,
    least_term_gain: float = 0.0003  # plus this share of a single leaf's, so that a near-perfect tree stops growing
    chance_rows: float = 20  # a split on noise can remove the squared error of about this many rows,
    chance_errors: float = 0.2  # or about this times the square root of the number of wrong labels
    least_real_rows: float = 0.5  # a term that mends less than this of one real row describes no case that was seen
    most_term_gain: float = 0.02  # of a single leaf's loss: the most that those three ask, for very small tables
    most_empty_share: float = 0.01  # a larger leaf with no real row stays: in a tiny table that is only chance
    row_price: float = 3.5  # in terms: one more test for every row
    column_price: float = 0.3  # in terms: each column in use. Enough to settle a tie, and too little to cost fidelity
    summaries: tuple[tuple[int, float], ...] = ((4, 0.12),)  # 1% of the best 4 leaves' loss counts as 0.12% of all
    rare_class_share: float = 0.25  # of an even share. Among many classes of one size, none is rare
    rare_class_terms: float = 20  # the terms that finding all of a rare class would pay for
    rare_class_splits: int = 8  # for each, in the tree that looks for them alone
    most_rare_classes: int = 6  # the largest ones. A long tail of classes would take every leaf
    larger_leaves: int = 128  # of the tree that shows what was given up
    larger_effort: float = 0.01  # on that tree: too little for a round, so it is grown greedily and then refitted
    trial_rows: int = 50_000  # the most real rows for it, when there are no synthetic ones
