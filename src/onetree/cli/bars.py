"""Progress on standard error: a bar on a terminal, and a line per stage of long work in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from numba.core import event

from onetree import progress

COMPILING = "Compiling for this machine. That happens once, and later runs start at once."
QUIET_SECONDS = 3.0


class _Compiling(event.Listener):
    """Numba sends this event only when its cache lacks a kernel."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say, self._waiting = say, [COMPILING]

    def on_start(self, event: Any) -> None:
        while self._waiting:
            self._say(self._waiting.pop())

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def showing() -> Iterator[None]:
    with ExitStack() as stack:
        listener = stack.enter_context(_bar()) if sys.stderr.isatty() else _lines()
        stack.enter_context(progress.listening(listener))
        stack.enter_context(event.install_listener("numba:compile", _Compiling(_say)))
        yield


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def _bar() -> Iterator[progress.Listener]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        # Rich cannot take a task's total away again, so stages of unknown length have a task of their own.
        pulse, bar = bars.add_task("Starting", total=None), bars.add_task("", total=1.001, visible=False)

        def listen(stage: str, done: float | None) -> None:
            bars.update(pulse, description=stage, visible=done is None)
            bars.update(bar, description=stage, completed=done, visible=done is not None)

        yield listen


def _lines() -> progress.Listener:
    last = time.monotonic()

    def listen(stage: str, done: float | None) -> None:
        nonlocal last
        if time.monotonic() - last >= QUIET_SECONDS:
            last = time.monotonic()
            _say(stage if done is None else f"{stage}: {done:.0%}")

    return listen
