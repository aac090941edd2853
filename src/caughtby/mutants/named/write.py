"""Writing patches that both `git apply` and our own reader accept."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import unified_diff
from itertools import count, islice
from pathlib import Path

from caughtby.model.mutant import Edit
from caughtby.mutants.named import BrokenPatch, course
from caughtby.mutants.named.anchor import Target
from caughtby.mutants.named.diff import NO_FILE, parse_diff, split_lines, split_patch
from caughtby.mutants.named.headers import with_headers
from caughtby.project.files import read_bytes, write_atomically
from caughtby.project.settings import Settings


def render_diffs(settings: Settings, edits: Sequence[Edit], folder: Path) -> list[str]:
    """One for each file, for a patch in this folder."""
    diffs = []
    for edit in edits:
        path = edit.file.path
        written = course.as_course_writes(settings, edit) if course.has_manifest(folder) else (edit, path)
        diffs.append(render_diff(*written, is_new=not (settings.root / path).exists()))
    return diffs


def render_diff(edit: Edit, name: str, *, is_new: bool = False) -> str:
    """With as much context as it takes to fit one place only."""
    heading = f"--- {NO_FILE if is_new else _quoted(f'a/{name}')}\n+++ {_quoted(f'b/{name}')}\n"
    target = Target(edit.file)
    for context in (3 << doublings for doublings in count()):
        diff = heading + ("".join(_hunks(edit, context)) or "@@ -0,0 +0,0 @@\n")
        with suppress(BrokenPatch):
            as_read = diff.replace("\r\n", "\n")
            if target.apply(parse_diff(as_read)[0][0].hunks) == edit.mutated:
                return diff
        if context > len(target.lines):
            break
    raise BrokenPatch(
        f"The edit to {edit.file.path} cannot be written as a patch. Remove its stray CR or BOM."
    )


def _hunks(edit: Edit, context: int) -> Iterator[str]:
    """Git compares bytes, so the lines keep the file's own line ends and BOM."""
    mark = "\ufeff" if edit.file.encoding == "utf-8-sig" else ""
    old, new = (
        split_lines(mark + text.replace("\n", edit.file.newline)) for text in (edit.file.text, edit.mutated)
    )
    for line in islice(unified_diff(old, new, n=context), 2, None):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quoted(name: str) -> str:
    if name.isprintable() and not {'"', "\\"} & set(name):
        return f"{name}\t" if " " in name else name
    return (
        '"' + "".join(chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in name.encode()) + '"'
    )


def rewrite_patch(file: Path, headers: Mapping[str, str], diff: str = "") -> None:
    """Change the given headers and, if there is one, the diff. The rest of the file stays as it is."""
    saved = read_bytes(file).decode()
    above, old_diff = split_patch(saved.removeprefix("\ufeff"))
    below = split_lines(parse_diff(old_diff.replace("\r\n", "\n"))[1])
    newline = "\r\n" if "\r\n" in above else "\n"
    kept_below = with_headers("".join(below), dict.fromkeys(headers, "")).rstrip()
    if diff:
        diff += f"{kept_below}\n" if kept_below else ""
    else:
        dropped = {line.strip() for line in below} - {line.strip() for line in split_lines(kept_below)} - {""}
        diff = "".join(line for line in split_lines(old_diff) if line.strip() not in dropped)
    if headers:
        above = with_headers(above.replace("\r\n", "\n"), headers).replace("\n", newline)
    text = "\ufeff" * saved.startswith("\ufeff") + above + diff
    if text != saved:
        write_atomically(file, text)
