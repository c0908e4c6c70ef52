"""The one way to compile a kernel. Importing this loads Numba."""

from collections.abc import Callable
from typing import Any

import numba

_njit: Any = numba.njit  # its type stubs lack the options for wrappers


def kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls. It is compiled on first use, cached on disk, and releases the GIL."""
    compiled = _njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # no writable cache folder: compile in each process
        return compiled
    return compiled


def step(function: Callable[..., Any]) -> Any:
    """A function that only kernels call. Without a wrapper for Python it compiles faster."""
    return _njit(error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True)(function)


def bare_step(function: Callable[..., Any]) -> Any:
    """A step that makes no arrays. It counts no references to those it is given, so it compiles and runs faster."""
    return _njit(error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True, _nrt=False)(function)


def inline_step(function: Callable[..., Any]) -> Any:
    """A step with one caller in each kernel. It is compiled as a part of that caller, and not once more on its own."""
    return _njit(inline="always")(function)
