"""Turns annotated classes into numpy record types, and creates, copies and reads such records.

A record class is never instantiated. It gives mypy the fields that kernels use, and numpy their
layout. Every number takes eight bytes, so there is no padding and equal records have equal bytes.
"""

import struct
from collections import namedtuple
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from operator import itemgetter
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Protocol,
    TypeVar,
    cast,
    get_args,
    get_origin,
    overload,
)

import numpy as np
from annotated_types import Len
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

Row = TypeVar("Row")
# Narrow integers, for the items of a large array. A kernel reads and writes them as `int`.
if TYPE_CHECKING:
    Int16 = int
    Int32 = int
else:
    Int16, Int32 = np.int16, np.int32

_CODES = {"i": "q", "f": "d"}
_Reader = Callable[[bytes], Any]


class Table(Protocol[Row]):
    """The type of a fixed-length numpy array. A field is `Annotated[Table[Row], length]`."""

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> "Table[Row]": ...
    def __setitem__(self, index: int | slice, value: Row) -> None: ...
    def __iter__(self) -> Iterator[Row]: ...
    def __len__(self) -> int: ...


@cache
def dtype_of(layout: Any) -> Any:
    """Return the numpy dtype of an annotated class, with a field for each annotation."""
    fields = [(name, *_field(hint)) for name, hint in layout.__annotations__.items()]
    return np.dtype((np.record, fields))


def _field(hint: Any) -> tuple[np.dtype[Any], tuple[int, ...]]:
    if get_origin(hint) is not Annotated:
        numbers = {int: "i8", bool: "i8", float: "f8"}
        return np.dtype(numbers[hint]) if hint in numbers else dtype_of(hint), ()
    inner, note, *_ = get_args(hint)
    if get_origin(inner) is None:
        return _field(inner)
    row, shape = _field(get_args(inner)[0])
    return row, (note.min_length if isinstance(note, Len) else note, *shape)


def allocate(layout: type[Row], count: int = 1) -> Table[Row]:
    """Return an array of zeroed records. numba takes an array ten times faster than one record."""
    dtype = dtype_of(cast(Any, layout))
    # Through bytes, as numpy would zero a structured array field by field.
    return from_bytes(layout, np.zeros(count * dtype.itemsize, np.uint8))


def from_bytes(layout: type[Row], data: NDArray[np.uint8] | bytearray) -> Table[Row]:
    """Return `data` as an array of `layout` records, without copying it."""
    return cast("Table[Row]", np.frombuffer(data, dtype_of(cast(Any, layout))))


def as_bytes(table: Table[Any]) -> NDArray[np.uint8]:
    """Return the records' memory as a byte array, which numpy copies and clears far faster."""
    return np.frombuffer(as_array(table), np.uint8)


@lru_cache(maxsize=32)
def packed(layout: type[Row], rules: Any) -> Table[Row]:
    """Convert the pydantic model `rules` to a one-element numpy array with `layout`'s fields.

    The record is cached and shared between callers, so never write to it.
    """

    def values(field: Any) -> Any:
        return tuple(map(values, field.values())) if isinstance(field, dict) else field

    dtype = dtype_of(cast(Any, layout))
    return cast("Table[Row]", np.array([values(rules.model_dump(include={*dtype.names}))], dtype))


def copied(table: Table[Row]) -> Table[Row]:
    return cast("Table[Row]", np.frombuffer(as_bytes(table).copy(), as_array(table).dtype))


def as_array(table: Table[Any]) -> NDArray[Any]:
    return cast("NDArray[Any]", table)


def wipe(record: Any) -> None:
    """Set every field to zero."""
    for name in record.dtype.names:
        record[name] = 0


def copy_into(target: Any, source: Any) -> None:
    """Copy a whole record, or a field of several numbers, over another of the same type.

    Assignment would only bind another name to the same memory.
    """
    for part in target.dtype.names or [slice(None)]:
        target[part] = source[part]


def table_of(record: Row) -> Table[Row]:
    """Return an array of length one that shares its memory with `record`."""
    return cast("Table[Row]", np.asarray(record).reshape(1))


def _compiled_form_of(function: Any, result_type: Any) -> Callable[[Any], Any]:
    """Return a decorator that registers the LLVM code generator for calls to `function`.

    `result_type` maps the numba types of the arguments to that of the result.
    """
    extending.type_callable(function)(lambda context: result_type)
    return cast(Callable[[Any], Any], extending.lower_builtin(function, types.VarArg(types.Any)))


@_compiled_form_of(table_of, lambda record: types.Array(record, 1, "C"))
def _emit_table_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = context.make_array(signature.return_type)(context, builder)
    size = cgutils.intp_t(signature.args[0].size)
    data = builder.bitcast(arguments[0], table.data.type)
    context.populate_array(
        table, data=data, shape=[cgutils.intp_t(1)], strides=[size], itemsize=size, meminfo=None
    )
    return table._getvalue()


@_compiled_form_of(wipe, lambda record: types.none)
def _emit_wipe(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cgutils.memset(builder, arguments[0], cgutils.intp_t(signature.args[0].size), 0)
    return context.get_dummy_value()


@_compiled_form_of(copy_into, lambda target, source: types.none if target == source else None)
def _emit_copy(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if isinstance(kind := signature.args[0], types.NestedArray):
        data = (context.make_array(kind)(context, builder, each).data for each in arguments)
        cgutils.raw_memmove(builder, *data, cgutils.intp_t(kind.nitems), kind.dtype.bitwidth // 8)
    else:
        cgutils.raw_memmove(builder, *arguments, cgutils.intp_t(kind.size), 1)
    return context.get_dummy_value()


def unpack(table: Table[Row]) -> Row:
    """Return the array's first record as nested named tuples, which Python reads much faster."""
    array = as_array(table)
    return cast(Row, _reader(array.dtype)(array[:1].tobytes()))


class _Rows:
    """A sequence of records held as bytes. Each is decoded only when read, as most never are."""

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
    """Decodes the bytes of one record type into named tuples, with a single `struct` call a row."""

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
