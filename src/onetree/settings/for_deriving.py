"""The constants of `derived="auto"` and `derived="search"`."""

from dataclasses import dataclass


@dataclass
class DerivedSettings:
    least_rows: int = 100  # on fewer, a trial says nothing

    # Plain forms. They are tried by default, so the trials are small.
    trial_rows: int = 6_000
    trial_leaves: int = 24  # about the size of the default tree
    dates: int = 4  # the columns that matter most, of which candidates are made
    numbers: int = 7
    shortlist: int = 6  # candidates that get a trial of their own
    most_columns: int = 4  # a reader must learn each one
    term_price: float = 0.002  # of one leaf's loss: lets a small exact tree beat a large exact one
    date_gain: float = 0.05  # the share of the cost that a part of a date must take away
    arithmetic_gain: float = 0.15  # more, since nearly any sum helps a smooth model a little

    # Words.
    word_rows: int = 20_000  # in whose texts words are looked for
    least_word_rows: int = 5  # a rarer word says little about new texts, and may be a name
    word_classes: int = 32  # the commonest, by which words are judged
    tried_words: int = 3_000  # those that say most on their own go to a greedy tree
    words_per_leaf: int = 4  # offered to the search, within the limits below
    fewest_words: int = 32
    most_words: int = 1_000
    word_cells: int = 20_000_000  # words times training rows
    text_synthetic_rows: int = 30_000  # at most, since the model must find the words of each one's text again

    # Weighted sums.
    # Each round's share of the effort, and whether it goes on from the last tree. The last two only turn the slants.
    sum_steps: tuple[tuple[float, bool], ...] = (
        *[(0.25, True)] * 2,
        *[(0.5, False), (0.25, True)] * 2,
        *[(0.01, True)] * 2,
    )
    sum_final_effort: float = 0.25  # for the search on all the rows, where it can go on from the last round's tree
    sum_rows: int = 30_000
    sum_leaves: int = 32  # of the trial trees; the sums at their nodes serve a larger tree too
    sum_nodes: int = 24  # those with the most loss are given a slant
    sum_node_rows: int = 1_500  # that choose it
    sum_least_rows: int = 60
    sum_leaders: int = 3  # the best columns at a node, each tried against every partner
    sum_partners: int = 16  # the columns that matter most in the whole tree
    slopes: int = 12
    least_slope: float = 0.05  # in spreads. A flatter slant is one column, and noise
