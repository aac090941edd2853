"""Reading a unified diff, as `git diff`, `git format-patch` and `diff -u` write it and editors save it."""

import codecs
import re
from itertools import product

from msgspec import Struct

from caughtby.mutants.named import BrokenPatch

NO_FILE = "/dev/null"
REMAKE = "Make the edit again and run `caughtby add NAME --force`"

_HUNK = re.compile(r"@@ +-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))? +@@")
_PLUMBING = re.compile(r"diff -|index [0-9a-f]+\.\.|(new file|old|new) mode 100\d{3}")
_UNSUPPORTED = {
    "deleted file mode ": "deletes a file",
    "rename from ": "renames a file",
    "copy from ": "copies a file",
    "new file mode 120000": "makes a symbolic link",
    "GIT binary patch": "changes a binary file",
    "Binary files ": "changes a binary file",
}


class Hunk(Struct, frozen=True):
    start: int  # the index of its first line in the file it was made from
    lines: tuple[tuple[str, str], ...]  # " ", "-" or "+", and the text with its line end

    @property
    def old(self) -> list[str]:
        return [text for sign, text in self.lines if sign != "+"]

    def windows(self) -> list[tuple[int, int]]:
        """The slices of `lines` that hold every change and up to three lines around them, widest first."""
        changes = [at for at, (sign, _) in enumerate(self.lines) if sign != " "] or [0, len(self.lines) - 1]
        firsts = range(max(0, changes[0] - 3), changes[0] + 1)
        lasts = range(changes[-1] + 1, min(len(self.lines), changes[-1] + 4) + 1)
        return sorted(product(firsts, lasts), key=lambda window: window[0] - window[1])


class FileDiff(Struct, frozen=True):
    old_name: str
    new_name: str
    hunks: list[Hunk]


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this leaves a form feed or U+2028 inside its line, as Python and git do."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _names_files(lines: list[str], at: int) -> bool:
    return [line[:4] for line in lines[at : at + 2]] == ["--- ", "+++ "]


def split_patch(text: str) -> tuple[str, str]:
    """The text above the diff, and the diff."""
    lines = split_lines(text)
    starts = (
        at
        for at, line in enumerate(lines)
        if line.startswith("diff -") or _HUNK.match(line) or _names_files(lines, at)
    )
    at = next(starts, len(lines))
    return "".join(lines[:at]), "".join(lines[at:])


def parse_diff(text: str) -> tuple[list[FileDiff], str]:
    """The changes to each file, and any other text found between or below them."""
    lines = split_lines(text.removesuffix("\n") + "\n")
    files: list[FileDiff] = []
    prose = []
    at, in_git_header = 0, False
    while at < len(lines):
        line = lines[at]
        if _names_files(lines, at):
            files.append(FileDiff(_file_name(line), _file_name(lines[at + 1]), []))
            at, in_git_header = at + 2, False
            continue
        if line.startswith("@@"):
            if not files:
                raise BrokenPatch("It names no file. Put `--- a/PATH` and `+++ b/PATH` above its first @@.")
            hunk, at = _read_hunk(lines, at)
            files[-1].hunks.append(hunk)
            continue
        at += 1
        for mark, action in _UNSUPPORTED.items():
            if line.startswith(mark):
                raise BrokenPatch(f"It {action}. A mutant can only edit or add text files: leave that out.")
        if line.startswith("new file mode") and in_git_header and _is_empty_file(lines, at):
            names = lines[at - 2].removeprefix("diff --git ").strip()
            files.append(FileDiff(NO_FILE, _file_name("+++ " + names[len(names) // 2 + 1 :]), [Hunk(0, ())]))
        elif line.startswith(("+", "-")) and line.strip() not in ("--", "---"):
            raise BrokenPatch(f"The line `{line.strip()}` lies outside the counts of its @@ line. {REMAKE}.")
        elif not _PLUMBING.match(line):
            prose.append(line)
        in_git_header = line.startswith("diff --git ")
    if not files or not all(file.hunks for file in files):
        raise BrokenPatch(f"It holds no unified diff, or only the start of one. {REMAKE}.")
    return files, "".join(prose)


def _is_empty_file(lines: list[str], at: int) -> bool:
    """Git writes no ---, +++ or hunk for a new file with nothing in it."""
    return not _names_files(lines, at) and not _names_files(lines, at + 1)


def _file_name(line: str) -> str:
    name = line[4:].strip()
    if quoted := re.match(r'"((?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*)"', name):
        return codecs.decode(quoted[1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")
    return re.split(r"\t| +\d{4}-\d\d-\d\d \d\d:", name)[0].strip().replace("\\", "/")


def _read_hunk(lines: list[str], at: int) -> tuple[Hunk, int]:
    heading = lines[at].strip()
    if not (counts := _HUNK.match(heading)):
        raise BrokenPatch(f"`{heading}` is not of the form `@@ -1,3 +1,3 @@`. {REMAKE}.")
    old, new = int(counts[2] or 1), int(counts[3] or 1)
    start = int(counts[1]) - (old > 0)
    body: list[tuple[str, str]] = []
    at += 1
    while at < len(lines):
        # Editors strip the lone space from a blank line of context.
        sign, text = (" ", "\n") if lines[at] == "\n" else (lines[at][0], lines[at][1:])
        if sign == "\\" and body:
            body[-1] = (body[-1][0], body[-1][1].removesuffix("\n"))
        elif sign in " -+" and (old > 0 or new > 0):
            body.append((sign, text.removeprefix("\ufeff")))
            old, new = old - (sign != "+"), new - (sign != "-")
        else:
            break
        at += 1
    if old != new or old < 0:  # an equal shortfall is context that was trimmed from the end
        raise BrokenPatch(f"The lines below `{heading}` do not add up to its counts. {REMAKE}.")
    return Hunk(start, tuple(body)), at
