"""Keeping a model's warnings about our rows away from the user."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


class _Silence:
    """Warnings are off while any thread is inside. `catch_warnings` alone can leave them off for good."""

    def __init__(self) -> None:
        self.stack = ExitStack()
        self.reset()

    def reset(self) -> None:
        self.lock, self.inside = threading.Lock(), 0
        self.stack.close()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.inside:
                self.stack.enter_context(warnings.catch_warnings(action="ignore"))
            self.inside += 1
        try:
            yield
        finally:
            with self.lock:
                self.inside = max(0, self.inside - 1)
                if not self.inside:
                    self.stack.close()


silence = _Silence()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=silence.reset)
