"""Running kernels side by side. Work is cut into fixed pieces, so results never depend on the thread count."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from numbers import Integral
from typing import TypeVar

from onetree.errors import OneTreeError

Item = TypeVar("Item")
Result = TypeVar("Result")
_unwanted: ContextVar[threading.Event | None] = ContextVar("unwanted", default=None)


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core, -2 all but one, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is None:
        return cores
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise OneTreeError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}.")
    return n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def run(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None) -> list[Result]:
    """`[work(item) for item in items]` on threads.

    Ctrl-C, like an error, waits for the items under way. Keep each short, or have it call `run`, which stops it.
    """
    if (outer := _unwanted.get()) is not None and outer.is_set():
        raise CancelledError
    items = list(items)
    count = min(thread_count(n_jobs), len(items))
    if count <= 1:
        return [work(item) for item in items]
    # A pool per call leaves no thread behind for a fork to lose.
    pool, unwanted, context = ThreadPoolExecutor(count), threading.Event(), copy_context()
    context.run(_unwanted.set, unwanted)
    try:
        return [job.result() for job in [pool.submit(context.copy().run, work, item) for item in items]]
    finally:
        unwanted.set()
        pool.shutdown(cancel_futures=True)
