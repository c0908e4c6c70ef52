"""The tuned constants of `distillation/`."""

from dataclasses import dataclass


@dataclass(slots=True)
class DistillSettings:
    """How rows are sampled and labelled, and how a learned tree is finished."""

    # The sample of a file or a Dask frame. Synthetic rows do most of the work, so more real ones add little.
    sample_rows: int = 250_000
    sample_rows_per_leaf: int = 200  # a large tree needs more, for its leaves' counts and probabilities
    max_sample_rows: int = 2_000_000  # with the next, this keeps a fit within a laptop's memory
    max_sample_cells: int = 25_000_000
    sample_rows_per_class: int = 2_000  # a rarer class is topped up, or its boundary would rest on a few rows

    # With two classes, counting rows alone gives up half of a rare event. This about evens recall and precision.
    rare_event_share: float = 0.02
    rare_event_weight: float = 2.0

    # synthetic="auto" under a leaf limit: about where fidelity stops improving.
    rows_per_leaf: int = 8_000
    rows_per_leaf_power: float = 0.9  # the leaves of a larger tree need fewer each
    rows_per_real_row: int = 40  # times the root of the leaves: a small table has only so much to tell
    max_searched_rows: float = 1.5e6  # the search subsamples, so more would go unused
    min_synthetic_rows: int = 2_000  # even for the costliest model
    # With no limit, fidelity keeps improving with the rows, so time and memory set these.
    unlimited_rows: float = 4e6
    unlimited_rows_per_real_row: tuple[int, int] = (25, 2_500)  # at least, at most
    # A costly teacher gets fewer rows, so that labelling does not swamp the fit. Costs are in visits to a tree's node.
    work_per_row: int = 5_000  # a row that costs more than this cuts the count in proportion
    unlimited_work: float = 2.4e10  # for each 100,000 real rows
    asking_cost: int = 8_000  # of a row, for a model whose trees cannot be read
    asking_cost_per_class: int = 400
    row_cost: int = 1_000  # of generating a row and learning from it
    row_cost_per_column: int = 40

    # Generating a row. Too little change gives back the real rows, and too much gives rows that never occur.
    redraw_chance: float = 0.4  # that a column takes the value of another row that is like this one
    kept_value_noise: float = 0.42  # in standard deviations of the column's rank among such rows
    redrawn_value_noise: float = 0.25  # less, since the value has moved already
    column_tree_leaf_rows: int = 10  # the fewest such rows: with fewer, a row would mostly draw itself
    column_tree_predictors: int = 20  # keeps the cost linear in the number of columns
    column_tree_classes: int = 16  # rarer categories count as one, since the cost grows with the classes

    # Rows between neighbours. They help only where real rows are dense, and only a tree that resolves their detail.
    neighbours_from_rows: int = 50_000  # their share then grows with the logarithm of the real rows
    neighbours_from_ratio: int = 3  # synthetic rows per real one
    max_neighbour_share: float = 0.85  # the other kind still covers the space between clusters
    neighbours: int = 12  # enough for varied directions, and still near
    neighbour_columns: int = 32  # distances in more columns cost time and say less
    neighbour_tree_rows: int = 50_000  # enough to rank the columns
    neighbour_min_weight: float = 0.05  # so that a column which a rough tree ignores still counts a little
    neighbour_weight_power: float = 0.6  # so that the strongest column does not decide alone
    neighbour_category_distance: float = 0.1  # squared, in ranks: another category is a third of a range away
    step_to_neighbour: float = 0.6  # at most, in distances between neighbours
    step_across: float = 0.3  # off the line to the neighbour, so that rows fill a volume
    step_noise: float = 0.3

    # Importance sampling. Early rounds are small, since they serve mainly to aim the last.
    round_shares: tuple[float, ...] = (0.08, 0.22, 0.7)
    one_round_rows: int = 4_000  # so few rows are not worth a pilot tree
    rare_class_share: float = 0.1  # a rarer class seeds more rows, up to this share or an even one
    max_rare_class_boost: float = 100.0  # or one odd row would seed a tenth of them all
    max_pilot_rows: int = 600_000  # a pilot tree need only be rough
    pilot_rows_per_leaf: int = 50  # enough to estimate a leaf's loss
    pilot_split_rows: int = 2_000  # rows that choose one of its splits
    min_importance: float = 0.25  # a leaf that looks pure may hide a boundary
    max_importance: float = 3.0  # with the least, this bounds the spread of the weights
    importance_power: float = 0.7  # of a leaf's loss over the mean; the root would be best if the pilot were exact

    # Repeats of real rows, which fall just where new rows do.
    even_rows_per_leaf: int = 200  # at this many real rows per leaf, they weigh as much as the synthetic ones
    memorisation_power: int = 4  # steep, so that a model which repeats noisy labels gets next to no repeats
    max_repeat_chance: float = 0.7  # synthetic rows must still place cuts between the real ones

    # Which learner runs.
    max_searched_leaves: int = 2_048  # past this, local search takes too long, and the tree is grown and pruned
    max_searched_depth: int = 8  # a depth limit up to this bounds the leaves enough to search
    growth_pilot_rows: int = 100_000  # a rough tree of this size estimates the loss per row, on soft targets
    growth_pilot_splits: int = 2_000
    growth_min_gain: float = 0.5  # of that loss: a split that gains less only fits one row

    # A leaf of a small tree is dropped unless it gains this much, since nobody would want to read it.
    leaf_gain_share: float = 0.0005  # of the tree's loss
    leaf_gain_rows: float = 0.1  # or of one real row, if that is more
    max_leaf_gain: float = 0.02  # but at most this share of the root's loss, so that a rare class keeps its leaves

    # Rounding thresholds.
    max_rounded_leaves: int = 256  # nobody reads a larger tree
    rounding_loss: float = 0.015  # the share of a tree's loss that all rounding together may add, at the worst
    rounding_rows: int = 2_000  # nearest the cut on each side; the allowed loss is used up well within them

    # fidelity=, and the frontier.
    validation_share: float = 0.2  # of the real rows
    max_validation_rows: int = 50_000  # these measure a fidelity to a few tenths of a point
    min_validation_rows_per_class: int = 10  # a class with fewer is judged on its fitted rows too
    sizes_to_try: tuple[int, ...] = (8, 32, 128, 512)  # pruning fills the gaps, and loses little within a factor of 4
    reweighting_rounds: int = 3  # at each size, while only a class falls short
    max_reweighting: float = 4.0  # in one round: a larger step leaves the other classes behind
    shrinking_rounds: int = 2  # searches at one leaf fewer; a third seldom succeeds
    max_shrunk_leaves: int = 64  # past this, one leaf is not worth a search
    frontier_rows: int = 10_000  # fresh synthetic rows: enough to compare sizes

    # Shares of time_limit after which a step is not begun, so that the search gets the rest.
    last_round_by: float = 0.3
    last_block_by: float = 0.5
    constraint_cost_by: float = 0.7

    # defer=. Costs are those of deferring a row, as a share of a wrong answer's: a leaf pays if it errs less often.
    first_defer_cost: float = 7.0  # times the bound: most answered rows are in far purer leaves than the last one
    max_defer_cost: float = 0.3  # a leaf that is wrong more often than this is no rule to rely on
    max_defer_surcharge: float = 300.0  # how much more a wrong answer may cost on a rare class
    min_defer_variance: float = 1e-12  # for tolerance=0: just above the learner's rounding error
    # Each search's share of the effort, and whether it goes on from the last tree. The first mainly finds the cost,
    # the second finds the tree, and the rest move its tests until the bound is just met. Those of 0.01 cost little.
    defer_steps: tuple[tuple[float, bool], ...] = (
        (0.2, False),
        (1.5, False),
        *[(0.01, True)] * 3,
        (1, True),
        *[(0.01, True)] * 6,
    )
    large_defer_steps: tuple[tuple[float, bool], ...] = ((0.1, False), (1, False))
    max_tuned_leaves: int = 256  # more leaves can meet the bound closely at any cost, by which of them answer
    defer_rounding: float = 0.3  # of the usual allowance: most of such a tree's loss is rows that it could never answer
    aimed_use: float = 0.97  # of the bound: overshooting it costs a whole leaf
    defer_cost_power: float = 1.0  # the disagreement grows about in proportion to the cost
    defer_cost_power_for_values: float = 0.5  # and faster, for a squared error
    max_defer_cost_step: float = 3.0  # a tree with few wrong answers says little about the right cost
    calibration_errors: tuple[int, int] = (100, 1_500)  # rows are drawn to show this many at the bound: least, most
    max_calibration_cells: float = 2e7  # they are held as float64
    defer_confidence: float = 1.645  # standard errors in the upper limit: one-sided 95%
    # See `_caution`. On tables of 300 rows, new rows differed up to twice as often as synthetic ones.
    small_table_caution: tuple[float, float] = (1.5, 0.25)
    unseen_rows_wrong: float = (
        0.5  # one new row in n + 1 is unlike all n real ones, and the tree may miss half of those
    )
    unusual_rows: float = 15.0  # rows with independent columns count as this many real rows: much in a small table only
    min_real_errors: float = 20.0  # real rows must be enough to show this many at the bound, or they confirm nothing
    max_blend_draws: int = 4  # one blend of each row leaves too much to luck, and many more add little that is new
    memorised_ratio: float = 3.0  # real rows that differ this much more than blends show a model that is rough there
    blend_weight: float = 0.35  # where blends differ less than synthetic rows, new rows lay between the two
    hidden_errors_per_leaf: float = 0.6  # real rows that fitting moves to the right side, when they are that many
    prior_leaf_error: float = 0.25  # of one imagined row in a leaf that the search wanted to answer
    defer_real_share: float = 0.35  # of the real rows, set aside to confirm the bound when there are no synthetic ones

    # Identifiers, where neither a column's name nor the form of its values says what it holds.
    few_categories: int = 8  # so few values are categories even in a tiny table
    many_categories: int = 62  # a column named as a category is doubted only past this, if most values occur once
    # Past this many values, it is an identifier if a typical row shares its value with fewer than this many rows.
    identifier_counts: tuple[tuple[int, int], ...] = ((15, 5), (62, 12))

    # Asking the model what it does with a missing value, or without a column.
    probe_rows: int = 500  # enough to see a change in 1% of the answers
    max_stand_ins: int = 17  # values tried in place of a missing one: every way through a tree that people read
    known_missing_loss: float = 0.05  # a tree that is this close to the model on gaps may answer an empty column
    leaning_share: float = 0.05  # of the model's variation: a column that carries less is not worth a warning
