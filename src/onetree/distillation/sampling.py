"""Spending the teacher's answers where a tree is unsure, with weights that undo the bias."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from onetree import progress, threads
from onetree.data.units import one_hot_groups
from onetree.distillation.budget import B, Clock
from onetree.distillation.coding import Coding
from onetree.distillation.rows import Rows
from onetree.distillation.synthetic import Maker
from onetree.distillation.targets import Targets
from onetree.learn.growing import grow_fully
from onetree.learn.problem import Draft, Problem, route
from onetree.learn.records import TARGET
from onetree.teachers import Answers

BLOCK = 32768
RARE = 0.1  # a class with less of the rows than this, or than an even share, starts more made-up rows
PILOT_ROWS = 600_000


class Sampler:
    def __init__(
        self,
        rows: Rows,
        coding: Coding,
        label: Callable[[np.ndarray], Answers],
        targets: Targets,
        total: int,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        self.rows, self.coding, self.label, self.targets = rows, coding, label, targets
        self.seed, self.n_jobs = seed, n_jobs
        groups = [group for group in one_hot_groups(rows.matrix) if not any(coding.is_category[j] for j in group)]
        width = len(coding.levels) - sum(len(group) - 1 for group in groups)
        fit_rows = int(max(2000, B["fit"] * total / 8 * min(1, 16 / width)))
        self.maker = Maker(coding.codes, coding.levels, coding.is_category, groups, fit_rows, n_jobs)
        self.boost = np.ones(len(rows))
        if (labels := rows.answers.labels) is not None:
            shares = np.bincount(labels.clip(0), rows.weights) / rows.weights.sum()
            self.boost = (min(RARE, 1 / len(shares)) / shares.clip(1e-9)).clip(1, 100)[labels.clip(0)]
        self.boost /= np.average(self.boost, weights=rows.weights)

    def fresh(self, count: int) -> Rows:
        """Rows that no fit has used."""
        rng = np.random.default_rng([self.seed, 1])
        seeds = _draw(np.cumsum(self.rows.weights * self.boost), count, rng.random())
        codes = self.maker.make(seeds, rng)
        return Rows(self.coding.values(codes), self.label(codes), 1 / self.boost[seeds])

    def extend(self, real: Problem, total: int, leaves: int | None, clock: Clock) -> Problem:
        """The real rows, then up to `total` made-up ones. Weights add up to about the number of real rows."""
        codes, targets = (
            np.empty((len(real) + total, real.codes.shape[1]), np.uint16),
            np.empty(len(real) + total, TARGET),
        )
        codes[: len(real)], targets[: len(real)] = self.coding.codes, real.targets
        # How many times over each row's neighbourhood has been sampled. Weights are its inverse.
        density = np.full(len(codes), B["real"], np.float32)
        filled, rounds = len(real), list[tuple[Draft, np.ndarray]]()
        steps = B["steps"] if total > 4000 else 1
        for turn, share in enumerate(np.geomspace(B["first"], 1, steps) if steps > 1 else [1.0]):
            count = len(real) + int(share * total) - filled
            if turn and clock.past(0.3):
                break
            pilot, keep = real.stump(), np.ones(1)
            if turn:
                so_far = replace(real, codes=codes[:filled], targets=_weighted(targets[:filled], density[:filled]))
                pilot, keep = self._pilot(so_far, leaves)
            blocks, drawn = self._round(
                pilot, keep, count, turn, clock, lambda done: (filled - len(real) + done) / total
            )  # noqa: B023
            start = filled
            while blocks:
                made, answered = blocks.pop(0)
                codes[filled : filled + len(made)], targets[filled : filled + len(made)] = made, answered
                filled += len(made)
            if not turn:
                self.coding.order_categories(codes[:filled], targets[:filled])
            fresh = slice(start if turn else 0, filled)
            codes[fresh] = self.coding.for_learner(codes[fresh])
            rounds.append((pilot, keep * drawn / len(real)))

            def add(block: slice, start: int = start, filled: int = filled) -> None:
                for i, (tree, rates) in enumerate(rounds):
                    part = slice(block.start if i == len(rounds) - 1 else max(block.start, start), block.stop)
                    density[part] += rates[route(tree, codes[part])]

            threads.run(add, threads.blocks(filled, 4 * BLOCK), self.n_jobs)
        targets["weight"][:filled] /= density[:filled]
        targets["weight"][: len(real)] *= B["real"]
        return replace(real, codes=codes[:filled], targets=targets[:filled])

    def _pilot(self, problem: Problem, leaves: int | None) -> tuple[Draft, np.ndarray]:
        """A rough tree, and the chance to keep a row in each of its leaves: more where it is more often wrong."""
        problem = replace(problem, min_real=0, max_depth=Problem.max_depth)
        size = len(problem) // B["pilot"] if leaves is None else min(B["pleaves"] * leaves, len(problem) // B["pilot"])
        if len(problem) > PILOT_ROWS:
            problem = problem.take(np.arange(0, len(problem), 1 + len(problem) // PILOT_ROWS))
        pilot = problem.develop(problem.stump(), splits=min(size, len(problem) // 50), sample=2000)
        nodes, overall = pilot.nodes, pilot.loss / pilot.nodes["weight"][0]
        doubt = (nodes["loss"] / nodes["weight"].clip(1e-30) / max(overall, 1e-30)) ** B["expo"]
        return pilot, (B["floor"] + doubt).clip(max=B["top"]) / B["top"]

    def _round(
        self, pilot: Draft, keep: np.ndarray, count: int, turn: int, clock: Clock, share: Callable[[int], float]
    ) -> tuple[list[tuple[np.ndarray, np.ndarray]], float]:
        """About `count` labelled rows in blocks, and how many rows were drawn to keep that many."""
        chances = np.cumsum(self.rows.weights * self.boost)
        leaf = pilot.nodes["feature"] < 0
        kept = np.average(keep[leaf], weights=pilot.nodes["weight"][leaf]) if turn else 1.0
        n_blocks = -(-count // BLOCK)
        n_blocks += n_blocks % 2 * (count > 4000)
        done = 0

        def work(block: int) -> tuple[np.ndarray, np.ndarray, float]:
            nonlocal done
            rng = np.random.default_rng([self.seed, 2, turn, block])
            wanted, parts, drawn = (count + block) // n_blocks, [], 0.0
            if clock.past(0.5) and (turn or block):
                wanted = 0
            missing = wanted
            while missing:
                seeds = _draw(chances, min(int(missing / kept * 1.03) + 64, 4 * BLOCK), rng.random())
                made = self.maker.make(seeds, rng)
                chosen = np.flatnonzero(rng.random(len(made)) < keep[route(pilot, self.coding.for_learner(made))])
                drawn += len(seeds) * min(1, missing / max(1, len(chosen)))
                if len(chosen) > missing:
                    chosen = np.sort(rng.permutation(chosen)[:missing])
                parts.append((made[chosen], seeds[chosen]))
                missing -= len(chosen)
            if not parts:
                return self.coding.codes[:0], np.empty(0, TARGET), 0.0
            made, seeds = map(np.concatenate, zip(*parts, strict=True))
            targets = self.targets(self.label(made), rng)
            targets["weight"] /= self.boost[seeds]
            done += wanted
            progress.tell("Labelling made-up rows", share(done))
            return made, targets, drawn

        results = threads.run(work, range(n_blocks), self.n_jobs)
        return [result[:2] for result in results], sum(result[2] for result in results)


def _draw(chances: np.ndarray, count: int, offset: float) -> np.ndarray:
    """Rows at even steps through their summed chances, so that each gets its share with little luck."""
    ends = np.ceil(chances * (count / chances[-1]) - offset).astype(np.int64)
    ends[-1] = count
    return np.repeat(np.arange(len(chances)), np.diff(ends.clip(0, count), prepend=0))


def _weighted(targets: np.ndarray, density: np.ndarray) -> np.ndarray:
    targets = targets.copy()
    targets["weight"] /= density
    return targets
