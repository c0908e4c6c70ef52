"""Made-up rows: real rows with some columns redrawn to fit the rest.

Each column has a small tree that predicts it from the others. To redraw it, a row goes down that tree and takes the
value of a real row in the same leaf. Numbers then move a little by rank and land on the column's own levels. So
categories, integers, missing values, spikes such as zero, and ties between columns all stay as the data has them.
"""

import numpy as np

from onetree import threads
from onetree.jit import kernel
from onetree.learn.votes import descend
from onetree.learn.levels import Levels
from onetree.learn.problem import Draft, Problem, describe_columns
from onetree.learn.records import MOST_CATEGORIES, TARGET

Array = np.ndarray
P = dict(redraw=0.4, own=0.42, drawn=0.25, leaf=10, y=0)
PREDICTORS = 20  # the most columns that one column's tree looks at
TARGET_CLASSES = 16  # rarer categories count as one while a column's tree is grown
RANKS = 65536
CHUNK = 2048  # rows that share an order of redrawing

DONOR = np.dtype([("rank", "f4"), ("spread", "f4"), ("code", "u2")])


@kernel
def copy_moved(
    donors: Array, picks: Array, table: Array, noise: Array, reach: float, rows: Array, out: Array, j: int
) -> None:
    """out[rows, j] = the picked donors' codes, each moved in rank by its own spread."""
    for i in range(len(rows)):
        donor = donors[picks[i]]
        place = abs(donor.rank + donor.spread * reach * noise[i])
        moved = table[np.uint64(min(min(place, abs(2 - place)) * len(table), len(table) - 1))]
        out[rows[i], j] = moved if donor.spread > 0 else donor.code


