"""Vectors and lists in R's binary serialization, version 2 (R Internals, section 1.8).

All of a call's arguments cross as one string of bytes, and so does its result: each value that
crosses by itself would cost tens of microseconds, and so would each of its attributes.
"""

import struct
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

LOGICAL, INTEGER, DOUBLE, COMPLEX, TEXT, LIST, RAW, NULL = 10, 13, 14, 15, 16, 19, 24, 254
NA_INTEGER = -(2**31)
NA_DOUBLE = np.array(0x7FF80000000007A2, np.uint64).view(float)
DTYPES = {LOGICAL: np.int32, INTEGER: np.int32, DOUBLE: float, COMPLEX: complex, RAW: np.uint8}
HEADER = b"B\n" + struct.pack("3i", 2, 0x040000, 0x020300)
NOTHING = struct.pack("i", NULL)

_SYMBOL, _PAIR, _STRING, _REFERENCE = 1, 2, 9, 255
_HAS_CLASS, _HAS_ATTRIBUTES, _HAS_TAG, _LATIN1, _UTF8 = 1 << 8, 1 << 9, 1 << 10, 1 << 14, 1 << 15
_ONE, _TWO = struct.Struct("i"), struct.Struct("2i")
_TAGGED = _TWO.pack(_PAIR | _HAS_TAG, _SYMBOL)


class Vector(NamedTuple):
    """An R vector as it was read: numbers in a read-only array, else strings or vectors."""

    kind: int
    values: Any
    attributes: dict[str, Vector]


def vector(kind: int, length: int, body: bytes, attributes: Mapping[str, bytes]) -> bytes:
    """A vector whose entries and attributes have been written already."""
    if not attributes:
        return _TWO.pack(kind, length) + body
    flags = kind | _HAS_ATTRIBUTES | (_HAS_CLASS if "class" in attributes else 0)
    pairs = [_TAGGED + _string(name) + value for name, value in attributes.items()]
    return b"".join([_TWO.pack(flags, length), body, *pairs, NOTHING])


def texts(values: Iterable[str | None], attributes: Mapping[str, bytes] | None = None) -> bytes:
    """A character vector, with NA for None."""
    strings = list(map(_string, values))
    return vector(TEXT, len(strings), b"".join(strings), attributes or {})


def _string(text: str | None) -> bytes:
    if text is None:
        return _TWO.pack(_STRING, -1)
    content = text.encode()
    return _TWO.pack(_STRING | _UTF8, len(content)) + content


def read(content: bytes) -> Vector:
    """What R has serialized, which must hold only vectors and lists."""
    return _Reader(content).item()


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content, self.at = content, len(HEADER)
        self.symbols: list[Any] = []

    def integer(self) -> int:
        self.at += 4
        return _ONE.unpack_from(self.content, self.at - 4)[0]

    def string(self) -> str | None:
        flags, length = _TWO.unpack_from(self.content, self.at)
        self.at += 8
        if length < 0:
            return None
        self.at += length
        text = self.content[self.at - length : self.at]
        return text.decode("latin-1" if flags & _LATIN1 else "utf-8", "replace")

    def item(self) -> Vector:
        flags = self.integer()
        if (kind := flags & 255) == NULL:
            return Vector(NULL, None, {})
        length = self.integer()
        values: Any
        if kind == LIST:
            values = [self.item() for _ in range(length)]
        elif kind == TEXT:
            values = [self.string() for _ in range(length)]
        else:
            values = np.frombuffer(self.content, DTYPES[kind], length, self.at)
            self.at += values.nbytes
        return Vector(kind, values, self.attributes() if flags & _HAS_ATTRIBUTES else {})

    def attributes(self) -> dict[str, Vector]:
        found = {}
        while self.integer() != NULL:
            if (tag := self.integer()) & 255 == _REFERENCE:
                name = self.symbols[(tag >> 8) - 1]
            else:
                self.symbols.append(name := self.string())
            found[name] = self.item()
        return found
