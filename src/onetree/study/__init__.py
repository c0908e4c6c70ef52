"""From a plain table to a tuned ensemble and its tree."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Study", "fit"]

if TYPE_CHECKING:
    from onetree.study.fitting import fit
    from onetree.study.results import Study


def __getattr__(name: str) -> Any:
    # Loaded on use: a worker process, or a saved model, needs one small module from here and not Numba.
    if name not in __all__:
        raise AttributeError(f"module 'onetree.study' has no attribute {name!r}")
    return getattr(import_module("onetree.study.fitting"), name)
