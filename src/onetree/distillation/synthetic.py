"""Made-up rows: real rows with some columns redrawn to fit the rest.

Each column has a small tree that predicts it from the others. To redraw it, a row takes the value of another real row
in the same leaf. Numbers then move a little by rank and land on the column's own levels. So categories, integers,
missing values, spikes such as zero, and ties between columns all stay as the data has them.
"""

import numpy as np

from onetree import threads
from onetree.jit import kernel
from onetree.learn.levels import Levels
from onetree.learn.problem import Problem, describe_columns
from onetree.learn.records import MOST_CATEGORIES, TARGET
from onetree.learn.votes import descend

Array = np.ndarray
u64 = np.uint64
P = dict(redraw=0.4, own=0.42, drawn=0.25, leaf=10, vary=0.0)
PREDICTORS = 20  # the most columns that one column's tree looks at
TARGET_CLASSES = 16  # rarer categories count as one while a column's tree is grown
RANKS = 65536

# A leaf of a column's tree: where its rows' codes stand among the donors, and how far apart their ranks are.
POOL = np.dtype([("start", "u4"), ("size", "u4"), ("spread", "f4")])


@kernel
def redraw(
    rows: Array, homes: Array, pools: Array, donors: Array, ranks: Array, tables: Array, starts: Array, seeds: Array, state: int, p: Array, out: Array
) -> None:
    """A row around each seed. `starts[j]` says where column j begins in `ranks` and in `tables`, and its table's size."""
    x = u64(state)
    for i in range(len(seeds)):
        seed = u64(seeds[i])
        x = x * u64(6364136223846793005) + u64(1442695040888963407)
        scale = np.float32(1 + p[3] * (np.float32(x >> u64(54)) / 512 - 1))
        chance = u64(1024 * p[0] * scale)
        for j in range(rows.shape[1]):
            x = x * u64(6364136223846793005) + u64(1442695040888963407)
            bits = x ^ (x >> u64(32))
            pool, drawn = pools[homes[seed, j]], (bits >> u64(54)) < chance
            donor, own = donors[pool.start + ((bits & u64(0xFFFFFF)) * u64(pool.size) >> u64(24))], rows[seed, j]
            code = donor if drawn else own
            # Three uniform draws add up to nearly a bell curve of variance 1.
            bell = np.float32((bits >> u64(44) & u64(1023)) + (bits >> u64(34) & u64(1023)) + (bits >> u64(24) & u64(1023)))
            reach = (p[2] if drawn else p[1] * scale) * pool.spread * (bell - np.float32(1534.5)) / np.float32(512)
            place, size = abs(ranks[starts[j, 0] + code] + reach), np.float32(starts[j, 2])
            place = min(min(place, abs(np.float32(2) - place)) * size, size - np.float32(1))
            moved = tables[starts[j, 1] + np.uint32(place)]
            out[i, j] = moved if (code > 0) & (pool.spread > 0) else code


