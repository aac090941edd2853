"""Reading the user's files, and writing ours so that half a file never stands."""

import os
import tokenize
from io import BytesIO, TextIOWrapper
from pathlib import Path

from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile

MAX_FILE_BYTES = 2_000_000


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        if (size := path.stat().st_size) > limit:
            raise UsageError(
                f"{path} has {size:,} bytes, over the limit of {limit:,}. Split it or leave it out."
            )
        return path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """A UTF-8 file, without its BOM and with "\\n" line ends."""
    try:
        return TextIOWrapper(BytesIO(read_bytes(path, limit)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_source(root: Path, path: str) -> SourceFile:
    """Decode a file as Python would: by its BOM or coding line."""
    data = read_bytes(root / path)
    try:
        encoding, _ = tokenize.detect_encoding(BytesIO(data).readline)
        text = TextIOWrapper(BytesIO(data), encoding).read()
    except (SyntaxError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot decode {path}: {error}. Save it as UTF-8.") from None
    return SourceFile(path, text, encoding, "\r\n" if b"\r\n" in data else "\n")


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = path.resolve()  # write through a link instead of replacing it
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
            path.write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot write {path}: {error.strerror}. Check the path and the free space."
        ) from None


def scratch_folder(root: Path) -> Path:
    """The project's self-ignoring .caughtby/ folder."""
    folder = root / ".caughtby"
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", "*\n")
    return folder