class Maker:
    """Makes rows around the real `codes`. Inside, a one-hot group is a single category column."""

    def __init__(
        self,
        codes: Array,
        levels: list[Levels],
        is_category: list[bool],
        groups: list[list[int]],
        fit_rows: int,
        n_jobs: int | None,
    ) -> None:
        grouped = {j for group in groups for j in group}
        self._single = [j for j in range(codes.shape[1]) if j not in grouped]
        self._groups, self._width = groups, codes.shape[1]
        # In a 0/1 column, 1 has the last code.
        self._ones = [np.array([len(levels[j]) - 1 for j in group], np.uint16) for group in groups]
        merged = [
            (codes[:, group] == ones) @ np.arange(1, len(group) + 1) + 1
            for group, ones in zip(groups, self._ones, strict=True)
        ]
        self._rows = (
            np.ascontiguousarray(np.column_stack([codes[:, self._single], *merged]), np.uint16) if groups else codes
        )
        counts = [levels[j].counts for j in self._single] + [np.bincount(column) for column in merged]
        self._copied = [is_category[j] or np.count_nonzero(levels[j].counts[1:]) <= 2 for j in self._single] + [
            True
        ] * len(groups)
        self._ranks = [_ranks(count) for count in counts]
        is_set = [
            copied and len(count) <= MOST_CATEGORIES + 1 for copied, count in zip(self._copied, counts, strict=True)
        ]
        self._columns = describe_columns(is_set, [np.zeros(len(count), int) for count in counts])
        self._sample = self._rows[np.linspace(0, len(codes) - 1, min(fit_rows, len(codes))).astype(int)]
        self._predictors = self._choose_predictors()
        self._models = threads.run(self._fit_column, range(len(counts)), n_jobs)
        self._noise = np.random.default_rng(0).standard_normal(1 << 18, np.float32)

    def make(self, seeds: Array, rng: np.random.Generator) -> Array:
        """A row around each of these real rows, in the inner form that `expand` undoes."""
        out, every = self._rows.take(seeds, axis=0), np.arange(len(seeds), dtype=np.uint32)
        seeds = seeds.astype(np.uint32)

        def noise(count: int) -> Array:
            return self._noise[rng.integers(len(self._noise) - count) :]

        for j, (_, _, donors) in enumerate(self._models):
            if not self._copied[j]:
                copy_moved(donors, seeds, self._ranks[j][1], noise(len(out)), P["own"], every, out, j)
        for j in rng.permutation(len(self._models)).tolist():
            tree, members, donors = self._models[j]
            rows = every[rng.random(len(out), np.float32) < P["redraw"]]
            ends = np.zeros(len(rows), np.uint32)
            descend(tree, out, rows, ends)
            start = tree["start"][ends]
            picks = members[start + rng.integers(2**30, size=len(rows), dtype=np.int32) % (tree["end"][ends] - start)]
            copy_moved(donors, picks, self._ranks[j][1], noise(len(rows)), P["drawn"], rows, out, j)
        return self._expand(out)

    def _expand(self, rows: Array) -> Array:
        if not self._groups:
            return rows
        out = np.ones((len(rows), self._width), np.uint16)
        out[:, self._single] = rows[:, : len(self._single)]
        for place, (group, ones) in enumerate(zip(self._groups, self._ones, strict=True), len(self._single)):
            on = np.flatnonzero(rows[:, place] > 1)
            member = rows[on, place] - 2
            out[on, np.array(group)[member]] = ones[member]
        return out

    def _choose_predictors(self) -> list[Array]:
        d = self._rows.shape[1]
        if d <= PREDICTORS + 4:
            return [np.delete(np.arange(d), j) for j in range(d)]
        sample = self._sample[:: 1 + len(self._sample) // 4000]
        # Whole numbers make the products exact, whatever order the sums are taken in.
        ranks = np.column_stack([(rank[sample[:, j]] * 255).round() for j, (rank, _) in enumerate(self._ranks)])
        ranks -= ranks.mean(axis=0).round()
        products = ranks.T @ ranks
        closeness = np.abs(products) / np.sqrt(1 + products.diagonal())
        np.fill_diagonal(closeness, -1)
        return list(np.argsort(-closeness, axis=1, kind="stable")[:, :PREDICTORS])

    def _fit_column(self, j: int) -> tuple[Array, Array, Array]:
        """The column's tree, the real rows in the order of its leaves, and each real row as a donor."""
        rank, others = self._ranks[j][0], self._predictors[j]
        targets, classes = np.zeros(len(self._sample), TARGET), 2
        targets["weight"] = targets["real"] = 1
        if self._copied[j]:
            places = np.argsort(np.argsort(-np.bincount(self._sample[:, j]), kind="stable")).clip(
                max=TARGET_CLASSES - 1
            )
            targets["first"] = targets["second"] = places[self._sample[:, j]]
            classes = max(2, int(targets["first"].max()) + 1)
        else:
            targets["second"], targets["share"] = 1, rank[self._sample[:, j]]
        columns, marks = self._columns
        problem = Problem(
            self._sample.take(others, axis=1), targets, columns[others], marks, classes, smooth=True, min_real=P["leaf"]
        )
        tree = problem.trim(problem.develop(problem.stump(), splits=len(problem))).nodes
        inner = tree["feature"] >= 0
        tree["feature"][inner] = others[tree["feature"][inner]]

        ends = np.zeros(len(self._rows), np.uint32)
        descend(tree, self._rows, np.arange(len(ends), dtype=np.uint32), ends)
        sizes = np.bincount(ends, minlength=len(tree))
        tree["end"] = np.cumsum(sizes)
        tree["start"] = tree["end"] - sizes
        donors, codes = np.zeros(len(ends), DONOR), self._rows[:, j]
        donors["code"], donors["rank"] = codes, rank[codes].clip(0)
        if not self._copied[j]:
            spread = np.sqrt(tree["loss"] / tree["weight"] / 2)
            donors["spread"] = spread[ends] * (codes > 0)
        return tree, np.argsort(ends.astype(np.min_scalar_type(len(tree))), kind="stable").astype(np.uint32), donors


def _ranks(counts: Array) -> tuple[Array, Array]:
    """Each code's middle rank in [0, 1], with missing just below, and the code at each of many even ranks."""
    seen = np.flatnonzero(counts[1:])
    if not len(seen):
        return np.zeros(len(counts)), np.zeros(1, np.uint16)
    # A level that no row has shares one row's worth with the nearest that some row has.
    owner = seen[np.searchsorted((seen[:-1] + seen[1:]) / 2, np.arange(len(counts) - 1))]
    mass = 1 / np.bincount(owner)[owner] + np.maximum(counts[1:] - 1, 0)
    top = np.cumsum(mass) / mass.sum()
    size = min(RANKS, 8 * int(counts.sum()))
    table = np.searchsorted(top[:-1], (np.arange(size) + 0.5) / size) + 1
    return np.append(-0.1, top - mass / mass.sum() / 2), table.astype(np.uint16)