class Maker:
    """Makes rows around the real `codes`. Inside, a one-hot group is a single category column."""

    def __init__(
        self, codes: Array, levels: list[Levels], is_category: list[bool], groups: list[list[int]], fit_rows: int, n_jobs: int | None
    ) -> None:
        grouped = {j for group in groups for j in group}
        self._single = [j for j in range(codes.shape[1]) if j not in grouped]
        self._groups, self._width = groups, codes.shape[1]
        # In a 0/1 column, 1 has the last code.
        self._ones = [np.array([len(levels[j]) - 1 for j in group], np.uint16) for group in groups]
        merged = [
            np.where((on := codes[:, group] == ones).any(axis=1), on.argmax(axis=1) + 2, 1).astype(np.uint16)
            for group, ones in zip(groups, self._ones, strict=True)
        ]
        self._rows = np.ascontiguousarray(np.column_stack([codes[:, self._single], *merged])) if groups else codes
        counts = [levels[j].counts for j in self._single] + [np.bincount(column) for column in merged]
        unordered = [is_category[j] or np.count_nonzero(levels[j].counts[1:]) <= 2 for j in self._single]
        unordered += [True] * len(groups)
        ranks, tables = zip(*map(_ranks, counts), strict=True)

        is_set = [own and len(count) <= MOST_CATEGORIES + 1 for own, count in zip(unordered, counts, strict=True)]
        columns, marks = describe_columns(is_set, [np.zeros(len(count), int) for count in counts])
        sample = self._rows[np.linspace(0, len(codes) - 1, min(fit_rows, len(codes))).astype(int)]
        predictors = _choose_predictors(sample, ranks)

        def fit(j: int) -> tuple[Array, Array, Array]:
            targets, others = _column_targets(sample[:, j], None if unordered[j] else ranks[j]), predictors[j]
            classes = max(2, int(targets["first"].max()) + 1)
            rows = sample.take(others, axis=1)
            problem = Problem(rows, targets, columns[others], marks, classes, smooth=True, min_real=P["leaf"])
            tree = problem.develop(problem.stump(), splits=len(problem) // P["leaf"]).nodes
            tree["feature"][tree["feature"] >= 0] = others[tree["feature"][tree["feature"] >= 0]]
            homes = np.zeros(len(codes), np.uint32)
            descend(tree, self._rows, np.arange(len(codes), dtype=np.uint32), homes)
            pools = np.zeros(len(tree), POOL)
            pools["size"] = np.bincount(homes, minlength=len(tree))
            pools["start"] = j * len(codes) + np.cumsum(pools["size"]) - pools["size"]
            pools["spread"] = 0 if unordered[j] else np.sqrt(tree["loss"] / tree["weight"] / 2)
            return homes, pools, self._rows[np.argsort(homes.astype(np.min_scalar_type(len(tree))), kind="stable"), j]

        homes, pools, donors = zip(*threads.run(fit, range(len(counts)), n_jobs), strict=True)
        starts = np.array([_starts(ranks), _starts(tables), [len(table) for table in tables]], np.uint32).T.copy()
        flat = np.concatenate(pools), np.concatenate(donors), np.concatenate(ranks, dtype=np.float32), np.concatenate(tables)
        self._model = np.column_stack(homes) + _starts(pools), *flat, starts

    def make(self, seeds: Array, rng: np.random.Generator) -> Array:
        """The codes of a row around each of these real rows."""
        rows = np.empty((len(seeds), self._rows.shape[1]), np.uint16)
        p = np.array([P["redraw"], P["own"], P["drawn"], P["vary"]], np.float32)
        redraw(self._rows, *self._model, seeds, rng.integers(2**63), p, rows)
        return self._expand(rows)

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


def _starts(parts: tuple[Array, ...]) -> Array:
    return np.cumsum([0, *map(len, parts[:-1])]).astype(np.uint32)


def _choose_predictors(sample: Array, ranks: tuple[Array, ...]) -> list[Array]:
    """For each column, the others or, in a wide table, those that follow it most closely."""
    d = sample.shape[1]
    if d <= PREDICTORS + 4:
        return [np.delete(np.arange(d), j) for j in range(d)]
    # Whole numbers make the products exact, whatever order the sums are taken in.
    whole = np.column_stack([(rank[sample[:: 1 + len(sample) // 4000, j]] * 255).round() for j, rank in enumerate(ranks)])
    whole -= whole.mean(axis=0).round()
    products = whole.T @ whole
    closeness = np.abs(products) / np.sqrt(1 + products.diagonal())
    np.fill_diagonal(closeness, -1)
    return list(np.argsort(-closeness, axis=1, kind="stable")[:, :PREDICTORS])


def _column_targets(codes: Array, rank: Array | None) -> Array:
    """A column as the thing to predict: its ranks or, where it has no order, its categories."""
    targets = np.zeros(len(codes), TARGET)
    targets["weight"] = targets["real"] = 1
    if rank is None:
        by_frequency = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        targets["first"] = targets["second"] = by_frequency.clip(max=TARGET_CLASSES - 1)[codes]
    else:
        targets["second"], targets["share"] = 1, rank[codes]
    return targets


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
