"""Universal Binary JSON, as a loaded XGBoost model writes it. No file is read with this.

Its arrays of numbers become NumPy views. Through JSON text, reading a deep model takes longer than distilling it.
"""

import struct
from typing import Any

import numpy as np

_FORMATS = {"i": ">b", "U": ">B", "I": ">h", "l": ">i", "L": ">q", "d": ">f", "D": ">d"}
_NUMBERS = {ord(mark): struct.Struct(code) for mark, code in _FORMATS.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_OBJECT, _END, _ARRAY, _TYPED, _TEXT = b"{}[$S"


def loads(data: bytes | bytearray) -> Any:
    def text(at: int) -> tuple[str, int]:
        length, at = value(at)
        return data[at : at + length].decode(), at + length

    def value(at: int) -> tuple[Any, int]:
        """The value that starts at this byte, and where the next one starts."""
        mark = data[at]
        if mark == _OBJECT:
            fields, at = {}, at + 1
            while data[at] != _END:
                key, at = text(at)
                fields[key], at = value(at)
            return fields, at + 1
        if mark == _ARRAY and data[at + 1] == _TYPED:  # [$, a type, #, the count, the numbers
            count, start = value(at + 4)
            array = np.frombuffer(data, _NUMBERS[data[at + 2]].format, count, start)
            return array, start + array.nbytes
        if mark == _ARRAY:  # [#, the count, the values
            items, (count, at) = [], value(at + 2)
            for _ in range(count):
                item, at = value(at)
                items.append(item)
            return items, at
        if mark == _TEXT:
            return text(at + 1)
        if mark in _CONSTANTS:
            return _CONSTANTS[mark], at + 1
        return _NUMBERS[mark].unpack_from(data, at + 1)[0], at + 1 + _NUMBERS[mark].size

    return value(0)[0]
