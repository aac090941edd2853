"""Reading the user's files, and writing ours so that half a file never stands."""

import os
import re
import tokenize
from io import BytesIO, TextIOWrapper
from pathlib import Path

from caughtby.model.errors import UsageError
from caughtby.model.mutant import SourceFile

MAX_FILE_BYTES = 2_000_000
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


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


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or one of our open files, and so is written to and never replaced."""
    special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return special or _descriptor(path) is not None


def _descriptor(path: Path) -> int | None:
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", str(path))
    return int(numbered[1]) if numbered else _STANDARD_STREAMS.get(str(path))


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = path.resolve()  # write through a link instead of replacing it
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        if is_stream(path):
            # Opening /dev/stdout by name would empty the log that it is redirected to.
            number = _descriptor(path)
            with open(path if number is None else number, "wb", closefd=number is None) as stream:
                stream.write(data)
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
