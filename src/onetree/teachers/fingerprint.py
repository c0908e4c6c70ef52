"""A short digest of what a model has learnt: the same in any process, and after saving and loading."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from onetree.errors import ModelError
from onetree.teachers.parts import Parts, take_apart
from onetree.teachers.readers import reader_for
from onetree.teachers.readers.base import Reader

_DEEPEST = 12


def fingerprint(parts: Parts, reader: Reader) -> str:
    digest = hashlib.sha256()
    for piece in _model(parts, reader, 0, set()):
        digest.update(piece)
    return digest.hexdigest()[:16]


def _model(parts: Parts, reader: Reader, depth: int, seen: set[int]) -> Iterator[Any]:
    try:
        trees = reader.trees
        learnt: Any = [trees.feature, trees.threshold, trees.missing_left, trees.value_row, trees.values, trees.base]
        learnt += [np.concatenate([test.codes for test in trees.sets] or [np.zeros(0)]), repr((trees.link, trees.cut))]
    except ModelError:
        learnt = _state(parts.final) if reader.content is None else reader.content
    cut_off = [getattr(parts.thresholded, name, None) for name in ("threshold", "best_threshold_", "pos_label")]
    yield from _pieces([parts.steps, reader.steps, learnt, cut_off], depth, seen)


def _state(thing: Any) -> Any:
    if isinstance(thing, FunctionType):
        named = {name: thing.__globals__.get(name) for name in thing.__code__.co_names}
        return thing.__code__, thing.__defaults__, [cell.cell_contents for cell in thing.__closure__ or ()], named
    if isinstance(thing, MethodType):
        return thing.__name__, thing.__self__
    if isinstance(thing, partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_consts, thing.co_names
    fields = getattr(thing, "__dict__", {})
    if type(thing).__module__.startswith("sklearn.") and hasattr(thing, "get_params"):
        fields = {name: value for name, value in fields.items() if name not in ("n_jobs", "verbose")}
    return type(thing).__name__, {name: value for name, value in fields.items() if not name.startswith("_")}


def _pieces(thing: Any, depth: int, seen: set[int]) -> Iterator[Any]:
    if isinstance(thing, np.ndarray | np.generic) and (thing.ndim == 0 or thing.dtype.kind not in "iufb"):
        thing = thing.tolist()
    if isinstance(thing, np.ndarray):
        yield np.ascontiguousarray(thing).data
    elif isinstance(thing, str | bytes | int | float | None):
        yield repr(thing).encode() + b","
    elif isinstance(thing, type | ModuleType | np.ufunc):
        yield thing.__name__.encode()
    elif depth > _DEEPEST or id(thing) in seen:
        return
    elif isinstance(thing, Mapping | list | tuple | set | frozenset):
        items = sorted(thing.items(), key=lambda item: str(item[0])) if isinstance(thing, Mapping) else thing
        for item in sorted(items, key=str) if isinstance(items, set | frozenset) else items:
            yield from _pieces(item, depth, seen | {id(thing)})
    elif hasattr(thing, "predict") and _is_fitted(parts := take_apart(thing)):
        yield from _model(parts, reader_for(parts.final), depth + 1, seen | {id(thing)})
    else:
        yield from _pieces(_state(thing), depth + 1, seen | {id(thing)})


def _is_fitted(parts: Parts) -> bool:
    return reader_for(parts.final).is_fitted
