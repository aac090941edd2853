"""Code in the form in which Python caches it (PEP 552)."""

import importlib.util
import marshal
import posixpath
import struct
from pathlib import Path
from types import CodeType


def bytecode_path(source: str) -> str:
    folder, name = posixpath.split(source)
    return posixpath.join(folder, "__pycache__", Path(importlib.util.cache_from_source(name)).name)


def cached_form(code: CodeType, source_time: float, source_size: int) -> bytes:
    header = struct.pack("<III", 0, int(source_time) & 0xFFFFFFFF, source_size)
    return importlib.util.MAGIC_NUMBER + header + marshal.dumps(code)
