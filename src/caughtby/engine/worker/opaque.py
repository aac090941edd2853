"""Reads the state of objects that keep it in C, where the garbage collector cannot see it."""

import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

from caughtby.engine.worker.ambient import logger_state

_SAMPLE = 1 << 20  # bytes of a large buffer to look at


def _buffer(value: Any) -> object:
    return len(value), zlib.crc32(bytes(value[:_SAMPLE]))


def _array(value: Any) -> object:
    return value.shape, str(value.dtype), zlib.crc32(value.flat[: _SAMPLE // 8].tobytes())


def _tensor(value: Any) -> object:
    sample = value.detach().reshape(-1)[:1024].tolist()
    return (
        tuple(value.shape),
        str(value.dtype),
        value._version,
        hash(str(sample)),
        value.is_leaf and value.grad is None,
    )


# By class name, so that none of these libraries has to be imported.
_READERS: dict[str, Callable[[Any], object]] = {
    "builtins.bytearray": _buffer,
    "array.array": _buffer,
    "builtins.list_iterator": lambda value: value.__length_hint__(),
    "builtins.tuple_iterator": lambda value: value.__length_hint__(),
    "builtins.range_iterator": lambda value: value.__length_hint__(),
    "itertools.count": repr,
    "_io.StringIO": lambda value: (value.tell(), hash(value.getvalue())),
    "_io.BytesIO": lambda value: (value.tell(), hash(value.getvalue())),
    "_random.Random": lambda value: hash(value.getstate()[1]),
    "_thread.lock": lambda value: value.locked(),
    "_contextvars.ContextVar": lambda value: repr(value.get(None)).partition(" at 0x")[0],
    "logging.Logger": logger_state,
    "sqlite3.Connection": lambda value: (value.total_changes, zlib.crc32(value.serialize())),
    "numpy.ndarray": _array,
    "numpy.random._generator.Generator": lambda value: str(value.bit_generator.state),
    "numpy.random.mtrand.RandomState": lambda value: zlib.crc32(value.get_state()[1]) + value.get_state()[2],
    "torch.Tensor": _tensor,
}


def reader_for(kind: type) -> Callable[[Any], object] | None:
    try:
        return _reader_for(kind)
    except TypeError:  # a metaclass made it unhashable
        return None


@cache
def _reader_for(kind: type) -> Callable[[Any], object] | None:
    names = (f"{getattr(base, '__module__', '')}.{base.__qualname__}" for base in kind.__mro__)
    read = next((_READERS[name] for name in names if name in _READERS), None)
    if read is None:
        return None

    def read_safely(value: Any) -> object:
        try:
            return read(value)
        except Exception as error:  # closed, sparse, or on another thread
            return type(error).__name__

    return read_safely
