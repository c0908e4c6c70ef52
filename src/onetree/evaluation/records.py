"""Data classes to and from what JSON holds, checked against their annotations."""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from sys import float_info
from typing import Any, Literal, get_args, get_origin

Reader = Callable[[Any], Any]


def dump(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple):
        return [dump(item) for item in value]
    return {name: dump(item) for name, item in vars(value).items()}


def reader(kind: Any) -> Reader:
    """A function that builds a `kind` from plain data, or raises ValueError."""
    parts = get_args(kind)
    if is_dataclass(kind):
        return _record_reader(kind)
    if get_origin(kind) is tuple:
        return _tuple_reader(parts)
    if get_origin(kind) is Literal:
        return lambda value: _checked(value, value in parts)
    allowed = set(parts or (kind,))
    if not allowed <= {str, int, float, bool, type(None)}:
        read = reader(parts[0])
        return lambda value: None if value is None else read(value)
    if float in allowed:
        allowed.add(int)
    return lambda value: _checked(value, type(value) in allowed and _is_finite(value))


def _is_finite(value: Any) -> bool:
    return not isinstance(value, int | float) or abs(value) <= float_info.max


def _checked(value: Any, is_valid: bool) -> Any:
    if not is_valid:
        raise ValueError("a value is not valid")
    return value


def _tuple_reader(parts: tuple[Any, ...]) -> Reader:
    read = reader(parts[0])  # every tuple here holds items of one kind

    def build(values: Any) -> tuple[Any, ...]:
        _checked(values, isinstance(values, list | tuple) and (parts[-1] is ... or len(values) == len(parts)))
        return tuple(map(read, values))

    return build


def _record_reader(kind: Any) -> Reader:
    readers = [(field.name, reader(field.type), field.default is MISSING) for field in fields(kind)]

    def build(record: Any) -> Any:
        _checked(record, isinstance(record, dict))
        found = {}
        for name, read, is_needed in readers:
            if name in record:
                try:
                    found[name] = read(record[name])
                except ValueError as error:
                    raise ValueError(f"in {name!r}, {error}") from None
            elif is_needed:
                raise ValueError(f"{name!r} is absent")
        return kind(**found)

    return build
