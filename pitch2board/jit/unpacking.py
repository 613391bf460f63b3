"""Records as nested named tuples, which Python reads far faster than numpy's."""

import struct
from collections import namedtuple
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import itemgetter
from typing import Any, cast

import numpy as np

from pitch2board.jit.records import Row, Table, as_array

_CODES = {"i": "q", "f": "d"}
_Reader = Callable[[bytes], Any]


def unpack(table: Table[Row]) -> Row:
    """A copy of its first record."""
    array = as_array(table)
    return cast(Row, _reader(array.dtype)(array[:1].tobytes()))


class _Rows:
    """Unpacked when they are asked for, since most of a table is usually unused."""

    def __init__(self, layout: "_Layout", data: bytes) -> None:
        self._layout, self._data = layout, data

    def __getitem__(self, index: int | slice) -> Any:
        size, chosen = self._layout.size, range(len(self))[index]
        if isinstance(chosen, int):
            return self._layout.one(self._data[chosen * size : (chosen + 1) * size])
        if chosen.step != 1:
            return list(self)[index]
        return self._layout.many(self._data[chosen.start * size : chosen.stop * size])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._layout.many(self._data))

    def __len__(self) -> int:
        return len(self._data) // self._layout.size


class _Layout:
    """Numbers, and rows of them, are read in one go. Any other field is cut out for its reader."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        names, self.size = dtype.names or (), dtype.itemsize
        codes: list[str] = []
        places: list[int | slice] = []
        self._nested: list[tuple[int, _Reader]] = []
        for index, field in enumerate(dtype[name] for name in names):
            if field.base.names or len(field.shape) > 1:
                self._nested.append((index, _reader(field)))
                own = [f"{field.itemsize}s"]
            else:
                own = [_CODES[field.base.kind]] * (field.itemsize // field.base.itemsize)
            is_row = field.shape and own[0] in _CODES.values()
            places.append(slice(len(codes), len(codes) + len(own)) if is_row else len(codes))
            codes += own
        self._struct = struct.Struct("".join(codes))
        self._gather = itemgetter(*places)
        self._name = partial(tuple.__new__, namedtuple("Record", names))

    def one(self, data: bytes) -> Any:
        return self._whole(self._gather(self._struct.unpack(data)))

    def many(self, data: bytes) -> list[Any]:
        rows = map(self._gather, self._struct.iter_unpack(data))
        return list(map(self._whole if self._nested else self._name, rows))

    def _whole(self, values: tuple[Any, ...]) -> Any:
        fields = list(values)
        for index, read in self._nested:
            fields[index] = read(fields[index])
        return self._name(fields)


@cache
def _reader(dtype: np.dtype[Any]) -> _Reader:
    if len(dtype.shape) > 1:
        row = np.dtype((dtype.base, dtype.shape[1:]))
        read, size = _reader(row), row.itemsize
        return lambda data: [read(data[at : at + size]) for at in range(0, len(data), size)]
    if not dtype.base.names:
        return struct.Struct(_CODES[dtype.base.kind] * dtype.shape[0]).unpack
    layout = _Layout(dtype.base)
    return partial(_Rows, layout) if dtype.shape else layout.one
