"""The tuned constants of greedy growth and of large trees."""

from dataclasses import dataclass

from onetree.settings.for_learning import Stage


@dataclass(slots=True)
class LargeTreeSettings:
    """How a tree is grown greedily, and how a large one is grown from a searched top."""

    # Greedy growth to a leaf limit.
    spare: float = 2.0  # times the limit: the leaves that pruning chooses from
    crowded_share: float = 0.75  # a branch that would keep more of its leaves than this grows on
    grown_branch_leaves: int = 8  # about the fewest that make a branch worth a task of its own
    split_rows: int = 8_000  # that choose a split

    # Growth from a searched top.
    top_leaves: int = 256  # the largest tree that is searched as a whole
    early_step: int = 2  # each tree on the way has this many times the leaves of the last, up to full_effort_leaves
    step: int = 4  # and this many from there on. Smaller steps give a better tree, but take longer
    searched_branch_leaves: int = 128  # between this and twice as many, so that each round has other branches
    stages: tuple[Stage, ...] = Stage(1, 5, 400, 1, 64), Stage(1, 2, 1000, 1, 64, 2), Stage(1, 1, 2000, 1, 16, 2)
    full_effort_leaves: int = 1024  # past this the rounds fall with the root of the size, since each costs more
    safe_rows_per_leaf: int = 100  # with fewer real rows and no synthetic ones, a tree may overfit,
    validation_share: float = 0.2  # so this share of them first shows how many leaves still help

    # With no limit.
    rows_per_top_leaf: int = 400  # fewer rows get a smaller top
    least_leaf_rows: float = 0.7  # of a mean row's weight: a leaf that gains less seldom meets a new row
