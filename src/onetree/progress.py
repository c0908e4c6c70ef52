"""Long work says how far it is. The library is silent unless a listener, such as the command line, is set."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def tell(stage: str, done: float | None = None) -> None:
    """Report the stage under way, and the share of it that is done if that is known."""
    if listener := _listener.get():
        listener(stage, done)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
