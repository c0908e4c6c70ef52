"""A teacher whose answers in bulk come from the workers of a Dask cluster."""

import math
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from onetree import threads
from onetree.data.workers import Workers, held
from onetree.teachers import Answers, Teacher

FEWEST_ROWS, MOST_CELLS = 4_096, 4_000_000  # in one task


@contextmanager
def on_workers(client: Any, teacher: Teacher) -> Iterator[Teacher]:
    with Workers(client, _Resident(teacher)) as workers:
        yield _Remote(teacher, workers)


class _Resident:
    """The teacher as a worker holds it. Dask gives a task one thread."""

    def __init__(self, teacher: Teacher) -> None:
        self.teacher, self._labellers = teacher, dict[str, Callable[[np.ndarray], Answers]]()

    def __call__(self, rows: np.ndarray, name: str | None = None, levels: Sequence[np.ndarray] = ()) -> Answers:
        if name is None:
            return self.teacher.answer(rows, 1)
        if name not in self._labellers:
            self._labellers[name] = self.teacher.labeller(levels)
        return self._labellers[name](rows)


def _resident_teacher(name: str) -> Teacher:
    return held(name).teacher


class _Remote(Teacher):
    def __init__(self, teacher: Teacher, workers: Workers) -> None:
        self._local, self._workers = teacher, workers

    def __getattribute__(self, name: str) -> Any:
        own = name in ("_local", "_workers", "_spread", "answer", "labeller", "__class__", "__reduce_ex__")
        return object.__getattribute__(self, name) if own else getattr(self._local, name)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Other work that needs the teacher finds it on the worker, so the model is not sent again."""
        return _resident_teacher, (self._workers.name,)

    def answer(self, matrix: np.ndarray, n_jobs: int | None = None) -> Answers:
        return self._spread(matrix) if len(matrix) else self._local.answer(matrix)

    def labeller(self, levels: Sequence[np.ndarray]) -> Callable[[np.ndarray], Answers]:
        name = secrets.token_hex(8)
        return lambda codes: self._spread(codes, name, list(levels))

    def _spread(self, rows: np.ndarray, *more: Any) -> Answers:
        size = min(max(FEWEST_ROWS, math.ceil(len(rows) / self._workers.threads)), MOST_CELLS // rows.shape[1] + 1)
        return Answers.join(self._workers.map((rows[block], *more) for block in threads.blocks(len(rows), size)))
