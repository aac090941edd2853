"""The cache's storage: JSON values by key, in SQLite, so two runs can share it and a crash loses little."""

import hashlib
import os
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from caughtby.model.errors import UsageError
from caughtby.project.files import scratch_folder


def digest(*parts: object) -> str:
    return hashlib.blake2b(msgspec.msgpack.encode(parts, order="deterministic"), digest_size=12).hexdigest()


class Store:
    """Losing an entry costs only time, so whatever cannot be read or written is treated as absent."""

    def __init__(self, root: Path, *, enabled: bool = True) -> None:
        self._lock = threading.Lock()
        self._path = _writable_path(root) if enabled else None
        self._db: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def get[T](self, key: str, kind: type[T]) -> T | None:
        for value, checksum in self._execute("SELECT value, checksum FROM entries WHERE key = ?", (key,)):
            if checksum == digest(key, value):
                with suppress(msgspec.DecodeError):
                    return msgspec.json.decode(value, type=kind)
        return None

    def put(self, key: str, value: object) -> None:
        data = msgspec.json.encode(value)
        self._execute("REPLACE INTO entries VALUES (?, ?, ?)", (key, data, digest(key, data)))

    def _execute(self, statement: str, values: tuple[object, ...]) -> list[Any]:
        if self._path is None:
            return []
        with self._lock:
            try:
                self._db = self._db or _connect(self._path)
                return self._db.execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
                if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                    self.close()
                    for damaged in self._path.parent.glob(f"{self._path.name}*"):
                        with suppress(OSError):
                            damaged.unlink()
                return []


def _writable_path(root: Path) -> Path | None:
    """None in a read-only checkout. A cache that cannot be brought up to date is not read either."""
    try:
        path = scratch_folder(root) / "cache.sqlite"
        writable = os.access(path.parent, os.W_OK) and (os.access(path, os.W_OK) or not path.exists())
    except UsageError, OSError:
        return None
    return path if writable else None


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
    try:
        db.executescript(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;"
            "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, checksum TEXT)"
        )
    except sqlite3.Error:
        db.close()
        raise
    return db
