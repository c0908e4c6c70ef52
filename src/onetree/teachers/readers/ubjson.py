"""Universal Binary JSON as XGBoost writes it. Its arrays of numbers become NumPy views, for speed."""

import struct
from typing import Any

import numpy as np

_FORMATS = {"i": ">b", "U": ">B", "I": ">h", "l": ">i", "L": ">q", "d": ">f", "D": ">d"}
_NUMBERS = {ord(mark): struct.Struct(code) for mark, code in _FORMATS.items()}
_DTYPES = {ord(mark): np.dtype(code) for mark, code in _FORMATS.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_LENGTH = struct.Struct(">Bq")
_OBJECT, _END, _ARRAY, _TYPED, _TEXT, _COUNT, _LONG = b"{}[$S#L"
MAX_DEPTH = 32


def loads(data: bytes | bytearray) -> Any:
    """Raises ValueError, LookupError or struct.error if the data is damaged."""

    def length(at: int) -> int:
        mark, count = _LENGTH.unpack_from(data, at)
        if mark != _LONG or not 0 <= count <= len(data) - at:
            raise ValueError("a length is out of range")
        return count

    def value(at: int, depth: int) -> tuple[Any, int]:
        mark = data[at]
        if depth > MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        if mark == _ARRAY and data[at + 1] == _TYPED and data[at + 3] == _COUNT:
            array = np.frombuffer(data, _DTYPES[data[at + 2]], length(at + 4), at + 13)
            return array, at + 13 + array.nbytes
        if mark == _TEXT:
            end = at + 10 + length(at + 1)
            return data[at + 10 : end].decode(), end
        if mark == _OBJECT:
            fields, at = {}, at + 1
            while data[at] != _END:
                end = at + 9 + length(at)
                key = data[at + 9 : end].decode()
                if key in fields:
                    raise ValueError(f"{key!r} is given twice")
                fields[key], at = value(end, depth + 1)
            return fields, at + 1
        if mark == _ARRAY and data[at + 1] == _COUNT:
            items, count, at = [], length(at + 2), at + 11
            for _ in range(count):
                item, at = value(at, depth + 1)
                items.append(item)
            return items, at
        if mark in _CONSTANTS:
            return _CONSTANTS[mark], at + 1
        return _NUMBERS[mark].unpack_from(data, at + 1)[0], at + 1 + _NUMBERS[mark].size

    return value(0, 0)[0]
