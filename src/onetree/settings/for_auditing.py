"""The tuned constants of `evaluation/` and `study/`."""

from dataclasses import dataclass


@dataclass(slots=True)
class AuditSettings:
    """How rows are held out and blended, and what an audit points out."""

    # Equal rows are separate cases, not duplicates, if chance alone would give this many of them. Holding out all of
    # them would hide a whole region from the fit, although new rows will fall there too.
    chance_repeats: float = 5.0
    # So are equal rows that fill this share of the table, such as the row of all zeros, if there are at least ten.
    common_row_share: float = 0.04
    # In a column with more values than this, a value that no other row has is a measurement, and repeats by no chance.
    discrete_values: int = 100
    # A future row that equals a row of X is a duplicate only if chance would give fewer than this many in X.
    chance_matches: float = 0.01

    # A blend's partner is one of this many nearest rows. From 2 to 5 the error was the same; more blur local structure.
    neighbours: int = 3
    # Blends wanted in all, and the most per row. More no longer lower the error of the estimate.
    blends: int = 3_000
    blends_per_row: int = 8
    # The estimate from the blends of n rows errs like a plain count of 1 / (1 / (2 n) + 1 / 1000) rows. Averaging
    # several blends removes about half of the variance, and their bias does not shrink with n.
    blend_gain: float = 2.0
    blend_worth: float = 1_000.0
    # A forest's memory of a row still reaches its blends. They read low by about this part of their gain on the plain
    # count, so the top of their interval is raised by it. The estimate itself is left to err low.
    blend_residue: float = 0.15
    # How much surer a model must be of rows than of their blends, in standard deviations, to have clearly memorised
    # them. With several close classes, blends can be up to about 0.35 less sure than rows that are new to the model.
    clear_memorisation: float = 0.5

    # A class is rare below this part of an even share: 5% with two classes.
    rare_class: float = 0.1
    # The model is called wrong in a leaf only if it is off by this many standard deviations of the outcome. With
    # enough rows every leaf differs beyond chance, and most of those gaps change no decision.
    material_gap: float = 0.1
    # Nor on fewer rows than this. One row refutes a probability of 100%, and tells a reader nothing.
    rows_to_blame: int = 10


@dataclass(slots=True)
class FitSettings:
    """How `fit` saves work in its search, and when it splits by date."""

    # No setting is dropped until it has been scored on this many rows, with this many outside the commonest class.
    rows_to_drop: int = 300
    rare_rows_to_drop: int = 50
    # No further fold is scored once this many rows have been. Two settings that still tie differ by about 0.1 points.
    rows_to_choose: int = 50_000
    rare_rows_to_choose: int = 2_000
    # The smallest sample that settings are tried on first. Smaller ones favour shallow models too much.
    sample_rows: int = 15_000
    rare_sample_rows: int = 200

    # The winner leans on a date if shuffling that column raises its squared error by this share.
    date_reliance: float = 0.05
